use std::fmt;
use std::path::{Path, PathBuf};

use muster_config::Config;
use muster_process::Failure;
use muster_records::StoreResult;

use crate::migrate::{POSTGRES, SQLITE, Schema};
use crate::postgres::{Postgres, Server};
use crate::sql::Connection;
use crate::sqlite::{Draft, Sqlite, backup};

/// The store's location. It is displayed without any password.
#[derive(Clone)]
pub struct Location(Kind);

#[derive(Clone)]
enum Kind {
    Sqlite(PathBuf),
    Postgres(Box<Server>),
}

/// What a restore would find in the store's place.
pub(crate) enum Occupancy {
    Empty,
    Stored,
    InUse,
}

impl Location {
    /// Reads the `store` section and the files that it names, and connects to nothing.
    pub fn of(config: &Config) -> Result<Self, Failure> {
        let Some(url) = config.store.url.as_ref().map(|url| url.reveal()) else {
            return Ok(Self(Kind::Sqlite(config.store_file())));
        };
        Ok(Self(match url.split_once(':') {
            Some(("postgres" | "postgresql", _)) => {
                Kind::Postgres(Server::new(url, &config.store)?.into())
            }
            Some(("sqlite", path)) if !path.trim_matches('/').is_empty() => {
                Kind::Sqlite(path.strip_prefix("//").unwrap_or(path).into())
            }
            _ => {
                let forms = "expected sqlite:PATH or postgres://USER@HOST:PORT/DATABASE";
                return Err(Failure::usage(format!("store.url: {forms}")));
            }
        }))
    }

    pub(crate) fn schema(&self) -> &'static Schema {
        match self.0 {
            Kind::Sqlite(_) => &SQLITE,
            Kind::Postgres(_) => &POSTGRES,
        }
    }

    /// Copies the store, which may be in use, to a new file, and checks that. A backup of either kind is
    /// a SQLite store. This blocks, and calls `on_row` for each row that comes from PostgreSQL.
    pub fn back_up(&self, copy: &Path, on_row: &dyn Fn()) -> Result<(), Failure> {
        if copy.exists() {
            return Err(Failure::usage(format!("{} exists already", copy.display())));
        }
        let draft = match &self.0 {
            Kind::Sqlite(path) => backup::copy_of(path, copy, "back up")?,
            Kind::Postgres(server) => {
                let draft =
                    Draft::beside(copy).map_err(|error| Failure::cannot_write(copy, &error))?;
                let dump = || {
                    Postgres::open(Server::clone(server))?.dump(draft.path(), on_row)?;
                    backup::check(draft.path())
                };
                dump()
                    .map_err(|error| Failure::because(format!("cannot back up {self}"), &error))?;
                draft
            }
        };
        draft.publish(copy).map_err(|error| Failure::cannot_write(copy, &error))
    }

    /// Makes the store a copy of a backup, wholly or not at all. No process may be using it. One that
    /// exists is kept, unless it is to be `replaced`. This blocks.
    pub fn restore(&self, from: &Path, replaced: bool, on_row: &dyn Fn()) -> Result<(), Failure> {
        let failed = |error| Failure::because(format!("cannot restore {self}"), &error);
        let require = |occupancy| match occupancy {
            Occupancy::InUse => Err(Failure::work(format!(
                "{self} is in use; stop every process of the cluster first"
            ))),
            Occupancy::Stored if !replaced => Err(Failure::usage(format!(
                "{self} has a store already; give --replace to lose all that it holds"
            ))),
            _ => Ok(()),
        };
        match &self.0 {
            Kind::Sqlite(path) => {
                require(backup::occupancy(path))?;
                path.parent()
                    .map(std::fs::create_dir_all)
                    .transpose()
                    .map_err(|error| Failure::cannot_write(path, &error))?;
                let draft = backup::copy_of(from, path, "restore")?;
                require(backup::occupancy(path))?;
                draft.replace(path).map_err(|error| Failure::cannot_write(path, &error))
            }
            Kind::Postgres(server) => {
                let source = backup::open_checked(from, "restore")?;
                let postgres = Postgres::open(Server::clone(server)).map_err(failed)?;
                require(postgres.occupancy().map_err(failed)?)?;
                postgres.load(source.connection(), on_row).map_err(failed)
            }
        }
    }

    pub(crate) fn has_one_writer(&self) -> bool {
        matches!(self.0, Kind::Sqlite(_))
    }

    pub(crate) fn connect(&self) -> StoreResult<Box<dyn Connection>> {
        Ok(match &self.0 {
            Kind::Sqlite(path) => Box::new(Sqlite::open(path)?),
            Kind::Postgres(server) => Box::new(Postgres::open(Server::clone(server))?),
        })
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Sqlite(path) => path.display().fmt(f),
            Kind::Postgres(server) => server.fmt(f),
        }
    }
}
