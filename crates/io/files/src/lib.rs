//! Reads the files that people edit, as their editors and spreadsheets save them.
//!
//! Whatever has one meaning is accepted. Whatever is wrong or ambiguous becomes an [`InputError`]
//! with the file, the line and the cause.

// This crate is internal to Muster, and may change in any release.
#![doc(hidden)]

mod csv;
mod error;
mod source;
mod text;
mod tickets;
mod toml;

pub use self::csv::{Column, CsvReader, CsvWriter, Numbers, Row, text_cell};
pub use self::error::InputError;
pub use self::source::Source;
pub use self::text::read_text;
pub use self::tickets::TicketsWriter;
pub use self::toml::{line_of_key, parse_toml, read_toml_text};
