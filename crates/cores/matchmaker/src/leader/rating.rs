//! The ratings that players are matched by, and what a result does to them.

use std::borrow::Cow;

use muster_matching::Member;
use muster_model::{MatchResult, MatchSpec, SeatSpec};
use muster_rating::{Game, ModeModel, Moment, Participant, PoolRating, Skill, TeamResult};
use muster_records::judging::Scoresheet;
use muster_records::{MatchTerms, NewRating, PlayerRecord, Seasons, TicketRecord};
use muster_types::{ModeName, PlayerId, PoolName, Rating, Time};

use super::state::Leader;
use crate::settings::Settings;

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

    /// Gives each team of a new match its chance in a thousand of beating any one other.
    pub(super) fn predict(&self, now: Time, spec: &MatchSpec, terms: &MatchTerms) -> Vec<u16> {
        let manned = Vec::from_iter(spec.seats.chunk_by(|one, next| one.team == next.team));
        let Some(pool) = terms.pool.as_ref().filter(|_| manned.len() > 1) else {
            return Vec::new();
        };
        let rating = |seat: &SeatSpec| {
            let stored = self
                .players
                .profile(seat.player)
                .map(|own| own.rating(pool, self.settings.initial_rating));
            let stored = stored.unwrap_or_default();
            // The backend may have given another rating than the stored one.
            if stored.skill.rating == seat.rating {
                return stored;
            }
            Cow::Owned(PoolRating::new(
                Skill { rating: seat.rating, ..stored.skill },
                stored.matches,
            ))
        };
        let ratings = Vec::from_iter(spec.seats.iter().map(rating));
        let mut ratings = ratings.iter();
        let mut game = game_without_teams(&spec.mode, terms, self.moment(now), &self.settings);
        for seats in &manned {
            let parties = seats.chunk_by(|one, next| one.ticket == next.ticket);
            let sizes = parties.flat_map(|party| party.iter().map(|_| party.len()));
            let player = |(party_size, rating)| Participant {
                party_size,
                ..Participant::new(Cow::as_ref(rating))
            };
            let size = seats.len() + spec.bots[seats[0].team.index()] as usize;
            game.teams.push(TeamResult {
                rank: 0,
                size,
                players: sizes.zip(&mut ratings).map(player).collect(),
            });
        }
        let mut sums = vec![0.0; spec.teams.into()];
        for (one, other, chance) in
            self.ratings.model(&spec.mode).unwrap_or(&ModeModel::default()).chances(&game)
        {
            sums[manned[one][0].team.index()] += chance;
            sums[manned[other][0].team.index()] += 1.0 - chance;
        }
        sums.into_iter()
            .map(|sum| (1000.0 * sum / (manned.len() - 1) as f64).round() as u16)
            .collect()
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
        let (moment, settings) = (self.moment(now), self.settings.clone());
        let game = game_without_teams(mode, &sheet.terms, moment, &settings);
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

fn game_without_teams<'a>(
    mode: &'a ModeName,
    terms: &MatchTerms,
    moment: Moment,
    settings: &'a Settings,
) -> Game<'a> {
    let (initial_rating, ladder) = (settings.initial_rating, &settings.ladder);
    Game { mode, model: terms.model, moment, initial_rating, ladder, teams: Vec::new() }
}

fn given_rating(ticket: &TicketRecord, player: PlayerId) -> Option<Rating> {
    ticket.backend.as_ref()?.ratings.get(&player).copied()
}
