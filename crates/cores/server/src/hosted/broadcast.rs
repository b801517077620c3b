//! Sends the match to its players as it goes on, in each sync mode.

use std::cell::OnceCell;
use std::sync::Arc;

use muster_game::{Action, Event, JudgedSlot, Phase, Scene, Seat, Snapshot};
use muster_model::play::{Frame, History, Join, PlayItem, Resync, ResyncCause};
use muster_model::{LatePolicy, SyncMode};
use muster_types::{Demand, Slot, Time};

use super::roster::Player;
use super::{Effect, HostedMatch};

impl HostedMatch {
    /// Says whether players follow provisional slots, and so get frames as slots end, not as they are
    /// confirmed.
    pub(super) fn runs_ahead(&self) -> bool {
        let relay = self.spec.relay;
        relay.late_events == LatePolicy::Rollback && relay.sync != SyncMode::Timed
    }

    /// Says whether players get states, and no slots. An opaque game has no state but its slots.
    pub(super) fn sends_states(&self) -> bool {
        let has_state = self.mirror.scene().is_some_and(|scene| !scene.is_opaque());
        self.spec.relay.sync == SyncMode::Timed && has_state
    }

    pub(super) fn broadcast(&mut self, slot: Arc<JudgedSlot>) {
        if !self.sends_states() {
            self.audiences.values_mut().for_each(|audience| audience.held_back.push(slot.clone()));
        }
        let relay = self.spec.relay;
        let is_beat = match relay.sync {
            SyncMode::Timed => slot.slot.0.is_multiple_of(self.spec.slots_in(relay.timed_interval)),
            SyncMode::Slotted | SyncMode::Realtime => !self.runs_ahead(),
        };
        if slot.phase == Phase::Final {
            self.audiences
                .keys()
                .copied()
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|demand| self.update(demand));
        } else if is_beat {
            self.beat();
        }
    }

    /// Runs provisional play, when slots have ended.
    pub(super) fn run_ahead(&mut self, ended: u32) {
        if ended == 0 || !self.runs_ahead() || self.players.is_empty() {
            return;
        }
        let changed = self.mirror.foresee();
        for audience in self.audiences.values_mut() {
            audience.unseen = audience.unseen.into_iter().chain(changed).min();
        }
        self.beat();
    }

    fn beat(&mut self) {
        let due = self
            .audiences
            .iter_mut()
            .filter_map(|(&demand, audience)| audience.beat().then_some(demand));
        due.collect::<Vec<_>>().into_iter().for_each(|demand| self.update(demand));
    }

    fn update(&mut self, demand: Demand) {
        if self.sends_states() {
            self.show(ResyncCause::Timed, |player| player.demand == demand);
        } else {
            self.send_frame(demand);
        }
    }

    pub(super) fn send_frame(&mut self, demand: Demand) {
        let Some(audience) = self.audiences.get_mut(&demand) else { return };
        let (confirmed, unseen) = (std::mem::take(&mut audience.held_back), audience.unseen.take());
        let is_unseen = |slot: &&Arc<JudgedSlot>| unseen.is_some_and(|first| slot.slot >= first);
        let provisional = self.mirror.provisional().filter(is_unseen).cloned().collect();
        let frame = Frame { confirmed, provisional };
        let listeners = self.players.values().filter(|player| player.demand == demand);
        let streams: Vec<_> = listeners.filter_map(Player::welcomed).collect();
        if frame != Frame::default() && !streams.is_empty() {
            self.effects.push_back(Effect::Send(streams, PlayItem::Frame(frame)));
        }
    }

    /// Sends the inputs that have arrived to the peers, and to the players of full demand. The others'
    /// demand pays for no more than their frames.
    pub(super) fn forward(&mut self, now: Time, mut inputs: Vec<(Slot, Event)>) {
        if inputs.is_empty() {
            return;
        }
        if self.mirror.has_unsent() {
            self.send_batches(now);
        }
        inputs.retain(|(_, event)| matches!(event.action, Action::Input { .. }));
        let has_news = |seat: Seat| inputs.iter().any(|(_, event)| event.seat != seat);
        let listeners = self
            .players
            .iter()
            .filter(|&(&seat, player)| player.demand == Demand::FULL && has_news(seat));
        let streams: Vec<_> = listeners.filter_map(|(_, player)| player.welcomed()).collect();
        if !streams.is_empty() {
            self.effects.push_back(Effect::Send(streams, PlayItem::Early(inputs)));
        }
    }

    /// The mirror has taken a peer's state, so what its players have seen does not count.
    pub(super) fn start_over(&mut self) {
        if self.statuses.counters.mismatches + self.statuses.earlier.mismatches > 0 {
            tracing::warn!(r#match = %self.spec.id, "repaired from a peer's snapshot");
            self.statuses.counters.repairs += 1;
        }
        self.audiences.values_mut().for_each(|audience| audience.held_back.clear());
        self.last_slot = None;
        self.show(ResyncCause::TakenBack, |_| true);
        for seat in Vec::from_iter(self.players.keys().copied()) {
            self.replay_messages(seat, &Join::default());
        }
        self.film(None);
        self.restart_log();
    }

    /// Sends some of the players the state as it is now.
    fn show(&mut self, cause: ResyncCause, chosen: impl Fn(&Player) -> bool) {
        let Some(scene) = self.mirror.scene() else { return };
        let whole = OnceCell::new();
        let players = self.players.iter().filter(|(_, player)| chosen(player));
        let seats =
            players.filter(|(_, player)| player.welcomed().is_some()).map(|(&seat, _)| seat);
        let resyncs: Vec<_> =
            seats.map(|seat| (seat, self.resync(scene, &whole, seat, cause))).collect();
        for (seat, mut resync) in resyncs {
            if let Some(stream) = self.players.get_mut(&seat).and_then(|own| own.stream.as_mut()) {
                resync.held = stream.note_state(&resync.snapshot.game);
                self.effects
                    .push_back(Effect::Send(vec![stream.id], PlayItem::Resync(resync.into())));
            }
        }
    }

    /// `whole` keeps the whole state, for all the seats that get it.
    pub(super) fn resync(
        &self,
        scene: &Scene,
        whole: &OnceCell<Snapshot>,
        seat: Seat,
        cause: ResyncCause,
    ) -> Resync {
        let view = self.sends_states().then(|| scene.view(seat)).flatten();
        let snapshot = view.unwrap_or_else(|| whole.get_or_init(|| scene.snapshot()).clone());
        let archive = self.mirror.archive();
        let phase = match (scene.verdict(), snapshot.played) {
            (Some(_), _) => Phase::Final,
            (None, 0) => Phase::Loading,
            (None, _) => Phase::Playing,
        };
        let history = scene.is_opaque().then(|| {
            let checkpoint = archive.checkpoint_for(seat, scene).cloned();
            let since = archive
                .after(checkpoint.as_ref().map(|checkpoint| checkpoint.slot).unwrap_or_default());
            History { checkpoint, slots: since.unwrap_or_else(|| archive.all()) }
        });
        Resync {
            cause,
            snapshot,
            phase,
            host: scene.host(),
            judged: judged(scene, seat),
            history,
            held: None,
        }
    }
}

pub(super) fn judged(scene: &Scene, seat: Seat) -> u32 {
    scene.player(seat).map_or(0, |player| player.last_sequence)
}
