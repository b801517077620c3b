//! Finds the most players that a cluster carries within a scenario's thresholds.

mod bounds;
mod report;

use std::path::PathBuf;
use std::pin::Pin;
use std::time::Duration;

use muster_process::Failure;
use serde_json::Value;

use self::bounds::Bounds;
pub use self::report::CapacityReport;
use self::report::Step;
use crate::{Findings, Overrides, Progress, Scenario, Threshold};

/// The last step's matches end meanwhile.
const REST: Duration = Duration::from_secs(2);
/// These hold unless thresholds are given.
const USUAL: [&str; 3] = ["errors==0", "players.admitted_share>=0.99", "queue_wait_ms.p99<1000"];
/// These are added to them in a step that has samples for them.
const IN_PLAY: [&str; 2] = ["input_to_peer_ms.p99<150", "message_to_peer_ms.p99<150"];

/// A scenario that is run again and again, with more or fewer players.
#[derive(clap::Args)]
pub struct CapacityTest {
    /// A TOML file, which the flags override. Its players are those of the first step
    pub scenario: Option<PathBuf>,
    #[command(flatten)]
    overrides: Overrides,
    /// No step has more players
    #[arg(long, value_name = "N", default_value_t = 20_000, value_parser = clap::value_parser!(u32).range(1..=10_000_000), help_heading = "Load")]
    max_players: u32,
}

impl CapacityTest {
    pub fn first_step(&self) -> Result<Scenario, Failure> {
        Scenario::new(self.scenario.as_deref(), self.overrides.clone())
    }

    /// Runs until the limit is known, or until `interrupt`. `on_progress` is given each step's players.
    pub async fn run(
        &self,
        thresholds: &[Threshold],
        mut interrupt: Pin<&mut dyn Future<Output = ()>>,
        mut on_progress: impl FnMut(u32, Progress),
    ) -> Result<CapacityReport, Failure> {
        let mut bounds = Bounds::new(self.first_step()?.players(), self.max_players);
        let mut report = CapacityReport::default();
        while let Some(players) = bounds.next() {
            let overrides = Overrides { players: Some(players), ..self.overrides.clone() };
            let scenario = Scenario::new(self.scenario.as_deref(), overrides)?;
            let run = match crate::run(scenario, interrupt.as_mut(), &mut |progress| {
                on_progress(players, progress)
            })
            .await
            {
                Ok(run) => run,
                // The last step may have brought the cluster down, and what was found until then still counts.
                Err(Failure::Work(cause)) if !report.steps.is_empty() => {
                    return Ok(report.stopped(cause));
                }
                Err(failure) => return Err(failure),
            };
            let json = run.to_json();
            if json["generator"]["interrupted"] == true {
                return Ok(report.stopped("it was interrupted"));
            }
            // Fewer players would form no match either, so this is no limit of the cluster's.
            let is_unmatched = json["matches"]["started"] == 0 && json["errors"] == 0;
            if is_unmatched
                && json["players"]["admitted_share"] == 1.0
                && let Err(failure) = run.outcome()
            {
                return Ok(report.stopped(format!("with {players} players, {failure}")));
            }
            let step = Step::new(
                players,
                &run,
                if thresholds.is_empty() { usual_thresholds(&json) } else { thresholds.into() },
            );
            bounds.note(players, step.held());
            report.steps.push(step);
            if bounds.next().is_some() {
                tokio::time::sleep(REST).await;
            }
        }
        Ok(report)
    }
}

fn usual_thresholds(report: &Value) -> Vec<Threshold> {
    let parse = |text: &str| text.parse::<Threshold>().expect("the usual thresholds are valid");
    let sampled =
        IN_PLAY.map(parse).into_iter().filter(|threshold| threshold.judge(report).value.is_some());
    USUAL.map(parse).into_iter().chain(sampled).collect()
}
