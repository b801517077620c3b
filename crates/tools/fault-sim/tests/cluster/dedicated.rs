//! Matches on a studio's own servers.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use muster_fault_sim::{Blueprint, World};
use muster_game::{Ending, Verdict};
use muster_matchmaker_core::backend::{
    Access, FeedItem, MatchState, MatchView, Report, TicketStage,
};
use muster_matchmaker_core::{Allocator, Dedicated, Matchmaker, Mode, Webhook};
use muster_model::{Outcome, Refusal, SearchEnd, SearchView};
use muster_records::{Ban, KeyRing, Setting, Store};
use muster_types::MatchId;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::backend::{
    assigned, await_stage, cancel, create, ended, get, order, profile, ranked, report, start_duel,
    studio, waited, with_duel,
};
use crate::{arrive, find, seconds};

fn allocated(capacities: &[u32], change: impl FnOnce(&mut Mode)) -> Blueprint {
    with_duel(capacities, |duel| {
        let webhook = Webhook { url: String::new(), token_file: None, ca_file: None };
        let allocator = Some(Allocator::Webhook(webhook));
        duel.dedicated = Some(Dedicated { allocator, lease: seconds(15), ..Dedicated::default() });
        change(duel);
    })
}

fn allocating(stage: TicketStage) -> Option<MatchId> {
    if let TicketStage::Allocating(id) = stage { Some(id) } else { None }
}

fn credential(world: &World, id: MatchId) -> Access {
    let request = world.allocator.requests.iter().find(|it| it.r#match.spec.id == id);
    Access::Credential(request.unwrap().credential.clone())
}

fn renew(world: &mut World, access: Access, id: MatchId) -> Result<MatchView, Refusal> {
    world
        .backend(move |it, now, reply| it.renew_lease(now, &access, id, reply))
        .map(|(_, view)| view)
}

/// Runs until `a` and `b` wait for a server.
fn begin_allocation(world: &mut World) -> MatchId {
    create(world, order("a", "ann")).unwrap();
    create(world, order("b", "bob")).unwrap();
    await_stage(world, "a", allocating)
}

#[test]
fn a_slow_or_full_allocator_is_asked_again_about_the_same_match() {
    let mut world = World::new(allocated(&[], |_| {}));
    world.allocator.delay = seconds(60);
    let id = begin_allocation(&mut world);
    world.run(seconds(6));
    (world.allocator.delay, world.allocator.is_full) = (Duration::ZERO, true);
    world.run(seconds(10));
    world.allocator.is_full = false;

    assert_eq!(await_stage(&mut world, "b", assigned).address, Some(format!("server-{id}")));
    let requests = &world.allocator.requests;
    assert!((4..10).contains(&requests.len()), "{} requests", requests.len());
    assert!(requests.iter().all(|it| it.r#match == requests[0].r#match));
}

#[test]
fn tickets_that_get_no_server_search_on_with_their_wait() {
    let mut world = World::new(allocated(&[], |_| {}));
    world.allocator.is_full = true;
    let first = begin_allocation(&mut world);
    let second = await_stage(&mut world, "a", |stage| allocating(stage).filter(|&id| id != first));
    let orphan = credential(&world, first);
    assert_eq!(renew(&mut world, orphan, first), Err(Refusal::no_such("running match")));

    // A server that is quicker than its allocator is kept alive, and a player can still get out.
    let early = credential(&world, second);
    assert!(renew(&mut world, early, second).is_ok());
    assert_eq!(cancel(&mut world, "a").unwrap().stage, ended(SearchEnd::Cancelled));
    assert!(waited(get(&mut world, "b").unwrap().stage) >= Some(seconds(30)));
}

#[test]
fn an_allocation_that_its_leader_does_not_finish_costs_no_waiting_time() {
    let mut world = World::new(allocated(&[], |_| {}));
    world.allocator.delay = seconds(4);
    let lost = begin_allocation(&mut world);
    world.restart_matchmaker();
    assert_ne!(await_stage(&mut world, "a", assigned).spec.id, lost);
    let activity = world.on_matchmaker(|it, _| it.activity()).unwrap();
    let waits = activity.modes.values().find_map(|mode| mode.waits.recent);
    assert!(waits >= Some(seconds(8)), "the lease's four seconds and the allocator's: {waits:?}");
}

#[test]
fn a_match_lives_while_its_lease_is_renewed_and_is_then_aborted() {
    let mut world = World::new(allocated(&[], |_| {}));
    let id = start_duel(&mut world).spec.id;
    let access = credential(&world, id);
    for round in 0..6 {
        if round == 3 {
            world.restart_matchmaker();
        }
        world.run(seconds(10));
        renew(&mut world, access.clone(), id).unwrap();
    }
    world.run(seconds(16));
    assert_eq!(renew(&mut world, access.clone(), id), Err(Refusal::no_such("running match")));
    assert_eq!(world.store().result(id).unwrap().unwrap().verdict.ending, Ending::Aborted);
    assert!(profile(&mut world, "ann").unwrap().ratings.is_empty());
    create(&mut world, order("a2", "ann")).unwrap();

    let late = world
        .backend(move |it, now, reply| it.report_result(now, &access, ranked(id, &[1, 2]), reply));
    assert_eq!(late.unwrap().result.verdict.ending, Ending::Reported);
    assert_eq!(profile(&mut world, "ann").unwrap().ratings.len(), 1);
}

#[test]
fn a_credential_is_good_for_its_own_match_alone() {
    let mut world = World::new(allocated(&[], |_| {}));
    let own = start_duel(&mut world).spec.id;
    create(&mut world, order("c", "cat")).unwrap();
    create(&mut world, order("d", "dan")).unwrap();
    let other = await_stage(&mut world, "c", assigned).spec.id;
    let join_token = get(&mut world, "c").unwrap().players.remove(0).join_token.unwrap().sign();
    for access in
        [credential(&world, own), Access::Credential(join_token), Access::Credential(String::new())]
    {
        let [a, b, c, d] = std::array::from_fn(|_| access.clone());
        let refusals = [
            renew(&mut world, access, other).err(),
            world.backend(move |it, now, reply| it.get_match(now, &a, other, reply)).err(),
            world.backend(move |it, now, reply| it.set_backfill(now, &b, other, true, reply)).err(),
            world
                .backend(move |it, now, reply| {
                    it.report_leaver(now, &c, other, &studio("cat"), reply)
                })
                .err(),
            world
                .backend(move |it, now, reply| {
                    it.report_result(now, &d, ranked(other, &[1, 2]), reply)
                })
                .err(),
        ];
        assert!(refusals.iter().all(|it| *it == Some(Refusal::InvalidToken)), "{refusals:?}");
    }
    let state =
        world.backend(move |it, now, reply| it.get_match(now, &Access::Backend, other, reply));
    let Ok(MatchState::Running { credential: Some(credential), .. }) = state else {
        panic!("{state:?}")
    };
    renew(&mut world, Access::Credential(credential), other).unwrap();
}

#[test]
fn a_match_keeps_its_key_through_a_rotation_and_a_failover_until_the_overlap_ends() {
    let mut world = World::new(allocated(&[], |duel| {
        duel.dedicated.as_mut().unwrap().lease = seconds(300);
    }));
    let keys = |world: &mut World| world.on_matchmaker(|it, _| it.join_keys()).unwrap();
    let header = |world: &mut World, name| {
        let token = get(world, name).unwrap().players.remove(0).join_token.unwrap().sign();
        token.split('.').next().unwrap().to_owned()
    };
    let id = start_duel(&mut world).spec.id;
    let (old, old_header, access) =
        (keys(&mut world).current, header(&mut world, "a"), credential(&world, id));
    let (version, mut ring) = Setting::JoinKeys.read::<KeyRing>(world.store()).unwrap();
    ring.rotate(world.store().now(), [7; 32], seconds(5), seconds(30)).unwrap();
    assert!(Setting::JoinKeys.replace(world.store(), version, &ring).unwrap());

    world.run(seconds(2));
    let published = keys(&mut world);
    let new = published.valid[1];
    assert_eq!((published.current, published.valid), (old, vec![old, new]));
    world.restart_matchmaker();
    world.run(seconds(10));
    create(&mut world, order("c", "cat")).unwrap();
    create(&mut world, order("d", "dan")).unwrap();
    await_stage(&mut world, "c", assigned);
    assert_eq!(world.allocator.requests.last().unwrap().join_key, new);
    assert_ne!(header(&mut world, "c"), old_header);
    assert_eq!(header(&mut world, "a"), old_header);
    renew(&mut world, access.clone(), id).unwrap();

    world.run(seconds(25));
    assert_eq!(keys(&mut world).valid, [new]);
    assert_eq!(header(&mut world, "a"), header(&mut world, "c"));
    assert_eq!(renew(&mut world, access, id), Err(Refusal::InvalidToken));
}

#[test]
fn a_leaver_loses_and_their_place_is_filled_once_that_is_asked_for() {
    let mut world = World::new(allocated(&[], |duel| duel.matching.backfill = true));
    let id = start_duel(&mut world).spec.id;
    let backfill = |world: &mut World, wanted| {
        world.backend(move |it, now, reply| {
            it.set_backfill(now, &Access::Backend, id, wanted, reply)
        })
    };
    for _ in ["once", "again"] {
        let leave = move |it: &mut Matchmaker, now, reply| {
            it.report_leaver(now, &Access::Backend, id, &studio("bob"), reply);
        };
        world.backend(leave).unwrap();
    }
    assert_eq!(get(&mut world, "b").unwrap().players[0].join_token, None);
    assert_eq!(
        [true, true, false].map(|wanted| backfill(&mut world, wanted)),
        [Ok(1), Ok(1), Ok(0)]
    );
    create(&mut world, order("c", "cat")).unwrap();
    world.restart_matchmaker();
    world.run(seconds(8));
    assert!(waited(get(&mut world, "c").unwrap().stage).is_some());

    assert_eq!(backfill(&mut world, true), Ok(1));
    let grown = await_stage(&mut world, "c", assigned);
    assert_eq!((grown.spec.id, grown.address.as_deref()), (id, Some(&*format!("server-{id}"))));
    assert_eq!(backfill(&mut world, true), Ok(0));
    // The newcomer is rated only for half of the match or more.
    renew(&mut world, Access::Backend, id).unwrap();
    world.run(seconds(12));
    let mut ranks = [2, 2];
    ranks[grown.spec.seats[2].team.index()] = 1;
    let stored = report(&mut world, Report { seats: Some(3), ..ranked(id, &ranks) }).unwrap();
    let outcomes = stored.studio_ids.iter().flatten().zip(&stored.result.players);
    let outcomes: BTreeMap<_, _> = outcomes.map(|(id, it)| (id.as_str(), it.outcome)).collect();
    assert_eq!(
        outcomes,
        [("ann", Outcome::Loss), ("bob", Outcome::Left), ("cat", Outcome::Win)].into()
    );
}

#[test]
fn a_client_learns_of_its_server_from_its_session_which_it_need_not_keep() {
    let mut world = World::new(allocated(&[100], |_| {}));
    let [stays, goes] = arrive(&mut world);
    world.allocator.delay = seconds(2);
    for player in [stays, goes] {
        find(&mut world, player, "duel").unwrap();
    }
    world.run_until(|world| matches!(world[stays].search, SearchView::Allocating(_)));
    world.run(seconds(3));
    let [ours, theirs] = [stays, goes].map(|player| match world[player].search.clone() {
        SearchView::Assigned(assignment) => assignment,
        other => panic!("{other:?}"),
    });
    assert_eq!(ours.address, Some(format!("server-{}", ours.spec.id)));
    assert!(ours.join_token.is_some() && ours.join_token != theirs.join_token);

    world.leave(goes);
    let id = ours.spec.id;
    for _ in 0..16 {
        renew(&mut world, Access::Backend, id).unwrap();
        world.run(seconds(10));
    }
    let SearchView::Assigned(later) = &world[stays].search else { panic!("the match goes on") };
    assert_ne!(later.join_token, ours.join_token, "a token is replaced before it expires");
    let stored = report(&mut world, ranked(ours.spec.id, &[1, 1])).unwrap().result;
    assert!(stored.players.iter().all(|player| player.outcome == Outcome::Draw));
    world.run_until(|world| {
        world[stays].search == SearchView::Ended(ours.ticket, SearchEnd::MatchEnded)
    });
    find(&mut world, stays, "duel").unwrap();
}

/// The simulation itself fails if the store ever has to refuse a player a second ticket or match.
#[test]
fn through_failovers_outages_and_allocator_faults_each_match_ends_and_counts_once() {
    const PLAYERS: usize = 8;
    let mut rated = 0;
    for seed in 0..12 {
        let mut world = World::new(Blueprint { seed, ..allocated(&[], |_| {}) });
        let (mut rng, mut names) = (ChaCha8Rng::seed_from_u64(seed), vec![String::new(); PLAYERS]);
        for step in 0..150 {
            let player = rng.random_range(0..PLAYERS);
            match rng.random_range(0..40) {
                0 => world.restart_matchmaker(),
                1..4 => world.set_store_up(rng.random_bool(0.7)),
                4..7 => world.allocator.is_full = rng.random_bool(0.3),
                7..9 => world.allocator.delay = seconds(rng.random_range(0..7)),
                9..11 => {
                    let name = names[player].clone();
                    _ = world.backend(move |it, now, reply| it.cancel_ticket(now, &name, reply));
                }
                11..25 => {
                    if let Some(view) =
                        get(&mut world, &names[player]).ok().and_then(|it| assigned(it.stage))
                    {
                        _ = report(&mut world, ranked(view.spec.id, &[1, 2]));
                    }
                }
                _ => {
                    if create(&mut world, order(&format!("{step}"), &format!("{player}"))).is_ok() {
                        names[player] = format!("{step}");
                    }
                }
            }
            world.run(Duration::from_millis(rng.random_range(0..600)));
        }
        world.set_store_up(true);
        world.run(seconds(200));
        assert_eq!(world.store().lobby().unwrap(), Default::default(), "seed {seed}");

        let (mut running, mut played) = (BTreeSet::new(), BTreeMap::<String, u32>::new());
        for (_, item) in world
            .backend(|it, now, reply| it.read_feed(now, 0, reply))
            .map_or(vec![], |it| it.items)
        {
            match item {
                FeedItem::Match(formed) => {
                    assert!(running.insert(formed.id.parse::<MatchId>().unwrap()))
                }
                FeedItem::Correction(view) => {
                    for id in view.studio_ids.into_iter().flatten() {
                        *played.entry(id).or_default() += 1;
                    }
                }
                FeedItem::Result(view) => {
                    assert!(running.remove(&view.result.id), "seed {seed}");
                    let counts = u32::from(view.result.verdict.ending == Ending::Reported);
                    view.studio_ids
                        .into_iter()
                        .flatten()
                        .for_each(|id| *played.entry(id).or_default() += counts);
                }
            }
        }
        assert!(running.is_empty(), "seed {seed}");
        for (id, count) in played {
            let stored: u32 =
                profile(&mut world, &id).unwrap().ratings.values().map(|it| it.matches).sum();
            assert_eq!(stored, count, "seed {seed}: player {id}");
            rated += count;
        }
    }
    assert!(rated > 40, "only {rated} results were tested");
}

#[test]
fn a_no_show_loses_and_may_not_search_though_no_match_took_place() {
    let mut world = World::new(allocated(&[], |_| {}));
    let id = start_duel(&mut world).spec.id;
    let verdict = Verdict::unranked(Ending::Abandoned);
    report(&mut world, Report { verdict, no_shows: vec![studio("bob")], ..ranked(id, &[]) })
        .unwrap();
    assert!(profile(&mut world, "ann").unwrap().ratings.is_empty());
    let ratings = profile(&mut world, "bob").unwrap().ratings;
    assert_eq!(ratings.values().next().unwrap().skill.rating.points().round(), 1383.0);
    assert!(matches!(create(&mut world, order("b2", "bob")), Err(Refusal::Penalty { .. })));
    create(&mut world, order("a2", "ann")).unwrap();
}

#[test]
fn a_ban_that_no_leader_heard_of_ends_the_ticket_under_the_next() {
    let mut world = World::new(allocated(&[], |_| {}));
    let banned = create(&mut world, order("a", "ann")).unwrap().players[0].id;
    world.store().set_ban(banned, Some(&Ban { until: None, reason: String::new() })).unwrap();
    world.restart_matchmaker();
    world.run(seconds(8));
    let stage = get(&mut world, "a").unwrap().stage;
    assert_eq!(stage, TicketStage::Ended { end: SearchEnd::Ejected, played: None });
}
