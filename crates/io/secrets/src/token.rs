//! Signed tokens: `base64(JSON).base64(seal)`. To clients they are opaque.
//!
//! A pass's seal is a key hint and an Ed25519 signature, so that game servers can check it and not
//! make one. Only gateways check a login token, so its seal is an HMAC, which costs far less.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use ed25519_dalek::{Signature, Signer as _, SigningKey, VerifyingKey};
use hmac::{Hmac, KeyInit, Mac};
use muster_gateway_core::Claims;
use muster_model::{Grant, Pass, Refusal, SessionId};
use muster_types::ServerName;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// A pass's contents. It needs no expiry: it is good only while that server keeps that session.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PassClaims {
    pub session: SessionId,
    pub server: ServerName,
}

/// This many bytes of the public key go before a signature, to say which key made it.
const KEY_HINT: usize = 4;
/// A verifier forgets all the passes that it has seen when there are this many.
const PASSES_REMEMBERED: usize = 200_000;

/// Makes tokens. Only gateways have one.
pub struct Signer {
    passes: SigningKey,
    logins: Hmac<Sha256>,
}

impl Signer {
    pub fn new(secret: &[u8; 32]) -> Self {
        Self { passes: SigningKey::from_bytes(secret), logins: login_key(secret) }
    }

    pub fn public_key(&self) -> [u8; 32] {
        self.passes.verifying_key().to_bytes()
    }

    pub fn login_token(&self, claims: Claims) -> String {
        sealed(&claims, |json| self.logins.clone().chain_update(json).finalize().into_bytes())
    }

    pub fn pass(&self, grant: Grant) -> Pass {
        let claims = PassClaims { session: grant.session, server: grant.server.name.clone() };
        let hint = &self.public_key()[..KEY_HINT];
        let token = sealed(&claims, |json| [hint, &self.passes.sign(json).to_bytes()].concat());
        Pass { grant, token }
    }
}

/// The key is derived, so that no key serves two algorithms.
fn login_key(secret: &[u8; 32]) -> Hmac<Sha256> {
    let key = Sha256::new_with_prefix("muster login tokens").chain_update(secret).finalize();
    Hmac::new_from_slice(&key).expect("an HMAC takes a key of any length")
}

/// Checks the login token that a call presents.
pub struct LoginVerifier(Vec<Hmac<Sha256>>);

impl LoginVerifier {
    pub fn new<'a>(secrets: impl IntoIterator<Item = &'a [u8; 32]>) -> Self {
        Self(secrets.into_iter().map(login_key).collect())
    }

    pub fn login(&self, token: &str) -> Result<Claims, Refusal> {
        opened(token, |json, seal| {
            self.0.iter().any(|key| key.clone().chain_update(json).verify_slice(seal).is_ok())
        })
    }
}

/// Checks the pass that a call presents, with public keys alone. Clones are cheap.
#[derive(Clone)]
pub struct Verifier {
    keys: Arc<[VerifyingKey]>,
    /// These are hashes of passes that have been verified. A signature costs more than a whole heartbeat.
    genuine: Arc<Mutex<HashSet<[u8; 32]>>>,
}

impl Verifier {
    /// Bytes that are not a valid key verify nothing.
    pub fn new(public_keys: &[[u8; 32]]) -> Self {
        let keys = public_keys.iter().flat_map(VerifyingKey::from_bytes).collect();
        Self { keys, genuine: Arc::default() }
    }

    /// Finds the key of a pass that is known to be genuine. This costs less than verifying again.
    pub fn key_of(&self, token: &str) -> Option<[u8; 32]> {
        let seal = BASE64.decode(token.split_once('.')?.1).ok()?;
        let hint = seal.get(..KEY_HINT)?;
        self.keys.iter().find(|key| key.as_bytes().starts_with(hint)).map(VerifyingKey::to_bytes)
    }

    pub fn trusts(&self, key: &[u8; 32]) -> bool {
        self.keys.iter().any(|trusted| trusted.as_bytes() == key)
    }

    pub fn pass(&self, token: &str) -> Result<PassClaims, Refusal> {
        let hash = Sha256::digest(token).into();
        if self.genuine().contains(&hash) {
            return opened(token, |_, _| true);
        }
        let claims = opened(token, |json, seal| {
            let Some((hint, signature)) = seal.split_at_checked(KEY_HINT) else { return false };
            let mut keys = self.keys.iter().filter(|key| key.as_bytes().starts_with(hint));
            Signature::from_slice(signature)
                .is_ok_and(|signature| keys.any(|key| key.verify_strict(json, &signature).is_ok()))
        })?;
        let mut genuine = self.genuine();
        if genuine.len() == PASSES_REMEMBERED {
            genuine.clear();
        }
        genuine.insert(hash);
        Ok(claims)
    }

    fn genuine(&self) -> MutexGuard<'_, HashSet<[u8; 32]>> {
        self.genuine.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn sealed<S: AsRef<[u8]>>(claims: &impl Serialize, seal: impl FnOnce(&[u8]) -> S) -> String {
    let json = serde_json::to_vec(claims).expect("claims are plain data");
    format!("{}.{}", BASE64.encode(&json), BASE64.encode(seal(&json)))
}

fn opened<T: DeserializeOwned>(
    token: &str,
    is_genuine: impl FnOnce(&[u8], &[u8]) -> bool,
) -> Result<T, Refusal> {
    let open = || {
        let (json, seal) = token.split_once('.')?;
        let (json, seal) = (BASE64.decode(json).ok()?, BASE64.decode(seal).ok()?);
        is_genuine(&json, &seal).then(|| serde_json::from_slice(&json).ok())?
    };
    open().ok_or(Refusal::InvalidToken)
}

#[cfg(test)]
mod tests {
    use muster_admission::Priority;
    use muster_gateway_core::{Entitlements, TokenStamp};
    use muster_model::{Address, Peer};
    use muster_types::{Demand, Generation, Incarnation, PlayerId, Timestamp};

    use super::*;

    const ENTITLEMENTS: Entitlements =
        Entitlements { demand: Some(Demand::FULL), priority: Priority(1) };
    const CLAIMS: Claims = Claims {
        player: PlayerId(u64::MAX),
        logged_in_at: Timestamp(1),
        expires_at: Timestamp(5),
        build: 7,
        entitlements: ENTITLEMENTS,
        stamp: TokenStamp { epoch: 0, id: None },
        identity: None,
    };

    /// It trusts the keys 1 and 3.
    fn verifier() -> LoginVerifier {
        LoginVerifier::new(&[[3; 32], [1; 32]])
    }

    #[test]
    fn a_login_token_is_good_as_that_and_not_as_a_pass() {
        let signer = Signer::new(&[1; 32]);
        let token = signer.login_token(CLAIMS);
        assert_eq!(verifier().login(&token), Ok(CLAIMS));
        assert_eq!(Verifier::new(&[signer.public_key()]).pass(&token), Err(Refusal::InvalidToken));
    }

    /// Reads a token from a release's file, which that release made as `own`.
    fn released(version: &str, file: &str, own: String) -> String {
        let path = format!("{}/../../../released/{version}/{file}", env!("CARGO_MANIFEST_DIR"));
        if std::env::var_os("WRITE_RELEASED").is_some() && version == env!("CARGO_PKG_VERSION") {
            std::fs::write(&path, own + "\n").unwrap();
        }
        std::fs::read_to_string(path).unwrap().trim().into()
    }

    #[test]
    fn each_released_token_and_pass_is_still_good() {
        token_and_pass_are_good("0.1.0", CLAIMS);
        let stamp = TokenStamp { epoch: 3, id: Some(u64::MAX) };
        let identity = Some(format!("{}-0000000000000009", CLAIMS.player).parse().unwrap());
        token_and_pass_are_good("0.2.0", Claims { stamp, identity, ..CLAIMS });
    }

    fn token_and_pass_are_good(version: &str, claims: Claims) {
        let signer = Signer::new(&[1; 32]);
        let token = released(version, "login.txt", signer.login_token(claims));
        assert_eq!(verifier().login(&token), Ok(claims));
        let session = SessionId { player: CLAIMS.player, generation: Generation(2) };
        let (name, address) = (ServerName::from_static("game-1"), Address::new("http://game-1"));
        let server = Peer {
            name: name.clone(),
            incarnation: Incarnation(3),
            address: address.clone(),
            region: None,
        };
        let pass = released(
            version,
            "pass.txt",
            signer.pass(Grant { session, server, endpoint: address, quic: None }).token,
        );
        let verifier = Verifier::new(&[signer.public_key()]);
        let claims = Ok(PassClaims { session, server: name });
        assert_eq!([verifier.pass(&pass), verifier.pass(&pass)], [claims.clone(), claims]);
        let forged = format!("{}.AAAA", pass.split_once('.').unwrap().0);
        assert!([verifier.pass(&forged), verifier.pass(&forged)].iter().all(Result::is_err));
    }

    #[test]
    fn a_foreign_altered_or_missing_token_is_refused() {
        let signer = Signer::new(&[1; 32]);
        let own = signer.login_token(CLAIMS);
        let other = signer.login_token(Claims { player: PlayerId(1), ..CLAIMS });
        let altered =
            format!("{}.{}", other.split_once('.').unwrap().0, own.split_once('.').unwrap().1);
        let unsealed = own.split_inclusive('.').next().unwrap();
        for token in [&Signer::new(&[2; 32]).login_token(CLAIMS), &altered, unsealed, ".", "x", ""]
        {
            assert_eq!(verifier().login(token), Err(Refusal::InvalidToken));
        }
    }
}
