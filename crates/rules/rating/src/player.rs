//! What is kept of a player in one pool, and what time does to it.

use muster_types::{Rating, Timestamp};
use serde::{Deserialize, Serialize};

use crate::evidence::Evidence;
use crate::ladder::{Season, Standing};
use crate::skill::Skill;

const SETTLED_UNCERTAINTY: f64 = 100.0;
/// Each whole day without a match adds this much variance.
const VARIANCE_PER_DAY: f64 = 10.0 * 10.0;
const VARIANCE_PER_SEASON: f64 = 100.0 * 100.0;
/// A player's skills in two pools are taken to have this correlation.
const POOL_CORRELATION: f64 = 0.6;
/// Whatever sets a newcomer apart from their rating halves with this many matches.
const APPRENTICESHIP: f64 = 5.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Moment {
    pub now: Timestamp,
    pub season: Season,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct PoolRating {
    pub skill: Skill,
    pub matches: u32,
    pub progress: Progress,
}

/// A rating that was imported, or stored by release 0.1.0, has none of this.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    pub played_at: Option<Timestamp>,
    /// This is of the last season in which the player had a match.
    pub standing: Option<Standing>,
    /// Without scores, the skill is all that the wins say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) evidence: Option<Box<Evidence>>,
}

/// What one match did to a player.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Effect {
    pub rating: f64,
    pub points: Option<(Season, i32)>,
    pub is_win: bool,
}

impl PoolRating {
    pub fn new(skill: Skill, matches: u32) -> Self {
        Self { skill, matches, progress: Progress::default() }
    }

    /// Returns the rating of a test player, who stands for one who has played for a while.
    pub fn settled_at(rating: Rating) -> Self {
        Self::new(Skill { rating, uncertainty: SETTLED_UNCERTAINTY }, 0)
    }

    /// Gives the rating of a player who has none in a pool, by the surest that they have in another.
    pub fn first<'a>(initial: Rating, others: impl Iterator<Item = &'a Self>) -> Self {
        let unknown = Skill { rating: initial, ..Skill::default() };
        let surest = others
            .map(|other| other.skill)
            .min_by(|one, other| one.uncertainty.total_cmp(&other.uncertainty));
        let known = surest.unwrap_or(unknown);
        let points = unknown.points() + POOL_CORRELATION * (known.points() - unknown.points());
        let explained = POOL_CORRELATION.powi(2) * (unknown.variance() - known.variance());
        Self::new(Skill::new(points, unknown.variance() - explained), 0)
    }

    /// Gives the skill at a moment. An absence and a new season keep the rating, and make it less sure.
    pub fn skill_at(&self, moment: Moment) -> Skill {
        match self.drift_by(moment) {
            0.0 => self.skill,
            variance => self.skill.drifted(variance),
        }
    }

    pub fn standing_in(&self, season: Season) -> Standing {
        let standing = self.progress.standing.filter(|standing| standing.season >= season);
        standing.unwrap_or(Standing::at_start_of(season))
    }

    /// Takes back an earlier match, and keeps what the later ones did.
    #[must_use]
    pub fn without(&self, effect: Effect) -> Self {
        let mut progress = self.progress.clone();
        progress.evidence.iter_mut().for_each(|evidence| evidence.shift(-effect.rating));
        if let Some((season, change)) = effect.points
            && let Some(standing) = progress.standing.as_mut().filter(|own| own.season == season)
        {
            *standing = standing.without(change, effect.is_win);
        }
        let skill = self.skill.shifted(-effect.rating);
        Self { skill, matches: self.matches.saturating_sub(1), progress }
    }

    pub(crate) fn evidence_at(&self, moment: Moment) -> Evidence {
        let mut evidence =
            self.progress.evidence.as_deref().cloned().unwrap_or(Evidence::of_wins(self.skill));
        evidence.age(self.drift_by(moment));
        evidence
    }

    fn drift_by(&self, Moment { now, season }: Moment) -> f64 {
        let days = self.progress.played_at.map_or(0, |then| now.since(then).as_secs() / 86_400);
        let last_season = self.progress.standing.map_or(Season::FIRST, |standing| standing.season);
        days as f64 * VARIANCE_PER_DAY
            + if last_season < season { VARIANCE_PER_SEASON } else { 0.0 }
    }

    /// Says how new the player is, from 1 down to 0. One whose rating was imported as sure is not.
    pub(crate) fn novelty(&self) -> f64 {
        let unknown = self.skill.variance() / Skill::default().variance();
        unknown.min(0.5_f64.powf(f64::from(self.matches) / APPRENTICESHIP))
    }
}
