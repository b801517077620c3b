//! Players' attributes, as a mode declares them and as its rules read them.

use std::borrow::Cow;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use muster_types::{Attribute, PlayerId};
use serde::Deserialize;
use smallvec::{SmallVec, smallvec};

use crate::Ticket;

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Declared {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: AttributeKind,
    /// Without one, a ticket is refused unless each of its players has a value.
    pub default: Option<Attribute>,
    /// A value that a client gives is refused.
    #[serde(default)]
    pub backend_only: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum AttributeKind {
    Number,
    Text,
    List,
    Map,
}

impl AttributeKind {
    pub(crate) const TEXTS: &[Self] = &[Self::Text, Self::List];

    pub(crate) fn of(value: &Attribute) -> Self {
        match value {
            Attribute::Number(_) => Self::Number,
            Attribute::Text(_) => Self::Text,
            Attribute::List(_) => Self::List,
            Attribute::Map(_) => Self::Map,
        }
    }

    pub(crate) fn name(self) -> &'static str {
        ["number", "text", "list", "map"][self as usize]
    }
}

/// Checks that an attribute is declared as one of these kinds, and gives its kind.
pub(super) fn require(
    declared: &[Declared],
    name: &str,
    kinds: &[AttributeKind],
) -> Result<AttributeKind, String> {
    let own = declared.iter().find(|own| own.name == name);
    let kind = own.ok_or_else(|| format!("`{name}` is not in `attributes`"))?.kind;
    let wrong = || format!("cannot read `{name}`, which is a {}", kind.name());
    kinds.contains(&kind).then_some(kind).ok_or_else(wrong)
}

/// The value that each member of a party counts with.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PartyValue {
    #[default]
    Own,
    Mean,
    Least,
    Greatest,
    Union,
    Intersection,
}

impl PartyValue {
    pub(super) fn merge(self, numbers: &[f64]) -> Option<f64> {
        match self {
            Self::Mean => Some(numbers.iter().sum::<f64>() / numbers.len() as f64),
            Self::Least => numbers.iter().copied().reduce(f64::min),
            Self::Greatest => numbers.iter().copied().reduce(f64::max),
            Self::Own | Self::Union | Self::Intersection => None,
        }
    }
}

/// Texts are compared by their hashes, which a set keeps sorted.
pub(crate) type Set = SmallVec<[u64; 2]>;
pub(crate) type Numbers = SmallVec<[f64; 2]>;

pub(crate) fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

pub(super) fn set_of<T: AsRef<str>>(texts: impl IntoIterator<Item = T>) -> Set {
    let mut set: Set = texts.into_iter().map(|text| hash(text.as_ref())).collect();
    set.sort_unstable();
    set.dedup();
    set
}

/// Gives what all the sets have, or `None` if there are none.
pub(super) fn common<'a>(mut sets: impl Iterator<Item = &'a Set>) -> Option<Set> {
    let mut common = Set::from_slice(sets.next()?);
    sets.for_each(|set| common.retain(|item| set.binary_search(item).is_ok()));
    Some(common)
}

/// Gives a number that equals another's only if the values are equal.
pub(super) fn number_of(value: &Attribute) -> f64 {
    match value {
        // This makes the two zeros one.
        Attribute::Number(number) => number + 0.0,
        Attribute::Text(text) => (hash(text) >> 11) as f64,
        Attribute::List(list) => (hash(list) >> 11) as f64,
        Attribute::Map(_) => 0.0,
    }
}

/// What one rule has read from one ticket. Most have a number or a set for each player.
#[derive(Debug, Default)]
pub(crate) struct Reading {
    pub(crate) numbers: Numbers,
    pub(crate) sets: SmallVec<[Set; 1]>,
    /// A rule about two attributes has the second here.
    pub(crate) other: Option<Box<Reading>>,
}

/// A ticket whose players all have the declared attributes, as one rule reads it.
pub(crate) struct Party<'a> {
    pub(crate) ticket: &'a Ticket,
    pub(crate) source: Source<'a>,
    pub(crate) value: PartyValue,
}

pub(crate) enum Source<'a> {
    /// Each player has a value for each of these attributes.
    Players(&'a [Declared]),
    /// A short key has at most one value, for the whole ticket.
    Ticket(Option<Attribute>),
}

impl Declared {
    /// A player's own value comes first, then the ticket's, then the default.
    pub(crate) fn value<'a>(
        &'a self,
        of: &'a Ticket,
        player: PlayerId,
    ) -> Option<Cow<'a, Attribute>> {
        let preferences = of.preferences();
        let own = preferences.players.get(&player).and_then(|own| own.attributes.get(&self.name));
        let of_ticket = || match (preferences.attributes.get(&self.name)?, self.kind) {
            (texts, AttributeKind::Text) if texts.len() == 1 => {
                texts.first().cloned().map(Attribute::Text)
            }
            (texts, _) => Some(Attribute::List(texts.clone())),
        };
        let default = || self.default.as_ref().map(Cow::Borrowed);
        own.map(Cow::Borrowed).or_else(|| of_ticket().map(Cow::Owned)).or_else(default)
    }
}

impl Party<'_> {
    pub(super) fn values(&self, name: &str) -> impl Iterator<Item = Cow<'_, Attribute>> {
        let (declared, whole) = match &self.source {
            Source::Players(declared) => (declared.iter().find(|own| own.name == name), None),
            Source::Ticket(value) => (None, value.as_ref().map(Cow::Borrowed)),
        };
        let players = self.ticket.players();
        players.filter_map(move |player| declared?.value(self.ticket, player)).chain(whole)
    }

    pub(crate) fn numbers(&self, name: &str) -> Reading {
        let mut numbers: Numbers = self.values(name).map(|value| number_of(&value)).collect();
        let is_numeric = matches!(self.values(name).next().as_deref(), Some(Attribute::Number(_)));
        if let Some(merged) = self.value.merge(&numbers).filter(|_| is_numeric) {
            numbers.fill(merged);
        }
        Reading { numbers, ..Reading::default() }
    }

    pub(super) fn sets(&self, name: &str) -> Reading {
        let set = |value: Cow<'_, Attribute>| match &*value {
            Attribute::Text(text) => set_of([text]),
            Attribute::List(list) => set_of(list),
            _ => Set::new(),
        };
        let mut sets: SmallVec<[Set; 1]> = self.values(name).map(set).collect();
        let merged = match self.value {
            PartyValue::Intersection => common(sets.iter()),
            PartyValue::Union => {
                let all = std::collections::BTreeSet::from_iter(sets.iter().flatten().copied());
                Some(all.into_iter().collect())
            }
            _ => None,
        };
        if let Some(merged) = merged {
            sets = smallvec![merged; sets.len()];
        }
        Reading { sets, ..Reading::default() }
    }
}
