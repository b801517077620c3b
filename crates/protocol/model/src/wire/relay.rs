//! What mirrors tell each other.

use std::time::Duration;

use bytes::Bytes;

use muster_game::{Action, Attendance, Event, Player, Presence, SavedScene, Seat, StateHash, Team};
use muster_messages::cluster::v1::{self as pb, entry, handover};
use muster_messages::v1::{Report, SentMessage};
use muster_mirror::{Batch, Entry, Excerpt, Handover, Mailboxes, Message, Progress, Timing};
use muster_types::{MatchId, Slot, Time};

use super::play::{by_seat, detached};
use super::{Wire, convert, from_all, invalid, micros, present, required, to_all};
use crate::Refusal;
use crate::play::History;

/// A batch, and the match that it belongs to.
pub struct Addressed(pub MatchId, pub Batch);

impl Wire for Addressed {
    type Message = pb::Batch;

    fn to_wire(&self) -> pb::Batch {
        let Self(id, batch) = self;
        pb::Batch {
            r#match: id.0,
            from: batch.from.to_wire(),
            to: batch.to.to_wire(),
            own: Some(batch.own.to_wire()),
            acknowledged: batch.acknowledged,
            standing: Some(batch.progress.to_wire()),
            timing: Some(batch.timing.to_wire()),
            remnants: batch
                .remnants
                .iter()
                .map(|(of, log)| (of.to_wire(), log.to_wire()))
                .collect(),
            wants_state: batch.wants_state,
            unreliable: to_all(&batch.unreliable),
            handover: batch.handover.as_ref().map(|handover| handover.to_wire().into()),
        }
    }

    fn from_wire(batch: pb::Batch) -> Result<Self, Refusal> {
        let remnant = |(of, log)| Ok((Wire::from_wire(of)?, Wire::from_wire(log)?));
        let read = Batch {
            from: Wire::from_wire(batch.from)?,
            to: Wire::from_wire(batch.to)?,
            own: required("own", batch.own)?,
            acknowledged: batch.acknowledged,
            progress: required("standing", batch.standing)?,
            timing: required("timing", batch.timing)?,
            remnants: batch.remnants.into_iter().map(remnant).collect::<Result<_, Refusal>>()?,
            wants_state: batch.wants_state,
            unreliable: from_all(batch.unreliable)?,
            handover: batch
                .handover
                .map(|state| Wire::from_wire(*state).map(Box::new))
                .transpose()?,
        };
        Ok(Self(MatchId(batch.r#match), read))
    }
}

impl Wire for Excerpt {
    type Message = pb::Excerpt;

    fn to_wire(&self) -> pb::Excerpt {
        pb::Excerpt {
            skipped: self.skipped,
            entries: to_all(&self.entries),
            watermark: self.watermark.0,
        }
    }

    fn from_wire(
        pb::Excerpt { skipped, entries, watermark }: pb::Excerpt,
    ) -> Result<Self, Refusal> {
        Ok(Self { skipped, entries: from_all(entries)?, watermark: Slot(watermark) })
    }
}

impl Wire for (Slot, Entry) {
    type Message = pb::Entry;

    fn to_wire(&self) -> pb::Entry {
        let kind = match &self.1 {
            Entry::Play(event) => entry::Kind::Event(event.clone().into()),
            Entry::Checkpoint(checkpoint) => entry::Kind::Checkpoint(checkpoint.to_wire()),
            Entry::Message(message) => entry::Kind::Message(message.to_wire()),
            Entry::Admit(mirrors) => entry::Kind::Admit((*mirrors).into()),
        };
        pb::Entry { slot: self.0.0, kind: Some(kind) }
    }

    fn from_wire(pb::Entry { slot, kind }: pb::Entry) -> Result<Self, Refusal> {
        let entry = match present("kind", kind)? {
            entry::Kind::Event(event) => {
                let mut event: Event = convert("event", event)?;
                if let Action::Input { payload, .. } = &mut event.action {
                    *payload = detached(payload);
                }
                Entry::Play(event)
            }
            entry::Kind::Checkpoint(checkpoint) => Entry::Checkpoint(Wire::from_wire(checkpoint)?),
            entry::Kind::Message(message) => Entry::Message(Wire::from_wire(message)?),
            entry::Kind::Admit(mirrors) => Entry::Admit(convert("admit", mirrors)?),
        };
        Ok((Slot(slot), entry))
    }
}

impl Wire for Message {
    type Message = pb::PlayerMessage;

    fn to_wire(&self) -> pb::PlayerMessage {
        let message = Some(SentMessage::new(self.to, self.payload.clone()));
        pb::PlayerMessage { from: self.from.0.into(), sequence: self.sequence, message }
    }

    fn from_wire(
        pb::PlayerMessage { from, sequence, message }: Self::Message,
    ) -> Result<Self, Refusal> {
        let message = present("message", message)?;
        let to = message.recipient().map_err(|cause| invalid("message", cause))?;
        Ok(Self {
            from: Seat(convert("from", from)?),
            sequence,
            to,
            payload: detached(&message.payload),
        })
    }
}

fn slotted_message(slot: Slot, message: Message) -> pb::Entry {
    (slot, Entry::Message(message)).to_wire()
}

fn slotted_messages(entries: Vec<pb::Entry>) -> Result<Vec<(Slot, Message)>, Refusal> {
    let read = |entry| match Wire::from_wire(entry)? {
        (slot, Entry::Message(message)) => Ok((slot, message)),
        _ => Err(invalid("messages", "an entry is no message")),
    };
    entries.into_iter().map(read).collect()
}

impl Wire for Progress {
    type Message = pb::Standing;

    fn to_wire(&self) -> pb::Standing {
        let Self { epoch, settled, confirmed, hash } = *self;
        let (hashed_slot, state_hash) = hash.map_or((0, 0), |(slot, hash)| (slot.0, hash.0));
        pb::Standing {
            epoch,
            settled,
            confirmed: confirmed.map(|slot| slot.0),
            hashed_slot,
            state_hash,
        }
    }

    fn from_wire(progress: pb::Standing) -> Result<Self, Refusal> {
        let pb::Standing { epoch, settled, confirmed, hashed_slot, state_hash } = progress;
        let hash = (hashed_slot != 0).then_some((Slot(hashed_slot), StateHash(state_hash)));
        Ok(Self { epoch, settled, confirmed: confirmed.map(Slot), hash })
    }
}

impl Wire for Timing {
    type Message = pb::Timing;

    fn to_wire(&self) -> pb::Timing {
        pb::Timing {
            sent_at_us: self.sent_at.as_micros(),
            echo_us: self.echo.map(|(sent_at, _)| sent_at.as_micros()),
            echo_held_us: self.echo.map_or(0, |(_, held)| micros(held)),
            elapsed_us: micros(self.elapsed),
            reach_us: micros(self.reach),
            delay_us: micros(self.delay),
        }
    }

    fn from_wire(timing: pb::Timing) -> Result<Self, Refusal> {
        let held = Duration::from_micros(timing.echo_held_us);
        Ok(Self {
            sent_at: Time::from_micros(timing.sent_at_us),
            echo: timing.echo_us.map(|sent_at| (Time::from_micros(sent_at), held)),
            elapsed: Duration::from_micros(timing.elapsed_us),
            reach: Duration::from_micros(timing.reach_us),
            delay: Duration::from_micros(timing.delay_us),
        })
    }
}

impl Wire for Handover {
    type Message = pb::Handover;

    fn to_wire(&self) -> pb::Handover {
        let pb::Attendance { played_slots, players, reports, host } =
            self.scene.attendance.to_wire();
        let mailboxes = &self.mailboxes;
        let lost = |(&to, &slot)| {
            slotted_message(slot, Message { from: Seat(0), sequence: 0, to, payload: Bytes::new() })
        };
        pb::Handover {
            host,
            messages: mailboxes
                .kept()
                .into_iter()
                .map(|(slot, own)| slotted_message(*slot, own.clone()))
                .collect(),
            last_messages: mailboxes
                .last_sequences()
                .map(|(seat, last)| (seat.0.into(), last))
                .collect(),
            lost_messages: mailboxes.lost().iter().map(lost).collect(),
            slot: self.scene.slot.0,
            played_slots,
            players,
            reports,
            game: self.scene.game.clone(),
            admitted: self.admitted.into(),
            logs: to_all(&self.logs),
            archive: Some(History { checkpoint: None, slots: self.slots.clone() }.to_wire()),
            checkpoints: to_all(&self.checkpoints),
        }
    }

    fn from_wire(handover: pb::Handover) -> Result<Self, Refusal> {
        let pb::Handover { slot, played_slots, players, reports, game, host, .. } = handover;
        let attendance = Wire::from_wire(pb::Attendance { played_slots, players, reports, host })?;
        let lost =
            slotted_messages(handover.lost_messages)?.into_iter().map(|(slot, own)| (own.to, slot));
        let kept = slotted_messages(handover.messages)?;
        let History { slots, .. } = required("archive", handover.archive)?;
        Ok(Self {
            scene: SavedScene { slot: Slot(slot), attendance, game },
            admitted: convert("admitted", handover.admitted)?,
            logs: from_all(handover.logs)?,
            checkpoints: from_all(handover.checkpoints)?,
            mailboxes: Mailboxes::new(by_seat(handover.last_messages)?, kept, lost.collect()),
            slots,
        })
    }
}

impl Wire for Attendance {
    type Message = pb::Attendance;

    fn to_wire(&self) -> pb::Attendance {
        let reports = self.reports.iter().map(|ranks| Report { ranks: ranks.clone() }).collect();
        pb::Attendance {
            played_slots: self.played,
            players: to_all(&self.players),
            reports,
            host: self.host.0.into(),
        }
    }

    fn from_wire(attendance: pb::Attendance) -> Result<Self, Refusal> {
        Ok(Self {
            played: attendance.played_slots,
            host: Seat(convert("host", attendance.host)?),
            players: from_all(attendance.players)?,
            reports: attendance.reports.into_iter().map(|report| report.ranks).collect(),
        })
    }
}

impl Wire for Player {
    type Message = handover::Player;

    fn to_wire(&self) -> handover::Player {
        let presence = match self.presence {
            Presence::Loading => handover::Presence::Loading,
            Presence::Loaded => handover::Presence::Loaded,
            Presence::Reported => handover::Presence::Reported,
            Presence::Finished => handover::Presence::Finished,
            Presence::Left => handover::Presence::Left,
            Presence::Absent => handover::Presence::Absent,
        };
        handover::Player {
            team: self.team.0.into(),
            presence: presence.into(),
            last_sequence: self.last_sequence,
            seated_at: self.seated_at,
            arrived_at: self.arrived_at.unwrap_or_default(),
            never_arrived: self.arrived_at.is_none(),
            reported_at: self.reported_at,
            gone_at: self.gone_at,
            report: self.report.map(u32::from),
            replaces_bot: self.replaces_bot,
        }
    }

    fn from_wire(player: handover::Player) -> Result<Self, Refusal> {
        let presence = match player.presence() {
            handover::Presence::Loading => Presence::Loading,
            handover::Presence::Loaded => Presence::Loaded,
            handover::Presence::Reported => Presence::Reported,
            handover::Presence::Finished => Presence::Finished,
            handover::Presence::Left => Presence::Left,
            handover::Presence::Absent => Presence::Absent,
            handover::Presence::Unspecified => return Err(invalid("presence", "missing")),
        };
        Ok(Self {
            team: Team(convert("team", player.team)?),
            presence,
            last_sequence: player.last_sequence,
            seated_at: player.seated_at,
            arrived_at: (!player.never_arrived).then_some(player.arrived_at),
            reported_at: player.reported_at,
            gone_at: player.gone_at,
            replaces_bot: player.replaces_bot,
            report: player.report.map(|place| convert("report", place)).transpose()?,
        })
    }
}
