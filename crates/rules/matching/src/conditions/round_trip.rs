use std::time::Duration;

use muster_types::ServerName;
use serde::{Deserialize, Serialize};

use super::{Check, Declared, Party, Reading, Set, hash};
use crate::draft::View;
use crate::entry::Entry;

/// A match needs a server that each of its tickets reaches within that ticket's own limit. A ticket
/// without measurements accepts any.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RoundTripLimit {
    #[serde(with = "humantime_serde")]
    pub limit: Duration,
    /// The limit grows this much in a second.
    #[serde(with = "humantime_serde")]
    pub widen: Duration,
    #[serde(with = "humantime_serde")]
    pub max: Duration,
}

impl Default for RoundTripLimit {
    fn default() -> Self {
        let [limit, widen, max] = [60, 5, 200].map(Duration::from_millis);
        Self { limit, widen, max }
    }
}

impl RoundTripLimit {
    pub(crate) fn after(self, waited: Duration) -> Duration {
        let growth = Duration::try_from_secs_f64(self.widen.as_secs_f64() * waited.as_secs_f64());
        self.max.min(self.limit.saturating_add(growth.unwrap_or(Duration::MAX)))
    }
}

fn measured(view: View<'_>) -> impl Iterator<Item = &Entry> {
    view.entries().filter(|entry| !entry.preferences().round_trips.is_empty())
}

impl Check for RoundTripLimit {
    fn validate(&self, _: &[Declared]) -> Result<(), String> {
        Ok(())
    }

    fn read(&self, party: &Party<'_>) -> Reading {
        let round_trips = &party.ticket.preferences().round_trips;
        let near = round_trips.iter().filter(|&(_, &time)| time <= self.max);
        let servers = (!round_trips.is_empty()).then(|| near.map(|own| hash(own.0)).collect());
        Reading { sets: servers.into_iter().collect(), ..Reading::default() }
    }

    fn shortfall(&self, view: View<'_>) -> f64 {
        u8::from(self.is_hopeless(view)).into()
    }

    fn is_hopeless(&self, view: View<'_>) -> bool {
        measured(view).next().is_some() && self.site(view).is_none()
    }

    fn keys(&self, reading: &Reading, _: Duration) -> Option<Set> {
        reading.sets.first().cloned()
    }

    /// Of the servers within everyone's limit, this is the one whose slowest round trip is shortest.
    fn site<'a>(&self, view: View<'a>) -> Option<&'a ServerName> {
        let slowest = |server| {
            measured(view).try_fold(Duration::ZERO, |slowest, entry| {
                let time = *entry.preferences().round_trips.get(server)?;
                (time <= self.after(entry.waited(view.now()))).then_some(slowest.max(time))
            })
        };
        let servers = measured(view).next()?.preferences().round_trips.keys();
        servers.filter_map(|server| Some((slowest(server)?, server))).min().map(|own| own.1)
    }
}
