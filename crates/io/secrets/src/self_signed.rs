//! The certificates that a game server makes for itself, and that clients know by their hashes.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use rcgen::{CertificateParams, KeyPair};
use rustls::crypto::ring::sign::any_ecdsa_type;
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use sha2::{Digest, Sha256};

/// A certificate is presented for this long.
const TERM: Duration = Duration::from_hours(6 * 24);
/// It is valid from this long before, for clients whose clocks are behind.
const LEAD: Duration = Duration::from_hours(3 * 24);
/// Browsers take a hash only for a P-256 certificate that is valid for under two weeks.
const VALIDITY: Duration = Duration::from_hours(13 * 24);

type AnyError = Box<dyn std::error::Error + Send + Sync>;

/// The certificate of this term, and that of the next. A pass names both, and so is good for a term.
#[derive(Debug)]
pub struct SelfSigned(Mutex<[Issued; 2]>);

#[derive(Debug, Clone)]
struct Issued {
    term: u32,
    key: Arc<CertifiedKey>,
}

impl SelfSigned {
    pub fn new(now: SystemTime) -> Result<Self, AnyError> {
        let term = term_at(now);
        Ok(Self(Mutex::new([issue(term)?, issue(term + 1)?])))
    }

    /// Replaces the certificates whose terms are over.
    pub fn renew(&self, now: SystemTime) -> Result<(), AnyError> {
        let mut issued = self.issued();
        let kept = |term| issued.iter().find(|own| own.term == term).cloned();
        let for_term = |term| kept(term).map_or_else(|| issue(term), Ok);
        *issued = [for_term(term_at(now))?, for_term(term_at(now) + 1)?];
        Ok(())
    }

    pub fn hashes(&self) -> Vec<[u8; 32]> {
        self.issued().iter().map(|own| Sha256::digest(&own.key.cert[0]).into()).collect()
    }

    fn issued(&self) -> MutexGuard<'_, [Issued; 2]> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ResolvesServerCert for SelfSigned {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.issued()[0].key.clone())
    }
}

fn term_at(time: SystemTime) -> u32 {
    let since = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    (since.as_secs() / TERM.as_secs()) as u32
}

fn issue(term: u32) -> Result<Issued, AnyError> {
    let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
    let mut params = CertificateParams::new(["game-server.muster.internal".into()])?;
    params.not_before = rcgen::date_time_ymd(1970, 1, 1) + TERM * term - LEAD;
    params.not_after = params.not_before + VALIDITY;
    let chain = vec![params.self_signed(&key)?.into()];
    Ok(Issued { term, key: CertifiedKey::new(chain, any_ecdsa_type(&key.into())?).into() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pass_names_the_certificate_that_is_presented_up_to_a_term_later() {
        let start = SystemTime::UNIX_EPOCH + TERM * 3500;
        let certificates = SelfSigned::new(start).unwrap();
        let mut passes = Vec::new();
        for day in 0..20 {
            certificates.renew(start + Duration::from_hours(24) * day).unwrap();
            passes.push(certificates.hashes());
            let presented = certificates.hashes()[0];
            assert!(passes.iter().rev().take(7).all(|pass| pass.contains(&presented)), "day {day}");
            assert_eq!(passes[0].contains(&presented), day < 12);
        }
    }
}
