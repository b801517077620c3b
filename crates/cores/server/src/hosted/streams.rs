//! Play streams: how one begins or resumes, is kept alive, and ends.

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::time::Duration;

use bytes::Bytes;
use muster_game::{Scene, Seat, StateHash};
use muster_model::play::{Frame, Join, Ping, PlayItem, Resume, ResyncCause, Welcome};
use muster_model::{Refusal, StreamId};
use muster_types::Time;

use super::allowance::OVER_ALLOWANCE;
use super::broadcast::judged;
use super::{Effect, HostedMatch};

/// A reader that has stopped hides behind the connection's buffers. Its missing echoes show it.
const MAX_UNANSWERED: usize = 30;
/// On a slow network, one long frame would look like silence.
const SLOTS_PER_REPLAYED_FRAME: usize = 20;

pub(super) struct Stream {
    pub(super) id: StreamId,
    /// This is set until the welcome.
    pub(super) joining: Option<Join>,
    /// These are the times at which the pings without an echo were sent.
    unanswered: VecDeque<Time>,
    /// In a mode that sends states, this is the last that the stream has been given.
    last_state: Option<Bytes>,
    pub(super) takes_differences: bool,
}

impl Stream {
    fn new(id: StreamId, joining: Join) -> Self {
        let unanswered = VecDeque::new();
        Self { id, joining: Some(joining), unanswered, last_state: None, takes_differences: false }
    }

    /// Notes the next state. Returns the one before, if the client takes a difference from it.
    pub(super) fn note_state(&mut self, state: &Bytes) -> Option<Bytes> {
        let last = self.last_state.as_mut()?;
        Some(std::mem::replace(last, state.clone())).filter(|_| self.takes_differences)
    }

    /// Says whether such a ping was waiting for its echo. Earlier ones wait no longer.
    pub(super) fn take_echo(&mut self, sent_at: Time) -> bool {
        let place = self.unanswered.iter().position(|&ping| ping == sent_at);
        place.map(|place| self.unanswered.drain(..=place)).is_some()
    }
}

impl HostedMatch {
    /// Gives a seat its play stream, in place of any older one.
    pub fn join(
        &mut self,
        now: Time,
        seat: Seat,
        stream: StreamId,
        joining: Join,
    ) -> Result<(), Refusal> {
        let player = self.players.get_mut(&seat).ok_or_else(|| Refusal::no_such("match"))?;
        // A snapshot is an update too, so joining again and again gains nothing over the demand.
        if !player.allowance.spend(now) {
            return Err(OVER_ALLOWANCE);
        }
        let older = player.stream.replace(Stream::new(stream, joining));
        self.effects.extend(older.map(|older| Effect::Close(older.id, Some(Refusal::Superseded))));
        self.joining = true;
        self.welcome(now, seat);
        Ok(())
    }

    pub(super) fn welcome_joiners(&mut self, now: Time) {
        if self.joining {
            let waits = |stream: &Stream| stream.joining.is_some();
            let waiting =
                self.players.iter().filter(|(_, player)| player.stream.as_ref().is_some_and(waits));
            let seats: Vec<_> = waiting.map(|(&seat, _)| seat).collect();
            self.joining = !seats.is_empty();
            seats.into_iter().for_each(|seat| self.welcome(now, seat));
        }
    }

    /// Lets a stream begin, unless this mirror has yet to come as far as its client.
    fn welcome(&mut self, now: Time, seat: Seat) {
        let can_show = |scene: &&Scene| seat.index() < scene.seats() && scene.verdict().is_none();
        let Some(scene) = self.mirror.scene().filter(can_show) else { return };
        let Some(player) = self.players.get(&seat) else { return };
        let Some(Stream { id, joining: Some(ref joining), .. }) = player.stream else { return };
        let (resync, confirmed) = match joining.resume {
            None => (Some(ResyncCause::Joined), Vec::new()),
            Some(resume) if self.is_behind(now, scene, resume) => return,
            Some(resume) => match self.mirror.archive().after(resume.slot) {
                _ if self.disowns(scene, resume) => (Some(ResyncCause::TakenBack), Vec::new()),
                _ if self.sends_states() => (Some(ResyncCause::Timed), Vec::new()),
                None => (Some(ResyncCause::Gap), Vec::new()),
                missed => (None, missed.unwrap_or_default()),
            },
        };
        let welcome = Welcome {
            seat,
            mirror: self.me,
            last_sequence: player.last_sequence.max(judged(scene, seat)),
            message_interval: player.allowance.interval(),
            bytes_per_second: player.allowance.bytes_per_second,
            last_message: player.last_message.max(self.mirror.mailboxes().last_sequence(seat)),
            has_missed_messages: self.has_missed_messages(seat, joining, scene),
            resync: resync.map(|cause| self.resync(scene, &OnceCell::new(), seat, cause)),
        };
        let state = welcome.resync.as_ref().filter(|_| self.sends_states());
        let state = state.map(|resync| resync.snapshot.game.clone());
        let replay = confirmed.chunks(SLOTS_PER_REPLAYED_FRAME);
        let replay = replay.map(|slots| Frame { confirmed: slots.into(), ..Frame::default() });
        let ahead =
            Frame { provisional: self.mirror.provisional().cloned().collect(), ..Frame::default() };
        // The slots that the audience holds back are in this player's snapshot or replay already.
        self.send_frame(player.demand);
        self.effects.push_back(Effect::Send(vec![id], PlayItem::Welcome(welcome.into())));
        if let Some(stream) = self.players.get_mut(&seat).and_then(|player| player.stream.as_mut())
        {
            stream.last_state = state;
            let had = stream.joining.take().unwrap_or_default();
            self.replay_messages(seat, &had);
        }
        for frame in replay.chain([ahead]).filter(|frame| *frame != Frame::default()) {
            self.effects.push_back(Effect::Send(vec![id], PlayItem::Frame(frame)));
        }
        self.ping(now, seat, self.mirror.sync_delay());
    }

    /// Says whether the client has seen slots that this mirror is still to confirm.
    fn is_behind(&self, now: Time, scene: &Scene, resume: Resume) -> bool {
        let possible =
            self.present_slot(now).0.saturating_add(self.spec.slots_in(Duration::from_secs(1)));
        let trusted = !self.mirror.membership().is_removed(resume.mirror);
        trusted && scene.slot() < resume.slot && resume.slot.0 <= possible
    }

    /// Says whether what the client saw may not be the match's history.
    fn disowns(&self, scene: &Scene, resume: Resume) -> bool {
        let had_view = self.sends_states() && resume.hash == StateHash::WITHHELD;
        let differs = |hash| hash != resume.hash && !had_view;
        self.mirror.membership().is_removed(resume.mirror)
            || resume.slot > scene.slot()
            || self.mirror.archive().hash_at(resume.slot).is_some_and(differs)
    }

    /// Pings every stream, and cuts off those whose clients do not answer.
    pub(super) fn ping_all(&mut self, now: Time) {
        let (delay, seats) =
            (self.mirror.sync_delay(), self.players.keys().copied().collect::<Vec<_>>());
        seats.into_iter().for_each(|seat| self.ping(now, seat, delay));
    }

    fn ping(&mut self, now: Time, seat: Seat, sync_delay: Duration) {
        let Some(player) = self.players.get_mut(&seat) else { return };
        let Some(stream) = &mut player.stream else { return };
        stream.unanswered.push_back(now);
        if stream.unanswered.len() > MAX_UNANSWERED {
            return self.close(seat, Some(Refusal::unavailable("the client echoes no pings")));
        }
        let (match_time, round_trip) = (self.mirror.elapsed(now), player.round_trip.typical());
        let ping = Ping { sent_at: now, match_time, round_trip, sync_delay };
        self.effects.push_back(Effect::Send(vec![stream.id], PlayItem::Ping(ping)));
    }

    /// The stream is gone. The seat stays the player's.
    pub fn detach(&mut self, seat: Seat, stream: StreamId) {
        if let Some(player) = self.players.get_mut(&seat) {
            player.stream.take_if(|current| current.id == stream);
        }
    }

    pub(super) fn close(&mut self, seat: Seat, cause: Option<Refusal>) {
        let stream = self.players.get_mut(&seat).and_then(|player| player.stream.take());
        self.effects.extend(stream.map(|stream| Effect::Close(stream.id, cause)));
    }

    pub(super) fn close_all(&mut self, cause: Option<Refusal>) {
        while let Some(&seat) = self.players.keys().next() {
            self.unseat(seat, cause.clone());
        }
    }
}
