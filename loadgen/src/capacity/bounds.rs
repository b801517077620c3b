//! Chooses each step's load: it doubles until one fails, and then the gap is halved.

/// The search ends when the gap is within this share of the load that failed.
const PRECISION: f64 = 0.1;
/// If nothing has held, it ends at this fraction of the first load.
const LOWEST: u32 = 8;

pub(super) struct Bounds {
    first: u32,
    most: u32,
    held: u32,
    failed: Option<u32>,
}

impl Bounds {
    pub(super) fn new(first: u32, most: u32) -> Self {
        Self { first: first.clamp(1, most), most, held: 0, failed: None }
    }

    pub(super) fn next(&self) -> Option<u32> {
        let Some(failed) = self.failed else {
            return (self.held < self.most).then(|| (2 * self.held).clamp(self.first, self.most));
        };
        let gap = failed - self.held;
        let is_known = gap <= 1
            || f64::from(gap) <= PRECISION * f64::from(failed)
            || failed <= self.first / LOWEST;
        (!is_known).then(|| self.held.midpoint(failed))
    }

    pub(super) fn note(&mut self, players: u32, held: bool) {
        if held { self.held = players } else { self.failed = Some(players) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steps(first: u32, most: u32, limit: u32) -> Vec<u32> {
        let mut bounds = Bounds::new(first, most);
        std::iter::from_fn(|| {
            bounds.next().inspect(|&players| bounds.note(players, players <= limit))
        })
        .collect()
    }

    #[test]
    fn the_load_doubles_and_then_closes_in_on_the_limit() {
        assert_eq!(steps(100, 20_000, 730), [100, 200, 400, 800, 600, 700, 750]);
        assert_eq!(steps(100, 300, 730), [100, 200, 300]);
        assert_eq!(steps(100, 20_000, 60), [100, 50, 75, 62, 56]);
        assert_eq!(steps(100, 20_000, 0), [100, 50, 25, 12]);
        assert_eq!(steps(1, 5, 0), [1]);
    }
}
