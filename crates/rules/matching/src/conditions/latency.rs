use std::time::Duration;

use muster_types::ServerName;
use serde::Deserialize;

use super::reading::{Numbers, common};
use super::{Check, Declared, Party, Reading, Set, hash};
use crate::draft::View;
use crate::rules::{Limit, SLACK};
use crate::teams::range;

/// Some site that all the players have measured must be near enough to each party. By default a party
/// counts with its slowest member.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Latency {
    max_ms: Limit,
    /// Limits how far a party's time is from the least, or from the mean.
    max_difference_ms: Limit,
    from: Reference,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Reference {
    #[default]
    Least,
    Mean,
}

/// A reading has one set of sites, and a time for each.
fn time(reading: &Reading, site: u64) -> Option<f64> {
    Some(reading.numbers[reading.sets[0].iter().position(|&own| own == site)?])
}

fn times<'a>(view: View<'a>, site: u64) -> impl Iterator<Item = f64> + Clone + use<'a> {
    view.readings().filter_map(move |own| time(own, site))
}

impl Latency {
    /// Gives each site that all have measured, after its shortfall and its slowest time.
    fn sites(&self, view: View<'_>, may_grow: bool) -> impl Iterator<Item = (f64, f64, u64)> {
        common(view.sets()).into_iter().flatten().map(move |site| {
            let slowest = times(view, site).fold(0.0, f64::max);
            let difference = match self.from {
                _ if !self.max_difference_ms.is_set() => 0.0,
                Reference::Least => range(times(view, site)),
                Reference::Mean if may_grow => range(times(view, site)) / 2.0,
                Reference::Mean => {
                    let mean = times(view, site).sum::<f64>() / view.readings().count() as f64;
                    times(view, site).map(|time| (time - mean).abs()).fold(0.0, f64::max)
                }
            };
            let excess = self.max_difference_ms.excess(view.age(), difference);
            (excess + self.max_ms.excess(view.age(), slowest), slowest, site)
        })
    }
}

impl Check for Latency {
    fn validate(&self, _: &[Declared]) -> Result<(), String> {
        Ok(())
    }

    fn limits(&self) -> Vec<&Limit> {
        vec![&self.max_ms, &self.max_difference_ms]
    }

    fn read(&self, party: &Party<'_>) -> Reading {
        let (ticket, players) = (party.ticket, &party.ticket.preferences().players);
        let time_to = |site: &ServerName| {
            let own =
                |player| Some(players.get(&player)?.round_trips.get(site)?.as_secs_f64() * 1e3);
            let times: Numbers = ticket.players().map(own).collect::<Option<_>>()?;
            let slowest = times.iter().copied().fold(0.0, f64::max);
            Some((hash(site), party.value.merge(&times).unwrap_or(slowest)))
        };
        let measured = players.values().take(1).flat_map(|own| own.round_trips.keys());
        let mut sites: Vec<_> = measured.filter_map(time_to).collect();
        sites.sort_by_key(|&(site, _)| site);
        let (sites, numbers): (Set, _) = sites.into_iter().unzip();
        Reading { numbers, sets: [sites].into(), other: None }
    }

    fn shortfall(&self, view: View<'_>) -> f64 {
        let best = self.sites(view, false).map(|(shortfall, ..)| shortfall).reduce(f64::min);
        best.unwrap_or(view.players() as f64)
    }

    fn is_hopeless(&self, view: View<'_>) -> bool {
        if self.max_difference_ms.is_set() {
            return view.players() > 0 && self.sites(view, true).all(|(excess, ..)| excess > 0.0);
        }
        // The search spends most of its time here, and the first site will usually do.
        let limit = self.max_ms.at(view.age()).unwrap_or(f64::MAX) + SLACK;
        let suits = |site| view.readings().all(|own| time(own, site).is_some_and(|ms| ms <= limit));
        view.sets().next().is_some_and(|sites| !sites.iter().copied().any(suits))
    }

    fn keys(&self, reading: &Reading, age: Duration) -> Option<Set> {
        let sites = reading.sets[0].iter().zip(&reading.numbers);
        let near = sites.filter(|&(_, &time)| self.max_ms.excess(age, time) == 0.0);
        // Each limit has keys of its own, so a search meets nobody who needs a later one.
        let limit = self.max_ms.at(age).unwrap_or_default().to_bits();
        Some(near.map(|(site, _)| site ^ limit).collect())
    }

    fn site<'a>(&self, view: View<'a>) -> Option<&'a ServerName> {
        let near = self.sites(view, false).filter(|&(shortfall, ..)| shortfall == 0.0);
        let (.., best) = near.min_by(|one, other| one.1.total_cmp(&other.1))?;
        let first = view.entries().next()?.preferences().players.values().next()?;
        first.round_trips.keys().find(|site| hash(site) == best)
    }
}
