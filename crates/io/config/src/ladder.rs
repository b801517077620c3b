//! The `[ladder]` section.

use muster_rating::{Ladder, Points};

use super::validate::{Checked, require};

pub(super) fn check(Ladder { placement_matches, tiers }: &Ladder) -> Checked {
    require((1..=100).contains(placement_matches), "ladder.placement_matches", "must be 1 to 100")?;
    let key = "ladder.tiers";
    require((1..=64).contains(&tiers.len()), key, "must list 1 to 64 tiers")?;
    let is_fit =
        |name: &str| (1..=64).contains(&name.trim().len()) && !name.contains(char::is_control);
    require(
        tiers.iter().all(|tier| is_fit(&tier.name)),
        key,
        "a name has 1 to 64 bytes, and no control character",
    )?;
    let rise =
        tiers[0].from == Points(0) && tiers.is_sorted_by(|lower, higher| lower.from < higher.from);
    require(rise, key, "the first must start from 0, and each other above the one before")?;
    require(
        tiers.iter().all(|tier| tier.from <= Points::MAX),
        key,
        "nobody gets more than 9999 points",
    )
}
