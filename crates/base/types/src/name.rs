use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

const MAX_LENGTH: usize = 64;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("a name is 1 to {MAX_LENGTH} letters, digits, '-', '_' or '.'")]
pub struct InvalidName;

/// Names travel in headers, logs and metric labels, so they hold nothing that needs escaping.
fn parse_name(text: &str) -> Result<Arc<str>, InvalidName> {
    let plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    if plain && (1..=MAX_LENGTH).contains(&text.len()) { Ok(text.into()) } else { Err(InvalidName) }
}

macro_rules! name {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(Arc<str>);

        impl $name {
            /// Makes a name from a literal in the source.
            ///
            /// # Panics
            /// Panics if `text` is not a valid name.
            pub fn from_static(text: &'static str) -> Self {
                text.parse().expect("a name in the source is valid")
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        impl FromStr for $name {
            type Err = InvalidName;

            fn from_str(text: &str) -> Result<Self, InvalidName> {
                parse_name(text).map(Self)
            }
        }

        impl TryFrom<String> for $name {
            type Error = InvalidName;

            fn try_from(text: String) -> Result<Self, InvalidName> {
                text.parse()
            }
        }
    };
}

name!(
    /// A game server, unique in its cluster.
    ServerName
);
name!(
    /// Servers that are about equally far from any player, such as those of one data centre.
    RegionName
);
name!(
    /// A kind of match that players search for, such as `arena-5v5`.
    ModeName
);
name!(
    /// A set of ratings. Modes may share one.
    PoolName
);
name!(
    /// The rules that a mode is played by, such as `arena`.
    GameName
);
name!(
    /// One of the people who run a cluster.
    StaffName
);

impl RegionName {
    /// Gives the name as a player's round trips and preferences have it, where it stands for all the region's servers.
    pub fn as_site(&self) -> ServerName {
        ServerName(self.0.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_holds_nothing_that_needs_escaping() {
        assert!("eu-west_1.a".parse::<ServerName>().is_ok());
        for text in ["", "a b", "a\n", "<b>", "é", &"x".repeat(65)] {
            assert_eq!(text.parse::<ServerName>(), Err(InvalidName), "{text:?}");
        }
    }
}
