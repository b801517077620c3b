//! Reads CSV as spreadsheets save it, and writes CSV that they can open.

mod header;
mod lookahead;
mod notation;
mod number;
mod reader;
mod record;
mod row;
mod writer;

pub use notation::Numbers;
pub use reader::CsvReader;
pub use row::{Column, Row};
pub use writer::{CsvWriter, text_cell};

/// A spreadsheet runs a cell that starts with one of these as a formula.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];
