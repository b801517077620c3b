//! A mode's teams and `rules`, in the form that the search works with.

use std::ops::Range;
use std::time::Duration;

use muster_types::Time;

use crate::conditions::{Condition, ShortKey};
use crate::entry::Entry;
use crate::rules::{RelaxBy, Rules};

/// A set with one bit for each entry of a mode's `teams`.
pub(crate) type TeamKinds = u32;

#[derive(Debug, Default)]
pub(crate) struct Plan {
    /// Each of a match's teams is of this entry of `teams`.
    pub(crate) kinds: Vec<usize>,
    /// The mode's `rules` come first, and then the rules that its short keys stand for.
    pub(crate) conditions: Vec<Condition>,
    pub(crate) short_keys: Vec<ShortKey>,
    /// Each rule is about the first of these teams, and compares them with the second.
    pub(crate) scopes: Vec<[TeamKinds; 2]>,
    /// A match keeps all the rules of one of these lists.
    pub(crate) alternatives: Vec<Vec<usize>>,
    /// A stage begins at each of these waits, and no limit changes within one.
    pub(crate) stages: Vec<Duration>,
    pub(crate) all_kinds: TeamKinds,
    /// A ticket that the rules turn away from one team may still be welcome in another.
    pub(crate) tells_teams_apart: bool,
    relax_by: RelaxBy,
}

impl Plan {
    /// The rules must be valid.
    pub(crate) fn new(rules: &Rules) -> Self {
        let named = rules.named_teams();
        let kinds_of = |names: &[String]| -> TeamKinds {
            let is_named = |kind| names.is_empty() || names.contains(&named[kind as usize].name);
            (0..named.len().max(1) as u32)
                .filter(|&kind| is_named(kind))
                .map(|kind| 1 << kind)
                .sum()
        };
        let scope =
            |rule: &Condition| [kinds_of(&rule.teams), kinds_of(rule.check().other_teams())];
        let mut kinds =
            Vec::from_iter(named.iter().zip(0..).flat_map(|(team, kind)| vec![kind; team.count]));
        kinds.resize(rules.team_count(), 0);

        let of_teams = named.iter().flat_map(|team| [&team.min, &team.max]);
        let limits = of_teams.chain(rules.rules.iter().flat_map(|rule| rule.check().limits()));
        let mut stages =
            Vec::from_iter(limits.flat_map(|limit| limit.waits()).chain([Duration::ZERO]));
        stages.sort_unstable();
        stages.dedup();
        let short_keys = ShortKey::all(rules);
        let conditions =
            rules.rules.iter().cloned().chain(short_keys.iter().map(ShortKey::condition));
        let conditions = Vec::from_iter(conditions);
        Self {
            kinds,
            scopes: conditions.iter().map(scope).collect(),
            conditions,
            short_keys,
            alternatives: alternatives(&rules.rules),
            stages,
            all_kinds: kinds_of(&[]),
            tells_teams_apart: !rules.roles.is_empty()
                || rules
                    .rules
                    .iter()
                    .any(|rule| rule.each_team || scope(rule) != [kinds_of(&[]); 2]),
            relax_by: rules.relax_by,
        }
    }

    /// Gives the places in `conditions` of the short keys' rules, which hold in every alternative.
    pub(crate) fn short_rules(&self) -> Range<usize> {
        self.conditions.len() - self.short_keys.len()..self.conditions.len()
    }

    pub(crate) fn next_stage(&self, waited: Duration) -> Option<Duration> {
        self.stages.iter().copied().find(|&start| start > waited)
    }

    /// Gives a test for the tickets that leave a match in the stage that its `anchor` is in. So every
    /// match is sought by the ticket that decides its limits.
    pub(crate) fn keeps_stage_of(
        &self,
        anchor: &Entry,
        now: Time,
    ) -> impl Fn(&Entry) -> bool + use<> {
        let waited = anchor.waited(now);
        let start = self.stages.iter().copied().rfind(|&start| start <= waited).unwrap_or_default();
        let waits = match self.relax_by {
            RelaxBy::Newest => start..Duration::MAX,
            RelaxBy::Oldest => Duration::ZERO..self.next_stage(waited).unwrap_or(Duration::MAX),
        };
        move |other| waits.contains(&other.waited(now))
    }

    /// Gives the age by which the limits of a match of these tickets go.
    pub(crate) fn age<'a>(&self, entries: impl Iterator<Item = &'a Entry>, now: Time) -> Duration {
        let waits = entries.map(|entry| entry.waited(now));
        if self.relax_by == RelaxBy::Newest { waits.min() } else { waits.max() }.unwrap_or_default()
    }
}

/// Gives every way to choose one group of each `either`.
fn alternatives(rules: &[Condition]) -> Vec<Vec<usize>> {
    let place = |name: &String| rules.iter().position(|rule| rule.name == *name);
    let groups = || rules.iter().map(|rule| rule.check().groups());
    let is_free = |&index: &usize| {
        rules[index].check().groups().is_empty()
            && !groups().flatten().flatten().any(|name| *name == rules[index].name)
    };
    let mut alternatives = vec![Vec::from_iter((0..rules.len()).filter(is_free))];
    for choice in groups().filter(|groups| !groups.is_empty()) {
        let extend = |earlier: Vec<usize>| {
            choice.iter().map(move |group| {
                earlier.iter().copied().chain(group.iter().filter_map(place)).collect()
            })
        };
        alternatives = alternatives.into_iter().flat_map(extend).collect();
    }
    alternatives
}
