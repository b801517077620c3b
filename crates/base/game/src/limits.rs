//! The bounds on what a player sends, which clients keep to and servers enforce.

use std::time::Duration;

const MAX_PAYLOADS: usize = 32;
/// This bounds the payloads of one request, and a checkpoint.
pub const MAX_BYTES: usize = 64 << 10;
/// An unreliable message has at most this many bytes, so that it fits one datagram.
pub const MAX_UNRELIABLE_BYTES: usize = 900;

/// An error states the bounds in these words.
pub const RULE: &str = "a request holds 1 to 32 payloads, of at most 64 KiB in all";
pub const UNRELIABLE_RULE: &str = "an unreliable message has at most 900 bytes";

/// Says whether one request can carry payloads of these lengths.
pub fn fit(lengths: impl ExactSizeIterator<Item = usize>) -> bool {
    (1..=MAX_PAYLOADS).contains(&lengths.len()) && lengths.sum::<usize>() <= MAX_BYTES
}

/// Says how many of these payloads the next request can carry.
pub fn batch_size(lengths: impl Iterator<Item = usize>) -> usize {
    let mut bytes = 0;
    let fits = |length: &usize| {
        bytes += length;
        bytes <= MAX_BYTES
    };
    lengths.take(MAX_PAYLOADS).take_while(fits).count()
}

/// Counts what a request of messages takes of a seat's budget. Small ones cost a server work too.
pub fn weight_of_messages(lengths: impl Iterator<Item = usize>) -> usize {
    256 + lengths.map(|length| 16 + length).sum::<usize>()
}

/// Gives the time in which a budget earns so many bytes back.
pub fn cost(bytes: usize, bytes_per_second: u32) -> Duration {
    Duration::from_secs(bytes as u64) / bytes_per_second.max(1)
}
