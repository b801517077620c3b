use std::borrow::Cow;
use std::time::Duration;

use muster_types::PlayerId;

/// Why a request was refused or a stream was closed. Each is a `Reason` of the protocol.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("{0}")]
    Invalid(String),
    #[error("the token is missing, forged, expired or revoked")]
    InvalidToken,
    #[error("no account has this name and password")]
    WrongCredentials,
    #[error("that name is taken")]
    NameTaken,
    #[error("this server does not speak the client's version of the protocol")]
    UnsupportedVersion,
    #[error("{0}")]
    Unavailable(Cow<'static, str>),
    #[error("the demand is more than the whole capacity of every server")]
    DemandTooLarge,
    #[error("the queue is full")]
    QueueFull { retry_after: Duration },
    #[error("this server has no such session")]
    SessionUnknown,
    #[error("the player has a newer session or stream")]
    Superseded,
    #[error("the client was silent for too long")]
    SessionExpired,
    #[error("the player is still waiting for admission")]
    NotAdmitted,
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    InMatch(String),
    #[error("only the party's leader, or the room's host, may do this")]
    NotPartyLeader,
    #[error("the party has no room")]
    PartyFull,
    #[error("{0}")]
    TicketUnplayable(String),
    #[error("{message}")]
    Penalty { message: String, retry_after: Duration },
    #[error("{0}")]
    LimitExceeded(Cow<'static, str>),
    #[error("there have been too many logins; try again later")]
    TooManyLogins { retry_after: Duration },
    #[error("this identity belongs to another player")]
    IdentityTaken,
    #[error("{0}")]
    Kicked(String),
    /// A ban without an end has no time to retry.
    #[error("{message}")]
    Banned { message: String, retry_after: Option<Duration> },
    #[error("{message}")]
    Maintenance { message: String, retry_after: Duration },
    #[error("{0}")]
    UpdateRequired(String),
    #[error("{0}")]
    Idle(String),
    #[error("{message}")]
    TooSoon { message: String, retry_after: Duration },
    #[error("this needs a login of the last few minutes; log in again")]
    RecentLoginRequired,
    #[error("a player's last identity cannot be unlinked")]
    LastIdentity,
    #[error("{0}")]
    NoPlace(String),
    #[error("{0}")]
    NotReady(String),
    #[error("{0}")]
    NotInThisMode(String),
    #[error("{0}")]
    Forbidden(String),
}

impl Refusal {
    pub const NO_LEADER: Self = Self::unavailable("no matchmaker is leading");
    /// No connection to a game server could be made. A server that is only slow never causes this.
    pub const SERVER_GONE: Self = Self::unavailable("the game server takes no connection");
    pub const OVERLOADED: Self = Self::unavailable("the matchmaker is overloaded");

    pub const fn unavailable(cause: &'static str) -> Self {
        Self::Unavailable(Cow::Borrowed(cause))
    }

    pub fn no_such(what: impl std::fmt::Display) -> Self {
        Self::NotFound(format!("there is no such {what}"))
    }

    pub fn no_place(place: &str) -> Self {
        Self::NoPlace(format!("{place} has no place left"))
    }

    /// `key` is the mode's key that would allow it.
    pub fn needs_key(key: &str) -> Self {
        Self::NotInThisMode(format!("this needs a mode with `{key}`"))
    }

    pub fn not_connected() -> Self {
        Self::NotFound("that player is not connected".into())
    }

    /// Says how long to wait before trying again, if the refusal names a time.
    pub fn retry_after(&self) -> Option<Duration> {
        match *self {
            Self::QueueFull { retry_after }
            | Self::TooManyLogins { retry_after }
            | Self::Maintenance { retry_after, .. }
            | Self::TooSoon { retry_after, .. }
            | Self::Penalty { retry_after, .. } => Some(retry_after),
            Self::Banned { retry_after, .. } => retry_after,
            _ => None,
        }
    }

    pub fn account_deleted() -> Self {
        Self::Kicked("the account is deleted".into())
    }

    pub fn in_match(player: PlayerId) -> Self {
        Self::InMatch(format!("player {player} is in a match or a ready check"))
    }

    pub fn penalty(player: PlayerId, retry_after: Duration) -> Self {
        let seconds = retry_after.as_millis().div_ceil(1000);
        let message = format!("player {player} dodged a match, and may search in {seconds} s");
        Self::Penalty { message, retry_after }
    }
}

impl From<muster_matching::Refusal> for Refusal {
    fn from(refusal: muster_matching::Refusal) -> Self {
        use muster_matching::Refusal::{Full, NoModes, TooMany, UnknownMode};
        let message = refusal.to_string();
        match refusal {
            UnknownMode(_) => Self::NotFound(message),
            NoModes | TooMany(_) => Self::Invalid(message),
            Full => Self::Unavailable(message.into()),
            _ => Self::TicketUnplayable(message),
        }
    }
}

impl From<muster_admission::Refusal> for Refusal {
    fn from(refusal: muster_admission::Refusal) -> Self {
        match refusal {
            muster_admission::Refusal::QueueFull { retry_after } => Self::QueueFull { retry_after },
            muster_admission::Refusal::TooLarge => Self::DemandTooLarge,
        }
    }
}
