//! Finds the oldest compatible group without going through all that are older.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Bound, RangeInclusive};

use super::group::{Age, Group};
use crate::Budget;
use crate::entry::Span;
use crate::matcher::Scene;
use crate::shelves::Cohort;

/// A bucket spans this many rating points.
const BUCKET_WIDTH: f64 = 16.0;
/// A search tries this many of a bucket's oldest groups, and then a page of as many others.
pub(super) const TRIES: usize = 64;

/// Groups of one size and of nearly one rating.
#[derive(Debug)]
struct Bucket {
    ages: BTreeSet<Age>,
    /// This round's page starts here. The pages take turns, so no group is passed over for good.
    page: Option<Age>,
    /// These bound the ratings of all groups that the bucket has held.
    lowest: f64,
    highest: f64,
}

fn bucket_of(rating: f64) -> i64 {
    (rating / BUCKET_WIDTH).floor() as i64
}

pub(super) struct Wanted<'a> {
    pub(super) cohort: &'a Cohort,
    pub(super) sizes: RangeInclusive<usize>,
    /// The group must be compatible with this.
    pub(super) span: Span,
    /// A page is given up once this many such groups in it prove unacceptable.
    pub(super) tries: usize,
}

#[derive(Debug, Default)]
pub(super) struct Groups {
    by_age: BTreeMap<Age, Group>,
    by_rating: BTreeMap<Cohort, BTreeMap<(usize, i64), Bucket>>,
}

impl Groups {
    pub(super) fn insert(&mut self, group: Group) {
        let Group { size, rating, .. } = group;
        let buckets = self.by_rating.entry(group.cohort.clone()).or_default();
        let empty = Bucket { ages: BTreeSet::new(), page: None, lowest: rating, highest: rating };
        let bucket = buckets.entry((size, bucket_of(rating))).or_insert(empty);
        bucket.ages.insert(group.age);
        bucket.lowest = bucket.lowest.min(rating);
        bucket.highest = bucket.highest.max(rating);
        self.by_age.insert(group.age, group);
    }

    pub(super) fn remove(&mut self, age: Age) -> Option<Group> {
        let group = self.by_age.remove(&age)?;
        let key = (group.size, bucket_of(group.rating));
        let buckets = self.by_rating.get_mut(&group.cohort)?;
        let ages = &mut buckets.get_mut(&key)?.ages;
        ages.remove(&age);
        if ages.is_empty() {
            buckets.remove(&key);
        }
        if buckets.is_empty() {
            self.by_rating.remove(&group.cohort);
        }
        Some(group)
    }

    pub(super) fn get(&self, age: Age) -> Option<&Group> {
        self.by_age.get(&age)
    }

    /// Returns the groups that are younger than `age`, the oldest first.
    pub(super) fn after(&self, age: Option<Age>) -> impl Iterator<Item = &Group> {
        let start = age.map_or(Bound::Unbounded, Bound::Excluded);
        self.by_age.range((start, Bound::Unbounded)).map(|(_, group)| group)
    }

    /// Moves each bucket on to its next page, and gives the most pages that any has.
    pub(super) fn turn_pages(&mut self) -> usize {
        let turn = |bucket: &mut Bucket| {
            let next = bucket.page.and_then(|start| bucket.ages.range(start..).nth(TRIES));
            bucket.page = next.or_else(|| bucket.ages.iter().nth(TRIES)).copied();
            bucket.ages.len().div_ceil(TRIES)
        };
        self.by_rating.values_mut().flat_map(BTreeMap::values_mut).map(turn).max().unwrap_or(0)
    }

    /// Returns the oldest group that is both `wanted` and `acceptable`.
    pub(super) fn oldest(
        &self,
        scene: Scene<'_>,
        Wanted { cohort, sizes, span, tries }: Wanted<'_>,
        acceptable: impl Fn(&Group) -> bool,
        budget: &mut Budget,
    ) -> Option<&Group> {
        let Scene { rules, now, .. } = scene;
        let buckets = self.by_rating.get(cohort)?;
        let (low, high) = (bucket_of(span.floor), bucket_of(span.ceiling));
        let mut oldest: Option<&Group> = None;
        for (_, bucket) in sizes.flat_map(|size| buckets.range((size, low)..=(size, high))) {
            budget.spend(1);
            let nearest = span.lowest.clamp(bucket.lowest, bucket.highest);
            let page = bucket.page.map(|start| bucket.ages.range(start..));
            for ages in [bucket.ages.range(..)].into_iter().chain(page) {
                // Younger groups have no wider windows, so the first that is out of reach ends it.
                let promising = ages.take_while(|&&age| {
                    let widest = Span::new(nearest, rules.window_after(now.since(age.since)));
                    oldest.is_none_or(|oldest| age < oldest.age) && span.join(widest).is_some()
                });
                let mut compatible = (promising.inspect(|_| budget.spend(4)))
                    .filter_map(|&age| self.get(age))
                    .filter(|group| span.join(group.span(rules, now)).is_some())
                    .take(tries);
                oldest = compatible.find(|group| acceptable(group)).or(oldest);
            }
        }
        oldest
    }
}
