//! The streams between clients and game servers.

use muster_client_core::Id;
use muster_game::Seat;
use muster_messages::channel::Channel;
use muster_model::play::PlayItem;
use muster_model::{Refusal, SessionId, SessionItem};
use muster_types::{MatchId, Time};

use crate::tokens::session_of;

/// What a server sends on a stream.
pub(crate) enum Item {
    Session(Box<SessionItem>),
    Play(PlayItem),
    End(Option<Refusal>),
}

/// One of a bot's calls or streams that is under way.
#[derive(Clone, Copy)]
pub(crate) struct Exchange {
    pub(crate) bot: usize,
    /// The bot's core knows it by this id.
    pub(crate) id: Id,
    /// A unary call has none, and nor has a QUIC connection.
    pub(crate) stream: Option<Stream>,
}

/// What is on a stream arrives in order, or the stream breaks.
#[derive(Clone, Copy)]
pub(crate) struct Stream {
    pub(crate) server: usize,
    /// The server was in this life when the stream was opened.
    pub(crate) life: u32,
    pub(crate) session: SessionId,
    /// A play stream is for this match, and for the seat that the server has found.
    pub(crate) play: Option<(MatchId, Option<Seat>)>,
    /// It has lost something, and the client is yet to notice.
    pub(crate) is_broken: bool,
}

impl Stream {
    pub(crate) fn to(server: usize, life: u32, token: &str) -> Self {
        Self { server, life, session: session_of(token), play: None, is_broken: false }
    }
}

/// A game server's end of a QUIC connection.
pub(crate) struct QuicEnd {
    pub(crate) bot: usize,
    pub(crate) server: usize,
    pub(crate) life: u32,
    pub(crate) channel: Channel,
    /// This is the number of its call, and that call's stream, once it has begun.
    pub(crate) call: Option<(u64, Stream)>,
    pub(crate) heard: Time,
    pub(crate) alarm: Option<Time>,
}

/// A packet goes up from a bot, or down to it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Direction {
    Up,
    Down,
}
