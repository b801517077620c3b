//! Delays and limits a real byte stream, in order, as TCP would show a slow network.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use muster_client::Transport;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, DuplexStream};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, sleep_until};

use crate::Network;
use crate::network::Path;

/// About one packet.
const PIECE: usize = 1400;
/// With so many pieces on their way, the sender waits, as it would for TCP's window.
const IN_FLIGHT: usize = 256;

pub(crate) fn transport(network: Network, seed: u64) -> Transport {
    let Some(paths) = network.paths() else { return Transport::default() };
    let connections = AtomicU64::new(0);
    Transport::wrapping(move |socket| {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        rng.set_stream(connections.fetch_add(1, Ordering::Relaxed));
        async move {
            // TCP's handshake takes a round trip.
            sleep(paths[0].delay + paths[1].delay).await;
            Ok(shape(socket, paths, rng))
        }
    })
}

fn shape(
    far: impl AsyncRead + AsyncWrite + Send + 'static,
    [up, down]: [Path; 2],
    mut rng: ChaCha8Rng,
) -> DuplexStream {
    let (client, near) = tokio::io::duplex(4 * PIECE);
    let ((from_near, to_near), (from_far, to_far)) =
        (tokio::io::split(near), tokio::io::split(far));
    let upward = carry(from_near, to_far, up, ChaCha8Rng::from_rng(&mut rng));
    let downward = carry(from_far, to_near, down, rng);
    tokio::spawn(async { tokio::try_join!(upward, downward) });
    client
}

async fn carry(
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    path: Path,
    mut rng: ChaCha8Rng,
) -> io::Result<()> {
    let (sent, mut on_the_way) = mpsc::channel(IN_FLIGHT);
    let send = async move {
        let (mut piece, mut line_free) = ([0; PIECE], Instant::now());
        while let length @ 1.. = from.read(&mut piece).await? {
            let on_the_line = Duration::from_secs(length as u64) / path.bytes_per_second;
            line_free = line_free.max(Instant::now()) + on_the_line;
            let arrival = line_free + path.delay + path.jitter.mul_f64(rng.random());
            sent.send((arrival, piece[..length].to_vec())).await.map_err(io::Error::other)?;
        }
        Ok(())
    };
    let deliver = async {
        while let Some((arrival, piece)) = on_the_way.recv().await {
            sleep_until(arrival).await;
            to.write_all(&piece).await?;
        }
        to.shutdown().await
    };
    tokio::try_join!(send, deliver).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Echoes `bytes` through a network, on tokio's virtual clock, and gives how long that took.
    async fn echo(network: Network, bytes: &[u8]) -> Duration {
        let (far, server) = tokio::io::duplex(PIECE);
        let (mut incoming, mut outgoing) = tokio::io::split(server);
        tokio::spawn(async move { tokio::io::copy(&mut incoming, &mut outgoing).await });
        let shaped = shape(far, network.paths().unwrap(), ChaCha8Rng::seed_from_u64(1));
        let (mut reader, mut writer) = tokio::io::split(shaped);
        let (started, mut echoed) = (Instant::now(), vec![0; bytes.len()]);
        tokio::try_join!(writer.write_all(bytes), reader.read_exact(&mut echoed)).unwrap();
        assert_eq!(echoed, bytes);
        started.elapsed()
    }

    #[tokio::test(start_paused = true)]
    async fn a_small_message_takes_the_profiles_round_trip() {
        for (network, millis) in
            [(Network::Wifi, 10..=16), (Network::FourG, 60..=82), (Network::TwoG, 600..=802)]
        {
            let taken = echo(network, b"x").await.as_millis();
            assert!(millis.contains(&taken), "{network:?} took {taken} ms");
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_large_message_is_held_to_the_rate_and_stays_in_order() {
        let megabit: Vec<u8> = (0..125_000_u32).map(|index| (index % 251) as u8).collect();
        let taken = echo(Network::TwoG, &megabit).await.as_secs_f64();
        assert!((10.6..11.0).contains(&taken), "{taken}");
    }
}
