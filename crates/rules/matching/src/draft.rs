//! A match that is being put together, and what a rule sees of it.

use std::time::Duration;

use muster_types::{ServerName, Time};
use smallvec::SmallVec;

use crate::conditions::{Reading, Set};
use crate::entry::Entry;
use crate::matcher::Scene;
use crate::plan::{Plan, TeamKinds};
use crate::rules::Limit;
use crate::teams::{Teams, players, range};
use crate::{Rules, regions, roles};

#[derive(Clone)]
pub(crate) struct Side<'a> {
    pub(crate) entries: Vec<&'a Entry>,
    pub(crate) players: usize,
    pub(crate) min: usize,
    pub(crate) max: usize,
    kind: TeamKinds,
}

impl Side<'_> {
    /// The neediest team has the lowest.
    fn need(&self) -> (bool, usize) {
        (self.players >= self.min, self.players)
    }
}

/// Its tickets always keep the windows and the short keys, if they came in by [`admit`](Self::admit).
#[derive(Clone)]
pub(crate) struct Draft<'a> {
    rules: &'a Rules,
    plan: &'a Plan,
    /// These of the mode's rules apply.
    active: &'a [usize],
    now: Time,
    age: Duration,
    pub(crate) sides: Vec<Side<'a>>,
}

impl<'a> Draft<'a> {
    pub(crate) fn new(
        rules: &'a Rules,
        plan: &'a Plan,
        active: &'a [usize],
        now: Time,
        age: Duration,
    ) -> Self {
        let side = |&kind: &usize| {
            let named = rules.named_teams().get(kind);
            let (min, max) = named.map_or((rules.team_size, rules.team_size), |own| own.sizes(age));
            Side { entries: Vec::new(), players: 0, min, max, kind: 1 << kind }
        };
        Self { rules, plan, active, now, age, sides: plan.kinds.iter().map(side).collect() }
    }

    /// Puts tickets together without teams, of which the short keys know nothing.
    pub(crate) fn mixed(scene: Scene<'a>, entries: impl IntoIterator<Item = &'a Entry>) -> Self {
        let Scene { rules, plan, now, .. } = scene;
        let entries = Vec::from_iter(entries);
        let side =
            Side { players: players(&entries), entries, min: 0, max: 0, kind: TeamKinds::MAX };
        Self { rules, plan, active: &[], now, age: Duration::ZERO, sides: vec![side] }
    }

    /// Gives a legal match with these teams, if they make one.
    pub(crate) fn of(
        rules: &'a Rules,
        plan: &'a Plan,
        now: Time,
        teams: &Teams<'a>,
    ) -> Option<Self> {
        let age = plan.age(teams.0.iter().flatten().copied(), now);
        plan.alternatives.iter().find_map(|active| {
            let mut draft = Self::new(rules, plan, active, now, age);
            for (team, entries) in teams.0.iter().enumerate() {
                entries.iter().for_each(|entry| draft.push(team, entry));
            }
            let fits = draft.sides.iter().all(|side| side.players <= side.max);
            (fits && draft.shortfall() == 0.0).then_some(draft)
        })
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = &'a Entry> + Clone {
        self.sides.iter().flat_map(|side| side.entries.iter().copied())
    }

    pub(crate) fn teams(&self) -> Teams<'a> {
        Teams(self.sides.iter().map(|side| side.entries.clone()).collect())
    }

    /// Counts the players that the teams lack of their least sizes.
    pub(crate) fn missing(&self) -> usize {
        self.sides.iter().map(|side| side.min.saturating_sub(side.players)).sum()
    }

    pub(crate) fn room(&self) -> usize {
        self.seats_for(TeamKinds::MAX)
    }

    pub(crate) fn seats_for(&self, kinds: TeamKinds) -> usize {
        let sides = self.sides.iter().filter(|side| side.kind & kinds != 0);
        sides.map(|side| side.max.saturating_sub(side.players)).sum()
    }

    fn has_room(&self, team: usize, entry: &Entry) -> bool {
        let side = &self.sides[team];
        side.players + entry.size <= side.max && side.kind & entry.team_kinds() != 0
    }

    /// Gives the teams that have room for a ticket, the neediest first. One empty team stands for all
    /// of its kind.
    pub(crate) fn choices(&self, entry: &Entry) -> SmallVec<[usize; 4]> {
        let mut empty_kinds = 0;
        let is_new = |&team: &usize| {
            let side = &self.sides[team];
            let is_repeat = side.players == 0 && empty_kinds & side.kind != 0;
            empty_kinds |= if side.players == 0 { side.kind } else { 0 };
            !is_repeat && self.has_room(team, entry)
        };
        let mut teams: SmallVec<[usize; 4]> = (0..self.sides.len()).filter(is_new).collect();
        teams.sort_by_key(|&team| self.sides[team].need());
        teams
    }

    pub(crate) fn push(&mut self, team: usize, entry: &'a Entry) {
        self.sides[team].entries.push(entry);
        self.sides[team].players += entry.size;
    }

    pub(crate) fn remove(&mut self, team: usize, entry: &Entry) {
        self.sides[team].entries.retain(|own| own.id() != entry.id());
        self.sides[team].players -= entry.size;
    }

    /// Seats a ticket, if the team's size, the windows and the short keys allow it.
    pub(crate) fn admit(&mut self, team: usize, entry: &'a Entry) -> bool {
        let Self { rules, now, .. } = *self;
        let windows_meet = || {
            let span = entry.span(rules, now);
            self.entries().all(|other| span.join(other.span(rules, now)).is_some())
        };
        let fits = self.has_room(team, entry)
            && (!rules.is_rated() || windows_meet())
            && roles::fit(rules, self.sides[team].entries.iter().copied().chain([entry]), 1);
        if !fits {
            return false;
        }
        self.push(team, entry);
        let is_kept = self.keeps_short_keys();
        if !is_kept {
            self.remove(team, entry);
        }
        is_kept
    }

    /// The limit on extra round trips counts as one.
    pub(crate) fn keeps_short_keys(&self) -> bool {
        self.plan.short_rules().all(|rule| !self.is_hopeless(rule))
            && regions::share_one(self.entries(), self.now)
    }

    /// Seats a ticket, unless that leaves some rule without hope.
    pub(crate) fn admit_hopefully(&mut self, team: usize, entry: &'a Entry) -> bool {
        let is_seated = self.admit(team, entry);
        let is_hopeless = is_seated && self.hopeless_rule().is_some();
        if is_hopeless {
            self.remove(team, entry);
        }
        is_seated && !is_hopeless
    }

    /// Seats a ticket in the neediest team that leaves hope. Gives `None` if no team has room.
    pub(crate) fn seat(&mut self, entry: &'a Entry) -> Option<bool> {
        let open = (0..self.sides.len()).filter(|&team| self.has_room(team, entry));
        let neediest = open.min_by_key(|&team| self.sides[team].need())?;
        Some(match self.plan.tells_teams_apart {
            true => self.choices(entry).into_iter().any(|team| self.admit_hopefully(team, entry)),
            false => self.admit_hopefully(neediest, entry),
        })
    }

    /// Says whether a ticket, and one of this size and these kinds, are enough for a match.
    pub(crate) fn are_enough(&self, one: &Entry, size: usize, kinds: TeamKinds) -> bool {
        let fills = |side: &Side<'_>, size, kinds| size >= side.min && side.kind & kinds != 0;
        match &self.sides[..] {
            [only] => one.size + size >= only.min,
            [first, second] => [[first, second], [second, first]].iter().any(|[own, other]| {
                fills(own, one.size, one.team_kinds()) && fills(other, size, kinds)
            }),
            _ => false,
        }
    }

    fn view(&self, rule: usize) -> View<'_> {
        View { draft: self, rule, kinds: self.plan.scopes[rule][0], teams: (0, self.sides.len()) }
    }

    pub(crate) fn hopeless_rule(&self) -> Option<usize> {
        let is_full = self.room() == 0;
        let is_lost = |&rule: &usize| match is_full {
            true => self.shortfall_of(rule) > 0.0,
            false => self.is_hopeless(rule),
        };
        self.active.iter().copied().find(is_lost)
    }

    pub(crate) fn is_hopeless(&self, index: usize) -> bool {
        let (rule, view) = (&self.plan.conditions[index], self.view(index));
        let is_hopeless = |view| rule.check().is_hopeless(view);
        if rule.each_team { view.each_team().any(is_hopeless) } else { is_hopeless(view) }
    }

    pub(crate) fn shortfall_of(&self, index: usize) -> f64 {
        let (rule, view) = (&self.plan.conditions[index], self.view(index));
        let shortfall = |view| rule.check().shortfall(view);
        if rule.each_team { view.each_team().map(shortfall).sum() } else { shortfall(view) }
    }

    /// Gives 0 for a legal match, and otherwise how far it is from one.
    pub(crate) fn shortfall(&self) -> f64 {
        self.missing() as f64 + self.active.iter().map(|&rule| self.shortfall_of(rule)).sum::<f64>()
    }

    pub(crate) fn broken_rule(&self) -> Option<usize> {
        self.active.iter().copied().find(|&rule| self.shortfall_of(rule) > 0.0)
    }

    /// Gives the difference between the teams in what they are evened out by.
    pub(crate) fn imbalance(&self) -> f64 {
        let weight = |side: &Side<'_>| side.entries.iter().map(|own| own.weight()).sum::<f64>();
        range(self.sides.iter().map(|side| weight(side) / side.players.max(1) as f64))
    }

    pub(crate) fn site(&self) -> Option<ServerName> {
        let site = |rule: usize| self.plan.conditions[rule].check().site(self.view(rule));
        self.plan.short_rules().chain(self.active.iter().copied()).find_map(site).cloned()
    }
}

/// The teams of a draft that one rule is about.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    draft: &'a Draft<'a>,
    rule: usize,
    kinds: TeamKinds,
    /// Only the teams in this range count.
    teams: (usize, usize),
}

impl<'a> View<'a> {
    fn sides(self) -> impl Iterator<Item = &'a Side<'a>> + Clone {
        let sides = self.draft.sides[self.teams.0..self.teams.1].iter();
        sides.filter(move |side| side.kind & self.kinds != 0)
    }

    pub(crate) fn each_team(self) -> impl Iterator<Item = Self> + Clone {
        let teams = self.teams.0..self.teams.1;
        let own = teams.filter(move |&team| self.draft.sides[team].kind & self.kinds != 0);
        own.map(move |team| Self { teams: (team, team + 1), ..self })
    }

    pub(crate) fn other_teams(self) -> Self {
        Self { kinds: self.draft.plan.scopes[self.rule][1], ..self.draft.view(self.rule) }
    }

    pub(crate) fn now(self) -> Time {
        self.draft.now
    }

    pub(crate) fn age(self) -> Duration {
        self.draft.age
    }

    pub(crate) fn players(self) -> usize {
        self.sides().map(|side| side.players).sum()
    }

    pub(crate) fn room(self) -> usize {
        self.sides().map(|side| side.max.saturating_sub(side.players)).sum()
    }

    pub(crate) fn entries(self) -> impl Iterator<Item = &'a Entry> + Clone {
        self.sides().flat_map(|side| side.entries.iter().copied())
    }

    pub(crate) fn readings(self) -> impl Iterator<Item = &'a Reading> + Clone {
        self.entries().map(move |entry| &entry.readings()[self.rule])
    }

    pub(crate) fn numbers(self) -> impl Iterator<Item = f64> + Clone + use<'a> {
        self.readings().flat_map(|reading| reading.numbers.iter().copied())
    }

    pub(crate) fn sets(self) -> impl Iterator<Item = &'a Set> {
        self.readings().flat_map(|reading| &reading.sets)
    }

    pub(crate) fn mean(self) -> Option<f64> {
        (self.players() > 0).then(|| self.numbers().sum::<f64>() / self.players() as f64)
    }

    /// Says how far a value lies outside a rule's bounds.
    pub(crate) fn miss(self, min: &Limit, max: &Limit, value: f64) -> f64 {
        min.lack(self.age(), value) + max.excess(self.age(), value)
    }
}
