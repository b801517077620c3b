//! Join tokens, which anyone can check, and match credentials, which only a matchmaker can.
//!
//! A match's server is given one public key. So a match keeps its key through a rotation, until that
//! key ends.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD as BASE64};
use ed25519_dalek::{Signer, SigningKey};
use hmac::{Hmac, KeyInit, Mac};
use muster_model::{DedicatedServer, JoinKeyId};
use muster_records::{KeyRing, Setting, Store, StoreError, StoreResult};
use muster_types::MatchId;
use serde::Serialize;
use serde_json::json;
use sha2::Sha256;

/// These bytes precede an Ed25519 key in its `SubjectPublicKeyInfo` (RFC 8410).
const KEY_INFO_PREFIX: [u8; 12] = [0x30, 0x2a, 0x30, 5, 6, 3, 0x2b, 0x65, 0x70, 3, 0x21, 0];

/// The Ed25519 public key that join tokens are checked with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct JoinKey(pub [u8; 32]);

impl JoinKey {
    pub fn pem(&self) -> String {
        let info = STANDARD.encode([&KEY_INFO_PREFIX[..], &self.0].concat());
        format!("-----BEGIN PUBLIC KEY-----\n{info}\n-----END PUBLIC KEY-----\n")
    }

    /// Returns it as a JSON Web Key (RFC 8037).
    fn jwk(&self) -> serde_json::Value {
        let (x, kid) = (BASE64.encode(self.0), self.id().to_string());
        json!({"kty": "OKP", "crv": "Ed25519", "alg": "EdDSA", "kid": kid, "x": x})
    }

    pub(crate) fn id(&self) -> JoinKeyId {
        JoinKeyId(u64::from_be_bytes(std::array::from_fn(|index| self.0[index])))
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct JoinKeys {
    /// New matches use this key.
    pub current: JoinKey,
    /// These include the keys of older matches, and any upcoming key.
    pub valid: Vec<JoinKey>,
}

impl JoinKeys {
    pub fn jwks(&self) -> String {
        json!({"keys": Vec::from_iter(self.valid.iter().map(JoinKey::jwk))}).to_string()
    }
}

/// The audience is the match, so a JWT library's usual checks keep a token from any other.
#[derive(Serialize)]
pub(crate) struct JoinClaims {
    pub(crate) iss: &'static str,
    pub(crate) aud: String,
    pub(crate) sub: String,
    /// In seconds since 1970.
    pub(crate) exp: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) studio_id: Option<String>,
    #[serde(flatten)]
    pub(crate) place: Place,
}

#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Place {
    Player { seat: usize, team: u16 },
    Spectator { delay_ms: u64 },
}

/// A join token that lacks its signature. That costs more than all else about a ticket, so it is left
/// to whoever sends the token, and the leader goes on meanwhile.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct UnsignedToken {
    key: Arc<SigningKey>,
    text: String,
}

impl UnsignedToken {
    pub fn sign(self) -> String {
        let Self { key, mut text } = self;
        let signature = key.sign(text.as_bytes()).to_bytes();
        text.push('.');
        BASE64.encode_string(signature, &mut text);
        text
    }
}

/// A snapshot of the stored key ring.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Secrets {
    current: [u8; 32],
    valid: Vec<[u8; 32]>,
}

impl Secrets {
    /// The first leader ever starts the ring with its `candidate`.
    pub(crate) fn read(store: &mut dyn Store, candidate: [u8; 32]) -> StoreResult<Self> {
        let ((version, mut ring), now) = (Setting::JoinKeys.read::<KeyRing>(store)?, store.now());
        ring.start(candidate);
        let is_stored = version > 0 || Setting::JoinKeys.replace(store, version, &ring)?;
        let current = ring.signing(now).filter(|_| is_stored);
        let current =
            *current.ok_or(StoreError::Failed("the join keys were just changed".into()))?;
        Ok(Self { current, valid: ring.valid(now).copied().collect() })
    }
}

/// These are made from the stored secrets, so every leader has the same.
pub(crate) struct Keys {
    secrets: Secrets,
    current: Key,
    valid: Vec<Key>,
}

impl Keys {
    pub(crate) fn new(secrets: Secrets) -> Self {
        let valid = secrets.valid.iter().map(Key::new).collect();
        Self { current: Key::new(&secrets.current), valid, secrets }
    }

    pub(crate) fn follow(&mut self, secrets: Secrets) {
        if secrets != self.secrets {
            *self = Self::new(secrets);
        }
    }

    pub(crate) fn current(&self) -> &Key {
        &self.current
    }

    /// A match whose own key has ended gets the current one.
    pub(crate) fn of(&self, server: &DedicatedServer) -> &Key {
        self.valid.iter().find(|key| key.join_key().id() == server.key).unwrap_or(&self.current)
    }

    pub(crate) fn public(&self) -> JoinKeys {
        let valid = self.valid.iter().map(Key::join_key).collect();
        JoinKeys { current: self.current.join_key(), valid }
    }

    pub(crate) fn is_credential(&self, id: MatchId, claimed: &str) -> bool {
        let made =
            |tag: Vec<u8>| self.valid.iter().any(|key| key.tag(id).verify_slice(&tag).is_ok());
        BASE64.decode(claimed).is_ok_and(made)
    }
}

pub(crate) struct Key {
    join: Arc<SigningKey>,
    /// Every join token starts with this.
    header: String,
    credentials: Hmac<Sha256>,
}

impl Key {
    fn new(secret: &[u8; 32]) -> Self {
        let keyed = |key: &[u8]| Hmac::<Sha256>::new_from_slice(key).expect("any length will do");
        let derive = |purpose: &str| -> [u8; 32] {
            keyed(secret).chain_update(purpose).finalize().into_bytes().into()
        };
        let join = Arc::new(SigningKey::from_bytes(&derive("join tokens")));
        let kid = JoinKey(join.verifying_key().to_bytes()).id().to_string();
        let header = BASE64.encode(json!({"alg": "EdDSA", "typ": "JWT", "kid": kid}).to_string());
        Self { join, header, credentials: keyed(&derive("match credentials")) }
    }

    pub(crate) fn join_key(&self) -> JoinKey {
        JoinKey(self.join.verifying_key().to_bytes())
    }

    pub(crate) fn join_token(&self, claims: &JoinClaims) -> UnsignedToken {
        let claims = serde_json::to_vec(claims).expect("claims are plain data");
        let text = [&self.header, ".", &BASE64.encode(claims)].concat();
        UnsignedToken { key: self.join.clone(), text }
    }

    /// A credential is computed, not kept, so it still works for a match that has ended.
    pub(crate) fn credential(&self, id: MatchId) -> String {
        BASE64.encode(self.tag(id).finalize().into_bytes())
    }

    fn tag(&self, id: MatchId) -> Hmac<Sha256> {
        self.credentials.clone().chain_update(id.0.to_be_bytes())
    }
}
