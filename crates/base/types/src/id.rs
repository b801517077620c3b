use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("an id is 16 hexadecimal digits")]
pub struct InvalidId;

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u64);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{:016x}", self.0)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({:x})", stringify!($name), self.0)
            }
        }

        impl FromStr for $name {
            type Err = InvalidId;

            fn from_str(text: &str) -> Result<Self, InvalidId> {
                parse_id(text).map(Self)
            }
        }

        /// An id is written as in logs and in the protocol. Many readers of JSON would round a number.
        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                to.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                String::deserialize(from)?.parse().map_err(de::Error::custom)
            }
        }
    };
}

fn parse_id(text: &str) -> Result<u64, InvalidId> {
    if text.len() != 16 || !text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(InvalidId);
    }
    u64::from_str_radix(text, 16).map_err(|_| InvalidId)
}

id!(
    /// An account, whichever identity it logs in with.
    PlayerId
);
id!(
    /// One search for a match.
    TicketId
);
id!(
    /// A group of friends who search together.
    PartyId
);
id!(
    /// A place where players gather for matches of their own.
    RoomId
);
id!(
    /// One match.
    MatchId
);
id!(
    /// One run of a server's process. A new value means that it has lost its sessions and matches.
    Incarnation
);

/// Counts a player's sessions. Only the highest is current; 0 means that there never was one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Generation(pub u64);

impl Generation {
    #[must_use]
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

/// Counts the terms of leading matchmakers. Whatever carries an old one is refused.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Epoch(pub u64);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_survives_being_written_and_read() {
        assert_eq!(PlayerId(0xbeef).to_string(), "000000000000beef");
        assert_eq!("000000000000beef".parse(), Ok(PlayerId(0xbeef)));
    }

    #[test]
    fn only_sixteen_digits_are_an_id() {
        for text in ["", "beef", "+00000000000beef", "000000000000beefa"] {
            assert_eq!(text.parse::<MatchId>(), Err(InvalidId), "{text:?}");
        }
    }
}
