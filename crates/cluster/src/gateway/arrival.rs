//! What a player's arrival asks of the store: an account, its record, and the next session generation.

use muster_types::{Incarnation, PlayerId, ServerName, Timestamp};

use super::Gateway;
use super::gathering::{Gathered, Gathering};
use crate::calls::Arrival;
use crate::model::SessionId;
use crate::store::{
    Account, Advance, Candidate, MatchRecord, Opener, PlayerRecord, Store, StoreResult, Tenure,
};

#[derive(Default)]
pub(super) struct Arrivals {
    accounts: Gathering<Candidate>,
    look_ups: Gathering<LookUp>,
    generations: Gathering<TakeGeneration>,
}

impl Arrivals {
    pub(super) fn len(&self) -> usize {
        self.accounts.len() + self.look_ups.len() + self.generations.len()
    }
}

/// Gives the account that the identity has now.
impl Gathered for Candidate {
    type Output = Account;

    fn gathering(gateway: &mut Gateway) -> &mut Gathering<Self> {
        &mut gateway.arrivals.accounts
    }

    fn run(store: &mut dyn Store, all: &[Self]) -> StoreResult<Vec<Account>> {
        store.create_accounts(all)
    }
}

/// Gives the player's record, and whether they come back to a match.
pub(super) struct LookUp(pub(super) PlayerId);

impl Gathered for LookUp {
    type Output = (Option<PlayerRecord>, Arrival);

    fn gathering(gateway: &mut Gateway) -> &mut Gathering<Self> {
        &mut gateway.arrivals.look_ups
    }

    fn run(store: &mut dyn Store, all: &[Self]) -> StoreResult<Vec<Self::Output>> {
        let players: Vec<_> = all.iter().map(|&Self(player)| player).collect();
        let records = store.players(&players)?;
        let with_arrival = |(player, record): (PlayerId, Option<PlayerRecord>)| {
            let has_been_here = record.as_ref().is_some_and(|it| it.server.is_some());
            let running = if has_been_here { store.running_match(player)? } else { None };
            let rejoins = running.is_some_and(|it| keeps_a_place(&it, player));
            Ok((record, if rejoins { Arrival::Rejoining } else { Arrival::Fresh }))
        };
        players.into_iter().zip(records).map(with_arrival).collect()
    }
}

/// Whether a player can go back into a match, for which they need a seat on a game server.
pub(super) fn keeps_a_place(record: &MatchRecord, player: PlayerId) -> bool {
    let mut seats = record.spec.seats.iter();
    record.hosting.is_none() && seats.any(|it| it.player == player && it.whereabouts.gone.is_none())
}

/// Gives who made a session that was just seated the current one, if anyone has.
pub(super) struct TakeGeneration {
    pub(super) session: SessionId,
    pub(super) server: ServerName,
    pub(super) incarnation: Incarnation,
    /// When the wait began, if a lost session hands that down.
    pub(super) since: Option<Timestamp>,
    pub(super) opened_by: Opener,
}

impl Gathered for TakeGeneration {
    type Output = Option<Opener>;

    fn gathering(gateway: &mut Gateway) -> &mut Gathering<Self> {
        &mut gateway.arrivals.generations
    }

    fn run(store: &mut dyn Store, all: &[Self]) -> StoreResult<Vec<Option<Opener>>> {
        let advances: Vec<_> =
            all.iter().map(|it| it.advance(store)).collect::<StoreResult<_>>()?;
        let made = store.advance_sessions(&advances)?;
        let opener = |(ours, is_made): (&Self, bool)| {
            if is_made { Ok(Some(ours.opened_by)) } else { ours.earlier_opener(store) }
        };
        all.iter().zip(made).map(opener).collect()
    }
}

impl TakeGeneration {
    fn advance(&self, store: &mut dyn Store) -> StoreResult<Advance> {
        let Self { session, incarnation, since, opened_by, .. } = *self;
        let is_move = opened_by == Opener::Server;
        let before = if is_move { store.player(session.player)? } else { None };
        let since = before.and_then(|it| Some(it.tenure?.since)).or(since).unwrap_or(store.now());
        let tenure = Some(Tenure { incarnation, since, opened_by });
        Ok(Advance { session, server: self.server.clone(), tenure })
    }

    fn earlier_opener(&self, store: &mut dyn Store) -> StoreResult<Option<Opener>> {
        let now = store.now();
        let is_ours = |current: &PlayerRecord| {
            // A ban takes a generation too, and its release may have overtaken this seat.
            !current.ban.as_ref().is_some_and(|ban| ban.holds_at(now))
                && current.generation == self.session.generation
                && current.server.as_ref() == Some(&self.server)
        };
        Ok(store.player(self.session.player)?.filter(is_ours).map(|current| current.opener()))
    }
}
