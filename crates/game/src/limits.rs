//! The bounds on the inputs of one message, which clients keep to and servers enforce.

use bytes::Bytes;

const MAX_INPUTS: usize = 32;
const MAX_INPUT_BYTES: usize = 1024;
const MAX_MESSAGE_BYTES: usize = 4096;

/// The bounds, in words for an error.
pub const RULE: &str = "a message holds 1 to 32 inputs, of at most 1024 bytes each and 4096 in all";

/// Whether one message can carry these payloads.
pub fn fit(payloads: &[Bytes]) -> bool {
    (1..=MAX_INPUTS).contains(&payloads.len())
        && payloads.iter().all(|payload| payload.len() <= MAX_INPUT_BYTES)
        && payloads.iter().map(Bytes::len).sum::<usize>() <= MAX_MESSAGE_BYTES
}
