//! Lying and flooding do not pay in `passthrough`.

use std::time::Duration;

use muster_client::game::{Action, Seat};
use muster_client::v1::{CorrectionCause, Ending, Outcome};
use muster_client::{History, Slot, Update};
use muster_messages::backend::v1::feed_entry::Kind;

use crate::backend::Studio;
use crate::harness::{Folder, lightly};
use crate::table::{Player, begin, duel_with_claims, gather, mode};

#[test]
fn case_6_a_report_does_not_free_its_sender_to_leave() {
    lightly(async {
        let folder = Folder::new();
        let up = folder.up("", &mode("duel", 1, "match_length = '3s'", ""));
        for opponent_does in ["leave", "report", "nothing"] {
            let mut players = Player::several::<2>(&up, opponent_does).await;
            gather(&mut players, "duel").await;
            begin(&mut players).await;
            let [cheat, opponent] = &mut players;
            cheat.report(true);
            cheat.leave_match().await;
            let shows_leaving = |update: Update| matches!(update, Update::Confirmed(slot) if slot.events.iter().any(|judged| judged.event.action == Action::Left));
            while !shows_leaving(opponent.play().next().await.unwrap().unwrap()) {}
            match opponent_does {
                "leave" => opponent.leave_match().await,
                "report" => opponent.report(true),
                _ => {}
            }
            let result = opponent.result().await;
            assert_eq!(result.ending(), Ending::Forfeit, "{opponent_does}");
            assert_eq!(opponent.share_of(&result), (Outcome::Win, 117.0));
            assert_eq!(cheat.share_of(&result), (Outcome::Left, -117.0));
        }
    });
}

#[test]
fn case_7_five_players_decide_against_one_and_a_leaver_who_agrees_is_excused() {
    lightly(async {
        let folder = Folder::new();
        let up = folder.up("", &mode("trios", 3, "", ""));
        let mut players = Player::several::<6>(&up, "player").await;
        gather(&mut players, "trios").await;
        begin(&mut players).await;
        players[0].report(true);
        players[0].leave_match().await;
        for (seat, player) in players.iter_mut().enumerate().skip(1) {
            player.report(seat < 3 || seat == 5);
        }
        let result = players[0].result().await;
        assert_eq!(result.ending(), Ending::Reported);
        let shares = players.each_ref().map(|player| player.share_of(&result));
        assert_eq!(shares[..3], [(Outcome::Win, 61.0); 3]);
        assert_eq!(shares[3..], [(Outcome::Loss, -61.0); 3]);
    });
}

#[test]
fn a_liar_does_not_outlast_those_who_left_on_a_result_that_both_teams_reported() {
    lightly(async {
        let folder = Folder::new();
        let up = folder.up("", &mode("duos", 2, "", ""));
        let mut players = Player::several::<4>(&up, "player").await;
        gather(&mut players, "duos").await;
        begin(&mut players).await;
        for (seat, honest) in players[..3].iter_mut().enumerate() {
            honest.report(seat < 2);
            honest.leave_match().await;
        }
        players[3].play_for(10).await;
        players[3].report(true);
        let result = players[3].result().await;
        assert_eq!(result.ending(), Ending::Disputed);
        assert_eq!(players.map(|player| player.share_of(&result)), [(Outcome::Void, 0.0); 4]);
    });
}

#[test]
fn a_loser_gains_no_relief_by_holding_their_report_back() {
    lightly(async {
        let folder = Folder::new();
        let up = folder.up("", &mode("duos", 2, "slot = '20ms'", ""));
        let mut players = Player::several::<4>(&up, "player").await;
        gather(&mut players, "duos").await;
        begin(&mut players).await;
        let [one, other, leaver, staller] = &mut players;
        leaver.play_for(20).await;
        for winner in [one, other] {
            winner.report(true);
        }
        leaver.play_for(5).await;
        leaver.leave_match().await;
        staller.play_for(150).await;
        staller.report(false);
        let result = staller.result().await;
        assert_eq!(staller.share_of(&result), (Outcome::Loss, -78.0));
    });
}

#[test]
fn a_report_that_the_opponent_meets_with_silence_is_not_rated() {
    lightly(async {
        let folder = Folder::new();
        let up = folder.up("", &mode("duel", 1, "match_length = '1s'\nslot = '20ms'", ""));
        let mut players = Player::several::<2>(&up, "player").await;
        gather(&mut players, "duel").await;
        begin(&mut players).await;
        players[0].report(true);
        let result = players[1].result().await;
        assert_eq!(result.ending(), Ending::Disputed);
        assert_eq!(players.map(|player| player.share_of(&result)), [(Outcome::Void, 0.0); 2]);
    });
}

#[test]
fn over_fifty_games_one_who_disputes_every_loss_ends_no_higher_than_an_honest_twin() {
    compare_twins::<10>();
}

#[test]
fn nor_does_one_who_keeps_to_three_opponents() {
    compare_twins::<3>();
}

#[test]
fn nor_does_one_who_meets_only_newcomers() {
    compare_twins::<50>();
}

#[test]
fn a_newcomer_who_meets_liar_after_liar_on_fresh_accounts_loses_nothing() {
    lightly(async {
        let folder = Folder::new();
        let duel = mode("duel", 1, "slot = '10ms'", "");
        let up = folder.up("", &format!("matchmaker.pass_interval = '10ms'\n{duel}"));
        let mut honest = Player::new(&up, "honest").await;
        for mut liar in Player::several::<11>(&up, "liar").await {
            duel_with_claims("duel", [(&mut honest, true), (&mut liar, true)]).await;
        }
        // The store takes its work in order, so a correction would come before this result.
        let mut loser = Player::new(&up, "loser").await;
        duel_with_claims("duel", [(&mut honest, true), (&mut loser, false)]).await;
        let history = honest.account.matches(Default::default()).await.unwrap().results;
        assert_eq!(history.iter().filter(|result| result.ending() == Ending::Disputed).count(), 11);
        assert_eq!(honest.rating().await.round(), 1617.0);
    });
}

fn compare_twins<const OPPONENTS: usize>() {
    lightly(async {
        let folder = Folder::new();
        let modes = ["honest", "cheat"].map(|name| mode(name, 1, "slot = '10ms'", "")).concat();
        let up = folder.up("", &format!("matchmaker.pass_interval = '10ms'\n{modes}"));
        let season = async |name: &str| {
            let mut player = Player::new(&up, name).await;
            let mut opponents = Player::several::<OPPONENTS>(&up, &format!("{name}'s")).await;
            for game in 0..50 {
                let opponent = &mut opponents[game % OPPONENTS];
                let has_won = game % 7 < 4;
                let claims_win = has_won || name == "cheat";
                duel_with_claims(name, [(&mut player, claims_win), (opponent, !has_won)]).await;
            }
            player
        };
        let (twin, cheat) = tokio::join!(season("honest"), season("cheat"));

        let mut feed = Studio::of(&folder).feed().await;
        let mut corrected = std::collections::BTreeSet::new();
        // The cheat has lost 21 games.
        while corrected.len() < 21 {
            for entry in feed.message().await.unwrap().unwrap().entries {
                let Some(Kind::Correction(correction)) = entry.kind else { continue };
                assert_eq!(correction.cause(), CorrectionCause::DisputeSettled);
                let result = correction.result.unwrap();
                for seat in &result.players {
                    assert_eq!(
                        seat.rating_after < seat.rating_before,
                        seat.player_id == cheat.id()
                    );
                }
                assert!(corrected.insert(result.match_id));
            }
        }
        assert!(cheat.rating().await <= twin.rating().await);
        let history = cheat.account.matches(Default::default()).await.unwrap().results;
        assert!(history.iter().all(|result| result.ending() == Ending::Reported));
    });
}

impl Player {
    /// Uploads a checkpoint of the next slot, and gives that slot once the match has it.
    async fn upload(&mut self, state: &'static str) -> Slot {
        let confirmed =
            |update| if let Update::Confirmed(slot) = update { Some(slot) } else { None };
        let slot = self.next(confirmed).await;
        self.play().checkpoint(slot.slot, state).unwrap();
        let sequence = self.play().send_untimed("after the checkpoint").unwrap();
        let own = self.play().seat();
        let is_that_input = |seat: Seat, action: &Action| {
            seat == own
                && matches!(action, Action::Input { sequence: seen, .. } if *seen == sequence)
        };
        loop {
            if let Some(Update::Confirmed(next)) = self.play().next().await.unwrap()
                && next
                    .events
                    .iter()
                    .any(|judged| is_that_input(judged.event.seat, &judged.event.action))
            {
                return slot.slot;
            }
        }
    }

    /// Joins the match afresh, as after a restart of the app.
    async fn rejoin(&mut self) -> History {
        self.play = None;
        self.load().await;
        self.play().history().unwrap().clone()
    }
}

#[test]
fn a_returning_player_gets_their_own_checkpoint_or_a_teammates_and_not_an_opponents() {
    lightly(async {
        let folder = Folder::new();
        let up = folder.up("--servers 1", &mode("duos", 2, "", ""));
        let mut players = Player::several::<4>(&up, "player").await;
        gather(&mut players, "duos").await;
        begin(&mut players).await;
        let [victim, teammate, cheat, _] = &mut players;
        let state_in = |history: History| {
            assert!(history.is_whole);
            history.checkpoint.map(|(_, state)| String::from_utf8(state.into()).unwrap())
        };
        cheat.upload("corrupt").await;
        assert_eq!(state_in(victim.rejoin().await), None);
        teammate.upload("the teammate's").await;
        assert_eq!(state_in(victim.rejoin().await).unwrap(), "the teammate's");
        victim.upload("own").await;
        teammate.play_for(25).await;
        teammate.upload("the teammate's newer").await;
        assert_eq!(state_in(victim.rejoin().await).unwrap(), "own");
    });
}

#[test]
fn a_flood_costs_its_sender_inputs_and_nobody_their_history() {
    lightly(async {
        let folder = Folder::new();
        let config =
            format!("game_server.play.replay_bytes = 200_000\n{}", mode("duel", 1, "", ""));
        let up = folder.up("--servers 1", &config);
        let mut players = Player::several::<2>(&up, "player").await;
        gather(&mut players, "duel").await;
        begin(&mut players).await;
        let [victim, flooder] = &mut players;
        let mut beat = tokio::time::interval(Duration::from_millis(50));
        let mut dropped = 0;
        // Twice the bound is sent.
        for _ in 0..100 {
            beat.tick().await;
            (0..4).for_each(|_| _ = flooder.play().send_untimed(vec![0; 1000]).unwrap());
            victim.play().send_untimed("a move").unwrap();
            while let Some(update) = flooder.play().try_next().unwrap() {
                dropped += usize::from(matches!(update, Update::Dropped(_)));
            }
            while let Some(update) = victim.play().try_next().unwrap() {
                assert!(matches!(update, Update::Confirmed(_)), "{update:?}");
            }
        }
        assert!(dropped > 0);
        assert!(victim.rejoin().await.is_whole);
    });
}
