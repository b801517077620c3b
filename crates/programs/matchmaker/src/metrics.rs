//! The matchmaker's Prometheus metrics. A standby has its counters too, or the first events of its term
//! would look like no increase.

use muster_matchmaker_core::{Activity, Matchmaker, Waits};
use muster_metrics::Sheet;
use muster_model::Refusal;
use muster_process::Mailbox;

pub(crate) async fn read(matchmaker: Mailbox<Matchmaker>) -> Result<Sheet, Refusal> {
    let read = |matchmaker: &mut Matchmaker, _| match matchmaker.activity() {
        Ok(activity) => (true, activity),
        Err(_) => (false, matchmaker.past_activity()),
    };
    let (is_leading, Activity { tickets, matches, modes, counters }) =
        matchmaker.wait(read).await?;
    let mut sheet = Sheet::default();
    sheet.gauge("muster_leader", "1 while this matchmaker holds the lease.", is_leading);
    if is_leading {
        sheet.gauge("muster_tickets_searching", "Open tickets.", tickets as f64);
        sheet.gauge("muster_matches_running", "Matches without a result yet.", matches as f64);
    }
    for (name, help, count) in [
        ("muster_tickets_opened", "Searches begun.", counters.tickets_opened),
        ("muster_tickets_unmatched", "Searches ended without a match.", counters.tickets_unmatched),
        (
            "muster_matches_across_regions",
            "Matches formed with mirrors in several regions.",
            counters.matches_across_regions,
        ),
        ("muster_matches_finished", "Matches that came to an end.", counters.matches_finished),
        ("muster_matches_aborted", "Matches that the cluster lost.", counters.matches_aborted),
        ("muster_allocations_failed", "Dedicated servers not given.", counters.allocations_failed),
    ] {
        sheet.counter(name, help, count);
    }
    for (name, activity) in modes {
        let (mut mode, waits) = (Sheet::labelled("mode", name), activity.waits);
        if is_leading {
            mode.gauge(
                "muster_players_searching",
                "Players on tickets.",
                activity.searching as f64,
            );
        }
        mode.counter("muster_matches_formed", "Matches formed.", activity.matches_formed);
        let at_most = Waits::BOUNDS.into_iter().zip(waits.at_most);
        mode.histogram("muster_match_wait_seconds", "Waits of tickets.", waits.total, at_most);
        sheet.merge(mode);
    }
    Ok(sheet)
}
