//! Playing with chosen people: rooms, rematches, visits to a running match, and tournaments.

mod drop_in;
mod rematches;
mod rooms;
mod spectators;
mod tournaments;

use muster_client::v1::{self, Reason};
use muster_client::{Error, Event, Session};

use crate::harness::await_event;
use crate::table::Player;

fn open(mode: &str) -> v1::OpenRoomRequest {
    v1::OpenRoomRequest { mode: mode.into(), ..Default::default() }
}

fn join(code: &str) -> v1::JoinRoomRequest {
    v1::JoinRoomRequest { code: code.into(), ..Default::default() }
}

fn bots(bots_per_team: &[u32]) -> v1::UpdateRoomRequest {
    v1::UpdateRoomRequest { bots_per_team: bots_per_team.into(), ..Default::default() }
}

fn refusal<T: std::fmt::Debug>(outcome: Result<T, Error>) -> Reason {
    outcome.unwrap_err().reason()
}

async fn room_where(
    mut session: &mut Session,
    test: impl Fn(&v1::RoomState) -> bool,
) -> v1::RoomState {
    await_event!(session, Event::Room(room) if test(&room) => room)
}

/// Has the first team win, by everyone's word.
async fn finish(players: &mut [Player]) -> v1::MatchResult {
    for player in &mut *players {
        player.report(player.team() == 0);
    }
    let mut result = v1::MatchResult::default();
    for player in players {
        result = player.result().await;
    }
    result
}
