//! Reads a match's log from its stored parts.

use muster_messages::v1;
use muster_model::Refusal;
use muster_types::{MatchId, Slot};

use crate::{Store, StoreResult};

/// A part has about 256 KiB at most, and gRPC clients take 4 MiB by default.
const PARTS_PER_PAGE: usize = 8;

pub fn log_page(
    store: &mut dyn Store,
    id: MatchId,
    from: Slot,
) -> StoreResult<Result<v1::LogPage, Refusal>> {
    let mut parts = store.log_parts(id, from, PARTS_PER_PAGE + 1)?;
    if parts.is_empty() {
        return Ok(Err(Refusal::NotFound("no log of this match is kept".into())));
    }
    let next_slot = parts.get(PARTS_PER_PAGE).map_or(0, |next| next.first.0);
    parts.truncate(PARTS_PER_PAGE);
    let content = Vec::from_iter(parts.into_iter().map(|part| part.content)).concat().into();
    Ok(Ok(v1::LogPage { content, next_slot }))
}
