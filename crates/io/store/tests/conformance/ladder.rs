//! Leaderboards, what modes have learnt, and display names.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use muster_messages::v1::Leaderboard;
use muster_rating::{Ladder, ModeModel, Points, Season, Standing};
use muster_records::leaderboard::Query;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

on_every_store!(
    pages_and_positions_agree_with_a_sorted_list_after_any_changes,
    a_name_is_any_text_and_a_modes_model_is_kept,
);

fn standing(player: PlayerId, season: u32, points: u16, is_placed: bool) -> NewRating {
    let mut rating = new_rating();
    rating.progress.standing = Some(Standing {
        season: Season(season),
        points: Points(points),
        matches: 7,
        wins: 3,
        is_placed,
    });
    (player, PoolName::from_static("default"), rating)
}

async fn page(
    subject: &mut Subject,
    token: &str,
    around: Option<PlayerId>,
    among: Option<Vec<PlayerId>>,
) -> Leaderboard {
    let mut query = Query::new("", 1, 7, token).unwrap();
    (query.around, query.among) = (around, among);
    subject.ok(move |store| query.read(store, &Ladder::default())).await.unwrap().leaderboard
}

fn rows(page: &Leaderboard) -> Vec<(u64, PlayerId)> {
    page.entries.iter().map(|entry| (entry.position, entry.player_id.parse().unwrap())).collect()
}

async fn pages_and_positions_agree_with_a_sorted_list_after_any_changes(mut subject: Subject) {
    subject.populate().await;
    let mut rng = ChaCha8Rng::seed_from_u64(21);
    let players = Vec::from_iter((0..60).map(|_| PlayerId(rng.random())));
    for &player in &players {
        subject
            .ok(move |store| {
                create_account(store, &guest(player), &Account { player, password_hash: None })
            })
            .await;
    }
    let mut truth = BTreeMap::new();
    for _ in 0..8 {
        let mut changes = vec![standing(ANN, 1, 9000, false), standing(BOB, 2, 9000, true)];
        for _ in 0..30 {
            let (player, points) =
                (players[rng.random_range(0..players.len())], rng.random_range(0..12));
            truth.insert(player, points);
            changes.push(standing(player, 1, points, true));
        }
        subject.commit([Change::SetRatings(changes)]).await.unwrap();
    }
    let deleted = players[..5].to_vec();
    truth.retain(|player, _| !deleted.contains(player));
    subject.ok(move |store| store.delete_accounts(&deleted)).await;

    let mut expected = Vec::from_iter(truth.iter().map(|(&player, own)| {
        (1 + truth.values().filter(|&other| other > own).count() as u64, player)
    }));
    expected.sort_by_key(|&(position, player)| (position, Reverse(player.0.cast_signed())));
    for (middle, &(_, player)) in expected.iter().enumerate().step_by(4) {
        let first = page(&mut subject, "", Some(player), None).await;
        let start = middle.saturating_sub(3).min(expected.len() - 7);
        assert_eq!(
            (first.players, rows(&first)),
            (expected.len() as u64, expected[start..][..7].into())
        );
        let (mut all, mut up, mut down) = (rows(&first), first.clone(), first);
        while !up.previous_page_token.is_empty() {
            up = page(&mut subject, &up.previous_page_token, Some(player), None).await;
            all.splice(..0, rows(&up));
        }
        while !down.next_page_token.is_empty() {
            down = page(&mut subject, &down.next_page_token, Some(player), None).await;
            all.extend(rows(&down));
        }
        assert_eq!(all, expected);
    }
    assert_eq!(rows(&page(&mut subject, "", Some(ANN), None).await), expected[..7]);

    let friends = Vec::from_iter(players.iter().copied().step_by(5).chain([ANN, BOB, players[10]]));
    expected.retain(|(_, player)| friends.contains(player));
    let first = page(&mut subject, "", None, Some(friends.clone())).await;
    let second = page(&mut subject, &first.next_page_token, None, Some(friends)).await;
    assert_eq!(
        ([rows(&first), rows(&second)].concat(), second.next_page_token),
        (expected, String::new())
    );
}

async fn a_name_is_any_text_and_a_modes_model_is_kept(mut subject: Subject) {
    subject.populate().await;
    let name = DisplayName { text: Some("'); -- \0 Zoë".into()), is_fixed: true };
    let (stored, rating) = (name.clone(), standing(BOB, 1, 1700, true));
    subject.ok(move |store| store.set_display_name(BOB, &stored)).await;
    let (mode, model) = (
        ModeName::from_static("duel"),
        serde_json::from_str::<ModeModel>(r#"{"party": {"points": 12.5, "variance": 1.0}}"#)
            .unwrap(),
    );
    for model in [ModeModel::default(), model.clone()] {
        subject
            .commit([
                Change::PutModel(mode.clone(), model.into()),
                Change::SetRatings(vec![rating.clone()]),
            ])
            .await
            .unwrap();
    }
    let record = subject.ok(|store| store.player(BOB)).await.unwrap();
    assert_eq!((&record.display_name, &record.ratings[&rating.1]), (&name, &rating.2));
    assert_eq!(
        Some(page(&mut subject, "", None, None).await.entries.remove(0).display_name),
        name.text
    );
    assert_eq!(subject.ok(|store| store.mode_models()).await, [(mode, model)].into());
}
