//! What players bring to a mode's rules: their roles and attributes, drawn by chance.

use std::collections::BTreeMap;

use muster_client::v1::{self, player_attribute::Value};
use muster_process::Failure;
use muster_types::Attribute;
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;
use serde::Deserialize;

use super::Mix;
use super::origin::Origin;

/// A game can have hundreds of heroes or maps.
type Choices<T> = Mix<T, 1024>;

/// How the value of one attribute is drawn.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Draw {
    Number(Choices<f64>),
    Uniform { min: f64, max: f64 },
    Normal { mean: f64, deviation: f64 },
    Text(Choices<String>),
    List { of: Choices<String>, count: usize },
    Map(BTreeMap<String, Draw>),
}

impl Draw {
    fn is_numeric(&self) -> bool {
        matches!(self, Self::Number(_) | Self::Uniform { .. } | Self::Normal { .. })
    }

    fn validate(&self, origin: &Origin<'_>, key: &str) -> Result<(), Failure> {
        let is_sane = |number: &f64| number.abs() <= Attribute::LARGEST;
        let (holds, rule) = match self {
            Self::Number(choices) => (choices.values().all(is_sane), "within 1e15 of 0"),
            Self::Uniform { min, max } => (
                is_sane(min) && is_sane(max) && min <= max,
                "from `min` up to `max`, within 1e15 of 0",
            ),
            Self::Normal { mean, deviation } => (
                is_sane(mean) && is_sane(deviation) && *deviation >= 0.0,
                "within 1e15 of 0, with a `deviation` of 0 or more",
            ),
            Self::Text(_) => return Ok(()),
            Self::List { of, count } => {
                (*count <= of.values().count(), "no longer than the values that it is `of`")
            }
            Self::Map(entries) => {
                entries.iter().try_for_each(|(name, draw)| {
                    draw.validate(origin, &format!("{key}.map.{name}"))
                })?;
                (entries.values().all(Self::is_numeric), "a map of numbers")
            }
        };
        origin.require(holds, key, rule)
    }

    fn number(&self, rng: &mut impl Rng) -> f64 {
        match self {
            Self::Number(choices) => *choices.draw(rng),
            Self::Uniform { min, max } => rng.random_range(*min..=*max),
            Self::Normal { mean, deviation } => {
                mean + deviation * rng.sample::<f64, _>(StandardNormal)
            }
            _ => 0.0,
        }
    }

    fn texts(&self, rng: &mut impl Rng) -> v1::AttributeValues {
        let values = match self {
            Self::Text(choices) => vec![choices.draw(rng)],
            Self::List { of, count } => of.draw_several(*count, rng),
            _ => Vec::new(),
        };
        v1::AttributeValues { values: values.into_iter().cloned().collect() }
    }

    fn value(&self, rng: &mut impl Rng) -> v1::PlayerAttribute {
        let value = match self {
            Self::Text(choices) => Value::Text(choices.draw(rng).clone()),
            Self::List { .. } => Value::List(self.texts(rng)),
            Self::Map(entries) => {
                let numbers = entries.iter().map(|(name, draw)| (name.clone(), draw.number(rng)));
                Value::Map(v1::AttributeNumbers { numbers: numbers.collect() })
            }
            _ => Value::Number(self.number(rng)),
        };
        v1::PlayerAttribute { value: Some(value) }
    }
}

pub(crate) struct Traits {
    /// Each choice names one role, several with `+` between them, or `any`.
    pub(super) roles: Option<Mix<String>>,
    pub(super) attributes: BTreeMap<String, Draw>,
    pub(super) search_attributes: BTreeMap<String, Draw>,
}

impl Traits {
    pub(super) fn validate(&self, origin: &Origin<'_>) -> Result<(), Failure> {
        self.attributes
            .iter()
            .try_for_each(|(name, draw)| draw.validate(origin, &format!("attributes.{name}")))?;
        self.search_attributes.iter().try_for_each(|(name, draw)| {
            let key = format!("search_attributes.{name}");
            origin.require(
                matches!(draw, Draw::Text(_) | Draw::List { .. }),
                &key,
                "a `text` or a `list`",
            )?;
            draw.validate(origin, &key)
        })
    }

    pub(crate) fn of_player(&self, rng: &mut impl Rng) -> v1::SetPlayerOptionsRequest {
        let roles =
            self.roles.as_ref().map(|roles| roles.draw(rng)).filter(|&roles| roles != "any");
        v1::SetPlayerOptionsRequest {
            roles: roles
                .into_iter()
                .flat_map(|roles| roles.split('+'))
                .map(|role| role.trim().into())
                .collect(),
            attributes: self
                .attributes
                .iter()
                .map(|(name, draw)| (name.clone(), draw.value(rng)))
                .collect(),
            ..Default::default()
        }
    }

    pub(crate) fn of_search(&self, rng: &mut impl Rng) -> BTreeMap<String, v1::AttributeValues> {
        self.search_attributes.iter().map(|(name, draw)| (name.clone(), draw.texts(rng))).collect()
    }
}
