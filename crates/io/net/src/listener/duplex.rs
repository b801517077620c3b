//! Gives a gRPC call's stream of requests to its method.

use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, Stream, StreamExt};
use muster_model::Refusal;
use tokio::time::timeout;

use super::wake_flag::WakeFlag;
use crate::{Inlet, Messages};

/// A first request that takes longer counts as empty.
const FIRST_WITHIN: Duration = Duration::from_secs(10);

/// Gives the responses once the first of them is there. Polling them reads the requests too.
pub(super) async fn serve<F: Future<Output = Result<(Messages, Inlet), Refusal>>>(
    mut requests: impl Stream<Item = Result<Bytes, Refusal>> + Send + Unpin + 'static,
    method: impl FnOnce(Bytes) -> F,
) -> Result<Messages, Refusal> {
    let first = timeout(FIRST_WITHIN, requests.next()).await.ok().flatten();
    let (mut responses, mut inlet) = method(first.and_then(Result::ok).unwrap_or_default()).await?;
    let mut reader = Some(Box::pin(async move {
        while let Some(request) = requests.next().await {
            if let Some(work) = inlet(request) {
                work.await;
            }
        }
    }));
    let [mut requests_woke, mut responses_woke] = [(); 2].map(|()| WakeFlag::default());
    let mut both = stream::poll_fn(move |context| {
        reader.take_if(|own| {
            requests_woke.poll(context, |context| own.as_mut().poll(context)).is_ready()
        });
        responses_woke.poll(context, |context| responses.poll_next_unpin(context))
    });
    let first = both.next().await.transpose()?;
    Ok(stream::iter(first.map(Ok)).chain(both).boxed())
}
