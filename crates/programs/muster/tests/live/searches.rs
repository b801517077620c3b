//! Who is not to be matched, or invited.

use muster_client::Event;
use muster_client::v1::open_session_response::Item;
use muster_client::v1::search_ended::Cause;
use muster_client::v1::search_state::Stage;
use muster_client::v1::session_event::Kind;
use muster_client::v1::{self, Reason, SearchState};
use muster_messages::backend::v1::{self as pb, ticket};
use prost::Message;

use crate::backend::{Studio, solo};
use crate::harness::{Folder, await_event, lightly, succeeded, wait_for};
use crate::raw::{Caller, encoded};
use crate::table::{Player, await_match, begin, duel_with_claims, gather, mode};

#[test]
fn case_2_a_ban_ends_a_backends_ticket() {
    lightly(async {
        let folder = Folder::new();
        let _up = folder.up("", "");
        let studio = Studio::of(&folder);
        let banned = studio.create(solo("banned", "dedicated-1v1")).await.players.remove(0);
        succeeded(folder.muster(&format!("ban {}", banned.player_id)));
        for name in ["ann", "bob"] {
            studio.create(solo(name, "dedicated-1v1")).await;
        }
        let (found, _) = studio.assignment("ann").await;
        assert!(found.seats.iter().all(|seat| seat.player_id != banned.player_id));
        let request = pb::GetTicketRequest { studio_ticket_id: "banned".into() };
        let stage = studio.api.call(request).await.unwrap().ticket.unwrap().stage;
        assert!(matches!(stage, Some(ticket::Stage::Ended(end)) if end.cause() == Cause::Ejected));
    });
}

#[test]
fn case_8_a_ticket_pauses_while_its_player_is_away_and_keeps_its_wait() {
    lightly(async {
        let folder = Folder::new();
        let up = folder.up("", &mode("duel", 1, "", ""));
        let account = up.guest("away").await;
        let gateway = Caller::new(&up.gateway).presenting(&account.token());
        let connected: v1::ConnectResponse =
            gateway.call("GatewayService/Connect", v1::ConnectRequest::default()).await;
        let pass = connected.session_pass.unwrap();
        let server = Caller::new(&pass.endpoint.unwrap().url).presenting(&pass.token);
        let open = async || {
            let request = tokio_stream::once(encoded(v1::OpenSessionRequest::default()));
            server.open("SessionService/OpenSession", request).await.unwrap()
        };
        let stream = open().await;
        let search = v1::FindMatchRequest { modes: vec!["duel".into()], ..Default::default() };
        let ticket: v1::FindMatchResponse =
            server.call("MatchmakingService/FindMatch", search).await;
        drop(stream);
        let why = || succeeded(folder.muster(&format!("why {}", account.player_id())));
        tokio::task::block_in_place(|| {
            wait_for("the pause", || why().contains("paused").then_some(()))
        });

        let mut opponent = Player::new(&up, "opponent").await;
        opponent.session.find_match("duel").await.unwrap();
        let later = await_event!(opponent.session, Event::Search(SearchState { stage: Some(Stage::Searching(status)) }) if status.waited_ms >= 1000 => status);
        assert_eq!(later.players_searching, 1);

        let mut stream = open().await;
        let mut waited_ms = 0;
        let found = loop {
            let message = stream.message().await.unwrap().unwrap();
            let Some(Item::Event(event)) = v1::OpenSessionResponse::decode(message).unwrap().item
            else {
                continue;
            };
            match event.kind.unwrap() {
                Kind::Search(SearchState { stage: Some(Stage::Searching(status)) }) => {
                    waited_ms = status.waited_ms;
                }
                Kind::MatchFound(found) => break found,
                _ => {}
            }
        };
        assert!(
            waited_ms >= 1000 && found.seats.iter().any(|seat| seat.ticket_id == ticket.ticket_id)
        );
    });
}

#[test]
fn case_9_a_declined_sender_must_wait_and_a_blocked_player_cannot_use_the_code() {
    lightly(async {
        let folder = Folder::new();
        let up = folder.up("", "");
        let [pest, mut victim, friend] = Player::several(&up, "player").await;
        pest.session.create_party().await.unwrap();
        pest.session.invite(victim.id()).await.unwrap();
        let party = await_event!(victim.session, Event::Party(party) => party.invitations[0].party_id.clone());
        victim.session.answer_invitation(&party, false).await.unwrap();
        let refusal = pest.session.invite(victim.id()).await.unwrap_err();
        assert_eq!(refusal.reason(), Reason::TooSoon);
        pest.session.leave_party().await.unwrap();
        pest.session.create_party().await.unwrap();
        assert_eq!(pest.session.invite(victim.id()).await.unwrap_err().reason(), Reason::TooSoon);

        let stranger = Player::new(&up, "stranger").await;
        stranger.session.create_party().await.unwrap();
        stranger.session.invite(victim.id()).await.unwrap();
        await_event!(victim.session, Event::Party(party) if party.invitations.is_empty() => ());
        await_event!(victim.session, Event::Party(party) if !party.invitations.is_empty() => ());

        let blocked_player_ids = vec![pest.id().into(), stranger.id().into()];
        let options = v1::SetPlayerOptionsRequest { blocked_player_ids, ..Default::default() };
        victim.session.set_options(options).await.unwrap();
        await_event!(victim.session, Event::Party(party) if party.invitations.is_empty() => ());
        victim.follow(&friend).await;
        let code = friend.session.share_code().await.unwrap().code;
        assert_eq!(pest.session.join_party(&code).await.unwrap_err().reason(), Reason::NotFound);
    });
}

#[test]
fn a_ticket_that_comes_back_from_a_ready_check_has_its_rating_in_the_pool_of_now() {
    lightly(async {
        let folder = Folder::new();
        let rules = |pool: &str, size: usize| {
            mode("warmup", 1, "", "")
                + "[modes.ranked]\nready_check_timeout = '1m'\n[modes.ranked.matching]\n"
                + &format!("team_size = {size}\nwindow = 150\nmax_window = 150\npool = '{pool}'\n")
        };
        let up = folder.up("", &rules("default", 1));
        let [mut ann, mut bob, mut one, mut other] = Player::several(&up, "player").await;
        duel_with_claims("warmup", [(&mut ann, true), (&mut one, false)]).await;
        duel_with_claims("warmup", [(&mut bob, true), (&mut other, false)]).await;
        let ready_check = async |player: &mut Player| {
            await_event!(player.session, Event::Search(SearchState { stage: Some(Stage::ReadyCheck(_)) }) => ());
        };
        for winner in [&ann, &bob] {
            winner.session.find_match("ranked").await.unwrap();
        }
        ready_check(&mut ann).await;

        // The new rules end the check. Winners and losers are 234 points apart, but 140 in the new pool.
        std::fs::write(folder.join("rules.toml"), rules("next-season", 2)).unwrap();
        succeeded(folder.muster("apply rules.toml"));
        await_event!(ann.session, Event::Search(SearchState { stage: Some(Stage::Searching(_)) }) => ());
        for loser in [&one, &other] {
            loser.session.find_match("ranked").await.unwrap();
        }
        ready_check(&mut one).await;
    });
}

#[test]
fn backfill_puts_no_solo_player_against_a_premade_team() {
    lightly(async {
        let folder = Folder::new();
        let rules = "backfill = true\npremade_only_against_premade = true";
        let up = folder.up("", &mode("duos", 2, "", rules));
        let mut friends = Player::several::<4>(&up, "friend").await;
        for pair in friends.chunks(2) {
            pair[1].follow(&pair[0]).await;
            pair[0].session.find_match("duos").await.unwrap();
        }
        await_match(&mut friends).await;
        begin(&mut friends).await;
        friends[0].leave_match().await;
        friends[1].play_for(40).await;

        // A backfill is served before a new match, and would leave these a player short.
        let mut solos = Player::several::<4>(&up, "solo").await;
        gather(&mut solos, "duos").await;
        assert!(solos.iter().all(|solo| solo.found.id != friends[1].found.id));
    });
}
