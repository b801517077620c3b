//! One suite that holds every store to the same behaviour.

#![cfg(test)]

use std::sync::Arc;
use std::time::Duration;

use muster_admission::{Load, Priority};
use muster_cluster::model::*;
use muster_cluster::store::*;
use muster_game::{Ending, Team, Verdict};
use muster_matching::Skill;
use muster_store::Database;
use muster_types::*;

const ANN: PlayerId = PlayerId(7);
/// Its top bit is set, which a signed column must carry too.
const BOB: PlayerId = PlayerId(u64::MAX - 1);
const LONG: Duration = Duration::from_hours(1);

/// A store on which each call is one transaction.
enum Subject {
    Memory(Box<MemoryStore>),
    Sqlite(Database, tempfile::TempDir),
}

impl Subject {
    fn sqlite() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self::Sqlite(Database::open(&folder.path().join("store")).unwrap(), folder)
    }

    async fn run<T: Send + 'static>(
        &mut self,
        operations: impl Fn(&mut dyn Store) -> StoreResult<T> + Send + 'static,
    ) -> StoreResult<T> {
        match self {
            Self::Memory(store) => operations(store.as_mut()),
            Self::Sqlite(database, _) => database.transact(operations).await,
        }
    }

    async fn ok<T: Send + 'static>(
        &mut self,
        operations: impl Fn(&mut dyn Store) -> StoreResult<T> + Send + 'static,
    ) -> T {
        self.run(operations).await.unwrap()
    }

    async fn commit(&mut self, changes: impl Into<Vec<Change>>) -> StoreResult<()> {
        let changes = changes.into();
        self.run(move |store| store.commit(Epoch(1), &changes)).await
    }

    /// Gives it two players and a leader.
    async fn populate(&mut self) {
        for player in [ANN, BOB] {
            let account = Account { player, password_hash: None };
            self.ok(move |store| store.create_account(&guest(player), &account)).await;
        }
        self.ok(|store| store.hold_lease(&claim(1, None, LONG))).await;
    }

    async fn play(&mut self, id: u64) {
        let [ann, bob] = [ticket(id + 1, ANN), ticket(id + 2, BOB)].map(Change::OpenTicket);
        self.commit([ann, bob, claiming(id), ending(id)]).await.unwrap();
    }
}

macro_rules! on_every_store {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[tokio::test]
            async fn in_memory() {
                super::$test(super::Subject::Memory(Box::default())).await;
            }

            #[tokio::test]
            async fn on_sqlite() {
                super::$test(super::Subject::sqlite()).await;
            }
        }
    )*};
}

on_every_store!(
    the_first_key_and_the_first_account_stay,
    a_generation_is_taken_once,
    a_name_belongs_to_one_running_server,
    the_lease_has_one_holder_and_fences_the_last,
    the_lobby_comes_back_as_it_was_stored,
    a_player_is_in_one_ticket_or_match,
    a_running_match_claims_only_its_new_seats,
    a_failed_commit_changes_nothing,
    a_match_changes_ratings_once,
    history_is_paged_and_forgotten,
);

fn guest(player: PlayerId) -> Identity {
    Identity { kind: IdentityKind::Guest, subject: player.0.to_le_bytes().into() }
}

fn claim(holder: u64, epoch: Option<u64>, duration: Duration) -> LeaseClaim {
    let address = Address::new(&format!("http://matchmaker-{holder}"));
    LeaseClaim { holder: Incarnation(holder), address, epoch: epoch.map(Epoch), duration }
}

fn peer(address: &str) -> Peer {
    let name = ServerName::from_static("game-1");
    Peer { name, incarnation: Incarnation(u64::MAX), address: Address::new(address) }
}

fn ticket(id: u64, player: PlayerId) -> TicketRecord {
    let search = Search { modes: vec![ModeName::from_static("duel")], ..Search::default() };
    let players = [(player, PlayerOptions::default())].into();
    TicketRecord { id: TicketId(id), players, search, since: Timestamp(5) }
}

/// The match of the two tickets whose ids follow its own.
fn duel(id: u64) -> MatchRecord {
    let seat = |player, team: u16| SeatSpec {
        player,
        generation: Generation(1),
        server: peer("a").name,
        team: Team(team),
        ticket: TicketId(id + 1 + u64::from(team)),
        rating: Rating::saturating(1500.0 + 1.0 / 3.0),
        role: None,
        properties: Properties::default(),
        ticket_properties: Properties::default(),
        backfilled: false,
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
        mirrors: vec![peer("a")],
    });
    MatchRecord { spec, vacancies: Some(Vacancies::default()) }
}

fn claiming(id: u64) -> Change {
    Change::PutMatch { record: duel(id), first_new: 0 }
}

fn result(id: u64) -> MatchResult {
    let player = |player, team, outcome, after| PlayerResult {
        player,
        team: Team(team),
        outcome,
        before: Rating::INITIAL,
        after: Rating::saturating(after),
    };
    MatchResult {
        id: MatchId(id),
        mode: ModeName::from_static("duel"),
        verdict: Verdict { ending: Ending::TimeLimit, ranks: vec![1, 2] },
        players: vec![player(ANN, 0, Outcome::Win, 1516.25), player(BOB, 1, Outcome::Left, 1484.0)],
        statistics: vec![0, 255].into(),
        ended_at: Timestamp(id as i64),
    }
}

fn new_rating() -> PoolRating {
    PoolRating {
        skill: Skill { rating: Rating::saturating(1516.25), uncertainty: 300.0 },
        matches: 1,
    }
}

fn ending(id: u64) -> Change {
    let ratings = vec![(ANN, PoolName::from_static("default"), new_rating())];
    Change::EndMatch { result: result(id).into(), ratings }
}

async fn the_first_key_and_the_first_account_stay(mut subject: Subject) {
    assert_eq!(subject.ok(|store| store.signing_key([1; 32])).await, [1; 32]);
    assert_eq!(subject.ok(|store| store.signing_key([2; 32])).await, [1; 32]);

    let first = Account { player: BOB, password_hash: Some("hash".into()) };
    for candidate in [first.clone(), Account { player: ANN, password_hash: None }] {
        assert_eq!(
            subject.ok(move |store| store.create_account(&guest(BOB), &candidate)).await,
            first
        );
    }
    let named = Identity { kind: IdentityKind::Password, ..guest(BOB) };
    assert_eq!(subject.ok(move |store| store.account(&named)).await, None);
    assert_eq!(subject.ok(|store| store.totals()).await, Totals { players: 1, matches: 0 });
}

async fn a_generation_is_taken_once(mut subject: Subject) {
    subject.populate().await;
    for (generation, server, taken) in [(2, "a", false), (1, "b", true), (1, "c", false)] {
        let session = SessionId { player: BOB, generation: Generation(generation) };
        let advance =
            move |store: &mut dyn Store| store.advance_session(session, &server.parse().unwrap());
        assert_eq!(subject.ok(advance).await, taken);
    }
    subject.ok(|store| store.set_priority(BOB, Priority(3))).await;
    subject.commit([Change::Penalize { player: BOB, until: Timestamp(9) }]).await.unwrap();
    let expected = PlayerRecord {
        priority: Priority(3),
        generation: Generation(1),
        server: "b".parse().ok(),
        penalty_until: Timestamp(9),
        ..PlayerRecord::default()
    };
    assert_eq!(subject.ok(|store| store.player(BOB)).await, Some(expected));
}

async fn a_name_belongs_to_one_running_server(mut subject: Subject) {
    let load =
        Load { capacity: Shares::whole(25), used: Shares::from_thousandths(500), waiting: 3 };
    let listing = move |address| Listing {
        peer: peer(address),
        endpoints: Endpoints {
            public: Address::new("http://a"),
            internal: Some(Address::new("http://b")),
        },
        load: VersionedLoad { version: 4, load },
    };
    for (address, timeout, listed) in
        [("a", LONG, true), ("a", LONG, true), ("b", LONG, false), ("b", Duration::ZERO, true)]
    {
        assert_eq!(
            subject.ok(move |store| store.register(&listing(address), timeout)).await,
            listed
        );
    }
    assert_eq!(subject.ok(|store| store.directory(LONG)).await.servers, [listing("b")]);
    assert_eq!(subject.ok(|store| store.directory(Duration::ZERO)).await.servers, []);

    subject.populate().await;
    subject.ok(|store| store.forget_processes()).await;
    let directory = subject.ok(|store| store.directory(LONG)).await;
    assert_eq!((directory.servers, directory.leader), (Vec::new(), None));
}

async fn the_lease_has_one_holder_and_fences_the_last(mut subject: Subject) {
    for (claim, held) in [
        (claim(1, None, LONG), Some(1)),
        (claim(2, None, LONG), None),
        (claim(1, Some(1), Duration::ZERO), Some(1)),
        (claim(2, None, LONG), Some(2)),
        (claim(1, Some(1), LONG), None),
        // A holder that has forgotten its term starts another.
        (claim(2, None, LONG), Some(3)),
    ] {
        assert_eq!(subject.ok(move |store| store.hold_lease(&claim)).await, held.map(Epoch));
    }
    assert_eq!(subject.commit([]).await, Err(StoreError::Fenced));
    for (released, leader) in [(1, Some(claim(2, None, LONG).address)), (3, None)] {
        subject.ok(move |store| store.release_lease(Epoch(released))).await;
        assert_eq!(subject.ok(|store| store.directory(LONG)).await.leader, leader);
    }
}

async fn the_lobby_comes_back_as_it_was_stored(mut subject: Subject) {
    subject.populate().await;
    let session = SessionId { player: BOB, generation: Generation(1) };
    let member = MemberRecord { session, server: peer("a"), options: PlayerOptions::default() };
    let invited = [(ANN, Timestamp(8))].into();
    let party = PartyRecord { id: PartyId(3), members: vec![BOB], invited, code: None };
    let mut changes = vec![Change::PutMember(member.clone()), Change::PutParty(party.clone())];
    changes.extend([ticket(11, ANN), ticket(12, BOB)].map(Change::OpenTicket));
    subject.commit(changes).await.unwrap();
    let expected = Lobby {
        members: vec![(member, PlayerRecord::default())],
        parties: vec![party],
        tickets: vec![ticket(11, ANN), ticket(12, BOB)],
        matches: Vec::new(),
    };
    assert_eq!(subject.ok(|store| store.lobby()).await, expected);

    let changes = [Change::DropMember(BOB), Change::DropParty(PartyId(3)), claiming(10)];
    subject.commit(changes).await.unwrap();
    let expected = Lobby { matches: vec![duel(10)], ..Lobby::default() };
    assert_eq!(subject.ok(|store| store.lobby()).await, expected);
}

async fn a_player_is_in_one_ticket_or_match(mut subject: Subject) {
    subject.populate().await;
    let open = |id, player| [Change::OpenTicket(ticket(id, player))];
    subject.commit(open(11, ANN)).await.unwrap();
    assert_eq!(subject.commit(open(50, ANN)).await, Err(StoreError::Engaged(ANN)));
    subject.commit(open(12, BOB)).await.unwrap();
    subject.commit([claiming(10)]).await.unwrap();
    assert_eq!(subject.commit(open(50, BOB)).await, Err(StoreError::Engaged(BOB)));
    subject.commit([ending(10)]).await.unwrap();
    subject.commit(open(50, BOB)).await.unwrap();
}

async fn a_running_match_claims_only_its_new_seats(mut subject: Subject) {
    subject.populate().await;
    let mut alone = duel(10);
    Arc::make_mut(&mut alone.spec).seats.pop();
    let first = Change::PutMatch { record: alone, first_new: 0 };
    subject.commit([Change::OpenTicket(ticket(11, ANN)), first]).await.unwrap();
    let second = Change::PutMatch { record: duel(10), first_new: 1 };
    assert_eq!(subject.commit([second.clone()]).await, Err(StoreError::TicketClosed(TicketId(12))));
    subject.commit([Change::OpenTicket(ticket(12, BOB)), second]).await.unwrap();
    let expected = Lobby { matches: vec![duel(10)], ..Lobby::default() };
    assert_eq!(subject.ok(|store| store.lobby()).await, expected);
}

async fn a_failed_commit_changes_nothing(mut subject: Subject) {
    subject.populate().await;
    subject.commit([ticket(11, ANN), ticket(12, BOB)].map(Change::OpenTicket)).await.unwrap();
    let before = subject.ok(|store| store.lobby()).await;
    let cancelled_first = [Change::CloseTicket(TicketId(12)), claiming(10)];
    assert_eq!(subject.commit(cancelled_first).await, Err(StoreError::TicketClosed(TicketId(12))));
    assert_eq!(subject.ok(|store| store.lobby()).await, before);
    subject.commit([claiming(10)]).await.unwrap();
}

async fn a_match_changes_ratings_once(mut subject: Subject) {
    subject.populate().await;
    subject.play(10).await;
    assert_eq!(subject.commit([ending(10)]).await, Err(StoreError::NotRunning(MatchId(10))));
    assert_eq!(subject.ok(|store| store.result(MatchId(10))).await, Some(result(10)));
    let ratings = subject.ok(|store| store.player(ANN)).await.unwrap().ratings;
    assert_eq!(ratings.into_values().collect::<Vec<_>>(), [new_rating()]);
}

async fn history_is_paged_and_forgotten(mut subject: Subject) {
    subject.populate().await;
    for id in [10, 20, 30] {
        subject.play(id).await;
    }
    assert_eq!(subject.ok(|store| store.history(BOB, None, 2)).await, [result(30), result(20)]);
    assert_eq!(subject.ok(|store| store.history(BOB, Some(MatchId(20)), 2)).await, [result(10)]);
    assert_eq!(subject.ok(|store| store.history(PlayerId(1), None, 2)).await, []);
    subject.commit([Change::ForgetResults { before: Timestamp(30), limit: 1 }]).await.unwrap();
    assert_eq!(subject.ok(|store| store.history(ANN, None, 9)).await, [result(30), result(20)]);
}

#[tokio::test]
async fn what_sqlite_acknowledged_is_there_for_the_next_process() {
    let mut first = Subject::sqlite();
    first.populate().await;
    first.play(10).await;
    let Subject::Sqlite(_, folder) = first else { unreachable!() };
    let second = Database::open(&folder.path().join("store")).unwrap();
    assert_eq!(
        second.transact(|store| store.totals()).await,
        Ok(Totals { players: 2, matches: 1 })
    );
}
