//! A rule set's JSON, as people publish it: with comments, quoted numbers and repeated keys.

use std::cell::Cell;
use std::fmt;

use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

#[derive(Debug)]
pub(super) enum Json {
    Null,
    Bool(bool),
    Number(f64),
    Text(String),
    List(Vec<Json>),
    /// It keeps repeated keys, and notes which entries have been read.
    Object(Vec<(String, Json, Cell<bool>)>),
}

impl Json {
    /// Gives the value of a key's last entry, or `Null`.
    pub(super) fn get(&self, key: &str) -> &Self {
        let Self::Object(entries) = self else { return const { &Self::Null } };
        let entry = entries.iter().rfind(|(own, ..)| own == key);
        entry
            .inspect(|(.., is_read)| is_read.set(true))
            .map_or(const { &Self::Null }, |(_, value, _)| value)
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &str> {
        let entries = if let Self::Object(entries) = self { &entries[..] } else { &[] };
        entries.iter().map(|(key, ..)| key.as_str())
    }

    pub(super) fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// One value stands for a list of one.
    pub(super) fn items(&self) -> &[Self] {
        match self {
            Self::Null => &[],
            Self::List(items) => items,
            one => std::slice::from_ref(one),
        }
    }

    pub(super) fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub(super) fn as_number(&self) -> Option<f64> {
        let number = if let Self::Number(number) = self {
            Some(*number)
        } else {
            self.as_text()?.trim().parse().ok()
        };
        number.filter(|number| number.is_finite())
    }

    pub(super) fn text(&self, key: &str) -> Result<&str, String> {
        self.get(key).as_text().ok_or_else(|| format!("`{key}` must be a text"))
    }

    pub(super) fn number(&self, key: &str) -> Result<Option<f64>, String> {
        let value = Some(self.get(key)).filter(|value| !value.is_null());
        value
            .map(|own| own.as_number().ok_or_else(|| format!("`{key}` must be a number")))
            .transpose()
    }

    /// Describes each entry that has not been read, so that nothing is dropped in silence.
    pub(super) fn unread(&self, place: &str, notes: &mut Vec<String>) {
        let Self::Object(entries) = self else { return };
        for (index, (key, value, is_read)) in entries.iter().enumerate() {
            if entries[index + 1..].iter().any(|(later, ..)| later == key) {
                notes.push(format!("{place} has {key:?} twice, and only the last counts"));
            } else if !is_read.get() && key != "description" {
                notes.push(format!("{key:?} of {place} has no counterpart, and is left out"));
            } else if key != "default" {
                if matches!(value, Self::Object(_)) {
                    value.unread(key, notes);
                    continue;
                }
                for (number, item) in (1..).zip(value.items()) {
                    let name = item
                        .get("name")
                        .as_text()
                        .map_or(number.to_string(), |own| format!("{own:?}"));
                    item.unread(&format!("{key}[{name}]"), notes);
                }
            }
        }
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyJson { depth: 0 })
    }
}

#[derive(Clone, Copy)]
struct AnyJson {
    depth: usize,
}

impl<'de> serde::de::DeserializeSeed<'de> for AnyJson {
    type Value = Json;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Json, D::Error> {
        if self.depth > 16 {
            return Err(serde::de::Error::custom("it is nested too deeply"));
        }
        deserializer.deserialize_any(Self { depth: self.depth + 1 })
    }
}

impl<'de> Visitor<'de> for AnyJson {
    type Value = Json;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Json, E> {
        Ok(Json::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Json, E> {
        Ok(Json::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Json, E> {
        Ok(Json::Number(value as f64))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Json, E> {
        Ok(Json::Number(value as f64))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Json, E> {
        Ok(Json::Number(value))
    }

    fn visit_str<E>(self, text: &str) -> Result<Json, E> {
        Ok(Json::Text(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Json, A::Error> {
        std::iter::from_fn(|| items.next_element_seed(self).transpose())
            .collect::<Result<_, _>>()
            .map(Json::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Json, A::Error> {
        let mut entries = Vec::new();
        while let Some(key) = map.next_key()? {
            entries.push((key, map.next_value_seed(self)?, Cell::new(false)));
        }
        Ok(Json::Object(entries))
    }
}
