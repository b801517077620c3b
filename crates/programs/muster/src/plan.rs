use std::cell::Cell;
use std::path::PathBuf;

use muster_planner::{Target, plan};
use muster_process::{Failure, check_outputs};
use muster_report::write_json;

use crate::output::print;
use crate::progress::Progress;
use crate::rehearsal::{AnyScenario, ScenarioArgs, save};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    scenario: ScenarioArgs,
    /// Such as 'p95<30s', 'max<5m' or 'lost<1%'; may be repeated
    #[arg(long = "target", value_name = "TARGET", default_value = "p95<30s")]
    targets: Vec<Target>,
    /// Writes the plan as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
}

pub(crate) fn run(Args { scenario, targets, json }: Args) -> Result<(), Failure> {
    check_outputs(&json, scenario.files())?;
    let AnyScenario::Admission(scenario) = scenario.load()? else {
        return Err(Failure::usage(
            "`muster plan` needs a scenario with `servers`, not one of regions",
        ));
    };

    let (bar, trying) = (Progress::towards(scenario.expected_players(), "planning"), Cell::new(0));
    let plan = plan(&scenario, &targets, |servers, players| {
        if trying.replace(servers) != servers {
            bar.reset();
            bar.set_message(format!("trying {servers} servers"));
        }
        bar.inc(players);
    });
    drop(bar);

    let plan = plan.map_err(Failure::work)?;
    if let Some(path) = json {
        save(&path, |path| write_json(path, &plan))?;
    }
    print(plan)
}
