//! WebSocket as a transport: its handshake, and its binary messages as a socket.

use std::task::{Context, Poll, ready};

use axum::body::Body;
use axum::http::{Request, Response, StatusCode};
use axum::response::IntoResponse;
use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use muster_messages::Error;
use muster_messages::socket::LARGEST_REQUEST;
use muster_messages::v1::Reason;
use tokio::io::AsyncWriteExt;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::server::create_response_with_body;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{self, Message};

use super::caller::{Head, host_of};
use super::gate::Gate;
use super::socket::{self, LARGEST_MESSAGE, Pipe};
use super::web::allows_socket;

/// Most messages are tiny and most sockets idle. The buffer still grows when needed.
const READ_BUFFER: usize = 1024;
const WRITE_BUFFER: usize = 16 << 10;

/// Answers a handshake. The limits refuse calls and not handshakes, whose answers a page cannot read.
pub(super) fn accept(gate: Gate, mut request: Request<Body>) -> Response<Body> {
    let site = gate.caller.site.clone();
    let authority = host_of(&request);
    if !allows_socket(
        &site.web,
        request.headers(),
        authority.as_ref().map_or("", |own| own.as_str()),
    ) {
        return (StatusCode::FORBIDDEN, "this origin is not in web.allowed_origins\n")
            .into_response();
    }
    let response = match create_response_with_body(&request, Body::empty) {
        Ok(response) => response,
        Err(error) => return (StatusCode::BAD_REQUEST, format!("{error}\n")).into_response(),
    };
    let (head, upgrade) = (Head::of(&request), hyper::upgrade::on(&mut request));
    let config = WebSocketConfig::default()
        .read_buffer_size(READ_BUFFER)
        .write_buffer_size(WRITE_BUFFER)
        .max_message_size(Some(LARGEST_MESSAGE))
        .max_frame_size(Some(LARGEST_MESSAGE));
    let opening = Box::pin(async move {
        let stream = TokioIo::new(upgrade.await.ok()?);
        Some(Box::new(WebSocketStream::from_raw_socket(stream, Role::Server, Some(config)).await))
    });
    site.connections.spawn(async move {
        if let Some(mut pipe) = opening.await {
            socket::serve(&mut *pipe, gate, head).await;
        }
    });
    response
}

impl Pipe for WebSocketStream<TokioIo<Upgraded>> {
    fn poll_receive(&mut self, context: &mut Context<'_>) -> Poll<Result<Bytes, Error>> {
        loop {
            return Poll::Ready(match ready!(self.poll_next_unpin(context)) {
                Some(Ok(Message::Binary(message))) => Ok(message),
                Some(Ok(Message::Text(_))) => {
                    Err(Error::new(Reason::InvalidRequest, "messages must be binary, not text"))
                }
                Some(Ok(Message::Close(_))) | None => Err(Error::closed()),
                Some(Ok(_)) => continue,
                Some(Err(error)) => Err(failure(error)),
            });
        }
    }

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Error>> {
        self.poll_ready_unpin(context).map_err(failure)
    }

    fn send(&mut self, message: Bytes) -> Result<(), Error> {
        self.start_send_unpin(Message::Binary(message)).map_err(failure)
    }

    fn flush(&mut self, context: &mut Context<'_>) -> Result<(), Error> {
        _ = self.poll_flush_unpin(context).map_err(failure)?;
        Ok(())
    }

    async fn close(&mut self) {
        _ = SinkExt::close(self).await;
        _ = self.get_mut().shutdown().await;
        // Closing with unread bytes would reset the connection, and the client would lose the cause.
        _ = tokio::io::copy(self.get_mut(), &mut tokio::io::sink()).await;
    }
}

fn failure(error: tungstenite::Error) -> Error {
    match error {
        tungstenite::Error::Capacity(_) => socket::too_large(LARGEST_REQUEST),
        tungstenite::Error::Protocol(_) | tungstenite::Error::Utf8(_) => {
            Error::new(Reason::InvalidRequest, error)
        }
        _ => Error::unavailable(error),
    }
}
