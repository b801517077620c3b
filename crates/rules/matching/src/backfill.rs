//! Fills the empty seats of running matches from the queue.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use muster_types::{MatchId, ModeName, PlayerId, Rating, RegionName, ServerName, TicketId, Time};
use rand::{Rng, RngExt};

use crate::draft::Draft;
use crate::entry::{Entry, Span};
use crate::matcher::Scene;
use crate::proposal::name_roles;
use crate::regions::Region;
use crate::shelves::Cohort;
use crate::{Attributes, Budget, Member, Preferences, Refusal, Rules, Ticket, roles};

const MAX_REQUESTS: usize = 100_000;
/// On each side of a shelf, a request tries this many of the nearest tickets, and then one page of the
/// others. The pages take turns, so no ticket is passed over for good.
const NEAREST: usize = 64;
const PAGE: usize = 512;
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
    /// A newcomer's limit on extra round trips must take this in.
    pub region: Option<RegionName>,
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
            region: None,
            premade: false,
            players: BTreeSet::new(),
            barred: BTreeSet::new(),
            seated: Vec::new(),
        }
    }

    /// Gives the running match as one party, with the map and the server as its only choices.
    fn as_entry(&self, scene: Scene<'_>) -> Entry {
        let members = self.players.iter().copied().map(Member::new);
        let ticket =
            Ticket::new(TicketId(0), self.since, [], members).with_preferences(Preferences {
                attributes: self.attributes.clone(),
                maps: self.map.iter().cloned().collect(),
                round_trips: self
                    .server
                    .iter()
                    .map(|name| (name.clone(), Duration::ZERO))
                    .collect(),
                ..Preferences::default()
            });
        Entry::of_match(ticket, self.premade, scene.rules, scene.plan)
    }

    /// Returns the longest-waiting of the nearest tickets that fit. `turn` counts the earlier tries.
    fn find<'a>(
        &self,
        scene: Scene<'a>,
        turn: usize,
        is_last: bool,
        budget: &mut Budget,
    ) -> Option<&'a Entry> {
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
        let running = self.as_entry(scene);
        let scene = Scene { region: self.region.as_ref().map(Region::named), ..scene };
        Cohort::of(scene.plan, &running)
            .filter_map(|cohort| shelves.rack(&cohort))
            .flatten()
            .filter(|(kind, _)| kind.size <= self.seats)
            .flat_map(|(_, shelf)| {
                let skipped = turn % shelf.len().div_ceil(PAGE) * PAGE;
                shelf.around(rating, window).map(|side| (side, skipped))
            })
            .filter_map(|(mut side, skipped)| {
                let mut suits = |entry: &&Entry| {
                    budget.spend(4);
                    span.join(entry.span(rules, now)).is_some()
                        && scene.suits(entry)
                        && self.has_seats_for(scene, entry)
                        && scene.lets_meet([&running, entry])
                        && self.keeps_rules(scene, &seated, entry, is_last)
                };
                let near = side.by_ref().take(NEAREST).find(&mut suits);
                let found = near.or_else(|| side.skip(skipped).take(PAGE).find(suits));
                budget.spend(near.map_or(skipped / 8, |_| 0));
                found
            })
            .min_by_key(|entry| (entry.place.since, entry.id()))
    }

    fn has_seats_for(&self, scene: Scene<'_>, entry: &Entry) -> bool {
        let kind = scene.plan.kinds.get(self.id.team);
        kind.is_none_or(|kind| entry.team_kinds() >> kind & 1 == 1)
            && entry.ticket.players().all(|player| !self.barred.contains(&player))
            && roles::assign(&entry.roles, self.open_roles(scene.rules)).is_some()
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
        self.agree_with(rules, self.id.team, entry);
        Filled { id: self.id, ticket: Ticket::clone(&entry.ticket), roles }
    }

    /// Later newcomers must suit one who has just got a seat in any team of the match.
    fn agree_with(&mut self, rules: &Rules, team: usize, entry: &Entry) {
        self.players.extend(entry.ticket.players());
        self.barred.extend(entry.ticket.players());
        self.seated.extend(rules.reads_players().then(|| (team, Ticket::clone(&entry.ticket))));
        if rules.honour_blocks {
            self.barred.extend(&entry.preferences().blocked);
        }
        for name in &rules.overlap {
            let own = entry.preferences().attributes.get(name);
            if let Some((shared, own)) = self.attributes.get_mut(name).zip(own) {
                shared.retain(|value| own.contains(value));
            }
        }
    }
}

/// Finds tickets for all the seats of one match's requests, or else for none.
pub(crate) fn fill_all(
    mut requests: Vec<Backfill>,
    scene: Scene<'_>,
    budget: &mut Budget,
    rng: &mut impl Rng,
) -> Option<Vec<Filled>> {
    (scene.players >= requests.iter().map(|request| request.seats).sum()).then_some(())?;
    let mut filled = Vec::new();
    while let Some(mut request) = requests.pop() {
        while request.seats > 0 {
            let turn = rng.random::<u16>().into();
            let entry = request.find(scene, turn, requests.is_empty(), budget)?;
            filled.push(request.seat(scene.rules, entry, rng));
            requests
                .iter_mut()
                .for_each(|other| other.agree_with(scene.rules, request.id.team, entry));
        }
    }
    Some(filled)
}

/// One mode's open requests, in the order of their turns.
#[derive(Debug, Default)]
pub(crate) struct Backfills {
    requests: BTreeMap<(Time, BackfillId), Backfill>,
    due: BTreeMap<BackfillId, Time>,
    /// Each request has been tried in vain this many times.
    turns: BTreeMap<BackfillId, usize>,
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
        self.turns.remove(&id);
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
            let turn = self.turns.get(&id).copied().unwrap_or(0);
            let mut request = self.remove(id)?;
            budget.spend(20);
            let is_last = self.of_match(id.running).is_empty();
            if let Some(entry) = request.find(scene, turn, is_last, budget) {
                let filled = request.seat(scene.rules, entry, rng);
                for key in self.of_match(id.running) {
                    self.requests
                        .entry(key)
                        .and_modify(|own| own.agree_with(scene.rules, id.team, entry));
                }
                self.book(due, request);
                return Some(filled);
            }
            self.turns.insert(id, turn + 1);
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
