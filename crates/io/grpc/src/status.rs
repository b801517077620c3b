//! The one place where errors become gRPC statuses, and back.

use std::collections::HashMap;
use std::error::Error as _;
use std::time::Duration;

use muster_messages::Error;
use muster_messages::v1::Reason;
use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

const DOMAIN: &str = "muster";

/// The status has the reason's code, with the reason and the delay as details.
pub fn status_of(error: &Error) -> Status {
    let reason = error.reason();
    let mut details = ErrorDetails::with_error_info(reason.as_str_name(), DOMAIN, HashMap::new());
    if error.retry_after().is_some() {
        details.set_retry_info(error.retry_after());
    }
    Status::with_error_details(code(reason), error.to_string(), details)
}

pub fn error_of(status: &Status) -> Error {
    // Only a status that was made on this side, from a broken connection, has a source.
    if let Some(root) = std::iter::successors(status.source(), |&cause| cause.source()).last() {
        return Error::unreachable(root);
    }
    let reason = match (reason_of(status), status.code()) {
        (
            Reason::Unspecified,
            Code::Unavailable | Code::Unknown | Code::Internal | Code::Cancelled,
        ) => Reason::Unavailable,
        (reason, _) => reason,
    };
    let message = Some(status.message()).filter(|message| !message.is_empty());
    let message = message.unwrap_or(status.code().description());
    Error::new(reason, message).retrying_after(retry_delay_of(status))
}

/// Returns [`Reason::Unspecified`] if the status is not Muster's, as when the connection failed.
pub fn reason_of(status: &Status) -> Reason {
    let info = status.get_details_error_info().filter(|info| info.domain == DOMAIN);
    info.and_then(|info| Reason::from_str_name(&info.reason)).unwrap_or_default()
}

pub fn retry_delay_of(status: &Status) -> Option<Duration> {
    status.get_details_retry_info()?.retry_delay
}

fn code(reason: Reason) -> Code {
    match reason {
        Reason::Unspecified => Code::Unknown,
        Reason::InvalidRequest => Code::InvalidArgument,
        Reason::InvalidToken | Reason::WrongCredentials | Reason::RecentLoginRequired => {
            Code::Unauthenticated
        }
        Reason::NameTaken | Reason::IdentityTaken => Code::AlreadyExists,
        Reason::Unavailable | Reason::Maintenance => Code::Unavailable,
        Reason::QueueFull | Reason::LimitExceeded | Reason::TooManyLogins | Reason::TooSoon => {
            Code::ResourceExhausted
        }
        Reason::SessionUnknown | Reason::SessionExpired | Reason::NotFound => Code::NotFound,
        Reason::Superseded | Reason::Kicked | Reason::Idle => Code::Aborted,
        Reason::NotPartyLeader | Reason::NotInThisMode | Reason::Banned | Reason::Forbidden => {
            Code::PermissionDenied
        }
        Reason::UnsupportedVersion
        | Reason::UpdateRequired
        | Reason::DemandTooLarge
        | Reason::NotAdmitted
        | Reason::InMatch
        | Reason::PartyFull
        | Reason::TicketUnplayable
        | Reason::LastIdentity
        | Reason::NoPlace
        | Reason::NotReady
        | Reason::Penalty => Code::FailedPrecondition,
    }
}
