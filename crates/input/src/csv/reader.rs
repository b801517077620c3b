use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::vec;

use super::header::Header;
use super::number::Notation;
use super::record::Record;
use super::row::{Column, Row};
use crate::InputError;
use crate::text::Lines;

/// How far down the header may be.
const MAX_PREAMBLE_LINES: usize = 40;
/// How many lines one row may span, through line breaks in its quoted cells.
const MAX_ROW_LINES: usize = 100;

/// Streams the rows of a CSV file, holding one at a time.
///
/// ```no_run
/// # use muster_input::{CsvReader, InputError};
/// let (mut csv, [server, capacity]) =
///     CsvReader::open("servers.csv", [&["server", "name"], &["capacity"]])?;
/// while let Some(row) = csv.next_row()? {
///     println!("{} holds {}", row.text(server)?, row.number::<f64>(capacity)?);
/// }
/// # Ok::<(), InputError>(())
/// ```
pub struct CsvReader {
    pub(super) path: PathBuf,
    pub(super) header: Header,
    pub(super) notation: Notation,
    pub(super) record: Record,
    /// Lines below the header that were read while looking for it.
    read_ahead: vec::IntoIter<String>,
    lines: Lines,
    lines_read: usize,
    text: String,
}

impl CsvReader {
    /// Opens a file that must have the `required` columns, each given by the names it may go by.
    /// Letter case, spaces and punctuation in a name do not matter.
    pub fn open<const N: usize>(
        path: impl AsRef<Path>,
        required: [&[&str]; N],
    ) -> Result<(Self, [Column; N]), InputError> {
        let reader = Self::start(path.as_ref(), &required)?;
        let mut columns = [Column(0); N];
        for (column, names) in columns.iter_mut().zip(required) {
            *column = reader.column(names)?;
        }
        Ok((reader, columns))
    }

    fn start(path: &Path, required: &[&[&str]]) -> Result<Self, InputError> {
        let mut lines = Lines::open(path)?;
        let (mut preamble, mut line) = (Vec::new(), String::new());
        while preamble.len() < MAX_PREAMBLE_LINES && lines.append_to(&mut line)? {
            preamble.push(std::mem::take(&mut line));
        }
        let header = Header::holding(&preamble, required)
            .ok_or_else(|| InputError::at_line(path, 1, "the file has no header row"))?;
        Ok(Self {
            path: path.to_owned(),
            notation: Notation::for_delimiter(header.delimiter),
            record: Record::new(header.delimiter),
            read_ahead: preamble.split_off(header.line).into_iter(),
            lines,
            lines_read: header.line,
            text: String::new(),
            header,
        })
    }

    /// Every column that has a name, with the name as the file spells it.
    pub fn columns(&self) -> impl Iterator<Item = (Column, &str)> {
        let all = (0..).map(Column).zip(self.header.cells.iter().map(String::as_str));
        all.filter(|(_, name)| !name.is_empty())
    }

    /// The column with the first of these `names` that the file uses.
    pub fn column(&self, names: &[&str]) -> Result<Column, InputError> {
        self.optional_column(names)?.ok_or_else(|| {
            let found: Vec<_> = self.columns().map(|(_, name)| name).take(20).collect();
            let (wanted, found) = (names.join("` or `"), found.join(", "));
            self.header_error(format!(
                "no column `{wanted}` in the header, which has: {found:.200}"
            ))
        })
    }

    /// As [`Self::column`], for one that may be absent. Having it twice is still an error.
    pub fn optional_column(&self, names: &[&str]) -> Result<Option<Column>, InputError> {
        let mut positions = self.header.positions(names);
        match (positions.next(), positions.next()) {
            (_, Some(second)) => {
                let name = &self.header.cells[second];
                Err(self.header_error(format!("the column `{name}` appears twice")))
            }
            (first, None) => Ok(first.map(Column)),
        }
    }

    /// An error of the caller's own, at the header's line.
    pub fn header_error(&self, cause: impl Display) -> InputError {
        InputError::at_line(&self.path, self.header.line, cause)
    }

    /// The next row that is neither blank nor the header again.
    pub fn next_row(&mut self) -> Result<Option<Row<'_>>, InputError> {
        while let Some(line) = self.read_record()? {
            if self.record.is_blank() || self.record.cells().eq(&self.header.cells) {
                continue;
            }
            let width = self.header.cells.len();
            if (width..self.record.len()).any(|index| !self.record.cell(index).is_empty()) {
                let cause = format!(
                    "the row has {} cells and the header {width}; quote a cell that holds {:?}",
                    self.record.len(),
                    char::from(self.header.delimiter),
                );
                return Err(InputError::at_line(&self.path, line, cause));
            }
            return Ok(Some(Row::new(self, line)));
        }
        Ok(None)
    }

    /// Fills `record`, and gives the line on which it starts.
    fn read_record(&mut self) -> Result<Option<usize>, InputError> {
        self.text.clear();
        let first_line = self.lines_read + 1;
        for _ in 0..MAX_ROW_LINES {
            match self.read_ahead.next() {
                Some(line) => self.text.push_str(&line),
                None if self.lines.append_to(&mut self.text)? => {}
                None if self.text.is_empty() => return Ok(None),
                None => break,
            }
            self.lines_read += 1;
            if self.record.split(&self.text) {
                return Ok(Some(first_line));
            }
        }
        Err(InputError::at_line(&self.path, first_line, "a quote is opened and never closed"))
    }
}
