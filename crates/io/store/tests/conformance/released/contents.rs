//! A released store holds every kind of record and every stored word of its release.
//!
//! No field is left at its default, since a lost field would be read as that too.

use std::collections::{BTreeMap, BTreeSet};

use muster_gateway_core::{Controls, Maintenance, named};
use muster_records::KeyRing;

use super::{Release, additions};
use crate::*;

pub(super) const CAT: PlayerId = PlayerId(0xca7);
pub(super) const RUNNING: u64 = 80;
pub(super) const CENTURY: Duration = Duration::from_hours(100 * 365 * 24);
pub(super) const THEN: Timestamp = Timestamp(1_800_000_000_000);
const ENDINGS: [Ending; 7] = {
    use Ending::*;
    [Victory, TimeLimit, Forfeit, Reported, Disputed, Abandoned, Aborted]
};
const OUTCOMES: [Outcome; 6] = {
    use Outcome::*;
    [Win, Loss, Draw, Left, Absent, Void]
};
const SEARCH_ENDS: [SearchEnd; 7] = {
    use SearchEnd::*;
    [Cancelled, TimedOut, PartyChanged, Dodged, Interrupted, Expired, MatchEnded]
};

pub(super) fn fill(store: &mut dyn Store, release: Release) -> StoreResult<()> {
    accounts(store)?;
    settings(store)?;
    store.register(&[listing()], LONG)?;
    store.hold_lease(&claim(1, None, CENTURY))?;
    store.commit(Epoch(1), &history())?;
    // The feed keeps the last of those matches and its result.
    store.commit(Epoch(1), &[Change::ForgetFeed { before: Timestamp(i64::MAX), limit: 12 }])?;
    if release == Release::First {
        return store.commit(Epoch(1), &lobby());
    }
    store.commit(Epoch(1), &[additions::history(), lobby()].concat())?;
    additions::fill(store)
}

/// Returns all that can be read, except the rules and what depends on the store's clock.
pub(super) fn everything(store: &mut dyn Store, release: Release) -> StoreResult<Vec<String>> {
    let Directory { servers, leader, .. } = store.directory(CENTURY)?;
    let mut all = vec![
        format!("{servers:?} {leader:?}"),
        format!("{:?}", store.players(&[ANN, BOB, CAT])?),
        format!("{:?}", Setting::Controls.read::<Controls>(store)?),
        format!("{:?}", store.lobby()?),
        format!("{:?}", store.running_matches(&[BOB])?),
        format!("{:?}", store.receipts()?),
        format!("{:?}", store.history(BOB, None, 9)?),
        format!("{:?}", store.feed(0, 99)?),
        format!("{:?}", store.totals()?),
    ];
    for (identity, _) in identities() {
        all.push(format!("{:?}", store.account(&identity)?));
    }
    for setting in [Setting::SigningKeys, Setting::JoinKeys] {
        let (_, ring) = setting.read::<KeyRing>(store)?;
        for now in [THEN, THEN + LONG, THEN + LONG * 2] {
            all.push(format!("{:?} {:?}", ring.signing(now), Vec::from_iter(ring.valid(now))));
        }
    }
    if release != Release::First {
        all.extend(additions::everything(store)?);
    }
    Ok(all)
}

fn identities() -> [(Identity, Account); 4] {
    let account =
        |player, hash: Option<&str>| Account { player, password_hash: hash.map(Into::into) };
    [
        (guest(ANN), account(ANN, None)),
        (named("Änn Straße").unwrap(), account(ANN, Some("$argon2id$not-a-hash"))),
        (Identity::studio("bob"), account(BOB, None)),
        (guest(CAT), account(CAT, None)),
    ]
}

fn accounts(store: &mut dyn Store) -> StoreResult<()> {
    for (identity, account) in identities() {
        if store.link(&identity, &account)?.is_none() {
            create_account(store, &identity, &account)?;
        }
    }
    for (player, opened_by) in [(ANN, Opener::Client), (BOB, Opener::Server)] {
        let tenure = Tenure { incarnation: Incarnation(u64::MAX), since: THEN, opened_by };
        store.advance_session(member(player).session, &server(), Some(tenure))?;
    }
    store.set_priority(ANN, Priority(3))?;
    store.set_ban(CAT, Some(&Ban { until: Some(THEN), reason: "it's rude".into() }))?;
    store.mark_as_test(&[CAT])
}

fn settings(store: &mut dyn Store) -> StoreResult<()> {
    for (setting, key) in [(Setting::SigningKeys, 1), (Setting::JoinKeys, 3)] {
        let mut ring = KeyRing::default();
        ring.start([key; 32]);
        ring.rotate(THEN, [key + 1; 32], LONG, LONG).unwrap();
        setting.replace(store, 0, &ring)?;
    }
    let controls = Controls {
        maintenance: Some(Maintenance { message: "Back soon".into(), retry_after: LONG }),
        minimum_build: 7,
        capacities: [(server(), Shares::from_thousandths(12_345))].into(),
        ..Controls::default()
    };
    Setting::Controls.replace(store, 0, &controls).map(drop)
}

fn server() -> ServerName {
    peer("a").name
}

pub(super) fn listing() -> Listing {
    let [public, internal] = ["https://game-1.example", "http://game-1:7411"].map(Address::new);
    let load =
        Load { capacity: Shares::whole(25), used: Shares::from_thousandths(500), waiting: 3 };
    Listing {
        peer: peer("https://game-1:7511"),
        endpoints: Endpoints { public, internal: Some(internal), quic: None },
        load: VersionedLoad { version: 4, load },
    }
}

pub(super) fn tickets_of(id: u64) -> [Change; 2] {
    [ticket(id + 1, ANN), ticket(id + 2, BOB)].map(Change::OpenTicket)
}

fn history() -> Vec<Change> {
    let played = |((id, ending), outcome)| {
        let mut result = MatchResult { migration: migration(), ..result(id) };
        result.players.iter_mut().for_each(|seat| seat.points = None);
        (result.verdict.ending, result.players[0].outcome) = (ending, outcome);
        let ratings = vec![(ANN, PoolName::from_static("default"), new_rating())];
        let end = Change::EndMatch {
            result: result.into(),
            details: Box::default(),
            ratings,
            sheet: None,
        };
        tickets_of(id).into_iter().chain([claiming(id), end])
    };
    (10..).step_by(10).zip(ENDINGS).zip(OUTCOMES.into_iter().cycle()).flat_map(played).collect()
}

fn lobby() -> Vec<Change> {
    let code = Some(PartyCode { text: "ABCD2345".into(), expires_at: THEN });
    let party =
        PartyRecord { id: PartyId(3), members: vec![CAT], invited: [(ANN, THEN)].into(), code };
    let receipt = |end| Receipt {
        id: TicketId(11),
        name: "t-0".into(),
        fingerprint: u64::MAX,
        players: vec![(BOB, Some("bob".into()))],
        end,
        played: Some(MatchId(10)),
    };
    let mut changes = Vec::from(tickets_of(RUNNING));
    changes.extend([
        Change::PutMatch { record: running(), first_new: 0 },
        Change::PutMember(MemberRecord { options: options(), ..member(CAT) }),
        Change::PutParty(party),
        Change::OpenTicket(searching()),
        Change::PutReceipts(Receipts { id: 4, tickets: SEARCH_ENDS.map(receipt).into() }),
        Change::Penalize { player: BOB, until: THEN },
    ]);
    changes
}

fn properties(value: &str) -> PropertyMap {
    BTreeMap::from([("key".to_owned(), value.to_owned())]).try_into().unwrap()
}

fn attributes() -> BTreeMap<String, BTreeSet<String>> {
    [("league".into(), ["gold".into()].into())].into()
}

fn options() -> PlayerOptions {
    PlayerOptions {
        roles: ["tank".into()].into(),
        round_trips: [(server(), Duration::from_millis(35))].into(),
        blocked: vec![BOB],
        properties: properties("player"),
        ..PlayerOptions::default()
    }
}

fn backend_ticket() -> BackendTicket {
    let ratings = [(CAT, Rating::saturating(1810.5))].into();
    BackendTicket { name: "t-1".into(), fingerprint: u64::MAX, in_session: true, ratings }
}

pub(super) fn searching() -> TicketRecord {
    let search = Search {
        modes: vec![ModeName::from_static("duel")],
        maps: ["valley".into()].into(),
        attributes: attributes(),
        properties: properties("ticket"),
        max_window: Some(200),
        no_widening: true,
    };
    let (players, backend) = ([(CAT, options())].into(), Some(backend_ticket()));
    TicketRecord { id: TicketId(90), players, search, since: THEN, backend, is_arranged: false }
}

fn migration() -> Migration {
    let [delay_before, delay_after, longest_pause] = [90_001, 40_002, 3].map(Duration::from_micros);
    Migration { delay_before, delay_after, moved: 2, longest_pause }
}

/// It is both mirrored and dedicated, as no real one is.
pub(super) fn running() -> MatchRecord {
    let both = |it| Properties { client: properties(it), backend: properties("backend") };
    let mut spec = MatchSpec::clone(&duel(RUNNING).spec);
    (spec.map, spec.properties, spec.revision) = (Some("valley".into()), both("mode"), 5);
    spec.relay = Relay {
        sync: SyncMode::Realtime,
        late_events: LatePolicy::Rollback,
        rollback_window: Duration::from_millis(300),
        max_input_delay: Duration::from_millis(80),
        timed_interval: Duration::from_millis(500),
        keeps_log: false,
        spectator_delay: None,
    };
    spec.mirrors.all.push(MirrorSpec { peer: peer("b"), removed: true });
    for (seat, gone) in spec.seats.iter_mut().zip([Departure::Left, Departure::Lost]) {
        (seat.role, seat.backfilled) = (Some("tank".into()), true);
        (seat.properties, seat.ticket_properties) = (both("player"), both("ticket"));
        seat.whereabouts =
            Whereabouts { displaced: true, bound_for: Some(server()), gone: Some(gone) };
    }
    MatchRecord {
        spec: spec.into(),
        codes: Vec::new(),
        play_end: None,
        chances: Vec::new(),
        vacancies: Some(Box::new(Vacancies {
            left: [ANN].into(),
            open: vec![(ANN, THEN)],
            attributes: attributes(),
            blocked: [CAT].into(),
            server: Some(server()),
            ..Vacancies::default()
        })),
        backend_tickets: [(TicketId(RUNNING + 1), backend_ticket())].into(),
        hosting: Hosting::Dedicated(DedicatedServer {
            address: Some("203.0.113.7:7777".into()),
            lease: LONG,
            token_lifetime: LONG * 2,
            key: JoinKeyId(u64::MAX),
            left: [ANN].into(),
        }),
        migration: migration(),
        terms: Default::default(),
        stranded: Default::default(),
    }
}
