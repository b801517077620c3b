//! How sessions come and go, and what each is shown.

use muster_model::calls::Arrival;
use muster_model::{Departure, Peer, Refusal, SearchEnd, SearchView, SessionId, View};
use muster_records::PlayerRecord;
use muster_types::{PlayerId, Time};

use super::state::Leader;
use crate::players::{Engagement, Session};

impl Leader {
    /// Registers a player who has given no command, so that they are sent a view.
    pub(super) fn register_player(&mut self, server: Peer, session: SessionId) {
        let player = session.player;
        let mark = self.lookups.mark();
        self.query(
            move |store| store.player(player),
            move |leader, now, read| match read {
                _ if leader.players.session(player).is_some() => {}
                Ok(_) if leader.lookups.is_stale(player, mark) => {
                    leader.register_player(server, session);
                }
                Ok(Some(profile)) if profile.generation == session.generation => {
                    leader.add_session(now, player, server, profile);
                }
                _ => {}
            },
        );
    }

    /// Adds the player's latest session, which their profile names.
    pub(super) fn add_session(
        &mut self,
        now: Time,
        player: PlayerId,
        on: Peer,
        profile: PlayerRecord,
    ) {
        self.servers.register(now, &on);
        self.players.add_session(SessionId { player, generation: profile.generation }, on, profile);
    }

    /// Gives the server of a player's latest session. It goes by incarnation, since the last run of a
    /// restarted server may not be given up yet.
    pub(super) fn server_of(&self, profile: &PlayerRecord) -> Option<Peer> {
        self.servers.running(profile.tenure?.incarnation).cloned()
    }

    /// Follows a player to a newer session, and refuses an older one.
    pub(super) fn follow_session(
        &mut self,
        now: Time,
        server: &Peer,
        session: SessionId,
        arrival: Arrival,
    ) -> Result<(), Refusal> {
        let player = session.player;
        let known = self.players.require_session(player)?;
        if session < known.record.session {
            return Err(Refusal::Superseded);
        }
        // A late request can make an ended session again, even on the next run of its server.
        if session == known.record.session && !known.has_ended && known.record.server == *server {
            return Ok(());
        }
        // The old session may have been lost with its server, so the party and the match stay.
        self.players.change_session(player, |own| {
            own.has_ended = false;
            own.record.session = session;
            own.record.server = server.clone();
            own.record.is_away = false;
        });
        match self.players.session_engagement(player) {
            Engagement::Playing(id) => {
                self.change_matches(now, |matches| matches.relocate(now, id, session, server));
            }
            _ if arrival == Arrival::Migrated => self.pause_or_resume(player),
            _ => self.stop_searching(now, player, SearchEnd::Interrupted),
        }
        Ok(())
    }

    /// Records that a client's connection has gone, or is back.
    pub(super) fn note_presence(&mut self, session: SessionId, is_away: bool) {
        let is_news =
            |own: &Session| own.record.session == session && own.record.is_away != is_away;
        if self.players.session(session.player).is_some_and(is_news) {
            self.players.change_session(session.player, |own| own.record.is_away = is_away);
            self.pause_or_resume(session.player);
        }
    }

    /// A session has ended. A newer one of the same player is not affected.
    pub(super) fn end_session(&mut self, now: Time, session: SessionId) {
        let player = session.player;
        if self.players.session(player).is_none_or(|own| own.record.session > session) {
            return;
        }
        self.players.end_session(player);
        match self.players.session_engagement(player) {
            Engagement::Playing(id) => self.matches.await_return(now, id, player, Departure::Left),
            _ => self.stop_searching(now, player, SearchEnd::PartyChanged),
        }
        self.parties.forget(player);
        self.rooms.remove_member(player);
        self.players.drop_ended_session(player);
    }

    pub(super) fn view(&self, now: Time, session: &Session) -> View {
        let player = session.record.session.player;
        let search = match self.players.session_engagement(player) {
            Engagement::Free { last_search } => {
                last_search.map(|(ticket, end)| SearchView::Ended(ticket, end))
            }
            Engagement::Searching(ticket) => self.search_view(now, ticket),
            Engagement::Checking(id) => self.ready_checks.view(now, id, player),
            Engagement::Playing(id) => self.assignment_view(now, id, player),
        };
        let (watching, watched_mirrors) = self.watching_view(now, player).unzip();
        let mut party = self.parties.view(player);
        let named =
            party.members.iter().copied().chain(party.invitations.iter().map(|own| own.from));
        party.display_names =
            named.filter_map(|own| Some((own, self.players.display_name(own)?))).collect();
        View {
            room: self.room_view(player).map(Box::new),
            rematch: self.rematch_view(player, session.last_result.as_ref()).map(Box::new),
            watching,
            watched_mirrors: watched_mirrors.unwrap_or_default(),
            party,
            search: search.unwrap_or_default(),
            result: session.missed_result(now),
            away: session.record.is_away,
        }
    }
}
