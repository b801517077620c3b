use muster_client::game::{Phase, Recipient, Seat};
use muster_client::{Follower, Update};
use muster_game_server::built_in_games;
use muster_messages::backend::v1::{self as pb, player_ref};

use super::*;
use crate::backend::Studio;
use crate::harness::{Folder, lightly};
use crate::table::{await_match, begin, gather, mode};

async fn watched_by(mut session: &mut Session) -> v1::Match {
    await_event!(session, Event::Watching(watching) => watching.r#match.unwrap())
}

#[test]
fn a_spectator_with_a_code_sees_every_slot_after_the_delay_and_no_message() {
    lightly(async {
        let folder = Folder::new();
        let up = folder
            .up("--servers 3", &mode("duel", 1, "spectators = 1\nspectator_delay = '2s'", ""));
        let [one, other, mut spectator, late] = Player::several(&up, "player").await;
        let mut players = [one, other];
        gather(&mut players, "duel").await;
        begin(&mut players).await;
        let code = players[0].session.share_match(true).await.unwrap();
        spectator.session.join_match(&code).await.unwrap();
        assert_eq!(refusal(late.session.join_match(&code).await), Reason::NoPlace);
        let watched = watched_by(&mut spectator.session).await;
        let delay = watched.spectator_delay_slots.unwrap();
        assert_eq!(delay * watched.slot_ms, 2000);
        let mut view = spectator.session.watch(&watched).await.unwrap();
        let mut follower = Follower::new(&view, &built_in_games()).unwrap();
        assert_eq!(view.seat(), Seat::SPECTATOR);
        assert_eq!(refusal(view.send("cheer")), Reason::InvalidRequest);
        assert_eq!(refusal(view.send_to(Recipient::Host, "a hint")), Reason::InvalidRequest);

        players[0].play().send_to(Recipient::Others, "a secret").unwrap();
        players[0].play().send("a move").unwrap();
        let mut inputs = 0;
        while let Some(update) = view.next().await.unwrap() {
            follower.apply(&update).unwrap();
            let Update::Confirmed(slot) = update else { panic!("{update:?}") };
            assert!(follower.is_in_step());
            if inputs == 0 && slot.events.iter().any(|own| format!("{own:?}").contains("a move")) {
                inputs += 1;
                assert!(players[0].play().present_slot().0 >= slot.slot.0 + delay);
                finish(&mut players).await;
            }
            inputs += 10 * u32::from(slot.phase == Phase::Final);
        }
        assert_eq!(inputs, 11, "the move and then the end are seen");
        assert_eq!(spectator.result().await.match_id, watched.id);
    });
}

#[test]
fn a_rooms_spectator_watches_each_of_its_matches_at_once_and_may_stop() {
    lightly(async {
        let folder = Folder::new();
        let up = folder.up("--servers 2", &mode("duel", 1, "spectators = 4", ""));
        let [host, guest, mut spectator] = Player::several(&up, "friend").await;
        let code = host.session.open_room(open("duel")).await.unwrap().code;
        guest.session.join_room(join(&code)).await.unwrap();
        spectator
            .session
            .join_room(v1::JoinRoomRequest { spectate: true, ..join(&code) })
            .await
            .unwrap();
        let mut players = [host, guest];
        for round in 0..2 {
            players[1].session.set_ready(true).await.unwrap();
            players[0].session.start_room(false).await.unwrap();
            await_match(&mut players).await;
            begin(&mut players).await;
            let watched = watched_by(&mut spectator.session).await;
            assert_eq!(
                (&watched.id, watched.spectator_delay_slots),
                (&players[0].found.id, Some(0))
            );
            spectator.play = Some(spectator.session.watch(&watched).await.unwrap());
            spectator.play_for(5).await;
            if round == 1 {
                spectator.leave_match().await;
                assert_eq!(
                    await_event!(spectator.session, Event::Watching(none) => none.r#match),
                    None
                );
            }
            finish(&mut players).await;
        }
    });
}

#[test]
fn the_backend_grants_a_view_of_a_rated_match_thirty_seconds_behind() {
    lightly(async {
        let folder = Folder::new();
        let up = folder.up("--servers 1", &mode("duel", 1, "spectators = 4", ""));
        let [one, other, mut spectator] = Player::several(&up, "player").await;
        let mut players = [one, other];
        gather(&mut players, "duel").await;
        let player =
            Some(pb::PlayerRef { id: Some(player_ref::Id::PlayerId(spectator.id().into())) });
        let grant = pb::AddSpectatorRequest { match_id: players[0].found.id.clone(), player };
        Studio::of(&folder).api.call(grant).await.unwrap();
        let watched = watched_by(&mut spectator.session).await;
        assert_eq!(watched.spectator_delay_slots.unwrap() * watched.slot_ms, 30_000);
        begin(&mut players).await;
        players[0].play_for(20).await;
        assert_eq!(spectator.session.watch(&watched).await.unwrap().snapshot().slot.0, 0);
    });
}

#[test]
fn a_rooms_spectator_sees_a_match_to_its_end_although_the_rematch_has_begun() {
    lightly(async {
        let folder = Folder::new();
        let up = folder
            .up("--servers 2", &mode("duel", 1, "spectators = 1\nspectator_delay = '2s'", ""));
        let [mut spectator, mut players @ ..] = Player::several::<3>(&up, "player").await;
        let code = players[0].session.open_room(open("duel")).await.unwrap().code;
        players[1].session.join_room(join(&code)).await.unwrap();
        spectator
            .session
            .join_room(v1::JoinRoomRequest { spectate: true, ..join(&code) })
            .await
            .unwrap();
        players[1].session.set_ready(true).await.unwrap();
        players[0].session.start_room(false).await.unwrap();
        crate::table::await_match(&mut players).await;
        begin(&mut players).await;
        let first = await_event!(spectator.session, Event::Watching(v1::Watching { r#match: Some(own), .. }) => own);
        spectator.play = Some(spectator.session.watch(&first).await.unwrap());

        let id = finish(&mut players).await.match_id;
        for player in &players {
            player.session.answer_rematch(&id, true).await.unwrap();
        }
        await_event!(spectator.session, Event::Watching(v1::Watching { r#match: Some(own), .. }) if own.id != id => ());
        let is_last = |update| matches!(update, Update::Confirmed(slot) if slot.phase == muster_client::game::Phase::Final);
        spectator.next(|update| is_last(update).then_some(())).await;
    });
}
