//! Counts a phone's datagrams, and delays and loses them as its network would.

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};

use muster_client::DatagramSocket;
use muster_workload::Direction;
use tokio::io::ReadBuf;
use tokio::net::UdpSocket;
use tokio::sync::mpsc;
use tokio::time::Instant;

use super::meter::Meter;
use super::radio::Radio;
use crate::{lock, sleep_until_some};

/// With this many datagrams on their way in one direction, more are dropped, as by a router's queue.
const IN_FLIGHT: usize = 256;
const LARGEST_DATAGRAM: usize = 1500;

/// A datagram, and the server's address.
type Datagram = (Vec<u8>, SocketAddr);

pub(super) struct Metered<S> {
    pub(super) socket: S,
    pub(super) meter: Arc<Meter>,
}

impl<S: DatagramSocket> DatagramSocket for Metered<S> {
    fn send(&self, datagram: &[u8], to: SocketAddr) {
        self.meter.pass_datagram(Direction::Up, datagram.len());
        self.socket.send(datagram, to);
    }

    fn poll_receive(
        &self,
        context: &mut Context<'_>,
        into: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<SocketAddr>> {
        let from = ready!(self.socket.poll_receive(context, into))?;
        self.meter.pass_datagram(Direction::Down, into.filled().len());
        Poll::Ready(Ok(from))
    }
}

/// The client's end of a socket that lies behind a radio.
pub(super) struct Shaped {
    up: mpsc::Sender<Datagram>,
    down: Mutex<mpsc::Receiver<Datagram>>,
}

impl Shaped {
    pub(super) fn new(radio: Arc<Radio>, far: UdpSocket) -> Self {
        let (up, sent) = mpsc::channel(IN_FLIGHT);
        let (arrived, down) = mpsc::channel(IN_FLIGHT);
        tokio::spawn(async move { carry(&radio, far, sent, arrived).await });
        Self { up, down: down.into() }
    }
}

impl DatagramSocket for Shaped {
    fn send(&self, datagram: &[u8], to: SocketAddr) {
        _ = self.up.try_send((datagram.into(), to));
    }

    fn poll_receive(
        &self,
        context: &mut Context<'_>,
        into: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<SocketAddr>> {
        let (datagram, from) =
            ready!(lock(&self.down).poll_recv(context)).ok_or(io::ErrorKind::BrokenPipe)?;
        into.put_slice(&datagram[..datagram.len().min(into.remaining())]);
        Poll::Ready(Ok(from))
    }
}

/// The datagrams that are on their way in one direction.
struct Lane<'a> {
    radio: &'a Radio,
    direction: Direction,
    in_flight: VecDeque<(Instant, Datagram)>,
}

impl Lane<'_> {
    fn enter(&mut self, datagram: Datagram) {
        if self.in_flight.len() < IN_FLIGHT && !self.radio.loses() {
            let arrival = self.radio.arrival(self.direction, datagram.0.len());
            self.in_flight.push_back((arrival + self.radio.way_to(datagram.1), datagram));
        }
    }

    /// Waits for the next one's time. In an outage it is lost.
    async fn next(&mut self) -> Option<Datagram> {
        sleep_until_some(self.in_flight.front().map(|&(arrival, _)| arrival)).await;
        let (_, datagram) = self.in_flight.pop_front()?;
        self.radio.signal().outage.is_none().then_some(datagram)
    }
}

async fn carry(
    radio: &Radio,
    mut far: UdpSocket,
    mut sent: mpsc::Receiver<Datagram>,
    arrived: mpsc::Sender<Datagram>,
) -> io::Result<()> {
    let lane = |direction| Lane { radio, direction, in_flight: VecDeque::new() };
    let [mut up, mut down] = [Direction::Up, Direction::Down].map(lane);
    let mut buffer = [0; LARGEST_DATAGRAM];
    let mut address = radio.address();
    while !(sent.is_closed() && sent.is_empty() && up.in_flight.is_empty()) {
        tokio::select! {
            biased;
            // To the server, another port is as much a new address as another host is.
            () = address.cancelled() => {
                far = UdpSocket::bind((far.local_addr()?.ip(), 0)).await?;
                address = radio.address();
            }
            Some(datagram) = sent.recv() => up.enter(datagram),
            received = far.recv_from(&mut buffer) => {
                let (length, from) = received?;
                down.enter((buffer[..length].into(), from));
            }
            due = up.next() => if let Some((datagram, to)) = due {
                _ = far.send_to(&datagram, to).await;
            },
            due = down.next() => due.into_iter().for_each(|datagram| _ = arrived.try_send(datagram)),
            () = arrived.closed(), if up.in_flight.is_empty() => {}
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::future::poll_fn;
    use std::time::Duration;

    use muster_workload::{Delay, Link, Network};
    use tokio::time::timeout;

    use super::*;

    #[tokio::test]
    async fn each_direction_loses_its_share_and_keeps_the_order() {
        let [round_trip, jitter] = [10, 10].map(Duration::from_millis);
        let network =
            Network { loss: 0.3, ..Delay::Modelled { round_trip, jitter, stalls: None }.into() };
        let bind = || UdpSocket::bind("127.0.0.1:0");
        let server = bind().await.unwrap();
        let client =
            Shaped::new(Radio::new(Some(Link::new(network, 1))).into(), bind().await.unwrap());
        let quiet = Duration::from_millis(500);
        (0..250).for_each(|number| client.send(&[number], server.local_addr().unwrap()));
        let (mut there, mut back, mut byte) = (0, Vec::new(), [0]);
        while let Ok(Ok((_, from))) = timeout(quiet, server.recv_from(&mut byte)).await {
            server.send_to(&byte, from).await.unwrap();
            there += 1;
        }
        let mut receive = |context: &mut Context<'_>| {
            client.poll_receive(context, &mut ReadBuf::new(&mut byte)).map(|_| byte[0])
        };
        while let Ok(number) = timeout(quiet, poll_fn(&mut receive)).await {
            back.push(number);
        }
        assert!(
            (150..200).contains(&there) && (95..150).contains(&back.len()),
            "{there}, {back:?}"
        );
        assert!(back.is_sorted());
    }
}
