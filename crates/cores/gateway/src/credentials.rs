//! The proofs that a player can offer, and the identities that they name.

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use muster_model::Refusal;
use muster_records::{Identity, IdentityKind, names};
use regex::Regex;
use sha2::{Digest, Sha256};
use stringprep::tables;
use unicode_normalization::UnicodeNormalization;

use super::Entitlements;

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
    /// This comes from a token whose signature, issuer, audience and expiry the driver has checked.
    Studio {
        subject: String,
        entitlements: Entitlements,
        /// This has been checked, and may be empty.
        display_name: Option<String>,
    },
    /// This comes from another identity provider's token, which is checked as the studio's is. The
    /// provider's name has no colon.
    Provider {
        provider: String,
        subject: String,
    },
}

/// A secret that stays out of logs.
#[derive(Clone)]
pub struct Password(pub String);

impl Password {
    /// Gives the password as it is hashed, if its length is allowed.
    pub fn checked(&self, field: &str) -> Result<Self, Refusal> {
        require_length(field, &self.0, 8..=256).map(|()| self.normalized())
    }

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
            Self::Provider { provider, subject } => {
                require_length("sub", subject, 1..=Identity::MAX_STUDIO_ID_BYTES)?;
                let subject = format!("{provider}:{subject}").into();
                Ok(Identity { kind: IdentityKind::Provider, subject })
            }
            Self::Password { name, password, .. } => {
                password.checked("password").and_then(|_| named(name))
            }
        }
    }
}

/// Returns the identity of an account's name. Spellings are one name if they differ only in case, in
/// width, in how accents are composed, or by joiners and the like that do not show.
pub fn named(name: &str) -> Result<Identity, Refusal> {
    require_length("name", name, 1..=64)?;
    let name = names::fold(name);
    let misleads = |letter: char| {
        letter.is_control()
            || tables::non_ascii_control_character(letter)
            || tables::change_display_properties_or_deprecated(letter)
            || tables::tagging_character(letter)
            // These are the directional isolates, which are newer than the tables.
            || ('\u{2066}'..='\u{2069}').contains(&letter)
    };
    if name.is_empty() || name.trim() != name || name.contains(misleads) {
        let rule = "name: no control character, and no space at either end";
        return Err(Refusal::Invalid(rule.into()));
    }
    Ok(Identity { kind: IdentityKind::Password, subject: name.into() })
}

/// Matches text that draws nothing, or nothing that a reader could count.
static INVISIBLE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x)
        [\p{Default_Ignorable_Code_Point} \p{Format} \p{Noncharacter_Code_Point}]
        | [\p{White_Space} -- \x20] | \x20\x20
        # A mark has nothing to sit on at the start.
        | ^\p{Mark}
        # No property names these blanks of Braille, ideographs, hieroglyphs, Khitan and music.
        | [\u{2800} \u{303F} \u{13441} \u{13442} \u{16FE4} \u{1D159}]";
    Regex::new(pattern).expect("the pattern is valid")
});

/// Refuses a new name that is blank, or could pass for another. [`named`] lets such a name through,
/// because release 0.1.0 stored some, and their owners must still log in.
pub(super) fn require_visible_name(identity: &Identity) -> Result<(), Refusal> {
    if identity.kind != IdentityKind::Password {
        return Ok(());
    }
    let name = String::from_utf8_lossy(&identity.subject);
    if INVISIBLE.is_match(&name) {
        let rule = "name: no character that draws nothing, no double space, and no accent first";
        return Err(Refusal::Invalid(rule.into()));
    }
    Ok(())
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

    #[test]
    fn no_ignorable_character_makes_a_new_name() {
        let ignorable = Regex::new(r"\p{Default_Ignorable_Code_Point}").unwrap();
        let register = |name: String| {
            named(&name).ok().filter(|identity| require_visible_name(identity).is_ok())
        };
        let all: String = ('\0'..'\u{20000}').chain('\u{e0000}'..'\u{e1000}').collect();
        let hidden: Vec<_> = ignorable.find_iter(&all).map(|found| found.as_str()).collect();
        assert!(hidden.len() > 4000);
        for hidden in hidden {
            assert_eq!(register(hidden.into()), None, "{hidden:?}");
            let lookalike = register(format!("al{hidden}ice"));
            assert!(lookalike.is_none() || lookalike == named("alice").ok(), "{hidden:?}");
        }
    }

    #[test]
    fn names_in_any_script_are_visible() {
        for name in [
            "Zoë Smith",
            "한글",
            "山田　太郎",
            "می\u{200c}خواهم",
            "हिन्दी",
            "❤\u{fe0f}",
            "👩\u{200d}🚀",
            "_-_",
        ] {
            assert_eq!(require_visible_name(&named(name).unwrap()), Ok(()), "{name}");
        }
    }
}
