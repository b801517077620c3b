//! A day of searches in several regions, read from TOML and checked.

use std::f64::consts::TAU;
use std::path::Path;
use std::time::Duration;

use muster_files::{InputError, Source, parse_toml};
use muster_matching::{RegionRoundTrips, Rules};
use muster_types::{Rating, RegionName, Time};
use muster_workload::Ratings;
use rand::distr::weighted::WeightedIndex;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::Deserialize;

use crate::Overrides;
use crate::scenario::{Network, NetworkSection, one, read_ratings};

pub(super) const DAY: Duration = Duration::from_hours(24);
const MAX_REGIONS: usize = 64;
const MAX_SEARCHES: f64 = 1e9;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ScenarioFile {
    name: Option<String>,
    #[serde(default)]
    seed: u64,
    #[serde(default = "one")]
    scale: f64,
    #[serde(default)]
    network: NetworkSection,
    #[serde(default)]
    population: Population,
    #[serde(default)]
    matching: Rules,
    regions: Vec<RegionEntry>,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Population {
    rating: Ratings,
    /// These are the weights of parties of one, of two, and so on.
    parties: Vec<f64>,
    swing: f64,
}

impl Default for Population {
    fn default() -> Self {
        Self { rating: Ratings::default(), parties: vec![60.0, 22.0, 9.0, 3.0, 6.0], swing: 0.8 }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RegionEntry {
    name: RegionName,
    site: Option<String>,
    searches: f64,
    #[serde(with = "humantime_serde")]
    peak: Duration,
}

pub struct Scenario {
    pub(super) name: String,
    pub(super) seed: u64,
    pub(super) rules: Rules,
    pub(super) regions: Vec<Region>,
    rating: Ratings,
    parties: WeightedIndex<f64>,
    swing: f64,
}

pub(super) struct Region {
    pub(super) name: RegionName,
    /// Its players have these.
    pub(super) round_trips: RegionRoundTrips,
    /// So many begin in a day.
    searches: f64,
    peak: Duration,
}

pub(super) struct Search {
    pub(super) at: Time,
    pub(super) home: usize,
    pub(super) size: usize,
    pub(super) rating: Rating,
}

impl Scenario {
    /// Says whether a scenario is of this kind.
    pub fn is_meant(path: &Path, text: &str) -> bool {
        Source { path, text }.sets(&["regions"])
    }

    pub fn parse(path: &Path, text: &str, overrides: &Overrides) -> Result<Self, InputError> {
        let (source, mut file) = (Source { path, text }, parse_toml::<ScenarioFile>(path, text)?);
        let Population { mut rating, mut parties, swing } = file.population;
        if let Some(path) = &overrides.ratings {
            rating = Ratings::Sample(read_ratings(path)?);
        }
        rating.validate().map_err(|error| source.error(&error.key, &error))?;
        let rules = file.matching;
        rules
            .validate()
            .map_err(|error| source.error(&format!("matching.{}", error.key), error))?;
        source.require((0.0..=1.0).contains(&swing), "population.swing", "from 0 to 1")?;
        parties.truncate(rules.largest_party());
        let parties = WeightedIndex::new(parties).map_err(|_| {
            source.error(
                "population.parties",
                "needs a weight above 0 for a size that the mode takes, and none below",
            )
        })?;

        let entries = &file.regions;
        source.require(
            (1..=MAX_REGIONS).contains(&entries.len()),
            "regions",
            "from 1 to 64 tables",
        )?;
        let sites = Vec::from_iter(
            entries.iter().map(|own| own.site.as_deref().unwrap_or(own.name.as_str())),
        );
        file.network.round_trips = overrides.round_trips.clone().or(file.network.round_trips);
        let network = Network::build(source, &file.network, &sites)?;
        let scale = overrides.scale.unwrap_or(file.scale);
        source.require(scale > 0.0, "scale", "more than 0")?;
        let region = |(index, entry): (usize, &RegionEntry)| {
            let key = |name| format!("regions.{index}.{name}");
            let searches = scale * entry.searches;
            source.require(
                searches > 0.0 && searches <= MAX_SEARCHES,
                &key("searches"),
                "above 0, and at most a billion",
            )?;
            source.require(
                entries[..index].iter().all(|other| other.name != entry.name),
                &key("name"),
                "unique",
            )?;
            let round_trip = |(other, site): (&RegionEntry, &&str)| {
                let link = if other.name == entry.name {
                    Duration::ZERO
                } else {
                    network.between(sites[index], site)
                };
                (other.name.clone(), network.player_round_trip + link)
            };
            let round_trips = entries.iter().zip(&sites).map(round_trip).collect();
            Ok(Region { name: entry.name.clone(), round_trips, searches, peak: entry.peak })
        };
        Ok(Self {
            regions: entries.iter().enumerate().map(region).collect::<Result<_, InputError>>()?,
            name: file
                .name
                .unwrap_or_else(|| path.file_stem().unwrap_or_default().to_string_lossy().into()),
            seed: overrides.seed.unwrap_or(file.seed),
            rules,
            rating,
            parties,
            swing,
        })
    }

    pub fn expected_searches(&self) -> f64 {
        self.regions.iter().map(|region| region.searches).sum()
    }

    /// Draws searches at every region's highest rate, and keeps each by its region's present rate.
    pub(super) fn searches(&self) -> impl Iterator<Item = Search> {
        let mut rng = ChaCha8Rng::seed_from_u64(self.seed);
        let homes = WeightedIndex::new(self.regions.iter().map(|region| region.searches));
        let homes = homes.expect("the regions have searches");
        let (most_in_a_day, mut days) = (self.expected_searches() * (1.0 + self.swing), 0.0);
        std::iter::from_fn(move || {
            loop {
                days -= (1.0 - rng.random::<f64>()).ln() / most_in_a_day;
                (days < 1.0).then_some(())?;
                let home = rng.sample(&homes);
                let from_peak = days - self.regions[home].peak.div_duration_f64(DAY);
                if rng.random::<f64>() * (1.0 + self.swing)
                    < 1.0 + self.swing * (TAU * from_peak).cos()
                {
                    let (size, rating) =
                        (1 + rng.sample(&self.parties), self.rating.draw(&mut rng));
                    return Some(Search { at: Time::ZERO + DAY.mul_f64(days), home, size, rating });
                }
            }
        })
    }
}
