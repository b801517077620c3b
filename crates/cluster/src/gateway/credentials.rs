//! What a player offers as proof, and which identity that names.

use std::fmt;
use std::ops::RangeInclusive;

use sha2::{Digest, Sha256};
use stringprep::tables;
use unicode_normalization::UnicodeNormalization;

use super::Fixed;
use crate::Refusal;
use crate::store::{Identity, IdentityKind};

#[derive(Debug, Clone)]
pub enum Credentials {
    Guest {
        device_secret: Password,
    },
    Password {
        name: String,
        password: Password,
        create: bool,
    },
    /// From a token whose signature, issuer, audience and expiry the driver has checked.
    Studio {
        subject: String,
        fixed: Fixed,
    },
}

/// A secret that stays out of logs.
#[derive(Clone)]
pub struct Password(pub String);

impl Password {
    /// Keyboards differ in how they compose an accented letter.
    pub(super) fn normalized(&self) -> Self {
        Self(self.0.nfkc().collect())
    }
}

impl fmt::Debug for Password {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Password(..)")
    }
}

impl Credentials {
    pub(super) fn identity(&self) -> Result<Identity, Refusal> {
        match self {
            Self::Guest { device_secret } => {
                require_length("device_secret", &device_secret.0, 16..=256)?;
                // The secret is long and random, so a fast hash protects it well enough.
                let subject = Sha256::digest(&device_secret.0).to_vec();
                Ok(Identity { kind: IdentityKind::Guest, subject })
            }
            Self::Studio { subject, .. } => {
                require_length("sub", subject, 1..=Identity::MAX_STUDIO_ID_BYTES)
                    .map(|()| Identity::studio(subject))
            }
            Self::Password { name, password, .. } => {
                require_password("password", password).and_then(|()| named(name))
            }
        }
    }
}

/// The identity of an account's name. Spellings are one name if they differ only in case, in width,
/// in how accents are composed, or by joiners and the like that do not show.
pub fn named(name: &str) -> Result<Identity, Refusal> {
    require_length("name", name, 1..=64)?;
    let visible = name.chars().filter(|&it| !tables::commonly_mapped_to_nothing(it));
    // The table folds what lower case leaves apart, such as ß and ss. It knows only Unicode 3.2.
    let folded = visible.nfkc().flat_map(char::to_lowercase).flat_map(tables::case_fold_for_nfkc);
    let name: String = folded.nfkc().collect();
    let misleads = |it: char| {
        it.is_control()
            || tables::non_ascii_control_character(it)
            || tables::change_display_properties_or_deprecated(it)
            || tables::tagging_character(it)
            // The directional isolates, which are newer than the tables.
            || ('\u{2066}'..='\u{2069}').contains(&it)
    };
    if name.is_empty() || name.trim() != name || name.contains(misleads) {
        let rule = "name: no control character, and no space at either end";
        return Err(Refusal::Invalid(rule.into()));
    }
    Ok(Identity { kind: IdentityKind::Password, subject: name.into() })
}

pub(super) fn require_password(field: &str, password: &Password) -> Result<(), Refusal> {
    require_length(field, &password.0, 8..=256)
}

pub(super) fn require_length(
    field: &str,
    text: &str,
    bytes: RangeInclusive<usize>,
) -> Result<(), Refusal> {
    if bytes.contains(&text.len()) {
        return Ok(());
    }
    Err(Refusal::Invalid(format!("{field}: must be {} to {} bytes", bytes.start(), bytes.end())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_that_look_alike_are_one_name() {
        for (one, other) in [
            ("Zoë", "ZOE\u{308}"),
            ("ann", "Ａｎｎ"),
            ("ann", "a\u{200d}nn"),
            ("Straße", "STRASSE"),
            ("ΟΔΟΣ", "οδος"),
        ] {
            assert_eq!(named(one).unwrap(), named(other).unwrap(), "{one}");
        }
        assert_ne!(named("Zoë").unwrap(), named("Zoe").unwrap());
    }

    #[test]
    fn a_name_cannot_hide_or_turn_its_text_around() {
        for name in ["\u{200b}", "ann\u{a0}", "a\u{202e}nn", "a\u{2067}nn", "a\0"] {
            assert!(named(name).is_err(), "{name:?}");
        }
    }
}
