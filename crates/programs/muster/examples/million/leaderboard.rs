//! Times leaderboards, and whether their readers slow the results.

use std::time::Duration;

use muster_client::v1;
use muster_messages::backend::v1 as pb;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::{Cluster, Outcome, PLAYERS, measure, named, player, some_players, timed};

impl Cluster {
    async fn read_as_client(&self, around: Option<u64>, among: Vec<u64>) -> Outcome<()> {
        let id = |number| player(number).to_string();
        let request = v1::GetLeaderboardRequest {
            around_player_id: around.map(id).unwrap_or_default(),
            among_player_ids: among.into_iter().map(id).collect(),
            ..Default::default()
        };
        check(&self.client.leaderboard(request).await?)
    }

    async fn read_as_backend(&self, around: Option<u64>, among: Vec<u64>) -> Outcome<()> {
        let request = pb::GetLeaderboardRequest {
            around: around.map(named),
            among: among.into_iter().map(named).collect(),
            ..Default::default()
        };
        check(&self.backend.call(request).await?.leaderboard.unwrap_or_default())
    }
}

fn check(page: &v1::Leaderboard) -> Outcome<()> {
    let is_whole = page.players == PLAYERS && !page.entries.is_empty();
    is_whole.then_some(()).ok_or("the page is wrong".into())
}

pub(crate) async fn measure_all(cluster: &Cluster, rng: &mut ChaCha8Rng) -> Outcome<()> {
    for (name, around, among) in [
        ("the top", 0, 0),
        ("around a player", 1, 0),
        ("one player", 0, 1),
        ("100 friends", 0, 100),
        ("the most friends", 0, muster_records::leaderboard::MAX_AMONG),
    ] {
        let mut pick = || (some_players(around, rng).pop(), some_players(among, rng));
        measure(&format!("{name}, for a client"), async || {
            let (around, among) = pick();
            timed(cluster.read_as_client(around, among)).await
        })
        .await?;
        measure(&format!("{name}, for the backend"), async || {
            let (around, among) = pick();
            timed(cluster.read_as_backend(around, among)).await
        })
        .await?;
    }
    let mut play = async || Ok(cluster.play(rng).await?.1);
    measure("a result", &mut play).await?;
    let browse = async {
        let mut rng = ChaCha8Rng::seed_from_u64(2);
        let mut turns = tokio::time::interval(Duration::from_millis(5));
        loop {
            turns.tick().await;
            cluster.read_as_client(some_players(1, &mut rng).pop(), Vec::new()).await?;
        }
    };
    tokio::select! {
        outcome = browse => outcome,
        outcome = measure("a result, beside 200 pages a second", play) => outcome,
    }
}
