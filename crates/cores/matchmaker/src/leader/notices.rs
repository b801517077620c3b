//! What game servers report of their sessions and mirrors, and what follows for running matches.

use muster_mirror::MirrorId;
use muster_model::calls::{Arrival, Notice};
use muster_model::{Departure, MatchSpec, MirrorNews, Peer};
use muster_types::{MatchId, PlayerId, Time};

use super::results::End;
use super::state::Leader;
use crate::matches::{Consequence, Matches};
use crate::players::Engagement;

impl Leader {
    pub(crate) fn notify(&mut self, now: Time, origin: &Peer, notices: Vec<Notice>) {
        self.hear_from(now, origin);
        notices.into_iter().for_each(|notice| self.take_notice(now, origin, notice));
    }

    fn take_notice(&mut self, now: Time, origin: &Peer, notice: Notice) {
        match notice {
            // Their last session may have had a party and a search, and they must hear of the loss.
            Notice::Returned { session, arrival: Arrival::Migrated }
                if self.players.session(session.player).is_none() =>
            {
                self.register_player(origin.clone(), session);
            }
            // Any other player whom the leader does not know has nothing to come back to.
            Notice::Returned { session, arrival } => {
                _ = self.follow_session(now, origin, session, arrival);
            }
            Notice::Queued(session) => {
                let known = self.players.session(session.player);
                if known.is_some_and(|known| known.record.session < session)
                    && let Engagement::Playing(id) = self.players.session_engagement(session.player)
                {
                    self.matches.excuse(now, id, session.player);
                }
            }
            Notice::Away(session, is_away) => self.note_presence(session, is_away),
            Notice::LeftMatch(session, id) => self.leave_match(now, id, session.player),
            Notice::Mirror(id, mirror, news) => self.hear_mirror(now, id, mirror, news),
            Notice::Ended(session) => self.end_session(now, session),
        }
    }

    pub(super) fn leave_match(&mut self, now: Time, id: MatchId, player: PlayerId) {
        let timestamp = self.clock.timestamp(now);
        self.change_matches(now, |matches| matches.depart(timestamp, id, player, Departure::Left));
    }

    /// The news of a mirror that has been removed counts for nothing.
    fn hear_mirror(&mut self, now: Time, id: MatchId, mirror: MirrorId, news: MirrorNews) {
        let Some(spec) = self.matches.spec(id).filter(|spec| spec.mirrors.is_live(mirror)) else {
            return;
        };
        let name = &spec.mirrors.all[mirror.index()].peer.name;
        match news {
            MirrorNews::Silent(peers) => self.matches.complain(now, id, mirror, peers),
            MirrorNews::Overdue(peers) => {
                let live = spec.mirrors.live().filter(|(other, _)| peers.contains(other));
                live.for_each(|(_, peer)| self.servers.note_missed(peer, id));
            }
            MirrorNews::Idle { mirrors } => {
                self.change_matches(now, |matches| matches.retire(now, &spec, mirror, mirrors));
            }
            MirrorNews::Draining { delay } => self.place_away_from(&spec, name, delay),
            MirrorNews::Paused(pause) => self.matches.note_pause(id, pause),
            MirrorNews::RoundTrip(other, time) => {
                if let Some(other) = spec.mirrors.peer(other) {
                    self.matches.note_link(name, &other.name, time);
                    let own = &spec.mirrors.all[mirror.index()].peer;
                    if let Some((own, other)) = own.region.as_ref().zip(other.region.as_ref()) {
                        self.matches.note_link(&own.as_site(), &other.as_site(), time);
                    }
                }
            }
        }
    }

    /// Records that a server was heard from directly.
    pub(super) fn hear_from(&mut self, now: Time, peer: &Peer) {
        self.servers.trust(now, peer);
        for spec in self.matches.hear_from(peer) {
            self.catch_up(now, &spec);
        }
    }

    /// Makes the changes to an inherited match that were put off until its servers were heard from.
    pub(super) fn catch_up(&mut self, now: Time, spec: &MatchSpec) {
        let lost = spec.mirrors.live().filter(|(_, peer)| self.servers.is_lost(peer));
        let lost: Vec<_> = lost.map(|(mirror, _)| mirror).collect();
        self.change_matches(now, |matches| matches.remove_mirrors(now, spec.id, &lost));
        for seat in &spec.seats {
            let Some(own) = self.players.session(seat.player).filter(|own| !own.has_ended) else {
                continue;
            };
            let (session, server) = (own.record.session, own.record.server.clone());
            let mirror = spec.mirrors.live_named(&server.name);
            if session != seat.session() || mirror.is_some_and(|(_, peer)| *peer != server) {
                self.change_matches(now, |matches| {
                    matches.relocate(now, spec.id, session, &server)
                });
            }
        }
        self.request_backfill(spec.id);
    }

    /// Changes the running matches, and carries out what that asks of the other parts.
    pub(super) fn change_matches<T>(
        &mut self,
        now: Time,
        change: impl FnOnce(&mut Matches) -> T,
    ) -> T {
        let outcome = change(&mut self.matches);
        while let Some((id, consequence)) = self.matches.next_consequence() {
            match consequence {
                Consequence::ServersLost => _ = self.end_match(now, id, End::ServersLost),
                Consequence::MirrorRemoved => self.place_stranded(id),
                Consequence::PlacesChanged => self.request_backfill(id),
            }
        }
        outcome
    }
}
