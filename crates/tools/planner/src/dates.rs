//! A column of dates with times, in whichever one layout fits all of it.

use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

/// ISO 8601 is tried too. Two-digit years come first, as `%Y` would put them in the first century.
const DATES: [&str; 11] = [
    "%m/%d/%y",
    "%d/%m/%y",
    "%d.%m.%y",
    "%m/%d/%Y",
    "%d/%m/%Y",
    "%d.%m.%Y",
    "%d-%m-%Y",
    "%Y/%m/%d",
    "%d-%b-%Y",
    "%d %b %Y",
    "%b %d, %Y",
];
const TIMES: [&str; 4] = [" %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p"];
/// No trace is older, so an earlier year means that the layout is wrong.
const EARLIEST_YEAR: i16 = 1970;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Layout {
    Iso,
    Date(&'static str),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub(crate) enum DateError {
    #[error("write every date and time as in 2021-01-04 17:25:00")]
    Unreadable,
    #[error("day and month could be either way round; write dates as in 2021-01-04 17:25:00")]
    Ambiguous,
}

/// Every reading of the column so far that is still possible.
#[derive(Debug)]
pub(crate) struct DateColumn(Vec<(Layout, Vec<Timestamp>)>);

impl DateColumn {
    pub(crate) fn new() -> Self {
        let layouts = [Layout::Iso].into_iter().chain(DATES.map(Layout::Date));
        Self(layouts.map(|layout| (layout, Vec::new())).collect())
    }

    pub(crate) fn push(&mut self, text: &str) -> Result<(), DateError> {
        self.0.retain_mut(|(layout, times)| {
            layout.parse(text).map(|time| times.push(time)).is_some()
        });
        if self.0.is_empty() { Err(DateError::Unreadable) } else { Ok(()) }
    }

    /// Returns each row's time since the earliest. Readings that agree on these are as good as one.
    pub(crate) fn finish(self) -> Result<Vec<Duration>, DateError> {
        let mut readings = self.0.into_iter().map(|(_, times)| {
            let start = times.iter().copied().min().unwrap_or_default();
            times.into_iter().map(|time| time.duration_since(start).unsigned_abs()).collect()
        });
        let first: Vec<_> = readings.next().unwrap_or_default();
        if readings.all(|other| other == first) { Ok(first) } else { Err(DateError::Ambiguous) }
    }
}

impl Layout {
    /// A time with no offset is taken as UTC.
    fn parse(self, text: &str) -> Option<Timestamp> {
        let local: DateTime = match self {
            Self::Iso => match text.parse() {
                Ok(timestamp) => return Some(timestamp),
                Err(_) => text.trim_end_matches(" UTC").parse().ok()?,
            },
            Self::Date(date) => {
                // A spreadsheet leaves out the time at midnight.
                let mut times = TIMES.into_iter().chain([""]);
                times.find_map(|time| DateTime::strptime(format!("{date}{time}"), text).ok())?
            }
        };
        Offset::UTC.to_timestamp(local).ok().filter(|_| local.year() >= EARLIEST_YEAR)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn minutes(cells: &[&str]) -> Result<Vec<u64>, DateError> {
        let mut column = DateColumn::new();
        cells.iter().try_for_each(|cell| column.push(cell))?;
        Ok(column.finish()?.iter().map(|time| time.as_secs() / 60).collect())
    }

    #[test]
    fn the_layouts_of_spreadsheets_mean_the_same() {
        for cells in [
            ["2021-01-12 23:50:00", "2021-01-13 00:05:00"],
            ["2021-01-12T23:50:00Z", "2021-01-13T01:05:00+01:00"],
            ["12.01.2021 23:50", "13.01.2021 00:05"],
            ["12/01/2021 23:50:00", "13/01/2021 00:05:00"],
            ["1/12/21 11:50 PM", "1/13/21 12:05 AM"],
        ] {
            assert_eq!(minutes(&cells), Ok(vec![0, 15]), "{cells:?}");
        }
    }

    #[test]
    fn day_and_month_are_not_guessed_when_it_matters() {
        assert_eq!(minutes(&["01/02/2021 10:00", "01/03/2021 10:00"]), Err(DateError::Ambiguous));
        assert_eq!(minutes(&["01/02/2021 10:00", "01/02/2021 10:05"]), Ok(vec![0, 5]));
        assert_eq!(minutes(&["2021-01-12 23:50", "noon"]), Err(DateError::Unreadable));
    }
}
