//! Runs a state machine on one task, behind a bounded channel.

use std::pin::pin;
use std::sync::LazyLock;
use std::time::Duration;

use muster_cluster::{Machine, Refusal, Reply, Step};
use muster_types::Time;
use tokio::runtime::Handle;
use tokio::sync::mpsc::error::TrySendError;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

/// At this many waiting inputs, senders wait.
const CAPACITY: usize = 4096;
/// So many inputs are handled before the machine's deadline and effects get their turn.
const BATCH: usize = 256;
const GONE: Refusal = Refusal::unavailable("the server is stopping, or has lost its lease");

static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);

/// This process's monotonic clock.
pub fn now() -> Time {
    Time::ZERO + ORIGIN.elapsed()
}

pub fn mailbox<M: Machine>() -> (Mailbox<M>, Inbox<M>) {
    let (steps, inbox) = mpsc::channel(CAPACITY);
    (Mailbox { steps, runtime: Handle::current() }, Inbox(inbox))
}

/// The way to a running machine.
pub struct Mailbox<M> {
    steps: mpsc::Sender<Step<M>>,
    runtime: Handle,
}

impl<M> Clone for Mailbox<M> {
    fn clone(&self) -> Self {
        Self { steps: self.steps.clone(), runtime: self.runtime.clone() }
    }
}

impl<M: Machine> Mailbox<M> {
    /// Gives the machine an input, and does not wait for it to be handled.
    pub async fn tell(
        &self,
        step: impl FnOnce(&mut M, Time) + Send + 'static,
    ) -> Result<(), Refusal> {
        self.steps.send(Box::new(step)).await.map_err(|_| GONE)
    }

    /// Gives the machine an input that may be lost: it is dropped if the machine is behind.
    pub fn offer(&self, step: impl FnOnce(&mut M, Time) + Send + 'static) {
        _ = self.steps.try_send(Box::new(step));
    }

    /// Gives the machine an input that must not be lost, from code that cannot wait. There is one of
    /// these for each effect or stream, so those bound how many can be pending. When the mailbox is
    /// full, they keep no order.
    pub fn resume(&self, step: Step<M>) {
        if let Err(TrySendError::Full(step)) = self.steps.try_send(step) {
            let steps = self.steps.clone();
            self.runtime.spawn(async move { _ = steps.send(step).await });
        }
    }

    /// [`resume`](Self::resume), for another thread to call.
    pub fn resumer(&self) -> impl FnOnce(Step<M>) + Send + use<M> {
        let mailbox = self.clone();
        move |step| mailbox.resume(step)
    }

    /// Waits until the machine runs no more.
    pub async fn closed(&self) {
        self.steps.closed().await;
    }

    pub fn is_closed(&self) -> bool {
        self.steps.is_closed()
    }

    /// Calls a method, and waits for what it returns.
    pub async fn wait<T: Send + 'static>(
        &self,
        call: impl FnOnce(&mut M, Time) -> T + Send + 'static,
    ) -> Result<T, Refusal> {
        let (reply, answer) = oneshot::channel();
        self.tell(|machine, now| _ = reply.send(call(machine, now))).await?;
        answer.await.map_err(|_| GONE)
    }

    /// Calls a method that answers or refuses at once.
    pub async fn with<T: Send + 'static>(
        &self,
        call: impl FnOnce(&mut M, Time) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        self.wait(call).await?
    }

    /// Calls a method that answers later, through a [`Reply`].
    pub async fn ask<T: Send + 'static>(
        &self,
        call: impl FnOnce(&mut M, Time, Reply<T>) + Send + 'static,
    ) -> Result<T, Refusal> {
        let (reply, answer) = oneshot::channel();
        let reply = Reply::new(|outcome| _ = reply.send(outcome));
        self.tell(|machine, now| call(machine, now, reply)).await?;
        answer.await.unwrap_or(Err(GONE))
    }
}

pub struct Inbox<M>(mpsc::Receiver<Step<M>>);

impl<M: Machine> Inbox<M> {
    /// Runs the machine until it is done or `stop` is cancelled. `perform` must not block.
    pub async fn drive(
        mut self,
        machine: &mut M,
        stop: &CancellationToken,
        mut perform: impl FnMut(M::Effect),
    ) {
        let (mut stopped, mut alarm) = (pin!(stop.cancelled()), pin!(sleep_until(*ORIGIN)));
        let mut steps: Vec<Step<M>> = Vec::new();
        loop {
            let now = now();
            steps.drain(..).for_each(|step| step(machine, now));
            if machine.next_deadline().is_some_and(|deadline| deadline <= now) {
                machine.wake(now);
            }
            while let Some(effect) = machine.poll_effect(now) {
                perform(effect);
            }
            if machine.is_done() {
                return;
            }
            let deadline = machine.next_deadline().unwrap_or(now + Duration::from_hours(1));
            let deadline = *ORIGIN + deadline.since(Time::ZERO);
            if alarm.deadline() != deadline {
                alarm.as_mut().reset(deadline);
            }
            tokio::select! {
                biased;
                () = &mut stopped => return,
                1.. = self.0.recv_many(&mut steps, BATCH) => {}
                () = &mut alarm => {}
            }
        }
    }
}
