//! The rules that an operator sets for one mode.

mod limit;
mod team_list;
mod validate;

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use muster_rating::RatingModel;
use muster_types::{PoolName, RegionName};
use serde::{Deserialize, Serialize};

pub use self::limit::Limit;
pub(crate) use self::limit::{SLACK, check_bounds};
pub use self::team_list::{NamedTeam, TeamList};
pub use self::validate::InvalidRules;
use crate::conditions::{Condition, Declared, RoundTripLimit};
use crate::entry::lesser;
use crate::regions::ExtraRoundTrip;

/// The rules by which one mode's matches are made. Windows are in rating points.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    pub teams: TeamList,
    /// A list of teams has its own sizes.
    pub team_size: usize,
    /// No larger party may queue. The default is a whole team.
    pub max_party: Option<usize>,
    /// No party may queue whose highest rating is further than this from its lowest.
    pub max_party_spread: Option<f64>,
    pub strategy: Strategy,

    /// The window of a ticket that has just arrived.
    pub window: f64,
    /// A window grows this much in a second.
    pub widen: f64,
    pub max_window: f64,
    /// A player may ask for no narrower maximum than this. The default is `window`.
    pub narrowest_window: Option<f64>,
    /// Under `balanced`, a ticket passes over legal matches for at most this long in the hope of a
    /// closer one. Less gives shorter waits, and more gives closer matches.
    #[serde(with = "humantime_serde")]
    pub patience: Duration,
    /// Under `two-stage`, this says how long a merged group counts as having waited.
    pub wait_clock: WaitClock,

    /// An unrated mode neither reads nor changes ratings. By default a mode of several teams is rated.
    pub rated: Option<bool>,
    pub pool: PoolName,
    pub model: RatingModel,

    /// A match is played on one of these maps that all its tickets accept.
    pub maps: Vec<String>,
    /// These attributes must be the same for all tickets of a match.
    pub equal: Vec<String>,
    /// All tickets of a match must share a value of each of these attributes.
    pub overlap: Vec<String>,
    /// The seats of each role in one team.
    pub roles: BTreeMap<String, usize>,
    /// A party that fills a team plays only against other such parties.
    pub premade_only_against_premade: bool,
    /// If set, tickets' block lists are honoured.
    pub honour_blocks: bool,
    /// If set, a running match may ask for players.
    pub backfill: bool,
    pub round_trip: Option<RoundTripLimit>,
    pub extra_round_trip: ExtraRoundTrip,
    /// If the mode has servers only in some regions, these are they.
    #[serde(skip)]
    pub regions: Vec<RegionName>,
    pub short_handed: Option<ShortHanded>,
    #[serde(with = "humantime_serde")]
    pub timeout: Option<Duration>,

    /// The `rules` can read these attributes of each player.
    pub attributes: Vec<Declared>,
    pub rules: Vec<Condition>,
    pub relax_by: RelaxBy,
    /// Teams are evened out by this attribute, in place of the rating.
    pub balance: Option<String>,
}

/// The ticket of a match by whose wait the limits take their steps.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RelaxBy {
    #[default]
    Oldest,
    Newest,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            teams: TeamList::Alike(2),
            team_size: 5,
            max_party: None,
            max_party_spread: None,
            strategy: Strategy::default(),
            window: 100.0,
            widen: 10.0,
            max_window: 400.0,
            narrowest_window: None,
            patience: Duration::from_secs(90),
            wait_clock: WaitClock::default(),
            rated: None,
            pool: PoolName::from_static("default"),
            model: RatingModel::default(),
            maps: Vec::new(),
            equal: Vec::new(),
            overlap: Vec::new(),
            roles: BTreeMap::new(),
            premade_only_against_premade: false,
            honour_blocks: false,
            backfill: false,
            round_trip: None,
            extra_round_trip: ExtraRoundTrip::default(),
            regions: Vec::new(),
            short_handed: None,
            timeout: None,
            attributes: Vec::new(),
            rules: Vec::new(),
            relax_by: RelaxBy::default(),
            balance: None,
        }
    }
}

impl Rules {
    pub(crate) fn named_teams(&self) -> &[NamedTeam] {
        match &self.teams {
            TeamList::Alike(_) => &[],
            TeamList::Named(teams) => teams,
        }
    }

    pub fn team_count(&self) -> usize {
        match &self.teams {
            TeamList::Alike(count) => *count,
            TeamList::Named(teams) => {
                teams.iter().map(|own| own.count).fold(0, usize::saturating_add)
            }
        }
    }

    /// Gives the names of a match's teams in order. Several of one name, or of none, are numbered.
    pub fn team_names(&self) -> Vec<String> {
        let copies = |name: &str, count| match count {
            1 => vec![name.to_owned()],
            _ => (1..=count).map(|number| format!("{name}_{number}")).collect(),
        };
        match &self.teams {
            TeamList::Alike(count) => copies("team", *count),
            TeamList::Named(teams) => {
                teams.iter().flat_map(|own| copies(&own.name, own.count)).collect()
            }
        }
    }

    /// Gives the greatest size of each of a match's teams.
    pub fn team_sizes(&self) -> Vec<usize> {
        match &self.teams {
            TeamList::Alike(count) => vec![self.team_size; *count],
            TeamList::Named(teams) => {
                teams.iter().flat_map(|own| vec![own.largest(); own.count]).collect()
            }
        }
    }

    /// Returns the number of players in a full match.
    pub fn seats(&self) -> usize {
        match &self.teams {
            TeamList::Alike(count) => count * self.team_size,
            TeamList::Named(teams) => teams.iter().map(|own| own.count * own.largest()).sum(),
        }
    }

    fn largest_team(&self) -> usize {
        self.named_teams().iter().map(NamedTeam::largest).max().unwrap_or(self.team_size)
    }

    /// Says whether a party of this size keeps to its own kind.
    pub(crate) fn is_premade(&self, size: usize) -> bool {
        self.premade_only_against_premade && size == self.team_size
    }

    pub fn largest_party(&self) -> usize {
        self.max_party.unwrap_or_else(|| self.largest_team())
    }

    pub(crate) fn is_rated(&self) -> bool {
        self.rated.unwrap_or_else(|| self.team_count() > 1)
    }

    pub(crate) fn is_rated_duel(&self) -> bool {
        self.is_rated() && self.team_count() == 2 && self.seats() == 2
    }

    /// Returns the pool whose ratings this mode reads and changes, unless it is unrated.
    pub fn rating_pool(&self) -> Option<&PoolName> {
        self.is_rated().then_some(&self.pool)
    }

    /// Says whether tickets need their players' [traits](crate::PlayerTraits).
    pub fn reads_players(&self) -> bool {
        !self.attributes.is_empty() || !self.rules.is_empty()
    }

    /// Says whether the mode is beyond the search for full teams that are alike.
    pub(crate) fn needs_general_search(&self) -> bool {
        !matches!(self.teams, TeamList::Alike(2..))
            || !self.rules.is_empty()
            || self.balance.is_some()
    }

    /// Gives the wait after which no window and no limit on round trips widens, or at most a day.
    pub(crate) fn widest_after(&self) -> Duration {
        let window = self.is_rated().then(|| (self.max_window - self.window) / self.widen);
        let round_trip =
            self.round_trip.map(|own| (own.max - own.limit).div_duration_f64(own.widen));
        let seconds = window.into_iter().chain(round_trip).filter(|seconds| seconds.is_finite());
        Duration::from_secs_f64(seconds.fold(0.0, f64::max).min(86_400.0).ceil())
    }

    pub(crate) fn window_after(&self, waited: Duration) -> f64 {
        self.window_after_seconds(waited.as_secs_f64())
    }

    pub(crate) fn window_after_seconds(&self, seconds: f64) -> f64 {
        lesser(self.max_window, self.window + self.widen * seconds)
    }

    /// Says whether every limit has stopped widening after this wait.
    pub(crate) fn is_widest_after(&self, waited: Duration) -> bool {
        (self.widen == 0.0 || self.window_after(waited) == self.max_window)
            && self
                .round_trip
                .is_none_or(|limit| limit.widen.is_zero() || limit.after(waited) == limit.max)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Strategy {
    /// This picks a whole match at once, and splits it into the most even teams.
    #[default]
    Balanced,
    /// This merges parties into teams, and then pairs the teams.
    TwoStage,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("a strategy is `balanced` or `two-stage`")]
pub struct UnknownStrategy;

impl FromStr for Strategy {
    type Err = UnknownStrategy;

    fn from_str(text: &str) -> Result<Self, UnknownStrategy> {
        let mut all = [Self::Balanced, Self::TwoStage].into_iter();
        all.find(|strategy| strategy.to_string() == text).ok_or(UnknownStrategy)
    }
}

impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Balanced => "balanced",
            Self::TwoStage => "two-stage",
        })
    }
}

/// The wait of a group that `two-stage` has just merged.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WaitClock {
    /// The wait starts again from zero.
    #[default]
    Reset,
    /// The group takes its oldest ticket's wait.
    Oldest,
    /// The group takes the mean of its players' waits.
    Mean,
}

/// Lets a match start with empty seats once one of its tickets has waited long enough.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ShortHanded {
    #[serde(with = "humantime_serde")]
    pub after: Duration,
    pub min_players: usize,
    /// This marks the empty seats for bots. Without bots, teams differ by at most one player.
    #[serde(default)]
    pub bots: bool,
}
