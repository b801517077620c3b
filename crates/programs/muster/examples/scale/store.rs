//! What the benchmark does in a leader's place, while no cluster runs: filling and pruning.

use std::time::Duration;

use muster_model::Address;
use muster_records::{Change, LeaseClaim};
use muster_store::Database;
use muster_types::{Epoch, Incarnation};

use crate::population::Player;
use crate::{Outcome, measure, timed};

const PLAYERS_PER_COMMIT: usize = 5000;
const RESULTS_PER_PRUNING: usize = 200;
/// This many prunings remove no more results than one run of the benchmark adds.
const PRUNINGS: usize = 15;

async fn lead(database: &Database) -> Outcome<Epoch> {
    // The lease ends at once, so that the matchmaker need not wait for it.
    let claim = LeaseClaim {
        holder: Incarnation(1),
        address: Address::new("benchmark"),
        epoch: None,
        duration: Duration::ZERO,
    };
    let epoch = database.transact(move |store| store.hold_lease(&claim)).await?;
    Ok(epoch.ok_or("a matchmaker is using the store")?)
}

/// Adds those of the players whom no earlier run has added.
pub(crate) async fn add_players(database: &Database, players: u64) -> Outcome<()> {
    let find = async |player: Player| database.transact(move |own| own.player(player.id())).await;
    if database.transact(|store| store.totals()).await?.players > 0
        && find(Player(0)).await?.is_none()
    {
        return Err("the store has other players, whose results this would prune".into());
    }
    let epoch = lead(database).await?;
    for some in Vec::from_iter((0..players).map(Player)).chunks(PLAYERS_PER_COMMIT) {
        if find(some[some.len() - 1]).await?.is_some() {
            continue;
        }
        let candidates = Vec::from_iter(some.iter().map(|player| player.candidate()));
        let changes = [Change::SetRatings(some.iter().map(|player| player.rating()).collect())];
        let add = move |store: &mut dyn muster_records::Store| {
            store.create_accounts(&candidates)?;
            store.commit(epoch, &changes)
        };
        database.transact(add).await?;
    }
    Ok(())
}

pub(crate) async fn count_results(database: &Database) -> Outcome<u64> {
    Ok(database.transact(|store| store.totals()).await?.matches)
}

pub(crate) async fn measure_pruning(database: &Database) -> Outcome<()> {
    let epoch = lead(database).await?;
    let prune = move |store: &mut dyn muster_records::Store| {
        let (before, limit) = (store.now(), RESULTS_PER_PRUNING);
        // The feed has two entries for each match.
        let feed = Change::ForgetFeed { before, limit: 2 * limit };
        store.commit(epoch, &[feed, Change::ForgetResults { before, limit }, Change::ForgetLogs])
    };
    measure(&format!("pruning {RESULTS_PER_PRUNING} results"), PRUNINGS, async || {
        let before = count_results(database).await?;
        let time = timed(async { Ok(database.transact(prune).await?) }).await?;
        let pruned = before - count_results(database).await?;
        (pruned == RESULTS_PER_PRUNING as u64).then_some(time).ok_or("too few were pruned".into())
    })
    .await
}
