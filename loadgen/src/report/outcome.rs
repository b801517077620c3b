//! Checks whether a run did what it was asked to at all.

use std::fmt::Display;

use muster_process::Failure;

use crate::measure::{Count, Figures, MatchCounts, Measure};

/// Returns the first step that nobody got past, if there is one.
pub(super) fn shortfall(
    total: &Figures,
    matches: MatchCounts,
    meant_to_play: bool,
) -> Option<String> {
    let started = total.count(Count::Started);
    let admitted = total.count(Count::Admitted);
    Some(if started == 0 {
        "no player arrived before the run ended".into()
    } else if total.count(Count::Failed) == started {
        "every player failed".into()
    } else if admitted == 0 {
        let waiting = total.summary(Measure::StillWaiting).count;
        let gave_up = total.count(Count::GaveUp);
        format!(
            "no player was admitted: of {started}, {waiting} still waited and {gave_up} gave up"
        )
    } else if !meant_to_play {
        return None;
    } else if matches.started == 0 {
        format!(
            "no match was played: none formed of the {admitted} admitted; the mode needs more \
             players or more time, or its rules keep them apart (--idle only takes seats)"
        )
    } else if matches.aborted == matches.started {
        "no match was played: every match was aborted".into()
    } else if total.count(Count::PlayMilliseconds) == 0 {
        format!("no match was played: {} formed, but play never began", matches.started)
    } else {
        return None;
    })
}

/// Adds the commonest error, which is likely to be the reason.
pub(crate) fn failure(shortfall: impl Display, figures: &Figures) -> Failure {
    match figures.commonest_error() {
        Some(cause) => Failure::work(format!("{shortfall}; the commonest error: {cause}")),
        None => Failure::work(shortfall),
    }
}
