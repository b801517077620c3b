//! The keys of a mode that are a short way to write a common rule.

use std::collections::BTreeSet;

use muster_types::Attribute;

use super::listed::Listed;
use super::overlap::Overlap;
use super::sameness::Sameness;
use super::{Condition, Kind, PartyValue};
use crate::{Obstacle, RoundTripLimit, Rules, Ticket};

/// Each stands for a rule about the whole match, which no further ticket can mend once it is broken.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum ShortKey {
    Equal(String),
    Overlap(String),
    Premade,
    Maps,
    RoundTrip(RoundTripLimit),
    Blocks,
}

impl ShortKey {
    /// Gives those that a mode has set.
    pub(crate) fn all(rules: &Rules) -> Vec<Self> {
        let switches = [
            rules.premade_only_against_premade.then_some(Self::Premade),
            (rules.maps.len() > 1).then_some(Self::Maps),
            rules.round_trip.map(Self::RoundTrip),
            rules.honour_blocks.then_some(Self::Blocks),
        ];
        let equal = rules.equal.iter().cloned().map(Self::Equal);
        let overlap = rules.overlap.iter().cloned().map(Self::Overlap);
        equal.chain(overlap).chain(switches.into_iter().flatten()).collect()
    }

    pub(crate) fn condition(&self) -> Condition {
        let kind = match self {
            Self::Equal(_) | Self::Premade => Kind::Same(Sameness::default()),
            Self::Overlap(_) | Self::Maps => Kind::Overlap(Overlap::some_value()),
            Self::RoundTrip(limit) => Kind::RoundTrip(*limit),
            Self::Blocks => Kind::Listed(Listed::no_player()),
        };
        let name = self.obstacle().label();
        Condition { name, teams: Vec::new(), each_team: false, party: PartyValue::Own, kind }
    }

    /// Gives the one value that the rule reads from a whole ticket. A ticket without one suits any.
    pub(crate) fn value(
        &self,
        rules: &Rules,
        ticket: &Ticket,
        is_premade: bool,
    ) -> Option<Attribute> {
        let preferences = ticket.preferences();
        let attribute = |name| preferences.attributes.get(name).cloned();
        let texts: BTreeSet<String> = match self {
            Self::Premade => return Some(Attribute::Number(u8::from(is_premade).into())),
            Self::Equal(name) => attribute(name).unwrap_or_default(),
            Self::Overlap(name) => attribute(name)?,
            Self::Maps => {
                let accepted = rules.maps.iter().filter(|map| preferences.maps.contains(*map));
                Some(accepted.cloned().collect()).filter(|maps: &BTreeSet<_>| !maps.is_empty())?
            }
            Self::Blocks => {
                let is_outside = |blocked: &&_| ticket.players().all(|own| own != **blocked);
                preferences.blocked.iter().filter(is_outside).map(ToString::to_string).collect()
            }
            Self::RoundTrip(_) => return None,
        };
        Some(Attribute::List(texts))
    }

    pub(crate) fn obstacle(&self) -> Obstacle {
        match self {
            Self::Equal(name) | Self::Overlap(name) => Obstacle::Attribute { name: name.clone() },
            Self::Premade => Obstacle::Premade,
            Self::Maps => Obstacle::Maps,
            Self::RoundTrip(_) => Obstacle::RoundTrip,
            Self::Blocks => Obstacle::Blocks,
        }
    }
}
