//! The intervals that all processes of a cluster go by, and the jobs that they repeat.

use std::time::Duration;

use muster_types::Time;
use serde::Deserialize;

/// How often the cluster's processes show that they live, and how soon they count as dead.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Timing {
    /// A game server reports its load, and a gateway reads the store, this often.
    #[serde(with = "humantime_serde")]
    pub report_interval: Duration,
    /// A game server that has not reported for this long gets no more players.
    #[serde(with = "humantime_serde")]
    pub server_timeout: Duration,
    /// A matchmaker leads this long without renewing its lease.
    #[serde(with = "humantime_serde")]
    pub lease: Duration,
}

impl Timing {
    /// A gateway learns of a new key with its next look, and a listed server has reported since.
    pub fn key_notice(self) -> Duration {
        self.server_timeout + 2 * self.report_interval
    }

    /// The leader learns of a season's start when it renews its lease, which it does twice in this time.
    pub fn season_notice(self) -> Duration {
        self.lease / 2
    }
}

impl Default for Timing {
    fn default() -> Self {
        Self {
            report_interval: Duration::from_millis(500),
            server_timeout: Duration::from_secs(5),
            lease: Duration::from_secs(5),
        }
    }
}

/// A job that is repeated after a pause, and never runs twice at once.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Recurring {
    DueAt(Time),
    Running,
    Stopped,
}

impl Recurring {
    pub fn deadline(self) -> Option<Time> {
        match self {
            Self::DueAt(time) => Some(time),
            Self::Running | Self::Stopped => None,
        }
    }

    /// Marks the job as running if it is due, and says whether it was.
    pub fn start(&mut self, now: Time) -> bool {
        let due = self.deadline().is_some_and(|time| time <= now);
        if due {
            *self = Self::Running;
        }
        due
    }
}

pub fn earliest(deadlines: impl IntoIterator<Item = Option<Time>>) -> Option<Time> {
    deadlines.into_iter().flatten().min()
}
