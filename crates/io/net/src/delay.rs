//! Makes a connection on this machine as slow as one between two regions.

use std::collections::VecDeque;
use std::io;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, DuplexStream, split};
use tokio::time::{Instant, sleep_until};

const CHUNK_BYTES: usize = 16 << 10;
/// With this many chunks on their way, the sender waits.
const IN_FLIGHT: usize = 1024;

/// Gives the near end of a connection whose other end is `far`.
pub(crate) fn delayed(
    far: impl AsyncRead + AsyncWrite + Send + 'static,
    round_trip: Duration,
) -> DuplexStream {
    let (near, middle) = tokio::io::duplex(4 * CHUNK_BYTES);
    tokio::spawn(async move {
        let ((from_near, to_near), (from_far, to_far)) = (split(middle), split(far));
        tokio::try_join!(
            carry(from_near, to_far, round_trip / 2),
            carry(from_far, to_near, round_trip / 2)
        )
    });
    near
}

async fn carry(
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    delay: Duration,
) -> io::Result<()> {
    let (mut chunk, mut in_flight, mut is_open) = (vec![0; CHUNK_BYTES], VecDeque::new(), true);
    while is_open || !in_flight.is_empty() {
        let arrival = in_flight.front().map_or_else(Instant::now, |&(arrival, _)| arrival);
        tokio::select! {
            read = from.read(&mut chunk), if is_open && in_flight.len() < IN_FLIGHT => match read? {
                0 => is_open = false,
                bytes => in_flight.push_back((Instant::now() + delay, chunk[..bytes].to_vec())),
            },
            () = sleep_until(arrival), if !in_flight.is_empty() => {
                if let Some((_, arrived)) = in_flight.pop_front() {
                    to.write_all(&arrived).await?;
                    to.flush().await?;
                }
            }
        }
    }
    to.shutdown().await
}
