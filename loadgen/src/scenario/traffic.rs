//! What a player sends in a match: inputs on a steady beat or from a recorded match, and messages.

use std::path::Path;
use std::time::Duration;

use bytes::Bytes;
use muster_client::v1;
use muster_files::InputError;
use muster_game::limits::{MAX_BYTES, MAX_UNRELIABLE_BYTES};
use muster_game::{Action, JudgedSlot, Phase, Seat};
use muster_process::Failure;
use prost::Message;
use serde::Deserialize;

use super::Mix;
use super::file::ScenarioFile;
use super::origin::Origin;

const USUAL_RATE: f64 = 20.0;
const USUAL_BYTES: usize = 32;
const RATES: std::ops::RangeInclusive<f64> = 0.001..=1000.0;
/// A message begins with the run's mark and the time at which it was due.
pub(crate) const STAMP_BYTES: usize = 8;

pub(crate) struct Traffic {
    pub(crate) inputs: Inputs,
    pub(crate) messages: Vec<Flow>,
}

pub(crate) enum Inputs {
    /// Without an interval, none are sent.
    Steady {
        interval: Option<Duration>,
        bytes: Mix<usize>,
    },
    Recorded(Recording),
}

/// One kind of message.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Flow {
    pub(crate) to: Addressee,
    #[serde(default)]
    pub(crate) from: Sender,
    per_second: f64,
    pub(crate) bytes: Mix<usize>,
    #[serde(default)]
    pub(crate) unreliable: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Addressee {
    Others,
    Team,
    Host,
    /// Another seat is drawn for each message.
    Seat,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Sender {
    #[default]
    Everyone,
    Host,
}

impl Flow {
    pub(crate) fn interval(&self) -> Duration {
        Duration::from_secs_f64(self.per_second.recip())
    }
}

impl Traffic {
    pub(super) fn new(origin: &Origin<'_>, file: &ScenarioFile) -> Result<Self, Failure> {
        let require_sizes = |bytes: &Mix<usize>, key: &str, least: usize, most: usize| {
            let fit = bytes.values().all(|size| (least..=most).contains(size));
            origin.require(fit, key, &format!("from {least} to {most}"))
        };
        for (index, flow) in file.messages.iter().enumerate() {
            let key = |name| format!("messages.{index}.{name}");
            origin.require(
                RATES.contains(&flow.per_second),
                &key("per_second"),
                "from 0.001 to 1000",
            )?;
            let most = if flow.unreliable { MAX_UNRELIABLE_BYTES } else { MAX_BYTES };
            require_sizes(&flow.bytes, &key("bytes"), STAMP_BYTES, most)?;
            origin.require(
                (flow.from, flow.to) != (Sender::Host, Addressee::Host),
                &key("to"),
                "another than the sender",
            )?;
        }
        let inputs = if let Some(log) = &file.replay {
            let is_alone = file.payload_bytes.is_none() && file.inputs_per_second.is_none();
            origin.require(
                is_alone,
                "replay",
                "given without `payload_bytes` and `inputs_per_second`",
            )?;
            Inputs::Recorded(Recording::read(&origin.path("replay", log))?)
        } else {
            let rate = file.inputs_per_second.unwrap_or(USUAL_RATE);
            origin.require(
                rate == 0.0 || RATES.contains(&rate),
                "inputs_per_second",
                "0, or from 0.001 to 1000",
            )?;
            let bytes = file.payload_bytes.clone().unwrap_or(Mix::only(USUAL_BYTES));
            require_sizes(&bytes, "payload_bytes", 0, MAX_BYTES)?;
            Inputs::Steady {
                interval: (rate > 0.0).then(|| Duration::from_secs_f64(rate.recip())),
                bytes,
            }
        };
        Ok(Self { inputs, messages: file.messages.clone() })
    }
}

/// The inputs that a recorded match's game accepted.
pub(crate) struct Recording {
    pub(crate) game: String,
    pub(crate) slot: Duration,
    length: Duration,
    /// Each seat's inputs come with their times from the start of play.
    seats: Vec<Vec<(Duration, Bytes)>>,
}

impl Recording {
    fn read(path: &Path) -> Result<Self, InputError> {
        let bytes = std::fs::read(path).map_err(|cause| InputError::in_file(path, cause))?;
        let log = v1::MatchLog::decode(Bytes::from(bytes)).unwrap_or_default();
        let start = log
            .start
            .filter(|start| (10..=1000).contains(&start.slot_ms) && !start.seat_teams.is_empty());
        let start = start.ok_or_else(|| {
            InputError::in_file(path, "it is no match's log; `muster log download` saves one")
        })?;
        let slot = Duration::from_millis(start.slot_ms.into());
        let mut recording = Self {
            game: start.game,
            slot,
            length: Duration::ZERO,
            seats: vec![Vec::new(); start.seat_teams.len()],
        };
        let slots = log.slots.into_iter().map(JudgedSlot::from);
        for played in slots.filter(|slot| slot.phase != Phase::Loading) {
            for judged in played.events.into_iter().filter(|judged| judged.accepted) {
                if let Action::Input { payload, .. } = judged.event.action
                    && let Some(own) = recording.seats.get_mut(judged.event.seat.index())
                {
                    own.push((recording.length, payload));
                }
            }
            recording.length += slot;
        }
        if recording.seats.iter().all(Vec::is_empty) {
            return Err(InputError::in_file(path, "its match has no inputs"));
        }
        Ok(recording)
    }

    /// Gives a seat's input of this number, from 0. Seats and time both wrap around.
    pub(crate) fn input(&self, seat: Seat, number: u32) -> Option<(Duration, &Bytes)> {
        let own = &self.seats[seat.index() % self.seats.len()];
        let round = number.checked_div(own.len() as u32)?;
        let (at, payload) = &own[number as usize % own.len()];
        Some((self.length * round + *at, payload))
    }
}
