//! Recorded loads and ratings.

use std::path::Path;
use std::time::Duration;

use muster_files::{Column, CsvReader, InputError, Numbers, Row};
use muster_types::Rating;
use muster_workload::{Headcount, Trace, TracedArrival};

use crate::cells::{milliseconds, optional_rating, rating, refuse_total, session};
use crate::dates::DateColumn;

const MILLISECONDS: [&str; 2] = ["arrival_ms", "time_ms"];
const DATES: [&str; 4] = ["datetime", "timestamp", "time", "date"];
const ONLINE: [&str; 6] =
    ["player_count", "online", "players", "concurrent_players", "concurrent", "ccu"];
const PLAYER: [&str; 2] = ["player", "player_id"];

/// Reads a CSV file of concurrent players over time, or of arrivals. The earliest row is time 0.
pub fn read_load_trace(path: &Path) -> Result<Trace, InputError> {
    let (mut csv, [time]) = CsvReader::open(path, [&[&MILLISECONDS[..], &DATES].concat()])?;
    if let Some(online) = csv.optional_column(&ONLINE)? {
        csv.expect(Numbers::Whole, [online]);
        let rows = timed_rows(path, csv, time, |row| row.integer(online))?;
        let counts = rows.map(|(at, online)| Headcount { at, online });
        return Ok(Trace::Headcounts(counts.collect()));
    }
    // Counts under a name that we do not know must not pass for one arrival a row.
    if csv.optional_column(&[&["arrival_ms"][..], &PLAYER].concat())?.is_none() {
        let cause = "name a column `online` for concurrent players, or `player` for arrivals";
        return Err(csv.header_error(cause));
    }

    let stay = csv.optional_column(&["session_ms"])?;
    let (rating, demand) = (csv.optional_column(&["rating"])?, csv.optional_column(&["shares"])?);
    csv.expect(Numbers::Whole, [stay]);
    csv.expect(Numbers::Decimal, [rating, demand]);
    let rows = timed_rows(path, csv, time, |row| {
        let stay = row.filled(stay).map(|column| session(row, column)).transpose()?;
        Ok((stay, optional_rating(row, rating)?, row.optional_number(demand)?))
    })?;
    let arrivals =
        rows.map(|(at, (stay, rating, demand))| TracedArrival { at, stay, rating, demand });
    Ok(Trace::Arrivals(arrivals.collect()))
}

fn timed_rows<T>(
    path: &Path,
    mut csv: CsvReader,
    time: Column,
    read: impl Fn(Row<'_>) -> Result<T, InputError>,
) -> Result<impl Iterator<Item = (Duration, T)>, InputError> {
    let in_milliseconds = csv.optional_column(&MILLISECONDS)?.is_some();
    csv.expect(Numbers::Whole, in_milliseconds.then_some(time));
    let (mut times, mut dates, mut values) = (Vec::new(), DateColumn::new(), Vec::new());
    let mut first_line = None;
    while let Some(row) = csv.next_row()? {
        first_line.get_or_insert(row.line());
        if in_milliseconds {
            times.push(milliseconds(row, time)?);
        } else {
            dates.push(row.text(time)?).map_err(|cause| row.cell_error(time, cause))?;
        }
        values.push(read(row)?);
    }
    if values.is_empty() {
        return Err(csv.header_error("there are no rows below the header"));
    }
    if !in_milliseconds {
        times = dates.finish().map_err(|cause| InputError::at_line(path, first_line, cause))?;
    }
    let start = times.iter().copied().min().unwrap_or_default();
    Ok(times.into_iter().map(move |time| time - start).zip(values))
}

/// Reads the `rating` column of a CSV file.
pub(crate) fn read_ratings(path: &Path) -> Result<Vec<Rating>, InputError> {
    let (mut csv, [column]) = CsvReader::open(path, [&["rating", "elo", "mmr"]])?;
    csv.expect(Numbers::Decimal, [column]);
    let first_column = csv.columns().next().map_or(column, |(first, _)| first);
    let mut ratings = Vec::new();
    while let Some(row) = csv.next_row()? {
        refuse_total(row, first_column, "player")?;
        ratings.push(rating(row, column)?);
    }
    if ratings.is_empty() {
        return Err(csv.header_error("there are no ratings below the header"));
    }
    Ok(ratings)
}
