//! A player's wins and scores, kept apart, so that they can be weighed anew as the mode learns.

use muster_types::ModeName;
use serde::{Deserialize, Serialize};

use crate::skill::Skill;

/// A player's forms in this many modes and roles are kept, the last played first.
const FORMS_KEPT: usize = 8;
/// A form follows about this many of the latest matches.
const MEMORY: f32 = 60.0;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Evidence {
    /// This is what the player's wins alone say.
    pub(crate) by_wins: Skill,
    forms: Vec<Form>,
}

/// How a player scores in one role of one mode.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Form {
    mode: ModeName,
    role: String,
    matches: f32,
    /// This is the mean of their margins over the others in their matches, in standard deviations.
    margin: f32,
    /// This is the mean rating of those others.
    level: f32,
    /// The mode believed this when they last played it.
    weight: Weight,
}

/// A belief about what a role's scores say.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Weight {
    /// A point of skill adds this much to a margin.
    pub(crate) slope: f32,
    /// This share of a margin's variance is the player's own habit, which wins nothing.
    pub(crate) habit: f32,
}

impl Evidence {
    pub(crate) fn of_wins(by_wins: Skill) -> Self {
        Self { by_wins, forms: Vec::new() }
    }

    pub(crate) fn has_scores(&self) -> bool {
        !self.forms.is_empty()
    }

    pub(crate) fn skill(&self) -> Skill {
        self.skill_if(|_, _| None)
    }

    /// Gives the skill if some modes' and roles' scores had other weights.
    pub(crate) fn skill_if(&self, other: impl Fn(&ModeName, &str) -> Option<Weight>) -> Skill {
        if !self.has_scores() {
            return self.by_wins;
        }
        let prior = self.by_wins.points();
        let (mut precision, mut pull) = (self.by_wins.variance().recip(), 0.0);
        for form in &self.forms {
            let Weight { slope, habit } = other(&form.mode, &form.role).unwrap_or(form.weight);
            // Chance averages out over many matches, and a habit does not.
            let reliability = f64::from(form.matches / (habit * form.matches + 1.0 - habit));
            let slope = f64::from(slope);
            precision += slope * slope * reliability;
            pull += slope
                * reliability
                * (f64::from(form.margin) - slope * (prior - f64::from(form.level)));
        }
        Skill::new(prior + pull / precision, precision.recip())
    }

    pub(crate) fn reweigh(&mut self, mode: &ModeName, weight_of: impl Fn(&str) -> Weight) {
        let forms = self.forms.iter_mut().filter(|form| form.mode == *mode);
        forms.for_each(|form| form.weight = weight_of(&form.role));
    }

    pub(crate) fn add_score(&mut self, mode: &ModeName, role: &str, margin: f64, level: f64) {
        let mut form =
            match self.forms.iter().position(|form| form.mode == *mode && form.role == role) {
                Some(place) => self.forms.remove(place),
                None => Form {
                    mode: mode.clone(),
                    role: role.into(),
                    matches: 0.0,
                    margin: 0.0,
                    level: 0.0,
                    weight: Weight::default(),
                },
            };
        form.matches = MEMORY.min(form.matches + 1.0);
        form.margin += (margin as f32 - form.margin) / form.matches;
        form.level += (level as f32 - form.level) / form.matches;
        self.forms.truncate(FORMS_KEPT - 1);
        self.forms.insert(0, form);
    }

    /// Moves the skill by exactly so many points, however the wins and the scores are weighed.
    pub(crate) fn shift(&mut self, points: f64) {
        self.by_wins = self.by_wins.shifted(points);
        self.forms.iter_mut().for_each(|form| form.level += points as f32);
    }

    /// Allows for a change of the true skill that has this variance, after which all of it says less.
    pub(crate) fn age(&mut self, variance: f64) {
        self.by_wins = self.by_wins.drifted(variance);
        for form in &mut self.forms {
            let blur = form.weight.slope.powi(2) * variance as f32 / (1.0 - form.weight.habit);
            form.matches /= 1.0 + blur * form.matches;
        }
    }
}
