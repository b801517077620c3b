//! A play stream's server that encodes a frame once, however many players it goes to.

use prost::bytes::{Buf, BufMut, Bytes};
use prost::encoding::{DecodeContext, WireType, skip_field};
use prost::{DecodeError, Message};

use crate::v1::PlayResponse;

include!(concat!(env!("OUT_DIR"), "/muster.v1.PlayService.rs"));

/// The bytes of a [`PlayResponse`]. Clones share them.
#[derive(Debug, Clone)]
pub struct Encoded(Bytes);

impl From<PlayResponse> for Encoded {
    fn from(response: PlayResponse) -> Self {
        Self(response.encode_to_vec().into())
    }
}

impl Message for Encoded {
    fn encode_raw(&self, buffer: &mut impl BufMut) {
        buffer.put_slice(&self.0);
    }

    fn encoded_len(&self) -> usize {
        self.0.len()
    }

    /// It is only ever sent.
    fn merge_field(
        &mut self,
        tag: u32,
        kind: WireType,
        buffer: &mut impl Buf,
        context: DecodeContext,
    ) -> Result<(), DecodeError> {
        skip_field(kind, tag, buffer, context)
    }

    fn clear(&mut self) {
        self.0.clear();
    }
}
