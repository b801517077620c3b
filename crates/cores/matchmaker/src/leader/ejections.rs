//! The leader takes a kicked, banned or deleted player out of what they are in.

use muster_model::calls::Ejection;
use muster_model::{Hosting, SearchEnd, SessionId};
use muster_types::{Generation, PlayerId, Time};

use super::state::Leader;
use crate::players::Engagement;

impl Leader {
    pub(crate) fn eject(&mut self, now: Time, player: PlayerId, ejection: Ejection) {
        self.lookups.invalidate(player);
        // A kick ends only a session, and a dedicated match needs none.
        let is_kick = ejection == Ejection::Kicked;
        let is_mirrored =
            |id| self.matches.get(id).is_some_and(|own| own.hosting == Hosting::Mirrored);
        match self.players.engagement(player) {
            _ if is_kick && self.players.is_backend_only(player) => {}
            Engagement::Searching(id) => self.close_ticket(id, SearchEnd::Ejected),
            Engagement::Checking(id) => {
                self.fail_ready_check(now, id, &[player], SearchEnd::Ejected)
            }
            Engagement::Playing(id) if !is_kick || is_mirrored(id) => {
                self.leave_match(now, id, player)
            }
            Engagement::Playing(_) | Engagement::Free { .. } => {}
        }
        if ejection == Ejection::Deleted {
            self.forget(now, player);
        }
    }

    /// Carries out the bans that were stored while nobody led.
    pub(super) fn eject_banned(&mut self, now: Time) {
        let seats = self.matches.iter().flat_map(|record| &record.spec.seats);
        let engaged = self.tickets.players().chain(seats.map(|seat| seat.player));
        let is_banned = |&player: &PlayerId| {
            let ban = self.players.profile(player).and_then(|profile| profile.ban.as_ref());
            ban.is_some_and(|ban| ban.holds_at(self.clock.timestamp(now)))
        };
        for player in engaged.filter(is_banned).collect::<Vec<_>>() {
            self.eject(now, player, Ejection::Banned);
        }
    }

    /// Leaves the player in none of the leader's records, so that it never stores their id again.
    fn forget(&mut self, now: Time, player: PlayerId) {
        self.end_session(now, SessionId { player, generation: Generation(u64::MAX) });
        self.backend_tickets.forget_player(player);
        self.players.unblock(player);
        self.matches.unblock(player);
        self.rooms.unbar(player);
        for id in self.tickets.unblock(player) {
            if self.tickets.leave_pool(id) {
                self.resume_search(id);
            }
        }
    }
}
