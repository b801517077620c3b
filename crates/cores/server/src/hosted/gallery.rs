//! Keeps the match as spectators see it, and holds it back for their delay.

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use muster_game::{JudgedSlot, Phase, Seat};
use muster_mirror::size_of_slot;
use muster_model::play::{Footage, Frame, PlayItem, Resync, ResyncCause};
use muster_types::{Slot, Time};

use super::{HostedMatch, Stage};

/// A spectator starts from a snapshot, and one is taken this often.
const SNAPSHOT_INTERVAL: Duration = Duration::from_secs(5);
/// A spectator who is further behind than this starts anew.
const KEPT_IN_VIEW: Duration = Duration::from_secs(10);
/// The gallery may take this many times as much memory as the archive. Past that, spectators see less.
const ARCHIVES: usize = 16;
const BYTES_PER_ANSWER: usize = 256 << 10;

#[derive(Default)]
pub(super) struct Gallery {
    /// The first is a snapshot, and each slot follows on from what is before it.
    shots: VecDeque<Shot>,
    bytes: usize,
    pub(super) was_visited: bool,
}

enum Shot {
    Snapshot(Box<Resync>),
    Slot(Arc<JudgedSlot>),
}

impl Shot {
    fn slot(&self) -> Slot {
        match self {
            Self::Snapshot(resync) => resync.snapshot.slot,
            Self::Slot(judged) => judged.slot,
        }
    }

    fn size(&self) -> usize {
        match self {
            Self::Snapshot(resync) => size_of::<Resync>() + resync.snapshot.game.len(),
            Self::Slot(judged) => size_of_slot(judged),
        }
    }

    fn is_snapshot(&self) -> bool {
        matches!(self, Self::Snapshot(_))
    }
}

impl Gallery {
    fn add(&mut self, shot: Shot) {
        self.bytes += shot.size();
        self.shots.push_back(shot);
    }

    /// Drops a snapshot only with the slots that lead from it to the next.
    fn trim(&mut self, stale: Slot, bound: usize) {
        while let Some(next) = self.shots.iter().skip(1).position(Shot::is_snapshot)
            && (self.shots[next + 1].slot() <= stale || self.bytes > bound)
        {
            self.bytes -= self.shots.drain(..=next).map(|shot| shot.size()).sum::<usize>();
        }
    }

    /// Gives what follows `after`, up to `visible`. One who has nothing that is kept begins at `start`.
    fn show(
        &self,
        after: Option<Slot>,
        start: Slot,
        visible: Slot,
        has_states: bool,
    ) -> Vec<PlayItem> {
        let oldest = self.shots.front().map(Shot::slot);
        let (first, mut needs_snapshot) = match after.filter(|&after| Some(after) >= oldest) {
            Some(after) => (self.shots.partition_point(|shot| shot.slot() <= after), false),
            None => {
                let start =
                    self.shots.iter().rposition(|own| own.is_snapshot() && own.slot() <= start);
                (start.unwrap_or(0), true)
            }
        };
        let (mut items, mut bytes) = (Vec::new(), 0);
        for shot in self.shots.range(first..).take_while(|shot| shot.slot() <= visible) {
            match shot {
                _ if bytes > BYTES_PER_ANSWER => break,
                Shot::Snapshot(resync) if std::mem::take(&mut needs_snapshot) || has_states => {
                    items.push(PlayItem::Resync(resync.clone()));
                }
                Shot::Snapshot(_) => continue,
                Shot::Slot(slot) => {
                    items.push(PlayItem::Frame(Frame {
                        confirmed: vec![slot.clone()],
                        ..Frame::default()
                    }));
                }
            }
            bytes += shot.size();
        }
        items
    }
}

impl HostedMatch {
    /// Records the slot that has just been confirmed or, without one, starts from the present state.
    pub(super) fn film(&mut self, confirmed: Option<&Arc<JudgedSlot>>) {
        let Some((delay, scene)) = self.spec.relay.spectator_delay.zip(self.mirror.scene()) else {
            return;
        };
        let has_states = self.sends_states();
        let (cause, interval) = match has_states {
            true => (ResyncCause::Timed, self.spec.relay.timed_interval),
            false => (ResyncCause::Joined, SNAPSHOT_INTERVAL),
        };
        match confirmed {
            None => self.gallery = Gallery::default(),
            Some(slot) if !has_states => self.gallery.add(Shot::Slot(slot.clone())),
            Some(_) => {}
        }
        let is_last_state = |slot: &Arc<JudgedSlot>| has_states && slot.phase == Phase::Final;
        if confirmed.is_none_or(is_last_state)
            || scene.slot().0.is_multiple_of(self.spec.slots_in(interval))
        {
            let resync = self.resync(scene, &OnceCell::new(), Seat::SPECTATOR, cause);
            self.gallery.add(Shot::Snapshot(resync.into()));
            let stale = scene.slot().0.saturating_sub(delay + self.spec.slots_in(KEPT_IN_VIEW));
            self.gallery.trim(Slot(stale), ARCHIVES * self.settings.replay_bytes);
        }
    }

    /// Gives a spectator what has come into view after a slot. Nothing that a mirror could take back does.
    pub fn show_spectator(&mut self, now: Time, after: Option<Slot>) -> Footage {
        let Some(delay) = self.spec.relay.spectator_delay else { return Footage::default() };
        self.gallery.was_visited = true;
        let is_over = matches!(self.stage, Stage::Lingering { .. });
        let delayed = Slot(self.present_slot(now).0.saturating_sub(delay + 1));
        let start = delayed.min(self.mirror.agreed_slot());
        let visible = if is_over { Slot(u32::MAX) } else { start };
        Footage { items: self.gallery.show(after, start, visible, self.sends_states()), is_over }
    }
}
