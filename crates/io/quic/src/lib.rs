//! What both ends of Muster's QUIC connections share.

// This crate is internal to Muster, and may change in any release.
#![doc(hidden)]

mod congestion;

use std::sync::Arc;
use std::time::Duration;

use quinn::{AckFrequencyConfig, IdleTimeout, TransportConfig, VarInt};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::codec::{FramedRead, FramedWrite, LengthDelimitedCodec};

/// This names Muster's protocol in the handshake of plain QUIC.
pub const ALPN: &[u8] = b"muster/1";
/// A connection that is silent for this many milliseconds is closed.
const IDLE_MILLIS: u32 = 30_000;
/// This bounds each of a connection's buffers for datagrams.
const DATAGRAM_BUFFER: usize = 64 << 10;
const STREAM_WINDOW: u32 = 256 << 10;

pub type PacketReader<R> = FramedRead<R, LengthDelimitedCodec>;
pub type PacketWriter<W> = FramedWrite<W, LengthDelimitedCodec>;

/// Tunes a connection for a steady flow of small datagrams, and bounds its buffers.
pub fn transport() -> TransportConfig {
    // QUIC's acknowledgements can then travel with the next slot's datagram.
    let mut acknowledgements = AckFrequencyConfig::default();
    acknowledgements
        .ack_eliciting_threshold(VarInt::from_u32(16))
        .max_ack_delay(Some(Duration::from_millis(75)));
    let mut config = TransportConfig::default();
    config
        .max_idle_timeout(Some(IdleTimeout::from(VarInt::from_u32(IDLE_MILLIS))))
        .initial_rtt(Duration::from_millis(100))
        // Every datagram fits in the smallest packet that QUIC allows.
        .mtu_discovery_config(None)
        .ack_frequency_config(Some(acknowledgements))
        .congestion_controller_factory(Arc::new(congestion::Factory))
        .datagram_receive_buffer_size(Some(DATAGRAM_BUFFER))
        .datagram_send_buffer_size(DATAGRAM_BUFFER)
        .receive_window(STREAM_WINDOW.into())
        .send_window(STREAM_WINDOW.into());
    config
}

/// Reads the packets on a stream, each of which follows its length.
pub fn read_packets<R: AsyncRead>(stream: R, limit: usize) -> PacketReader<R> {
    let codec = LengthDelimitedCodec::builder().max_frame_length(limit).new_codec();
    FramedRead::with_capacity(stream, codec, 0)
}

pub fn write_packets<W: AsyncWrite>(stream: W) -> PacketWriter<W> {
    let codec = LengthDelimitedCodec::builder().max_frame_length(u32::MAX as usize).new_codec();
    FramedWrite::with_capacity(stream, codec, 0)
}
