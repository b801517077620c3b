//! Compares predicted wins with real ones.

use serde::{Deserialize, Serialize};

const BANDS: usize = 10;

/// Predictions by the favourite's chance, in bands of five percent from a half up.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Calibration([Band; BANDS]);

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Band {
    pub matches: f64,
    /// The favourites were expected to win this many.
    pub predicted: f64,
    /// A draw counts as half.
    pub won: f64,
}

impl Calibration {
    /// Takes one team's chance, and its share of the win. Of two that look equal, each is half the favourite.
    pub fn record(&mut self, chance: f64, won: f64) {
        let (chance, won) = match chance {
            ..0.5 => (1.0 - chance, 1.0 - won),
            0.5 => (0.5, 0.5),
            _ => (chance, won),
        };
        let band = &mut self.0[(((chance - 0.5) * 2.0 * BANDS as f64) as usize).min(BANDS - 1)];
        *band = band.plus(Band { matches: 1.0, predicted: chance, won });
    }

    pub(crate) fn fade(&mut self, share: f64) {
        for Band { matches, predicted, won } in &mut self.0 {
            [matches, predicted, won].into_iter().for_each(|count| *count *= share);
        }
    }

    /// Yields the bands that have any matches.
    pub fn bands(&self) -> impl Iterator<Item = Band> {
        self.0.into_iter().filter(|band| band.matches >= 0.5)
    }

    pub fn total(&self) -> Band {
        self.0.into_iter().fold(Band::default(), Band::plus)
    }
}

impl Band {
    fn plus(self, other: Self) -> Self {
        Self {
            matches: self.matches + other.matches,
            predicted: self.predicted + other.predicted,
            won: self.won + other.won,
        }
    }
}
