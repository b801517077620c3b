use std::process::ExitCode;

use muster_game::Registry;
use tug_of_war::TugOfWar;

fn main() -> ExitCode {
    muster_game_server::run(Registry::default().with(TugOfWar::NAME, TugOfWar::boxed))
}
