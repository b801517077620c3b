//! What a seated bot does between matches.
//!
//! It gives a search up only when it is told that the search has lasted long. So one that the cluster
//! drops in silence keeps it waiting, and fails the run.

use muster_client_core::{Client, Id};
use muster_messages::v1::search_state::Stage;
use muster_messages::{Rpc, v1};
use muster_types::TicketId;
use prost::Message;
use rand::RngExt;
use rand::seq::IteratorRandom;

use super::friends::{Decision, Friends};
use super::person::{DEDICATED_MODE, HOSTED_MODES, Person, Told};
use super::request::{Request, request};

const LONGEST_SEARCH_MILLIS: u64 = 5000;

#[derive(Debug, Default)]
pub(super) struct Lobby {
    pub(super) party: v1::PartyState,
    pub(super) friends: Friends,
    search: Option<Stage>,
    /// It holds the newest ticket that has been heard of, and the newest that is over. Their ids rise.
    opened: Option<TicketId>,
    closed: Option<TicketId>,
    /// This call is under way, and the bot decides nothing more until it is answered.
    call: Option<(Id, &'static str)>,
}

fn ticket(id: &str) -> Option<TicketId> {
    Some(id.parse().expect("a ticket's id"))
}

impl Lobby {
    pub(super) fn start_over(&mut self, state: v1::SessionState, person: &mut Person) {
        // The call under way may yet be answered with a ticket that is over.
        let Self { call, closed, .. } = *self;
        *self = Self { party: state.party.unwrap_or_default(), call, closed, ..Self::default() };
        self.friends.room = state.room.unwrap_or_default();
        self.hear(state.search.unwrap_or_default(), person);
    }

    pub(super) fn hear(&mut self, search: v1::SearchState, person: &mut Person) {
        match &search.stage {
            Some(
                Stage::Searching(v1::Searching { ticket_id, .. })
                | Stage::ReadyCheck(v1::ReadyCheck { ticket_id, .. })
                | Stage::Allocating(v1::Allocating { ticket_id }),
            ) => self.opened = self.opened.max(ticket(ticket_id)),
            Some(Stage::Assigned(assignment)) => {
                self.opened = self.opened.max(ticket(&assignment.ticket_id));
                let found = assignment.r#match.as_ref().expect("an assignment has a match");
                person.told.push(Told::Match(found.id.parse().expect("a match's id")));
            }
            Some(Stage::Ended(end)) => self.closed = self.closed.max(ticket(&end.ticket_id)),
            None => self.close_search(),
        }
        self.search = search.stage;
    }

    /// A match can come before the answer that names its ticket.
    pub(super) fn note_match(&mut self, found: &v1::Match, person: &Person) {
        let me = person.account.map(|account| account.to_string());
        let own = found.seats.iter().rfind(|seat| Some(&seat.player_id) == me.as_ref());
        self.closed = self.closed.max(own.and_then(|seat| seat.ticket_id.parse().ok()));
        self.close_search();
    }

    pub(super) fn close_search(&mut self) {
        self.closed = self.closed.max(self.opened);
        self.search = None;
    }

    /// Says whether there was an answer to take.
    pub(super) fn take_answer(&mut self, client: &mut Client, person: &mut Person) -> bool {
        let Some((id, method)) = self.call else { return false };
        let Some(answer) = client.take_answer(id) else { return false };
        tracing::debug!(method, ?answer);
        self.call = None;
        match answer {
            Ok(response) if method == v1::FindMatchRequest::METHOD => {
                let response = v1::FindMatchResponse::decode(response).expect("a response");
                self.opened = self.opened.max(ticket(&response.ticket_id));
            }
            Ok(_) if method == v1::CancelSearchRequest::METHOD => self.close_search(),
            Ok(response) => self.friends.take_answer(method, &response, person),
            Err(_) => {}
        }
        true
    }

    pub(super) fn act(&mut self, client: &mut Client, session: Id, person: &mut Person) {
        let is_free = self.call.is_none() && self.opened <= self.closed;
        let request = match is_free.then(|| self.friends.decide(person)).flatten() {
            Some(Decision::Call(request)) => Some(request),
            Some(Decision::Wait) => None,
            None => self.next_request(person),
        };
        request.into_iter().for_each(|request| self.call(client, session, request));
    }

    pub(super) fn call(&mut self, client: &mut Client, session: Id, (method, request): Request) {
        self.call.get_or_insert_with(|| (client.call_in(session, method, request.into()), method));
    }

    fn next_request(&self, person: &mut Person) -> Option<Request> {
        let [dodges, is_sociable, tries_dedicated] =
            [0.05, 0.3, 0.15].map(|chance| person.has_whim(chance));
        let Self { party, search, opened, closed, .. } = self;
        let me = person.account.map(|account| account.to_string());
        let leads = party.members.first().is_none_or(|leader| Some(leader) == me.as_ref());
        let (is_alone, rng) = (party.party_id.is_empty(), &mut person.rng);
        Some(match search {
            Some(Stage::ReadyCheck(check)) if !check.accepted => {
                let match_id = check.match_id.clone();
                request(&v1::AnswerReadyCheckRequest { match_id, accept: !dodges })
            }
            Some(Stage::Searching(search)) if search.waited_ms > LONGEST_SEARCH_MILLIS => {
                request(&v1::CancelSearchRequest {})
            }
            _ if dodges => request(&v1::CancelSearchRequest {}),
            _ if opened > closed => return None,
            _ if !is_alone && rng.random_bool(0.1) => request(&v1::LeavePartyRequest {}),
            _ if !party.invitations.is_empty() && rng.random_bool(0.7) => {
                let party_id = party.invitations[0].party_id.clone();
                request(&v1::AnswerInvitationRequest { party_id, accept: true })
            }
            _ if !leads => return None,
            _ if is_alone && is_sociable => request(&v1::CreatePartyRequest {}),
            _ if is_alone && tries_dedicated => find(&[DEDICATED_MODE]),
            _ if party.members.len() == 1 && rng.random_bool(0.7) => request(&v1::InviteRequest {
                player_id: person.friends.iter().choose(rng)?.to_string(),
            }),
            // Every search names the largest mode.
            _ => {
                find(&HOSTED_MODES[usize::from(party.members.len() > 1 || rng.random_bool(0.7))..])
            }
        })
    }
}

fn find(modes: &[&str]) -> Request {
    let modes = modes.iter().map(ToString::to_string).collect();
    request(&v1::FindMatchRequest { modes, ..Default::default() })
}
