use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use super::FORMULA_STARTS;

/// Writes CSV that a spreadsheet can open safely: a cell that it would run as a formula gets an
/// apostrophe in front, which [`CsvReader`](super::CsvReader) takes off again.
pub struct CsvWriter<W: Write = File> {
    output: csv::Writer<W>,
}

impl CsvWriter {
    /// Creates or replaces the file at `path`.
    pub fn create(path: impl AsRef<Path>, header: &[&str]) -> io::Result<Self> {
        Self::new(File::create(path)?, header)
    }
}

impl<W: Write> CsvWriter<W> {
    /// The writer buffers, so `output` need not. An empty `header` continues an existing file.
    pub fn new(output: W, header: &[&str]) -> io::Result<Self> {
        let mut output = csv::WriterBuilder::new().buffer_capacity(1 << 16).from_writer(output);
        if !header.is_empty() {
            output.write_record(header)?;
        }
        Ok(Self { output })
    }

    pub fn write_row(&mut self, cells: &[&str]) -> io::Result<()> {
        for cell in cells {
            match is_formula(cell) {
                true => self.output.write_field(format!("'{cell}"))?,
                false => self.output.write_field(cell)?,
            }
        }
        Ok(self.output.write_record(None::<&[u8]>)?)
    }

    /// Dropping the writer flushes too, but cannot report a full disk.
    pub fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}

/// Prepares a cell that is text, so that even `+1` is not read as a number.
pub fn text_cell(text: &str) -> String {
    if text.starts_with(FORMULA_STARTS) { format!("'{text}") } else { text.into() }
}

fn is_formula(cell: &str) -> bool {
    cell.starts_with(FORMULA_STARTS) && !cell.parse::<f64>().is_ok_and(f64::is_finite)
}
