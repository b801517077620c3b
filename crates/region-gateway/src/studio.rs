//! Checks the JWTs by which a studio's backend vouches for its players.

use std::path::Path;

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, AlgorithmFamily, DecodingKey, Validation};
use muster_cluster::Refusal;
use muster_cluster::gateway::{Credentials, Fixed};
use muster_input::{Failure, InputError};
use muster_runtime::Watched;
use muster_runtime::config::Studio;
use muster_runtime::wire::invalid;
use serde::Deserialize;

/// As long as the output of the weakest HS algorithm, which RFC 7518 asks for.
const SHORTEST_SECRET: usize = 32;

pub(crate) struct StudioTokens {
    keys: Watched<Vec<DecodingKey>>,
    rules: Validation,
}

#[derive(Deserialize)]
struct StudioClaims {
    sub: String,
    #[serde(flatten)]
    fixed: Fixed,
}

impl StudioTokens {
    pub(crate) fn new(studio: &Studio) -> Result<Self, Failure> {
        let unknown = "gateway.studio.algorithm: expected one such as HS256, RS256, ES256 or EdDSA";
        let algorithm: Algorithm = studio.algorithm.parse().map_err(|_| Failure::usage(unknown))?;
        let file = studio.key_file.clone();
        let keys =
            Watched::read(vec![file.clone()], move |it| read_keys(&file, &it[0], algorithm))?;
        let mut rules = Validation::new(algorithm);
        rules.set_issuer(&[&studio.issuer]);
        rules.set_audience(&[&studio.audience]);
        rules.set_required_spec_claims(&["iss", "aud", "exp", "sub"]);
        rules.validate_nbf = true;
        Ok(Self { keys, rules })
    }

    pub(crate) fn check(&self, token: &str) -> Result<Credentials, Refusal> {
        for key in self.keys.current().iter() {
            match jsonwebtoken::decode(token, key, &self.rules).map(|token| token.claims) {
                Ok(StudioClaims { sub, fixed }) => {
                    return Ok(Credentials::Studio { subject: sub, fixed });
                }
                Err(error) => {
                    if let ErrorKind::Json(cause) = error.kind() {
                        return Err(invalid("token", cause));
                    }
                }
            }
        }
        Err(Refusal::InvalidToken)
    }
}

/// One secret on each line, or public keys in PEM.
fn read_keys(
    file: &Path,
    text: &str,
    algorithm: Algorithm,
) -> Result<Vec<DecodingKey>, InputError> {
    let is_pem = algorithm.family() != AlgorithmFamily::Hmac;
    let mut keys = vec![String::new()];
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        match keys.last_mut() {
            Some(key) if key.is_empty() || is_pem && !key.contains("-----END") => {
                key.extend([line, "\n"])
            }
            _ => keys.push(format!("{line}\n")),
        }
    }
    keys.iter().map(|key| read_key(file, key, algorithm)).collect()
}

fn read_key(file: &Path, text: &str, algorithm: Algorithm) -> Result<DecodingKey, InputError> {
    let bad_key = |cause: String| InputError::in_file(file, cause);
    let bytes = text.trim().as_bytes();
    let key = match algorithm.family() {
        // A public key that served as a secret would let anyone sign.
        AlgorithmFamily::Hmac if bytes.len() < SHORTEST_SECRET || bytes.starts_with(b"-----") => {
            return Err(bad_key(format!("expected a secret of {SHORTEST_SECRET} bytes or more")));
        }
        AlgorithmFamily::Hmac => DecodingKey::from_secret(bytes),
        AlgorithmFamily::Rsa => DecodingKey::from_rsa_pem(bytes),
        AlgorithmFamily::Ec => DecodingKey::from_ec_pem(bytes),
        AlgorithmFamily::Ed => DecodingKey::from_ed_pem(bytes),
    };
    key.map_err(|error| bad_key(format!("no {algorithm:?} public key in PEM: {error}")))
}

#[cfg(test)]
mod tests {
    use jsonwebtoken::{EncodingKey, Header, get_current_timestamp};
    use serde_json::{Value, json};

    use super::*;

    const SECRET: &str = "a secret that only this test and its backend know";

    fn tokens(algorithm: &str, key: &str) -> Result<StudioTokens, Failure> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, format!("{key}\r\n")).unwrap();
        let (issuer, audience) = ("studio".into(), "muster".into());
        StudioTokens::new(&Studio {
            issuer,
            audience,
            algorithm: algorithm.into(),
            key_file: file.path().into(),
        })
    }

    /// Checks a good token in which one claim is replaced, or removed by a null.
    fn check(
        algorithm: Algorithm,
        secret: &str,
        claim: &str,
        value: Value,
    ) -> Result<Credentials, Refusal> {
        let mut claims = json!({"iss": "studio", "aud": "muster", "exp": get_current_timestamp() + 60, "sub": "ann"});
        claims[claim] = value;
        claims.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        let key = EncodingKey::from_secret(secret.as_bytes()).unwrap();
        tokens("HS256", &format!("an older secret, which is on its way out\n{SECRET}"))
            .unwrap()
            .check(&jsonwebtoken::encode(&Header::new(algorithm), &claims, &key).unwrap())
    }

    #[test]
    fn a_token_needs_the_right_key_algorithm_issuer_audience_and_time() {
        assert!(check(Algorithm::HS256, SECRET, "other", json!(1)).is_ok());
        assert!(check(Algorithm::HS384, SECRET, "other", json!(1)).is_err());
        assert!(check(Algorithm::HS256, &SECRET.to_uppercase(), "other", json!(1)).is_err());
        let now = get_current_timestamp();
        let wrong = [
            ("iss", json!("x")),
            ("aud", json!("x")),
            ("exp", json!(now - 120)),
            ("nbf", json!(now + 120)),
        ];
        for (claim, value) in
            wrong.into_iter().chain(["iss", "aud", "exp", "sub"].map(|it| (it, Value::Null)))
        {
            assert!(check(Algorithm::HS256, SECRET, claim, value).is_err(), "{claim}");
        }
    }

    #[test]
    fn a_demand_out_of_range_is_named() {
        let refused = check(Algorithm::HS256, SECRET, "demand", json!(1.5)).unwrap_err();
        assert!(refused.to_string().contains("a demand is more than 0 and at most 1"), "{refused}");
    }

    #[test]
    fn a_key_that_does_not_fit_the_algorithm_stops_the_start() {
        let public = "-----BEGIN PUBLIC KEY-----\nAAAA\n-----END PUBLIC KEY-----";
        for (algorithm, key) in
            [("HS256", "short"), ("HS256", public), ("RS256", SECRET), ("none", SECRET)]
        {
            assert!(matches!(tokens(algorithm, key), Err(Failure::Usage(_))), "{algorithm}");
        }
    }
}
