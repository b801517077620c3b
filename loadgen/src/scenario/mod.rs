//! What a run does, read from a file and flags, and checked.

mod file;
mod mix;
mod mobile;
mod networks;
mod origin;
mod schedule;
mod studio;
mod traffic;
mod traits;
mod transport;

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use muster_client::{Transport, Trust};
use muster_config::{Emulation, Url};
use muster_files::{InputError, Source, parse_toml, read_text, read_toml_text};
use muster_process::Failure;
use muster_types::{ModeName, RegionName};
use muster_workload::Workload;

pub(crate) use self::file::Login;
pub use self::file::Overrides;
use self::file::{ScenarioFile, Urls};
pub(crate) use self::mix::Mix;
pub(crate) use self::mobile::{Habit, Mobile};
pub(crate) use self::networks::NamedNetwork;
use self::origin::Origin;
use self::studio::Studio;
pub(crate) use self::traffic::{Addressee, Flow, Inputs, STAMP_BYTES, Sender, Traffic};
use self::traits::Traits;
pub use self::transport::TransportName;
use crate::listeners::Guarded;
use crate::measure::CohortName;
use crate::{Findings, Report, Threshold};

const DEFAULT_GATEWAY: &str = "http://127.0.0.1:7400";
const DEFAULT_MATCH_LENGTH: Duration = Duration::from_secs(20);
/// A server allows 64 streams on a connection, and a player uses up to three.
const MAX_PLAYERS_PER_CONNECTION: u32 = 20;
const MAX_PARTY: u8 = 100;
/// This is as good as for ever, and short enough to add to any time.
const LONGEST: Duration = Duration::from_hours(10 * 365 * 24);

/// Everything that a run depends on.
pub struct Scenario {
    pub(crate) name: String,
    pub(crate) seed: u64,
    pub(crate) workload: Workload,
    pub(crate) duration: Duration,
    pub(crate) modes: Mix<ModeName>,
    pub(crate) networks: Mix<NamedNetwork>,
    pub(crate) homes: Option<Mix<RegionName>>,
    pub(crate) between_regions: Duration,
    pub(crate) logins: Mix<Login>,
    pub(crate) parties: Mix<u8>,
    /// A size of 0 stands for a party that searches.
    pub(crate) rooms: Mix<u8>,
    pub(crate) spectators: Mix<u16>,
    pub(crate) traits: Traits,
    pub(crate) traffic: Traffic,
    pub(crate) idle: bool,
    pub(crate) measure_servers: bool,
    pub(crate) come_back: bool,
    /// Bots that a person meets need display names. In a load test, these would add a write to each login.
    pub has_names: bool,
    pub(crate) mobile: Mobile,
    pub(crate) studio: Option<Studio>,
    pub(crate) gateways: Vec<String>,
    pub(crate) admin: Option<Guarded>,
    pub(crate) backend: Option<Guarded>,
    /// A dedicated match lasts this long, if the generator stands in for its server.
    pub(crate) match_length: Duration,
    pub(crate) transport: TransportName,
    pub(crate) trust: Option<Trust>,
    pub(crate) source_addresses: Vec<IpAddr>,
    pub(crate) players_per_connection: u32,
    thresholds: Vec<Threshold>,
}

impl Scenario {
    pub const DEFAULT_MODE: &str = "arena-5v5";

    /// Without a file, the overrides apply to the defaults.
    pub fn new(path: Option<&Path>, overrides: Overrides) -> Result<Self, Failure> {
        let text = path.map(read_toml_text).transpose()?;
        let source = path.zip(text.as_deref()).map(|(path, text)| Source { path, text });
        let file = source.map(|Source { path, text }| parse_toml(path, text)).transpose()?;
        let (mut file, mut origin): (ScenarioFile, _) =
            (file.unwrap_or_default(), Origin::new(source));
        overrides.apply(&mut origin, &mut file);

        let (workload, duration) = schedule::build(&origin, &file)?;
        let traffic = Traffic::new(&origin, &file)?;
        let networks = file.network.unwrap_or_else(|| Mix::only(networks::NONE.into()));
        let is_standing_in = file.backend.is_some();
        origin.require(
            is_standing_in || file.match_length.is_none(),
            "match_length",
            "given with `backend`",
        )?;
        let stem = path.and_then(Path::file_stem).map(|stem| stem.to_string_lossy().into_owned());
        let scenario = Self {
            name: file.name.or(stem).unwrap_or_else(|| "load test".into()),
            seed: file.seed.unwrap_or(1),
            workload,
            duration,
            modes: file
                .mode
                .unwrap_or_else(|| Mix::only(ModeName::from_static(Self::DEFAULT_MODE))),
            networks: networks.try_map(|name| networks::resolve(&origin, &file.networks, name))?,
            homes: file.home,
            between_regions: file.between_regions.unwrap_or(Emulation::BETWEEN_REGIONS),
            logins: file.login.unwrap_or_else(|| Mix::only(Login::Guest)),
            parties: file.party.unwrap_or_else(|| Mix::only(1)),
            rooms: file.room.unwrap_or_else(|| Mix::only(0)),
            spectators: file.spectators.unwrap_or_else(|| Mix::only(0)),
            traits: Traits {
                roles: file.role,
                attributes: file.attributes,
                search_attributes: file.search_attributes,
            },
            traffic,
            idle: file.idle,
            measure_servers: file.measure_servers,
            come_back: file.come_back,
            has_names: false,
            mobile: file.mobile,
            studio: file.studio.map(|table| Studio::new(&origin, table)).transpose()?,
            gateways: match file.gateway.unwrap_or_else(|| Urls::One(DEFAULT_GATEWAY.into())) {
                Urls::One(url) => vec![url],
                Urls::Several(urls) => urls,
            },
            trust: file
                .ca_file
                .map(|path| read_trust(&origin.path("ca_file", &path)))
                .transpose()?,
            admin: guarded(&origin, "admin", file.admin, file.admin_token_file)?,
            backend: guarded(&origin, "backend", file.backend, file.backend_token_file)?,
            match_length: file.match_length.unwrap_or(DEFAULT_MATCH_LENGTH).min(LONGEST),
            transport: file.transport.unwrap_or_default(),
            source_addresses: file.source_addresses,
            players_per_connection: file.players_per_connection.unwrap_or(1),
            thresholds: file.thresholds,
        };
        scenario.validate(&origin)?;
        Ok(scenario)
    }

    fn validate(&self, origin: &Origin<'_>) -> Result<(), Failure> {
        self.mobile.validate(origin)?;
        self.traits.validate(origin)?;
        origin.require(
            self.between_regions <= Duration::from_mins(1),
            "between_regions",
            "at most 1 minute",
        )?;
        origin.require(!self.gateways.is_empty(), "gateway", "at least one URL")?;
        let are_parties = self.parties.values().all(|size| (1..=MAX_PARTY).contains(size));
        origin.require(are_parties, "party", "from 1 to 100")?;
        let are_rooms = self.rooms.values().all(|&size| size != 1 && size <= MAX_PARTY);
        origin.require(are_rooms, "room", "0, or from 2 to 100")?;
        if self.studio.is_none() && self.logins.values().any(|&login| login == Login::Studio) {
            return Err(origin.error("login", "`studio` needs a `[studio]` table in the scenario"));
        }

        let (key, sharing) = ("players_per_connection", self.players_per_connection);
        origin.require((1..=MAX_PLAYERS_PER_CONNECTION).contains(&sharing), key, "from 1 to 20")?;
        let emulates = self.mobile.interrupts()
            || self.homes.is_some()
            || self.networks.values().any(|network| network.emulated.is_some());
        origin.require(
            sharing == 1 || !emulates,
            key,
            "1 when networks, homes or outages are emulated",
        )?;

        let blank = self.blank_report();
        self.thresholds.iter().enumerate().try_for_each(|(index, threshold)| {
            let key = format!("thresholds.{index}");
            threshold.applies_to(&blank).map_err(|cause| origin.error(&key, cause))
        })
    }

    pub fn duration(&self) -> Duration {
        self.duration
    }

    /// Says how many players the run is expected to bring.
    pub(crate) fn players(&self) -> u32 {
        self.workload.expected_players_by(self.duration).round() as u32
    }

    /// Returns the file's thresholds.
    pub fn thresholds(&self) -> &[Threshold] {
        &self.thresholds
    }

    /// Returns a report with every figure that a run will have, to check thresholds' keys against.
    pub fn blank_report(&self) -> serde_json::Value {
        Report::blank(self.cohorts().flat_map(|name| name.on_each_transport())).to_json()
    }

    /// Connections take turns among the source addresses.
    pub(crate) fn source_address(&self, turn: u64) -> Option<IpAddr> {
        let index = (turn as usize).checked_rem(self.source_addresses.len())?;
        Some(self.source_addresses[index])
    }

    pub(crate) fn route(&self, transport: Transport, turn: u64) -> Transport {
        let mut transport = transport.using(self.transport.protocol());
        if let Some(source) = self.source_address(turn) {
            transport = transport.bound_to(source);
        }
        self.trust.clone().into_iter().fold(transport, Transport::trusting)
    }

    pub(crate) fn cohorts(&self) -> impl Iterator<Item = CohortName> {
        let homes = self.homes.iter().flat_map(Mix::values).map(Some);
        homes.chain(self.homes.is_none().then_some(None)).flat_map(move |home| {
            self.networks.values().flat_map(move |network| {
                self.modes
                    .values()
                    .map(move |mode| CohortName::new(&network.name, mode.as_str(), home))
            })
        })
    }
}

impl Overrides {
    fn apply(self, origin: &mut Origin<'_>, file: &mut ScenarioFile) {
        let gateways = Some(self.gateway).filter(|urls| !urls.is_empty()).map(Urls::Several);
        origin.apply("gateway", gateways, &mut file.gateway);
        origin.apply("admin", self.admin, &mut file.admin);
        origin.apply("admin_token_file", self.admin_token_file, &mut file.admin_token_file);
        origin.apply("backend", self.backend, &mut file.backend);
        origin.apply("backend_token_file", self.backend_token_file, &mut file.backend_token_file);
        origin.apply("match_length", self.match_length, &mut file.match_length);
        origin.apply("room", self.room, &mut file.room);
        origin.apply("spectators", self.spectators, &mut file.spectators);
        origin.apply("role", self.role, &mut file.role);
        origin.apply("inputs_per_second", self.inputs_per_second, &mut file.inputs_per_second);
        origin.apply("payload_bytes", self.payload_bytes, &mut file.payload_bytes);
        origin.apply("replay", self.replay, &mut file.replay);
        origin.apply("ca_file", self.ca_file, &mut file.ca_file);
        let sharing = self.players_per_connection;
        origin.apply("players_per_connection", sharing, &mut file.players_per_connection);
        origin.apply("players", self.players, &mut file.players);
        origin.apply("ramp", self.ramp, &mut file.ramp);
        origin.apply("duration", self.duration, &mut file.duration);
        origin.apply("mode", self.mode, &mut file.mode);
        origin.apply("network", self.network, &mut file.network);
        origin.apply("home", self.home, &mut file.home);
        origin.apply("transport", self.transport, &mut file.transport);
        origin.apply("login", self.login, &mut file.login);
        origin.apply("party", self.party, &mut file.party);
        origin.apply("shares", self.shares, &mut file.shares);
        origin.apply("stay", self.stay, &mut file.stay);
        origin.apply("seed", self.seed, &mut file.seed);
        file.idle |= self.idle;
        file.measure_servers |= self.measure_servers;
        file.come_back |= self.come_back;
        if !self.source_address.is_empty() {
            file.source_addresses = self.source_address;
        }
    }
}

/// `name` is the listener's key, and that of its token's file in a data folder.
fn guarded(
    origin: &Origin<'_>,
    name: &str,
    url: Option<Url>,
    token_file: Option<PathBuf>,
) -> Result<Option<Guarded>, Failure> {
    let key = format!("{name}_token_file");
    origin.require(url.is_some() || token_file.is_none(), &key, &format!("given with `{name}`"))?;
    let token_file = token_file.map_or_else(
        || format!("muster-data/{name}.token").into(),
        |path| origin.path(&key, &path),
    );
    Ok(url.map(|url| Guarded { url, token_file }))
}

pub(crate) fn read_trust(path: &Path) -> Result<Trust, InputError> {
    Trust::system_and(read_text(path)?.as_bytes()).map_err(|cause| InputError::in_file(path, cause))
}
