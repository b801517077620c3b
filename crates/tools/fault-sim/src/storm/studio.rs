//! A studio in a storm. Its backend keeps a ticket open for each of a few players, and the dedicated
//! servers that its allocator starts renew their leases and report results. Its operators void matches.

use std::time::Duration;

use muster_game::{Ending, Verdict};
use muster_matchmaker_core::Matchmaker;
use muster_matchmaker_core::backend::{
    Access, Entrant, PlayerRef, Report, TicketRequest, TicketStage, TicketView,
};
use muster_model::wire::Wire;
use muster_model::{Refusal, Reply, Search, SearchEnd};
use muster_types::{MatchId, ModeName, Time};
use rand::RngExt;

use crate::bot::{DEDICATED_MODE, Mood};
use crate::process::Node;
use crate::world::World;

pub(super) const BACKEND_PLAYERS: usize = 3;
/// The backend and the dedicated servers pause for this long between calls.
const PAUSE_MILLIS: std::ops::Range<u64> = 300..1500;
const MATCH_MILLIS: std::ops::Range<u64> = 2000..10_000;

#[derive(Clone, Copy)]
struct Ticket {
    player: usize,
    /// It counts the player's tickets.
    number: u32,
    /// It was opened after the faults.
    counts: bool,
    is_acknowledged: bool,
}

impl Ticket {
    fn name(self) -> String {
        format!("ticket-{}-{}", self.player, self.number)
    }

    fn request(self) -> TicketRequest {
        let player = PlayerRef::Studio(format!("player-{}", self.player));
        let (rating, options, blocked) = Default::default();
        TicketRequest {
            name: self.name().into(),
            fingerprint: 1,
            players: vec![Entrant { player, rating, options, blocked }],
            search: Search {
                modes: vec![ModeName::from_static(DEDICATED_MODE)],
                ..Search::default()
            },
            is_test: false,
        }
    }
}

impl World {
    /// Calls any matchmaker after a pause. One that does not lead refuses.
    fn call_later<T: Send + 'static>(
        &mut self,
        request: impl FnOnce(&mut Matchmaker, Time, Reply<T>) + Send + 'static,
        then: impl FnOnce(&mut Self, Result<T, Refusal>) + Send + 'static,
    ) {
        let to = (Node::Studio, self.rng.random_range(0..self.matchmakers.len()));
        let pause = Duration::from_millis(self.rng.random_range(PAUSE_MILLIS));
        self.schedule(pause, move |world| world.request(to, request, then));
    }

    pub(super) fn open_ticket(&mut self, player: usize, number: u32) {
        if self.mood != Mood::Finished {
            let counts = self.mood == Mood::Steady;
            self.create_ticket(Ticket { player, number, counts, is_acknowledged: false });
        }
    }

    /// A ticket is created again and again under one name, until there is an answer.
    fn create_ticket(&mut self, ticket: Ticket) {
        let create = move |matchmaker: &mut Matchmaker, now, reply| {
            matchmaker.create_tickets(now, vec![Ok(ticket.request())], reply);
        };
        self.call_later(create, move |world, outcome| {
            world.take_view(ticket, outcome.and_then(|mut views| views.remove(0)));
        });
    }

    fn follow_ticket(&mut self, ticket: Ticket) {
        let cancels = match self.mood {
            Mood::Whimsical => self.rng.random_bool(0.05),
            mood => mood == Mood::Finished && self.rng.random(),
        };
        let ask = if cancels { Matchmaker::cancel_ticket } else { Matchmaker::ticket };
        self.call_later(
            move |matchmaker, now, reply| ask(matchmaker, now, &ticket.name(), reply),
            move |world, outcome| world.take_view(ticket, outcome),
        );
    }

    fn take_view(&mut self, ticket: Ticket, view: Result<TicketView, Refusal>) {
        let (seed, stage) = (self.blueprint.seed, view.map(|view| view.stage));
        tracing::debug!(ticket = ticket.name(), ?stage);
        match stage {
            Ok(TicketStage::Ended { end, played }) => {
                if ticket.counts && end == SearchEnd::MatchEnded && played.is_some() {
                    self.backend_players_served.insert(ticket.player);
                }
                return self.open_ticket(ticket.player, ticket.number + 1);
            }
            Ok(TicketStage::Assigned(view)) => {
                self.judge(|referee, _| referee.check_match(view.spec.id))
            }
            Err(_) if !ticket.is_acknowledged => return self.create_ticket(ticket),
            Err(Refusal::NotFound(_)) => {
                panic!("seed {seed}: invariant 4: {} is lost", ticket.name())
            }
            Ok(_) | Err(_) => {}
        }
        self.follow_ticket(Ticket { is_acknowledged: true, ..ticket });
    }

    /// Voids one of the latest results, which its players and servers may still be asking for.
    pub(super) fn void_now_and_then(&mut self) {
        if self.mood != Mood::Whimsical {
            return;
        }
        let latest = self.referee.as_ref().and_then(|referee| {
            referee.records.results.values().nth_back(self.rng.random_range(0..8))
        });
        let Some(result) = latest.filter(|_| self.rng.random_bool(0.3)) else {
            return self.schedule(Duration::from_secs(1), Self::void_now_and_then);
        };
        let (id, cheater) =
            (result.id, result.players.get(self.rng.random_range(0..3)).map(|seat| seat.player));
        self.call_later(
            move |matchmaker, now, reply| matchmaker.void(now, id, cheater, reply),
            |world, _| world.void_now_and_then(),
        );
    }

    pub(crate) fn start_dedicated_server(&mut self, id: MatchId, credential: String) {
        let length = Duration::from_millis(self.rng.random_range(MATCH_MILLIS));
        self.host_match(id, Access::Credential(credential), self.now + length);
    }

    fn host_match(&mut self, id: MatchId, access: Access, end: Time) {
        let presented = access.clone();
        if self.mood == Mood::Whimsical && self.rng.random_bool(0.02) {
            tracing::warn!(r#match = %id, "a dedicated server crashes");
        } else if self.now < end {
            self.call_later(
                move |matchmaker, now, reply| matchmaker.renew_lease(now, &presented, id, reply),
                move |world, _| world.host_match(id, access, end),
            );
        } else {
            let verdict = Verdict { ending: Ending::Reported, ranks: vec![1, 2] };
            let (seats, leavers, absentees, no_shows, scores, statistics) = Default::default();
            let report =
                Report { id, verdict, seats, leavers, absentees, no_shows, scores, statistics };
            self.call_later(
                move |matchmaker, now, reply| {
                    matchmaker.report_result(now, &presented, report, reply)
                },
                move |world, outcome| match outcome {
                    Ok(view) => world.judge(|referee, store| {
                        referee.check_result(store, &view.result.to_wire())
                    }),
                    Err(Refusal::Unavailable(_)) => world.host_match(id, access, end),
                    Err(refusal) => tracing::info!(r#match = %id, %refusal, "a report is refused"),
                },
            );
        }
    }
}
