use crate::{BadSnapshot, Ending, Game, Rejected, Seat, Setup, StateHash, Team, Verdict};

/// The players' reports may still arrive this many slots past the time limit.
const REPORTING_SLOTS: u32 = 60;

/// Carries opaque payloads in one agreed order, for a game whose rules run on the clients.
///
/// Its state is a hash of everything carried. The result is what the players' reports agree on.
/// If they differ, or a player stays silent, it is disputed.
#[derive(Debug, Clone)]
pub struct Passthrough {
    teams: usize,
    deadline: u32,
    elapsed: u32,
    history: StateHash,
    voices: Vec<Voice>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Voice {
    Silent,
    Left,
    Reported(Vec<u32>),
}

impl Passthrough {
    pub const NAME: &str = "passthrough";

    pub fn new(setup: &Setup) -> Self {
        Self {
            teams: setup.teams.into(),
            deadline: setup.length.saturating_add(REPORTING_SLOTS),
            elapsed: 0,
            history: StateHash::EMPTY,
            voices: vec![Voice::Silent; setup.seats.len()],
        }
    }
}

impl Game for Passthrough {
    fn input(&mut self, seat: Seat, payload: &[u8]) -> Result<(), Rejected> {
        self.history = self.history.with(&seat.0.to_le_bytes()).with(payload);
        Ok(())
    }

    fn report(&mut self, seat: Seat, ranks: &[u32]) -> Result<(), Rejected> {
        let voice = &mut self.voices[seat.index()];
        if *voice != Voice::Silent || ranks.len() != self.teams {
            return Err(Rejected);
        }
        *voice = Voice::Reported(Verdict::reported(ranks).ranks);
        Ok(())
    }

    fn join(&mut self, _team: Team) {
        self.voices.push(Voice::Silent);
    }

    fn leave(&mut self, seat: Seat) {
        let voice = &mut self.voices[seat.index()];
        if *voice == Voice::Silent {
            *voice = Voice::Left;
        }
    }

    fn advance(&mut self) {
        self.elapsed += 1;
    }

    fn verdict(&self) -> Option<Verdict> {
        if self.elapsed < self.deadline && self.voices.contains(&Voice::Silent) {
            return None;
        }
        let mut voices = self.voices.iter().filter(|&voice| *voice != Voice::Left);
        Some(match voices.next() {
            Some(first @ Voice::Reported(ranks)) if voices.all(|other| other == first) => {
                Verdict { ending: Ending::Reported, ranks: ranks.clone() }
            }
            _ => Verdict::unranked(Ending::Disputed),
        })
    }

    fn snapshot(&self) -> Vec<u8> {
        let mut words = vec![self.history.0 as u32, (self.history.0 >> 32) as u32, self.elapsed];
        for voice in &self.voices {
            match voice {
                Voice::Silent => words.push(0),
                Voice::Left => words.push(1),
                Voice::Reported(ranks) => words.extend([2].iter().chain(ranks)),
            }
        }
        words.into_iter().flat_map(u32::to_le_bytes).collect()
    }

    fn restore(&mut self, snapshot: &[u8]) -> Result<(), BadSnapshot> {
        let mut words = snapshot.as_chunks().0.iter().copied().map(u32::from_le_bytes);
        let mut word = || words.next().ok_or(BadSnapshot);
        let history = StateHash(u64::from(word()?) | u64::from(word()?) << 32);
        let elapsed = word()?;
        let voice = |_| match word()? {
            0 => Ok(Voice::Silent),
            1 => Ok(Voice::Left),
            2 => (0..self.teams).map(|_| word()).collect::<Result<_, _>>().map(Voice::Reported),
            _ => Err(BadSnapshot),
        };
        self.voices = self.voices.iter().map(voice).collect::<Result<_, _>>()?;
        (self.history, self.elapsed) = (history, elapsed);
        Ok(())
    }

    fn is_opaque(&self) -> bool {
        true
    }

    fn hash(&self) -> StateHash {
        self.history
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn game() -> Passthrough {
        let seats = vec![Team(0), Team(0), Team(1)];
        Passthrough::new(&Setup::new(seats, 2, 0, 10))
    }

    #[test]
    fn the_result_is_what_those_who_stayed_agree_on() {
        let mut game = game();
        game.report(Seat(0), &[1, 2]).unwrap();
        game.report(Seat(2), &[0, 7]).unwrap();
        assert_eq!(game.verdict(), None);
        game.leave(Seat(1));
        assert_eq!(game.verdict(), Some(Verdict { ending: Ending::Reported, ranks: vec![1, 2] }));
    }

    #[test]
    fn reports_that_differ_are_a_dispute() {
        let mut game = game();
        game.report(Seat(0), &[1, 2]).unwrap();
        game.report(Seat(2), &[2, 1]).unwrap();
        assert_eq!(game.report(Seat(2), &[1, 2]), Err(Rejected));
        (0..10 + REPORTING_SLOTS).for_each(|_| game.advance());
        assert_eq!(game.verdict(), Some(Verdict::unranked(Ending::Disputed)));
    }

    #[test]
    fn silence_is_no_agreement() {
        let mut game = game();
        game.report(Seat(0), &[1, 2]).unwrap();
        (0..10 + REPORTING_SLOTS).for_each(|_| game.advance());
        assert_eq!(game.verdict(), Some(Verdict::unranked(Ending::Disputed)));
    }

    #[test]
    fn the_hash_depends_on_the_order_of_inputs() {
        let hash_after = |seats: [u16; 2]| {
            let mut game = game();
            seats.into_iter().for_each(|seat| game.input(Seat(seat), b"x").unwrap());
            game.hash()
        };
        assert_ne!(hash_after([0, 1]), hash_after([1, 0]));
    }

    #[test]
    fn a_snapshot_restores_everything_and_a_cut_one_is_refused() {
        let mut original = game();
        original.input(Seat(1), b"move").unwrap();
        original.report(Seat(0), &[2, 1]).unwrap();
        original.leave(Seat(2));
        original.advance();
        let (snapshot, mut copy) = (original.snapshot(), game());
        assert_eq!(copy.restore(&snapshot[..snapshot.len() - 4]), Err(BadSnapshot));
        copy.restore(&snapshot).unwrap();
        assert_eq!((copy.hash(), copy.snapshot()), (original.hash(), snapshot));
    }
}
