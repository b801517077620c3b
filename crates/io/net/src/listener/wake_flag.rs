//! Lets a task that waits for several things poll only the one that woke it.
//!
//! A server's memory is cold by the time a connection has its next turn, so polling what has no news
//! would cost as much as the work itself.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};

#[derive(Default)]
pub(super) struct WakeFlag(Option<Arc<Flag>>);

struct Flag {
    is_set: AtomicBool,
    task: Waker,
}

impl WakeFlag {
    /// Calls `poll`, unless it was pending last time and has woken nothing since.
    pub(super) fn poll<T>(
        &mut self,
        context: &Context<'_>,
        poll: impl FnOnce(&mut Context<'_>) -> Poll<T>,
    ) -> Poll<T> {
        self.0.take_if(|flag| !flag.task.will_wake(context.waker()));
        let new = || Arc::new(Flag { is_set: true.into(), task: context.waker().clone() });
        let flag = self.0.get_or_insert_with(new);
        if !flag.is_set.swap(false, Ordering::AcqRel) {
            return Poll::Pending;
        }
        let outcome = poll(&mut Context::from_waker(&flag.clone().into()));
        if outcome.is_ready() {
            flag.is_set.store(true, Ordering::Release);
        }
        outcome
    }
}

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.is_set.store(true, Ordering::Release);
        self.task.wake_by_ref();
    }
}
