//! Finds which party sizes add up to full teams.

use smallvec::{SmallVec, smallvec};

use crate::{Budget, Rules};

/// Teams of up to eight need far fewer steps. Beyond that, packing is hard and this bounds it.
const STEPS: usize = 5_000;

type Sizes = SmallVec<[usize; 16]>;

/// The number of parties of each size, up to as many as one match could use.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct PartySizes(Sizes);

impl PartySizes {
    /// Counts parties that are given as a size and a number.
    pub(crate) fn of(rules: &Rules, parties: impl IntoIterator<Item = (usize, usize)>) -> Self {
        let mut counts: Sizes = smallvec![0; rules.team_size + 1];
        for (size, count) in parties {
            counts[size] += count;
        }
        for (size, count) in counts.iter_mut().enumerate().skip(1) {
            *count = (*count).min(rules.team_count() * (rules.team_size / size));
        }
        Self(counts)
    }

    /// Says whether these parties fill a match with one of size `first` in it. Solos fill any gap.
    pub(crate) fn can_pack(self, rules: &Rules, first: usize, budget: &mut Budget) -> bool {
        self.0[1] >= rules.seats() || self.pack(rules, first, budget).is_some()
    }

    /// Returns sizes that fill one team after another, starting with a party of size `first`.
    pub(crate) fn pack(
        mut self,
        rules: &Rules,
        first: usize,
        budget: &mut Budget,
    ) -> Option<Sizes> {
        let players: usize = self.0.iter().enumerate().map(|(size, count)| size * count).sum();
        if players < rules.seats() {
            return None;
        }
        self.0[first] = self.0[first].checked_sub(1)?;
        let mut packing =
            Packing { team_size: rules.team_size, unused: self.0, sizes: smallvec![first] };
        let (seats, largest) = (rules.seats() - first, rules.team_size);
        budget
            .lend(STEPS, |budget| packing.fill(seats, largest, largest, budget))
            .then_some(packing.sizes)
    }
}

struct Packing {
    team_size: usize,
    unused: Sizes,
    sizes: Sizes,
}

impl Packing {
    /// Sizes descend within a team, and so do the sizes that open the teams, which spares trying
    /// the same packing in another order.
    fn fill(&mut self, seats: usize, previous: usize, opener: usize, budget: &mut Budget) -> bool {
        if seats == 0 {
            return true;
        }
        budget.spend(1);
        let room = seats % self.team_size;
        let largest = if room == 0 { opener } else { previous.min(room) };
        for size in (1..=largest).rev() {
            if self.unused[size] == 0 || budget.is_spent() {
                continue;
            }
            self.unused[size] -= 1;
            self.sizes.push(size);
            if self.fill(seats - size, size, if room == 0 { size } else { opener }, budget) {
                return true;
            }
            self.sizes.pop();
            self.unused[size] += 1;
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pack(first: usize, parties: &[(usize, usize)]) -> Option<Vec<usize>> {
        let (rules, mut budget) = (Rules::default(), Budget::UNLIMITED);
        let counts = PartySizes::of(&rules, parties.iter().copied());
        counts.pack(&rules, first, &mut budget).map(Sizes::into_vec)
    }

    #[test]
    fn enough_players_are_not_always_two_teams() {
        assert_eq!(pack(3, &[(3, 100_000), (4, 50), (1, 1)]), None);
        assert_eq!(pack(2, &[(2, 5)]), None);
    }

    #[test]
    fn the_first_party_is_used_even_where_others_would_fit_better() {
        assert_eq!(pack(1, &[(5, 2), (2, 2), (1, 1)]), Some(vec![1, 2, 2, 5]));
        assert_eq!(pack(4, &[(5, 2), (4, 1)]), None);
    }
}
