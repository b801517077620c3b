//! A load, a fleet and its rules, read from TOML and checked.

mod file;
mod network;
mod recorded;
mod servers;

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use muster_admission::{Assignment, Discipline, NoServerFits, Settings};
use muster_files::{InputError, Source, parse_toml};
use muster_types::Rating;
use muster_workload::{Arrival, LoadModel, Ratings, Trace, Workload};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use self::file::ScenarioFile;
pub(crate) use self::file::{MatchRules, NetworkSection, one};
pub(crate) use self::network::Network;
pub use self::recorded::read_load_trace;
pub(crate) use self::recorded::read_ratings;
pub(crate) use self::servers::MAX_SERVERS;
pub use self::servers::Server;
use crate::Rules;
use crate::engine::{Outage, Setup};

/// At most twice this many of the players' ratings decide the band edges.
const RATING_SAMPLE: f64 = 100_000.0;

/// A scenario that is built in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Preset {
    Peak,
    Daily,
}

impl FromStr for Preset {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name {
            "peak" => Ok(Self::Peak),
            "daily" => Ok(Self::Daily),
            _ => Err("the presets are peak and daily"),
        }
    }
}

/// Values that take the place of the scenario's own.
#[derive(Debug, Clone, Default)]
pub struct Overrides {
    pub seed: Option<u64>,
    pub scale: Option<f64>,
    pub assignment: Option<Assignment>,
    pub discipline: Option<Discipline>,
    pub aging_limit: Option<Duration>,
    /// [`read_load_trace`] reads this file.
    pub trace: Option<PathBuf>,
    /// A CSV file with a `rating` column.
    pub ratings: Option<PathBuf>,
    /// This path is absolute, since a scenario's own are taken to be beside it.
    pub round_trips: Option<PathBuf>,
}

/// Everything that a run depends on.
#[derive(Debug, Clone)]
pub struct Scenario {
    pub(crate) name: String,
    pub(crate) seed: u64,
    pub(crate) workload: Workload,
    pub(crate) servers: Vec<Server>,
    pub(crate) network: Network,
    pub(crate) matches: MatchRules,
    assignment: Option<Assignment>,
    discipline: Option<Discipline>,
    settings: Settings,
    move_interval: Option<Duration>,
    outages: Vec<Outage>,
    bands: Option<usize>,
    sorted_ratings: Vec<Rating>,
}

impl Scenario {
    pub fn preset(preset: Preset, overrides: &Overrides) -> Result<Self, InputError> {
        let (name, text) = match preset {
            Preset::Peak => ("preset peak", include_str!("../../presets/peak.toml")),
            Preset::Daily => ("preset daily", include_str!("../../presets/daily.toml")),
        };
        Self::parse(Path::new(name), text, overrides)
    }

    /// `path` names the text in errors, and files that the text names are found beside it.
    pub fn parse(path: &Path, text: &str, overrides: &Overrides) -> Result<Self, InputError> {
        let (source, mut file) = (Source { path, text }, parse_toml::<ScenarioFile>(path, text)?);
        overrides.apply(source, &mut file)?;
        let (settings, matches) = (file.admission.clone(), file.matches);
        settings
            .validate()
            .map_err(|error| source.error(&format!("admission.{}", error.key), error))?;
        source.require((2..=100).contains(&matches.players), "matches.players", "from 2 to 100")?;
        source.require(matches.rating_range > 0, "matches.rating_range", "more than 0")?;
        let move_interval = Some(file.move_interval).filter(|interval| !interval.is_zero());
        let is_interval = move_interval.is_none_or(|interval| interval >= Duration::from_millis(1));
        source.require(is_interval, "move_interval", "0s, or at least 1ms")?;

        let workload = Workload::new(file.load.clone(), file.population.clone(), file.scale)
            .map_err(|error| source.error(&error.key, &error))?;
        let sorted_ratings = sample_ratings(&file, &workload);
        let servers = servers::build(source, &file, &sorted_ratings)?;
        for (index, demand) in file.population.demands.iter().map(|entry| entry.shares).enumerate()
        {
            if servers.iter().all(|server| server.capacity < demand.shares()) {
                return Err(
                    source.error(&format!("population.demands.{index}"), NoServerFits(demand))
                );
            }
        }

        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let own_discipline =
            source.sets(&["admission", "discipline"]).then_some(settings.discipline);
        Ok(Self {
            name: file.name.unwrap_or_else(|| stem.into_owned()),
            seed: file.seed,
            workload,
            network: Network::build(
                source,
                &file.network,
                &Vec::from_iter(servers.iter().map(|own| &*own.site)),
            )?,
            outages: servers::outages(source, &file.outages, &servers)?,
            servers,
            matches,
            assignment: overrides.assignment.or(file.assignment),
            discipline: overrides.discipline.or(own_discipline),
            settings: scaled(settings, file.scale),
            move_interval,
            bands: file.bands,
            sorted_ratings,
        })
    }

    /// Returns the players that a run will see, in order.
    pub fn arrivals(&self) -> impl Iterator<Item = Arrival> {
        self.workload.arrivals(self.seed)
    }

    pub fn expected_players(&self) -> u64 {
        self.workload.expected_players() as u64
    }

    pub fn servers(&self) -> &[Server] {
        &self.servers
    }

    /// Returns the rules that the scenario names, and the defaults where it names none.
    pub fn rules(&self) -> Rules {
        Rules {
            assignment: self.assignment.unwrap_or_default(),
            discipline: self.discipline.unwrap_or_default(),
        }
    }

    /// Returns every pair that agrees with the rules that the scenario names.
    pub fn rules_to_compare(&self) -> Vec<Rules> {
        let agrees = |rules: &Rules| {
            self.assignment.is_none_or(|named| named == rules.assignment)
                && self.discipline.is_none_or(|named| named == rules.discipline)
        };
        Rules::all().filter(agrees).collect()
    }

    pub(crate) fn setup(&self, Rules { assignment, discipline }: Rules) -> Setup<'_> {
        Setup {
            servers: &self.servers,
            assignment,
            settings: Settings { discipline, ..self.settings.clone() },
            move_interval: self.move_interval,
            outages: &self.outages,
        }
    }

    /// Returns the same scenario on `count` servers, copied in turn from its own, with balanced bands.
    pub(crate) fn with_servers(&self, count: usize) -> Self {
        let mut resized = self.clone();
        resized.servers = self.servers.iter().cycle().take(count).cloned().collect();
        for (index, server) in resized.servers.iter_mut().enumerate() {
            server.name = format!("server-{}", index + 1).parse().expect("the name is plain");
        }
        servers::balance_bands(&mut resized.servers, self.bands, &self.sorted_ratings);
        resized.outages.retain(|outage| outage.server < count);
        resized
    }
}

impl Overrides {
    fn apply(&self, source: Source<'_>, file: &mut ScenarioFile) -> Result<(), InputError> {
        file.seed = self.seed.unwrap_or(file.seed);
        file.scale = self.scale.unwrap_or(file.scale);
        file.admission.aging_limit = self.aging_limit.unwrap_or(file.admission.aging_limit);
        file.network.round_trips = self.round_trips.clone().or(file.network.round_trips.take());
        if let Some(path) = &self.trace {
            file.name = path.file_name().map(|name| name.to_string_lossy().into_owned());
            file.load = LoadModel::Trace { file: path.clone(), rows: read_load_trace(path)? };
        } else if let LoadModel::Trace { file, rows } = &mut file.load {
            *rows = read_load_trace(&source.beside(file))?;
        }
        if let Some(path) = &self.ratings {
            file.population.rating = Ratings::Sample(read_ratings(path)?);
        }
        Ok(())
    }
}

/// Limits that count players grow and shrink with the players.
fn scaled(settings: Settings, scale: f64) -> Settings {
    let cap = settings.max_admissions_per_second;
    Settings {
        max_queue_length: (settings.max_queue_length as f64 * scale).ceil() as usize,
        max_admissions_per_second: cap.map(|rate| (f64::from(rate) * scale).ceil() as u32),
        ..settings
    }
}

/// Returns ratings that stand for all of the scenario's players, sorted.
fn sample_ratings(file: &ScenarioFile, workload: &Workload) -> Vec<Rating> {
    let mut ratings: Vec<_> = match (&file.load, &file.population.rating) {
        (LoadModel::Trace { rows: Trace::Arrivals(_), .. }, _) => {
            let step = (workload.expected_players() / RATING_SAMPLE).max(1.0) as usize;
            workload.arrivals(file.seed).step_by(step).map(|arrival| arrival.rating).collect()
        }
        (_, Ratings::Sample(ratings)) => ratings.clone(),
        (_, distribution) => {
            let mut rng = ChaCha8Rng::seed_from_u64(file.seed);
            (0..RATING_SAMPLE as usize).map(|_| distribution.draw(&mut rng)).collect()
        }
    };
    ratings.sort_unstable();
    ratings
}
