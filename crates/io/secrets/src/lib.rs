//! Proofs of identity: shared and signed tokens, passwords, and certificates.

// This crate is internal to Muster, and may change in any release.
#![doc(hidden)]

mod passwords;
mod secret;
mod self_signed;
pub mod tls;
mod token;
mod watched;

pub use passwords::Passwords;
pub use secret::{Rotation, Secret, bearer_in, new_token};
pub use self_signed::SelfSigned;
pub use token::{LoginVerifier, PassClaims, Signer, Verifier};
pub use watched::Watched;
