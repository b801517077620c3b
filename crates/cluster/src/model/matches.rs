use std::time::Duration;

use bytes::Bytes;
use muster_game::{Ending, Seat, Setup, Team, Verdict};
use muster_mirror::MirrorId;
use muster_types::{
    GameName, Generation, MatchId, ModeName, PlayerId, Rating, ServerName, TicketId, Timestamp,
};
use serde::{Deserialize, Serialize};

use super::{Mirrors, Properties, Relay, SessionId, Whereabouts};

/// Everything that a mirror needs to host a match, and a client to play it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct MatchSpec {
    pub id: MatchId,
    pub mode: ModeName,
    pub game: GameName,
    pub map: Option<String>,
    pub seed: u64,
    pub teams: u16,
    pub seats: Vec<SeatSpec>,
    /// For each team, the places left for the studio's bots.
    pub bots: Vec<u32>,
    #[serde(rename = "slot_us", with = "super::micros")]
    pub slot: Duration,
    pub length_slots: u32,
    pub loading_slots: u32,
    pub properties: Properties,
    pub relay: Relay,
    pub mirrors: Mirrors,
    /// Rises with each change of the seats or the mirrors.
    pub revision: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SeatSpec {
    pub player: PlayerId,
    pub generation: Generation,
    pub server: ServerName,
    pub team: Team,
    pub ticket: TicketId,
    pub rating: Rating,
    pub role: Option<String>,
    pub properties: Properties,
    pub ticket_properties: Properties,
    /// It was added to the running match. These come last in a roster.
    pub backfilled: bool,
    pub whereabouts: Whereabouts,
}

impl SeatSpec {
    pub(crate) fn session(&self) -> SessionId {
        SessionId { player: self.player, generation: self.generation }
    }
}

impl MatchSpec {
    /// The same however many seats have been added since, so that every mirror starts alike.
    pub fn setup(&self) -> Setup {
        let seats =
            self.seats.iter().filter(|seat| !seat.backfilled).map(|seat| seat.team).collect();
        Setup::new(seats, self.teams, self.seed, self.length_slots)
    }

    pub(crate) fn slots_in(&self, duration: Duration) -> u32 {
        slots_in(duration, self.slot)
    }

    pub(crate) fn seats_on(&self, server: &ServerName) -> impl Iterator<Item = (Seat, &SeatSpec)> {
        Seat::all().zip(&self.seats).filter(move |(_, seat)| seat.server == *server)
    }
}

/// How many slots it takes to cover a duration.
pub(crate) fn slots_in(duration: Duration, slot: Duration) -> u32 {
    duration.as_micros().div_ceil(slot.as_micros().max(1)).try_into().unwrap_or(u32::MAX)
}

/// How a match came out, as one mirror saw it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MatchReport {
    pub id: MatchId,
    /// Set in a mirror's report, which counts only while that mirror has not been removed.
    pub mirror: Option<MirrorId>,
    pub verdict: Verdict,
    /// How many seats took part. Later ones were filled too late.
    pub seats: usize,
    pub leavers: Vec<Seat>,
    pub absentees: Vec<Seat>,
    pub statistics: Bytes,
    /// The synchronization delay at the end.
    pub delay: Duration,
}

impl MatchReport {
    pub fn aborted(id: MatchId) -> Self {
        let verdict = Verdict::unranked(Ending::Aborted);
        Self {
            id,
            mirror: None,
            delay: Duration::ZERO,
            verdict,
            seats: 0,
            leavers: Vec::new(),
            absentees: Vec::new(),
            statistics: Bytes::new(),
        }
    }
}

/// The one stored outcome of a match.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MatchResult {
    pub id: MatchId,
    pub mode: ModeName,
    pub verdict: Verdict,
    /// By seat.
    pub players: Vec<PlayerResult>,
    pub statistics: Bytes,
    pub migration: Migration,
    pub ended_at: Timestamp,
}

/// What moving players between servers did for a match, and what it cost them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Migration {
    /// The synchronization delay with every player where they were.
    #[serde(rename = "delay_before_us", with = "super::micros")]
    pub delay_before: Duration,
    #[serde(rename = "delay_after_us", with = "super::micros")]
    pub delay_after: Duration,
    pub moved: u32,
    #[serde(rename = "longest_pause_us", with = "super::micros")]
    pub longest_pause: Duration,
}

impl MatchResult {
    /// The result of a match before any rating has changed.
    pub(crate) fn unrated(spec: &MatchSpec, report: MatchReport, ended_at: Timestamp) -> Self {
        let MatchReport { id, verdict, seats, leavers, absentees, statistics, .. } = report;
        let player = |(seat, occupant): (Seat, &SeatSpec)| PlayerResult {
            player: occupant.player,
            team: occupant.team,
            outcome: match Outcome::of(&verdict.ranks, occupant.team) {
                Outcome::Void => Outcome::Void,
                _ if seat.index() >= seats || absentees.contains(&seat) => Outcome::Absent,
                _ if leavers.contains(&seat) => Outcome::Left,
                outcome => outcome,
            },
            before: occupant.rating,
            after: occupant.rating,
        };
        let players = Seat::all().zip(&spec.seats).map(player).collect();
        let migration = Migration::default();
        Self { id, mode: spec.mode.clone(), verdict, players, statistics, migration, ended_at }
    }

    /// What players are told of a match that the store does not know, as after a restored backup.
    pub(crate) fn lost(spec: &MatchSpec) -> Self {
        Self::unrated(spec, MatchReport::aborted(spec.id), Timestamp::default())
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PlayerResult {
    pub player: PlayerId,
    pub team: Team,
    pub outcome: Outcome,
    pub before: Rating,
    pub after: Rating,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Win,
    Loss,
    Draw,
    Left,
    /// The player never came in, or their server failed them.
    Absent,
    /// The match has no ranks. A later release's outcome is read as this too.
    #[serde(other)]
    Void,
}

impl Outcome {
    /// Whether it goes into the player's rating.
    pub fn counts(self) -> bool {
        !matches!(self, Self::Absent | Self::Void)
    }

    fn of(ranks: &[u32], team: Team) -> Self {
        let Some(rank) = ranks.get(team.index()) else { return Self::Void };
        match ranks.iter().filter(|&other| other <= rank).count() {
            _ if ranks.iter().any(|other| other < rank) => Self::Loss,
            1 => Self::Win,
            _ => Self::Draw,
        }
    }
}
