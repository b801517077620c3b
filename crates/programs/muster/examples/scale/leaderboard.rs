//! Times leaderboards, and whether their readers slow the results.

use std::time::Duration;

use muster_client::v1;
use muster_messages::backend::v1 as pb;

use crate::cluster::Cluster;
use crate::population::{Draw, Player};
use crate::{Outcome, SAMPLES, measure, timed};

impl Cluster {
    async fn read_as_client(
        &self,
        around: Option<Player>,
        among: Vec<Player>,
    ) -> Outcome<v1::Leaderboard> {
        let id = |player: Player| player.id().to_string();
        let request = v1::GetLeaderboardRequest {
            around_player_id: around.map(id).unwrap_or_default(),
            among_player_ids: among.into_iter().map(id).collect(),
            ..Default::default()
        };
        Ok(self.client.leaderboard(request).await?)
    }

    async fn read_as_backend(
        &self,
        around: Option<Player>,
        among: Vec<Player>,
    ) -> Outcome<v1::Leaderboard> {
        let request = pb::GetLeaderboardRequest {
            around: around.map(Player::reference),
            among: among.into_iter().map(Player::reference).collect(),
            ..Default::default()
        };
        Ok(self.backend.call(request).await?.leaderboard.unwrap_or_default())
    }
}

fn check(page: &v1::Leaderboard, players: u64) -> Outcome<()> {
    let is_whole = page.players == players && !page.entries.is_empty();
    is_whole.then_some(()).ok_or("the page is wrong".into())
}

pub(crate) async fn measure_all(cluster: &Cluster, draw: &mut Draw) -> Outcome<()> {
    let players = draw.players;
    for (name, around, among) in [
        ("the top", 0, 0),
        ("around a player", 1, 0),
        ("one player", 0, 1),
        ("100 friends", 0, 100),
        ("the most friends", 0, muster_records::leaderboard::MAX_AMONG),
    ] {
        let mut pick = || (draw.several(around).pop(), draw.several(among));
        measure(&format!("{name}, for a client"), SAMPLES, async || {
            let (around, among) = pick();
            timed(async { check(&cluster.read_as_client(around, among).await?, players) }).await
        })
        .await?;
        measure(&format!("{name}, for the backend"), SAMPLES, async || {
            let (around, among) = pick();
            timed(async { check(&cluster.read_as_backend(around, among).await?, players) }).await
        })
        .await?;
    }
    let mut play = async || Ok(cluster.play(&draw.several(2)).await?.1);
    measure("a result", SAMPLES, &mut play).await?;
    let browse = async {
        let mut draw = Draw::new(players);
        let mut turns = tokio::time::interval(Duration::from_millis(5));
        loop {
            turns.tick().await;
            check(&cluster.read_as_client(draw.several(1).pop(), Vec::new()).await?, players)?;
        }
    };
    tokio::select! {
        outcome = browse => outcome,
        outcome = measure("a result, beside 200 pages a second", SAMPLES, play) => outcome,
    }
}
