use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

const MAX_ENTRIES: usize = 16;
const MAX_BYTES: usize = 1024;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("properties are at most {MAX_ENTRIES} entries and {MAX_BYTES} bytes")]
pub struct TooManyProperties;

/// A bounded set of values that Muster carries and never reads.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "BTreeMap<String, String>")]
pub struct PropertyMap(BTreeMap<String, String>);

impl TryFrom<BTreeMap<String, String>> for PropertyMap {
    type Error = TooManyProperties;

    fn try_from(entries: BTreeMap<String, String>) -> Result<Self, TooManyProperties> {
        let bytes: usize = entries.iter().map(|(key, value)| key.len() + value.len()).sum();
        let fits = entries.len() <= MAX_ENTRIES && bytes <= MAX_BYTES;
        if fits { Ok(Self(entries)) } else { Err(TooManyProperties) }
    }
}

impl From<PropertyMap> for BTreeMap<String, String> {
    fn from(map: PropertyMap) -> Self {
        map.0
    }
}

impl PropertyMap {
    /// Gives these with the changes made. An empty value removes its key.
    pub fn with(&self, changes: &Self) -> Result<Self, TooManyProperties> {
        let mut entries = self.0.clone();
        entries.extend(changes.0.clone());
        entries.retain(|key, _| changes.0.get(key).is_none_or(|value| !value.is_empty()));
        entries.try_into()
    }

    pub fn includes(&self, wanted: &Self) -> bool {
        wanted.0.iter().all(|(key, value)| self.0.get(key) == Some(value))
    }
}

/// Properties, kept apart by who set them: a game may trust only the backend's.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Properties {
    pub client: PropertyMap,
    pub backend: PropertyMap,
}

impl Properties {
    pub fn from_client(client: PropertyMap) -> Self {
        Self { client, backend: PropertyMap::default() }
    }
}
