use serde::Deserialize;

use super::reading::require;
use super::{AttributeKind, Check, Declared, Party, Reading};
use crate::draft::View;
use crate::rules::{Limit, check_bounds};
use crate::teams::range;

/// Limits how far each player's value, or each team's mean, is from the mean of all the players.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct DistanceFromMean {
    attribute: String,
    #[serde(default)]
    of: Subject,
    #[serde(default)]
    min: Limit,
    #[serde(default)]
    max: Limit,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Subject {
    #[default]
    Players,
    Teams,
}

impl Check for DistanceFromMean {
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
        let Some(mean) = view.mean() else { return 0.0 };
        let miss = |value: f64| view.miss(&self.min, &self.max, (value - mean).abs());
        match self.of {
            Subject::Players => view.numbers().map(miss).sum(),
            Subject::Teams => view.each_team().filter_map(View::mean).map(miss).sum(),
        }
    }

    fn is_hopeless(&self, view: View<'_>) -> bool {
        self.of == Subject::Players
            && self.max.excess(view.age(), range(view.numbers()) / 2.0) > 0.0
    }

    fn orders_by_number(&self) -> bool {
        self.max.is_set()
    }
}
