use serde::Deserialize;
use smallvec::smallvec;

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

/// A reading has one number for the whole ticket.
fn count(view: View<'_>) -> f64 {
    view.readings().map(|own| own.numbers[0]).sum()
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
        let count = sets.iter().filter(|set| set.contains(&value)).count();
        Reading { numbers: smallvec![count as f64], ..Reading::default() }
    }

    fn shortfall(&self, view: View<'_>) -> f64 {
        view.miss(&self.min, &self.max, count(view))
    }

    fn is_hopeless(&self, view: View<'_>) -> bool {
        let count = count(view);
        self.max.excess(view.age(), count) > 0.0
            || self.min.is_set() && self.min.lack(view.age(), count + view.room() as f64) > 0.0
    }
}
