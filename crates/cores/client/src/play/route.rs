use std::sync::Arc;

use muster_messages::Error;

use crate::io::Link;

/// The way by which a session can reach a match.
pub(crate) enum Route<'a> {
    Open(&'a Arc<Link>),
    /// The session is between servers, or its new one has yet to be given the match.
    Awaited,
    /// The watched match has its result, and the last of it can still be fetched.
    Ending(&'a Arc<Link>),
    MatchOver,
    SessionOver(&'a Error),
}
