//! Requests that must wait for something to be read from the store: players, and the feed.

use std::time::Duration;

use muster_model::{Refusal, Reply};
use muster_records::{Query, Store};
use muster_types::Time;

use super::state::{AfterLookup, Leader};
use crate::backend::feed::{FeedReader, read_page};
use crate::backend::{FeedView, PlayerRef};
use crate::lookups::{Found, IfNew, Lookup, Wanted};

const LONGEST_WAIT: Duration = Duration::from_secs(10);
const MAX_FEED_READERS: usize = 256;

impl Leader {
    /// Reads players, and then goes on with a request.
    pub(super) fn look_up<T: Send + 'static>(
        &mut self,
        wanted: Vec<(PlayerRef, IfNew)>,
        reply: Reply<T>,
        then: impl FnOnce(&mut Self, Time, &Found, Reply<T>) + Send + 'static,
    ) {
        if self.lookups.is_full() {
            return self.answer(reply, Err(Refusal::OVERLOADED));
        }
        let then: AfterLookup = Box::new(|leader, now, found| match found {
            Ok(found) => then(leader, now, found, reply),
            Err(refusal) => leader.answer(reply, Err(refusal)),
        });
        self.lookups.push(Lookup { wanted, then });
    }

    pub(super) fn start_lookups(&mut self, now: Time) -> Option<Query<Self>> {
        let (batch, mark) = self.lookups.begin_batch(now)?;
        let wanted = Wanted::by(&batch, &mut self.rng);
        let timeout = self.settings.timing.server_timeout;
        let read = move |store: &mut dyn Store| {
            let found = wanted.read(store)?;
            // A player's server may have registered since the leader last looked.
            let directory = found.names_a_server().then(|| store.directory(timeout)).transpose()?;
            Ok((found, directory))
        };
        Some(Query::new(read, move |leader: &mut Self, now, read| {
            leader.lookups.end_batch(now);
            if let Ok((_, Some(directory))) = &read {
                leader.follow_directory(now, directory);
            }
            for lookup in batch {
                match &read {
                    Ok((found, _)) => {
                        if let Some(then) = leader.lookups.finish(lookup, mark, found) {
                            then(leader, now, Ok(found));
                        }
                    }
                    Err(refusal) => (lookup.then)(leader, now, Err(refusal.clone())),
                }
            }
        }))
    }

    pub(crate) fn read_feed(&mut self, after: u64, reply: Reply<FeedView>) {
        let written = self.journal.feed_entries();
        self.query(
            move |store| read_page(store, after),
            move |leader, since, page| {
                let outcome = match page {
                    Ok(Some(page)) if page.next != after => Ok(page),
                    Ok(Some(_)) if leader.feed_readers.len() < MAX_FEED_READERS => {
                        return leader.feed_readers.push(FeedReader {
                            after,
                            written,
                            since,
                            reply,
                        });
                    }
                    Ok(Some(_)) => {
                        Err(Refusal::LimitExceeded("the feed has too many readers".into()))
                    }
                    Ok(None) => {
                        Err(Refusal::Invalid("after: the feed has no such position".into()))
                    }
                    Err(refusal) => Err(refusal),
                };
                leader.answer(reply, outcome);
            },
        );
    }

    pub(super) fn answer_feed_readers(&mut self, now: Time) {
        for reader in std::mem::take(&mut self.feed_readers) {
            if reader.written != self.journal.feed_entries() {
                self.read_feed(reader.after, reader.reply);
            } else if now.since(reader.since) >= LONGEST_WAIT {
                self.answer(
                    reader.reply,
                    Ok(FeedView { next: reader.after, ..FeedView::default() }),
                );
            } else {
                self.feed_readers.push(reader);
            }
        }
    }
}
