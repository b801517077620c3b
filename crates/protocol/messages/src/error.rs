use std::time::Duration;

use crate::v1::{CallError, Reason};

/// A refusal by the cluster, or a failure to reach it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    reason: Reason,
    message: String,
    retry_after: Option<Duration>,
}

impl Error {
    #[doc(hidden)]
    pub fn new(reason: Reason, message: impl ToString) -> Self {
        Self { reason, message: message.to_string(), retry_after: None }
    }

    #[doc(hidden)]
    pub fn unavailable(message: impl ToString) -> Self {
        Self::new(Reason::Unavailable, message)
    }

    #[doc(hidden)]
    pub fn unreachable(cause: impl std::fmt::Display) -> Self {
        Self::unavailable(format_args!("a server cannot be reached: {cause}"))
    }

    #[doc(hidden)]
    pub fn malformed(what: &str) -> Self {
        Self::new(Reason::Unspecified, format!("the server sent no valid {what}"))
    }

    #[doc(hidden)]
    pub fn closed() -> Self {
        Self::unavailable("the server closed the stream")
    }

    #[doc(hidden)]
    pub fn unanswered() -> Self {
        Self::unavailable("the server does not answer")
    }

    #[doc(hidden)]
    pub fn session_over() -> Self {
        Self::new(Reason::SessionUnknown, "the session is over")
    }

    #[doc(hidden)]
    #[must_use]
    pub fn retrying_after(self, retry_after: Option<Duration>) -> Self {
        Self { retry_after, ..self }
    }

    /// A connection that failed counts as [`Reason::Unavailable`].
    pub fn reason(&self) -> Reason {
        self.reason
    }

    /// Says how long to wait before trying again, if the server named a time.
    pub fn retry_after(&self) -> Option<Duration> {
        self.retry_after
    }
}

#[doc(hidden)]
impl From<Error> for CallError {
    fn from(Error { reason, message, retry_after }: Error) -> Self {
        let retry_after_ms = retry_after.map(|delay| delay.as_micros().div_ceil(1000) as u64);
        Self { reason: reason.into(), message, retry_after_ms }
    }
}
