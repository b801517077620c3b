//! Signed tokens: `base64(JSON).base64(key hint, Ed25519 signature)`. To clients they are opaque.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use ed25519_dalek::{Signature, Signer as _, SigningKey, VerifyingKey};
use muster_cluster::Refusal;
use muster_cluster::gateway::Claims;
use muster_cluster::model::{Grant, Pass, SessionId};
use muster_types::ServerName;
use serde::{Deserialize, Serialize};
use tonic::metadata::MetadataMap;

use crate::secret::bearer;

/// What a pass says. It needs no expiry: it is good only while that server keeps that session.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PassClaims {
    pub session: SessionId,
    pub server: ServerName,
}

/// The kind is signed too, so that no token can stand in for one of another kind.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Payload {
    Login(Claims),
    Pass(PassClaims),
}

/// So many bytes of the public key go before a signature, to say which key made it.
const KEY_HINT: usize = 4;

/// Makes tokens. Only gateways have one.
pub struct Signer(SigningKey);

impl Signer {
    pub fn new(key: &[u8; 32]) -> Self {
        Self(SigningKey::from_bytes(key))
    }

    pub fn public_key(&self) -> [u8; 32] {
        self.0.verifying_key().to_bytes()
    }

    pub fn login_token(&self, claims: Claims) -> String {
        self.sign(&Payload::Login(claims))
    }

    pub fn pass(&self, grant: Grant) -> Pass {
        let claims = PassClaims { session: grant.session, server: grant.server.name.clone() };
        Pass { grant, token: self.sign(&Payload::Pass(claims)) }
    }

    fn sign(&self, payload: &Payload) -> String {
        let json = serde_json::to_vec(payload).expect("claims are plain data");
        let seal = [&self.public_key()[..KEY_HINT], &self.0.sign(&json).to_bytes()].concat();
        format!("{}.{}", BASE64.encode(&json), BASE64.encode(seal))
    }
}

/// Checks the token in a call's metadata, with public keys alone. Clones are cheap.
#[derive(Clone)]
pub struct Verifier(Arc<[VerifyingKey]>);

impl Verifier {
    /// Bytes that are no key verify nothing.
    pub fn new(public_keys: &[[u8; 32]]) -> Self {
        Self(public_keys.iter().flat_map(VerifyingKey::from_bytes).collect())
    }

    pub fn login(&self, metadata: &MetadataMap) -> Result<Claims, Refusal> {
        match self.verify(metadata) {
            Some(Payload::Login(claims)) => Ok(claims),
            _ => Err(Refusal::InvalidToken),
        }
    }

    pub fn pass(&self, metadata: &MetadataMap) -> Result<PassClaims, Refusal> {
        match self.verify(metadata) {
            Some(Payload::Pass(claims)) => Ok(claims),
            _ => Err(Refusal::InvalidToken),
        }
    }

    fn verify(&self, metadata: &MetadataMap) -> Option<Payload> {
        let (json, seal) = bearer(metadata)?.split_once('.')?;
        let (json, seal) = (BASE64.decode(json).ok()?, BASE64.decode(seal).ok()?);
        let (hint, signature) = seal.split_at_checked(KEY_HINT)?;
        let signature = Signature::from_slice(signature).ok()?;
        let mut keys = self.0.iter().filter(|key| key.as_bytes().starts_with(hint));
        keys.find(|key| key.verify_strict(&json, &signature).is_ok())?;
        serde_json::from_slice(&json).ok()
    }
}

#[cfg(test)]
mod tests {
    use muster_admission::Priority;
    use muster_cluster::gateway::Fixed;
    use muster_cluster::model::{Address, Peer};
    use muster_types::{Demand, Generation, Incarnation, PlayerId, Timestamp};

    use super::*;

    const FIXED: Fixed = Fixed { demand: Some(Demand::FULL), priority: Priority(1) };
    const CLAIMS: Claims = Claims {
        player: PlayerId(u64::MAX),
        logged_in_at: Timestamp(1),
        expires_at: Timestamp(5),
        build: 7,
        fixed: FIXED,
    };

    /// It trusts the keys 1 and 3.
    fn verifier() -> Verifier {
        Verifier::new(&[3, 1].map(|key| Signer::new(&[key; 32]).public_key()))
    }

    fn carrying(token: &str) -> MetadataMap {
        let mut metadata = MetadataMap::new();
        metadata.insert("authorization", format!("Bearer {token}").parse().unwrap());
        metadata
    }

    #[test]
    fn a_login_token_is_good_as_that_and_not_as_a_pass() {
        let signer = Signer::new(&[1; 32]);
        let metadata = carrying(&signer.login_token(CLAIMS));
        assert_eq!(verifier().login(&metadata), Ok(CLAIMS));
        assert_eq!(verifier().pass(&metadata), Err(Refusal::InvalidToken));
    }

    /// The token in a file of release 0.1.0, which that made as `own`.
    fn released(file: &str, own: String) -> MetadataMap {
        let path = format!("{}/../../released/0.1.0/{file}", env!("CARGO_MANIFEST_DIR"));
        if std::env::var_os("WRITE_RELEASED").is_some() {
            std::fs::write(&path, own + "\n").unwrap();
        }
        carrying(std::fs::read_to_string(path).unwrap().trim())
    }

    #[test]
    fn the_released_token_and_pass_are_still_good() {
        let signer = Signer::new(&[1; 32]);
        assert_eq!(
            verifier().login(&released("login.txt", signer.login_token(CLAIMS))),
            Ok(CLAIMS)
        );
        let session = SessionId { player: CLAIMS.player, generation: Generation(2) };
        let (name, address) = (ServerName::from_static("game-1"), Address::new("http://game-1"));
        let server =
            Peer { name: name.clone(), incarnation: Incarnation(3), address: address.clone() };
        let pass =
            released("pass.txt", signer.pass(Grant { session, server, endpoint: address }).token);
        let verifier = Verifier::new(&[signer.public_key()]);
        assert_eq!(verifier.pass(&pass), Ok(PassClaims { session, server: name }));
    }

    #[test]
    fn a_foreign_altered_or_missing_token_is_refused() {
        let signer = Signer::new(&[1; 32]);
        let own = signer.login_token(CLAIMS);
        let other = signer.login_token(Claims { player: PlayerId(1), ..CLAIMS });
        let altered =
            format!("{}.{}", other.split_once('.').unwrap().0, own.split_once('.').unwrap().1);
        for token in [&Signer::new(&[2; 32]).login_token(CLAIMS), &altered, ".", "x"] {
            assert_eq!(verifier().login(&carrying(token)), Err(Refusal::InvalidToken));
        }
        assert_eq!(verifier().login(&MetadataMap::new()), Err(Refusal::InvalidToken));
    }
}
