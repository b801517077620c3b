//! Reads one page of a leaderboard, for a player or for the backend.

use std::collections::BTreeMap;

use muster_messages::v1;
use muster_model::Refusal;
use muster_model::wire::{invalid, parse};
use muster_rating::{Ladder, Points, Season};
use muster_types::{PlayerId, PoolName};

use crate::profile::rank;
use crate::{Board, Listed, Place, PlayerRecord, Seasons, Store, StoreResult, Stretch};

const DEFAULT_PAGE: usize = 20;
const MAX_PAGE: usize = 100;
/// A page among more would take PostgreSQL over 10 ms.
pub const MAX_AMONG: usize = 250;

#[derive(Debug, Clone)]
pub struct Query {
    pool: PoolName,
    /// Without one, it is the present.
    season: Option<Season>,
    size: usize,
    turn: Option<Turn>,
    pub around: Option<PlayerId>,
    pub among: Option<Vec<PlayerId>>,
}

/// A page token says on which side of a place the page lies. It names its season, which may end meanwhile.
#[derive(Debug, Clone, Copy)]
enum Turn {
    Below(Place),
    Above(Place),
}

pub struct Page {
    pub leaderboard: v1::Leaderboard,
    /// Each entry has one, which may be empty.
    pub studio_ids: Vec<String>,
}

/// Checks the number of players among whom a page is asked for.
pub fn few_enough<T>(field: &str, players: Vec<T>) -> Result<Vec<T>, Refusal> {
    let fits = players.len() <= MAX_AMONG;
    fits.then_some(players).ok_or_else(|| invalid(field, format_args!("at most {MAX_AMONG}")))
}

impl Query {
    pub fn new(pool: &str, season: u32, page_size: u32, page_token: &str) -> Result<Self, Refusal> {
        let token = Some(page_token).filter(|token| !token.is_empty());
        let token = token
            .map(|token| {
                read_token(token).ok_or_else(|| invalid("page_token", "it is none of ours"))
            })
            .transpose()?;
        Ok(Self {
            pool: parse("pool", if pool.is_empty() { "default" } else { pool })?,
            season: token.map(|(season, _)| season).or((season > 0).then_some(Season(season))),
            size: if page_size == 0 { DEFAULT_PAGE } else { MAX_PAGE.min(page_size as usize) },
            turn: token.map(|(_, turn)| turn),
            around: None,
            among: None,
        })
    }

    pub fn read(
        &self,
        store: &mut dyn Store,
        ladder: &Ladder,
    ) -> StoreResult<Result<Page, Refusal>> {
        let seasons = Seasons::read(store)?;
        let present = seasons.moment(store.now()).season;
        let board = Board { pool: self.pool.clone(), season: self.season.unwrap_or(present) };
        if board.season > present {
            return Ok(Err(Refusal::no_such("season")));
        }
        let (entries, [has_previous, has_next]) = self.entries(store, &board)?;
        let [best, worst] = [entries.first(), entries.last()].map(|entry| entry.map(Listed::place));
        let points = |place: Option<Place>| place.unwrap_or(Place::TOP).points;
        let counts = store.head_counts(&board, points(worst)..=points(best))?;
        let mut ahead = counts.above;
        let position = |(&points, &players): (&Points, &u64)| {
            ahead += players;
            (points, ahead - players + 1)
        };
        let positions = BTreeMap::from_iter(counts.within.iter().rev().map(position));
        let players = store.players(&Vec::from_iter(entries.iter().map(|listed| listed.player)))?;
        let names = |record: Option<PlayerRecord>| {
            let PlayerRecord { display_name, studio_id, .. } = record.unwrap_or_default();
            (display_name.text.unwrap_or_default(), studio_id.unwrap_or_default())
        };
        let (display_names, studio_ids): (Vec<_>, _) = players.into_iter().map(names).unzip();
        let entry = |(listed, display_name): (&Listed, String)| v1::LeaderboardEntry {
            // A result may have moved the player between the two reads.
            position: positions
                .range(..=listed.standing.points)
                .next_back()
                .map_or(ahead + 1, |(_, &own)| own),
            player_id: listed.player.to_string(),
            display_name,
            rank: Some(rank(&listed.standing, ladder)),
        };
        let token = |turn: Option<Turn>| {
            turn.map(|turn| write_token(board.season, turn)).unwrap_or_default()
        };
        let tier = |tier: &muster_rating::Tier| v1::Tier {
            name: tier.name.clone(),
            from_points: tier.from.0.into(),
        };
        let leaderboard = v1::Leaderboard {
            pool: board.pool.to_string(),
            season: board.season.0,
            season_ends_at_ms: seasons.end_of(board.season).map(|end| end.0),
            players: counts.total,
            entries: entries.iter().zip(display_names).map(entry).collect(),
            next_page_token: token(worst.filter(|_| has_next).map(Turn::Below)),
            previous_page_token: token(best.filter(|_| has_previous).map(Turn::Above)),
            tiers: ladder.tiers.iter().map(tier).collect(),
        };
        Ok(Ok(Page { leaderboard, studio_ids }))
    }

    /// Gives the page's entries, and says whether there are more above it and below it.
    fn entries(
        &self,
        store: &mut dyn Store,
        board: &Board,
    ) -> StoreResult<(Vec<Listed>, [bool; 2])> {
        let mut read = |stretch| store.standings(board, &stretch);
        let around = self.around.filter(|_| self.turn.is_none());
        let more = self.size + 1;
        let mut near = match (&self.among, self.turn, around) {
            (Some(players), ..) => read(Stretch::Of(players.clone()))?,
            (None, Some(Turn::Above(place)), _) => read(Stretch::Above(place, more))?,
            (None, Some(Turn::Below(place)), _) => read(Stretch::Below(place, more))?,
            (None, None, _) => match around
                .map(|player| read(Stretch::Of(vec![player])))
                .transpose()?
                .and_then(|mut own| own.pop())
            {
                Some(own) => [
                    read(Stretch::Above(own.place(), more))?,
                    vec![own.clone()],
                    read(Stretch::Below(own.place(), more))?,
                ]
                .concat(),
                None => read(Stretch::Below(Place::TOP, more))?,
            },
        };
        let (start, end) = match self.turn {
            Some(Turn::Below(place)) => {
                let start = near.partition_point(|entry| entry.place() >= place);
                (start, near.len().min(start + self.size))
            }
            Some(Turn::Above(place)) => {
                let end = near.partition_point(|entry| entry.place() > place);
                (end.saturating_sub(self.size), end)
            }
            None => {
                let middle =
                    near.iter().position(|entry| Some(entry.player) == around).unwrap_or(0);
                let end = near.len().min(middle.saturating_sub(self.size / 2) + self.size);
                (end.saturating_sub(self.size), end)
            }
        };
        let has_previous = start > 0 || matches!(self.turn, Some(Turn::Below(_)));
        let has_next = end < near.len() || matches!(self.turn, Some(Turn::Above(_)));
        Ok((near.drain(start..end).collect(), [has_previous, has_next]))
    }
}

fn write_token(season: Season, turn: Turn) -> String {
    let (side, Place { points, player }) = match turn {
        Turn::Below(place) => ("below", place),
        Turn::Above(place) => ("above", place),
    };
    format!("{}.{side}.{}.{player}", season.0, points.0)
}

fn read_token(token: &str) -> Option<(Season, Turn)> {
    let [season, side, points, player] = Vec::from_iter(token.splitn(4, '.')).try_into().ok()?;
    let place = Place { points: Points(points.parse().ok()?), player: player.parse().ok()? };
    let turn = match side {
        "below" => Turn::Below(place),
        "above" => Turn::Above(place),
        _ => return None,
    };
    Some((Season(season.parse().ok()?), turn))
}
