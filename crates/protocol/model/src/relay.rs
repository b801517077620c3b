//! How a match's events travel, and which servers carry them.

use std::time::Duration;

use muster_mirror::{Membership, MirrorId};
use muster_types::ServerName;
use serde::{Deserialize, Serialize};

use crate::Peer;

/// What players are sent, and when.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SyncMode {
    /// Players get one frame for each slot.
    #[default]
    Slotted,
    /// Players get each input as it arrives, and its slot later.
    Realtime,
    /// Players get the scene's state at intervals.
    Timed,
}

/// What becomes of an input that arrives after its time.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LatePolicy {
    /// It is ignored, and its sender is told.
    #[default]
    Discard,
    /// Play goes back to its slot, if that is within the window.
    Rollback,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Relay {
    pub sync: SyncMode,
    pub late_events: LatePolicy,
    #[serde(rename = "rollback_window_us", with = "super::micros")]
    pub rollback_window: Duration,
    /// Near players' inputs are held back at most this long, to be even with those of far ones.
    #[serde(rename = "max_input_delay_us", with = "super::micros")]
    pub max_input_delay: Duration,
    /// Under [`SyncMode::Timed`], a player of full demand is updated this often.
    #[serde(rename = "timed_interval_us", with = "super::micros")]
    pub timed_interval: Duration,
    /// Spectators are this many slots behind. Without it there are none.
    pub spectator_delay: Option<u32>,
    /// The mirrors send the match's log to the leader.
    pub keeps_log: bool,
}

impl Default for Relay {
    fn default() -> Self {
        Self {
            sync: SyncMode::default(),
            late_events: LatePolicy::default(),
            rollback_window: Duration::from_millis(250),
            max_input_delay: Duration::from_millis(100),
            timed_interval: Duration::from_secs(1),
            spectator_delay: None,
            keeps_log: false,
        }
    }
}

/// Every mirror that a match has had, by [`MirrorId`].
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Mirrors {
    pub all: Vec<MirrorSpec>,
    /// The match began with this many of them.
    pub founders: u16,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct MirrorSpec {
    pub peer: Peer,
    pub removed: bool,
}

impl FromIterator<Peer> for Mirrors {
    fn from_iter<I: IntoIterator<Item = Peer>>(founders: I) -> Self {
        let all: Vec<_> =
            founders.into_iter().map(|peer| MirrorSpec { peer, removed: false }).collect();
        Self { founders: all.len() as u16, all }
    }
}

impl Mirrors {
    /// Yields the mirrors that have not been removed.
    pub fn live(&self) -> impl Iterator<Item = (MirrorId, &Peer)> {
        let live = MirrorId::all().zip(&self.all).filter(|(_, mirror)| !mirror.removed);
        live.map(|(id, mirror)| (id, &mirror.peer))
    }

    pub fn peer(&self, id: MirrorId) -> Option<&Peer> {
        self.all.get(id.index()).map(|mirror| &mirror.peer)
    }

    pub fn is_live(&self, id: MirrorId) -> bool {
        self.all.get(id.index()).is_some_and(|mirror| !mirror.removed)
    }

    pub fn live_named(&self, name: &ServerName) -> Option<(MirrorId, &Peer)> {
        self.live().find(|(_, peer)| peer.name == *name)
    }

    /// Returns the last mirror that this server has been.
    pub fn last_of(&self, peer: &Peer) -> Option<MirrorId> {
        self.all.iter().rposition(|mirror| mirror.peer == *peer).map(|index| MirrorId(index as u16))
    }

    pub fn membership(&self) -> Membership {
        Membership { removed: self.all.iter().map(|mirror| mirror.removed).collect() }
    }
}

/// Where a seat's player is. The leader keeps it, and the mirrors follow.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Whereabouts {
    /// The player has changed sessions, or lost a mirror, since they got the seat.
    pub displaced: bool,
    /// Placement wants them on this server.
    pub bound_for: Option<ServerName>,
    pub gone: Option<Departure>,
}

/// Why a player is out of a match for good.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Departure {
    /// They left, or did not return in time. It counts as a loss.
    Left,
    /// They never heard of the match, or their server failed them. It does not count.
    #[serde(other)]
    Lost,
}

/// What a mirror has to tell the leader. It says it again while it holds, so none is ever retried.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum MirrorNews {
    /// It cannot reach these peers, or they cannot reach it.
    Silent(Vec<MirrorId>),
    /// These peers have missed a few slots, which is no reason yet to remove them.
    Overdue(Vec<MirrorId>),
    /// It has no players, and the others of the first `mirrors` can do without it.
    Idle {
        mirrors: u16,
    },
    /// Its server is draining. The match has this synchronization delay.
    Draining {
        delay: Duration,
    },
    /// A player who moved here saw play stand still for this long.
    Paused(Duration),
    RoundTrip(MirrorId, Duration),
}
