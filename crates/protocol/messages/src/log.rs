//! Plays a match again from its log.

use muster_game::{Action, JudgedSlot, Phase, Registry, Replica, Setup};
use muster_types::Slot;

use crate::{teams, v1};

/// Why a log does not lead to its match's last state.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReplayError {
    #[error("it is no match's log, or its start is missing")]
    NoStart,
    #[error("it is of the game `{0}`, which this program does not have")]
    UnknownGame(String),
    #[error("slot {0} is missing")]
    Gap(Slot),
    #[error(
        "the state differs from the servers' after slot {0}, so the game's rules are not the same"
    )]
    Differs(Slot),
}

/// Gives the game as it ended, having checked each slot's hash. `watch` sees each state on the way.
pub fn replay(
    log: &v1::MatchLog,
    games: &Registry,
    mut watch: impl FnMut(&JudgedSlot, &Replica),
) -> Result<Replica, ReplayError> {
    let start = log.start.as_ref().ok_or(ReplayError::NoStart)?;
    let seats = teams(&start.seat_teams).map_err(|_| ReplayError::NoStart)?;
    let count = u16::try_from(start.team_count)
        .ok()
        .filter(|&count| seats.iter().all(|team| team.0 < count));
    let mut setup =
        Setup::new(seats, count.ok_or(ReplayError::NoStart)?, start.seed, start.length_slots);
    setup.bots.clone_from(&start.bots_per_team);
    let script = start.game.parse().ok().and_then(|name| games.script(&name, setup, Slot(0)));
    let script = script.ok_or_else(|| ReplayError::UnknownGame(start.game.clone()))?;
    let mut replica =
        script.replica(&script.start().snapshot()).map_err(|_| ReplayError::Differs(Slot(0)))?;
    let mut seat_count = start.seat_teams.len();
    for slot in log.slots.iter().cloned().map(JudgedSlot::from) {
        if slot.slot != replica.slot().next() {
            break;
        }
        if !is_sound(&slot, &mut seat_count, start.team_count) || replica.follow(&slot) != slot.hash
        {
            return Err(ReplayError::Differs(slot.slot));
        }
        watch(&slot, &replica);
        if slot.phase == Phase::Final {
            return Ok(replica);
        }
    }
    Err(ReplayError::Gap(replica.slot().next()))
}

/// A log is a file, and a game may count on being given only the seats and teams that it has.
fn is_sound(slot: &JudgedSlot, seat_count: &mut usize, team_count: u32) -> bool {
    slot.events.iter().filter(|judged| judged.accepted).all(|judged| match &judged.event.action {
        Action::Joined { seats } => {
            *seat_count = seats.len().max(*seat_count);
            seats.iter().all(|team| u32::from(team.0) < team_count)
        }
        _ => judged.event.seat.index() < *seat_count,
    })
}
