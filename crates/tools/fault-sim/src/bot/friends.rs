//! What a whimsical bot does with its friends: rooms, rematches, and visits to their matches.

use muster_messages::{Rpc, v1};
use prost::Message;
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::person::{DEDICATED_MODE, HOSTED_MODES, Mood, Person, Told};
use super::request::{Request, request};

/// A bot that has asked for a rematch waits for this many of its turns.
const REMATCH_TURNS: u32 = 8;

#[derive(Debug, Default)]
pub(super) struct Friends {
    pub(super) room: v1::RoomState,
    pub(super) rematch: v1::RematchState,
    /// The bot has yet to decide what follows this match.
    pub(super) last_match: Option<String>,
    turns_to_wait: u32,
    listed_code: Option<String>,
}

pub(super) enum Decision {
    Call(Request),
    Wait,
}

impl Friends {
    pub(super) fn take_answer(&mut self, method: &str, response: &[u8], person: &mut Person) {
        if method == v1::ListRoomsRequest::METHOD {
            let page = v1::ListRoomsResponse::decode(response).expect("a response");
            self.listed_code = page.rooms.choose(&mut person.rng).map(|room| room.code.clone());
        } else if method == v1::ShareMatchRequest::METHOD {
            person.told.push(Told::Code(
                v1::ShareMatchResponse::decode(response).expect("a response").code,
            ));
        }
    }

    pub(super) fn note_match(&mut self, found: &v1::Match, person: &mut Person) {
        let was_awaited = std::mem::take(&mut self.turns_to_wait) > 0;
        person.seen.rematches += u64::from(was_awaited && !found.rated);
        self.last_match = None;
    }

    pub(super) fn has_plans(&self) -> bool {
        self.last_match.is_some() || self.turns_to_wait > 0
    }

    /// Returns `None` if the bot would rather search.
    pub(super) fn decide(&mut self, person: &mut Person) -> Option<Decision> {
        let is_in_room = !self.room.room_id.is_empty();
        if person.mood != Mood::Whimsical {
            (self.last_match, self.turns_to_wait) = (None, 0);
            return is_in_room.then(|| Decision::Call(request(&v1::LeaveRoomRequest {})));
        }
        if let Some(turns) = self.turns_to_wait.checked_sub(1) {
            self.turns_to_wait = turns;
            return Some(Decision::Wait);
        }
        match self.after_match(person) {
            Some(request) => Some(Decision::Call(request)),
            None if is_in_room => Some(self.in_room(person).map_or(Decision::Wait, Decision::Call)),
            None => self.look_for_friends(person).map(Decision::Call),
        }
    }

    fn after_match(&mut self, person: &mut Person) -> Option<Request> {
        let match_id = self.last_match.take()?;
        if person.has_whim(if self.rematch.match_id == match_id { 0.9 } else { 0.3 }) {
            self.turns_to_wait = REMATCH_TURNS;
            return Some(request(&v1::AnswerRematchRequest { match_id, accept: true }));
        }
        person.has_whim(0.2).then(|| request(&v1::StayTogetherRequest { match_id }))
    }

    fn look_for_friends(&mut self, person: &mut Person) -> Option<Request> {
        if let Some(code) = self.listed_code.take() {
            return Some(request(&v1::JoinRoomRequest {
                code,
                spectate: person.has_whim(0.25),
                ..Default::default()
            }));
        }
        match person.rng.random_range(0..20) {
            0 | 1 => {
                let mode =
                    *[HOSTED_MODES[0], HOSTED_MODES[1], DEDICATED_MODE].choose(&mut person.rng)?;
                Some(request(&v1::OpenRoomRequest {
                    mode: mode.into(),
                    listed: true,
                    ..Default::default()
                }))
            }
            2..=5 => Some(request(&v1::ListRoomsRequest::default())),
            6..=10 => Some(request(&v1::JoinMatchRequest { code: person.match_code.take()? })),
            _ => None,
        }
    }

    fn in_room(&self, person: &mut Person) -> Option<Request> {
        let me = person.account?.to_string();
        let place = self.room.members.iter().position(|member| member.player_id == me)?;
        let rng = &mut person.rng;
        Some(match (place, rng.random_range(0..20)) {
            (_, 0 | 1) => request(&v1::LeaveRoomRequest {}),
            (_, 2) => request(&v1::PickTeamRequest {
                team: *[None, Some(0), Some(1)].choose(rng)?,
                ..Default::default()
            }),
            (0, 3) => request(&v1::RemoveFromRoomRequest {
                player_id: self.room.members.choose(rng)?.player_id.clone(),
            }),
            (0, 4 | 5) => {
                request(&v1::UpdateRoomRequest { bots_per_team: vec![0, 1], ..Default::default() })
            }
            (0, 6..=12) => request(&v1::StartRoomRequest { fill: rng.random_bool(0.3) }),
            (1.., _) if !self.room.members[place].ready => {
                request(&v1::SetReadyRequest { ready: true })
            }
            _ => return None,
        })
    }
}
