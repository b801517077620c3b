//! Shows a replay of results as text and as a page.

use std::fmt;

use muster_rating::Band;
use muster_report::{Page, Plot, Table, Unit};

use super::Replay;

impl Replay<'_> {
    fn figures(&self) -> Vec<(&'static str, String)> {
        let count = |count: usize| Unit::Count.format(count as f64);
        let share = |part: f64, whole: f64| {
            if whole > 0.0 { Unit::Fraction.format(part / whole) } else { "none".into() }
        };
        let error = self.calibration.bands().map(|band| (band.won - band.predicted).abs()).sum();
        vec![
            ("matches", count(self.history.matches.len())),
            ("players", count(self.ratings.len())),
            ("decided pairs of teams", count(self.decided as usize)),
            ("accuracy", share(self.correct, self.decided as f64)),
            ("calibration error", share(error, self.calibration.total().matches)),
        ]
    }

    fn bands(&self) -> Table {
        let mut table = Table::new(["games", "favourite's chance", "favourite won"]);
        for Band { matches, predicted, won } in self.calibration.bands() {
            let [predicted, won] =
                [predicted, won].map(|wins| Unit::Fraction.format(wins / matches));
            table.row([Unit::Count.format(matches), predicted, won]);
        }
        table
    }

    fn lessons(&self) -> Table {
        let mut table = Table::new(["learnt", "value"]);
        table.row([
            "each doubling of a party".into(),
            format!("{:+.0} points", self.model.party_edge()),
        ]);
        table.row([
            "a player's first match".into(),
            format!("{:+.0} points", self.model.novice_edge()),
        ]);
        for (role, weight) in self.model.score_weights() {
            let name = if role.is_empty() {
                "a score's weight".into()
            } else {
                format!("a score's weight as {role}")
            };
            table.row([name, Unit::Fraction.format(weight)]);
        }
        table
    }

    pub fn page(&self) -> Page {
        let favourites = Vec::from_iter(
            self.calibration
                .bands()
                .map(|band| (band.predicted / band.matches, band.won / band.matches)),
        );
        let underdogs =
            favourites.iter().rev().map(|(predicted, won)| (1.0 - predicted, 1.0 - won));
        let plot = Plot::square("Games won, by the predicted chance", Unit::Fraction)
            .line("won", underdogs.chain(favourites.iter().copied()))
            .line("predicted", [(0.0, 0.0), (1.0, 1.0)]);
        Page::new("Ratings of past results")
            .paragraph("Each match is predicted from the results before it.")
            .tiles(self.figures())
            .plots([plot])
            .table(&self.bands())
            .table(&self.lessons())
    }
}

impl fmt::Display for Replay<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.figures().iter().try_for_each(|(name, value)| writeln!(f, "{name}: {value}"))?;
        write!(f, "\n{}\n{}", self.bands(), self.lessons())
    }
}
