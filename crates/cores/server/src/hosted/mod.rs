//! One match on one of its mirrors: what its local players may send, and what they are sent.

mod allowance;
mod arrivals;
mod audience;
mod broadcast;
mod gallery;
mod host;
mod input;
mod log;
mod messages;
mod roster;
mod status;
mod streams;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, VecDeque};
use std::num::NonZeroU32;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use muster_game::{JudgedSlot, Phase, Registry, Seat};
use muster_mirror::{Batch, Message, Mirror, MirrorId};
use muster_model::play::PlayItem;
use muster_model::{
    Address, Departure, LatePolicy, LogPart, Machine, MatchReport, MatchSpec, Refusal, StreamId,
    SyncMode,
};
use muster_types::{Demand, GameName, MatchId, Slot, Time};
pub use roster::Roster;
use serde::Deserialize;
pub use status::{Counters, MirrorStatus, Summary};

use self::arrivals::Arrivals;
use self::audience::Audience;
use self::gallery::Gallery;
use self::log::LogWriter;
use self::messages::Receipt;
use self::roster::Player;
use self::status::StatusTracker;

/// For this long, a finished mirror goes on serving peers that have not confirmed the last slot.
const LINGER: Duration = Duration::from_secs(5);
/// A mirror has this long to reach the last slot itself, once the match has a stored result.
const WIND_UP: Duration = Duration::from_secs(2);
/// After a stall of its own of this length, a mirror cannot tell whether its peers were silent.
const DEAFENING_STALL: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// A player of full demand may send this many. Lower demands get their fraction of it.
    pub messages_per_second: NonZeroU32,
    /// The same goes for the bytes of a player's inputs and messages.
    pub bytes_per_second: NonZeroU32,
    /// A peer that is unreachable for this long is reported to the leader.
    #[serde(with = "humantime_serde")]
    pub silence_limit: Duration,
    /// A match that confirms no slot for this long is aborted.
    #[serde(with = "humantime_serde")]
    pub stall_limit: Duration,
    /// This much of a match is kept for clients that resume.
    #[serde(with = "humantime_serde")]
    pub replay_window: Duration,
    /// This bounds each match's replay window, and an opaque game's slots since its checkpoint.
    pub replay_bytes: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            messages_per_second: const { NonZeroU32::new(30).expect("30 is not zero") },
            bytes_per_second: const { NonZeroU32::new(128 << 10).expect("it is not zero") },
            silence_limit: Duration::from_millis(2500),
            stall_limit: Duration::from_secs(30),
            replay_window: Duration::from_secs(20),
            replay_bytes: 1 << 20,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Effect {
    /// The driver sends the same item on all of these streams.
    Send(Vec<StreamId>, PlayItem),
    Close(StreamId, Option<Refusal>),
    /// The batch may be lost on the way.
    Relay(Address, Box<Batch>),
    /// This goes to [`GameServer::give_up_seat`](crate::GameServer::give_up_seat).
    Left(Seat),
    /// This goes to [`GameServer::take_mirror_status`](crate::GameServer::take_mirror_status).
    MirrorStatus(MirrorStatus),
    /// This goes to [`GameServer::upload_log`](crate::GameServer::upload_log).
    Log(LogPart),
    /// This goes to [`GameServer::conclude`](crate::GameServer::conclude). It comes at most once.
    Ended(MatchReport),
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum CannotHost {
    #[error("this server has no game named {0}")]
    UnknownGame(GameName),
    #[error("the game panicked")]
    Panicked,
}

/// A hosted match is done once it is removed, or it is over and its peers need nothing more from it.
pub struct HostedMatch {
    spec: Arc<MatchSpec>,
    me: MirrorId,
    settings: Settings,
    mirror: Mirror,
    /// These are this server's players who have not left.
    players: BTreeMap<Seat, Player>,
    /// These players are out of the match. Each is listed until a confirmed slot says so.
    departures: BTreeMap<Seat, Departure>,
    /// Says whether any stream waits for its welcome.
    joining: bool,
    audiences: BTreeMap<Demand, Audience>,
    arrivals: Arrivals,
    /// These unreliable messages go to the peers before the effects are drained.
    unsent: Vec<Message>,
    receipts: VecDeque<Receipt>,
    gallery: Gallery,
    log: LogWriter,
    /// This mirror last came out of a stall of its own at this time.
    recovered: Time,
    /// The mirror is next expected to wake at this time.
    expected: Time,
    /// The final slot is held back here until the peers have come to it too.
    last_slot: Option<Arc<JudgedSlot>>,
    statuses: StatusTracker,
    stage: Stage,
    effects: VecDeque<Effect>,
}

#[derive(Clone, Copy)]
enum Stage {
    Running { progressed: Time, wind_up_by: Option<Time> },
    Lingering { until: Time },
    Done,
}

impl HostedMatch {
    pub(crate) fn new(
        now: Time,
        roster: Roster,
        me: MirrorId,
        games: &Registry,
        settings: Settings,
    ) -> Result<Self, CannotHost> {
        let spec = roster.spec.clone();
        let script = games.script(&spec.game, spec.setup(), Slot(spec.loading_slots));
        let script = script.ok_or_else(|| CannotHost::UnknownGame(spec.game.clone()))?;
        let rolls_back = spec.relay.late_events == LatePolicy::Rollback;
        let relay = muster_mirror::Settings {
            slot: spec.slot,
            seed: spec.seed,
            founders: spec.mirrors.founders,
            trailing_slots: if rolls_back { spec.slots_in(spec.relay.rollback_window) } else { 0 },
            archive_slots: spec.slots_in(settings.replay_window),
            archive_bytes: settings.replay_bytes,
        };
        // This runs among the server's sessions, which a studio's game must not take down with it.
        let start = || Mirror::new(now, me, spec.mirrors.membership(), relay, script);
        let mirror = catch_unwind(AssertUnwindSafe(start)).map_err(|_| CannotHost::Panicked)?;
        let mut hosted = Self {
            spec,
            me,
            settings,
            expected: mirror.next_deadline(),
            mirror,
            players: BTreeMap::new(),
            departures: BTreeMap::new(),
            joining: false,
            audiences: BTreeMap::new(),
            arrivals: Arrivals::default(),
            unsent: Vec::new(),
            receipts: VecDeque::new(),
            gallery: Gallery::default(),
            log: LogWriter::default(),
            recovered: now,
            last_slot: None,
            statuses: StatusTracker::new(now),
            stage: Stage::Running { progressed: now, wind_up_by: None },
            effects: VecDeque::new(),
        };
        hosted.revise(now, roster);
        // This calls the game too.
        catch_unwind(AssertUnwindSafe(|| hosted.film(None))).map_err(|_| CannotHost::Panicked)?;
        Ok(hosted)
    }

    pub fn id(&self) -> MatchId {
        self.spec.id
    }

    pub fn mirror(&self) -> &Mirror {
        &self.mirror
    }

    /// Says whether inputs go on as they arrive. If not, nothing comes of a player's message before the
    /// slot ends, so a driver may keep it until then, with the time of its arrival.
    pub fn forwards_at_once(&self) -> bool {
        self.spec.relay.sync == SyncMode::Realtime
    }

    /// Says how many players in `realtime` share a thread with this match's, which paces its forwarding.
    pub fn set_crowd(&mut self, players: u32) {
        self.arrivals.set_crowd(players);
    }

    /// Takes a batch from another mirror.
    pub fn relay(&mut self, now: Time, mut batch: Batch) {
        self.notice_stall(now);
        if !self.mirror.membership().is_removed(batch.from) {
            std::mem::take(&mut batch.unreliable).into_iter().for_each(|own| self.pass_on(own));
        }
        let forwards = self.forwards_at_once();
        let received = self.mirror.receive(now, batch, |slot, event| {
            if forwards {
                self.arrivals.push(slot, event.clone());
            }
        });
        if let Some(slot) = received.outvoted {
            tracing::error!(r#match = %self.spec.id, %slot, "this mirror's state differs");
            self.statuses.counters.mismatches += 1;
        }
        if received.replaced {
            self.start_over();
        }
        self.wake(now);
    }

    /// The match has a stored result, which may not have come from its mirrors.
    pub fn wind_up(&mut self, now: Time) {
        if let Stage::Running { wind_up_by, .. } = &mut self.stage {
            wind_up_by.get_or_insert(now + WIND_UP);
        }
    }

    /// This mirror has been removed. The match goes on without it.
    pub fn dismiss(&mut self) {
        self.close_all(Some(Refusal::unavailable("the match goes on at another server")));
        self.stage = Stage::Done;
    }

    /// What happened while this mirror did not run is nobody else's fault.
    fn notice_stall(&mut self, now: Time) {
        if now.since(self.expected.max(self.recovered)) > self.spec.slot {
            self.recovered = now;
        }
        // Inputs that kept their times of arrival do not shorten the stall.
        if now.since(self.expected) > DEAFENING_STALL {
            self.mirror.excuse_peers(now);
        }
    }

    fn send_batches(&mut self, now: Time) {
        let unreliable = std::mem::take(&mut self.unsent);
        for batch in self.mirror.batches(now) {
            let batch = Batch { unreliable: unreliable.clone(), ..batch };
            let address = self.spec.mirrors.peer(batch.to).map(|peer| peer.address.clone());
            self.effects.extend(address.map(|address| Effect::Relay(address, batch.into())));
        }
    }

    fn run(
        &mut self,
        now: Time,
        ended: u32,
        mut progressed: Time,
        wind_up_by: Option<Time>,
    ) -> Stage {
        while let Some(slot) = self.mirror.confirm(now) {
            progressed = now;
            // No input may come early after its own slot.
            let inputs = self.arrivals.take(now);
            self.forward(now, inputs);
            self.name_leavers(&slot);
            self.deliver_messages();
            self.film(Some(&slot));
            self.write_log(&slot);
            if slot.phase == Phase::Final {
                self.last_slot = Some(slot);
            } else {
                self.broadcast(slot);
            }
        }
        self.run_ahead(ended);
        self.send_receipts();
        self.send_log(false);
        let has_stalled = now.since(progressed) >= self.settings.stall_limit;
        // A mirror that hears its peers and is not heard comes to an end that they never do.
        if let Some(slot) =
            self.last_slot.take_if(|last| last.slot <= self.mirror.agreed_slot() || has_stalled)
            && let Some(report) = self.report(now)
        {
            self.broadcast(slot);
            self.send_log(true);
            self.end(report, None);
            return Stage::Lingering { until: now + LINGER };
        }
        self.welcome_joiners(now);
        self.status(now);
        let hopeless = self.mirror.scene().is_none() && self.mirror.is_alone();
        let cause = if wind_up_by.is_some_and(|deadline| now >= deadline) {
            None
        } else if hopeless || has_stalled {
            tracing::warn!(r#match = %self.spec.id, "the match cannot go on");
            Some(Refusal::NotFound("the match was aborted: a mirror is silent".into()))
        } else {
            return Stage::Running { progressed, wind_up_by };
        };
        self.end(MatchReport::aborted(self.spec.id), cause);
        Stage::Done
    }

    fn report(&self, now: Time) -> Option<MatchReport> {
        let scene = self.mirror.scene()?;
        let score = |seat| Some((seat, scene.score(seat)?.try_into().ok()?));
        Some(MatchReport {
            scores: Seat::all().take(scene.seats()).filter_map(score).collect(),
            verdict: scene.verdict()?.clone(),
            id: self.spec.id,
            mirror: Some(self.me),
            seats: scene.seats(),
            leavers: scene.leavers(),
            absentees: scene.absentees(),
            no_shows: Vec::new(),
            attendance: Some(scene.attendance().clone().into()),
            is_deserted: self.is_deserted(now, scene),
            statistics: scene.statistics().into(),
            delay: self.mirror.sync_delay(),
        })
    }

    fn end(&mut self, report: MatchReport, cause: Option<Refusal>) {
        self.close_all(cause);
        self.last_status();
        self.effects.push_back(Effect::Ended(report));
    }
}

impl Machine for HostedMatch {
    type Effect = Effect;

    fn next_deadline(&self) -> Option<Time> {
        self.arrivals.next_deadline().into_iter().chain([self.mirror.next_deadline()]).min()
    }

    fn wake(&mut self, now: Time) {
        self.notice_stall(now);
        let ended = self.mirror.close_slots(now);
        self.expected = self.mirror.next_deadline();
        self.stage = match self.stage {
            Stage::Running { progressed, wind_up_by } => {
                self.run(now, ended, progressed, wind_up_by)
            }
            Stage::Lingering { until } if now >= until => Stage::Done,
            // Spectators have yet to fetch what was held back.
            stage @ Stage::Lingering { .. } if self.gallery.was_visited => stage,
            // A last batch tells the peers what they are waiting for in their turn.
            Stage::Lingering { .. } if ended > 0 && self.mirror.peers_are_served() => Stage::Done,
            stage => stage,
        };
        if ended > 0 {
            self.send_batches(now);
        }
    }

    fn poll_effect(&mut self, now: Time) -> Option<Effect> {
        let inputs = self.arrivals.take_due(now);
        self.forward(now, inputs);
        if !self.unsent.is_empty() {
            self.send_batches(now);
        }
        self.effects.pop_front()
    }

    fn is_done(&self) -> bool {
        matches!(self.stage, Stage::Done)
    }
}
