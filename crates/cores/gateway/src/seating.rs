//! Finds a player a seat, or a place in a queue.
//!
//! The seat comes first, and then the session generation, by compare-and-set. A gateway that loses
//! that race gives its seat back, and hands out the winner's.

use std::net::IpAddr;
use std::time::Duration;

use muster_admission::{Origin, nearest_first};
use muster_messages::v1;
use muster_model::calls::{
    Arrival, Call, Destination, Reservation, Reserve, ReserveMode, Terms, Transfer,
};
use muster_model::wire::{Wire, invalid, parse_all, round_trips};
use muster_model::{Grant, Listing, Refusal, Reply, SessionId, Side, Then};
use muster_records::Opener;
use muster_types::{
    Demand, Generation, Incarnation, PlayerId, Rating, RegionName, ServerName, Timestamp,
};

use crate::arrival::{LookUp, TakeGeneration};
use crate::{Claims, Effect, Entitlements, Gateway, Subscriber, TokenStamp};

/// One request starts over at most this many times after losing a race for the generation.
const MAX_RACES: u8 = 3;

/// A client may name this many servers.
const MAX_SERVERS: usize = 64;

#[derive(Debug, Clone, Default)]
pub struct Connect {
    pub demand: Option<Demand>,
    pub preferred: Vec<ServerName>,
    pub round_trips: Vec<(ServerName, Duration)>,
    pub side: Side,
    /// The client had this session, if it is coming back after losing it.
    pub lost: Option<Generation>,
    /// These come from the player's token, never from the client.
    pub entitlements: Entitlements,
    /// This is checked at each look at the store, so that a logout wins any race with this request.
    pub token: TokenStamp,
    /// The call came from this address. It is `None` for an exempt network.
    pub address: Option<IpAddr>,
}

impl Connect {
    pub fn read(
        request: &v1::ConnectRequest,
        side: Side,
        claims: Claims,
        address: Option<IpAddr>,
    ) -> Result<Self, Refusal> {
        let v1::ConnectRequest {
            demand_thousandths,
            preferred_servers,
            round_trips_ms,
            lost_generation,
        } = request;
        if preferred_servers.len().max(round_trips_ms.len()) > MAX_SERVERS {
            return Err(invalid(
                "preferred_servers, round_trips_ms",
                format!("at most {MAX_SERVERS}"),
            ));
        }
        Ok(Self {
            demand: Some(*demand_thousandths)
                .filter(|&demand| demand != 0)
                .map(Wire::from_wire)
                .transpose()?,
            preferred: parse_all("preferred_servers", preferred_servers)?,
            round_trips: round_trips(round_trips_ms)?,
            side,
            lost: (*lost_generation != 0).then_some(Generation(*lost_generation)),
            entitlements: claims.entitlements,
            token: claims.stamp,
            address,
        })
    }
}

/// One request on its way through the fleet.
struct Seating {
    /// The request creates this session.
    session: SessionId,
    terms: Terms,
    waited: Duration,
    /// These servers are still to be asked for a seat, the next one last.
    to_ask: Vec<Listing>,
    /// These are the servers that did not answer, and the one that a waiter is leaving.
    excluded: Vec<ServerName>,
    purpose: Purpose,
}

enum Purpose {
    Connect { attempt: Attempt, since: Option<Timestamp>, reply: Reply<Grant> },
    Transfer { to: Destination, reply: Reply<Option<Grant>> },
}

#[derive(Clone, Copy)]
struct Attempt {
    lost: Option<Generation>,
    /// The client has lost its session on this run of a server, which takes no connection from here either.
    gone: Option<Incarnation>,
    token: TokenStamp,
    races: u8,
}

impl Gateway {
    /// Gives the player's session if it still lives, and otherwise makes the next one.
    pub fn connect(&mut self, player: PlayerId, request: Connect, reply: Reply<Grant>) {
        let asked =
            request.demand.unwrap_or(self.settings.default_demand).max(self.settings.min_demand);
        let demand = request.entitlements.demand.unwrap_or(asked);
        let nearest = nearest_first(request.round_trips);
        let own = self.settings.region.as_ref().map(RegionName::as_site);
        let regions = self.fleet.regions_of(request.preferred.iter().chain(&nearest).chain(&own));
        let preferred = if request.preferred.is_empty() { nearest } else { request.preferred };
        let (priority, rating) = (request.entitlements.priority, Rating::INITIAL);
        let (side, arrival) = (request.side, Arrival::Fresh);
        let origin = request.address.map(|address| Origin(Subscriber::at(address).0));
        let terms = Terms {
            demand,
            priority,
            least_priority: priority,
            rating,
            preferred,
            regions,
            side,
            arrival,
            origin,
        };
        self.look_up(
            player,
            terms,
            Attempt { lost: request.lost, gone: None, token: request.token, races: 0 },
            reply,
        );
    }

    /// Makes a player's next session, on another server, or gives the one that this has made before.
    pub fn transfer(&mut self, transfer: Transfer, reply: Reply<Option<Grant>>) {
        let Transfer { session, terms, waited, from, to } = transfer;
        let seating = Seating {
            session: SessionId { generation: session.generation.next(), ..session },
            terms,
            waited,
            to_ask: Vec::new(),
            excluded: vec![from],
            purpose: Purpose::Transfer { to: to.clone(), reply },
        };
        match to {
            Destination::SeatOn(name) => {
                let to_ask = self.fleet.find(&name).into_iter().cloned().collect();
                self.ask_next(Seating { to_ask, ..seating });
            }
            Destination::Anywhere => self.assign(seating),
        }
    }

    /// Puts what the store knows of the player into the terms.
    fn look_up(&mut self, player: PlayerId, terms: Terms, attempt: Attempt, reply: Reply<Grant>) {
        self.gather(LookUp(player), move |gateway, now, found| {
            let checked = found.and_then(|(record, arrival)| {
                Ok((gateway.authorize(now, record, attempt.token)?, arrival))
            });
            let (record, arrival) = match checked {
                Ok(checked) => checked,
                Err(refusal) => return gateway.answer(reply, Err(refusal)),
            };
            let settings = &gateway.settings;
            let rating = record.rating(&settings.band_pool, settings.initial_rating).skill.rating;
            let (priority, since) = (
                record.priority.max(terms.least_priority),
                gateway.seniority(now, &record, attempt.lost, attempt.gone),
            );
            let waited =
                since.zip(gateway.timestamp(now).ok()).map(|(since, now)| now.since(since));
            let mut seating = Seating {
                session: SessionId { player, generation: record.generation.next() },
                terms: Terms { priority, rating, arrival, ..terms },
                waited: waited.unwrap_or_default(),
                to_ask: Vec::new(),
                excluded: Vec::new(),
                purpose: Purpose::Connect { attempt, since, reply },
            };
            let current = SessionId { player, generation: record.generation };
            match record.server.and_then(|name| gateway.fleet.find(&name)) {
                Some(server) if attempt.gone == Some(server.peer.incarnation) => {
                    seating.excluded.push(server.peer.name.clone());
                    gateway.assign(seating);
                }
                Some(server) => gateway.revisit(server.clone(), current, seating),
                None => gateway.assign(seating),
            }
        });
    }

    fn revisit(&mut self, server: Listing, current: SessionId, seating: Seating) {
        self.ask(
            server,
            current,
            ReserveMode::Existing,
            seating,
            move |gateway, server, outcome, seating| {
                match outcome {
                    Ok(true) => gateway.grant(seating, current, server),
                    // A newer session is being made there. Asking for the same one joins that race.
                    Ok(false) | Err(Refusal::Superseded) => gateway.assign(seating),
                    Err(cause) => gateway.miss_server(&server, current, &cause, seating),
                }
            },
        );
    }

    /// The session may be alive. It is replaced once its server is unlisted, or at once if the client has
    /// lost it and the server takes no connection.
    fn miss_server(
        &mut self,
        server: &Listing,
        current: SessionId,
        cause: &Refusal,
        seating: Seating,
    ) {
        tracing::debug!(server = %server.peer.name, %cause, "no answer");
        match seating.purpose {
            Purpose::Connect { attempt, reply, .. }
                if *cause == Refusal::SERVER_GONE
                    && attempt.lost == Some(current.generation)
                    && attempt.gone.is_none() =>
            {
                let attempt = Attempt { gone: Some(server.peer.incarnation), ..attempt };
                self.look_up(current.player, seating.terms, attempt, reply);
            }
            _ => self.refuse(seating, Refusal::unavailable("the player's server does not answer")),
        }
    }

    fn assign(&mut self, mut seating: Seating) {
        let open = match seating.purpose {
            Purpose::Connect { .. } if seating.terms.arrival == Arrival::Fresh => {
                self.controls.require_open()
            }
            _ => Ok(()),
        };
        match open.and_then(|()| self.fleet.route(&seating.terms, &seating.excluded)) {
            Ok(route) => {
                seating.to_ask = route.ask.into_iter().rev().collect();
                self.ask_next(seating);
            }
            Err(refusal) => self.refuse(seating, refusal),
        }
    }

    fn ask_next(&mut self, mut seating: Seating) {
        if seating.to_ask.is_empty()
            && let Purpose::Transfer { to: Destination::SeatOn(_), reply } = seating.purpose
        {
            return self.fail_transfer(seating.session, seating.terms, Ok(None), reply);
        }
        let (server, mode) = match seating.to_ask.pop() {
            Some(server) => (server, ReserveMode::Seat),
            // The rule is applied again, because the answers have brought newer loads.
            None => match self.fleet.route(&seating.terms, &seating.excluded) {
                Ok(route) => (route.wait_at, ReserveMode::SeatOrPlace),
                Err(refusal) => return self.refuse(seating, refusal),
            },
        };
        self.fleet.expect(&server.peer.name, seating.terms.demand.shares(), mode);
        self.ask(
            server,
            seating.session,
            mode,
            seating,
            move |gateway, server, outcome, mut seating| {
                match outcome {
                    Ok(true) => return gateway.take_generation(server, seating),
                    Ok(false) if mode == ReserveMode::Seat => {}
                    Err(Refusal::Superseded) => return gateway.lose_race(seating),
                    Err(full @ Refusal::QueueFull { .. }) => {
                        return gateway.refuse(seating, full);
                    }
                    Ok(false) | Err(_) => seating.excluded.push(server.peer.name),
                }
                gateway.ask_next(seating);
            },
        );
    }

    fn ask(
        &mut self,
        server: Listing,
        session: SessionId,
        mode: ReserveMode,
        seating: Seating,
        next: impl FnOnce(&mut Self, Listing, Result<bool, Refusal>, Seating) + Send + 'static,
    ) {
        let address = server.peer.address.clone();
        let request =
            Reserve { session, mode, terms: seating.terms.clone(), waited: seating.waited };
        let then = Then::new(move |gateway: &mut Self, _, outcome: Result<Reservation, _>| {
            gateway.fleet.answered(&server.peer.name, mode);
            let granted = outcome.map(|reservation| {
                gateway.fleet.update(&server.peer, reservation.load);
                reservation.granted
            });
            next(gateway, server, granted, seating);
        });
        self.effects.push_back(Effect::Call(Call::Reserve(address, request, then)));
    }

    fn take_generation(&mut self, server: Listing, seating: Seating) {
        let session = seating.session;
        let (since, opened_by) = match seating.purpose {
            Purpose::Connect { since, .. } => (since, Opener::Client),
            Purpose::Transfer { .. } => (None, Opener::Server),
        };
        let (name, incarnation) = (server.peer.name.clone(), server.peer.incarnation);
        let take = TakeGeneration { session, server: name, incarnation, since, opened_by };
        self.gather(take, move |gateway, _, winner| match winner {
            // The client has connected anew. Its old server must get no hold on that session.
            Ok(Some(Opener::Client)) if opened_by == Opener::Server => gateway.lose_race(seating),
            Ok(Some(_)) => {
                tracing::info!(player = %session.player, server = %server.peer.name, "seated");
                gateway.grant(seating, session, server);
            }
            Ok(None) => {
                gateway.release(&server, session);
                gateway.lose_race(seating);
            }
            // The write may have happened after all, so the seat is left to expire.
            Err(refusal) => gateway.refuse(seating, refusal),
        });
    }

    fn release(&mut self, server: &Listing, session: SessionId) {
        let call = Call::Release(server.peer.address.clone(), session, None, Then::ignore());
        self.effects.push_back(Effect::Call(call));
    }

    fn lose_race(&mut self, seating: Seating) {
        match seating.purpose {
            Purpose::Connect { attempt, reply, .. } if attempt.races < MAX_RACES => {
                let attempt = Attempt { races: attempt.races + 1, ..attempt };
                self.look_up(seating.session.player, seating.terms, attempt, reply);
            }
            Purpose::Connect { reply, .. } => {
                self.answer(reply, Err(Refusal::unavailable("the player is connecting elsewhere")));
            }
            Purpose::Transfer { .. } => self.refuse(seating, Refusal::Superseded),
        }
    }

    fn grant(&mut self, seating: Seating, session: SessionId, server: Listing) {
        let grant = server.grant(session, seating.terms.side);
        match seating.purpose {
            Purpose::Connect { reply, .. } => self.answer(reply, Ok(grant)),
            Purpose::Transfer { reply, .. } => self.answer(reply, Ok(Some(grant))),
        }
    }

    fn refuse(&mut self, Seating { session, terms, purpose, .. }: Seating, refusal: Refusal) {
        match purpose {
            Purpose::Connect { reply, .. } => self.answer(reply, Err(refusal)),
            Purpose::Transfer { reply, .. } => {
                self.fail_transfer(session, terms, Err(refusal), reply);
            }
        }
    }
}
