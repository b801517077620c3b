//! Scores, ranks, leaderboards, seasons and display names.

use std::fs;

use muster_client::v1::{self, Reason};
use muster_client::{Credentials, Event, Gateway};
use muster_messages::backend::v1 as pb;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::json;

use crate::accounts::refusal;
use crate::backend::{Studio, named, solo};
use crate::commands::assert_fails;
use crate::harness::{Folder, await_event, lightly, succeeded, wait_for};
use crate::table::{Player, duel_with_claims, gather, mode};

const STUDIO_KEY: &str = "a secret that only this test and its backend know";
const SHORT_PLACEMENT: &str = "timing.lease = '1s'\nladder.placement_matches = 2\n";

async fn rank(player: &Player) -> v1::Rank {
    player.account.profile().await.unwrap().ratings.remove("default").unwrap().rank.unwrap()
}

async fn names(player: &Player, season: u32) -> Vec<(u64, String)> {
    let page =
        player.account.leaderboard(v1::GetLeaderboardRequest { season, ..Default::default() });
    page.await
        .unwrap()
        .entries
        .into_iter()
        .map(|entry| (entry.position, entry.display_name))
        .collect()
}

#[test]
fn players_are_placed_and_listed_and_a_new_season_keeps_the_skill_and_the_last_standings() {
    lightly(async {
        let folder = Folder::new();
        let up = folder.up("", &format!("{SHORT_PLACEMENT}{}", mode("duel", 1, "", "")));
        let [mut ann, mut bob] = Player::several(&up, "player").await;
        ann.account.set_display_name("<b>Ann</b>").await.unwrap();
        bob.account.set_display_name("=Bob()").await.unwrap();
        duel_with_claims("duel", [(&mut ann, true), (&mut bob, false)]).await;
        let placing = rank(&ann).await;
        assert_eq!((placing.tier.as_str(), placing.placement_matches_left), ("", 1));
        assert_eq!(names(&ann, 0).await, []);

        duel_with_claims("duel", [(&mut ann, true), (&mut bob, false)]).await;
        let (placed, last) = (
            rank(&ann).await,
            ann.account.matches(Default::default()).await.unwrap().results.remove(0),
        );
        let own = last.players.iter().find(|seat| seat.player_id == ann.id()).unwrap();
        assert_eq!(
            (own.points_before, own.points_after),
            (Some(placing.points), Some(placed.points))
        );
        assert!(
            1500 < placing.points
                && placing.points < placed.points
                && rank(&bob).await.points < 1500
        );
        assert_eq!((placed.season, placed.wins, placed.tier.is_empty()), (1, 2, false));
        let standings = [(1, "<b>Ann</b>".into()), (2, "=Bob()".into())];
        assert_eq!(names(&bob, 0).await, standings);
        let described = succeeded(folder.muster(&format!("player {}", ann.id())));
        assert!(
            described.contains(&format!("{} points, {}", placed.points, placed.tier)),
            "{described}"
        );

        assert_fails(folder.muster("season start 2 --at 2020-01-01"), 2, "past");
        succeeded(folder.muster("season start 2 --at 2999-01-01"));
        assert!(
            succeeded(folder.muster("status")).contains("season 1 ends at 2999-01-01T00:00:00Z")
        );
        succeeded(folder.muster("season cancel"));
        assert!(folder.status()["season_ends_at_ms"].is_null());

        let skill = async |player: &Player| {
            player.account.profile().await.unwrap().ratings["default"].clone()
        };
        let before = skill(&ann).await;
        assert_fails(folder.muster("season start 3"), 2, "the next is 2");
        for _repeat in 0..2 {
            assert_eq!(succeeded(folder.muster("season start 2")), "season 2 has started\n");
        }
        let after = skill(&ann).await;
        assert!(after.rating == before.rating && after.uncertainty > before.uncertainty);
        assert_eq!(
            after.rank,
            Some(v1::Rank {
                season: 2,
                points: 1500,
                placement_matches_left: 2,
                ..Default::default()
            })
        );
        assert_eq!(names(&ann, 0).await, []);
        for _ in 0..2 {
            duel_with_claims("duel", [(&mut ann, false), (&mut bob, true)]).await;
        }
        assert_eq!(names(&ann, 0).await[0], (1, "=Bob()".into()));
        assert_eq!(names(&ann, 1).await, standings);
        let future = v1::GetLeaderboardRequest { season: 3, ..Default::default() };
        assert_eq!(refusal(ann.account.leaderboard(future).await), Reason::NotFound);

        ann.account.delete().await.unwrap();
        assert_eq!(names(&bob, 1).await, [(1, "=Bob()".into())]);
    });
}

#[test]
fn a_name_shows_in_parties_rooms_and_rosters_and_the_studio_can_fix_it() {
    lightly(async {
        let folder = Folder::new();
        fs::write(folder.join("key"), STUDIO_KEY).unwrap();
        let issuer = "gateway.studio = { issuer = 's', audience = 'm', algorithm = 'HS256', key_file = 'key' }\n";
        let up = folder.up("", &format!("{issuer}{}", mode("duel", 1, "", "")));
        let log_in = async |name: &str| {
            let expiry = jsonwebtoken::get_current_timestamp() + 600;
            let claims =
                json!({"iss": "s", "aud": "m", "exp": expiry, "sub": "ann", "display_name": name});
            let key = jsonwebtoken::EncodingKey::from_secret(STUDIO_KEY.as_bytes()).unwrap();
            let token = jsonwebtoken::encode(&Default::default(), &claims, &key).unwrap();
            Gateway::new(&up.gateway).unwrap().login(Credentials::studio(token)).await.unwrap()
        };
        let (mut ann, bob) = (Player::of(log_in("Ann").await).await, Player::new(&up, "bob").await);
        assert_eq!(refusal(ann.account.set_display_name("Admin").await), Reason::InvalidRequest);
        for unfit in ["line\nbreak", "\u{202e}nnA", " ", &"x".repeat(65)] {
            assert_eq!(
                refusal(bob.account.set_display_name(unfit).await),
                Reason::InvalidRequest,
                "{unfit:?}"
            );
        }
        log_in("line\nbreak").await;
        assert_eq!(ann.account.profile().await.unwrap().display_name, "Ann");

        bob.follow(&ann).await;
        bob.account.set_display_name("Bob").await.unwrap();
        await_event!(ann.session, Event::Party(party) if party.display_names.get(bob.id()).is_some_and(|own| own == "Bob") => ());
        bob.session.leave_party().await.unwrap();
        ann.session
            .open_room(v1::OpenRoomRequest { mode: "duel".into(), ..Default::default() })
            .await
            .unwrap();
        let rename = pb::SetDisplayNameRequest { player: named("ann"), name: "Anne".into() };
        Studio::of(&folder).api.call(rename).await.unwrap();
        await_event!(ann.session, Event::Room(room) if room.members[0].display_name == "Anne" => ());
        log_in("").await.set_display_name("Annie").await.unwrap();

        let mut players = [ann, bob];
        gather(&mut players, "duel").await;
        let mut roster =
            Vec::from_iter(players[0].found.seats.iter().map(|seat| &seat.display_name));
        roster.sort();
        assert_eq!(roster, ["Annie", "Bob"]);
    });
}

#[test]
fn a_mode_learns_from_the_backends_scores_and_a_restart_keeps_what_it_has_learnt() {
    lightly(async {
        let folder = Folder::new();
        let config =
            format!("{SHORT_PLACEMENT}{}", mode("squads", 5, "dedicated.lease = '1m'", ""));
        let mut up = folder.up("", &config);
        let (studio, mut rng) = (Studio::of(&folder), ChaCha8Rng::seed_from_u64(21));
        let mut players = Vec::from_iter(0..200_u32);
        let skill = |player: u32| f64::from(player) * 6.0;
        for round in 0..15 {
            players.shuffle(&mut rng);
            for lineup in players.chunks(10) {
                let team = |own: &[u32]| pb::GivenTeam {
                    studio_ticket_id: format!("{round}-{}", own[0]),
                    players: own
                        .iter()
                        .flat_map(|player| solo(&player.to_string(), "").players)
                        .collect(),
                    bots: 0,
                };
                let teams = lineup.chunks(5).map(team).collect();
                studio
                    .api
                    .call(pb::CreateMatchRequest {
                        mode: "squads".into(),
                        teams,
                        rated: true,
                        ..Default::default()
                    })
                    .await
                    .unwrap();
                let (found, _) = studio.assignment(&format!("{round}-{}", lineup[0])).await;
                let shown = Vec::from_iter(
                    lineup.iter().map(|&player| skill(player) + rng.random_range(-400.0..400.0)),
                );
                let first_wins = shown[..5].iter().sum::<f64>() > shown[5..].iter().sum();
                let score = |(player, &score): (&u32, _)| pb::PlayerScore {
                    player: named(&player.to_string()),
                    score,
                };
                let report = pb::ReportResultRequest {
                    match_id: found.id,
                    ranks: if first_wins { vec![1, 2] } else { vec![2, 1] },
                    scores: lineup.iter().zip(&shown).map(score).collect(),
                    ..Default::default()
                };
                let mut unfit = report.clone();
                unfit.scores[0].score = f64::NAN;
                assert_eq!(
                    muster_grpc::reason_of(&studio.api.call(unfit).await.unwrap_err()),
                    Reason::InvalidRequest
                );
                studio.api.call(report).await.unwrap();
            }
        }
        let weight = || folder.status()["matchmaker"]["ratings"][0]["score_weights"][""].as_f64();
        assert!(weight() > Some(0.1), "{}", folder.status());
        assert!(succeeded(folder.muster("status")).contains("favourite won"));

        let among = ["3", "190", "nobody"].into_iter().filter_map(named).collect();
        let page = studio
            .api
            .call(pb::GetLeaderboardRequest { among, ..Default::default() })
            .await
            .unwrap();
        assert_eq!((page.leaderboard.unwrap().players, page.studio_ids.len()), (200, 2));
        let around =
            pb::GetLeaderboardRequest { around: named("100"), page_size: 1, ..Default::default() };
        assert_eq!(studio.api.call(around).await.unwrap().studio_ids, ["100"]);

        let store = rusqlite::Connection::open(folder.join("muster-data/muster.db")).unwrap();
        let stored = "SELECT 1 FROM mode_models WHERE record ->> '$.roles.\"\".weight.slope' > 0";
        wait_for("the model to be stored", || store.query_row(stored, [], |_| Ok(())).ok());
        up.process.terminate();
        let _up = folder.up("", &config);
        assert!(weight() > Some(0.1));
    });
}

#[test]
fn past_results_seed_those_who_have_not_played_and_a_party_is_judged_by_its_stored_ratings() {
    lightly(async {
        let folder = Folder::new();
        let _up =
            folder.up("", &mode("duos", 2, "dedicated.lease = '1m'", "max_party_spread = 100"));
        let studio = Studio::of(&folder);
        for name in ["cat", "dan"] {
            studio.create(solo(name, "dedicated-1v1")).await;
        }
        studio.report(&studio.assignment("cat").await.0.id).await.unwrap();
        let rating = async |name| {
            let request = pb::GetPlayerRequest { player: named(name) };
            studio.api.call(request).await.unwrap().ratings["default"].clone()
        };
        let live = rating("cat").await;
        fs::write(
            folder.join("past.csv"),
            "match,player,rank\n1,ann,1\n1,bob,2\n2,ann,1\n2,cat,2\n",
        )
        .unwrap();
        let said = succeeded(folder.muster("ratings past.csv --seed-pool default"));
        assert!(said.contains("2 players are seeded in default; 1 have played"), "{said}");
        assert!(matches!(
            rating("ann").await,
            v1::PoolRating { rating: 1650.0.., uncertainty: ..350.0, matches: 2, .. }
        ));
        assert_eq!(rating("cat").await, live);

        let mut party = solo("ann", "duos");
        party.players.extend(solo("bob", "").players);
        let refused = studio.api.call(party).await.unwrap_err();
        assert!(refused.message().contains("`duos` allows 100"), "{refused}");
    });
}
