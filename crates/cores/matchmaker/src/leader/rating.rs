//! The ratings that players are matched by, and what a result does to them.

use muster_matching::Member;
use muster_model::MatchResult;
use muster_rating::{Game, Moment, PoolRating, Skill};
use muster_records::judging::Scoresheet;
use muster_records::{NewRating, PlayerRecord, Seasons, TicketRecord};
use muster_types::{PlayerId, PoolName, Rating, Time};

use super::state::Leader;

impl Leader {
    pub(crate) fn follow_seasons(&mut self, seasons: Seasons) {
        self.ratings.seasons = seasons;
    }

    pub(super) fn moment(&self, now: Time) -> Moment {
        self.ratings.seasons.moment(self.clock.timestamp(now))
    }

    /// Gives a player's rating as a ticket's match shows it. The backend may have given one.
    pub(super) fn rating_in(
        &self,
        ticket: &TicketRecord,
        player: PlayerId,
        pool: Option<&PoolName>,
    ) -> Rating {
        let Some(pool) = pool else { return Rating::INITIAL };
        let stored = || {
            Some(
                self.players
                    .profile(player)?
                    .rating(pool, self.settings.initial_rating)
                    .skill
                    .rating,
            )
        };
        given_rating(ticket, player).or_else(stored).unwrap_or(self.settings.initial_rating)
    }

    pub(super) fn tier_in(
        &self,
        now: Time,
        player: PlayerId,
        pool: Option<&PoolName>,
    ) -> Option<String> {
        let standing =
            self.players.profile(player)?.ratings.get(pool?)?.standing_in(self.moment(now).season);
        self.settings.ladder.tier(&standing).map(Into::into)
    }

    /// Describes a player as they are matched: with what their mode expects of a party or a newcomer.
    pub(super) fn member_for(
        &self,
        ticket: &TicketRecord,
        player: PlayerId,
        profile: Option<&PlayerRecord>,
    ) -> Member {
        let (mut member, moment) = (Member::new(player), self.ratings.seasons.moment(ticket.since));
        let (given, initial) = (given_rating(ticket, player), self.settings.initial_rating);
        for name in ticket.search.modes.iter().rev() {
            let Some(pool) =
                self.settings.modes.get(name).and_then(|mode| mode.matching.rating_pool())
            else {
                continue;
            };
            let Some(profile) = profile.filter(|_| given.is_none()) else {
                member = member.rated(pool.clone(), given.unwrap_or(initial));
                continue;
            };
            let stored = profile.rating(pool, initial);
            let Skill { rating, uncertainty } = stored.skill_at(moment);
            let edge = self
                .ratings
                .model(name)
                .map_or(0.0, |model| model.edge(&stored, ticket.players.len()));
            member = member.rated(pool.clone(), Rating::saturating(rating.points() + edge));
            member.uncertainty = uncertainty as f32;
        }
        member
    }

    /// A deleted player has none, and nor has anyone in an unrated match.
    pub(super) fn present_rating(
        &self,
        sheet: &Scoresheet,
        profile: Option<&PlayerRecord>,
    ) -> Option<PoolRating> {
        Some(profile?.rating(sheet.terms.pool.as_ref()?, self.settings.initial_rating).into_owned())
    }

    /// Gives each seat its outcome, and its rating before and after. Returns the new ratings, which the
    /// caller has stored. A seat that has been rated already is left alone, and so is one without a rating.
    pub(super) fn rate(
        &mut self,
        now: Time,
        sheet: &Scoresheet,
        present: Vec<Option<PoolRating>>,
        result: &mut MatchResult,
    ) -> Vec<NewRating> {
        let MatchResult { mode, verdict, players: seats, .. } = result;
        let stand_ins = Vec::from_iter(
            seats
                .iter()
                .map(|seat| PoolRating::new(Skill { rating: seat.before, ..Skill::default() }, 0)),
        );
        let before = Vec::from_iter(
            present.iter().zip(&stand_ins).map(|(own, stand_in)| own.as_ref().unwrap_or(stand_in)),
        );
        let (moment, settings) = (self.moment(now), &self.settings);
        let game = Game {
            mode,
            model: sheet.terms.model,
            moment,
            initial_rating: settings.initial_rating,
            ladder: &settings.ladder,
            teams: Vec::new(),
        };
        let mut after = match sheet.terms.pool {
            Some(_) => sheet.rate(verdict, &before, game, self.ratings.model_mut(mode)).into_iter(),
            None => Vec::new().into_iter(),
        };
        let mut changed = Vec::new();
        for ((seat, outcome), present) in
            seats.iter_mut().zip(sheet.outcomes(verdict)).zip(&present)
        {
            let after = after.next().flatten();
            if seat.outcome.counts() {
                seat.before = present.as_ref().map_or(seat.before, |own| own.skill.rating);
                (seat.after, seat.points) = (seat.before, None);
                continue;
            }
            seat.outcome = outcome;
            if let (Some(pool), Some(before), Some(after)) = (&sheet.terms.pool, present, after) {
                (seat.before, seat.after) = (before.skill.rating, after.skill.rating);
                seat.points =
                    Some([before, &after].map(|own| own.standing_in(moment.season).points.0));
                changed.push((seat.player, pool.clone(), after));
            }
        }
        self.take_up_ratings(&changed);
        changed
    }

    /// Puts new ratings into the leader's copies of their players. The caller has them stored.
    pub(super) fn take_up_ratings(&mut self, ratings: &[NewRating]) {
        for (player, pool, rating) in ratings {
            self.amend(*player, |profile| _ = profile.ratings.insert(pool.clone(), rating.clone()));
        }
    }
}

fn given_rating(ticket: &TicketRecord, player: PlayerId) -> Option<Rating> {
    ticket.backend.as_ref()?.ratings.get(&player).copied()
}
