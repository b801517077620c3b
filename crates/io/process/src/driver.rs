//! Runs a state machine on one task, behind a bounded channel.

use std::pin::{Pin, pin};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, UNIX_EPOCH};

use muster_model::{Machine, Refusal, Reply, Step};
use muster_types::Time;
use tokio::runtime::Handle;
use tokio::sync::mpsc::error::TrySendError;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

/// At this many waiting inputs, senders wait.
const CAPACITY: usize = 4096;
/// This many inputs are handled before the machine's deadline and effects get their turn.
const BATCH: usize = 256;
const GONE: Refusal = Refusal::unavailable("the server is stopping, or has lost its lease");

/// A sender awaits this before its next input, because the machine is behind.
pub type Wait = Pin<Box<dyn Future<Output = ()> + Send>>;

/// This is a whole second of the wall clock, so that what servers do periodically can coincide.
static ORIGIN: LazyLock<Instant> = LazyLock::new(|| {
    let (now, wall_clock) = (Instant::now(), UNIX_EPOCH.elapsed().unwrap_or_default());
    now.checked_sub(Duration::from_nanos(wall_clock.subsec_nanos().into())).unwrap_or(now)
});

/// Reads this process's monotonic clock.
pub fn now() -> Time {
    Time::ZERO + ORIGIN.elapsed()
}

/// Gives the instant at which [`now`] reads this time.
pub fn instant_of(time: Time) -> Instant {
    *ORIGIN + time.since(Time::ZERO)
}

pub fn mailbox<M: Machine>() -> (Mailbox<M>, Inbox<M>) {
    let (sender, steps) = mpsc::channel(CAPACITY);
    let deferred = Arc::new(Deferred(Mutex::default()));
    let inbox = Inbox { steps, deferred: deferred.clone() };
    (Mailbox { steps: sender, deferred, runtime: Handle::current() }, inbox)
}

/// Inputs that wait for the machine's next turn, each with the time at which it came.
struct Deferred<M>(Mutex<Vec<(Time, Step<M>)>>);

impl<M> Deferred<M> {
    fn lock(&self) -> MutexGuard<'_, Vec<(Time, Step<M>)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn add(&self, step: Step<M>) -> usize {
        let mut steps = self.lock();
        steps.push((now(), step));
        steps.len()
    }

    /// Returns the current time. The clock is read under the lock, so that no later input is older.
    fn take(&self, into: &mut Vec<(Time, Step<M>)>) -> Time {
        let mut steps = self.lock();
        std::mem::swap(&mut *steps, into);
        now()
    }
}

/// A handle to a running machine.
pub struct Mailbox<M> {
    steps: mpsc::Sender<Step<M>>,
    deferred: Arc<Deferred<M>>,
    runtime: Handle,
}

impl<M> Clone for Mailbox<M> {
    fn clone(&self) -> Self {
        let Self { steps, deferred, runtime } = self;
        Self { steps: steps.clone(), deferred: deferred.clone(), runtime: runtime.clone() }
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

    /// Works like [`tell`](Self::tell), and gives a future only if the caller has to wait.
    pub fn pass(&self, step: impl FnOnce(&mut M, Time) + Send + 'static) -> Option<Wait> {
        let Err(TrySendError::Full(step)) = self.steps.try_send(Box::new(step)) else {
            return None;
        };
        let steps = self.steps.clone();
        Some(Box::pin(async move { _ = steps.send(step).await }))
    }

    /// Leaves an input for the machine's next turn, without waking it. It is then handled before all
    /// others, at the time at which it came. This costs far less than a turn for each input.
    pub fn defer(&self, step: impl FnOnce(&mut M, Time) + Send + 'static) -> Option<Wait> {
        if self.deferred.add(Box::new(step)) < BATCH {
            return None;
        }
        let mailbox = self.clone();
        Some(Box::pin(async move {
            // A machine that is gone takes no more turns.
            if mailbox.wait(|_, _| ()).await.is_err() {
                mailbox.deferred.lock().clear();
            }
        }))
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

    /// Wraps [`resume`](Self::resume) for another thread to call.
    pub fn resumer(&self) -> impl FnOnce(Step<M>) + Send + use<M> {
        let mailbox = self.clone();
        move |step| mailbox.resume(step)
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

pub struct Inbox<M> {
    steps: mpsc::Receiver<Step<M>>,
    deferred: Arc<Deferred<M>>,
}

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
        let mut deferred = Vec::new();
        loop {
            let now = self.deferred.take(&mut deferred);
            deferred.drain(..).for_each(|(came, step)| step(machine, came));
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
            let deadline = instant_of(deadline);
            if alarm.deadline() != deadline {
                alarm.as_mut().reset(deadline);
            }
            tokio::select! {
                biased;
                () = &mut stopped => return,
                1.. = self.steps.recv_many(&mut steps, BATCH) => {}
                () = &mut alarm => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DEADLINE: Duration = Duration::from_millis(50);

    /// Notes its inputs, and is done at its deadline.
    struct Diary {
        entries: Vec<(usize, Time)>,
        deadline: Time,
        woke: Option<Time>,
    }

    impl Machine for Diary {
        type Effect = ();

        fn next_deadline(&self) -> Option<Time> {
            Some(self.deadline)
        }

        fn wake(&mut self, now: Time) {
            self.woke = Some(now);
        }

        fn poll_effect(&mut self, _: Time) -> Option<()> {
            None
        }

        fn is_done(&self) -> bool {
            self.woke.is_some()
        }
    }

    #[tokio::test]
    async fn deferred_inputs_keep_their_order_and_their_times_and_have_a_bound() {
        let (mailbox, inbox) = mailbox::<Diary>();
        let mut diary = Diary { entries: Vec::new(), deadline: now() + 100 * DEADLINE, woke: None };
        let (stop, mut spans) = (CancellationToken::new(), Vec::new());
        let write = async {
            for number in 0..3 * BATCH + 10 {
                let before = now();
                if let Some(turn) =
                    mailbox.defer(move |diary, came| diary.entries.push((number, came)))
                {
                    turn.await;
                }
                spans.push(before..=now());
                assert!(mailbox.deferred.lock().len() < BATCH);
            }
            tokio::time::sleep(DEADLINE).await;
            mailbox.tell(|diary, now| diary.deadline = now).await.unwrap();
        };
        tokio::join!(write, inbox.drive(&mut diary, &stop, |()| {}));
        assert!(diary.entries.iter().map(|&(number, _)| number).eq(0..spans.len()));
        assert!(diary.entries.iter().all(|(number, came)| spans[*number].contains(came)));
    }
}
