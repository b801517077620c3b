//! The most that held, and what gave way.

use std::fmt;

use muster_process::Failure;
use muster_report::{Page, Table};
use serde_json::{Value, json};

use crate::report::{limit_warning, with_verdicts};
use crate::{Findings, Report, Threshold, Verdict};

#[derive(Default)]
pub struct CapacityReport {
    pub(super) steps: Vec<Step>,
    /// This says why the search ended early.
    stopped: Option<String>,
}

pub(super) struct Step {
    players: u32,
    report: Value,
    verdicts: Vec<Verdict>,
    gave_way: Vec<String>,
    is_limited: bool,
}

impl Step {
    /// A load that the generator could not offer has not held, whatever the figures say.
    pub(super) fn new(players: u32, run: &Report, thresholds: Vec<Threshold>) -> Self {
        let (report, limits) = (run.to_json(), run.limits());
        let verdicts = Vec::from_iter(thresholds.iter().map(|threshold| threshold.judge(&report)));
        let mut gave_way = Vec::from_iter(
            verdicts.iter().filter(|verdict| !verdict.held).map(ToString::to_string),
        );
        gave_way.extend(run.outcome().err().map(|failure| failure.to_string()));
        gave_way.extend(limits.iter().map(|limit| format!("the generator: {limit}")));
        gave_way.extend(
            run.commonest_error()
                .filter(|_| !gave_way.is_empty())
                .map(|cause| format!("the commonest error: {cause}")),
        );
        gave_way.iter_mut().for_each(|cause| *cause = cause.replace(char::is_control, " "));
        Self { players, report, verdicts, gave_way, is_limited: !limits.is_empty() }
    }

    pub(super) fn held(&self) -> bool {
        self.gave_way.is_empty()
    }
}

impl CapacityReport {
    pub(super) fn stopped(self, cause: impl Into<String>) -> Self {
        Self { stopped: Some(cause.into()), ..self }
    }

    fn most_held(&self) -> Option<&Step> {
        self.steps.iter().filter(|step| step.held()).max_by_key(|step| step.players)
    }

    fn least_failed(&self) -> Option<&Step> {
        self.steps.iter().filter(|step| !step.held()).min_by_key(|step| step.players)
    }

    fn conclusions(&self) -> impl Iterator<Item = String> {
        let held = self
            .most_held()
            .map_or("No load held.".into(), |step| format!("{} players held.", step.players));
        let failed = match (self.least_failed(), &self.stopped) {
            (Some(step), _) => {
                Some(format!("At {}, this gave way: {}", step.players, step.gave_way.join("; ")))
            }
            (None, None) => Some("Nothing gave way, and --max-players allows no more.".into()),
            (None, Some(_)) => None,
        };
        [held]
            .into_iter()
            .chain(failed)
            .chain(self.stopped.iter().map(|cause| format!("The search ended early: {cause}")))
    }

    fn table(&self) -> Table {
        let mut table = Table::new(["players", "outcome", "thresholds"]);
        for step in &self.steps {
            let verdicts = Vec::from_iter(step.verdicts.iter().map(Verdict::in_short));
            table.row([
                step.players.to_string().as_str(),
                if step.held() { "held" } else { "gave way" },
                &verdicts.join("; "),
            ]);
        }
        table
    }
}

impl Findings for CapacityReport {
    fn to_json(&self) -> Value {
        let step = |step: &Step| json!({"players": step.players, "held": step.held(), "thresholds": step.verdicts, "gave_way": step.gave_way});
        let (held, failed) = (self.most_held(), self.least_failed());
        json!({
            "held": held.map(|step| step.players),
            "failed": failed.map(|step| step.players),
            "gave_way": failed.map_or(&[][..], |step| &step.gave_way),
            "generator": {"limited": failed.is_some_and(|step| step.is_limited)},
            "stopped": self.stopped,
            "steps": self.steps.iter().map(step).collect::<Value>(),
            "held_report": held.map(|step| &step.report),
            "failed_report": failed.map(|step| &step.report),
        })
    }

    fn to_html(&self, _: &[Verdict]) -> String {
        let page = with_verdicts(Page::new("loadgen: capacity"), &self.warnings(), &[]);
        self.conclusions()
            .fold(page, |page, line| page.paragraph(&line))
            .table(&self.table())
            .to_string()
    }

    fn warnings(&self) -> Vec<String> {
        let limited = self.least_failed().filter(|step| step.is_limited);
        Vec::from_iter(
            limited.map(|step| {
                limit_warning("", &format!("it could not offer {} players", step.players))
            }),
        )
    }

    fn outcome(&self) -> Result<(), Failure> {
        self.most_held().map(drop).ok_or_else(|| Failure::work("no load held"))
    }
}

impl fmt::Display for CapacityReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.table())?;
        self.conclusions().try_for_each(|line| writeln!(f, "{line}"))
    }
}
