use serde::Deserialize;

use super::reading::require;
use super::{AttributeKind, Check, Declared, Party, Reading, hash};
use crate::draft::View;
use crate::rules::{Limit, check_bounds};

/// Limits the number of players who have a value.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Count {
    attribute: String,
    value: String,
    #[serde(default)]
    min: Limit,
    #[serde(default)]
    max: Limit,
}

impl Check for Count {
    fn validate(&self, declared: &[Declared]) -> Result<(), String> {
        require(declared, &self.attribute, AttributeKind::TEXTS)?;
        check_bounds(&self.min, &self.max)
    }

    fn limits(&self) -> Vec<&Limit> {
        vec![&self.min, &self.max]
    }

    fn read(&self, party: &Party<'_>) -> Reading {
        let (sets, value) = (party.sets(&self.attribute).sets, hash(&self.value));
        let numbers = sets.iter().map(|set| f64::from(set.contains(&value))).collect();
        Reading { numbers, ..Reading::default() }
    }

    fn shortfall(&self, view: View<'_>) -> f64 {
        view.miss(&self.min, &self.max, view.numbers().sum())
    }

    fn is_hopeless(&self, view: View<'_>) -> bool {
        let (count, age) = (view.numbers().sum(), view.age());
        self.max.excess(age, count) + self.min.lack(age, count + view.room() as f64) > 0.0
    }
}
