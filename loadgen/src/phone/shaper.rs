//! Delays, limits and stalls a real byte stream, in order, as TCP would show a mobile network.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use muster_workload::Direction;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, DuplexStream, split};
use tokio::time::{sleep_until, timeout};

use super::PACKET_BYTES;
use super::radio::Radio;
use crate::sleep_until_some;

/// With this many packets on their way, the sender waits, as it would for TCP's window.
const IN_FLIGHT: usize = 256;
/// A server's connection from an address that has gone stays open for this long.
const LINGER: Duration = Duration::from_secs(5);

/// Gives the client's end of a connection whose other end is `far`, and `way` beyond the radio's network.
pub(super) async fn connect(
    radio: Arc<Radio>,
    way: Duration,
    mut far: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
) -> DuplexStream {
    // TCP's handshake takes a round trip.
    for direction in [Direction::Up, Direction::Down] {
        sleep_until(radio.arrival(direction, 0) + way).await;
        radio.on_air().await;
    }
    let ((client, near), address) = (tokio::io::duplex(4 * PACKET_BYTES), radio.address());
    tokio::spawn(async move {
        let relay = async {
            let ((from_near, to_near), (from_far, to_far)) = (split(near), split(&mut far));
            tokio::try_join!(
                carry(&radio, way, Direction::Up, from_near, to_far),
                carry(&radio, way, Direction::Down, from_far, to_near),
            )
        };
        let is_void = tokio::select! {
            biased;
            () = address.cancelled() => true,
            _ = relay => false,
        };
        if is_void {
            _ = timeout(LINGER, tokio::io::copy(&mut far, &mut tokio::io::sink())).await;
        }
    });
    client
}

async fn carry(
    radio: &Radio,
    way: Duration,
    direction: Direction,
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    let (mut packet, mut in_flight, mut is_open) = ([0; PACKET_BYTES], VecDeque::new(), true);
    while is_open || !in_flight.is_empty() {
        let next_arrival = in_flight.front().map(|&(arrival, _)| arrival);
        tokio::select! {
            biased;
            read = from.read(&mut packet), if is_open && in_flight.len() < IN_FLIGHT => match read? {
                0 => is_open = false,
                bytes => in_flight.push_back((radio.delivery(direction, bytes) + way, packet[..bytes].to_vec())),
            },
            () = sleep_until_some(next_arrival) => {
                radio.on_air().await;
                if let Some((_, arrived)) = in_flight.pop_front() {
                    to.write_all(&arrived).await?;
                }
            }
        }
    }
    to.shutdown().await
}

#[cfg(test)]
mod tests {
    use muster_report::{Histogram, Summary};
    use muster_workload::{Delay, Echo, Link, Network, RoundTrips};
    use tokio::time::{Instant, sleep};

    use super::super::radio::Outage;
    use super::*;

    const BEAT: Duration = Duration::from_millis(50);

    async fn echoing(network: Option<Network>) -> (Arc<Radio>, DuplexStream) {
        let (far, server) = tokio::io::duplex(1 << 20);
        let (mut incoming, mut outgoing) = split(server);
        tokio::spawn(async move { tokio::io::copy(&mut incoming, &mut outgoing).await });
        let radio = Arc::new(Radio::new(network.map(|network| Link::new(network, 1))));
        (radio.clone(), connect(radio, Duration::ZERO, far).await)
    }

    /// Times numbered echoes that are sent at a fixed interval, as a player's inputs are.
    async fn round_trips(network: Network, echoes: u32) -> Summary {
        let (mut reader, mut writer) = split(echoing(Some(network)).await.1);
        let (started, mut times) = (Instant::now(), Histogram::default());
        tokio::spawn(async move {
            for number in 0..echoes {
                sleep_until(started + number * BEAT).await;
                writer.write_u32(number).await.unwrap();
            }
        });
        for number in 0..echoes {
            assert_eq!(reader.read_u32().await.unwrap(), number);
            times.record_ms((started + number * BEAT).elapsed());
        }
        times.summary()
    }

    /// The timer rounds each direction up to a millisecond.
    #[track_caller]
    fn assert_near(what: &str, measured: f64, expected: f64, tolerance: f64) {
        let allowed = expected * (1.0 - tolerance)..=expected * (1.0 + tolerance) + 2.0;
        assert!(allowed.contains(&measured), "{what}: {measured} ms, not {expected}");
    }

    #[tokio::test(start_paused = true)]
    async fn each_profile_shows_the_round_trips_of_its_source() {
        for (name, median, p99) in [
            ("wifi", 13.0, Some(260.0)),
            ("5g", 16.0, Some(27.0)),
            ("4g", 84.0, Some(324.0)),
            ("3g", 123.0, Some(531.0)),
            ("2g", 800.0, None),
        ] {
            // The sources give the times of the echoes that came back.
            let lossless = Network { loss: 0.0, ..Network::profile(name).unwrap() };
            let measured = round_trips(lossless, 40_000).await;
            assert_near(name, measured.p50, median, 0.02);
            p99.inspect(|&p99| assert_near(name, measured.p99, p99, 0.2));
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_custom_network_keeps_within_its_jitter() {
        let [round_trip, jitter] = [200, 20].map(Duration::from_millis);
        let delay = Delay::Modelled { round_trip, jitter, stalls: None };
        let measured = round_trips(delay.into(), 2000).await;
        assert_near("median", measured.p50, 200.0, 0.01);
        assert_near("longest", measured.max, 219.0, 0.005);
    }

    #[tokio::test(start_paused = true)]
    async fn a_lost_packet_costs_a_round_trip_and_the_wait_for_the_next() {
        let round_trip = Duration::from_millis(80);
        let delay = Delay::Modelled { round_trip, jitter: Duration::ZERO, stalls: None };
        let measured = round_trips(Network { loss: 0.02, ..delay.into() }, 10_000).await;
        assert_near("median", measured.p50, 80.0, 0.0);
        assert_near("99th percentile", measured.p99, 210.0, 0.01);
    }

    #[tokio::test(start_paused = true)]
    async fn a_trace_shows_its_round_trips_and_its_stall() {
        // Echoes take 40 ms, except that they bunch up in a stall of 2 s in each 20 s.
        let echoes = (0..400).map(|number| {
            let held = if (100..140).contains(&number) { 140 - number } else { 0 };
            Echo { sent: number * BEAT, round_trip: Duration::from_millis(40) + held * BEAT }
        });
        let delay = Delay::Recorded(RoundTrips::join([echoes.collect()]).unwrap().into());
        let measured = round_trips(delay.into(), 800).await;
        assert_near("median", measured.p50, 40.0, 0.0);
        assert_near("longest", measured.max, 2040.0, 0.02);
        assert_near("95th percentile", measured.p95, 1040.0, 0.1);
    }

    #[tokio::test(start_paused = true)]
    async fn a_large_message_is_held_to_the_rate_and_stays_in_order() {
        let delay = Delay::Modelled { round_trip: BEAT, jitter: BEAT, stalls: None };
        let network = Network { up_kbps: Some(100), down_kbps: Some(1000), ..delay.into() };
        let (mut reader, mut writer) = split(echoing(Some(network)).await.1);
        let megabit: Vec<u8> = (0..125_000_u32).map(|index| (index % 251) as u8).collect();
        let (started, mut echoed) = (Instant::now(), vec![0; megabit.len()]);
        tokio::try_join!(writer.write_all(&megabit), reader.read_exact(&mut echoed)).unwrap();
        assert_eq!(echoed, megabit);
        assert_near("a megabit", started.elapsed().as_secs_f64() * 1e3, 10_050.0, 0.01);
    }

    #[tokio::test(start_paused = true)]
    async fn the_background_holds_a_connection_and_a_new_network_ends_it() {
        let (radio, mut client) = echoing(None).await;
        for (outage, echo) in [(Outage::Background, Some(7)), (Outage::NetworkChange, None)] {
            let interruption = radio.interrupt(outage);
            client.write_u8(7).await.unwrap();
            assert!(timeout(Duration::from_secs(9), client.read_u8()).await.is_err());
            drop(interruption);
            sleep(BEAT).await;
            assert_eq!(client.read_u8().await.ok(), echo, "{outage:?}");
        }
    }
}
