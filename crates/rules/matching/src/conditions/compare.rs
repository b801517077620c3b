use muster_types::Attribute;
use serde::Deserialize;
use smallvec::SmallVec;

use super::AttributeKind::{Number, Text};
use super::reading::{number_of, require};
use super::{Check, Declared, Party, Reading};
use crate::draft::View;
use crate::rules::{Limit, SLACK};

/// Compares the players' values with a `value`, a `text`, or the values of `other` players.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Compare {
    attribute: String,
    #[serde(default)]
    of: Summary,
    is: Operator,
    #[serde(default)]
    value: Limit,
    text: Option<String>,
    other: Option<Other>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Other {
    attribute: String,
    #[serde(default)]
    of: Summary,
    #[serde(default)]
    teams: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Summary {
    #[default]
    Each,
    Mean,
    Least,
    Greatest,
    Sum,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
enum Operator {
    #[serde(rename = "<")]
    Less,
    #[serde(rename = "<=")]
    AtMost,
    #[serde(rename = "=")]
    Equal,
    #[serde(rename = "!=")]
    Unequal,
    #[serde(rename = ">=")]
    AtLeast,
    #[serde(rename = ">")]
    Greater,
}

/// These are the least and the greatest that a value can come to.
type Reach = (f64, f64);

impl Summary {
    fn reaches(self, numbers: impl Iterator<Item = f64>, may_grow: bool) -> SmallVec<[Reach; 8]> {
        let numbers: SmallVec<[f64; 16]> = numbers.collect();
        let (all, sum) = (numbers.iter().copied(), numbers.iter().sum::<f64>());
        let value = match self {
            Self::Each => return all.map(|value| (value, value)).collect(),
            Self::Mean => (!numbers.is_empty()).then(|| sum / numbers.len() as f64),
            Self::Least => all.reduce(f64::min),
            Self::Greatest => all.reduce(f64::max),
            Self::Sum => Some(sum),
        };
        let reach = |value| {
            let least = if may_grow && self != Self::Greatest { f64::MIN } else { value };
            (least, if may_grow && self != Self::Least { f64::MAX } else { value })
        };
        value.map(reach).into_iter().collect()
    }
}

impl Operator {
    fn can_hold(self, left: Reach, right: Reach) -> bool {
        let (least, most) = (left.0 - right.1, left.1 - right.0);
        match self {
            Self::Less => least < -SLACK,
            Self::AtMost => least <= SLACK,
            Self::Equal => least <= SLACK && most >= -SLACK,
            Self::Unequal => least < -SLACK || most > SLACK,
            Self::AtLeast => most >= -SLACK,
            Self::Greater => most > SLACK,
        }
    }
}

impl Compare {
    /// Counts the pairs that fail now or, if the match may grow, that fail whoever joins.
    fn failures(&self, view: View<'_>, may_grow: bool) -> usize {
        let left = self.of.reaches(view.numbers(), may_grow && view.room() > 0);
        let right = if let Some(other) = &self.other {
            let theirs = view.other_teams();
            let numbers = theirs.readings().flat_map(|own| &own.other).flat_map(|own| &own.numbers);
            other.of.reaches(numbers.copied(), may_grow && theirs.room() > 0)
        } else {
            let text = self.text.clone().map(|text| number_of(&Attribute::Text(text)));
            Summary::Each.reaches(text.or(self.value.at(view.age())).into_iter(), false)
        };
        let failures =
            |&left| right.iter().filter(|&&right| !self.is.can_hold(left, right)).count();
        left.iter().map(failures).sum()
    }
}

impl Check for Compare {
    fn validate(&self, declared: &[Declared]) -> Result<(), String> {
        let is_plain = matches!(self.is, Operator::Equal | Operator::Unequal)
            && self.of == Summary::Each
            && self.other.as_ref().is_none_or(|other| other.of == Summary::Each);
        let own =
            require(declared, &self.attribute, if is_plain { &[Number, Text] } else { &[Number] })?;
        match (self.value.is_set(), &self.text, &self.other) {
            (true, None, None) => require(declared, &self.attribute, &[Number]).map(drop),
            (false, Some(_), None) => require(declared, &self.attribute, &[Text]).map(drop),
            (false, None, Some(other)) => require(declared, &other.attribute, &[own]).map(drop),
            _ => Err("needs one of `value`, `text` and `other`".into()),
        }
    }

    fn limits(&self) -> Vec<&Limit> {
        vec![&self.value]
    }

    fn read(&self, party: &Party<'_>) -> Reading {
        let other = self.other.as_ref().map(|other| party.numbers(&other.attribute).into());
        Reading { other, ..party.numbers(&self.attribute) }
    }

    fn shortfall(&self, view: View<'_>) -> f64 {
        self.failures(view, false) as f64
    }

    fn is_hopeless(&self, view: View<'_>) -> bool {
        self.failures(view, true) > 0
    }

    fn orders_by_number(&self) -> bool {
        self.other.is_some()
    }

    fn other_teams(&self) -> &[String] {
        self.other.as_ref().map_or(&[], |other| &other.teams)
    }
}
