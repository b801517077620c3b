//! The players whom the leader deals with, whether a session or the backend speaks for them.

mod after_match;
mod last_result;

use std::collections::BTreeSet;

use muster_model::{Peer, PlayerOptions, Refusal, SearchEnd, SessionId};
use muster_records::{Change, MemberRecord, PlayerRecord};
use muster_types::{Demand, MatchId, PlayerId, TicketId};
use rustc_hash::FxHashMap;

pub(crate) use self::last_result::{LastResult, Played, Vote};

/// One field holds this, so a player cannot be in two tickets or matches.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Engagement {
    Free { last_search: Option<(TicketId, SearchEnd)> },
    Searching(TicketId),
    Checking(MatchId),
    Playing(MatchId),
}

impl Engagement {
    const FREE: Self = Self::Free { last_search: None };

    pub(crate) fn is_free(self) -> bool {
        matches!(self, Self::Free { .. })
    }

    pub(crate) fn is_in_match(self) -> bool {
        matches!(self, Self::Checking(_) | Self::Playing(_))
    }
}

/// A player is kept for as long as they have a session, or are in one of the backend's tickets.
#[derive(Default)]
pub(crate) struct Players {
    all: FxHashMap<PlayerId, Player>,
    spectators: BTreeSet<(MatchId, PlayerId)>,
    /// These players' sessions have changed since they were last stored.
    unsaved: BTreeSet<PlayerId>,
    /// These players are due a new view.
    outdated: Vec<PlayerId>,
}

struct Player {
    /// It is read once, since only this leader changes the ratings of a player whom it keeps.
    profile: PlayerRecord,
    engagement: Engagement,
    session: Option<Session>,
    backend_ticket: Option<BackendTicketRef>,
}

#[derive(Clone, Copy)]
pub(crate) struct BackendTicketRef {
    pub(crate) id: TicketId,
    /// Says whether the player's session takes part in the ticket too.
    pub(crate) in_session: bool,
}

pub(crate) struct Session {
    pub(crate) record: MemberRecord,
    /// A session that has ended is kept only until its match has a result.
    pub(crate) has_ended: bool,
    /// The last command sets this. Until the first, placement counts a full share.
    pub(crate) demand: Demand,
    pub(crate) last_result: Option<LastResult>,
}

impl Player {
    fn is_backend_only(&self) -> bool {
        self.backend_ticket.is_some_and(|ticket| !ticket.in_session)
    }
}

impl Players {
    pub(crate) fn len(&self) -> usize {
        self.all.len() + self.spectators.len()
    }

    pub(crate) fn profile(&self, id: PlayerId) -> Option<&PlayerRecord> {
        self.all.get(&id).map(|player| &player.profile)
    }

    pub(crate) fn profile_mut(&mut self, id: PlayerId) -> Option<&mut PlayerRecord> {
        self.all.get_mut(&id).map(|player| &mut player.profile)
    }

    pub(crate) fn studio_id(&self, id: PlayerId) -> Option<String> {
        self.profile(id)?.studio_id.clone()
    }

    pub(crate) fn display_name(&self, id: PlayerId) -> Option<String> {
        self.profile(id)?.display_name.text.clone()
    }

    pub(crate) fn session(&self, id: PlayerId) -> Option<&Session> {
        self.all.get(&id)?.session.as_ref()
    }

    pub(crate) fn require_session(&self, id: PlayerId) -> Result<&Session, Refusal> {
        self.session(id).ok_or_else(|| Refusal::no_such("player"))
    }

    /// Gives the player's session, unless it knows nothing of what they are engaged in.
    pub(crate) fn engaged_session(&self, id: PlayerId) -> Option<&MemberRecord> {
        let player = self.all.get(&id).filter(|player| !player.is_backend_only())?;
        player.session.as_ref().map(|session| &session.record)
    }

    pub(crate) fn sessions_on(&self, server: &Peer) -> Vec<SessionId> {
        let records = self.all.values().flat_map(|player| &player.session).map(|own| &own.record);
        records.filter(|record| record.server == *server).map(|record| record.session).collect()
    }

    pub(crate) fn backend_ticket(&self, id: PlayerId) -> Option<TicketId> {
        Some(self.all.get(&id)?.backend_ticket?.id)
    }

    /// Says whether the player is in a ticket that their session, if they have one, knows nothing of.
    pub(crate) fn is_backend_only(&self, id: PlayerId) -> bool {
        self.all.get(&id).is_some_and(Player::is_backend_only)
    }

    pub(crate) fn blocks(&self, id: PlayerId, other: PlayerId) -> bool {
        self.session(id).is_some_and(|session| session.record.options.blocked.contains(&other))
    }

    pub(crate) fn engagement(&self, id: PlayerId) -> Engagement {
        self.all.get(&id).map_or(Engagement::FREE, |player| player.engagement)
    }

    /// Gives the engagement as far as the player's session takes part in it.
    pub(crate) fn session_engagement(&self, id: PlayerId) -> Engagement {
        let Some(session) = self.session(id) else { return Engagement::FREE };
        match self.engagement(id) {
            engaged if !engaged.is_free() && !self.is_backend_only(id) => engaged,
            _ => Engagement::Free { last_search: session.record.last_search },
        }
    }

    fn register(&mut self, id: PlayerId, profile: PlayerRecord) -> &mut Player {
        let engagement = Engagement::FREE;
        let player = Player { profile, engagement, session: None, backend_ticket: None };
        self.all.entry(id).or_insert(player)
    }

    /// Restores a session that is already stored.
    pub(crate) fn restore_session(&mut self, record: MemberRecord, profile: PlayerRecord) {
        let id = record.session.player;
        self.spectators.extend(record.watching.map(|watching| (watching, id)));
        let player = self.register(id, profile);
        if player.engagement.is_free() {
            player.engagement = Engagement::Free { last_search: record.last_search };
        }
        player.session =
            Some(Session { record, has_ended: false, demand: Demand::FULL, last_result: None });
        self.outdated.push(id);
    }

    pub(crate) fn add_session(&mut self, session: SessionId, server: Peer, profile: PlayerRecord) {
        let options = PlayerOptions::default();
        let record = MemberRecord {
            session,
            server,
            options,
            last_search: None,
            is_away: false,
            watching: None,
        };
        self.restore_session(record, profile);
        self.unsaved.insert(session.player);
    }

    pub(crate) fn add_to_backend_ticket(
        &mut self,
        id: PlayerId,
        profile: PlayerRecord,
        ticket: BackendTicketRef,
    ) {
        self.register(id, profile).backend_ticket = Some(ticket);
    }

    fn session_mut(&mut self, id: PlayerId) -> Option<&mut Session> {
        self.all.get_mut(&id)?.session.as_mut()
    }

    /// Changes a session, which is then stored and shown anew.
    pub(crate) fn change_session(&mut self, id: PlayerId, change: impl FnOnce(&mut Session)) {
        let Some(session) = self.session_mut(id) else { return };
        change(session);
        self.unsaved.insert(id);
        self.outdated.push(id);
    }

    pub(crate) fn set_demand(&mut self, id: PlayerId, demand: Demand) {
        self.session_mut(id).into_iter().for_each(|session| session.demand = demand);
    }

    pub(crate) fn watched_by(&self, id: PlayerId) -> Option<MatchId> {
        self.session(id)?.record.watching
    }

    pub(crate) fn spectators_of(&self, id: MatchId) -> Vec<PlayerId> {
        let own = self.spectators.range((id, PlayerId(0))..=(id, PlayerId(u64::MAX)));
        own.map(|&(_, player)| player).collect()
    }

    pub(crate) fn spectators(&self) -> impl Iterator<Item = (MatchId, PlayerId)> {
        self.spectators.iter().copied()
    }

    pub(crate) fn watch(&mut self, id: PlayerId, watching: Option<MatchId>) {
        let before = self.watched_by(id);
        if before != watching && self.session(id).is_some() {
            before.into_iter().for_each(|before| _ = self.spectators.remove(&(before, id)));
            self.spectators.extend(watching.map(|watching| (watching, id)));
            self.change_session(id, |session| session.record.watching = watching);
        }
    }

    pub(crate) fn refresh_spectators(&mut self, id: MatchId) {
        self.outdated.extend(self.spectators_of(id));
    }

    /// Gives the backend's ticket that changes along with the player, if they are in one.
    pub(crate) fn engage(&mut self, id: PlayerId, engagement: Engagement) -> Option<TicketId> {
        if !self.is_backend_only(id) {
            self.forget_result(id);
        }
        if let Engagement::Playing(_) = engagement {
            self.watch(id, None);
        }
        let player = self.all.get_mut(&id)?;
        player.engagement = engagement;
        if !player.is_backend_only()
            && let Some(session) = &mut player.session
        {
            let last_search = match engagement {
                Engagement::Free { last_search } => last_search,
                _ => None,
            };
            if std::mem::replace(&mut session.record.last_search, last_search) != last_search {
                self.unsaved.insert(id);
            }
            self.outdated.push(id);
        }
        let ticket = player.backend_ticket.map(|ticket| ticket.id);
        if engagement.is_free() {
            player.backend_ticket = None;
            if player.session.is_none() {
                self.all.remove(&id);
            }
        }
        ticket
    }

    pub(crate) fn end_session(&mut self, id: PlayerId) {
        self.forget_result(id);
        self.watch(id, None);
        self.session_mut(id).into_iter().for_each(|session| session.has_ended = true);
    }

    /// Drops the player's session if it has ended and no match needs it. Says whether it did.
    pub(crate) fn drop_ended_session(&mut self, id: PlayerId) -> bool {
        let is_free = self.session_engagement(id).is_free();
        let Some(player) = self.all.get_mut(&id) else { return false };
        let is_dropped = player.session.take_if(|session| session.has_ended && is_free).is_some();
        if is_dropped {
            self.unsaved.insert(id);
            if player.backend_ticket.is_none() {
                self.all.remove(&id);
            }
        }
        is_dropped
    }

    /// Takes a deleted player off every block list.
    pub(crate) fn unblock(&mut self, deleted: PlayerId) {
        for (&id, player) in &mut self.all {
            if player.session.as_mut().is_some_and(|own| own.record.options.unblock(deleted)) {
                self.unsaved.insert(id);
            }
        }
    }

    /// Queues a new view for the player.
    pub(crate) fn refresh_view(&mut self, id: PlayerId) {
        self.outdated.push(id);
    }

    pub(crate) fn take_outdated(&mut self) -> Vec<PlayerId> {
        std::mem::take(&mut self.outdated)
    }

    pub(crate) fn take_changes(&mut self) -> Vec<Change> {
        let unsaved = std::mem::take(&mut self.unsaved);
        let change = |id| match self.session(id) {
            Some(session) => Change::PutMember(session.record.clone()),
            None => Change::DropMember(id),
        };
        unsaved.into_iter().map(change).collect()
    }
}
