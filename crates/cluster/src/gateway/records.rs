//! Requests that read or change stored records, from players and from operators.

use muster_admission::Priority;
use muster_types::{MatchId, PlayerId};

use super::{Effect, Gateway};
use crate::calls::Call;
use crate::model::{Listing, MatchResult, SessionId};
use crate::store::{PlayerRecord, Store, Totals};
use crate::{Refusal, Reply, Then};

const DEFAULT_PAGE: usize = 20;
const MAX_PAGE: usize = 50;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HistoryPage {
    pub results: Vec<MatchResult>,
    /// Where the next page starts, if there is one.
    pub next: Option<MatchId>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Overview {
    pub servers: Vec<Listing>,
    pub totals: Totals,
}

impl Gateway {
    pub fn profile(&mut self, player: PlayerId, reply: Reply<PlayerRecord>) {
        self.query(
            move |store| store.player(player),
            reply,
            |gateway, _, record, reply| gateway.answer(reply, record.ok_or(Refusal::InvalidToken)),
        );
    }

    /// A `size` of 0 stands for the default.
    pub fn history(
        &mut self,
        player: PlayerId,
        before: Option<MatchId>,
        size: usize,
        reply: Reply<HistoryPage>,
    ) {
        let size = if size == 0 { DEFAULT_PAGE } else { size.min(MAX_PAGE) };
        self.query(
            move |store| store.history(player, before, size + 1),
            reply,
            move |gateway, _, mut results, reply| {
                let next = (results.len() > size).then(|| results[size - 1].id);
                results.truncate(size);
                gateway.answer(reply, Ok(HistoryPage { results, next }));
            },
        );
    }

    pub fn overview(&mut self, reply: Reply<Overview>) {
        self.query(
            |store| store.totals(),
            reply,
            |gateway, _, totals, reply| {
                gateway.answer(reply, Ok(Overview { servers: gateway.servers().to_vec(), totals }));
            },
        );
    }

    /// Stores a player's priority, and applies it to the queue that they are in now.
    pub fn set_priority(&mut self, player: PlayerId, priority: Priority, reply: Reply<()>) {
        let set = move |store: &mut dyn Store| {
            store.set_priority(player, priority)?;
            store.player(player)
        };
        self.query(set, reply, move |gateway, _, record, reply| {
            let Some(PlayerRecord { generation, server, .. }) = record else {
                return gateway.answer(reply, Err(Refusal::no_such("player")));
            };
            let Some(server) = server.and_then(|name| gateway.fleet.find(&name)) else {
                return gateway.answer(reply, Ok(()));
            };
            let (address, session) =
                (server.peer.address.clone(), SessionId { player, generation });
            let then = Then::new(|gateway: &mut Self, _, outcome| gateway.answer(reply, outcome));
            gateway
                .effects
                .push_back(Effect::Call(Call::Prioritize(address, session, priority, then)));
        });
    }
}
