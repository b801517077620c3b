//! The optional rules that decide whether tickets may share a match.

use std::collections::BTreeSet;
use std::time::Duration;

use muster_types::{ServerName, Time};

use crate::Rules;
use crate::conditions::{Set, hash};
use crate::entry::Entry;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rule<'a> {
    Equal(&'a str),
    Overlap(&'a str),
    Premade,
    Maps,
    RoundTrip,
    Blocks,
}

impl<'a> Rule<'a> {
    /// Returns the rules that a mode has turned on.
    pub(crate) fn all(rules: &'a Rules) -> impl Iterator<Item = Self> {
        let switches = [
            rules.premade_only_against_premade.then_some(Self::Premade),
            (rules.maps.len() > 1).then_some(Self::Maps),
            rules.round_trip.map(|_| Self::RoundTrip),
            rules.honour_blocks.then_some(Self::Blocks),
        ];
        let equal = rules.equal.iter().map(|name| Self::Equal(name));
        let overlap = rules.overlap.iter().map(|name| Self::Overlap(name));
        equal.chain(overlap).chain(switches.into_iter().flatten())
    }

    /// Gives keys for the index: tickets that keep this rule together have one in common. A ticket
    /// without any may go with everyone.
    pub(crate) fn keys(self, rules: &Rules, entry: &Entry) -> Option<Set> {
        let round_trips = &entry.preferences().round_trips;
        Some(match self {
            Self::Equal(name) => Set::from_iter([hash(values(entry, name))]),
            Self::Overlap(name) => values(entry, name).iter().map(hash).collect(),
            Self::Premade => Set::from_iter([is_premade(rules, entry).into()]),
            Self::RoundTrip if !round_trips.is_empty() => {
                let longest = rules.round_trip?.max;
                round_trips
                    .iter()
                    .filter(|&(_, &time)| time <= longest)
                    .map(|own| hash(own.0))
                    .collect()
            }
            Self::RoundTrip | Self::Maps | Self::Blocks => return None,
        })
    }

    /// Says whether `newcomer` may join tickets that already keep this rule among themselves.
    pub(crate) fn admits(
        self,
        rules: &Rules,
        now: Time,
        seated: &[&Entry],
        newcomer: &Entry,
    ) -> bool {
        let mut others = seated.iter();
        match self {
            Self::Equal(name) => {
                others.take(1).all(|other| values(other, name) == values(newcomer, name))
            }
            Self::Overlap(name) => values(newcomer, name)
                .iter()
                .any(|value| seated.iter().all(|other| values(other, name).contains(value))),
            Self::Premade => {
                others.all(|other| is_premade(rules, other) == is_premade(rules, newcomer))
            }
            Self::Maps => others.fold(newcomer.maps, |maps, other| maps & other.maps) != 0,
            Self::RoundTrip => {
                let all = others.copied().chain([newcomer]);
                all.clone().all(|entry| entry.preferences().round_trips.is_empty())
                    || nearest_server(rules, now, all).is_some()
            }
            Self::Blocks => {
                others.all(|other| !blocks(other, newcomer) && !blocks(newcomer, other))
            }
        }
    }
}

/// Says whether every optional rule lets `newcomer` join the `seated`.
pub(crate) fn admits(rules: &Rules, now: Time, seated: &[&Entry], newcomer: &Entry) -> bool {
    Rule::all(rules).all(|rule| rule.admits(rules, now, seated, newcomer))
}

/// Says whether every optional rule lets these tickets share a match.
pub(crate) fn all_fit(rules: &Rules, now: Time, entries: &[&Entry]) -> bool {
    (0..entries.len()).all(|index| admits(rules, now, &entries[..index], entries[index]))
}

pub(crate) fn values<'a>(entry: &'a Entry, attribute: &str) -> &'a BTreeSet<String> {
    static NONE: BTreeSet<String> = BTreeSet::new();
    entry.preferences().attributes.get(attribute).unwrap_or(&NONE)
}

pub(crate) fn is_premade(rules: &Rules, entry: &Entry) -> bool {
    rules.premade_only_against_premade && entry.size == rules.team_size
}

fn blocks(one: &Entry, other: &Entry) -> bool {
    other.ticket.players().any(|player| one.preferences().blocked.contains(&player))
}

/// Of the servers within everyone's limit, returns the one whose slowest round trip is shortest.
pub(crate) fn nearest_server<'a>(
    rules: &Rules,
    now: Time,
    entries: impl Iterator<Item = &'a Entry> + Clone,
) -> Option<&'a ServerName> {
    let measured = entries.filter(|entry| !entry.preferences().round_trips.is_empty());
    let slowest = |server| {
        measured.clone().try_fold(Duration::ZERO, |slowest, entry| {
            Some(slowest.max(round_trip_within_limit(rules, now, entry, server)?))
        })
    };
    let servers = measured.clone().next()?.preferences().round_trips.keys();
    servers.filter_map(|server| Some((slowest(server)?, server))).min().map(|(_, server)| server)
}

pub(crate) fn round_trip_within_limit(
    rules: &Rules,
    now: Time,
    entry: &Entry,
    server: &ServerName,
) -> Option<Duration> {
    let limit = rules.round_trip?.after(entry.waited(now));
    entry.preferences().round_trips.get(server).copied().filter(|&round_trip| round_trip <= limit)
}
