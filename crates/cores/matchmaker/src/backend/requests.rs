//! What the backend asks, as checked types.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use muster_game::{Ending, Seat, Team, Verdict};
use muster_model::{MatchReport, PlayerOptions, PropertyMap, Refusal, Search};
use muster_rating::PoolRating;
use muster_records::judging::Scoresheet;
use muster_records::{DELETED_PLAYER, PlayerRecord, Store, StoreResult};
use muster_types::{MatchId, ModeName, PlayerId, PoolName, Rating, Score};

/// One request may name at most this many tickets or ratings.
pub const MAX_BATCH: usize = 1000;
pub(crate) const MAX_STATISTICS_BYTES: usize = 64 * 1024;
const MAX_NAME_BYTES: usize = 128;
const MAX_PARTY: usize = 100;
const MAX_BLOCKED: usize = 64;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum PlayerRef {
    /// This is the subject of the player's studio identity.
    Studio(String),
    Id(PlayerId),
}

impl PlayerRef {
    pub(crate) fn names(&self, player: PlayerId, studio_id: Option<&String>) -> bool {
        match self {
            Self::Id(id) => *id == player,
            Self::Studio(subject) => studio_id == Some(subject),
        }
    }

    pub(crate) fn has_no_seat(&self) -> Refusal {
        Refusal::Invalid(format!("player {self} has no seat in this match"))
    }
}

impl fmt::Display for PlayerRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Studio(subject) => write!(f, "{subject:?}"),
            Self::Id(id) => id.fmt(f),
        }
    }
}

/// The authority behind a call about a match.
#[derive(Clone)]
pub enum Access {
    /// The driver has seen the backend token.
    Backend,
    /// The caller claims that this is the match's credential.
    Credential(String),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TicketRequest {
    /// This is the backend's own id.
    pub name: Arc<str>,
    /// Equal requests have equal fingerprints.
    pub fingerprint: u64,
    pub players: Vec<Entrant>,
    pub search: Search,
    /// A player whom the request creates is a test account.
    pub is_test: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entrant {
    pub player: PlayerRef,
    /// Matching uses this instead of the stored rating.
    pub rating: Option<Rating>,
    /// Its block list is made from `blocked`.
    pub options: PlayerOptions,
    pub blocked: Vec<PlayerRef>,
}

impl TicketRequest {
    pub(crate) fn check_bounds(&self) -> Result<(), Refusal> {
        let require = |holds: bool, cause: fmt::Arguments<'_>| {
            holds.then_some(()).ok_or_else(|| Refusal::Invalid(cause.to_string()))
        };
        let (name, players) = (self.name.len(), self.players.len());
        require(
            (1..=MAX_NAME_BYTES).contains(&name),
            format_args!("studio_ticket_id: 1 to {MAX_NAME_BYTES} bytes"),
        )?;
        require((1..=MAX_PARTY).contains(&players), format_args!("players: 1 to {MAX_PARTY}"))?;
        for entrant in &self.players {
            let blocked = entrant.blocked.len();
            require(blocked <= MAX_BLOCKED, format_args!("blocked: at most {MAX_BLOCKED}"))?;
            entrant.options.check_bounds()?;
        }
        self.search.check_bounds()
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MatchRequest {
    pub mode: ModeName,
    pub teams: Vec<GivenTeam>,
    pub map: Option<String>,
    pub properties: PropertyMap,
    pub is_rated: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GivenTeam {
    /// A team without players has none.
    pub ticket: Option<TicketRequest>,
    pub bots: u32,
}

impl MatchRequest {
    pub(crate) fn tickets(&self) -> impl Iterator<Item = (Team, &TicketRequest)> {
        let teams = (0..=u16::MAX).map(Team).zip(&self.teams);
        teams.filter_map(|(team, given)| Some((team, given.ticket.as_ref()?)))
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CheckAnswer {
    pub id: MatchId,
    pub accept: bool,
    /// `None` stands for all the ticket's players.
    pub player: Option<PlayerRef>,
}

/// How a match came out, according to the backend or the match's dedicated server.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Report {
    pub id: MatchId,
    pub verdict: Verdict,
    /// The reporter knows of this many seats, if it says.
    pub seats: Option<usize>,
    pub leavers: Vec<PlayerRef>,
    pub absentees: Vec<PlayerRef>,
    pub no_shows: Vec<PlayerRef>,
    pub scores: Vec<(PlayerRef, Score)>,
    pub statistics: Bytes,
}

impl Report {
    /// A faulty report is refused, so that it can be mended and sent again.
    pub(crate) fn resolve(
        self,
        sheet: &Scoresheet,
        players: &[PlayerId],
        studio_ids: &[Option<String>],
    ) -> Result<MatchReport, Refusal> {
        let Self { id, verdict, seats, leavers, absentees, no_shows, scores, statistics } = self;
        let is_rated =
            !matches!(verdict.ending, Ending::Disputed | Ending::Abandoned | Ending::Aborted);
        let ranks = if is_rated { sheet.teams() } else { 0 };
        if verdict.ranks.len() != ranks {
            return Err(Refusal::Invalid(format!("ranks: this match and ending need {ranks}")));
        }
        if statistics.len() > MAX_STATISTICS_BYTES {
            let cause = format!("statistics: at most {MAX_STATISTICS_BYTES} bytes");
            return Err(Refusal::Invalid(cause));
        }
        let (first, all) = (sheet.founders(), players.len());
        let seats = seats.unwrap_or(all);
        if !(first..=all).contains(&seats) {
            return Err(Refusal::Invalid(format!(
                "known_seats: this match has had {first} to {all}"
            )));
        }
        let seat_of = |name: &PlayerRef| {
            let mut roster = Seat::all().zip(players.iter().zip(studio_ids));
            match roster.find(|(_, (player, studio_id))| name.names(**player, studio_id.as_ref())) {
                Some((seat, _)) => Some(Ok(seat)),
                // A late report may name a player who has been deleted since.
                None if players.contains(&DELETED_PLAYER) => None,
                None => Some(Err(name.has_no_seat())),
            }
        };
        let seats_of =
            |names: &[PlayerRef]| names.iter().filter_map(seat_of).collect::<Result<_, _>>();
        let mut by_seat = BTreeMap::new();
        for (name, score) in &scores {
            if seat_of(name).transpose()?.is_some_and(|seat| by_seat.insert(seat, *score).is_some())
            {
                return Err(Refusal::Invalid(format!("scores: player {name} has two")));
            }
        }
        Ok(MatchReport {
            scores: by_seat,
            verdict,
            seats,
            leavers: seats_of(&leavers)?,
            absentees: seats_of(&absentees)?,
            no_shows: seats_of(&no_shows)?,
            statistics,
            ..MatchReport::aborted(id)
        })
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Import {
    pub player: PlayerRef,
    pub pool: PoolName,
    pub rating: PoolRating,
    /// A rating that a match has changed since its last import stays.
    pub keeps_played: bool,
}

/// A change that logs a player out everywhere. It gives the record that names their session.
pub trait AccountChange:
    Fn(&mut dyn Store, PlayerId) -> StoreResult<Result<PlayerRecord, Refusal>> + Send + 'static
{
}

impl<F> AccountChange for F where
    F: Fn(&mut dyn Store, PlayerId) -> StoreResult<Result<PlayerRecord, Refusal>> + Send + 'static
{
}
