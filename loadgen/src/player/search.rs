//! Takes a player from a seat to a match: gathers the party, searches, and accepts.

use std::time::Duration;

use muster_client::v1::search_state::Stage;
use muster_client::v1::{self, Reason};
use muster_client::{Error, Event};
use tokio::time::Instant;

use super::friends::{Friends, Meeting};
use super::presence::{Found, Presence};
use super::room;
use crate::measure::{Cohort, Measure};
use crate::sleep_until_some;

/// After this long, a party searches without the friends who are still missing.
const GATHERING: Duration = Duration::from_secs(30);
pub(super) const PAUSE: Duration = Duration::from_secs(1);

pub(super) enum Attempt {
    Searching,
    /// The next move is the leader's or the cluster's, and an event will tell of it.
    AwaitEvent,
    Retry(Duration),
    /// A spectator has nobody left to watch.
    Leave,
}

/// Times a search. One dropped without a match is counted apart, so that the worst are not lost.
struct Stopwatch<'a> {
    cohort: &'a Cohort,
    since: Option<Instant>,
}

impl Drop for Stopwatch<'_> {
    fn drop(&mut self) {
        self.since.inspect(|since| self.cohort.time(Measure::StillSearching, since.elapsed()));
    }
}

/// Gives no match if the time to leave comes first.
pub(super) async fn find_match(
    presence: &mut Presence<'_>,
    leave_at: Instant,
) -> Result<Option<Box<Found>>, Error> {
    let (ready_at, cohort) = (Instant::now(), &presence.player.cohort);
    let (mut try_at, mut leave_at) = (Some(ready_at), Some(leave_at));
    let mut watch = Stopwatch { cohort, since: None };
    loop {
        if let Some(found) = presence.enter_match() {
            watch.since.take().inspect(|since| cohort.time(Measure::MatchWait, since.elapsed()));
            return Ok(Some(found));
        }
        tokio::select! {
            biased;
            event = presence.next_event() => match event? {
                Event::Search(v1::SearchState { stage: Some(Stage::Searching(search)) }) => {
                    let waited = Duration::from_millis(search.waited_ms);
                    watch.since = watch.since.or(Instant::now().checked_sub(waited));
                }
                Event::Search(v1::SearchState { stage: Some(Stage::ReadyCheck(check)) }) if !check.accepted => {
                    // Someone else may have failed the check already, and then the search goes on.
                    _ = presence.session.answer_ready_check(&check.match_id, true).await;
                }
                Event::Search(v1::SearchState { stage: Some(Stage::Ended(_)) })
                | Event::Connected(_)
                | Event::Admitted
                | Event::Party(_)
                | Event::Room(_)
                | Event::MatchEnded(_) => try_at = Some(Instant::now()),
                _ => {}
            },
            () = sleep_until_some(leave_at) => match presence.session.cancel_search().await {
                Err(too_late) if too_late.reason() == Reason::InMatch => {
                    leave_at = Some(Instant::now() + PAUSE);
                }
                _ => return Ok(None),
            },
            () = sleep_until_some(try_at) => {
                let asked_at = try_at.take();
                match attempt(presence, ready_at).await.or_else(|error| judge(presence, error))? {
                    Attempt::Searching => watch.since = watch.since.or(asked_at),
                    Attempt::AwaitEvent => {}
                    Attempt::Leave => return Ok(None),
                    Attempt::Retry(pause) => try_at = Some(Instant::now() + pause),
                }
            }
        }
    }
}

async fn attempt(presence: &Presence<'_>, ready_at: Instant) -> Result<Attempt, Error> {
    let Presence { player, player_id, session, party, room, .. } = presence;
    let is_gathering = ready_at.elapsed() < GATHERING;
    match player.friends.as_ref().map(|friends| (friends, friends.meeting())) {
        None => {}
        Some((friends, Meeting::Room)) => {
            return room::attempt(presence, friends, is_gathering).await;
        }
        Some(_) if !room.code.is_empty() => {
            return session.leave_room().await.map(|()| Attempt::Retry(PAUSE));
        }
        Some((friends, _)) if friends.is_spectator() => return follow(presence, friends).await,
        Some((friends, _)) if friends.have_split() => session.leave_party().await?,
        Some((_, Meeting::Alone)) => {}
        Some((friends, Meeting::Party)) if party.is_empty() => {
            friends.join_party(session).await?;
            return Ok(Attempt::Retry(PAUSE));
        }
        Some(_) if party.first() != Some(player_id) => return Ok(Attempt::AwaitEvent),
        Some((friends, _)) if party.len() < friends.players() && is_gathering => {
            return Ok(Attempt::Retry(PAUSE));
        }
        Some(_) => {}
    }
    let (modes, attributes) = (vec![player.mode.to_string()], player.search_attributes.clone());
    match (
        session.search(v1::FindMatchRequest { modes, attributes, ..Default::default() }).await,
        &player.friends,
    ) {
        (Ok(_), _) => Ok(Attempt::Searching),
        (Err(error), Some(friends))
            if error.reason() == Reason::TicketUnplayable
                && friends.meeting() == Meeting::Party =>
        {
            friends.split();
            Ok(Attempt::Retry(Duration::ZERO))
        }
        (Err(error), _) => {
            player.check_refusal("search", &error);
            Err(error)
        }
    }
}

/// Has a spectator ask to watch the friends' match, once one of them has shared it.
async fn follow(presence: &Presence<'_>, friends: &Friends) -> Result<Attempt, Error> {
    if friends.players() == 0 {
        return Ok(Attempt::Leave);
    }
    if let Some(code) = friends.match_code().await {
        match presence.session.join_match(&code).await {
            Err(over) if over.reason() == Reason::NotFound => {}
            joined => joined?,
        }
    }
    Ok(Attempt::Retry(PAUSE))
}

/// Decides what a refusal means for the search.
fn judge(presence: &Presence<'_>, error: Error) -> Result<Attempt, Error> {
    let player = presence.player;
    match error.reason() {
        Reason::NotAdmitted | Reason::SessionUnknown | Reason::NotPartyLeader => {
            Ok(Attempt::AwaitEvent)
        }
        // It may be a friend's match, whose end this player is not told.
        Reason::InMatch => Ok(Attempt::Retry(PAUSE)),
        Reason::Unavailable if player.phone.explains_a_loss() => Ok(Attempt::Retry(PAUSE)),
        Reason::Unavailable | Reason::LimitExceeded | Reason::Penalty | Reason::NoPlace => {
            player.cohort.error(format_args!("search: {error}"));
            Ok(Attempt::Retry(error.retry_after().unwrap_or(PAUSE)))
        }
        _ => Err(error),
    }
}
