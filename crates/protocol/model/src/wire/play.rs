//! What passes on a play stream.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use muster_game::{JudgedSlot, Seat, StateHash};
use muster_messages::v1::{self, inputs_dropped, play_request, play_response, snapshot};
use muster_mirror::Checkpoint;
use muster_types::{MatchId, Slot, Time};
use prost::Message;

use super::{Wire, convert, micros, millis};
use crate::play::{
    Dropped, Footage, History, Join, PlayItem, PlayMessage, Resume, Resync, ResyncCause, Stamped,
    Welcome,
};
use crate::wire::{invalid, parse};
use crate::{LogPart, MatchSpec, Refusal};

fn resume(v1::Resume { slot, state_hash, mirror }: v1::Resume) -> Result<Resume, Refusal> {
    Ok(Resume { slot: Slot(slot), hash: StateHash(state_hash), mirror: Wire::from_wire(mirror)? })
}

/// Reads the first request of a play stream.
pub fn play_join(request: v1::PlayRequest) -> Result<(MatchId, Join), Refusal> {
    let Some(v1::play_request::Kind::Join(join)) = request.kind else {
        return Err(invalid("join", "must be the first request, within 10 s"));
    };
    let resume = join.resume.map(resume).transpose()?;
    Ok((
        parse("match_id", &join.match_id)?,
        Join { resume, last_messages: by_seat(join.last_messages)? },
    ))
}

pub(super) fn by_seat(numbers: BTreeMap<u32, u32>) -> Result<BTreeMap<Seat, u32>, Refusal> {
    numbers
        .into_iter()
        .map(|(seat, number)| Ok((Seat(convert("last_messages", seat)?), number)))
        .collect()
}

pub fn watch_request(request: &v1::WatchRequest) -> Result<(MatchId, Option<Slot>), Refusal> {
    Ok((parse("match_id", &request.match_id)?, request.after_slot.map(Slot)))
}

pub fn watch_response(Footage { items, is_over }: Footage) -> Bytes {
    let items = items.into_iter().map(play_response).collect();
    v1::WatchResponse { items, over: is_over }.encode_to_vec().into()
}

/// Encodes some slots of a match's log. The first part has the start too.
pub fn log_part(spec: &MatchSpec, part: &[Arc<JudgedSlot>]) -> LogPart {
    let first = part.first().map(|slot| slot.slot).unwrap_or_default();
    let start = (first == Slot(1)).then(|| spec.setup()).map(|setup| v1::LogStart {
        match_id: spec.id.to_string(),
        game: spec.game.to_string(),
        seed: spec.seed,
        team_count: spec.teams.into(),
        seat_teams: muster_messages::team_numbers(&setup.seats),
        bots_per_team: setup.bots,
        length_slots: spec.length_slots,
        slot_ms: millis(spec.slot) as u32,
    });
    let content = v1::MatchLog { start, slots: slots(part) }.encode_to_vec().into();
    LogPart { id: spec.id, first, content }
}

fn sent_messages(first_sequence: Option<u32>, sent: &[v1::SentMessage]) -> PlayMessage {
    let read =
        |message: &v1::SentMessage| message.recipient().map(|to| (to, detached(&message.payload)));
    match sent.iter().map(read).collect() {
        Ok(messages) => PlayMessage::Messages { first_sequence, messages },
        Err(_) => PlayMessage::Unreadable("messages: there is no such seat or team".into()),
    }
}

fn received(messages: impl IntoIterator<Item = muster_mirror::Message>) -> v1::ReceivedMessages {
    let each = |muster_mirror::Message { from, sequence, payload, .. }| v1::ReceivedMessage {
        from_seat: from.0.into(),
        sequence,
        payload,
    };
    v1::ReceivedMessages { messages: messages.into_iter().map(each).collect() }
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
        Kind::Messages(sent) => sent_messages(Some(sent.first_sequence), &sent.messages),
        Kind::Unreliable(sent) => sent_messages(None, &sent.messages),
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
        PlayItem::Messages(messages) => Kind::Messages(received(messages)),
        PlayItem::Unreliable(message) => Kind::Unreliable(received([message])),
        PlayItem::MessagesTaken(last) => Kind::MessagesTaken(last),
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
        bytes_per_second: welcome.bytes_per_second,
        last_message: welcome.last_message,
        messages_missed: welcome.has_missed_messages,
        snapshot: welcome.resync.map(resync),
    }
}

fn resync(Resync { cause, snapshot, phase, host, judged, history, held }: Resync) -> v1::Snapshot {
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
        host: host.0.into(),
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
