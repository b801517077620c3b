//! Runs the admission rules alone on a list of players: nobody gives up, moves or is refused.

use std::collections::hash_map::Entry;
use std::io;
use std::path::Path;
use std::time::Duration;

use muster_admission::{Assignment, Band, NoServerFits, Settings, validate_bands};
use muster_files::{Column, CsvReader, CsvWriter, InputError, Numbers, Row};
use muster_types::{Demand, ServerName, Time};
use muster_workload::Arrival;
use rustc_hash::FxHashMap;

use crate::cells::{milliseconds, optional_rating, rating, refuse_total, session};
use crate::engine::{self, Fate, Observer, Player, Setup};
use crate::{Rules, Server};

/// Players and servers read from CSV files.
#[derive(Debug)]
pub struct AdmissionTrace {
    servers: Vec<Server>,
    players: Vec<TracedPlayer>,
}

#[derive(Debug)]
struct TracedPlayer {
    name: Box<str>,
    arrival: Arrival,
    preferred: Box<[ServerName]>,
}

/// The place and time of one player's admission.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Seating<'a> {
    pub player: &'a str,
    pub server: &'a ServerName,
    pub admitted_ms: i64,
}

impl AdmissionTrace {
    /// The bands are checked only if `assignment` uses them.
    pub fn read(
        players: &Path,
        servers: &Path,
        assignment: Assignment,
    ) -> Result<Self, InputError> {
        let servers = read_servers(servers, assignment)?;
        Ok(Self { players: read_players(players, &servers, assignment)?, servers })
    }

    /// Runs until all have got in. The result is in the order of the players' file.
    pub fn run(&self, rules: Rules, aging_limit: Duration) -> Vec<Seating<'_>> {
        let Rules { assignment, discipline } = rules;
        let settings = Settings {
            discipline,
            aging_limit,
            max_queue_length: usize::MAX,
            ..Settings::default()
        };
        let setup = Setup {
            servers: &self.servers,
            assignment,
            settings,
            move_interval: None,
            outages: &[],
        };

        let mut rows: Vec<usize> = (0..self.players.len()).collect();
        rows.sort_by_key(|&row| self.players[row].arrival.at);
        let arrivals = rows.into_iter().map(|row| {
            let TracedPlayer { arrival, preferred, .. } = &self.players[row];
            Player::new(row, *arrival, preferred)
        });
        let mut seats = Seats(vec![None; self.players.len()]);
        engine::run(&setup, arrivals, &mut seats);

        let seatings = self.players.iter().zip(seats.0).map(|(player, seat)| {
            let (server, at) = seat.expect("every demand fits a server, and every queue drains");
            Seating {
                player: &player.name,
                server: &self.servers[server].name,
                admitted_ms: at.as_millis(),
            }
        });
        seatings.collect()
    }
}

impl Seating<'_> {
    pub fn write_all(seatings: &[Self], path: &Path) -> io::Result<()> {
        let mut csv = CsvWriter::create(path, &["player", "server", "admitted_ms"])?;
        for Self { player, server, admitted_ms } in seatings {
            csv.write_row(&[player, server.as_str(), &admitted_ms.to_string()])?;
        }
        csv.flush()
    }
}

struct Seats(Vec<Option<(usize, Time)>>);

impl Observer for Seats {
    fn record(&mut self, now: Time, player: &Player<'_>, fate: Fate) {
        if let Fate::Admitted { server } = fate {
            self.0[player.tag] = Some((server, now));
        }
    }
}

fn read_servers(path: &Path, assignment: Assignment) -> Result<Vec<Server>, InputError> {
    let columns: [&[&str]; 4] = [&["server"], &["capacity"], &["rating_min"], &["rating_max"]];
    let (mut csv, [name, capacity, min, max]) = CsvReader::open(path, columns)?;
    csv.expect(Numbers::Decimal, [capacity, min, max]);
    let (mut servers, mut lines) = (Vec::new(), FxHashMap::default());
    while let Some(row) = csv.next_row()? {
        refuse_total(row, name, "server")?;
        let band = Band { min: optional_rating(row, min)?, max: optional_rating(row, max)? };
        let server = Server::new(row.parse(name)?, row.number(capacity)?, band);
        if let Some(first) = lines.insert(server.name.clone(), row.line()) {
            return Err(row.cell_error(name, format!("line {first} has that server already")));
        }
        servers.push(server);
    }
    if servers.is_empty() {
        return Err(csv.header_error("there are no servers below the header"));
    }
    if assignment.uses_bands() {
        validate_bands(servers.iter().map(|server| (&server.name, server.band))).map_err(
            |error| InputError::at_line(path, lines.get(error.server()).copied(), error),
        )?;
    }
    Ok(servers)
}

fn read_players(
    path: &Path,
    servers: &[Server],
    assignment: Assignment,
) -> Result<Vec<TracedPlayer>, InputError> {
    let columns: [&[&str]; 6] =
        [&["player"], &["arrival_ms"], &["session_ms"], &["shares"], &["rating"], &["preferences"]];
    let (mut csv, [name, arrival_ms, session_ms, shares, rating_column, preferences]) =
        CsvReader::open(path, columns)?;
    csv.expect(Numbers::Whole, [arrival_ms, session_ms]);
    csv.expect(Numbers::Decimal, [shares, rating_column]);
    let (mut players, mut lines) = (Vec::new(), FxHashMap::<Box<str>, usize>::default());
    while let Some(row) = csv.next_row()? {
        match lines.entry(row.text(name)?.into()) {
            Entry::Occupied(first) => {
                let cause = format!("line {} has that player already", first.get());
                return Err(row.cell_error(name, cause));
            }
            Entry::Vacant(entry) => entry.insert(row.line()),
        };
        let (at, stay) = (milliseconds(row, arrival_ms)?, session(row, session_ms)?);
        let demand: Demand = row.number(shares)?;
        if servers.iter().all(|server| server.capacity < demand.shares()) {
            return Err(row.cell_error(shares, NoServerFits(demand)));
        }
        let rating = rating(row, rating_column)?;
        if assignment.uses_bands() && !servers.iter().any(|server| server.band.holds(rating)) {
            let cause = "no server's band holds it; leave the outer edges of the bands empty";
            return Err(row.cell_error(rating_column, cause));
        }
        players.push(TracedPlayer {
            name: row.cell(name).into(),
            arrival: Arrival { at, stay, patience: None, rating, demand },
            preferred: preferred_servers(row, preferences, servers)?,
        });
    }
    Ok(players)
}

fn preferred_servers(
    row: Row<'_>,
    column: Column,
    servers: &[Server],
) -> Result<Box<[ServerName]>, InputError> {
    let known = |name| match servers.iter().find(|server| server.name.as_str() == name) {
        Some(server) => Ok(server.name.clone()),
        None => Err(row.cell_error(column, format!("there is no server `{name:.64}`"))),
    };
    row.cell(column).split_whitespace().map(known).collect()
}
