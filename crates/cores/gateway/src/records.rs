//! Players' requests that read stored records.

use muster_model::{MatchResult, Reply};
use muster_rating::Moment;
use muster_records::{LinkedIdentity, PlayerRecord, Seasons, Store};
use muster_types::{MatchId, PlayerId};

use crate::Gateway;

const DEFAULT_PAGE: usize = 20;
const MAX_PAGE: usize = 50;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HistoryPage {
    pub results: Vec<MatchResult>,
    /// The next page starts here, if there is one.
    pub next: Option<MatchId>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Profile {
    pub record: PlayerRecord,
    pub identities: Vec<LinkedIdentity>,
    pub moment: Moment,
}

impl Gateway {
    /// Answers `None` if the account is deleted.
    pub fn profile(&mut self, player: PlayerId, reply: Reply<Option<Profile>>) {
        let read = move |store: &mut dyn Store| {
            let (record, identities) = (store.player(player)?, store.identities(player)?);
            let moment = Seasons::read(store)?.moment(store.now());
            Ok(record.map(|record| Profile { record, identities, moment }))
        };
        self.query(read, reply, |gateway, _, profile, reply| gateway.answer(reply, Ok(profile)));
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
}
