//! What operators change while the cluster runs, and every process follows.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Store, StoreError, StoreResult};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Setting {
    /// These sign login tokens and passes.
    SigningKeys,
    /// These sign dedicated matches' join tokens and credentials.
    JoinKeys,
    Controls,
    Rules,
    Seasons,
    Staff,
}

/// A setting as it is stored. One that was never set is empty, at version 0.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Versioned {
    pub version: u64,
    pub content: String,
}

impl Setting {
    /// Returns the version and the value of a setting that is kept as JSON.
    pub fn read<T: DeserializeOwned + Default>(
        self,
        store: &mut dyn Store,
    ) -> StoreResult<(u64, T)> {
        let Versioned { version, content } = store.setting(self)?;
        let value =
            if content.is_empty() { Ok(T::default()) } else { serde_json::from_str(&content) };
        // The parser's own words could quote a key.
        let damaged = |_| StoreError::Failed(format!("the setting {self:?} is damaged"));
        Ok((version, value.map_err(damaged)?))
    }

    /// Stores the next version as JSON, if the current one is `seen`.
    pub fn replace(
        self,
        store: &mut dyn Store,
        seen: u64,
        value: &impl Serialize,
    ) -> StoreResult<bool> {
        let content = serde_json::to_string(value).expect("settings are plain data");
        store.replace_setting(self, seen, &content)
    }
}
