//! The records that the tests store.

use super::*;

pub(crate) fn guest(player: PlayerId) -> Identity {
    Identity { kind: IdentityKind::Guest, subject: player.0.to_le_bytes().into() }
}

pub(crate) fn claim(holder: u64, epoch: Option<u64>, duration: Duration) -> LeaseClaim {
    let address = Address::new(&format!("http://matchmaker-{holder}"));
    LeaseClaim { holder: Incarnation(holder), address, epoch: epoch.map(Epoch), duration }
}

pub(crate) fn peer(address: &str) -> Peer {
    let name = ServerName::from_static("game-1");
    Peer { name, incarnation: Incarnation(u64::MAX), address: Address::new(address), region: None }
}

pub(crate) fn ticket(id: u64, player: PlayerId) -> TicketRecord {
    let search = Search { modes: vec![ModeName::from_static("duel")], ..Search::default() };
    let players = [(player, PlayerOptions::default())].into();
    TicketRecord {
        id: TicketId(id),
        players,
        search,
        since: Timestamp(5),
        backend: None,
        is_arranged: false,
    }
}

/// Makes the match of the two tickets whose ids follow its own.
pub(crate) fn duel(id: u64) -> MatchRecord {
    let seat = |player, team: u16| SeatSpec {
        player,
        generation: Generation(1),
        server: peer("a").name,
        team: Team(team),
        ticket: TicketId(id + 1 + u64::from(team)),
        rating: Rating::saturating(1500.0 + 1.0 / 3.0),
        role: None,
        display_name: None,
        tier: None,
        properties: Properties::default(),
        ticket_properties: Properties::default(),
        backfilled: false,
        replaces_bot: false,
        whereabouts: Default::default(),
    };
    let spec = Arc::new(MatchSpec {
        id: MatchId(id),
        mode: ModeName::from_static("duel"),
        game: GameName::from_static("arena"),
        map: None,
        seed: u64::MAX,
        teams: 2,
        seats: vec![seat(ANN, 0), seat(BOB, 1)],
        bots: vec![0, 0],
        slot: Duration::from_millis(50),
        length_slots: 10,
        loading_slots: 10,
        properties: Properties::default(),
        relay: Default::default(),
        mirrors: [peer("a")].into_iter().collect(),
        revision: 0,
        first_host: 0,
        is_unrated: false,
        region: None,
    });
    let vacancies = Some(Box::default());
    MatchRecord {
        spec,
        vacancies,
        backend_tickets: Default::default(),
        hosting: Hosting::Mirrored,
        migration: Default::default(),
        terms: Default::default(),
        stranded: Default::default(),
        codes: Vec::new(),
        play_end: None,
        chances: Vec::new(),
    }
}

pub(crate) fn claiming(id: u64) -> Change {
    Change::PutMatch { record: duel(id), first_new: 0 }
}

pub(crate) fn result(id: u64) -> MatchResult {
    let player = |player, team, outcome, after| PlayerResult {
        player,
        team: Team(team),
        outcome,
        before: Rating::INITIAL,
        after: Rating::saturating(after),
        points: (team == 0).then_some([1500, 1617]),
    };
    MatchResult {
        id: MatchId(id),
        mode: ModeName::from_static("duel"),
        verdict: Verdict { ending: Ending::TimeLimit, ranks: vec![1, 2] },
        players: vec![player(ANN, 0, Outcome::Win, 1516.25), player(BOB, 1, Outcome::Left, 1484.0)],
        statistics: vec![0, 255].into(),
        migration: Migration { moved: 3, ..Migration::default() },
        ended_at: Timestamp(id as i64),
        corrected: None,
    }
}

pub(crate) fn new_rating() -> PoolRating {
    PoolRating::new(Skill { rating: Rating::saturating(1516.25), uncertainty: 300.0 }, 1)
}

pub(crate) fn ending(id: u64) -> Change {
    let ratings = vec![(ANN, PoolName::from_static("default"), new_rating())];
    Change::EndMatch {
        result: result(id).into(),
        details: MatchDetails::of(&duel(id), &[(1, vec![1, 2])].into()).into(),
        ratings,
        sheet: None,
    }
}

pub(crate) fn member(player: PlayerId) -> MemberRecord {
    let session = SessionId { player, generation: Generation(1) };
    MemberRecord {
        session,
        server: peer("a"),
        options: PlayerOptions::default(),
        last_search: Some((TicketId(5), SearchEnd::TimedOut)),
        is_away: false,
        watching: None,
    }
}

pub(crate) fn room() -> RoomRecord {
    RoomRecord {
        id: RoomId(4),
        code: "ABCD2345".into(),
        mode: ModeName::from_static("duel"),
        is_listed: true,
        map: Some("valley".into()),
        properties: Default::default(),
        attributes: Default::default(),
        members: vec![RoomMember { player: BOB, team: Some(Team(1)), is_ready: true }],
        teams: vec![RoomTeam { places: 1, bots: 1 }, RoomTeam { places: 1, bots: 0 }],
        barred: vec![ANN],
        filling_since: Some(Timestamp(7)),
        playing: None,
    }
}
