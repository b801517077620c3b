use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use muster_admission::Priority;
use muster_matching::{Attributes, Skill};
use muster_types::{
    Epoch, Generation, Incarnation, PartyId, PlayerId, PoolName, ServerName, TicketId, Timestamp,
};
use serde::{Deserialize, Serialize};

use crate::model::{
    Address, Listing, MatchResult, MatchSpec, Peer, PlayerOptions, Search, SessionId,
};

/// One way in which a player logs in.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Identity {
    pub kind: IdentityKind,
    /// A guest's hashed secret, an account's name in lower case, or the studio's own id.
    pub subject: Vec<u8>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum IdentityKind {
    Guest,
    Password,
    Studio,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Account {
    pub player: PlayerId,
    pub password_hash: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct PlayerRecord {
    pub priority: Priority,
    /// Of the latest session, which may have ended since.
    pub generation: Generation,
    pub server: Option<ServerName>,
    pub penalty_until: Timestamp,
    pub ratings: BTreeMap<PoolName, PoolRating>,
}

impl PlayerRecord {
    pub(crate) fn skill(&self, pool: Option<&PoolName>) -> Skill {
        pool.and_then(|pool| self.ratings.get(pool)).map(|rated| rated.skill).unwrap_or_default()
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct PoolRating {
    pub skill: Skill,
    pub matches: u32,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Directory {
    pub now: Timestamp,
    /// In order of name.
    pub servers: Vec<Listing>,
    pub leader: Option<Address>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LeaseClaim {
    pub holder: Incarnation,
    pub address: Address,
    /// The epoch that the claimant believes it holds.
    pub epoch: Option<Epoch>,
    pub duration: Duration,
}

/// A player whom the matchmaker has dealings with, and where to reach them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct MemberRecord {
    pub session: SessionId,
    pub server: Peer,
    pub options: PlayerOptions,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PartyRecord {
    pub id: PartyId,
    /// In order of joining. The first leads.
    pub members: Vec<PlayerId>,
    /// When each invitation expires.
    pub invited: BTreeMap<PlayerId, Timestamp>,
    pub code: Option<PartyCode>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PartyCode {
    pub text: String,
    pub expires_at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TicketRecord {
    pub id: TicketId,
    /// With their options as they were when the search began.
    pub players: BTreeMap<PlayerId, PlayerOptions>,
    pub search: Search,
    pub since: Timestamp,
}

/// A match that has no result yet.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct MatchRecord {
    pub spec: Arc<MatchSpec>,
    /// Set in a mode with backfill.
    pub vacancies: Option<Vacancies>,
}

/// The leavers of a match, and what those who take their places must agree with.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Vacancies {
    pub left: BTreeSet<PlayerId>,
    /// The leavers whose places are not taken yet, and since when.
    pub open: Vec<(PlayerId, Timestamp)>,
    /// The values that all the match's tickets share.
    pub attributes: Attributes,
    pub blocked: BTreeSet<PlayerId>,
    /// The server that round trips were held to, in a mode that limits them.
    pub server: Option<ServerName>,
}

/// The leader's state, each part in order of id.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Lobby {
    pub members: Vec<(MemberRecord, PlayerRecord)>,
    pub parties: Vec<PartyRecord>,
    pub tickets: Vec<TicketRecord>,
    /// Those without a result.
    pub matches: Vec<MatchRecord>,
}

/// One of the leader's writes. The store checks the conditions again, as the last word on the
/// invariants.
#[derive(Debug, Clone, PartialEq)]
pub enum Change {
    PutMember(MemberRecord),
    DropMember(PlayerId),
    PutParty(PartyRecord),
    DropParty(PartyId),
    /// No player of it may be in a ticket or a match.
    OpenTicket(TicketRecord),
    CloseTicket(TicketId),
    /// The seats from `first_new` on are claimed: each one's player must be in the seat's ticket, and
    /// those tickets are closed.
    PutMatch {
        record: MatchRecord,
        first_new: usize,
    },
    /// The match must have no result yet. Its players are freed, and their ratings replaced.
    EndMatch {
        result: Arc<MatchResult>,
        ratings: Vec<(PlayerId, PoolName, PoolRating)>,
    },
    Penalize {
        player: PlayerId,
        until: Timestamp,
    },
    /// Deletes the oldest results from before a time, up to `limit` of them.
    ForgetResults {
        before: Timestamp,
        limit: usize,
    },
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Totals {
    pub players: u64,
    /// Matches whose result is stored.
    pub matches: u64,
}
