use serde::Deserialize;

use super::reading::{common, require, set_of};
use super::{AttributeKind, Check, Declared, Party, Reading, Set};
use crate::draft::View;
use crate::rules::{Limit, check_bounds};

/// Limits, for each player, the number of their values that are among certain others.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Listed {
    attribute: String,
    among: Among,
    #[serde(default)]
    min: Limit,
    #[serde(default)]
    max: Limit,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Among {
    Values(Vec<String>),
    /// These are the values of another attribute that all the players have.
    Shared(String),
    /// These are the ids of the players.
    Players,
}

impl Listed {
    pub(super) fn no_player() -> Self {
        let attribute = String::new();
        Self { attribute, among: Among::Players, min: Limit::default(), max: Limit::fixed(0.0) }
    }

    fn counts<'a>(&self, view: View<'a>) -> impl Iterator<Item = f64> + use<'a> {
        let others = view.readings().flat_map(|own| &own.other).flat_map(|other| &other.sets);
        let among: Vec<u64> = match self.among {
            Among::Players => others.flatten().copied().collect(),
            Among::Values(_) | Among::Shared(_) => common(others).unwrap_or_default().into_vec(),
        };
        view.sets().map(move |set| set.iter().filter(|value| among.contains(value)).count() as f64)
    }
}

impl Check for Listed {
    fn validate(&self, declared: &[Declared]) -> Result<(), String> {
        require(declared, &self.attribute, AttributeKind::TEXTS)?;
        if let Among::Shared(name) = &self.among {
            require(declared, name, AttributeKind::TEXTS)?;
        }
        check_bounds(&self.min, &self.max)
    }

    fn limits(&self) -> Vec<&Limit> {
        vec![&self.min, &self.max]
    }

    fn read(&self, party: &Party<'_>) -> Reading {
        let one = |set: Set| Reading { sets: [set].into(), ..Reading::default() };
        let other = match &self.among {
            Among::Values(values) => one(set_of(values)),
            Among::Shared(name) => party.sets(name),
            Among::Players => {
                let names =
                    party.ticket.preferences().players.values().flat_map(|own| own.name.clone());
                one(set_of(party.ticket.players().map(|id| id.to_string()).chain(names)))
            }
        };
        Reading { other: Some(other.into()), ..party.sets(&self.attribute) }
    }

    fn shortfall(&self, view: View<'_>) -> f64 {
        self.counts(view).map(|count| view.miss(&self.min, &self.max, count)).sum()
    }

    fn is_hopeless(&self, view: View<'_>) -> bool {
        // As players join, there are fewer shared values, and more ids.
        self.counts(view).any(|count| match self.among {
            Among::Values(_) => view.miss(&self.min, &self.max, count) > 0.0,
            Among::Shared(_) => self.min.lack(view.age(), count) > 0.0,
            Among::Players => self.max.excess(view.age(), count) > 0.0,
        })
    }
}
