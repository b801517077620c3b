//! A state as its difference from the one before. It is simple to apply in any language.

use prost::bytes::Bytes;

use crate::socket::LARGEST_RESPONSE;
use crate::v1;

/// A shorter run costs more to name than to send.
const SHORTEST_RUN: usize = 5;

impl v1::Difference {
    /// Finds the runs of `new` that `old` has too, wherever they have moved to.
    pub fn between(old: &[u8], new: &[u8]) -> Self {
        let index = Index::of(old);
        let (mut steps, mut fresh) = (Vec::new(), Vec::new());
        // The last run ended at these places in the two states.
        let (mut old_end, mut new_end, mut at) = (0, 0, 0);
        while at < new.len() {
            let length_from = |from: usize| {
                let pairs = old.iter().skip(from).zip(&new[at..]);
                (pairs.take_while(|(old, new)| old == new).count(), from)
            };
            // Most changes move nothing, so the place in line with the last run is tried first.
            let (length, from) = match length_from(old_end + at - new_end) {
                in_line if in_line.0 >= SHORTEST_RUN => in_line,
                _ => length_from(index.guess(&new[at..])),
            };
            if length < SHORTEST_RUN {
                at += 1;
                continue;
            }
            fresh.extend(&new[new_end..at]);
            steps.extend([at - new_end, from, length].map(|number| number as u32));
            at += length;
            (old_end, new_end) = (from + length, at);
        }
        fresh.extend(&new[new_end..]);
        Self { steps, fresh: fresh.into() }
    }

    /// Gives the new state, or `None` if this is no difference from `old`.
    pub fn apply(&self, old: &[u8]) -> Option<Bytes> {
        let (steps, []) = self.steps.as_chunks() else { return None };
        let (mut new, mut fresh) = (Vec::with_capacity(old.len()), &self.fresh[..]);
        for step in steps {
            let [count, from, length] = step.map(|number| number as usize);
            new.extend(fresh.split_off(..count)?);
            new.extend(old.get(from..)?.get(..length)?);
            if new.len() > LARGEST_RESPONSE {
                return None;
            }
        }
        new.extend(fresh);
        Some(new.into())
    }
}

/// Remembers one place for each hash of a run's first bytes.
struct Index(Vec<u32>);

impl Index {
    fn of(state: &[u8]) -> Self {
        let mut index = Self(vec![0; 2 * state.len() + 1]);
        for place in (0..state.len()).rev() {
            let bucket = index.bucket(&state[place..]);
            index.0[bucket] = place as u32;
        }
        index
    }

    fn guess(&self, run: &[u8]) -> usize {
        self.0[self.bucket(run)] as usize
    }

    fn bucket(&self, run: &[u8]) -> usize {
        let first =
            run.iter().take(SHORTEST_RUN).fold(0, |word, &byte| word << 8 | u64::from(byte));
        let hash = first.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32;
        ((hash * self.0.len() as u64) >> 32) as usize
    }
}

#[cfg(test)]
mod tests {
    use prost::Message;
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn a_difference_gives_the_new_state_and_costs_little_more_than_the_edits() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        for _ in 0..2000 {
            let old: Vec<u8> = (0..rng.random_range(0..2000)).map(|_| rng.random()).collect();
            let (mut new, edits) = (old.clone(), rng.random_range(0..6));
            for _ in 0..edits {
                let start = rng.random_range(0..=new.len());
                let end = new.len().min(start + rng.random_range(0..50));
                new.splice(
                    start..end,
                    rng.random::<[u8; 4]>().into_iter().take(rng.random_range(0..5)),
                );
            }
            let difference = v1::Difference::between(&old, &new);
            assert_eq!(difference.apply(&old).unwrap(), new);
            assert!(difference.encoded_len() <= 10 + 25 * edits, "{difference:?}");
        }
    }

    #[test]
    fn steps_that_fit_no_state_are_refused() {
        for steps in
            [vec![0], vec![3, 0, 0], vec![0, 4, 0], vec![0, 1, 3], vec![0, u32::MAX, u32::MAX]]
        {
            assert_eq!(v1::Difference { steps, fresh: "ab".into() }.apply(b"xyz"), None);
        }
        let difference = v1::Difference { steps: vec![1, 1, 2], fresh: "ab".into() };
        assert_eq!(difference.apply(b"xyz").unwrap(), "ayzb");
    }
}
