//! The streams to clients, by the ids that the machines know them by.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::{Context, Poll};

use dashmap::DashMap;
use muster_cluster::{Refusal, StreamId};
use muster_runtime::wire::to_status;
use tokio::sync::mpsc;
use tokio_stream::Stream;
use tonic::Status;

/// A client that falls so many messages behind its connection's buffers is cut off, so that it never
/// slows the others. It is room for all the frames that follow a long stall between mirrors.
const BACKLOG: usize = 4096;

/// Boxed, because a channel allocates room for 32 items at a time.
type Item<T> = Result<Box<T>, Box<Refusal>>;
type Senders<T> = DashMap<StreamId, mpsc::Sender<Item<T>>>;

pub(crate) struct Outlets<T> {
    senders: Arc<Senders<T>>,
    opened: AtomicU64,
}

impl<T> Default for Outlets<T> {
    fn default() -> Self {
        Self { senders: Arc::default(), opened: AtomicU64::new(0) }
    }
}

impl<T: Send + 'static> Outlets<T> {
    /// Opens a response stream. `on_drop` runs when it is gone, for whatever reason.
    pub(crate) fn open<M>(
        &self,
        encode: fn(T) -> M,
        on_drop: impl FnOnce(StreamId) + Send + 'static,
    ) -> Outlet<T, M> {
        let id = StreamId(self.opened.fetch_add(1, Ordering::Relaxed));
        let (sender, items) = mpsc::channel(BACKLOG);
        self.senders.insert(id, sender);
        Outlet {
            id,
            items,
            encode,
            senders: self.senders.clone(),
            on_drop: Some(Box::new(on_drop)),
        }
    }

    pub(crate) fn send(&self, id: StreamId, item: Box<T>) {
        // The last place is kept for saying why the stream ends.
        let has_room =
            |sender: &mpsc::Sender<_>| sender.capacity() > 1 && sender.try_send(Ok(item)).is_ok();
        let sent = self.senders.get(&id).is_none_or(|sender| has_room(&sender));
        if !sent {
            self.close(
                id,
                Some(Refusal::LimitExceeded("the client does not read its stream".into())),
            );
        }
    }

    pub(crate) fn close(&self, id: StreamId, cause: Option<Refusal>) {
        if let (Some((_, sender)), Some(cause)) = (self.senders.remove(&id), cause) {
            _ = sender.try_send(Err(cause.into()));
        }
    }

    pub(crate) fn close_all(&self, cause: &Refusal) {
        self.senders.retain(|_, sender| {
            _ = sender.try_send(Err(cause.clone().into()));
            false
        });
    }
}

pub(crate) struct Outlet<T, M> {
    pub(crate) id: StreamId,
    items: mpsc::Receiver<Item<T>>,
    encode: fn(T) -> M,
    senders: Arc<Senders<T>>,
    on_drop: Option<Box<dyn FnOnce(StreamId) + Send>>,
}

impl<T, M> Stream for Outlet<T, M> {
    type Item = Result<M, Status>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let encode = self.encode;
        let convert =
            |item: Item<T>| item.map(|item| encode(*item)).map_err(|cause| to_status(&cause));
        self.items.poll_recv(context).map(|item| item.map(convert))
    }
}

impl<T, M> Drop for Outlet<T, M> {
    fn drop(&mut self) {
        self.senders.remove(&self.id);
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
        let outlet = outlets.open(|number: usize| number, |_| {});
        (0..2 * BACKLOG).for_each(|number| outlets.send(outlet.id, number.into()));
        let mut items: Vec<_> = outlet.collect().await;
        assert_eq!(items.pop().unwrap().unwrap_err().code(), tonic::Code::ResourceExhausted);
        assert!(items.into_iter().map(Result::unwrap).eq(0..BACKLOG - 1));
        assert!(outlets.senders.is_empty());
    }
}
