//! Rates a studio's past results as a cluster would have, and says how well each was predicted.

mod history;
mod present;

use muster_rating::{
    Calibration, Game, Ladder, ModeModel, Moment, Participant, PoolRating, RatingModel, Season,
    Skill, TeamResult,
};
use muster_types::{ModeName, Rating};

pub use self::history::History;
use self::history::{Match, Seat, Team};

pub struct Replay<'a> {
    history: &'a History,
    mode: ModeName,
    ladder: Ladder,
    model: ModeModel,
    /// These are by the players' numbers.
    ratings: Vec<PoolRating>,
    /// This counts each game, as predicted before its match or set began.
    calibration: Calibration,
    /// These count the pairs of teams of which one beat the other, and those whose winner was the favourite.
    decided: u64,
    correct: f64,
    moment: Moment,
}

impl<'a> Replay<'a> {
    /// `progress` is called after each match.
    pub fn run(history: &'a History, progress: impl Fn()) -> Self {
        let mut replay = Self {
            history,
            mode: ModeName::from_static("history"),
            ladder: Ladder::default(),
            model: ModeModel::default(),
            ratings: vec![PoolRating::default(); history.players.all.len()],
            calibration: Calibration::default(),
            decided: 0,
            correct: 0.0,
            moment: Moment { now: Default::default(), season: Season::FIRST },
        };
        for own in &history.matches {
            replay.moment.now = own.at;
            let mut model = std::mem::take(&mut replay.model);
            replay.predict(own, &model);
            match &own.games {
                Some(winners) => {
                    winners.iter().for_each(|&winner| replay.learn(own, Some(winner), &mut model))
                }
                None => replay.learn(own, None, &mut model),
            }
            replay.model = model;
            progress();
        }
        replay
    }

    /// Yields each player with their skill at the end, and the number of their games.
    pub fn skills(&self) -> impl Iterator<Item = (&str, Skill, u32)> {
        let players = self.history.players.all.iter().zip(&self.ratings);
        players.map(|(name, rated)| (name.as_str(), rated.skill_at(self.moment), rated.matches))
    }

    /// Describes a match, or the game of a set that `winner` won.
    fn game(&self, own: &Match, winner: Option<usize>) -> Game<'_> {
        let team = |(index, team): (usize, &Team)| {
            let player = |seat: &Seat| Participant {
                party_size: team
                    .seats
                    .iter()
                    .filter(|other| other.party.is_some() && other.party == seat.party)
                    .count()
                    .max(1),
                role: &self.history.roles.all[seat.role],
                score: seat.score,
                ..Participant::new(&self.ratings[seat.player])
            };
            let rank = winner.map_or(team.rank, |winner| (winner != index).into());
            TeamResult {
                rank,
                size: team.seats.len(),
                players: team.seats.iter().map(player).collect(),
            }
        };
        Game {
            mode: &self.mode,
            model: RatingModel::WengLin,
            moment: self.moment,
            initial_rating: Rating::INITIAL,
            ladder: &self.ladder,
            teams: own.teams.iter().enumerate().map(team).collect(),
        }
    }

    fn predict(&mut self, own: &Match, model: &ModeModel) {
        let game = self.game(own, None);
        let judged = |(one, other, chance): (usize, usize, f64)| {
            (one, chance, game.teams[one].result_against(&game.teams[other]))
        };
        for (one, chance, won) in Vec::from_iter(model.chances(&game).into_iter().map(judged)) {
            match &own.games {
                Some(winners) => winners
                    .iter()
                    .for_each(|&winner| self.calibration.record(chance, (winner == one).into())),
                None => self.calibration.record(chance, won),
            }
            if won != 0.5 {
                self.decided += 1;
                // Teams that look equal count as half right.
                self.correct +=
                    if chance == 0.5 { 0.5 } else { f64::from((chance > 0.5) == (won > 0.5)) };
            }
        }
    }

    fn learn(&mut self, own: &Match, winner: Option<usize>, model: &mut ModeModel) {
        let after = model.rate(&self.game(own, winner)).into_iter().flatten();
        for (seat, rating) in own.teams.iter().flat_map(|team| &team.seats).zip(after) {
            self.ratings[seat.player] = rating;
        }
    }
}
