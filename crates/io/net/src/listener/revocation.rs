//! Ends a call whose credential is revoked while it is open.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};

use axum::body::{Body, Bytes, HttpBody};
use axum::http::{HeaderMap, Response};
use futures_util::stream;
use http_body::Frame;
use muster_model::Refusal;
use tonic::Status;

use crate::Messages;

type Revoked = Pin<Box<dyn Future<Output = ()> + Send>>;

/// A slot in which the code that checks a call's credential says when that credential ends.
#[derive(Default)]
pub(super) struct Revocation(Mutex<Option<Revoked>>);

impl Revocation {
    pub(super) fn set(&self, revoked: Revoked) {
        *self.slot() = Some(revoked);
    }

    /// Waits for the start of a call's answer, unless its credential ends first.
    async fn race<T>(&self, call: impl Future<Output = T>) -> Option<T> {
        let mut call = pin!(call);
        poll_fn(|context| match call.as_mut().poll(context) {
            Poll::Ready(response) => Poll::Ready(Some(response)),
            Poll::Pending => match self.slot().as_mut() {
                Some(revoked) => revoked.as_mut().poll(context).map(|()| None),
                None => Poll::Pending,
            },
        })
        .await
    }

    /// Runs a call over gRPC, whose end is in the trailers of its body.
    pub(super) async fn enforce_on_body(
        &self,
        call: impl Future<Output = Response<Body>>,
    ) -> Response<Body> {
        let Some(response) = self.race(call).await else { return revoked_status().into_http() };
        match self.slot().take() {
            Some(revoked) => response.map(|body| Body::new(Revocable(Some((body, revoked))))),
            None => response,
        }
    }

    /// Runs a call on a socket, which ends at its first refusal.
    pub(super) async fn enforce(
        &self,
        call: impl Future<Output = Result<Messages, Refusal>>,
    ) -> Result<Messages, Refusal> {
        let mut responses = self.race(call).await.ok_or(Refusal::InvalidToken)??;
        let Some(mut revoked) = self.slot().take() else { return Ok(responses) };
        Ok(Box::pin(stream::poll_fn(move |context| match revoked.as_mut().poll(context) {
            Poll::Ready(()) => Poll::Ready(Some(Err(Refusal::InvalidToken))),
            Poll::Pending => responses.as_mut().poll_next(context),
        })))
    }

    fn slot(&self) -> MutexGuard<'_, Option<Revoked>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn revoked_status() -> Status {
    super::status_for(&Refusal::InvalidToken)
}

/// It is empty once it has given its trailers.
struct Revocable(Option<(Body, Revoked)>);

impl HttpBody for Revocable {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        let Some((body, revoked)) = &mut self.0 else { return Poll::Ready(None) };
        let frame = if revoked.as_mut().poll(context).is_ready() {
            let mut trailers = HeaderMap::new();
            let added = revoked_status().add_header(&mut trailers);
            Some(added.map(|()| Frame::trailers(trailers)).map_err(axum::Error::new))
        } else {
            std::task::ready!(Pin::new(body).poll_frame(context))
        };
        if !matches!(&frame, Some(Ok(frame)) if frame.is_data()) {
            self.0 = None;
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.0.as_ref().is_none_or(|(body, _)| body.is_end_stream())
    }
}
