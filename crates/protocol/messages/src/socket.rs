//! The envelopes in which a WebSocket or a QUIC connection carries calls.

use std::time::Duration;

use prost::Message;
use prost::bytes::Bytes;

use crate::Error;
use crate::v1::{self, client_message, server_message};

/// A players' listener takes WebSockets at this path.
pub const SOCKET_PATH: &str = "/socket";
/// A player's request may have this many bytes, on any transport.
pub const LARGEST_REQUEST: usize = 128 << 10;
/// A client takes a response of this many bytes.
pub const LARGEST_RESPONSE: usize = 64 << 20;
/// An end with this number is that of every call.
pub const ALL_CALLS: u64 = 0;

/// One response of a call, its clean end, or its failure.
pub type Received = Result<Option<Bytes>, Error>;

/// Gives the path at which a gateway, whose name is empty, or a game server takes WebSockets.
pub fn path(server: &str) -> String {
    if server.is_empty() { SOCKET_PATH.into() } else { format!("{SOCKET_PATH}/{server}") }
}

/// A server might not read a larger request, and would then end the socket's other calls too.
pub fn check_size(request: &[u8]) -> Result<(), Error> {
    let cause = format_args!("a message is too large: the limit is {LARGEST_REQUEST} bytes");
    let fits = request.len() <= LARGEST_REQUEST;
    fits.then_some(()).ok_or_else(|| Error::new(v1::Reason::InvalidRequest, cause))
}

/// Says whether a server's message holds a response that may be lost. Such a one has only field 15.
pub fn is_unreliable(message: &Bytes) -> bool {
    const FIELD_15: u8 = 15 << 3 | 2;
    matches!(read_answer(message.clone()), Ok(Some((_, Ok(Some(response))))) if response.first() == Some(&FIELD_15))
}

pub fn start(call: u64, method: &str, token: Option<&str>, request: Bytes) -> Bytes {
    let start =
        v1::StartCall { method: method.into(), token: token.unwrap_or_default().into(), request };
    from_client(call, client_message::Kind::Start(start))
}

pub fn request(call: u64, request: Bytes) -> Bytes {
    from_client(call, client_message::Kind::Request(request))
}

pub fn cancel(call: u64) -> Bytes {
    from_client(call, client_message::Kind::Cancel(v1::CancelCall {}))
}

fn from_client(call: u64, kind: client_message::Kind) -> Bytes {
    v1::ClientMessage { call, kind: Some(kind) }.encode_to_vec().into()
}

pub fn answer(call: u64, answer: Received) -> Bytes {
    let kind = match answer {
        Ok(Some(response)) => server_message::Kind::Response(response),
        end => server_message::Kind::End(v1::EndOfCall { error: end.err().map(Into::into) }),
    };
    v1::ServerMessage { call, kind: Some(kind) }.encode_to_vec().into()
}

/// Gives a server's message with its call, or `None` for a kind that this version does not know.
pub fn read_answer(message: Bytes) -> Result<Option<(u64, Received)>, Error> {
    let v1::ServerMessage { call, kind } =
        v1::ServerMessage::decode(message).map_err(|_| Error::malformed("message"))?;
    let read = |kind| match kind {
        server_message::Kind::Response(response) => Ok(Some(response)),
        server_message::Kind::End(v1::EndOfCall { error: None }) => Ok(None),
        server_message::Kind::End(v1::EndOfCall { error: Some(error) }) => {
            let delay = error.retry_after_ms.map(Duration::from_millis);
            Err(Error::new(error.reason(), error.message).retrying_after(delay))
        }
    };
    Ok(kind.map(|kind| (call, read(kind))))
}
