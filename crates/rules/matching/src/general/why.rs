//! Names the rule that keeps a ticket from a match.

use std::collections::BTreeMap;

use super::assemble::pair;
use super::index::Index;
use super::look::Quest;
use crate::draft::Draft;
use crate::entry::Entry;
use crate::matcher::Scene;
use crate::teams::players;
use crate::{Budget, Obstacle};

/// With alternatives, it names a rule of each.
pub(super) fn blame(scene: Scene<'_>, index: &Index, anchor: &Entry) -> Option<Obstacle> {
    let everyone = Vec::from_iter(index.everyone().filter(|other| other.id() != anchor.id()));

    let mut names = Vec::new();
    for active in &scene.plan.alternatives {
        let name =
            &scene.rules.rules[culprit(&Quest { scene, anchor, active }, index, &everyone)?].name;
        names.extend((!names.contains(name)).then(|| name.clone()));
    }
    Some(Obstacle::Rules { names })
}

/// Applies one rule after another, and blames the first that leaves too few players. Failing that, it
/// blames the rule that the best attempt at a match breaks, or that keeps the most tickets out of it.
fn culprit<'a>(quest: &Quest<'a>, index: &'a Index, everyone: &[&'a Entry]) -> Option<usize> {
    let (Quest { scene, anchor, active }, mut others) = (*quest, everyone.to_vec());
    let needed = quest.empty_draft().missing();
    for count in 1..=active.len() {
        let mut draft = Quest { scene, anchor, active: &active[..count] }.empty_draft();
        others.retain(|other| pair(&mut draft, [anchor, other], false));
        if anchor.size + players(&others) < needed {
            return Some(active[count - 1]);
        }
    }
    let attempt = quest.look(index, needed, &mut { Budget::UNLIMITED }).err()?;
    let closed = || rule_that_closes_a_team(quest, &[&[anchor], everyone].concat());
    attempt.and_then(|attempt| rule_that_spoils(attempt, &others)).or_else(closed)
}

/// Finds a team that none of these can join, as when nobody has the one hero that it needs.
fn rule_that_closes_a_team<'a>(quest: &Quest<'a>, entries: &[&'a Entry]) -> Option<usize> {
    let mut draft = quest.empty_draft();
    quest.scene.rules.team_sizes().into_iter().enumerate().find_map(|(team, size)| {
        let refusal = |&entry: &&'a Entry| {
            draft.push(team, entry);
            let rule = draft.hopeless_rule();
            draft.remove(team, entry);
            rule
        };
        entries.iter().filter(|entry| entry.size <= size).map(refusal).reduce(Option::and)?
    })
}

fn rule_that_spoils<'a>(mut attempt: Draft<'a>, others: &[&'a Entry]) -> Option<usize> {
    if attempt.missing() == 0 {
        return attempt.broken_rule();
    }
    let mut refusals = BTreeMap::new();
    for &other in others {
        let is_new = attempt.entries().all(|own| own.id() != other.id());
        if let Some(&team) = attempt.choices(other).first().filter(|_| is_new)
            && attempt.admit(team, other)
        {
            attempt
                .hopeless_rule()
                .into_iter()
                .for_each(|rule| *refusals.entry(rule).or_insert(0) += 1);
            attempt.remove(team, other);
        }
    }
    refusals.into_iter().max_by_key(|&(_, count)| count).map(|(rule, _)| rule)
}
