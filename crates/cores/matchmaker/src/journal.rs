//! The leader's writes, and the effects that must not be seen before those are stored.

use std::collections::VecDeque;

use muster_records::Change;

use crate::activity::Counters;

/// With this many effects held back, the store is not keeping up, and requests are refused.
const MAX_HELD: usize = 65_536;

/// One commit is under way at a time, and the next takes all that has gathered meanwhile.
pub(crate) struct Journal<E> {
    changes: Vec<Change>,
    /// The next commit is made even if it has no changes.
    must_commit: bool,
    held: Vec<E>,
    /// These effects wait for the commit that is under way, if one is.
    committing: Option<Vec<E>>,
    released: VecDeque<E>,
    pub(crate) counters: Counters,
    feed_entries: u64,
}

pub(crate) enum Output<E> {
    /// The caller stores the changes, and then calls [`Journal::committed`].
    Commit(Vec<Change>),
    Effect(E),
}

impl<E> Journal<E> {
    pub(crate) fn new(counters: Counters) -> Self {
        Self {
            changes: Vec::new(),
            must_commit: false,
            held: Vec::new(),
            committing: None,
            released: VecDeque::new(),
            counters,
            feed_entries: 0,
        }
    }

    pub(crate) fn write(&mut self, change: Change) {
        self.counters.count(&change);
        self.feed_entries += u64::from(matches!(
            change,
            Change::PutMatch { .. }
                | Change::EndPlay(_)
                | Change::EndMatch { .. }
                | Change::Correct { .. }
                | Change::Void { .. }
        ));
        self.changes.push(change);
    }

    /// Holds effects back until the store has confirmed that this is still the leader.
    ///
    /// A leader whose lease was cut short by a step of the store's clock knows nothing of what the next
    /// one has made. So it must ask before it tells anyone that a ticket or a match does not exist.
    pub(crate) fn confirm_lease(&mut self) {
        self.must_commit = true;
    }

    /// Lets an effect out once everything written so far is stored.
    pub(crate) fn hold(&mut self, effect: E) {
        self.held.push(effect);
    }

    /// Gives a number that rises with each change that may add to the feed.
    pub(crate) fn feed_entries(&self) -> u64 {
        self.feed_entries
    }

    pub(crate) fn is_full(&self) -> bool {
        self.held.len() >= MAX_HELD
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.committing.is_none() && self.released.is_empty()
    }

    pub(crate) fn poll(&mut self) -> Option<Output<E>> {
        if self.is_idle() && self.changes.is_empty() && !self.must_commit {
            self.released.extend(self.held.drain(..));
        } else if self.is_idle() {
            self.must_commit = false;
            self.committing = Some(std::mem::take(&mut self.held));
            return Some(Output::Commit(std::mem::take(&mut self.changes)));
        }
        self.released.pop_front().map(Output::Effect)
    }

    pub(crate) fn committed(&mut self) {
        self.released.extend(self.committing.take().unwrap_or_default());
    }
}
