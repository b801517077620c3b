use serde::Deserialize;

use super::{Check, Declared};

/// All the rules of some group must hold. A rule that a group names counts only there.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Either {
    groups: Vec<Vec<String>>,
}

impl Check for Either {
    fn validate(&self, _: &[Declared]) -> Result<(), String> {
        let is_filled = !self.groups.is_empty() && self.groups.iter().all(|own| !own.is_empty());
        is_filled.then_some(()).ok_or_else(|| "needs groups that name rules".into())
    }

    fn groups(&self) -> &[Vec<String>] {
        &self.groups
    }
}
