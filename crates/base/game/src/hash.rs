/// A 64-bit FNV-1a hash, which a client in any language can compute in three lines.
///
/// It reveals mistakes, not forgeries.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct StateHash(pub u64);

impl StateHash {
    /// A view has this in place of the state's hash, against which a player could test guesses.
    #[doc(hidden)]
    pub const WITHHELD: Self = Self(0);
    pub const EMPTY: Self = Self(0xcbf2_9ce4_8422_2325);
    const PRIME: u64 = 0x0100_0000_01b3;

    /// Returns the hash of everything so far, followed by `bytes`.
    #[must_use]
    pub fn with(self, bytes: &[u8]) -> Self {
        let mix = |hash: u64, &byte| (hash ^ u64::from(byte)).wrapping_mul(Self::PRIME);
        Self(bytes.iter().fold(self.0, mix))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_the_published_function() {
        assert_eq!(StateHash::EMPTY.with(b"a"), StateHash(0xaf63_dc4c_8601_ec8c));
        assert_eq!(StateHash::EMPTY.with(b"foo").with(b"bar"), StateHash(0x8594_4171_f739_67e8));
    }
}
