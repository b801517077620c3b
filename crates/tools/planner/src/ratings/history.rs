//! A file of past results: a row for each player of a match, or a row for each set of two teams.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use muster_files::{Column, CsvReader, InputError, Numbers, Row};
use muster_types::{Score, Timestamp};
use rustc_hash::FxHashMap;

use crate::dates::DateColumn;

/// This bounds the memory of a replay at a few gigabytes.
const MAX_SEATS: usize = 20_000_000;
const MAX_SEATS_OF_A_MATCH: usize = 1000;
/// As a studio id, a name has at most this many bytes.
const MAX_NAME_BYTES: usize = 256;
/// A time of this size is in milliseconds: from 1973, or else after the year 5000.
const FIRST_MILLIS: u64 = 100_000_000_000;
const LAST_MILLIS: u64 = 1000 * FIRST_MILLIS;
/// Databases export an empty value in these ways.
const NULLS: [&str; 3] = ["NULL", "null", "\\N"];
const PLAYER: &[&str] = &["player", "player_id"];

/// The matches of a file, in the order in which they were played.
#[derive(Debug, Default)]
pub struct History {
    pub(super) players: Names,
    pub(super) roles: Names,
    pub(super) matches: Vec<Match>,
    /// A misnamed column would otherwise change the ratings in silence.
    pub ignored_columns: Vec<String>,
    seats: usize,
}

#[derive(Debug, Default)]
pub(super) struct Match {
    pub(super) at: Timestamp,
    pub(super) teams: Vec<Team>,
    /// A set has these games, by the team that won each.
    pub(super) games: Option<Vec<usize>>,
    line: usize,
}

#[derive(Debug)]
pub(super) struct Team {
    name: Option<usize>,
    pub(super) rank: u32,
    pub(super) seats: Vec<Seat>,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Seat {
    pub(super) player: usize,
    pub(super) role: usize,
    pub(super) party: Option<usize>,
    pub(super) score: Option<Score>,
}

/// Numbers names in the order in which they first come.
#[derive(Debug, Default)]
pub(super) struct Names {
    pub(super) all: Vec<String>,
    numbers: FxHashMap<String, usize>,
}

impl Names {
    fn number(&mut self, name: &str) -> usize {
        self.numbers.get(name).copied().unwrap_or_else(|| {
            self.all.push(name.into());
            *self.numbers.entry(name.into()).or_insert(self.all.len() - 1)
        })
    }
}

/// The time of each match: all as seconds since 1970, or all as dates.
struct Times {
    column: Option<Column>,
    seconds: Vec<Duration>,
    dates: Option<DateColumn>,
}

impl Times {
    fn of(csv: &CsvReader) -> Result<Self, InputError> {
        let column = csv.optional_column(&["time", "time_unix", "date", "played_at"])?;
        Ok(Self { column, seconds: Vec::new(), dates: None })
    }

    fn push(&mut self, row: Row<'_>) -> Result<(), InputError> {
        let Some(column) = self.column else { return Ok(()) };
        match row.integer::<u64>(column) {
            Ok(seconds @ ..FIRST_MILLIS) if self.dates.is_none() => {
                self.seconds.push(Duration::from_secs(seconds))
            }
            Ok(millis @ ..LAST_MILLIS) if self.dates.is_none() => {
                self.seconds.push(Duration::from_millis(millis))
            }
            _ if self.seconds.is_empty() => {
                let pushed = self.dates.get_or_insert_with(DateColumn::new).push(row.text(column)?);
                pushed.map_err(|cause| {
                    row.cell_error(column, format_args!("{cause}, or as seconds since 1970"))
                })?;
            }
            _ => return Err(row.cell_error(column, "the times before it are seconds since 1970")),
        }
        Ok(())
    }
}

impl History {
    pub fn read(path: &Path) -> Result<Self, InputError> {
        let (mut csv, _) = CsvReader::open(path, [&["player", "player_id", "a1"]])?;
        let (mut history, mut times) = (Self::default(), Times::of(&csv)?);
        let used = match csv.optional_column(PLAYER)? {
            Some(player) => history.read_seats(&mut csv, player, &mut times),
            None => history.read_sets(&mut csv, &mut times),
        }?;
        let ignored = csv
            .columns()
            .filter(|(column, _)| !used.contains(column) && times.column != Some(*column));
        history.ignored_columns = ignored.map(|(_, name)| name.into()).collect();
        let times = times.dates.map_or(Ok(times.seconds), DateColumn::finish);
        for (own, time) in
            history.matches.iter_mut().zip(times.map_err(|cause| InputError::in_file(path, cause))?)
        {
            own.at = Timestamp(0) + time;
        }
        if history.matches.is_empty() {
            return Err(InputError::in_file(path, "the file has no results"));
        }
        for own in &history.matches {
            history.check(own).map_err(|cause| InputError::at_line(path, own.line, cause))?;
        }
        history.matches.sort_by_key(|own| own.at);
        Ok(history)
    }

    pub fn matches(&self) -> usize {
        self.matches.len()
    }

    fn check(&self, own: &Match) -> Result<(), String> {
        let mut seen = BTreeSet::new();
        let mut seats = own.teams.iter().flat_map(|team| &team.seats);
        if let Some(seat) = seats.find(|seat| !seen.insert(seat.player)) {
            return Err(format!("this match has player {:?} twice", self.players.all[seat.player]));
        }
        let manned = own.teams.iter().filter(|team| !team.seats.is_empty()).count();
        if manned < 2 { Err("this match has fewer than two teams".into()) } else { Ok(()) }
    }

    fn seat(&mut self, row: Row<'_>, player: Column, role: &str) -> Result<Seat, InputError> {
        self.seats += 1;
        match row.text(player)? {
            _ if self.seats > MAX_SEATS => {
                Err(row.error(format_args!("a file has at most {MAX_SEATS} seats")))
            }
            name if name.len() > MAX_NAME_BYTES => {
                Err(row.cell_error(player, format_args!("at most {MAX_NAME_BYTES} bytes")))
            }
            name => Ok(Seat {
                player: self.players.number(name),
                role: self.roles.number(role),
                party: None,
                score: None,
            }),
        }
    }

    /// Gives the columns that it has used.
    fn read_seats(
        &mut self,
        csv: &mut CsvReader,
        player: Column,
        times: &mut Times,
    ) -> Result<Vec<Column>, InputError> {
        let (id, rank) = (csv.column(&["match", "match_id"])?, csv.column(&["rank"])?);
        let [team, score, role, party] = ["team", "score", "role", "party"]
            .map(|name| csv.optional_column(&[name, &format!("{name}_id")]));
        let (team, score, role, party) = (team?, score?, role?, party?);
        csv.expect(Numbers::Decimal, score);
        let (mut ids, mut groups) = (Names::default(), Names::default());
        while let Some(row) = csv.next_row()? {
            let filled =
                |column| row.filled(column).filter(|&column| !NULLS.contains(&row.cell(column)));
            let text = |column| filled(column).map(|column| row.cell(column));
            let mut seat = self.seat(row, player, text(role).unwrap_or_default())?;
            seat.party = text(party).map(|name| groups.number(name));
            let read = |column| {
                row.number::<f64>(column)?.try_into().map_err(|cause| row.cell_error(column, cause))
            };
            seat.score = filled(score).map(read).transpose()?;

            let index = ids.number(row.text(id)?);
            if index == self.matches.len() {
                times.push(row)?;
                self.matches.push(Match { line: row.line(), ..Match::default() });
            }
            let teams = &mut self.matches[index].teams;
            if teams.iter().map(|own| own.seats.len()).sum::<usize>() == MAX_SEATS_OF_A_MATCH {
                return Err(row.cell_error(
                    id,
                    format_args!("a match has at most {MAX_SEATS_OF_A_MATCH} players"),
                ));
            }
            let name =
                team.map(|team| row.text(team).map(|name| groups.number(name))).transpose()?;
            let place = row.integer(rank)?;
            match teams.iter_mut().find(|own| name.is_some() && own.name == name) {
                // A column of wins and losses as 1 and 0 would be read upside down.
                _ if place == 0 => {
                    return Err(row.cell_error(rank, "the winner has rank 1, and the next 2"));
                }
                Some(own) if own.rank == place => own.seats.push(seat),
                Some(own) => {
                    return Err(
                        row.cell_error(rank, format_args!("a teammate has rank {}", own.rank))
                    );
                }
                None => teams.push(Team { name, rank: place, seats: vec![seat] }),
            }
        }
        Ok([id, rank, player]
            .into_iter()
            .chain([team, score, role, party].into_iter().flatten())
            .collect())
    }

    fn read_sets(
        &mut self,
        csv: &mut CsvReader,
        times: &mut Times,
    ) -> Result<Vec<Column>, InputError> {
        let places = |side| {
            let columns = (1..)
                .map_while(|seat| csv.optional_column(&[&format!("{side}{seat}")]).transpose());
            columns.collect::<Result<Vec<_>, _>>()
        };
        csv.column(&["b1"])?;
        let (sides, [a_wins, b_wins]) =
            ([places('a')?, places('b')?], [csv.column(&["a_wins"])?, csv.column(&["b_wins"])?]);
        while let Some(row) = csv.next_row()? {
            let wins: [u8; 2] = [row.integer(a_wins)?, row.integer(b_wins)?];
            let mut teams = Vec::new();
            for (side, places) in sides.iter().enumerate() {
                let seats = places
                    .iter()
                    .filter_map(|&place| row.filled(place))
                    .map(|place| self.seat(row, place, ""));
                teams.push(Team {
                    name: None,
                    rank: (wins[side] < wins[1 - side]).into(),
                    seats: seats.collect::<Result<_, _>>()?,
                });
            }
            // The file does not give the order of the games, so the sides take turns.
            let games = (0..wins[0].max(wins[1]))
                .flat_map(|game| (0..2).filter(move |&side| game < wins[side]));
            times.push(row)?;
            self.matches.push(Match {
                teams,
                games: Some(games.collect()),
                line: row.line(),
                ..Match::default()
            });
        }
        Ok([&sides.concat()[..], &[a_wins, b_wins]].concat())
    }
}
