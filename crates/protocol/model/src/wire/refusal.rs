//! The one place where refusals become the errors that a transport carries, and back.

use std::time::Duration;

use muster_messages::Error;
use muster_messages::cluster::v1 as pb;
use muster_messages::v1::Reason;

use super::{Wire, millis};
use crate::Refusal;

impl From<&Refusal> for Error {
    fn from(refusal: &Refusal) -> Self {
        let reason = match refusal {
            Refusal::Invalid(_) => Reason::InvalidRequest,
            Refusal::InvalidToken => Reason::InvalidToken,
            Refusal::WrongCredentials => Reason::WrongCredentials,
            Refusal::NameTaken => Reason::NameTaken,
            Refusal::UnsupportedVersion => Reason::UnsupportedVersion,
            Refusal::Unavailable(_) => Reason::Unavailable,
            Refusal::DemandTooLarge => Reason::DemandTooLarge,
            Refusal::QueueFull { .. } => Reason::QueueFull,
            Refusal::SessionUnknown => Reason::SessionUnknown,
            Refusal::Superseded => Reason::Superseded,
            Refusal::SessionExpired => Reason::SessionExpired,
            Refusal::NotAdmitted => Reason::NotAdmitted,
            Refusal::NotFound(_) => Reason::NotFound,
            Refusal::InMatch(_) => Reason::InMatch,
            Refusal::NotPartyLeader => Reason::NotPartyLeader,
            Refusal::PartyFull => Reason::PartyFull,
            Refusal::TicketUnplayable(_) => Reason::TicketUnplayable,
            Refusal::Penalty { .. } => Reason::Penalty,
            Refusal::LimitExceeded(_) => Reason::LimitExceeded,
            Refusal::TooManyLogins { .. } => Reason::TooManyLogins,
            Refusal::IdentityTaken => Reason::IdentityTaken,
            Refusal::Kicked(_) => Reason::Kicked,
            Refusal::Banned { .. } => Reason::Banned,
            Refusal::Maintenance { .. } => Reason::Maintenance,
            Refusal::UpdateRequired(_) => Reason::UpdateRequired,
            Refusal::Idle(_) => Reason::Idle,
            Refusal::TooSoon { .. } => Reason::TooSoon,
            Refusal::RecentLoginRequired => Reason::RecentLoginRequired,
            Refusal::LastIdentity => Reason::LastIdentity,
            Refusal::NoPlace(_) => Reason::NoPlace,
            Refusal::NotReady(_) => Reason::NotReady,
            Refusal::NotInThisMode(_) => Reason::NotInThisMode,
            Refusal::Forbidden(_) => Reason::Forbidden,
        };
        Self::new(reason, refusal).retrying_after(refusal.retry_after())
    }
}

/// An error without one of Muster's reasons means that the other side was not reached.
impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        let delay = error.retry_after();
        let retry_after = delay.unwrap_or_default();
        match error.reason() {
            Reason::InvalidRequest => Refusal::Invalid(message),
            Reason::InvalidToken => Refusal::InvalidToken,
            Reason::WrongCredentials => Refusal::WrongCredentials,
            Reason::NameTaken => Refusal::NameTaken,
            Reason::UnsupportedVersion => Refusal::UnsupportedVersion,
            Reason::Unavailable | Reason::Unspecified => Refusal::Unavailable(message.into()),
            Reason::DemandTooLarge => Refusal::DemandTooLarge,
            Reason::QueueFull => Refusal::QueueFull { retry_after },
            Reason::SessionUnknown => Refusal::SessionUnknown,
            Reason::Superseded => Refusal::Superseded,
            Reason::SessionExpired => Refusal::SessionExpired,
            Reason::NotAdmitted => Refusal::NotAdmitted,
            Reason::NotFound => Refusal::NotFound(message),
            Reason::InMatch => Refusal::InMatch(message),
            Reason::NotPartyLeader => Refusal::NotPartyLeader,
            Reason::PartyFull => Refusal::PartyFull,
            Reason::TicketUnplayable => Refusal::TicketUnplayable(message),
            Reason::Penalty => Refusal::Penalty { message, retry_after },
            Reason::LimitExceeded => Refusal::LimitExceeded(message.into()),
            Reason::TooManyLogins => Refusal::TooManyLogins { retry_after },
            Reason::IdentityTaken => Refusal::IdentityTaken,
            Reason::Kicked => Refusal::Kicked(message),
            Reason::Banned => Refusal::Banned { message, retry_after: delay },
            Reason::Maintenance => Refusal::Maintenance { message, retry_after },
            Reason::UpdateRequired => Refusal::UpdateRequired(message),
            Reason::Idle => Refusal::Idle(message),
            Reason::TooSoon => Refusal::TooSoon { message, retry_after },
            Reason::RecentLoginRequired => Refusal::RecentLoginRequired,
            Reason::LastIdentity => Refusal::LastIdentity,
            Reason::NoPlace => Refusal::NoPlace(message),
            Reason::NotReady => Refusal::NotReady(message),
            Reason::NotInThisMode => Refusal::NotInThisMode(message),
            Reason::Forbidden => Refusal::Forbidden(message),
        }
    }
}

impl Wire for Refusal {
    type Message = pb::Refusal;

    fn to_wire(&self) -> pb::Refusal {
        pb::Refusal {
            reason: Error::from(self).reason().into(),
            message: self.to_string(),
            retry_after_ms: self.retry_after().map(millis),
        }
    }

    fn from_wire(refusal: pb::Refusal) -> Result<Self, Refusal> {
        let retry_after = refusal.retry_after_ms.map(Duration::from_millis);
        Ok(Error::new(refusal.reason(), refusal.message).retrying_after(retry_after).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_reason_passes_through_a_server_unchanged() {
        for reason in (1..).map_while(|number| Reason::try_from(number).ok()) {
            let error = Error::new(reason, "why").retrying_after(Some(Duration::from_secs(3)));
            let refusal = Refusal::from(error);
            let passed_on = Error::from(&refusal);
            assert_eq!(passed_on.reason(), reason);
            assert_eq!(Refusal::from(passed_on), refusal);
        }
    }
}
