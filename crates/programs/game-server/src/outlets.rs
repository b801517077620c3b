//! The streams to clients, by the ids that the machines know them by.

use std::collections::HashMap;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};

use bytes::Bytes;
use muster_model::{Refusal, StreamId};
use tokio::sync::mpsc;
use tokio_stream::Stream;

/// A client that falls this many messages behind its connection's buffers is cut off, so that it never
/// slows the others. All the frames that follow a long stall between mirrors fit.
const BACKLOG: usize = 4096;
/// An unreliable message is dropped if this many wait before it.
const FRESH: usize = 256;

/// A channel allocates room for 32 items at a time, so a large `T` should be boxed.
type Item<T> = Result<T, Box<Refusal>>;

/// Clones share the streams.
pub(crate) struct Outlets<T>(Arc<Mutex<Senders<T>>>);

struct Senders<T> {
    by_id: HashMap<StreamId, mpsc::Sender<Item<T>>>,
    opened: u64,
}

impl<T> Default for Outlets<T> {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(Senders { by_id: HashMap::new(), opened: 0 })))
    }
}

impl<T> Clone for Outlets<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Outlets<T> {
    fn senders(&self) -> MutexGuard<'_, Senders<T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Opens a response stream. `on_drop` runs when it is gone, for whatever reason.
    pub(crate) fn open(
        &self,
        encode: fn(T) -> Bytes,
        on_drop: impl FnOnce(StreamId) + Send + 'static,
    ) -> Outlet<T> {
        let (sender, items) = mpsc::channel(BACKLOG);
        let mut senders = self.senders();
        senders.opened += 1;
        let id = StreamId(senders.opened);
        senders.by_id.insert(id, sender);
        let on_drop = Box::new(on_drop);
        Outlet { id, items, encode, outlets: self.clone(), on_drop: Some(on_drop) }
    }

    pub(crate) fn send(&self, id: StreamId, item: T) {
        // The last place is kept for saying why the stream ends.
        let has_room =
            |sender: &mpsc::Sender<_>| sender.capacity() > 1 && sender.try_send(Ok(item)).is_ok();
        let sent = self.senders().by_id.get(&id).is_none_or(has_room);
        if !sent {
            let cause = Refusal::LimitExceeded("the client does not read its stream".into());
            self.close(id, Some(cause));
        }
    }

    /// Sends an item that may be lost. A client that is behind has no use for it.
    pub(crate) fn offer(&self, id: StreamId, item: T) {
        if let Some(sender) =
            self.senders().by_id.get(&id).filter(|own| own.capacity() > BACKLOG - FRESH)
        {
            _ = sender.try_send(Ok(item));
        }
    }

    pub(crate) fn close(&self, id: StreamId, cause: Option<Refusal>) {
        if let (Some(sender), Some(cause)) = (self.senders().by_id.remove(&id), cause) {
            _ = sender.try_send(Err(cause.into()));
        }
    }

    pub(crate) fn close_all(&self, cause: &Refusal) {
        for (_, sender) in self.senders().by_id.drain() {
            _ = sender.try_send(Err(cause.clone().into()));
        }
    }
}

pub(crate) struct Outlet<T> {
    pub(crate) id: StreamId,
    items: mpsc::Receiver<Item<T>>,
    encode: fn(T) -> Bytes,
    outlets: Outlets<T>,
    on_drop: Option<Box<dyn FnOnce(StreamId) + Send>>,
}

impl<T> Stream for Outlet<T> {
    type Item = Result<Bytes, Refusal>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let encode = self.encode;
        let convert = |item: Item<T>| item.map(encode).map_err(|cause| *cause);
        self.items.poll_recv(context).map(|item| item.map(convert))
    }
}

impl<T> Drop for Outlet<T> {
    fn drop(&mut self) {
        self.outlets.close(self.id, None);
        if let Some(on_drop) = self.on_drop.take() {
            on_drop(self.id);
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio_stream::StreamExt;

    use super::*;

    #[tokio::test]
    async fn a_client_that_does_not_read_is_cut_off_and_told_why() {
        let outlets = Outlets::default();
        let outlet = outlets.open(|number: usize| number.to_string().into(), |_| {});
        (0..2 * BACKLOG).for_each(|number| outlets.send(outlet.id, number));
        let mut items: Vec<_> = outlet.collect().await;
        assert!(matches!(items.pop(), Some(Err(Refusal::LimitExceeded(_)))));
        assert!(
            items
                .into_iter()
                .map(Result::unwrap)
                .eq((0..BACKLOG - 1).map(|number| number.to_string()))
        );
        assert!(outlets.senders().by_id.is_empty());
    }
}
