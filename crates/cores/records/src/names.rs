//! How names are compared, and how a player is found by part of one.

use stringprep::tables;
use unicode_normalization::UnicodeNormalization;

use crate::{IdentityKind, LinkedIdentity};

/// Shorter endings would each lead to a large share of all players.
const SHORTEST_SUFFIX: usize = 3;
/// A name has at most 64 bytes, but folding can make it many times as long.
const MOST_SKIPPED: usize = 64;

/// Gives the form in which names that differ only in case or composition are equal.
pub fn fold(name: &str) -> String {
    let visible = name.chars().filter(|&letter| !tables::commonly_mapped_to_nothing(letter));
    // The table folds what lower case leaves apart, such as ß and ss. It knows only Unicode 3.2.
    let folded = visible.nfkc().flat_map(char::to_lowercase).flat_map(tables::case_fold_for_nfkc);
    folded.nfkc().collect()
}

/// Yields a folded name's suffixes, each with the number of bytes before it. Every part of the name
/// begins one of them, so an ordinary index finds it. The store's migrations follow the same rule.
pub fn suffixes(name: &str) -> impl Iterator<Item = (&str, usize)> {
    let all = name.char_indices().map(|(skipped, _)| (&name[skipped..], skipped));
    all.take_while(|&(suffix, skipped)| {
        skipped == 0 || skipped < MOST_SKIPPED && suffix.len() >= SHORTEST_SUFFIX
    })
}

/// Yields the names of a player's accounts, which are stored folded.
pub fn of_accounts(identities: &[LinkedIdentity]) -> impl Iterator<Item = String> {
    let named = identities.iter().filter(|linked| linked.identity.kind == IdentityKind::Password);
    named.map(|linked| String::from_utf8_lossy(&linked.identity.subject).into())
}
