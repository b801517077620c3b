//! A void gives back what a match took, exactly once.

use muster_client::v1::{CorrectionCause, Ending, Outcome};
use muster_messages::backend::v1::feed_entry::Kind;

use super::{assert_says, said};
use crate::backend::Studio;
use crate::harness::{Folder, Process, lightly};
use crate::table::{Player, begin, duel_with_claims, gather, mode};

/// Gives a player's rating, points, matches and wins.
async fn standing(player: &Player) -> (f64, u32, u32, u32) {
    let rated = player.account.profile().await.unwrap().ratings.remove("default").unwrap();
    let rank = rated.rank.unwrap();
    (rated.rating.round(), rank.points, rank.matches, rank.wins)
}

const UNTOUCHED: (f64, u32, u32, u32) = (1500.0, 1500, 0, 0);

#[test]
fn operators_who_void_one_match_at_once_undo_it_once_and_later_matches_start_from_there() {
    lightly(async {
        let folder = Folder::new();
        let up =
            folder.up("", &format!("ladder.placement_matches = 1\n{}", mode("duel", 1, "", "")));
        let [mut ann, mut bob] = Player::several(&up, "player").await;
        duel_with_claims("duel", [(&mut ann, true), (&mut bob, false)]).await;
        let id = ann.found.id.clone();
        let voids =
            [(); 6].map(|()| Process::start(&mut folder.program("muster", &format!("void {id}"))));
        let answers = voids.map(|void| {
            crate::harness::wait_for("a void", || {
                Some(void.stdout()).filter(|said| said.contains('\n'))
            })
        });
        assert_eq!(
            answers.iter().filter(|said| said.contains("was void already")).count(),
            5,
            "{answers:?}"
        );
        assert_eq!([standing(&ann).await, standing(&bob).await], [UNTOUCHED; 2]);
        let board = ann.account.leaderboard(Default::default()).await.unwrap();
        assert_eq!(Vec::from_iter(board.entries.iter().map(|entry| entry.position)), [1, 1]);
        let told = bob.account.matches(Default::default()).await.unwrap().results.remove(0);
        assert_eq!(
            (told.ending(), told.corrected(), bob.share_of(&told)),
            (Ending::Aborted, CorrectionCause::Voided, (Outcome::Void, 0.0))
        );
        assert_says(
            &folder,
            &format!("match {id}"),
            &["state: voided", &format!("{}: 1383 to 1500", bob.id())],
        );

        duel_with_claims("duel", [(&mut ann, true), (&mut bob, false)]).await;
        let next = ann.account.matches(Default::default()).await.unwrap().results.remove(0);
        assert!(next.players.iter().all(|seat| seat.rating_before.round() == 1500.0));
        assert!(next.players.iter().all(|seat| seat.points_before == Some(1500)));

        let (mut feed, mut entries) = (Studio::of(&folder).feed().await, Vec::new());
        while entries.len() < 5 {
            entries.extend(
                feed.message()
                    .await
                    .unwrap()
                    .unwrap()
                    .entries
                    .into_iter()
                    .filter_map(|entry| entry.kind),
            );
        }
        let [_, _, Kind::Correction(void), Kind::Match(_), Kind::Result(_)] = &entries[..] else {
            panic!("{entries:?}")
        };
        let seats = &void.result.as_ref().unwrap().players;
        assert!(
            void.cause() == CorrectionCause::Voided
                && seats
                    .iter()
                    .all(|seat| (seat.rating_after - seat.rating_before).abs().round() == 117.0)
        );
    });
}

#[test]
fn a_cheaters_victims_get_their_losses_back_and_those_who_beat_them_keep_their_gains() {
    lightly(async {
        let folder = Folder::new();
        let up = folder.up("", &(mode("duel", 1, "", "") + &mode("pairs", 2, "", "")));
        let [mut cheater, mut early, mut victim, mut victor] = Player::several(&up, "player").await;
        duel_with_claims("duel", [(&mut cheater, true), (&mut early, false)]).await;
        let (before_cheating, lost_fairly) = (standing(&cheater).await, standing(&early).await);
        let first = early.account.matches(Default::default()).await.unwrap().results.remove(0);
        let since = jiff::Timestamp::from_millisecond(first.ended_at_ms + 1).unwrap();
        duel_with_claims("duel", [(&mut cheater, true), (&mut victim, false)]).await;
        duel_with_claims("duel", [(&mut cheater, false), (&mut victor, true)]).await;
        let last = victor.account.matches(Default::default()).await.unwrap().results.remove(0);
        let (won, (_, lost)) = (standing(&victor).await, cheater.share_of(&last));

        let id = cheater.id().to_owned();
        let [one, two, three] = Player::several(&up, "other").await;
        let mut four = [cheater, one, two, three];
        gather(&mut four, "pairs").await;
        begin(&mut four).await;
        let void = format!("void-matches {id} --since {since}");
        assert_says(
            &folder,
            &format!("{void} --dry-run"),
            &[
                "matches to void: 2",
                &last.match_id,
                &format!("{}: rating +", victim.id()),
                "is running",
            ],
        );
        assert!(standing(&victim).await.0 < 1500.0);
        let team = four.iter().find(|player| player.id() == id).unwrap().team();
        four.iter_mut().for_each(|player| player.report(player.team() == team));
        four[0].result().await;

        assert_says(&folder, &void, &["matches voided: 3", &format!("{}: rating +", victim.id())]);
        assert_eq!(said(&folder, &void), "matches voided: 0\n");
        assert_eq!(
            [standing(&early).await, standing(&victim).await, standing(&victor).await],
            [lost_fairly, UNTOUCHED, won]
        );
        for player in &four {
            let own = standing(player).await;
            if player.id() == id {
                assert!(
                    (own.0 - before_cheating.0 - lost).abs() <= 1.0 && (own.2, own.3) == (2, 1),
                    "{own:?}"
                );
            } else {
                assert_eq!(own, UNTOUCHED);
            }
        }
    });
}

#[test]
fn what_one_cheaters_void_has_kept_is_undone_by_a_second_cheaters_or_by_a_plain_void() {
    lightly(async {
        let folder = Folder::new();
        let up = folder.up("", &mode("duel", 1, "", ""));
        let [mut loser, mut winner] = Player::several(&up, "player").await;
        let void_of = |player: &Player| format!("void-matches {} --since 2020-01-01", player.id());
        for is_plain in [false, true] {
            duel_with_claims("duel", [(&mut loser, false), (&mut winner, true)]).await;
            assert_says(&folder, &void_of(&loser), &["matches voided: 1"]);
            assert!(standing(&winner).await.0 > 1500.0 && standing(&loser).await.0 < 1500.0);
            let second =
                if is_plain { format!("void {}", winner.found.id) } else { void_of(&winner) };
            assert_says(&folder, &second, &[&format!("{}: rating -", winner.id())]);
            assert!(!said(&folder, &second).contains("rating"));
            assert_eq!([standing(&loser).await, standing(&winner).await], [UNTOUCHED; 2]);
        }
        let late = void_of(&loser).replace("2020", "2999");
        crate::commands::assert_fails(folder.muster(&late), 2, "in the future");
    });
}

#[test]
fn a_void_of_last_seasons_match_gives_the_rating_back_and_leaves_both_ladders() {
    lightly(async {
        let folder = Folder::new();
        let up = folder.up(
            "",
            &format!(
                "timing.lease = '1s'\nladder.placement_matches = 1\n{}",
                mode("duel", 1, "", "")
            ),
        );
        let [mut ann, mut bob] = Player::several(&up, "player").await;
        duel_with_claims("duel", [(&mut ann, true), (&mut bob, false)]).await;
        said(&folder, "season start 2");
        let last_season = || {
            ann.account.leaderboard(muster_client::v1::GetLeaderboardRequest {
                season: 1,
                ..Default::default()
            })
        };
        let standings = last_season().await.unwrap();
        assert_says(&folder, &format!("void {}", ann.found.id), &["rating +117, points +0"]);
        assert_eq!((standing(&bob).await, last_season().await.unwrap()), (UNTOUCHED, standings));
    });
}
