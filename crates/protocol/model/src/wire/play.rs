//! What passes on a play stream.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use muster_game::{JudgedSlot, Seat, StateHash};
use muster_messages::v1::{self, inputs_dropped, play_request, play_response, snapshot};
use muster_mirror::Checkpoint;
use muster_types::{MatchId, Slot, Time};
use prost::Message;

use super::{Wire, convert, micros};
use crate::Refusal;
use crate::play::{
    Dropped, History, PlayItem, PlayMessage, Resume, Resync, ResyncCause, Stamped, Welcome,
};
use crate::wire::{invalid, parse};

fn resume(v1::Resume { slot, state_hash, mirror }: v1::Resume) -> Result<Resume, Refusal> {
    Ok(Resume { slot: Slot(slot), hash: StateHash(state_hash), mirror: Wire::from_wire(mirror)? })
}

/// Reads the first request of a play stream.
pub fn play_join(request: v1::PlayRequest) -> Result<(MatchId, Option<Resume>), Refusal> {
    let Some(v1::play_request::Kind::Join(join)) = request.kind else {
        return Err(invalid("join", "must be the first request, within 10 s"));
    };
    Ok((parse("match_id", &join.match_id)?, join.resume.map(resume).transpose()?))
}

/// Returns `None` for a second join, which means nothing, or a kind that only a newer client knows.
pub fn play_message(request: v1::PlayRequest) -> Option<PlayMessage> {
    use play_request::Kind;
    Some(match request.kind? {
        Kind::Join(_) => return None,
        Kind::Loaded(_) => PlayMessage::Loaded,
        Kind::Inputs(v1::Inputs { first_sequence, payloads, stamps_ms }) => {
            let stamps = stamps_ms.into_iter().chain(std::iter::repeat(0));
            let stamps = stamps.map(|ms| (ms != 0).then(|| Duration::from_millis(ms.into())));
            let inputs = payloads.into_iter().zip(stamps);
            let inputs = inputs
                .map(|(payload, stamp)| Stamped { payload: detached(&payload), stamp })
                .collect();
            PlayMessage::Inputs { first_sequence, inputs }
        }
        Kind::Report(v1::Report { ranks }) => PlayMessage::Report { ranks },
        Kind::Left(_) => PlayMessage::Left,
        Kind::StateHeld(_) => PlayMessage::StateHeld,
        Kind::Echo(v1::Echo { token, prediction_error, paused_ms }) => {
            let paused = paused_ms.map(|ms| Duration::from_millis(ms.into()));
            PlayMessage::Echo { sent_at: Time::from_micros(token), prediction_error, paused }
        }
        Kind::Checkpoint(upload) => {
            PlayMessage::Checkpoint { slot: Slot(upload.slot), state: detached(&upload.state) }
        }
    })
}

/// A decoded field shares its whole message's buffer. A match keeps payloads for long, and counts
/// only their own bytes.
pub(super) fn detached(bytes: &[u8]) -> Bytes {
    Bytes::copy_from_slice(bytes)
}

pub fn play_response(item: PlayItem) -> v1::PlayResponse {
    use play_response::Kind;
    let kind = match item {
        PlayItem::Welcome(item) => Kind::Welcome(welcome(*item).into()),
        PlayItem::Resync(item) => Kind::Snapshot(resync(*item).into()),
        PlayItem::Frame(frame) => Kind::Frame(v1::Frame {
            confirmed: slots(&frame.confirmed),
            provisional: slots(&frame.provisional),
        }),
        PlayItem::Early(inputs) => {
            let slotted = |(Slot(slot), event)| v1::SlottedEvent {
                slot,
                event: Some(v1::PlayEvent::from(event)),
            };
            Kind::EarlyInputs(v1::EarlyInputs { inputs: inputs.into_iter().map(slotted).collect() })
        }
        PlayItem::Dropped(sequences, cause) => {
            let cause = match cause {
                Dropped::OverAllowance => inputs_dropped::Cause::OverAllowance,
                Dropped::Late => inputs_dropped::Cause::Late,
            };
            let (first_sequence, last_sequence) = sequences.into_inner();
            Kind::InputsDropped(v1::InputsDropped {
                first_sequence,
                last_sequence,
                cause: cause.into(),
            })
        }
        PlayItem::Ping(ping) => Kind::Ping(v1::Ping {
            token: ping.sent_at.as_micros(),
            match_time_us: micros(ping.match_time),
            round_trip_us: ping.round_trip.map_or(0, short_micros),
            sync_delay_us: short_micros(ping.sync_delay),
        }),
    };
    v1::PlayResponse { kind: Some(kind) }
}

fn short_micros(duration: Duration) -> u32 {
    duration.as_micros().try_into().unwrap_or(u32::MAX)
}

fn slots(slots: &[Arc<JudgedSlot>]) -> Vec<v1::JudgedSlot> {
    slots.iter().map(|slot| slot.as_ref().into()).collect()
}

fn welcome(welcome: Welcome) -> v1::Welcome {
    v1::Welcome {
        seat: welcome.seat.0.into(),
        mirror: welcome.mirror.to_wire(),
        last_sequence: welcome.last_sequence,
        message_interval_us: short_micros(welcome.message_interval),
        snapshot: welcome.resync.map(resync),
    }
}

fn resync(Resync { cause, snapshot, phase, judged, history, held }: Resync) -> v1::Snapshot {
    let cause = match cause {
        ResyncCause::Joined => snapshot::Cause::Joined,
        ResyncCause::Gap => snapshot::Cause::Gap,
        ResyncCause::TakenBack => snapshot::Cause::TakenBack,
        ResyncCause::Timed => snapshot::Cause::Timed,
    };
    let difference = held.map(|held| v1::Difference::between(&held, &snapshot.game));
    let difference = difference.filter(|own| own.encoded_len() < snapshot.game.len());
    v1::Snapshot {
        cause: cause.into(),
        slot: snapshot.slot.0,
        phase: v1::Phase::from(phase).into(),
        played_slots: snapshot.played,
        seat_teams: muster_messages::team_numbers(&snapshot.seats),
        game: if difference.is_some() { Bytes::new() } else { snapshot.game },
        difference,
        state_hash: snapshot.hash.0,
        judged_sequence: judged,
        history: history.as_ref().map(Wire::to_wire),
    }
}

impl Wire for History {
    type Message = v1::History;

    fn to_wire(&self) -> v1::History {
        v1::History {
            checkpoint: self.checkpoint.as_ref().map(Wire::to_wire),
            slots: slots(&self.slots),
        }
    }

    fn from_wire(v1::History { checkpoint, slots }: v1::History) -> Result<Self, Refusal> {
        let slots = slots.into_iter().map(|slot| Arc::new(slot.into())).collect();
        Ok(Self { checkpoint: checkpoint.map(Wire::from_wire).transpose()?, slots })
    }
}

impl Wire for Checkpoint {
    type Message = v1::Checkpoint;

    fn to_wire(&self) -> v1::Checkpoint {
        v1::Checkpoint { slot: self.slot.0, state: self.state.clone(), seat: self.seat.0.into() }
    }

    fn from_wire(v1::Checkpoint { slot, state, seat }: v1::Checkpoint) -> Result<Self, Refusal> {
        Ok(Self { slot: Slot(slot), seat: Seat(convert("seat", seat)?), state: detached(&state) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_input_does_not_keep_a_large_message_alive() {
        let message = Bytes::from(vec![0; 100_000]);
        let inputs = v1::Inputs { payloads: vec![message.slice(..1)], ..Default::default() };
        let read = play_message(v1::PlayRequest { kind: Some(play_request::Kind::Inputs(inputs)) });
        assert!(read.is_some() && message.is_unique());
    }
}
