//! Takes back what a result did to its players' ratings.

use muster_game::{Ending, Team, Verdict};
use muster_model::{Correction, CorrectionCause, Outcome, PlayerResult};
use muster_rating::Effect;
use muster_types::{PlayerId, PoolName, Timestamp};

use crate::{NewRating, PlayerRecord, Seasons, StoredResult};

/// An operator's order to void a match.
pub struct Void<'a> {
    pub at: Timestamp,
    /// The cheater keeps a loss, and their opponents keep a gain.
    pub cheater: Option<PlayerId>,
    /// The match was rated in this pool.
    pub pool: Option<&'a PoolName>,
    pub seasons: &'a Seasons,
}

impl Void<'_> {
    /// Gives the correction and the new ratings, unless earlier voids have left this one nothing to undo.
    /// `profiles` has each seat's player as they are now.
    pub fn apply(
        &self,
        stored: &StoredResult,
        profiles: &[Option<PlayerRecord>],
    ) -> Option<(Correction, Vec<NewRating>)> {
        let result = stored.as_it_stands();
        let cheater = result.players.iter().find(|seat| Some(seat.player) == self.cheater);
        let cheating_team = cheater.map(|seat| seat.team);
        let is_left =
            |seat: &PlayerResult| seat.outcome != Outcome::Void && !self.keeps(seat, cheating_team);
        if stored.voids() > 0 && !result.players.iter().any(is_left) {
            return None;
        }
        let (mut seats, mut ratings) = (Vec::new(), Vec::new());
        for (number, (seat, profile)) in result.players.iter().zip(profiles).enumerate() {
            let is_kept = self.keeps(seat, cheating_team);
            let outcome = if is_kept { seat.outcome } else { Outcome::Void };
            let present =
                self.pool.and_then(|pool| Some((pool, profile.as_ref()?.ratings.get(pool)?)));
            let was_rated = seat.points.is_some() || seat.before != seat.after;
            let Some((pool, before)) = present.filter(|_| was_rated && !is_kept) else {
                let rating = present.map_or(seat.before, |(_, own)| own.skill.rating);
                seats.push((outcome, rating, rating, None));
                continue;
            };
            let season = self.seasons.moment(stored.rated_at(number)).season;
            // The last standings of a season that has ended are final.
            let is_open = season == self.seasons.moment(self.at).season;
            let after = before.without(Effect {
                rating: seat.after.points() - seat.before.points(),
                points: points_of(seat).filter(|_| is_open).map(|points| (season, points)),
                is_win: seat.outcome == Outcome::Win,
            });
            let points = [before, &after].map(|own| own.standing_in(season).points.0);
            let points = seat.points.filter(|_| is_open).map(|_| points);
            seats.push((outcome, before.skill.rating, after.skill.rating, points));
            ratings.push((seat.player, pool.clone(), after));
        }
        let correction = Correction {
            id: result.id,
            number: stored.voids() + 1,
            cause: CorrectionCause::Voided,
            at: self.at,
            verdict: Verdict::unranked(Ending::Aborted),
            seats,
            statistics: result.statistics,
        };
        Some((correction, ratings))
    }

    fn keeps(&self, seat: &PlayerResult, cheating_team: Option<Team>) -> bool {
        let gain = points_of(seat).map_or(seat.after.points() - seat.before.points(), f64::from);
        if Some(seat.player) == self.cheater {
            gain < 0.0
        } else {
            gain > 0.0 && cheating_team.is_some_and(|team| team != seat.team)
        }
    }
}

fn points_of(seat: &PlayerResult) -> Option<i32> {
    seat.points.map(|[before, after]| i32::from(after) - i32::from(before))
}
