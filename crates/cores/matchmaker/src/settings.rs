use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use muster_matching::{Pool, Rules};
use muster_model::wire::invalid;
use muster_model::{LatePolicy, PropertyMap, Refusal, Relay, SyncMode, Timing, slots_in};
use muster_placement::{Placer, Policy};
use muster_rating::Ladder;
use muster_records::MatchTerms;
use muster_types::{GameName, ModeName, Rating};
use rand::Rng;
use rand::seq::IndexedRandom;
use serde::Deserialize;

use crate::dedicated::Dedicated;
use crate::plan::Origin;

const RATED_SPECTATOR_DELAY: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, PartialEq)]
pub struct Settings {
    pub modes: BTreeMap<ModeName, Mode>,
    /// A player starts each pool with this rating.
    pub initial_rating: Rating,
    pub ladder: Ladder,
    pub pass_interval: Duration,
    pub invitation_lifetime: Duration,
    pub code_lifetime: Duration,
    /// Results are kept this long.
    pub history_retention: Duration,
    pub feed_retention: Duration,
    /// The backend may leave a ticket alone for this long, and an ended one is kept as long.
    pub ticket_idle_limit: Duration,
    /// A new leader waits this long for a match whose servers are all silent: one may have a result.
    pub result_grace: Duration,
    pub timing: Timing,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            modes: BTreeMap::new(),
            initial_rating: Rating::INITIAL,
            ladder: Ladder::default(),
            pass_interval: Duration::from_millis(250),
            invitation_lifetime: Duration::from_mins(1),
            code_lifetime: Duration::from_mins(10),
            history_retention: Duration::from_hours(90 * 24),
            feed_retention: Duration::from_hours(24),
            ticket_idle_limit: Duration::from_mins(2),
            result_grace: Duration::from_mins(1),
            timing: Timing::default(),
        }
    }
}

impl Settings {
    /// Tells each mode's rules in which regions it has allocators.
    pub(crate) fn completed(mut self) -> Arc<Self> {
        for Mode { matching, dedicated, .. } in self.modes.values_mut() {
            matching.regions =
                dedicated.iter().flat_map(|own| own.regions.keys().cloned()).collect();
        }
        self.into()
    }

    pub(crate) fn enabled_rules(&self) -> impl Iterator<Item = (&ModeName, &Rules)> {
        self.modes
            .iter()
            .filter(|(_, mode)| mode.enabled)
            .map(|(name, mode)| (name, &mode.matching))
    }

    pub(crate) fn empty_pool(&self, seed: u64) -> Pool {
        let rules = self.enabled_rules().map(|(name, rules)| (name.clone(), rules.clone()));
        Pool::new(rules).expect("the modes were validated with the configuration").with_seed(seed)
    }

    pub(crate) fn enabled_mode(&self, name: &ModeName) -> Result<&Mode, Refusal> {
        let mode = self.modes.get(name).filter(|mode| mode.enabled);
        mode.ok_or_else(|| muster_matching::Refusal::UnknownMode(name.clone()).into())
    }

    pub(crate) fn mode_with_rooms(&self, name: &ModeName) -> Result<&Mode, Refusal> {
        Some(self.enabled_mode(name)?)
            .filter(|mode| mode.rooms)
            .ok_or_else(|| Refusal::needs_key("rooms"))
    }

    /// Says whether a mode runs on Muster's game servers.
    pub(crate) fn needs_sessions(&self, mode: &ModeName) -> bool {
        self.modes.get(mode).is_some_and(Mode::is_hosted)
    }

    /// A party can grow for as long as some mode would take it.
    pub(crate) fn largest_party(&self) -> usize {
        self.enabled_rules().map(|(_, rules)| rules.largest_party()).max().unwrap_or(1)
    }
}

/// A kind of match that players can search for.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mode {
    /// A disabled mode cannot be searched for.
    pub enabled: bool,
    pub game: GameName,
    #[serde(with = "humantime_serde")]
    pub match_length: Duration,
    #[serde(with = "humantime_serde")]
    pub slot: Duration,
    /// Play starts after this long even if someone has not loaded, or ends if a whole team has not.
    #[serde(with = "humantime_serde")]
    pub loading_limit: Duration,
    /// Players have this long to accept a match. Without it, they are not asked.
    #[serde(with = "humantime_serde")]
    pub ready_check_timeout: Option<Duration>,
    /// A player who fails a ready check, or never loads, may not search for this long.
    #[serde(with = "humantime_serde")]
    pub dodge_penalty: Duration,
    /// This decides what players are sent, and when.
    pub sync: SyncMode,
    /// This decides what becomes of a late input.
    pub late_events: LatePolicy,
    /// A rollback goes at most this far back.
    #[serde(with = "humantime_serde")]
    pub rollback_window: Duration,
    /// Near players' inputs are held back at most this long, to be even with far players'.
    #[serde(with = "humantime_serde")]
    pub max_input_delay: Duration,
    /// Under `timed`, a player of full demand is updated this often.
    #[serde(with = "humantime_serde")]
    pub timed_interval: Duration,
    /// This decides whether a match's players move between servers.
    pub placement: Policy,
    /// Under `auto`, moving one player must save this much synchronization delay.
    #[serde(with = "humantime_serde")]
    pub move_cost: Duration,
    /// A place in a match outlives its player's session by this long.
    #[serde(with = "humantime_serde")]
    pub rejoin_window: Duration,
    /// If set, only the backend decides a match, and has this long after play to do so.
    #[serde(with = "humantime_serde")]
    pub backend_result_timeout: Option<Duration>,
    /// Players may open rooms, and agree on rematches.
    pub rooms: bool,
    /// At most this many may watch one match.
    pub spectators: usize,
    /// Spectators are this far behind. The default is 30 s in a rated match, and else none.
    #[serde(with = "humantime_serde")]
    pub spectator_delay: Option<Duration>,
    /// If set, each match's log is kept for at least this long.
    #[serde(with = "humantime_serde")]
    pub log_retention: Option<Duration>,
    /// Each match's players see these as properties set by the backend.
    pub properties: PropertyMap,
    pub matching: Rules,
    /// This is set if the mode's matches run on the studio's own servers.
    pub dedicated: Option<Dedicated>,
}

impl Default for Mode {
    fn default() -> Self {
        let Relay { sync, late_events, rollback_window, max_input_delay, timed_interval, .. } =
            Relay::default();
        let Placer { policy: placement, move_cost } = Placer::default();
        Self {
            enabled: true,
            game: GameName::from_static("passthrough"),
            match_length: Duration::from_mins(5),
            slot: Duration::from_millis(50),
            loading_limit: Duration::from_secs(30),
            ready_check_timeout: None,
            dodge_penalty: Duration::from_mins(1),
            sync,
            late_events,
            rollback_window,
            max_input_delay,
            timed_interval,
            placement,
            move_cost,
            rejoin_window: Duration::from_mins(1),
            backend_result_timeout: None,
            rooms: true,
            spectators: 0,
            spectator_delay: None,
            log_retention: None,
            properties: PropertyMap::default(),
            matching: Rules::default(),
            dedicated: None,
        }
    }
}

impl Mode {
    /// Says whether Muster's game servers run its matches.
    pub fn is_hosted(&self) -> bool {
        self.enabled && self.dedicated.is_none()
    }

    /// Gives the map that is asked for, or else any of the mode's.
    pub(crate) fn choose_map(
        &self,
        asked: Option<String>,
        rng: &mut impl Rng,
    ) -> Result<Option<String>, Refusal> {
        match asked {
            Some(map) if !self.matching.maps.contains(&map) => {
                Err(invalid("map", "is not one of the mode's"))
            }
            asked => Ok(asked.or_else(|| self.matching.maps.choose(rng).cloned())),
        }
    }

    pub(crate) fn terms(&self, origin: Origin) -> MatchTerms {
        let is_among_friends = origin == Origin::Friends { has_strangers: false };
        MatchTerms {
            pool: self.matching.rating_pool().filter(|_| origin.may_be_rated()).cloned(),
            model: self.matching.model,
            rejoin_window: self.rejoin_window,
            dodge_penalty: if is_among_friends { Duration::ZERO } else { self.dodge_penalty },
            backend_result_timeout: self.backend_result_timeout.unwrap_or_default(),
            log_retention: self.log_lifetime().unwrap_or_default(),
            spectators: self.spectators,
        }
    }

    /// A backend that decides results gets the log to judge from.
    fn log_lifetime(&self) -> Option<Duration> {
        self.log_retention.max(self.backend_result_timeout)
    }

    pub(crate) fn slots_in(&self, duration: Duration) -> u32 {
        slots_in(duration, self.slot)
    }

    pub(crate) fn relay(&self, is_rated: bool) -> Relay {
        let Self { sync, late_events, rollback_window, max_input_delay, timed_interval, .. } =
            *self;
        let delay =
            self.spectator_delay.or(is_rated.then_some(RATED_SPECTATOR_DELAY)).unwrap_or_default();
        let spectator_delay = (self.spectators > 0).then(|| self.slots_in(delay));
        let keeps_log = self.log_lifetime().is_some();
        Relay {
            sync,
            late_events,
            rollback_window,
            max_input_delay,
            timed_interval,
            spectator_delay,
            keeps_log,
        }
    }
}
