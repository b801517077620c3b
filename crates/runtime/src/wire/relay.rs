//! What mirrors tell each other.

use muster_cluster::Refusal;
use muster_game::{Event, StateHash};
use muster_mirror::{Batch, MirrorId};
use muster_proto::cluster::v1 as pb;
use muster_types::{MatchId, Slot};

use super::{Wire, convert, from_all, present, to_all};

/// A batch, and the match that it belongs to.
pub struct Addressed(pub MatchId, pub Batch);

impl Wire for Addressed {
    type Message = pb::Batch;

    fn to_wire(&self) -> pb::Batch {
        let Self(id, batch) = self;
        let (checkpoint, state_hash) =
            batch.checkpoint.map_or((0, 0), |(slot, hash)| (slot.0, hash.0));
        pb::Batch {
            r#match: id.0,
            mirror: batch.from.0.into(),
            after: batch.after.0,
            watermark: batch.watermark.0,
            events: to_all(&batch.events),
            acknowledged: batch.acknowledged.0,
            checkpoint,
            state_hash,
        }
    }

    fn from_wire(batch: pb::Batch) -> Result<Self, Refusal> {
        let checkpoint = (Slot(batch.checkpoint), StateHash(batch.state_hash));
        Ok(Self(
            MatchId(batch.r#match),
            Batch {
                from: MirrorId(convert("mirror", batch.mirror)?),
                after: Slot(batch.after),
                watermark: Slot(batch.watermark),
                events: from_all(batch.events)?,
                acknowledged: Slot(batch.acknowledged),
                checkpoint: (batch.checkpoint != 0).then_some(checkpoint),
            },
        ))
    }
}

impl Wire for (Slot, Event) {
    type Message = pb::SlottedEvent;

    fn to_wire(&self) -> pb::SlottedEvent {
        pb::SlottedEvent { slot: self.0.0, event: Some(self.1.clone().into()) }
    }

    fn from_wire(pb::SlottedEvent { slot, event }: pb::SlottedEvent) -> Result<Self, Refusal> {
        Ok((Slot(slot), convert("event", present("event", event)?)?))
    }
}
