use std::time::Duration;

use muster_proto::v1::Reason;
use tokio::time::{Instant, sleep, timeout};
use tonic::{Response, Status};

use crate::Error;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// For one attempt. It allows for a new connection on a very slow network.
const CALL_TIMEOUT: Duration = Duration::from_secs(15);
/// How long a call is tried again while the cluster is unavailable. It outlasts a change of leader.
const CALL_PATIENCE: Duration = Duration::from_secs(10);

/// Pauses that double, each cut at random so that clients who failed together return apart.
pub(crate) struct Backoff {
    ceiling: Duration,
    give_up_at: Instant,
}

impl Backoff {
    pub(crate) fn new(patience: Duration) -> Self {
        Self { ceiling: FIRST_PAUSE, give_up_at: Instant::now() + patience }
    }

    /// Pauses before another attempt, or gives the error back when patience has run out.
    pub(crate) async fn after(&mut self, error: Error) -> Result<(), Error> {
        if Instant::now() >= self.give_up_at {
            return Err(error);
        }
        sleep(self.ceiling.mul_f64(rand::random_range(0.25..1.0))).await;
        self.ceiling = (2 * self.ceiling).min(LONGEST_PAUSE);
        Ok(())
    }
}

/// Makes one attempt at a call.
pub(crate) async fn once<T>(
    call: impl Future<Output = Result<Response<T>, Status>>,
) -> Result<T, Error> {
    let response = timeout(CALL_TIMEOUT, call).await;
    Ok(response.map_err(|_| Error::unavailable("the server does not answer"))??.into_inner())
}

/// Makes a call, again and again while the cluster is unavailable. Every call is safe to repeat.
pub(crate) async fn persist<T, F>(mut call: impl FnMut() -> F) -> Result<T, Error>
where
    F: Future<Output = Result<Response<T>, Status>>,
{
    let mut backoff = Backoff::new(CALL_PATIENCE);
    loop {
        match once(call()).await {
            Err(error) if error.reason() == Reason::Unavailable => backoff.after(error).await?,
            outcome => return outcome,
        }
    }
}
