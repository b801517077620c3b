//! Fills the empty seats of running matches from the queue.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use muster_types::{MatchId, ModeName, PlayerId, Rating, ServerName, Time};
use rand::Rng;

use crate::draft::Draft;
use crate::entry::{Entry, Span};
use crate::matcher::Scene;
use crate::proposal::name_roles;
use crate::shelves::Cohort;
use crate::{Attributes, Budget, Refusal, Rules, Ticket, fit, roles};

const MAX_REQUESTS: usize = 100_000;
/// This many tickets are tried on each side of a shelf.
const TRIES: usize = 64;
const REST: Duration = Duration::from_millis(200);

/// A team has at most one request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct BackfillId {
    pub running: MatchId,
    pub team: usize,
}

/// A request to fill one team's empty seats in a running match. It is served before new matches.
#[derive(Debug, Clone, PartialEq)]
pub struct Backfill {
    pub id: BackfillId,
    pub mode: ModeName,
    /// The seats came free at this time. The request's window widens from then, like a ticket's.
    pub since: Time,
    pub seats: usize,
    /// The rating that would suit, such as the leaver's.
    pub rating: Rating,
    /// The role of each empty seat, if the mode has roles.
    pub roles: Vec<String>,
    /// The values that the match's tickets share.
    pub attributes: Attributes,
    pub map: Option<String>,
    pub server: Option<ServerName>,
    /// The match is between whole premade teams, in a mode that keeps those to themselves.
    pub premade: bool,
    /// The match's players are checked against the newcomers' block lists.
    pub players: BTreeSet<PlayerId>,
    /// These may not join: the leavers, and whoever is on the players' block lists.
    pub barred: BTreeSet<PlayerId>,
    /// In a mode with `rules`, these parties are still in the match, each after its team.
    pub seated: Vec<(usize, Ticket)>,
}

/// A ticket that has left the pool for a running match.
#[derive(Debug, Clone, PartialEq)]
pub struct Filled {
    pub id: BackfillId,
    pub ticket: Ticket,
    pub roles: BTreeMap<PlayerId, String>,
}

impl Backfill {
    /// Creates a request to which no optional rule applies.
    pub fn new(id: BackfillId, mode: ModeName, since: Time, seats: usize, rating: Rating) -> Self {
        Self {
            id,
            mode,
            since,
            seats,
            rating,
            roles: Vec::new(),
            attributes: Attributes::new(),
            map: None,
            server: None,
            premade: false,
            players: BTreeSet::new(),
            barred: BTreeSet::new(),
            seated: Vec::new(),
        }
    }

    /// Returns the longest-waiting of the nearest tickets that fit.
    fn find<'a>(&self, scene: Scene<'a>, is_last: bool, budget: &mut Budget) -> Option<&'a Entry> {
        let read = |(team, ticket): &(usize, Ticket)| {
            Some((
                *team,
                Entry::new(ticket.clone().into(), &self.mode, scene.rules, scene.plan).ok()?,
            ))
        };
        let seated = Vec::from_iter(self.seated.iter().filter_map(read));
        budget.spend(10 * seated.len());
        let Scene { rules, now, shelves, .. } = scene;
        let rating = if rules.is_rated() { self.rating } else { Rating::INITIAL };
        let window = rules.window_after(now.since(self.since));
        let span = Span::new(rating.points(), window);
        Cohort::all(rules, &self.attributes, self.premade)
            .filter_map(|cohort| shelves.rack(&cohort))
            .flatten()
            .filter(|(kind, _)| kind.size <= self.seats)
            .flat_map(|(_, shelf)| shelf.around(rating, window))
            .filter_map(|side| {
                let mut tried = side.take(TRIES).inspect(|_| budget.spend(4));
                tried.find(|entry| {
                    span.join(entry.span(rules, now)).is_some()
                        && self.admits(scene, entry)
                        && self.keeps_rules(scene, &seated, entry, is_last)
                })
            })
            .min_by_key(|entry| (entry.place.since, entry.id()))
    }

    fn admits(&self, scene: Scene<'_>, entry: &Entry) -> bool {
        let Scene { rules, now, .. } = scene;
        let preferences = entry.preferences();
        let overlaps = |name: &String| {
            self.attributes.get(name).is_none_or(|ours| !ours.is_disjoint(fit::values(entry, name)))
        };
        let map = rules.maps.iter().position(|map| Some(map) == self.map.as_ref());
        let is_measured = rules.round_trip.is_some() && !preferences.round_trips.is_empty();
        let server = self.server.as_ref().filter(|_| is_measured);
        rules.overlap.iter().all(overlaps)
            && scene
                .plan
                .kinds
                .get(self.id.team)
                .is_none_or(|kind| entry.team_kinds() >> kind & 1 == 1)
            && map.is_none_or(|map| entry.maps >> map & 1 == 1)
            && server
                .is_none_or(|name| fit::round_trip_within_limit(rules, now, entry, name).is_some())
            && entry.ticket.players().all(|player| !self.barred.contains(&player))
            && (!rules.honour_blocks || preferences.blocked.is_disjoint(&self.players))
            && roles::assign(&entry.roles, self.open_roles(rules)).is_some()
    }

    /// Each rule must hold with the newcomer or, while other seats stay open, come nearer to holding.
    /// The limits take their steps from when the seats came free.
    fn keeps_rules(
        &self,
        scene: Scene<'_>,
        seated: &[(usize, Entry)],
        new: &Entry,
        is_last: bool,
    ) -> bool {
        let Scene { rules, plan, now, .. } = scene;
        let may_fall_short = !is_last || new.size < self.seats;
        let keeps = |active: &Vec<usize>| {
            let mut before = Draft::new(rules, plan, active, now, now.since(self.since));
            // The mode may have had more teams when the match was formed.
            let teams = before.sides.len();
            seated
                .iter()
                .filter(|(team, _)| *team < teams)
                .for_each(|(team, own)| before.push(*team, own));
            let mut after = before.clone();
            after.push(self.id.team.min(teams - 1), new);
            // Backfill restores the sizes with which the match began.
            active.iter().filter(|&&rule| !rules.rules[rule].is_about_sizes()).all(|&rule| {
                let shortfall = after.shortfall_of(rule);
                shortfall == 0.0 || may_fall_short && shortfall < before.shortfall_of(rule)
            })
        };
        rules.rules.is_empty() || plan.alternatives.iter().any(keeps)
    }

    fn open_roles(&self, rules: &Rules) -> roles::Seats {
        let mut names = rules.roles.keys();
        let open = |name| self.roles.iter().filter(|role| *role == name).count();
        std::array::from_fn(|_| names.next().map_or(0, open))
    }

    fn seat(&mut self, rules: &Rules, entry: &Entry, rng: &mut impl Rng) -> Filled {
        let roles = name_roles(rules, &[entry], self.open_roles(rules), rng).unwrap_or_default();
        for role in roles.values() {
            if let Some(seat) = self.roles.iter().position(|open| open == role) {
                self.roles.swap_remove(seat);
            }
        }
        self.seats -= entry.size;
        self.players.extend(entry.ticket.players());
        if rules.honour_blocks {
            self.barred.extend(&entry.preferences().blocked);
        }
        for name in &rules.overlap {
            if let Some(shared) = self.attributes.get_mut(name) {
                shared.retain(|value| fit::values(entry, name).contains(value));
            }
        }
        Filled { id: self.id, ticket: Ticket::clone(&entry.ticket), roles }
    }
}

/// One mode's open requests, in the order of their turns.
#[derive(Debug, Default)]
pub(crate) struct Backfills {
    requests: BTreeMap<(Time, BackfillId), Backfill>,
    due: BTreeMap<BackfillId, Time>,
}

impl Backfills {
    pub(crate) fn insert(&mut self, request: Backfill) -> Result<(), Refusal> {
        self.remove(request.id);
        if self.requests.len() >= MAX_REQUESTS {
            return Err(Refusal::Full);
        }
        self.book(request.since, request);
        Ok(())
    }

    pub(crate) fn remove(&mut self, id: BackfillId) -> Option<Backfill> {
        self.requests.remove(&(self.due.remove(&id)?, id))
    }

    pub(crate) fn next_due(&self) -> Option<Time> {
        self.requests.keys().next().map(|&(due, _)| due)
    }

    pub(crate) fn next_fill(
        &mut self,
        scene: Scene<'_>,
        budget: &mut Budget,
        rng: &mut impl Rng,
    ) -> Option<Filled> {
        while !budget.is_spent() {
            let &(due, id) = self.requests.keys().next().filter(|(due, _)| *due <= scene.now)?;
            let mut request = self.remove(id)?;
            budget.spend(20);
            let is_last = self.of_match(id.running).is_empty();
            if let Some(entry) = request.find(scene, is_last, budget) {
                let filled = request.seat(scene.rules, entry, rng);
                self.book(due, request);
                for key in self.of_match(id.running).iter().filter(|_| scene.rules.reads_players())
                {
                    let newcomer = (id.team, filled.ticket.clone());
                    self.requests.entry(*key).and_modify(|request| request.seated.push(newcomer));
                }
                return Some(filled);
            }
            self.book(scene.now + REST, request);
        }
        None
    }

    fn of_match(&self, running: MatchId) -> Vec<(Time, BackfillId)> {
        let teams = BackfillId { running, team: 0 }..BackfillId { running, team: usize::MAX };
        self.due.range(teams).map(|(&id, &due)| (due, id)).collect()
    }

    fn book(&mut self, due: Time, request: Backfill) {
        if request.seats > 0 {
            self.due.insert(request.id, due);
            self.requests.insert((due, request.id), request);
        }
    }
}
