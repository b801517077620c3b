//! The `two-stage` strategy: merge parties into teams, then find each team its opponents.
//!
//! Stage one follows V. Nikolopoulos's thesis on mobile online games (Harokopio University, 2013).

mod group;
mod groups;

use std::sync::Arc;

use muster_types::{TicketId, Time};
use rustc_hash::FxHashMap;

use self::group::{Age, Group, merged_since};
use self::groups::{Groups, TRIES, Wanted};
use crate::entry::Entry;
use crate::matcher::{Lineup, Matcher, Scene};
use crate::{Budget, Obstacle, Rules, roles};

/// A round's progress: its stage, and the last group that had its turn.
#[derive(Debug, Clone, Copy, Default)]
enum Round {
    #[default]
    Idle,
    Merging(Option<Age>),
    Pairing(Option<Age>),
}

#[derive(Debug, Default)]
pub(crate) struct TwoStage {
    incomplete: Groups,
    full: Groups,
    group_of: FxHashMap<TicketId, Age>,
    merges: u64,
    /// The latest start of any ticket's or group's wait. Its limits are the last to stop widening.
    youngest: Option<Time>,
    round: Round,
    /// The latest round began at this time.
    began: Option<Time>,
    /// This is true if another round could do what the latest did not.
    unsettled: bool,
    /// This many rounds have begun since a group last changed.
    quiet_rounds: usize,
}

impl TwoStage {
    fn file(&mut self, rules: &Rules, group: Group) {
        self.group_of.extend(group.tickets().map(|ticket| (ticket, group.age)));
        let stage =
            if group.size < rules.team_size { &mut self.incomplete } else { &mut self.full };
        self.youngest = self.youngest.max(Some(group.age.since));
        stage.insert(group);
        self.unsettled = true;
        self.quiet_rounds = 0;
    }

    fn begin_round(&mut self, scene: Scene<'_>) {
        let is_widening = |since| {
            let waited = scene.now.since(since);
            !scene.rules.is_widest_after(waited) || waited < scene.regions_open_after()
        };
        let is_widening = self.youngest.is_some_and(is_widening);
        let may_refuse = scene.may_keep_apart() || !scene.rules.roles.is_empty();
        let pages =
            if may_refuse { self.incomplete.turn_pages().max(self.full.turn_pages()) } else { 0 };
        self.quiet_rounds = if is_widening { 0 } else { self.quiet_rounds + 1 };
        self.unsettled = is_widening || self.quiet_rounds < pages;
        (self.round, self.began) = (Round::Merging(None), Some(scene.now));
    }

    /// Runs stage one up to the next group that finds a partner. That group then grows as far as it
    /// can: if it went to the back instead, ten solos would end as groups of four, four and two.
    fn merge_next(&mut self, scene: Scene<'_>, after: Option<Age>, budget: &mut Budget) -> Round {
        let stop = self.incomplete.after(after).find_map(|group| {
            let partner = self.partner(scene, group, budget);
            (partner.is_some() || budget.is_spent()).then_some((group.age, partner))
        });
        let Some((turn, mut partner)) = stop else { return Round::Pairing(None) };
        let mut age = turn;
        while let Some(other) = partner {
            age = self.merge(scene, [age, other]);
            budget.spend(40);
            partner = self.incomplete.get(age).and_then(|group| self.partner(scene, group, budget));
        }
        Round::Merging(Some(turn))
    }

    /// Returns the oldest compatible group that keeps `group` within the team size.
    fn partner(&self, scene: Scene<'_>, group: &Group, budget: &mut Budget) -> Option<Age> {
        let Scene { rules, now, .. } = scene;
        budget.spend(6);
        let (sizes, span) = (1..=rules.team_size - group.size, group.span(rules, now));
        let wanted = Wanted { cohort: &group.cohort, sizes, span, tries: TRIES };
        let acceptable = |other: &Group| {
            other.age != group.age
                && go_together(scene, &[group], other)
                && roles::fit(rules, group.entries().chain(other.entries()), 1)
        };
        self.incomplete.oldest(scene, wanted, acceptable, budget).map(|partner| partner.age)
    }

    fn merge(&mut self, scene: Scene<'_>, pair: [Age; 2]) -> Age {
        let groups = pair.into_iter().filter_map(|age| self.incomplete.remove(age));
        let parties: Vec<_> = groups.flat_map(|group| group.parties).collect();
        self.merges += 1;
        let since = merged_since(scene.rules.wait_clock, &parties, scene.now);
        let age = Age { since, merge: self.merges, ..pair[0] };
        self.file(scene.rules, Group::new(scene.plan, age, parties));
        age
    }

    /// Runs stage two for one team. Returns it and the oldest teams that are all mutually compatible.
    fn opponents(&self, scene: Scene<'_>, team: &Group, budget: &mut Budget) -> Option<Vec<Age>> {
        let Scene { rules, now, .. } = scene;
        let (mut teams, mut span) = (vec![team], team.span(rules, now));
        while teams.len() < rules.team_count() {
            let (sizes, tries) = (team.size..=team.size, TRIES + teams.len());
            let wanted = Wanted { cohort: &team.cohort, sizes, span, tries };
            let acceptable = |other: &Group| {
                teams.iter().all(|chosen| chosen.age != other.age)
                    && go_together(scene, &teams, other)
            };
            let next = self.full.oldest(scene, wanted, acceptable, budget)?;
            span = span.join(next.span(rules, now))?;
            teams.push(next);
        }
        Some(teams.iter().map(|team| team.age).collect())
    }
}

/// Says whether the short keys let `newcomer` share a match with `groups`.
fn go_together(scene: Scene<'_>, groups: &[&Group], newcomer: &Group) -> bool {
    scene.lets_meet(groups.iter().chain([&newcomer]).flat_map(|group| group.entries()))
}

impl Matcher for TwoStage {
    fn insert(&mut self, scene: Scene<'_>, entry: &Arc<Entry>) {
        let age = Age { since: entry.place.since, merge: 0, founder: entry.id() };
        self.file(scene.rules, Group::new(scene.plan, age, vec![Arc::clone(entry)]));
    }

    fn remove(&mut self, scene: Scene<'_>, entry: &Entry) {
        let Some(age) = self.group_of.remove(&entry.id()) else { return };
        let group = self.incomplete.remove(age).or_else(|| self.full.remove(age));
        let Some(Group { mut parties, .. }) = group else { return };
        parties.retain(|party| party.id() != entry.id());
        if !parties.is_empty() {
            self.file(scene.rules, Group::new(scene.plan, age, parties));
        }
    }

    fn next_match(&mut self, scene: Scene<'_>, budget: &mut Budget) -> Option<Lineup> {
        while !budget.is_spent() {
            match self.round {
                Round::Idle if self.next_deadline()? > scene.now => return None,
                Round::Idle => self.begin_round(scene),
                Round::Merging(after) => self.round = self.merge_next(scene, after, budget),
                Round::Pairing(after) => {
                    let Some(team) = self.full.after(after).next() else {
                        self.round = Round::Idle;
                        continue;
                    };
                    self.round = Round::Pairing(Some(team.age));
                    budget.spend(4);
                    if let Some(ages) = self.opponents(scene, team, budget) {
                        let teams = ages.into_iter().filter_map(|age| self.full.remove(age));
                        return Some(teams.map(|team| team.tickets().collect()).collect());
                    }
                }
            }
        }
        None
    }

    fn next_deadline(&self) -> Option<Time> {
        // One instant gets one round, however many passes it takes.
        let next_instant = |began: Time| Time::from_micros(began.as_micros().saturating_add(1));
        match self.round {
            _ if self.group_of.is_empty() => None,
            Round::Idle if !self.unsettled => None,
            Round::Idle => Some(self.began.map_or(Time::from_micros(i64::MIN), next_instant)),
            Round::Merging(_) | Round::Pairing(_) => self.began,
        }
    }

    fn obstacle(&self, _scene: Scene<'_>, entry: &Entry) -> Option<Obstacle> {
        let group = self.incomplete.get(*self.group_of.get(&entry.id())?);
        Some(
            group.map_or(Obstacle::NoOpponent, |team| Obstacle::TeamIncomplete {
                players: team.size,
            }),
        )
    }
}
