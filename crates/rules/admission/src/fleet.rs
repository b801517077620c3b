use muster_types::{Demand, RegionName, ServerName, Shares};
use serde::{Deserialize, Serialize};

use crate::Band;

/// How full a server is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Load {
    pub capacity: Shares,
    /// These are reserved or admitted. They exceed the capacity only after it was lowered.
    pub used: Shares,
    /// This counts the players in the queue, present or not.
    pub waiting: usize,
}

impl Load {
    pub fn free(&self) -> Shares {
        self.capacity.saturating_sub(self.used)
    }

    /// Says whether the demand would fit if everyone left.
    pub(crate) fn could_ever_hold(&self, demand: Demand) -> bool {
        demand.shares() <= self.capacity
    }
}

/// What is known of a server from outside. A *fleet* is a slice of these, in configured order,
/// without the servers that are down or draining.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ServerView {
    pub name: ServerName,
    pub region: Option<RegionName>,
    pub band: Band,
    pub load: Load,
}
