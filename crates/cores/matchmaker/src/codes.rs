//! The codes by which players find a party, a room or a match.

use rand::Rng;
use rand::seq::IndexedRandom;

const LENGTH: usize = 8;
/// Codes avoid the characters that look alike: 0 and O; 1, I and L.
const ALPHABET: &[u8] = b"23456789ABCDEFGHJKMNPQRSTUVWXYZ";

pub(crate) fn unused_code(rng: &mut impl Rng, is_taken: impl Fn(&str) -> bool) -> String {
    loop {
        let draws = std::iter::from_fn(|| ALPHABET.choose(rng));
        let code: String = draws.take(LENGTH).map(|&byte| char::from(byte)).collect();
        if !is_taken(&code) {
            return code;
        }
    }
}
