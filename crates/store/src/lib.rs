//! Muster's store on SQLite, which the processes of one machine share as a file.

mod database;
mod sqlite;

pub use database::{Database, OpenError};
