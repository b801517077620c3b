use serde::Deserialize;

use super::reading::require;
use super::{AttributeKind, Check, Declared, Party, Reading};
use crate::draft::View;
use crate::rules::{Limit, check_bounds};
use crate::teams::range;

/// Limits the highest player's value less the lowest's.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Spread {
    attribute: String,
    #[serde(default)]
    min: Limit,
    #[serde(default)]
    max: Limit,
}

impl Check for Spread {
    fn validate(&self, declared: &[Declared]) -> Result<(), String> {
        require(declared, &self.attribute, &[AttributeKind::Number])?;
        check_bounds(&self.min, &self.max)
    }

    fn limits(&self) -> Vec<&Limit> {
        vec![&self.min, &self.max]
    }

    fn read(&self, party: &Party<'_>) -> Reading {
        party.numbers(&self.attribute)
    }

    fn shortfall(&self, view: View<'_>) -> f64 {
        view.miss(&self.min, &self.max, range(view.numbers()).max(0.0))
    }

    fn is_hopeless(&self, view: View<'_>) -> bool {
        self.max.excess(view.age(), range(view.numbers())) > 0.0
    }

    fn orders_by_number(&self) -> bool {
        self.max.is_set()
    }
}
