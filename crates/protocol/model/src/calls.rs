//! What the processes of a cluster ask of each other.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use muster_admission::{Applicant, Assignment, Origin, Priority, ServerView};
use muster_mirror::MirrorId;
use muster_types::{
    Demand, Epoch, Incarnation, MatchId, PlayerId, Rating, RegionName, ServerName, Shares, Slot,
    Time,
};

use crate::wire::LobbyRequest;
use crate::{
    Address, CommandOutcome, Listing, LogPart, MatchReport, MatchResult, MatchSpec, MirrorNews,
    Pass, Peer, Refusal, SessionId, Side, Then, VersionedLoad, View,
};

/// A request to another process, and how the machine `M` goes on with the response. A call that
/// fails may still have been carried out, so each is safe to repeat.
pub enum Call<M> {
    /// This goes to any gateway.
    Report(Listing, Then<M, ClusterInfo>),
    /// This goes to any gateway. The response is empty if the target has no room after all.
    Transfer(Transfer, Then<M, Option<Pass>>),
    /// This goes to a game server.
    Reserve(Address, Reserve, Then<M, Reservation>),
    /// Asks a game server to end this session, or any older one of the player, and tell the client this
    /// cause. Without one, it is told that the player has a newer session.
    Release(Address, SessionId, Option<Refusal>, Then<M, ()>),
    /// Tells a game server that the player's priority has changed.
    Prioritize(Address, SessionId, Priority, Then<M, ()>),
    /// This goes to a game server. The response lists the sessions that it does not have.
    Deliver(Address, Delivery, Then<M, Vec<SessionId>>),
    /// This goes to the leading matchmaker.
    Command(Address, PlayerCommand, Then<M, CommandOutcome>),
    /// This goes from this server to the leading matchmaker.
    Notify(Address, Peer, Vec<Notice>, Then<M, ()>),
    /// Tells the leading matchmaker that the store has what was done to this player.
    Eject(Address, PlayerId, Ejection, Then<M, ()>),
    /// Has the leading matchmaker read a player's display name again.
    NoteRenaming(Address, PlayerId, Then<M, ()>),
    /// The leading matchmaker answers with the stored result, which may be another mirror's.
    Conclude(Address, Box<MatchReport>, Then<M, Arc<MatchResult>>),
    /// This goes to the leading matchmaker.
    AppendLogs(Address, Vec<LogPart>, Then<M, ()>),
    /// Asks a mirror what a spectator may see after a slot. It gives an encoded `WatchResponse`.
    Spectate(Address, MatchId, Option<Slot>, Then<M, Bytes>),
}

/// What a game server learns of the cluster with each report.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ClusterInfo {
    pub assignment: Assignment,
    pub fleet: Vec<ServerView>,
    pub leader: Option<Address>,
    /// Passes are checked with these Ed25519 keys.
    pub public_keys: Vec<[u8; 32]>,
    pub orders: Orders,
}

/// What an operator has set for a game server, in place of its configuration.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Orders {
    pub queue: Option<muster_admission::Settings>,
    pub capacity: Option<Shares>,
}

/// What a player asks of the fleet, and all that assignment and admission know of them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Terms {
    pub demand: Demand,
    pub priority: Priority,
    /// This comes from the studio's token. An operator cannot set `priority` below it.
    pub least_priority: Priority,
    pub rating: Rating,
    pub preferred: Vec<ServerName>,
    /// The nearest comes first.
    pub regions: Vec<RegionName>,
    pub side: Side,
    pub arrival: Arrival,
    /// This is `None` for a player from an exempt network.
    pub origin: Option<Origin>,
}

/// What a session has to do with the player's last one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Arrival {
    Fresh,
    /// The player has a place in a running match, and so goes ahead of every other waiter.
    Rejoining,
    /// It takes over from one that was seated elsewhere, and goes on with its search.
    Migrated,
}

impl Terms {
    pub fn applicant(&self, player: PlayerId, since: Time) -> Applicant {
        let Self { demand, origin, .. } = *self;
        Applicant { player, demand, priority: self.priority_in_line(), since, origin }
    }

    /// Gives the player's nearest region, unless it is this one.
    pub fn nearer_than(&self, region: Option<&RegionName>) -> Option<&RegionName> {
        self.regions.first().filter(|&nearest| Some(nearest) != region)
    }

    pub fn priority_in_line(&self) -> Priority {
        if self.arrival == Arrival::Rejoining { Priority(u8::MAX) } else { self.priority }
    }

    pub fn request(&self) -> muster_admission::Request<'_> {
        let Self { demand, rating, .. } = *self;
        muster_admission::Request {
            demand,
            rating,
            preferred: &self.preferred,
            regions: &self.regions,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reserve {
    pub session: SessionId,
    pub mode: ReserveMode,
    pub terms: Terms,
    /// This seniority carries over from the player's last session.
    pub waited: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ReserveMode {
    /// The caller only asks whether the session is still there.
    Existing,
    Seat,
    SeatOrPlace,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reservation {
    pub granted: bool,
    pub load: VersionedLoad,
}

/// Asks for a player's next session, on another server. Asking again gives the same one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Transfer {
    pub session: SessionId,
    pub terms: Terms,
    pub waited: Duration,
    pub from: ServerName,
    pub to: Destination,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Destination {
    /// This server seems to have room. If it has none, the player stays.
    SeatOn(ServerName),
    /// The player is assigned a seat or a place, as a newcomer is.
    Anywhere,
}

#[derive(Debug, Clone, PartialEq)]
pub struct PlayerCommand {
    pub origin: Peer,
    pub session: SessionId,
    pub demand: Demand,
    pub arrival: Arrival,
    pub request: LobbyRequest,
}

/// Why a player is taken out of their search or match.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ejection {
    /// A kick affects only what their session takes part in.
    Kicked,
    Banned,
    Deleted,
}

/// What became of a session or a mirror, which the matchmaker may care about.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Notice {
    /// A player who has had sessions before is admitted.
    Returned {
        session: SessionId,
        arrival: Arrival,
    },
    /// A player of a running match is back, and waits for a seat. This is repeated each second.
    Queued(SessionId),
    /// The client is unreachable, or is back. This is repeated each second until a view shows it.
    Away(SessionId, bool),
    LeftMatch(SessionId, MatchId),
    Ended(SessionId),
    Mirror(MatchId, MirrorId, MirrorNews),
}

impl Notice {
    /// Says whether it is still true after a wait. An old complaint could remove a mirror that is well.
    pub fn keeps(&self) -> bool {
        !matches!(self, Self::Mirror(..) | Self::Queued(_) | Self::Away(..))
    }
}

/// The leader's news for one game server. It is sent again, with a new number, until it is taken.
#[derive(Debug, Clone, PartialEq)]
pub struct Delivery {
    pub epoch: Epoch,
    /// This rises within an epoch, so that a delivery which was overtaken is known.
    pub number: u64,
    pub incarnation: Incarnation,
    pub views: Vec<(SessionId, View)>,
    pub matches: Vec<Arc<MatchSpec>>,
    /// These matches have a stored result.
    pub ended: Vec<MatchId>,
}
