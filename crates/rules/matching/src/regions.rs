//! How much further a ticket must go to play in another region than its best, and from when it will.
//!
//! Only that difference counts, so a player who is far from every region is not shut out.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use muster_types::{RegionName, Time};
use serde::Deserialize;

use crate::conditions::hash;
use crate::entry::Entry;
use crate::{Rules, Ticket};

/// A region that a player has not measured counts as this much further than their worst.
const UNMEASURED: Duration = Duration::from_millis(100);
const ALWAYS: Time = Time::from_micros(i64::MIN);

pub type RegionRoundTrips = BTreeMap<RegionName, Duration>;

/// A match's region may be this much further from a ticket than its best.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ExtraRoundTrip {
    #[serde(with = "humantime_serde")]
    pub limit: Duration,
    /// The limit grows this much in a second.
    #[serde(with = "humantime_serde")]
    pub widen: Duration,
    #[serde(with = "humantime_serde")]
    pub max: Duration,
}

impl Default for ExtraRoundTrip {
    fn default() -> Self {
        let [limit, widen, max] = [30, 10, 150].map(Duration::from_millis);
        Self { limit, widen, max }
    }
}

impl ExtraRoundTrip {
    pub const ANY: Self = Self { limit: Duration::MAX, widen: Duration::ZERO, max: Duration::MAX };

    /// Gives the wait after which it allows this much, unless it never does, or only after a day.
    pub(crate) fn wait_for(self, extra: Duration) -> Option<Duration> {
        if extra <= self.limit {
            return Some(Duration::ZERO);
        }
        let seconds = (extra - self.limit).div_duration_f64(self.widen);
        (extra <= self.max && seconds <= 86_400.0).then(|| Duration::from_secs_f64(seconds))
    }
}

/// A region, by the hash of its name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Region(u64);

impl Region {
    pub(crate) fn named(name: &RegionName) -> Self {
        Self(hash(name))
    }
}

/// The regions as one ticket sees them.
#[derive(Debug)]
pub(crate) struct Reach {
    /// The nearest comes first.
    measured: Box<[(Region, Way)]>,
    unmeasured: Way,
}

#[derive(Debug, Clone, Copy)]
struct Way {
    extra: Duration,
    /// The ticket's limit takes it in from this time on, if ever.
    opens: Option<Time>,
}

impl Way {
    fn is_open(self, now: Time) -> bool {
        self.opens.is_some_and(|opens| opens <= now)
    }
}

/// Gives a party's round trip to each region that any of its members has measured, which is the slowest member's.
pub fn slowest_round_trips(members: &[RegionRoundTrips]) -> RegionRoundTrips {
    let slowest = |region: &RegionName| {
        let times = members.iter().filter_map(|own| round_trip(own, region));
        Some((region.clone(), times.max()?))
    };
    members.iter().flat_map(BTreeMap::keys).filter_map(slowest).collect()
}

/// Gives nothing for one who has measured no region.
fn round_trip(measured: &RegionRoundTrips, region: &RegionName) -> Option<Duration> {
    measured.get(region).copied().or_else(|| guess(measured))
}

fn guess(measured: &RegionRoundTrips) -> Option<Duration> {
    Some(measured.values().max()?.saturating_add(UNMEASURED))
}

/// Gives the regions in which the mode could play these tickets' match.
fn candidates<'a>(
    rules: &'a Rules,
    tickets: impl Iterator<Item = &'a Ticket>,
) -> BTreeSet<&'a RegionName> {
    match rules.regions.is_empty() {
        true => tickets.flat_map(|ticket| ticket.preferences().regions.keys()).collect(),
        false => rules.regions.iter().collect(),
    }
}

impl Reach {
    /// A ticket without round trips has none, and plays anywhere.
    pub(crate) fn of(ticket: &Ticket, rules: &Rules) -> Option<Self> {
        let own = &ticket.preferences().regions;
        let unmeasured = guess(own)?;
        let time = |name| (round_trip(own, name).unwrap_or(unmeasured), Region::named(name));
        let mut times =
            Vec::from_iter(candidates(rules, [ticket].into_iter()).into_iter().map(time));
        times.sort_unstable();
        let (best, _) = *times.first()?;
        let way = |time: Duration| {
            let extra = time.saturating_sub(best);
            let wait = rules.extra_round_trip.wait_for(extra);
            // A pass may be dated before a ticket's arrival.
            let after =
                |wait: Duration| if wait.is_zero() { ALWAYS } else { ticket.enqueued + wait };
            Way { extra, opens: wait.map(after) }
        };
        let measured = times.into_iter().map(|(time, region)| (region, way(time))).collect();
        Some(Self { measured, unmeasured: way(unmeasured) })
    }

    fn way_to(&self, region: Region) -> Way {
        let found = self.measured.iter().find(|&&(own, _)| own == region);
        found.map_or(self.unmeasured, |&(_, way)| way)
    }
}

impl Entry {
    pub(crate) fn home(&self) -> Option<Region> {
        Some(self.reach.as_ref()?.measured[0].0)
    }

    /// Gives the regions that it has measured and would play in now, the nearest first.
    pub(crate) fn open_regions(&self, now: Time) -> impl Iterator<Item = Region> {
        let measured = self.reach.iter().flat_map(|reach| &reach.measured);
        measured.take_while(move |(_, way)| way.is_open(now)).map(|&(region, _)| region)
    }

    /// Gives the next time at which its limit takes in another region.
    pub(crate) fn next_opening(&self, now: Time) -> Option<Time> {
        let reach = self.reach.as_ref()?;
        let ways = reach.measured.iter().map(|&(_, way)| way).chain([reach.unmeasured]);
        ways.filter_map(|way| way.opens).find(|&opens| opens > now)
    }

    pub(crate) fn reaches(&self, region: Region, now: Time) -> bool {
        self.reach.as_ref().is_none_or(|reach| reach.way_to(region).is_open(now))
    }

    pub(crate) fn extra_round_trip(&self, region: Region) -> Duration {
        self.reach.as_ref().map_or(Duration::ZERO, |reach| reach.way_to(region).extra)
    }
}

/// Says whether some region is within the limits of all these tickets.
pub(crate) fn share_one<'a>(entries: impl Iterator<Item = &'a Entry> + Clone, now: Time) -> bool {
    let mut open = entries.clone().flat_map(|entry| entry.open_regions(now)).peekable();
    open.peek().is_none() || open.any(|region| entries.clone().all(|own| own.reaches(region, now)))
}

/// Orders the regions for a match: first those within its tickets' limits, each by the players' mean
/// round trip. A region that some ticket would never accept is left out, unless all are such.
pub fn rank_regions(rules: &Rules, tickets: &[Ticket], now: Time) -> Vec<RegionName> {
    let reach = |ticket: &Ticket| Some((Reach::of(ticket, rules)?, ticket.members.len() as u32));
    let parties = Vec::from_iter(tickets.iter().filter_map(reach));
    let judge = |name: &RegionName| {
        let region = Region::named(name);
        let ways = || parties.iter().map(|(reach, size)| (reach.way_to(region), *size));
        let total = ways().map(|(way, size)| way.extra.saturating_mul(size));
        let is_too_far = ways().any(|(way, _)| way.opens.is_none());
        let is_too_soon = !ways().all(|(way, _)| way.is_open(now));
        (
            is_too_far,
            is_too_soon,
            total.fold(Duration::ZERO, Duration::saturating_add),
            name.clone(),
        )
    };
    let mut ranked = Vec::from_iter(candidates(rules, tickets.iter()).into_iter().map(judge));
    ranked.sort_unstable();
    let are_all_too_far = ranked.first().is_some_and(|&(is_too_far, ..)| is_too_far);
    ranked.retain(|&(is_too_far, ..)| !is_too_far || are_all_too_far);
    ranked.into_iter().map(|(.., name)| name).collect()
}
