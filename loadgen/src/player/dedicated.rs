//! One player in a match on a dedicated server, of which Muster sees only the start and the result.

use std::io::{self, Write};
use std::sync::Once;

use muster_client::{Error, v1};
use tokio::time::Instant;

use super::presence::Presence;
use crate::measure::{Cohort, Count, Doing};

/// Adds its lifetime to the time in play, also when the run ends in mid-match.
struct PlayTime<'a>(&'a Cohort, Instant);

impl Drop for PlayTime<'_> {
    fn drop(&mut self) {
        self.0.figures().add(Count::PlayMilliseconds, self.1.elapsed().as_millis() as u64);
    }
}

/// Waits for the result. The error is one that ends the session.
pub(super) async fn play(
    presence: &mut Presence<'_>,
    assignment: &v1::Assignment,
) -> Result<(), Error> {
    static HINT: Once = Once::new();
    let (player, found) = (presence.player, assignment.r#match.clone().unwrap_or_default());
    player.run.tally.matches.assign(&found, &presence.player_id);
    match &player.run.stand_in {
        Some(stand_in) => stand_in.host(&player.run, &found),
        None => HINT.call_once(|| {
            let hint = "its players wait for your servers' results, unless --backend lets loadgen stand in for them";
            _ = writeln!(io::stderr(), "{} is a dedicated mode: {hint}", player.mode);
        }),
    }
    let _playing =
        (player.run.tally.doing(Doing::Playing), PlayTime(&player.cohort, Instant::now()));
    presence.await_result().await
}
