//! One match on one of its mirrors: what its local players may send, and what they are sent.

mod audience;
mod input;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, VecDeque};
use std::num::NonZeroU32;
use std::ops::RangeInclusive;
use std::panic::catch_unwind;
use std::sync::Arc;
use std::time::Duration;

pub use input::PlayMessage;
use muster_game::{Action, ConfirmedSlot, Event, Phase, Registry, Scene, Seat, Snapshot};
use muster_mirror::{Batch, Mirror, MirrorId};
use muster_types::{Demand, GameName, MatchId, ServerName, Slot, Time};
use serde::Deserialize;

use self::audience::Audience;
use self::input::{Allowance, OVER_ALLOWANCE};
use crate::model::{Address, MatchReport, MatchSpec, Peer};
use crate::{Machine, Refusal, StreamId};

/// How long a finished mirror goes on serving peers that have not acknowledged the last slot.
const LINGER: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// What a player of full demand may send. Lower demands get their fraction of it.
    pub messages_per_second: NonZeroU32,
    /// A match that confirms no slot for this long is aborted.
    #[serde(with = "humantime_serde")]
    pub stall_limit: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        let messages_per_second = const { NonZeroU32::new(30).expect("30 is not zero") };
        Self { messages_per_second, stall_limit: Duration::from_secs(30) }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Effect {
    Welcome(StreamId, Welcome),
    /// One frame, the same for all of these streams.
    Frame(Vec<StreamId>, Vec<Arc<ConfirmedSlot>>),
    /// Inputs that went past the player's allowance.
    Dropped(StreamId, RangeInclusive<u32>),
    Close(StreamId, Option<Refusal>),
    /// It may be lost on the way.
    Relay(Address, Batch),
    /// For [`GameServer::give_up_seat`](crate::server::GameServer::give_up_seat).
    Left(Seat),
    /// For [`GameServer::conclude`](crate::server::GameServer::conclude). It comes once.
    Ended(MatchReport),
}

/// A match's roster, as one server takes it up.
#[derive(Debug, Clone)]
pub struct Roster {
    pub(crate) spec: Arc<MatchSpec>,
    /// The new seats on this server whose players are still here.
    pub(crate) present: BTreeMap<Seat, Demand>,
}

/// What a player needs to start from where the match is now.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Welcome {
    pub seat: Seat,
    pub snapshot: Snapshot,
    pub last_sequence: u32,
    pub message_interval: Duration,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum CannotHost {
    #[error("this server has no game named {0}")]
    UnknownGame(GameName),
    #[error("this server is not one of its mirrors")]
    NotAMirror,
    #[error("the game panicked")]
    Panicked,
}

/// It is done once the match is over and its peers need nothing more from it.
pub struct HostedMatch {
    spec: Arc<MatchSpec>,
    me: ServerName,
    settings: Settings,
    mirror: Mirror,
    /// This server's players who have not left.
    players: BTreeMap<Seat, Player>,
    audiences: BTreeMap<Demand, Audience>,
    /// The streams of newcomers whose seats are not in a confirmed slot yet.
    early: Vec<(Seat, StreamId)>,
    stage: Stage,
    diverged: bool,
    effects: VecDeque<Effect>,
}

struct Player {
    demand: Demand,
    stream: Option<StreamId>,
    last_sequence: u32,
    allowance: Allowance,
}

#[derive(Clone, Copy)]
enum Stage {
    Running { progressed: Time },
    Lingering { until: Time },
    Done,
}

impl HostedMatch {
    pub(crate) fn new(
        now: Time,
        Roster { spec, present }: &Roster,
        me: &Peer,
        games: &Registry,
        settings: Settings,
    ) -> Result<Self, CannotHost> {
        let index =
            spec.mirrors.iter().position(|peer| peer == me).ok_or(CannotHost::NotAMirror)?;
        let setup = spec.setup();
        // This runs among the server's sessions, which a studio's game must not take down with it.
        let game =
            catch_unwind(|| games.start(&spec.game, &setup)).map_err(|_| CannotHost::Panicked)?;
        let game = game.ok_or_else(|| CannotHost::UnknownGame(spec.game.clone()))?;
        let scene = Scene::new(game, &setup, Slot(spec.loading_slots));
        let (index, count) = (MirrorId(index as u16), spec.mirrors.len() as u16);
        let mut hosted = Self {
            spec: spec.clone(),
            me: me.name.clone(),
            settings,
            mirror: Mirror::new(now, index, count, spec.slot, spec.seed, scene),
            players: BTreeMap::new(),
            audiences: BTreeMap::new(),
            early: Vec::new(),
            stage: Stage::Running { progressed: now },
            diverged: false,
            effects: VecDeque::new(),
        };
        hosted.seat_from(now, 0, present);
        Ok(hosted)
    }

    /// Takes a roster that backfill has made longer.
    pub fn extend(&mut self, now: Time, roster: Roster) {
        if !matches!(self.stage, Stage::Running { .. }) {
            return;
        }
        let known = std::mem::replace(&mut self.spec, roster.spec).seats.len();
        self.seat_from(now, known, &roster.present);
    }

    fn seat_from(&mut self, now: Time, first: usize, present: &BTreeMap<Seat, Demand>) {
        for (seat, occupant) in
            self.spec.seats_on(&self.me).filter(|(seat, _)| seat.index() >= first)
        {
            if occupant.backfilled {
                let seats = self.spec.seats[..=seat.index()].iter().map(|seat| seat.team).collect();
                self.mirror.submit(Event { seat, action: Action::Joined { seats } });
            }
            let Some(&demand) = present.get(&seat) else {
                self.mirror.submit(Event { seat, action: Action::Absent });
                continue;
            };
            let allowance = Allowance::new(now, self.settings.messages_per_second, demand);
            self.players.insert(seat, Player { demand, stream: None, last_sequence: 0, allowance });
            self.audiences.entry(demand).or_insert_with(|| Audience::new(demand));
        }
    }

    pub fn id(&self) -> MatchId {
        self.spec.id
    }

    /// Gives a seat its play stream, in place of any older one.
    pub fn join(&mut self, now: Time, seat: Seat, stream: StreamId) -> Result<(), Refusal> {
        let player = self.players.get_mut(&seat).ok_or_else(|| Refusal::no_such("match"))?;
        // A snapshot is an update too, so joining again and again gains nothing over the demand.
        if !player.allowance.spend(now) {
            return Err(OVER_ALLOWANCE);
        }
        self.close(seat, Some(Refusal::Superseded));
        self.welcome(seat, stream);
        Ok(())
    }

    fn welcome(&mut self, seat: Seat, stream: StreamId) {
        let in_scene =
            self.players.get(&seat).filter(|_| seat.index() < self.mirror.scene().seats());
        let Some(&Player { demand, last_sequence, allowance, .. }) = in_scene else {
            return self.early.push((seat, stream));
        };
        // The slots that the audience holds back are already in the snapshot.
        self.send_frame(demand);
        self.players.entry(seat).and_modify(|player| player.stream = Some(stream));
        let (snapshot, message_interval) = (self.mirror.scene().snapshot(), allowance.interval());
        let welcome = Welcome { seat, snapshot, last_sequence, message_interval };
        self.effects.push_back(Effect::Welcome(stream, welcome));
    }

    /// The stream is gone. The seat stays the player's.
    pub fn detach(&mut self, seat: Seat, stream: StreamId) {
        if let Some(player) = self.players.get_mut(&seat) {
            player.stream.take_if(|current| *current == stream);
        }
    }

    /// The player is out of the match for good.
    pub fn vacate(&mut self, seat: Seat) {
        self.close(seat, None);
        if self.players.remove(&seat).is_some() {
            self.mirror.submit(Event { seat, action: Action::Left });
        }
    }

    /// Takes a batch from another mirror.
    pub fn relay(&mut self, now: Time, batch: Batch) {
        if let Some(slot) = self.mirror.receive(now, batch)
            && !std::mem::replace(&mut self.diverged, true)
        {
            tracing::error!(r#match = %self.spec.id, %slot, "the mirrors' states differ");
        }
        self.wake(now);
    }

    fn close(&mut self, seat: Seat, cause: Option<Refusal>) {
        let stream = self.players.get_mut(&seat).and_then(|player| player.stream.take());
        let early =
            self.early.extract_if(.., |(waiting, _)| *waiting == seat).map(|(_, stream)| stream);
        self.effects.extend(early.chain(stream).map(|stream| Effect::Close(stream, cause.clone())));
    }

    fn broadcast(&mut self, slot: ConfirmedSlot) {
        let (last, slot) = (slot.phase == Phase::Final, Arc::new(slot));
        let due = |(&demand, audience): (_, &mut Audience)| {
            (audience.push(slot.clone()) || last).then_some(demand)
        };
        let due: Vec<_> = self.audiences.iter_mut().filter_map(due).collect();
        due.into_iter().for_each(|demand| self.send_frame(demand));
    }

    fn send_frame(&mut self, demand: Demand) {
        let slots = self.audiences.get_mut(&demand).map(Audience::take).unwrap_or_default();
        let listeners = self.players.values().filter(|player| player.demand == demand);
        let streams: Vec<_> = listeners.filter_map(|player| player.stream).collect();
        if !slots.is_empty() && !streams.is_empty() {
            self.effects.push_back(Effect::Frame(streams, slots));
        }
    }

    fn run(&mut self, now: Time, mut progressed: Time) -> Stage {
        while let Some(slot) = self.mirror.confirm() {
            progressed = now;
            self.broadcast(slot);
        }
        if self.mirror.scene().verdict().is_none() {
            std::mem::take(&mut self.early)
                .into_iter()
                .for_each(|(seat, stream)| self.welcome(seat, stream));
        }
        let (id, scene) = (self.spec.id, self.mirror.scene());
        if let Some(verdict) = scene.verdict().cloned() {
            let (leavers, absentees) = (scene.leavers(), scene.absentees());
            let statistics = scene.statistics().into();
            self.end(
                MatchReport { id, verdict, seats: scene.seats(), leavers, absentees, statistics },
                None,
            );
            Stage::Lingering { until: now + LINGER }
        } else if now.since(progressed) >= self.settings.stall_limit {
            tracing::warn!(r#match = %id, "a mirror has been silent for too long");
            let cause = Refusal::NotFound("the match was aborted: a mirror is silent".into());
            self.end(MatchReport::aborted(id), Some(cause));
            Stage::Done
        } else {
            Stage::Running { progressed }
        }
    }

    fn end(&mut self, report: MatchReport, cause: Option<Refusal>) {
        while let Some(&seat) = self.players.keys().next() {
            self.close(seat, cause.clone());
            self.players.remove(&seat);
        }
        self.effects.push_back(Effect::Ended(report));
    }
}

impl Machine for HostedMatch {
    type Effect = Effect;

    fn next_deadline(&self) -> Option<Time> {
        Some(self.mirror.next_deadline())
    }

    fn wake(&mut self, now: Time) {
        let batches = self.mirror.close_slots(now);
        // A last batch carries the acknowledgement that the peers are waiting for in their turn.
        let parting = !batches.is_empty() || self.spec.mirrors.len() == 1;
        for (peer, batch) in batches {
            let address = self.spec.mirrors[peer.index()].address.clone();
            self.effects.push_back(Effect::Relay(address, batch));
        }
        self.stage = match self.stage {
            Stage::Running { progressed } => self.run(now, progressed),
            Stage::Lingering { until } if now >= until => Stage::Done,
            Stage::Lingering { .. } if parting && self.mirror.peers_are_served() => Stage::Done,
            stage => stage,
        };
    }

    fn poll_effect(&mut self, _now: Time) -> Option<Effect> {
        self.effects.pop_front()
    }

    fn is_done(&self) -> bool {
        matches!(self.stage, Stage::Done)
    }
}
