//! Results that the store does not have yet. They are kept on disk, so that they outlive this run.

use std::collections::{BTreeMap, BTreeSet};

use muster_game::Ending;
use muster_model::calls::Call;
use muster_model::{MatchReport, Refusal, Then};
use muster_types::MatchId;

use crate::{Effect, GameServer};

#[derive(Default)]
pub(super) struct Outbox {
    /// These are from this run. Each belongs to a hosted match.
    kept: BTreeSet<MatchId>,
    /// These are from earlier runs. A report is taken out while it is on its way.
    recovered: BTreeMap<MatchId, Option<MatchReport>>,
}

impl Outbox {
    pub(super) fn len(&self) -> usize {
        self.kept.len() + self.recovered.len()
    }

    /// The leader must hear nothing else from this run meanwhile. It would take the last run's
    /// mirrors out of their matches, and then refuse their reports.
    pub(super) fn is_recovering(&self) -> bool {
        !self.recovered.is_empty()
    }

    pub(super) fn require_recovered(&self) -> Result<(), Refusal> {
        if self.is_recovering() {
            return Err(Refusal::unavailable("the server is delivering its last run's results"));
        }
        Ok(())
    }
}

impl GameServer {
    /// Takes the reports that earlier runs kept, and sends each until the leader answers it.
    pub fn recover(&mut self, reports: impl IntoIterator<Item = MatchReport>) {
        self.outbox.recovered.extend(reports.into_iter().map(|report| (report.id, Some(report))));
    }

    pub(super) fn keep(&mut self, report: &MatchReport) {
        // The leader aborts such a match by itself.
        if report.verdict.ending != Ending::Aborted {
            self.outbox.kept.insert(report.id);
            self.effects.push_back(Effect::Keep(report.clone().into()));
        }
    }

    /// Drops the reports that have been answered, or whose mirrors have been removed.
    pub(super) fn tidy_outbox(&mut self) {
        let settled = self.outbox.kept.extract_if(.., |&id| !self.matches.awaits_result(id));
        self.effects.extend(settled.map(Effect::Discard));
    }

    pub(super) fn send_recovered(&mut self) {
        let Ok(leader) = self.leader() else { return };
        for report in self.outbox.recovered.values_mut().filter_map(Option::take) {
            let (id, kept) = (report.id, report.clone());
            let then = Then::new(move |server: &mut Self, _, outcome| match outcome {
                Err(Refusal::Unavailable(_)) => _ = server.outbox.recovered.insert(id, Some(kept)),
                _ => {
                    tracing::info!(r#match = %id, "the leader has answered an earlier run's result");
                    server.outbox.recovered.remove(&id);
                    server.effects.push_back(Effect::Discard(id));
                }
            });
            self.effects.push_back(Effect::Call(Call::Conclude(
                leader.clone(),
                report.into(),
                then,
            )));
        }
    }
}
