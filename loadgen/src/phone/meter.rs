//! Counts what passes through a phone's sockets.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::{Context, Poll};

use muster_workload::Direction;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

use super::PACKET_BYTES;
use crate::measure::Count;

#[derive(Default)]
pub(crate) struct Meter {
    up: AtomicU64,
    down: AtomicU64,
    /// This counts the fewest packets that each read and write can have taken.
    packets: AtomicU64,
    datagrams: AtomicU64,
}

impl Meter {
    /// Returns what has passed since the last reading.
    pub(crate) fn take_reading(&self) -> [(Count, u64); 4] {
        [
            (Count::BytesUp, &self.up),
            (Count::BytesDown, &self.down),
            (Count::Packets, &self.packets),
            (Count::Datagrams, &self.datagrams),
        ]
        .map(|(count, dial)| (count, dial.swap(0, Ordering::Relaxed)))
    }

    pub(super) fn pass_datagram(&self, direction: Direction, bytes: usize) {
        [&self.up, &self.down][direction as usize].fetch_add(bytes as u64, Ordering::Relaxed);
        self.datagrams.fetch_add(1, Ordering::Relaxed);
    }

    fn pass(&self, direction: &AtomicU64, bytes: usize) {
        direction.fetch_add(bytes as u64, Ordering::Relaxed);
        self.packets.fetch_add(bytes.div_ceil(PACKET_BYTES) as u64, Ordering::Relaxed);
    }
}

pub(super) struct Metered {
    pub(super) socket: TcpStream,
    pub(super) meter: Arc<Meter>,
}

impl Metered {
    fn wrote(&self, outcome: Poll<io::Result<usize>>) -> Poll<io::Result<usize>> {
        if let Poll::Ready(Ok(bytes)) = outcome {
            self.meter.pass(&self.meter.up, bytes);
        }
        outcome
    }
}

impl AsyncRead for Metered {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        std::task::ready!(Pin::new(&mut self.socket).poll_read(cx, buffer))?;
        self.meter.pass(&self.meter.down, buffer.filled().len() - before);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Metered {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let outcome = Pin::new(&mut self.socket).poll_write(cx, bytes);
        self.wrote(outcome)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let outcome = Pin::new(&mut self.socket).poll_write_vectored(cx, slices);
        self.wrote(outcome)
    }

    fn is_write_vectored(&self) -> bool {
        self.socket.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(cx)
    }
}
