//! Deliveries take news to the game servers, and also show whether they live.

use muster_model::calls::Delivery;
use muster_model::{MatchSpec, MirrorSpec, Peer, Refusal, SearchEnd, Then};
use muster_records::{Directory, StoreClock};
use muster_types::Time;

use super::state::{Effect, Leader};
use crate::servers::Batch;

impl Leader {
    /// Adopts the store's clock and its list of servers.
    pub(crate) fn follow_directory(&mut self, now: Time, directory: &Directory) {
        self.clock = StoreClock::new(now, directory.now);
        for forgotten in self.servers.compare(now, &directory.servers) {
            for session in self.players.sessions_on(&forgotten) {
                self.end_session(now, session);
            }
        }
    }

    /// Mirrors that were removed are told too, if they live: they may have players to send on.
    pub(super) fn tell_mirrors(&mut self, now: Time, spec: &MatchSpec) {
        self.players.refresh_spectators(spec.id);
        for MirrorSpec { peer, removed } in &spec.mirrors.all {
            if !removed || !self.servers.is_lost(peer) {
                self.servers.announce(now, peer, spec.id);
            }
        }
    }

    pub(super) fn start_deliveries(&mut self, now: Time) {
        let outdated = [
            self.players.take_outdated(),
            self.parties.take_outdated(),
            self.rooms.take_outdated(),
        ];
        for player in outdated.into_iter().flatten() {
            if let Some(session) = self.players.session(player) {
                self.servers.refresh_view(&session.record.server, player);
            }
        }
        for batch in self.servers.begin_deliveries(now, |peer| self.matches.awaits(peer)) {
            self.deliver(now, batch);
        }
    }

    fn deliver(&mut self, now: Time, batch: Batch) {
        self.deliveries += 1;
        let sessions = batch.players.iter().filter_map(|&player| self.players.session(player));
        let sessions = sessions.filter(|session| session.record.server == batch.to);
        let matches = batch.matches.iter().copied();
        let delivery = Delivery {
            epoch: self.epoch,
            number: self.deliveries,
            incarnation: batch.to.incarnation,
            views: sessions.map(|own| (own.record.session, self.view(now, own))).collect(),
            matches: matches.clone().filter_map(|id| self.matches.spec(id)).collect(),
            ended: matches.filter(|&id| self.matches.get(id).is_none()).collect(),
        };
        let peer = batch.to.clone();
        let address = peer.address.clone();
        let then = Then::new(move |leader: &mut Self, now, outcome: Result<Vec<_>, _>| {
            if outcome == Err(Refusal::SERVER_GONE) {
                leader.remove_missed_mirrors(now, &peer);
            }
            if let Ok(absent) = outcome {
                leader.servers.take_missed_in(&peer);
                leader.servers.delivered(now, &peer);
                leader.hear_from(now, &peer);
                absent.into_iter().for_each(|session| leader.end_session(now, session));
            } else if leader.servers.delivery_failed(now, batch) {
                leader.lose_server(now, &peer);
            }
        });
        self.journal.hold(Effect::Deliver(address, delivery, then));
    }

    /// The leader alone may be cut off from a server, so it acts only where other mirrors agree.
    fn remove_missed_mirrors(&mut self, now: Time, peer: &Peer) {
        for id in self.servers.take_missed_in(peer) {
            self.change_matches(now, |matches| matches.lose_mirror(now, id, peer));
        }
    }

    fn lose_server(&mut self, now: Time, peer: &Peer) {
        tracing::warn!(server = %peer.name, "a game server is lost");
        for session in self.players.sessions_on(peer) {
            self.stop_searching(now, session.player, SearchEnd::Interrupted);
        }
        self.change_matches(now, |matches| matches.lose_server(now, peer));
    }
}
