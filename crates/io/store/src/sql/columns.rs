//! Maps the cluster's values to columns.

use std::fmt;

use muster_admission::Priority;
use muster_game::Team;
use muster_model::Address;
use muster_rating::{Points, Season};
use muster_records::{StoreError, StoreResult};
use muster_types::{
    Epoch, Generation, Incarnation, MatchId, ModeName, PlayerId, PoolName, Rating, RegionName,
    ServerName, Timestamp,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Row, failed};

#[derive(Clone, Serialize)]
#[serde(untagged)]
pub(crate) enum Value {
    Null,
    Integer(i64),
    Real(f64),
    Text(String),
    Bytes(Vec<u8>),
}

/// Only the kind shows: the PostgreSQL driver logs parameters, and some are keys.
impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Null => "null",
            Self::Integer(_) => "an integer",
            Self::Real(_) => "a real number",
            Self::Text(_) => "text",
            Self::Bytes(_) => "bytes",
        })
    }
}

pub(crate) trait ToValue {
    fn to_value(&self) -> Value;
}

pub(crate) trait FromValue: Sized {
    fn from_value(value: Value) -> StoreResult<Self>;
}

fn unexpected<T>(value: &Value) -> StoreResult<T> {
    let wanted = std::any::type_name::<T>();
    Err(StoreError::Failed(format!("a column holds {value:?}, and not a {wanted}")))
}

macro_rules! primitives {
    ($($type:ty => $variant:ident),*) => {$(
        impl ToValue for $type {
            fn to_value(&self) -> Value {
                Value::$variant(self.to_owned())
            }
        }

        impl FromValue for $type {
            fn from_value(value: Value) -> StoreResult<Self> {
                match value {
                    Value::$variant(content) => Ok(content),
                    other => unexpected(&other),
                }
            }
        }
    )*};
}

primitives!(i64 => Integer, f64 => Real, String => Text, Vec<u8> => Bytes);

/// Each type is stored as another, by a conversion there and one back.
macro_rules! stored_as {
    ($($($type:ty),+ => $stored:ty, |$this:ident| $there:expr, |$that:ident| $back:expr;)*) => {$($(
        impl ToValue for $type {
            fn to_value(&self) -> Value {
                let $this = self;
                <$stored>::to_value(&$there)
            }
        }

        impl FromValue for $type {
            fn from_value(value: Value) -> StoreResult<Self> {
                <$stored>::from_value(value).and_then(|$that| $back)
            }
        }
    )+)*};
}

stored_as! {
    // A `u64` is stored by its bits, since both databases' integers are signed.
    u64 => i64, |n| n.cast_signed(), |n| Ok(n.cast_unsigned());
    u8, u16, u32 => i64, |n| i64::from(*n), |n| n.try_into().map_err(failed);
    usize => u64, |n| *n as u64, |n| n.try_into().map_err(failed);
    bool => i64, |flag| i64::from(*flag), |n| Ok(n != 0);
    PlayerId, MatchId, Incarnation, Generation, Epoch => u64, |id| id.0, |id| Ok(Self(id));
    Timestamp => i64, |time| time.0, |millis| Ok(Self(millis));
    Priority => u8, |priority| priority.0, |n| Ok(Self(n));
    Team => u16, |team| team.0, |n| Ok(Self(n));
    Points => u16, |points| points.0, |n| Ok(Self(n));
    Season => u32, |season| season.0, |n| Ok(Self(n));
    Rating => f64, |rating| rating.points(), |points| Self::new(points).map_err(failed);
    ServerName, RegionName, ModeName, PoolName => String, |name| name.to_string(), |text| text.parse().map_err(failed);
    Address => String, |address| address.to_string(), |text| Ok(Self::new(&text));
}

impl<T: ToValue> ToValue for &T {
    fn to_value(&self) -> Value {
        T::to_value(self)
    }
}

impl<T: ToValue> ToValue for Option<T> {
    fn to_value(&self) -> Value {
        self.as_ref().map_or(Value::Null, T::to_value)
    }
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: Value) -> StoreResult<Self> {
        if matches!(value, Value::Null) { Ok(None) } else { T::from_value(value).map(Some) }
    }
}

/// A value as a JSON document.
pub(crate) struct Document<T>(pub(crate) T);

impl<T: Serialize> ToValue for Document<T> {
    fn to_value(&self) -> Value {
        Value::Text(serde_json::to_string(&self.0).expect("records are plain data"))
    }
}

impl<T: DeserializeOwned> FromValue for Document<T> {
    fn from_value(value: Value) -> StoreResult<Self> {
        serde_json::from_str(&String::from_value(value)?).map(Self).map_err(failed)
    }
}

/// Columns that may be unreadable without failing their row. If so, this holds them as text.
pub(crate) struct Lenient<T, const COLUMNS: usize = 1>(pub(crate) Result<T, String>);

impl<T: FromRow, const COLUMNS: usize> FromRow for Lenient<T, COLUMNS> {
    fn take(values: &mut impl Iterator<Item = Value>) -> StoreResult<Self> {
        let raw: Row = values.take(COLUMNS).collect();
        let as_text = |_| match &raw[..] {
            [Value::Text(text)] => text.clone(),
            values => serde_json::to_string(values).expect("values are plain data"),
        };
        Ok(Self(T::from_row(raw.clone()).map_err(as_text)))
    }
}

/// A JSON document, if there is one and this release can read it.
pub(crate) struct IfReadable<T>(pub(crate) Option<T>);

impl<T: DeserializeOwned> FromValue for IfReadable<T> {
    fn from_value(value: Value) -> StoreResult<Self> {
        Ok(Self(Document::from_value(value).ok().map(|Document(inner)| inner)))
    }
}

/// A plain enum, as the word that it serializes to.
pub(crate) struct Plain<T>(pub(crate) T);

impl<T: Serialize> ToValue for Plain<T> {
    fn to_value(&self) -> Value {
        match serde_json::to_value(&self.0) {
            Ok(serde_json::Value::String(word)) => Value::Text(word),
            _ => Value::Null,
        }
    }
}

impl<T: DeserializeOwned> FromValue for Plain<T> {
    fn from_value(value: Value) -> StoreResult<Self> {
        serde_json::from_value(String::from_value(value)?.into()).map(Self).map_err(failed)
    }
}

/// A value or a tuple of values, as a statement's parameters.
pub(crate) trait Columns {
    fn append_to(&self, values: &mut Vec<Value>);
}

/// A value or a tuple of values, as a row that a statement returned.
pub(crate) trait FromRow: Sized {
    fn take(values: &mut impl Iterator<Item = Value>) -> StoreResult<Self>;

    fn from_row(row: Row) -> StoreResult<Self> {
        Self::take(&mut row.into_iter())
    }
}

impl Columns for () {
    fn append_to(&self, _: &mut Vec<Value>) {}
}

impl<T: ToValue> Columns for T {
    fn append_to(&self, values: &mut Vec<Value>) {
        values.push(self.to_value());
    }
}

impl<T: FromValue> FromRow for T {
    fn take(values: &mut impl Iterator<Item = Value>) -> StoreResult<Self> {
        T::from_value(values.next().ok_or(StoreError::Failed("a row is too short".into()))?)
    }
}

/// Tuples nest, so a wide row is written as groups of columns.
macro_rules! tuples {
    ($(($($name:ident $index:tt),+))*) => {$(
        impl<$($name: Columns),+> Columns for ($($name,)+) {
            fn append_to(&self, values: &mut Vec<Value>) {
                $(self.$index.append_to(values);)+
            }
        }

        impl<$($name: FromRow),+> FromRow for ($($name,)+) {
            fn take(values: &mut impl Iterator<Item = Value>) -> StoreResult<Self> {
                Ok(($($name::take(values)?,)+))
            }
        }
    )*};
}

tuples! {
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
}
