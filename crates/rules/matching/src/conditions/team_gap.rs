use serde::Deserialize;

use super::reading::require;
use super::{AttributeKind, Check, Declared, Party, Reading};
use crate::draft::View;
use crate::rules::{Limit, check_bounds};
use crate::teams::range;

/// Limits the highest team's mean less the lowest's.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct TeamGap {
    attribute: String,
    #[serde(default)]
    min: Limit,
    #[serde(default)]
    max: Limit,
}

impl Check for TeamGap {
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
        view.miss(&self.min, &self.max, range(view.each_team().filter_map(View::mean)).max(0.0))
    }

    fn orders_by_number(&self) -> bool {
        self.max.is_set()
    }
}

/// Limits the largest team's size less the smallest's.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SizeGap {
    #[serde(default)]
    min: Limit,
    #[serde(default)]
    max: Limit,
}

impl Check for SizeGap {
    fn validate(&self, _: &[Declared]) -> Result<(), String> {
        check_bounds(&self.min, &self.max)
    }

    fn limits(&self) -> Vec<&Limit> {
        vec![&self.min, &self.max]
    }

    fn shortfall(&self, view: View<'_>) -> f64 {
        view.miss(&self.min, &self.max, range(view.each_team().map(|team| team.players() as f64)))
    }
}
