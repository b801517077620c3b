//! The entries of a mode's `rules`. Each kind has a file that says how it is written, read from a
//! ticket, checked and indexed.

mod compare;
mod count;
mod distance_from_mean;
mod either;
mod latency;
mod listed;
mod overlap;
mod prefer;
mod reading;
mod round_trip;
mod sameness;
mod short_key;
mod spread;
mod team_gap;

use std::fmt::Debug;
use std::time::Duration;

use muster_types::ServerName;
use serde::Deserialize;

pub use self::reading::{AttributeKind, Declared, PartyValue};
pub(crate) use self::reading::{Party, Reading, Set, Source, hash};
pub use self::round_trip::RoundTripLimit;
pub(crate) use self::short_key::ShortKey;
use crate::draft::View;
use crate::rules::Limit;

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Condition {
    /// `muster why` calls it this.
    pub name: String,
    /// It is about the teams of these names, or else about all.
    #[serde(default)]
    pub teams: Vec<String>,
    /// It must hold within each of its teams, in place of across them.
    #[serde(default)]
    pub each_team: bool,
    #[serde(default)]
    pub party: PartyValue,
    #[serde(flatten)]
    kind: Kind,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
enum Kind {
    Spread(spread::Spread),
    DistanceFromMean(distance_from_mean::DistanceFromMean),
    TeamGap(team_gap::TeamGap),
    SizeGap(team_gap::SizeGap),
    Count(count::Count),
    Same(sameness::Sameness<true>),
    Distinct(sameness::Sameness<false>),
    Compare(compare::Compare),
    Overlap(overlap::Overlap),
    Listed(listed::Listed),
    Latency(latency::Latency),
    Prefer(prefer::Prefer),
    Either(either::Either),
    /// Only the key `round_trip` makes one.
    #[serde(skip)]
    RoundTrip(RoundTripLimit),
}

impl Condition {
    pub(crate) fn is_about_sizes(&self) -> bool {
        matches!(self.kind, Kind::SizeGap(_))
    }

    pub(crate) fn check(&self) -> &dyn Check {
        match &self.kind {
            Kind::Spread(own) => own,
            Kind::DistanceFromMean(own) => own,
            Kind::TeamGap(own) => own,
            Kind::SizeGap(own) => own,
            Kind::Count(own) => own,
            Kind::Same(own) => own,
            Kind::Distinct(own) => own,
            Kind::Compare(own) => own,
            Kind::Overlap(own) => own,
            Kind::Listed(own) => own,
            Kind::Latency(own) => own,
            Kind::Prefer(own) => own,
            Kind::Either(own) => own,
            Kind::RoundTrip(own) => own,
        }
    }
}

/// What the search needs to know of a kind of rule.
pub(crate) trait Check: Debug {
    fn validate(&self, declared: &[Declared]) -> Result<(), String>;

    fn limits(&self) -> Vec<&Limit> {
        Vec::new()
    }

    /// Takes what it needs from a ticket, once.
    fn read(&self, _party: &Party<'_>) -> Reading {
        Reading::default()
    }

    /// Gives 0 if it holds, and otherwise how far it is from that, which guides the search.
    fn shortfall(&self, _view: View<'_>) -> f64 {
        0.0
    }

    /// Says that it cannot hold whoever else joins. It may fail to notice, unless the teams are full.
    fn is_hopeless(&self, _view: View<'_>) -> bool {
        false
    }

    /// Gives keys for the index: tickets that keep this rule together have one in common at that age.
    fn keys(&self, _reading: &Reading, _age: Duration) -> Option<Set> {
        None
    }

    /// Says whether tickets with near numbers are likelier to keep it, so that the index sorts by them.
    fn orders_by_number(&self) -> bool {
        false
    }

    /// Ranks a candidate for a match with the anchor. The lowest is tried first.
    fn rank(&self, _anchor: &Reading, _candidate: &Reading) -> Option<f64> {
        None
    }

    /// Names the teams that it compares its own with.
    fn other_teams(&self) -> &[String] {
        &[]
    }

    /// Names groups of other rules, of which one must hold.
    fn groups(&self) -> &[Vec<String>] {
        &[]
    }

    /// Gives the place at which the match should be played.
    fn site<'a>(&self, _view: View<'a>) -> Option<&'a ServerName> {
        None
    }
}
