//! How the cluster's values lie in columns.

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Error, ToSql};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

/// An unsigned number, by its bits: SQLite's integers are signed.
pub(super) struct Bits(pub(super) u64);

impl ToSql for Bits {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        self.0.cast_signed().to_sql(column)
    }
}

impl FromSql for Bits {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value.as_i64().map(|signed| Self(signed.cast_unsigned()))
    }
}

/// A value as a JSON document.
pub(super) struct Document<T>(pub(super) T);

impl<T: Serialize> ToSql for Document<T> {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        serde_json::to_string(&self.0).map_err(unwritable)?.to_sql(column)
    }
}

impl<T: DeserializeOwned> FromSql for Document<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Self).map_err(FromSqlError::other)
    }
}

/// A name or a plain enum, as the text that it serializes to. Reading validates it, and can read a
/// rating too.
pub(super) struct Plain<T>(pub(super) T);

impl<T: Serialize> ToSql for Plain<T> {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        serde_json::to_value(&self.0).map_err(unwritable)?.as_str().to_sql(column)
    }
}

impl<T: DeserializeOwned> FromSql for Plain<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let json = match value {
            ValueRef::Null => Json::Null,
            ValueRef::Real(number) => number.into(),
            text => text.as_str()?.into(),
        };
        serde_json::from_value(json).map(Self).map_err(FromSqlError::other)
    }
}

fn unwritable(error: serde_json::Error) -> Error {
    Error::ToSqlConversionFailure(error.into())
}

/// Reads a row's columns in the forms above.
pub(super) trait Columns {
    fn bits(&self, column: &str) -> rusqlite::Result<u64>;
    fn document<T: DeserializeOwned>(&self, column: &str) -> rusqlite::Result<T>;
    fn plain<T: DeserializeOwned>(&self, column: &str) -> rusqlite::Result<T>;
}

impl Columns for rusqlite::Row<'_> {
    fn bits(&self, column: &str) -> rusqlite::Result<u64> {
        self.get(column).map(|Bits(number)| number)
    }

    fn document<T: DeserializeOwned>(&self, column: &str) -> rusqlite::Result<T> {
        self.get(column).map(|Document(value)| value)
    }

    fn plain<T: DeserializeOwned>(&self, column: &str) -> rusqlite::Result<T> {
        self.get(column).map(|Plain(value)| value)
    }
}
