//! One stream to each other game server, for the batches of all the matches that the two share.
//!
//! A link promises nothing: mirrors send again whatever was not acknowledged. So it drops batches
//! when it is behind, and after a failure it simply starts anew.

use std::iter::from_fn;
use std::sync::Arc;
use std::time::Duration;

use dashmap::DashMap;
use futures_util::stream::unfold;
use muster_messages::Rpc;
use muster_messages::cluster::v1 as pb;
use muster_model::Address;
use muster_model::wire::{Addressed, Wire};
use muster_net::encode;
use tokio::sync::mpsc;
use tokio::time::Instant;
use tokio_stream::StreamExt;

use crate::Node;

const BACKLOG: usize = 8192;
const BATCHES_PER_MESSAGE: usize = 64;
/// A busy link waits this long between messages, since fewer and fuller ones cost both ends less.
const SPACING: Duration = Duration::from_millis(4);
/// A link that has carried nothing for this long is closed.
const IDLE: Duration = Duration::from_mins(1);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(200);

#[derive(Default)]
pub(crate) struct Links(DashMap<Address, mpsc::Sender<pb::Batch>>);

impl Node {
    pub(crate) fn relay(self: &Arc<Self>, peer: Address, batch: &Addressed) {
        let link = self.links.0.entry(peer.clone()).or_insert_with(|| {
            let (link, batches) = mpsc::channel(BACKLOG);
            tokio::spawn(
                self.stop.clone().run_until_cancelled_owned(self.clone().run_link(peer, batches)),
            );
            link
        });
        _ = link.try_send(batch.to_wire());
    }

    async fn run_link(self: Arc<Self>, peer: Address, backlog: mpsc::Receiver<pb::Batch>) {
        let messages = unfold((backlog, Instant::now()), async |(mut backlog, due)| {
            let mut batches = vec![backlog.recv().await?];
            if backlog.len() < BATCHES_PER_MESSAGE && Instant::now() < due {
                tokio::time::sleep_until(due).await;
            } else {
                // The other matches of this phase are about to run.
                tokio::task::yield_now().await;
            }
            batches.extend(from_fn(|| backlog.try_recv().ok()).take(BATCHES_PER_MESSAGE));
            Some((pb::RelayRequest { batches }, (backlog, Instant::now() + SPACING)))
        });
        let messages = messages.timeout(IDLE).map_while(Result::ok);
        let requests = tonic::Request::new(Box::pin(messages.map(|message| encode(&message))) as _);
        if let Ok(client) = self.peers.client(&peer)
            && let Err(status) = client.open(pb::RelayRequest::METHOD, requests).await
        {
            tracing::debug!(%peer, cause = status.message(), "a relay link failed");
        }
        tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
        self.links.0.remove(&peer);
    }
}
