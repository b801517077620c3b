//! A game server's Prometheus metrics.

use std::sync::Arc;

use muster_metrics::Sheet;
use muster_model::Refusal;
use muster_server_core::hosted::Summary;
use muster_server_core::{Census, GameServer};

use crate::Node;

pub(crate) async fn read(node: Arc<Node>) -> Result<Sheet, Refusal> {
    let mut sheet =
        Sheet::labelled("server", &node.name).also_labelled("region", node.region.as_ref());
    add_census(&mut sheet, node.server.wait(GameServer::census).await?);
    add_play(&mut sheet, &node.summaries(usize::MAX).await);
    Ok(sheet)
}

fn add_census(sheet: &mut Sheet, census: Census) {
    let Census { load, seated, playing, visiting, matches, draining, counters } = census;
    sheet.gauge("muster_shares_capacity", "Shares that the server has.", load.capacity);
    sheet.gauge("muster_shares_used", "Shares that are reserved or admitted.", load.used);
    sheet.gauge("muster_draining", "1 while the server empties.", draining);
    for (name, help, count) in [
        ("muster_players_waiting", "Players in the admission queue.", load.waiting),
        ("muster_players_seated", "Players who are admitted.", seated),
        ("muster_players_playing", "Seated players who are in a match.", playing),
        ("muster_players_visiting", "Seated players who are nearer to another region.", visiting),
        ("muster_mirrors", "Matches that this server mirrors.", matches),
    ] {
        sheet.gauge(name, help, count as f64);
    }
    let play = counters.play;
    for (name, help, count) in [
        ("muster_admissions", "Players admitted.", counters.admissions),
        ("muster_sessions_reaped", "Sessions removed for their silence.", counters.reaped),
        ("muster_idle_seats_taken", "Seats taken from idle players.", counters.idle_seats_taken),
        ("muster_migrations", "Seated players moved to another server.", counters.migrations),
        (
            "muster_migrations_failed",
            "Moves that left the player here.",
            counters.failed_migrations,
        ),
        ("muster_inputs", "Inputs of this server's players.", play.inputs),
        ("muster_inputs_late", "Inputs that came after their slot.", play.late_inputs),
        ("muster_rollbacks", "Returns to an earlier state.", play.rollbacks),
        ("muster_state_mismatches", "States that differed between mirrors.", play.mismatches),
        ("muster_state_repairs", "States replaced from a snapshot.", play.repairs),
    ] {
        sheet.counter(name, help, count);
    }
}

fn add_play(sheet: &mut Sheet, matches: &[Summary]) {
    let delays = || matches.iter().map(|summary| summary.sync_delay.as_secs_f64());
    let players = || matches.iter().flat_map(|summary| &summary.players);
    let round_trip =
        mean(players().filter_map(|(_, round_trip, _)| Some((*round_trip)?.as_secs_f64())));
    let error = mean(players().filter_map(|&(.., error)| error.map(f64::from)));
    let longest = delays().reduce(f64::max).unwrap_or(f64::NAN);
    for (name, help, value) in [
        ("muster_sync_delay_mean_seconds", "Of the running matches.", mean(delays())),
        ("muster_sync_delay_max_seconds", "Of the running matches.", longest),
        ("muster_player_round_trip_mean_seconds", "Of the players in matches.", round_trip),
        ("muster_prediction_error_mean", "As clients report it, in their game's units.", error),
    ] {
        sheet.gauge(name, help, value);
    }
}

/// Returns NaN if there are no values, which a graph shows as a gap.
fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}
