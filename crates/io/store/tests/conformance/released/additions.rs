//! The records and fields that release 0.2.0 added, again with none at its default.

use muster_gateway_core::staff::Staff;
use muster_rating::{Points, RatingModel, Season};
use muster_records::judging::Scoresheet;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::contents::{CAT, CENTURY, RUNNING, THEN, listing, running, searching, tickets_of};
use crate::*;

const CORRECTED: u64 = 200;

/// Makes a record whose fields are private. A field that the type has lost would not come back.
fn from<T: Serialize + DeserializeOwned>(fields: &Value) -> T {
    let record = serde_json::from_value(fields.clone()).unwrap();
    assert!(holds(&json!(record), fields), "{} lacks some of {fields}", json!(record));
    record
}

fn holds(whole: &Value, part: &Value) -> bool {
    match part {
        Value::Object(fields) => fields.iter().all(|(name, field)| holds(&whole[name], field)),
        Value::Array(items) => items.iter().enumerate().all(|(at, item)| holds(&whole[at], item)),
        _ => whole == part,
    }
}

fn pool() -> PoolName {
    PoolName::from_static("ladder")
}

fn region() -> RegionName {
    RegionName::from_static("eu")
}

fn provided() -> Identity {
    Identity { kind: IdentityKind::Provider, subject: b"portal:bob".as_slice().into() }
}

/// These come before the first release's lobby, while the players are free.
pub(super) fn history() -> Vec<Change> {
    let causes = [CorrectionCause::LateResult, CorrectionCause::DisputeSettled];
    let corrected = |(id, cause)| {
        let correction = |number, cause| {
            let seat = (Outcome::Loss, Rating::INITIAL, Rating::saturating(1483.75), Some([9, 4]));
            Box::new(Correction {
                id: MatchId(id),
                number,
                cause,
                at: THEN,
                verdict: Verdict { ending: Ending::Reported, ranks: vec![2, 1] },
                seats: vec![seat; 2],
                statistics: vec![1, 254].into(),
            })
        };
        let details = from(&json!({
            "pool": "ladder", "map": "valley", "servers": ["game-1"], "chances": [600, 400],
            "reports": [[1, 2]], "seats": [{"server": 0, "role": "tank", "party": 1, "report": 0}, {}],
        }));
        let (result, sheet) = (result(id).into(), scoresheet());
        tickets_of(id).into_iter().chain([
            claiming(id),
            Change::EndMatch { result, details, ratings: vec![], sheet: Some(sheet.clone()) },
            Change::Correct { correction: correction(0, cause), ratings: vec![], sheet },
            Change::Void { correction: correction(1, CorrectionCause::Voided), ratings: vec![] },
        ])
    };
    (CORRECTED..).step_by(10).zip(causes).flat_map(corrected).collect()
}

pub(super) fn fill(store: &mut dyn Store) -> StoreResult<()> {
    store.revoke_tokens(ANN, Some(u64::MAX))?;
    store.link(&provided(), &Account { player: BOB, password_hash: None })?;
    store.set_known_addresses(&provided(), &[u32::MAX])?;
    store.set_display_name(BOB, &DisplayName { text: Some("Zoë".into()), is_fixed: true })?;
    store.register(&[regional_listing()], LONG)?;
    let url = Address::new("https://eu.example");
    store.gateways(Some(&GatewayListing { url, region: region() }), LONG)?;
    operators(store)?;
    let part = LogPart { id: MatchId(CORRECTED), first: Slot(1), content: "\0log".into() };
    store.commit(Epoch(1), &[Change::AppendLog { part, expires_at: THEN + CENTURY }])?;
    store.commit(Epoch(1), &ladder())?;
    store.commit(Epoch(1), &lobby())
}

pub(super) fn everything(store: &mut dyn Store) -> StoreResult<Vec<String>> {
    let board = Board { pool: pool(), season: Season(2) };
    let corrected = Results::After { id: Some(MatchId(CORRECTED - 1)), limit: 9 };
    Ok(vec![
        format!("{:?}", store.stored_account(&provided())?),
        format!("{:?}", store.players_named("zo", 9)?),
        format!("{:?}", store.gateways(None, CENTURY)?),
        format!("{:?}", Setting::Staff.read::<Staff>(store)?),
        format!("{:?}", Setting::Seasons.read::<Seasons>(store)?),
        format!("{:?}", store.audit_entries(&AuditFilter::About(BOB), AuditKey::END, 9)?),
        format!("{:?}", store.rules_versions(u64::MAX, 9)?),
        format!("{:?}", store.results(corrected)?),
        format!("{:?}", store.scoresheets(&[MatchId(CORRECTED)])?),
        format!("{:?}", store.log_parts(MatchId(CORRECTED), Slot(0), 9)?),
        format!("{:?}", store.mode_models()?),
        format!("{:?}", store.trends(THEN)?),
        format!("{:?}", store.standings(&board, &Stretch::Of(vec![BOB]))?),
        format!("{:?}", store.head_counts(&board, Points(0)..=Points(9999))?),
    ])
}

fn regional_listing() -> Listing {
    let mut listing = listing();
    listing.peer.name = ServerName::from_static("game-2");
    listing.peer.region = Some(region());
    let url = Address::new("https://game-2.example");
    listing.endpoints.quic = Some(QuicEndpoint { url, certificate_hashes: vec![[7; 32]] });
    listing
}

fn operators(store: &mut dyn Store) -> StoreResult<()> {
    let member = |role| json!({"role": role, "added_at": THEN, "token_hash": vec![7; 32]});
    let members = json!({"a": member("admin"), "b": member("support"), "c": member("viewer")});
    Setting::Staff.replace(store, 0, &from::<Staff>(&json!({"members": members})))?;
    Setting::Seasons.replace(store, 0, &from::<Seasons>(&json!({"starts": [THEN]})))?;
    store.add_rules_version(&RulesVersion {
        version: 1,
        applied_at: Some(THEN),
        staff: "a".into(),
        content: "# None.".into(),
    })?;
    let outcomes = [AuditOutcome::Done, AuditOutcome::Failed, AuditOutcome::Unknown];
    (1..).zip(outcomes).try_for_each(|(salt, outcome)| {
        store.audit(&AuditEntry {
            key: AuditKey { at: THEN, salt },
            staff: "b".into(),
            action: "BanPlayer".into(),
            player: Some(BOB),
            details: "reason: \0".into(),
            outcome,
            answer: "why".into(),
            calls: 1,
        })
    })
}

fn terms() -> MatchTerms {
    MatchTerms {
        pool: Some(pool()),
        model: RatingModel::Elo,
        rejoin_window: LONG,
        dodge_penalty: LONG * 2,
        backend_result_timeout: LONG * 3,
        log_retention: LONG * 4,
        spectators: 5,
    }
}

fn scoresheet() -> Box<Scoresheet> {
    let seat = |conduct: Value| {
        json!({
            "team": 1, "party": TicketId(3), "is_substitute": true, "was_stranded": true,
            "conduct": conduct, "was_brief": true, "missed": 9, "role": "tank", "score": 2.5,
            "report": 0, "is_disbelieved": true,
        })
    };
    let seats = [json!("stayed"), json!({"left": 4}), json!("no-show"), json!("absent")].map(seat);
    from(&json!({
        "terms": terms(), "team_sizes": [1, 3], "loading_slots": 10, "seats": seats,
        "reports": [[1, 2]],
    }))
}

fn ladder() -> Vec<Change> {
    let weight = json!({"slope": 0.5, "habit": 0.25});
    let form = json!({
        "mode": "duel", "role": "tank", "matches": 2.0, "margin": 0.5, "level": 1.5, "weight": weight,
    });
    let progress = from(&json!({
        "played_at": THEN,
        "standing": {"season": 2, "points": 1617, "matches": 7, "wins": 3, "is_placed": true},
        "evidence": {"by_wins": new_rating().skill, "forms": [form]},
    }));
    let model = from(&json!({
        "roles": {"tank": {"latest": [[1.5], [2.5]], "gains": [0.75], "weight": weight}},
        "party": {"points": 12.5, "variance": 1.5},
        "novice": {"points": -40.5, "variance": 2.5},
        "calibration": vec![json!({"matches": 4.0, "predicted": 2.5, "won": 3.0}); 10],
    }));
    let trend = from(&json!({
        "matches": 1, "given_up": 2, "dodges": 3, "predicted": 4, "team_gaps": 5.5,
        "favourites_chances": 0.5, "waits": {"6": 7},
    }));
    let mode = ModeName::from_static("duel");
    vec![
        Change::SetRatings(vec![(BOB, pool(), PoolRating { progress, ..new_rating() })]),
        Change::PutModel(mode.clone(), model),
        Change::AddTrends([((THEN + CENTURY, mode), trend)].into()),
    ]
}

fn lobby() -> Vec<Change> {
    let values = json!({"level": 3.5, "hero": "beast", "tags": ["a"], "pings": {"eu": 1.5}});
    let options = PlayerOptions { attributes: from(&values), ..PlayerOptions::default() };
    let watching = Some(MatchId(RUNNING));
    let receipt = Receipt {
        id: TicketId(12),
        name: "t-2".into(),
        fingerprint: 1,
        players: vec![(BOB, None)],
        end: SearchEnd::Ejected,
        played: None,
    };
    let room = RoomRecord {
        properties: from(&json!({"key": "room"})),
        attributes: from(&json!({"league": ["gold"]})),
        playing: watching,
        ..room()
    };
    vec![
        Change::PutMatch { record: later_running(&values), first_new: 2 },
        Change::PutMember(MemberRecord { options, is_away: true, watching, ..member(ANN) }),
        Change::PutRoom(room),
        Change::CloseTicket(searching().id),
        Change::OpenTicket(TicketRecord { is_arranged: true, ..searching() }),
        Change::PutReceipts(Receipts { id: 5, tickets: vec![receipt] }),
    ]
}

fn later_running(attributes: &Value) -> MatchRecord {
    let mut record = running();
    let spec = Arc::make_mut(&mut record.spec);
    spec.is_unrated = true;
    spec.first_host = 1;
    spec.region = Some(region());
    spec.relay.keeps_log = true;
    spec.relay.spectator_delay = Some(600);
    spec.mirrors.all[0].peer.region = Some(region());
    spec.seats[1].display_name = Some("Zoë".into());
    spec.seats[1].tier = Some("Gold".into());
    spec.seats[1].replaces_bot = true;
    let round_trips = json!({"game-1": Duration::from_millis(35)});
    let traits =
        from(&json!({"attributes": attributes, "round_trips": round_trips, "name": "bob"}));
    let vacancies = Vacancies {
        traits: [(CAT, traits)].into(),
        formed_at: THEN,
        filled: [(1, THEN)].into(),
        premade: true,
        empty: vec![1, 0],
        offers_empty: true,
        is_private: true,
        ..*record.vacancies.take().unwrap()
    };
    let reports = [(1, vec![2, 1])].into();
    let end = PlayEnd { ending: Ending::Disputed, ranks: vec![1, 1], reports, leavers: vec![0] };
    MatchRecord {
        vacancies: Some(vacancies.into()),
        terms: terms(),
        stranded: [1].into(),
        codes: vec![MatchCode { text: "WXYZ2345".into(), team: Some(Team(1)) }],
        play_end: Some(end.into()),
        chances: vec![600, 400],
        ..record
    }
}
