//! Ends a call whose credential is revoked while it is open.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};

use axum::body::{Body, Bytes, HttpBody};
use axum::http::{HeaderMap, Response};
use futures_util::future::BoxFuture;
use http_body::Frame;
use muster_model::Refusal;
use tonic::Status;

use super::wake_flag::WakeFlag;

/// A slot in which the code that checks a call's credential says when that credential ends.
#[derive(Default)]
pub(super) struct Revocation(Mutex<Option<BoxFuture<'static, ()>>>);

impl Revocation {
    pub(super) fn set(&self, revoked: BoxFuture<'static, ()>) {
        *self.slot() = Some(revoked);
    }

    /// Waits for the start of a call's answer, unless its credential ends first.
    pub(super) async fn race<T>(&self, call: impl Future<Output = T>) -> Option<T> {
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
    pub(super) async fn enforce(
        &self,
        call: impl Future<Output = Response<Body>>,
    ) -> Response<Body> {
        let Some(response) = self.race(call).await else { return revoked_status().into_http() };
        match self.take() {
            Revoked { future: None, .. } => response,
            revoked => response.map(|body| Body::new(Revocable(Some((body, revoked))))),
        }
    }

    /// Gives what ends a call that has begun to answer.
    pub(super) fn take(&self) -> Revoked {
        Revoked { future: self.slot().take(), woke: WakeFlag::default() }
    }

    fn slot(&self) -> MutexGuard<'_, Option<BoxFuture<'static, ()>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) struct Revoked {
    future: Option<BoxFuture<'static, ()>>,
    woke: WakeFlag,
}

impl Revoked {
    /// Once this has said yes, it must not be asked again.
    pub(super) fn has_happened(&mut self, context: &Context<'_>) -> bool {
        let Self { future: Some(future), woke } = self else { return false };
        woke.poll(context, |context| future.as_mut().poll(context)).is_ready()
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
        let frame = if revoked.has_happened(context) {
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
