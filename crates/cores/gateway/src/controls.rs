use std::collections::BTreeMap;
use std::time::Duration;

use muster_model::Refusal;
use muster_types::{ServerName, Shares};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::MAX_REASON;
use crate::credentials::require_length;

/// The settings that operators change at run time. They are stored, and every gateway follows them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Controls {
    pub maintenance: Option<Maintenance>,
    /// Clients of a lower build are told to update.
    pub minimum_build: u32,
    /// These replace the capacities that the servers are configured with.
    pub capacities: BTreeMap<ServerName, Shares>,
    /// A later release stored these fields. They are written back unchanged.
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

/// The cluster takes no logins and makes no new sessions. Those that it has go on, and the
/// players of running matches may come back.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Maintenance {
    pub message: String,
    #[serde(rename = "retry_after_us", with = "muster_model::micros")]
    pub retry_after: Duration,
}

impl Maintenance {
    pub fn new(message: String, retry_after: Duration) -> Result<Self, Refusal> {
        require_length("message", &message, 1..=MAX_REASON).map(|()| Self { message, retry_after })
    }
}

impl Controls {
    pub(super) fn require_open(&self) -> Result<(), Refusal> {
        self.maintenance.clone().map_or(Ok(()), |Maintenance { message, retry_after }| {
            Err(Refusal::Maintenance { message, retry_after })
        })
    }

    pub(super) fn require_build(&self, build: u32) -> Result<(), Refusal> {
        let minimum = self.minimum_build;
        if build >= minimum {
            return Ok(());
        }
        Err(Refusal::UpdateRequired(format!("this is build {build}; update to {minimum} or later")))
    }
}
