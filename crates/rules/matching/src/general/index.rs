//! Files each ticket under every key that it has, so that a search can start from its rarest.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;
use std::time::Duration;

use muster_types::{TicketId, Time};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::conditions::Set;
use crate::entry::Entry;
use crate::matcher::Scene;
use crate::plan::TeamKinds;
use crate::regions::Region;

/// This is a rule's number, and one of its keys. A ticket that has no key goes with any.
pub(super) type Key = (usize, Option<u64>);
const EVERYONE: Key = (usize::MAX, None);

/// The tickets of one lane can stand in for each other, as far as seats go.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Lane {
    pub(super) kinds: TeamKinds,
    pub(super) size: usize,
    roles: u8,
    home: Option<Region>,
}

/// Orders a lane by a number that matters to the mode, and the oldest first among equals.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Spot(i64, Time, TicketId);

/// A walk along one lane, away from an anchor. It can be left, and taken up in a later pass.
#[derive(Debug, Clone, Copy)]
pub(super) struct Walk {
    key: Key,
    pub(super) lane: Lane,
    last: Spot,
    is_upward: bool,
}

#[derive(Debug, Default)]
pub(super) struct Bucket {
    players: usize,
    lanes: BTreeMap<Lane, BTreeMap<Spot, Arc<Entry>>>,
}

#[derive(Debug, Default)]
pub(super) struct Index(FxHashMap<Key, Bucket>);

/// Gives integers that are in the order of the numbers.
pub(super) fn ordered(number: f64) -> i64 {
    let bits = number.to_bits().cast_signed();
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

fn spot(entry: &Entry) -> Spot {
    Spot(ordered(entry.axis()), entry.place.since, entry.id())
}

fn lane(entry: &Entry) -> Lane {
    let roles = entry.roles.iter().fold(0, |all, roles| all | roles);
    Lane { kinds: entry.team_kinds(), size: entry.size, roles, home: entry.home() }
}

/// Gives a ticket's keys under each rule that is about the whole match. Under a short key, a ticket
/// that has none suits everyone.
fn keys(scene: Scene<'_>, entry: &Entry, age: Duration) -> SmallVec<[(usize, Option<Set>); 4]> {
    let plan = scene.plan;
    let each = plan.conditions.iter().enumerate().filter_map(|(index, rule)| {
        let is_whole = !rule.each_team && plan.scopes[index][0] == plan.all_kinds;
        let keys = rule.check().keys(&entry.readings()[index], age);
        (is_whole && keys.is_some() || plan.short_rules().contains(&index)).then_some((index, keys))
    });
    each.collect()
}

fn filed_under(scene: Scene<'_>, entry: &Entry) -> Vec<Key> {
    let each = |(rule, keys): (usize, Option<Set>)| {
        let any = keys.is_none().then_some((rule, None));
        keys.into_iter().flatten().map(move |key| (rule, Some(key))).chain(any)
    };
    let of_every_stage = scene.plan.stages.iter().flat_map(|&age| keys(scene, entry, age));
    let mut all = Vec::from_iter(of_every_stage.flat_map(each).chain([EVERYONE]));
    all.sort_unstable();
    all.dedup();
    all
}

impl Index {
    pub(super) fn insert(&mut self, scene: Scene<'_>, entry: &Arc<Entry>) {
        let (lane, spot) = (lane(entry), spot(entry));
        for key in filed_under(scene, entry) {
            let bucket = self.0.entry(key).or_default();
            bucket.players += entry.size;
            bucket.lanes.entry(lane).or_default().insert(spot, Arc::clone(entry));
        }
    }

    pub(super) fn remove(&mut self, scene: Scene<'_>, entry: &Entry) {
        let (lane, spot) = (lane(entry), spot(entry));
        for key in filed_under(scene, entry) {
            let Some(bucket) = self.0.get_mut(&key) else { continue };
            bucket.players -= entry.size;
            let tickets = bucket.lanes.entry(lane).or_default();
            tickets.remove(&spot);
            if tickets.is_empty() {
                bucket.lanes.remove(&lane);
            }
            if bucket.players == 0 {
                self.0.remove(&key);
            }
        }
    }

    /// Gives groups of walks. Any match with the anchor, of at least `needed` players, lies within one group.
    pub(super) fn walks(
        &self,
        scene: Scene<'_>,
        active: &[usize],
        anchor: &Entry,
        needed: usize,
    ) -> Vec<Vec<Walk>> {
        let players = |group: &[Key; 2]| {
            group.iter().filter_map(|key| self.0.get(key)).map(|own| own.players).sum::<usize>()
        };
        let groups = |(rule, keys): (usize, Option<Set>)| {
            let applies = scene.plan.short_rules().contains(&rule) || active.contains(&rule);
            let groups =
                keys.filter(|_| applies)?.into_iter().map(|key| [(rule, Some(key)), (rule, None)]);
            Some(SmallVec::<[_; 4]>::from_iter(groups.filter(|group| players(group) >= needed)))
        };
        let rarest = keys(scene, anchor, anchor.waited(scene.now)).into_iter().filter_map(groups);
        let rarest = rarest.min_by_key(|groups| groups.iter().map(players).sum::<usize>());
        let mut groups =
            rarest.unwrap_or_else(|| [[EVERYONE, (usize::MAX, Some(0))]].into_iter().collect());
        groups.sort_by_key(|group| std::cmp::Reverse(players(group)));

        let last = Spot(spot(anchor).0, Time::from_micros(i64::MIN), TicketId(0));
        let along = |key: Key| {
            let lanes = self.0.get(&key).into_iter().flat_map(|bucket| bucket.lanes.keys());
            lanes.flat_map(move |&lane| {
                [true, false].map(|is_upward| Walk { key, lane, last, is_upward })
            })
        };
        groups.into_iter().map(|group| group.into_iter().flat_map(along).collect()).collect()
    }

    pub(super) fn everyone(&self) -> impl Iterator<Item = &Entry> {
        let lanes = self.0.get(&EVERYONE).into_iter().flat_map(|bucket| bucket.lanes.values());
        lanes.flat_map(BTreeMap::values).map(|entry| &**entry)
    }

    /// Gives the rest of a walk, and moves it on past each ticket that is taken.
    pub(super) fn follow<'a, 'w>(
        &'a self,
        walk: &'w mut Walk,
    ) -> impl Iterator<Item = &'a Arc<Entry>> + use<'a, 'w> {
        let ends = match (Bound::Excluded(walk.last), walk.is_upward) {
            (start, true) => (start, Bound::Unbounded),
            (end, false) => (Bound::Unbounded, end),
        };
        let lane = self.0.get(&walk.key).and_then(|bucket| bucket.lanes.get(&walk.lane));
        let mut rest = lane.map(|tickets| tickets.range(ends)).unwrap_or_default();
        std::iter::from_fn(move || {
            let (&spot, entry) = if walk.is_upward { rest.next() } else { rest.next_back() }?;
            walk.last = spot;
            Some(entry)
        })
    }
}
