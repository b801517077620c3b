//! What the leader is busy with, and what it has done, for the console and the metrics.

use std::collections::BTreeMap;
use std::time::Duration;

use muster_game::Ending;
use muster_rating::ModeModel;
use muster_records::Change;
use muster_types::ModeName;

use crate::settings::Settings;

/// Each new wait has a weight of `1 / SMOOTHING` in the recent mean.
const SMOOTHING: u32 = 16;

/// Counts run through all the terms of one process.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Activity {
    pub tickets: usize,
    pub matches: usize,
    /// Only enabled modes are listed.
    pub modes: BTreeMap<ModeName, ModeActivity>,
    pub counters: Counters,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct ModeActivity {
    /// This counts players.
    pub searching: usize,
    pub matches_formed: u64,
    pub waits: Waits,
    /// This is set once the mode has rated a match.
    pub ratings: Option<ModeModel>,
}

/// How long tickets waited for their matches.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Waits {
    /// Each entry counts the waits up to its bound in [`Self::BOUNDS`]. The last counts them all.
    pub at_most: [u64; Self::BOUNDS.len()],
    pub total: Duration,
    /// This mean follows the latest waits.
    pub recent: Option<Duration>,
}

impl Waits {
    pub const BOUNDS: [Duration; 11] = [
        Duration::from_millis(500),
        Duration::from_secs(1),
        Duration::from_secs(2),
        Duration::from_secs(5),
        Duration::from_secs(10),
        Duration::from_secs(20),
        Duration::from_secs(30),
        Duration::from_mins(1),
        Duration::from_mins(2),
        Duration::from_mins(5),
        Duration::MAX,
    ];

    fn record(&mut self, wait: Duration) {
        for (count, bound) in self.at_most.iter_mut().zip(Self::BOUNDS) {
            *count += u64::from(wait <= bound);
        }
        self.total += wait;
        let recent = self.recent.unwrap_or(wait);
        self.recent = Some((recent * (SMOOTHING - 1) + wait) / SMOOTHING);
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Counters {
    pub tickets_opened: u64,
    /// These were cancelled, timed out or otherwise ended without a match.
    pub tickets_unmatched: u64,
    /// These were formed with mirrors in several regions.
    pub matches_across_regions: u64,
    pub matches_finished: u64,
    pub matches_aborted: u64,
    /// These requests to an allocator gave no dedicated server.
    pub allocations_failed: u64,
}

impl Counters {
    pub(crate) fn count(&mut self, change: &Change) {
        match change {
            Change::OpenTicket(_) => self.tickets_opened += 1,
            Change::CloseTicket(_) => self.tickets_unmatched += 1,
            Change::EndMatch { result, .. } if result.verdict.ending == Ending::Aborted => {
                self.matches_aborted += 1;
            }
            Change::EndMatch { .. } => self.matches_finished += 1,
            _ => {}
        }
    }
}

/// What a process has counted in its terms so far.
#[derive(Default)]
pub(crate) struct Totals {
    pub(crate) counters: Counters,
    pub(crate) formed: BTreeMap<ModeName, ModeActivity>,
}

impl Activity {
    /// Gives the counts so far, with no tickets and no matches.
    pub(crate) fn idle(
        settings: &Settings,
        counters: Counters,
        formed: &BTreeMap<ModeName, ModeActivity>,
    ) -> Self {
        let mode = |(name, _): (&ModeName, _)| {
            (name.clone(), formed.get(name).cloned().unwrap_or_default())
        };
        Self { modes: settings.enabled_rules().map(mode).collect(), counters, ..Self::default() }
    }
}

impl ModeActivity {
    pub(crate) fn count(&mut self, waits: impl Iterator<Item = Duration>) {
        self.matches_formed += 1;
        waits.for_each(|wait| self.waits.record(wait));
    }
}
