//! Serves calls on a socket: any connection that carries whole messages, in order.

mod calls;

use std::future::poll_fn;
use std::pin::pin;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use muster_messages::Error;
use muster_messages::socket::{self, ALL_CALLS, LARGEST_REQUEST};
use muster_messages::v1::Reason;
use tokio::time::{sleep, timeout};

use self::calls::Calls;
use super::caller::Head;
use super::gate::Gate;

/// A larger message is not read, and so ends the socket. One up to this size ends only its call.
pub(super) const LARGEST_MESSAGE: usize = 2 * LARGEST_REQUEST;
/// A client has this long to take the last messages.
const FAREWELL: Duration = Duration::from_secs(2);

/// A transport's side of a socket. An error means that nothing more can be read.
pub trait Pipe: Send {
    fn poll_receive(&mut self, context: &mut Context<'_>) -> Poll<Result<Bytes, Error>>;

    /// Says when there is room to [`send`](Self::send) a message.
    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Error>>;

    fn send(&mut self, message: Bytes) -> Result<(), Error>;

    /// Sends what it can without waiting, and has the task woken when it can send more.
    fn flush(&mut self, context: &mut Context<'_>) -> Result<(), Error>;

    /// Waits until the other side has all that was sent, and closes.
    fn close(&mut self) -> impl Future<Output = ()> + Send;
}

pub(super) fn too_large(limit: usize) -> Error {
    Error::new(
        Reason::InvalidRequest,
        format!("a message is too large: the limit is {limit} bytes"),
    )
}

/// Serves a socket until it closes, or until it turns out not to authenticate.
pub(super) async fn serve(pipe: &mut impl Pipe, gate: Gate, head: Head) {
    let caller = gate.caller.clone();
    let mut calls = Calls::new(gate, head);
    let unauthenticated = async {
        Box::pin(sleep(caller.patience())).await;
        if caller.slot.is_authenticated() {
            std::future::pending::<()>().await;
        }
        Error::unavailable("no call has succeeded in time")
    };
    let stop = caller.site.stop.child_token();
    let mut stopped = pin!(stop.cancelled());
    let carrying = poll_fn(|context| match carry(pipe, &mut calls, context) {
        Err(error) => Poll::Ready(error),
        // The calls that are under way end first.
        Ok(()) if calls.is_empty() => {
            stopped.as_mut().poll(context).map(|()| Error::unavailable("the server is stopping"))
        }
        Ok(()) => Poll::Pending,
    });
    let cause = tokio::select! {
        biased;
        cause = carrying => cause,
        cause = unauthenticated => cause,
    };
    drop(calls);
    let farewell = async {
        if poll_fn(|context| pipe.poll_ready(context)).await.is_ok() {
            _ = pipe.send(socket::answer(ALL_CALLS, Err(cause)));
        }
        pipe.close().await;
    };
    _ = Box::pin(timeout(FAREWELL, farewell)).await;
}

/// Passes messages both ways until each way has to wait.
fn carry(pipe: &mut impl Pipe, calls: &mut Calls, context: &mut Context<'_>) -> Result<(), Error> {
    loop {
        let mut is_held_up = true;
        while calls.is_ready(context) {
            let Poll::Ready(message) = pipe.poll_receive(context)? else {
                is_held_up = false;
                break;
            };
            calls.receive(message)?;
        }
        while pipe.poll_ready(context)?.is_ready()
            && let Poll::Ready(message) = calls.poll_answer(context)
        {
            pipe.send(message)?;
        }
        if !is_held_up || !calls.is_ready(context) {
            return pipe.flush(context);
        }
    }
}
