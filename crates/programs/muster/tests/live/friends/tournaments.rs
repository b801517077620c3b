use jsonwebtoken::DecodingKey;
use jsonwebtoken::jwk::JwkSet;
use muster_client::game::{Action, Recipient};
use muster_client::v1::Outcome;
use muster_client::{Update, replay};
use muster_game_server::built_in_games;
use muster_messages::backend::v1::{self as pb, feed_entry, player_ref};
use prost::Message;

use super::*;
use crate::backend::{Studio, admit, matchmaker, named, solo};
use crate::harness::{Folder, lightly, succeeded};
use crate::table::{await_match, begin, gather, mode};

fn team_of(player: &Player) -> pb::GivenTeam {
    let named = pb::PlayerRef { id: Some(player_ref::Id::PlayerId(player.id().into())) };
    let players = vec![pb::Entrant { player: Some(named), ..Default::default() }];
    pb::GivenTeam { studio_ticket_id: format!("final-{}", player.id()), players, bots: 0 }
}

#[test]
fn the_backend_gives_the_teams_and_the_properties_and_judges_from_the_reports_and_the_log() {
    lightly(async {
        let folder = Folder::new();
        let up = folder.up("--servers 2", &mode("cup", 1, "backend_result_timeout = '1m'", ""));
        let (studio, mut players @ [_, _]) =
            (Studio::of(&folder), Player::several(&up, "finalist").await);
        let (mut feed, challenger) = (studio.feed().await, players[1].id().to_owned());
        let properties = [("round".into(), "final".into())].into();
        let teams = players.iter().rev().map(team_of).collect();
        let request = pb::CreateMatchRequest {
            mode: "cup".into(),
            teams,
            properties,
            rated: true,
            ..Default::default()
        };
        for _retry in 0..2 {
            assert_eq!(studio.api.call(request.clone()).await.unwrap().tickets.len(), 2);
        }
        await_match(&mut players).await;
        assert_eq!(players[0].id(), challenger);
        let (match_id, properties) =
            (players[0].found.id.clone(), [("score".into(), "1-0".into())].into());
        studio
            .api
            .call(pb::SetMatchPropertiesRequest { match_id: match_id.clone(), properties })
            .await
            .unwrap();
        let shown = await_event!(players[0].session, Event::MatchChanged(found) => found.properties.unwrap().backend);
        assert_eq!(
            shown,
            [("round".into(), "final".into()), ("score".into(), "1-0".into())].into()
        );

        begin(&mut players).await;
        players[1].play().send_to(Recipient::Others, "a whisper").unwrap();
        players[1].play().send("checkmate").unwrap();
        players[0].next(|update| format!("{update:?}").contains("checkmate").then_some(())).await;
        players.iter_mut().for_each(|player| player.report(true));
        let end = 'found: loop {
            for entry in feed.message().await.unwrap().unwrap().entries {
                if let Some(feed_entry::Kind::Match(pb::Match { play_end: Some(end), .. })) =
                    entry.kind
                {
                    break 'found end;
                }
            }
        };
        let claims =
            Vec::from_iter(end.reports.into_iter().map(|report| (report.seat, report.ranks)));
        assert_eq!(claims, [(0, vec![1, 2]), (1, vec![2, 1])]);

        let request = pb::GetMatchLogRequest { match_id: match_id.clone(), from_slot: 0 };
        let page = studio.api.call(request).await.unwrap().page.unwrap();
        assert!(page.next_slot == 0 && !String::from_utf8_lossy(&page.content).contains("whisper"));
        let mut inputs = Vec::new();
        let log = v1::MatchLog::decode(page.content).unwrap();
        replay(&log, &built_in_games(), |slot, _| {
            inputs.extend(slot.events.iter().filter_map(|own| match &own.event.action {
                Action::Input { payload, .. } => Some((own.event.seat.0, payload.clone())),
                _ => None,
            }));
        })
        .unwrap();
        assert_eq!(inputs, [(1, "checkmate".into())]);
        studio
            .api
            .call(pb::ReportResultRequest { match_id, ranks: vec![2, 1], ..Default::default() })
            .await
            .unwrap();
        let result = players[1].result().await;
        assert!(matches!(players[1].share_of(&result), (Outcome::Win, 1.0..)));
    });
}

#[test]
fn a_given_match_runs_on_a_dedicated_server_where_a_spectators_token_admits_to_no_seat() {
    lightly(async {
        let folder = Folder::new();
        let (_process, studio) =
            matchmaker(&folder, &mode("cup", 1, "spectators = 2\ndedicated.lease = '1m'", ""));
        studio.create(solo("cat", "cup")).await;
        let team = |name: &str| pb::GivenTeam {
            studio_ticket_id: name.into(),
            players: solo(name, "").players,
            bots: 0,
        };
        let request =
            |teams| pb::CreateMatchRequest { mode: "cup".into(), teams, ..Default::default() };
        let too_few = studio.api.call(request(vec![team("ann")])).await.unwrap_err();
        assert_eq!(muster_grpc::reason_of(&too_few), Reason::InvalidRequest);
        studio.api.call(request(vec![team("ann"), team("bob")])).await.unwrap();
        let (found, _) = studio.assignment("bob").await;
        assert!(!found.rated && found.seats.iter().map(|seat| &seat.studio_id).eq(["ann", "bob"]));

        let grant = pb::AddSpectatorRequest { match_id: found.id.clone(), player: named("cat") };
        let token = studio.api.call(grant).await.unwrap().token;
        let keys: JwkSet =
            serde_json::from_str(&studio.api.call(pb::GetJoinKeyRequest {}).await.unwrap().jwks)
                .unwrap();
        let key = DecodingKey::from_jwk(
            keys.find(&jsonwebtoken::decode_header(&token).unwrap().kid.unwrap()).unwrap(),
        )
        .unwrap();
        assert_eq!(admit(&key, &found.id, &token), None);
        assert_eq!(
            admit(&key, &format!("{}/spectators", found.id), &token).unwrap()["studio_id"],
            "cat"
        );
    });
}

#[test]
fn a_kept_log_is_downloaded_and_played_again_to_the_players_last_hash() {
    lightly(async {
        let folder = Folder::new();
        let keys =
            "game = 'arena'\nmatch_length = '2s'\nlog_retention = '1h'\nplacement = 'mirror'";
        let up = folder.up("--servers 2", &mode("duel", 1, keys, ""));
        let mut players @ [_, _] = Player::several(&up, "player").await;
        gather(&mut players, "duel").await;
        begin(&mut players).await;
        let step = muster_arena::Order::Step(muster_arena::Vector { x: 1, y: 1 });
        players[0].play().send(step.to_payload()).unwrap();
        let mut hash = 0;
        while let Some(update) = players[0].play().next().await.unwrap() {
            if let Update::Confirmed(slot) = update {
                hash = slot.hash.0;
            }
        }
        let id = players[0].result().await.match_id;
        succeeded(
            folder.muster(&format!("log download {id} --out saved.log --data-dir muster-data")),
        );
        let said = succeeded(folder.muster("log play saved.log"));
        assert!(said.contains(&format!("the last hash is {hash:016x}")), "{said}");

        let mut log =
            v1::MatchLog::decode(&std::fs::read(folder.join("saved.log")).unwrap()[..]).unwrap();
        log.slots.iter_mut().for_each(|slot| slot.events.clear());
        std::fs::write(folder.join("changed.log"), log.encode_to_vec()).unwrap();
        for (command, cause) in [
            ("log play changed.log", "the state differs"),
            ("log play muster.toml", "no match's log"),
            (
                "log download 0000000000000001 --out none.log --data-dir muster-data",
                "no log of this match",
            ),
        ] {
            let output = folder.muster(command);
            assert!(
                !output.status.success() && String::from_utf8_lossy(&output.stderr).contains(cause),
                "{output:?}"
            );
        }
    });
}
