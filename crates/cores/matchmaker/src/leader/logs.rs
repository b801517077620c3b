//! The logs of mirrored matches, on their way into the store and out of it.

use muster_messages::v1;
use muster_model::{LogPart, Reply};
use muster_records::{Change, log_page};
use muster_types::{MatchId, Slot, Time};

use super::state::Leader;

impl Leader {
    /// A match that has its result has had its whole log from the mirror that reported it.
    pub(crate) fn append_logs(&mut self, now: Time, parts: Vec<LogPart>) {
        for part in parts {
            let Some(record) = self.matches.get(part.id) else { continue };
            let (spec, retention) = (&record.spec, record.terms.log_retention);
            // A log goes with its first part, which must outlast the longest match.
            let longest =
                spec.slot.saturating_mul(spec.loading_slots.saturating_add(spec.length_slots));
            let expires_at = self.clock.timestamp(now) + longest + retention;
            self.journal.write(Change::AppendLog { part, expires_at });
        }
    }

    pub(crate) fn read_log(&mut self, id: MatchId, from: Slot, reply: Reply<v1::LogPage>) {
        self.query(
            move |store| log_page(store, id, from),
            |leader, _, page| leader.answer(reply, page.flatten()),
        );
    }
}
