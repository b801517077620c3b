//! A member's next step in a room, which leads to a match as a search does.

use muster_client::Error;
use muster_client::v1::{self, Reason};

use super::friends::Friends;
use super::presence::Presence;
use super::search::{Attempt, PAUSE};
use crate::measure::Count;

/// `is_gathering` says whether the friends who are still missing are waited for.
pub(super) async fn attempt(
    presence: &Presence<'_>,
    friends: &Friends,
    is_gathering: bool,
) -> Result<Attempt, Error> {
    let Presence { player, player_id, session, room, .. } = presence;
    if friends.players() < 2 {
        friends.split();
        return Ok(Attempt::Retry(PAUSE));
    }
    let Some(own) = room.members.iter().find(|member| member.player_id == *player_id) else {
        let attributes = player.search_attributes.clone();
        let request =
            v1::OpenRoomRequest { mode: player.mode.to_string(), attributes, ..Default::default() };
        let joined = friends.join_room(session, request).await;
        joined.inspect_err(|error| player.check_refusal("room", error))?;
        return Ok(Attempt::Retry(PAUSE));
    };
    if !room.match_id.is_empty() {
        return Ok(Attempt::AwaitEvent);
    }
    if own.team.is_some() && !own.ready {
        return session.set_ready(true).await.map(|()| Attempt::Searching);
    }
    let is_complete = room.members.len() >= friends.everyone() || !is_gathering;
    let are_ready = room.members.iter().all(|member| member.ready || member.team.is_none());
    if *own != room.members[0] || !is_complete || !are_ready {
        return Ok(Attempt::Retry(PAUSE));
    }
    match session.start_room(false).await {
        Ok(()) => player.cohort.count(Count::RoomsStarted),
        // Somebody has just come or gone.
        Err(error) if error.reason() == Reason::NotReady => return Ok(Attempt::Retry(PAUSE)),
        Err(error) => return Err(error),
    }
    Ok(Attempt::AwaitEvent)
}
