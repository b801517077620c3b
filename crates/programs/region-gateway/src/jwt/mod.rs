//! Checks the JWTs by which a studio's backend or an identity provider vouches for its players.

mod keys;
mod remote;

use jsonwebtoken::dangerous::insecure_decode;
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, AlgorithmFamily, Header, Validation};
use muster_config::{Gateway, OneOrMore, Studio};
use muster_files::InputError;
use muster_gateway_core::{Credentials, Entitlements, display_name};
use muster_model::Refusal;
use muster_model::wire::invalid;
use muster_process::{Failure, Tasks};
use muster_secrets::Watched;
use serde::Deserialize;
use serde_json::Value;

use self::keys::KeySet;
use self::remote::RemoteKeys;

pub(crate) struct Issuers(Vec<Issuer>);

struct Issuer {
    /// The studio has no name.
    provider: Option<String>,
    config: Studio,
    algorithm: Algorithm,
    keys: KeySource,
}

enum KeySource {
    File(Watched<KeySet>),
    Url(Box<RemoteKeys>),
}

/// The reason for refusing a token, in one form for its bearer and one for the operator.
#[derive(Debug)]
pub(crate) struct Rejection {
    pub(crate) refusal: Refusal,
    pub(crate) cause: String,
}

impl Rejection {
    fn because(cause: impl Into<String>) -> Self {
        Self { refusal: Refusal::InvalidToken, cause: cause.into() }
    }

    fn malformed(cause: impl ToString) -> Self {
        let cause = format!("{:.200}", cause.to_string());
        Self { refusal: invalid("token", &cause), cause: format!("it is malformed: {cause:?}") }
    }
}

/// A stranger chose the text, so the log gets it short and escaped.
fn quoted(texts: &[String]) -> String {
    format!("{:?}", format!("{:.200}", texts.join(" ")))
}

/// The claim that is read before the signature is checked, to find the key.
#[derive(Deserialize)]
struct Origin {
    iss: Option<OneOrMore>,
}

#[derive(Deserialize)]
struct Subject {
    sub: String,
    aud: Option<OneOrMore>,
    client_id: Option<Value>,
}

impl Issuers {
    /// Reads the key files. Nothing is fetched before [`follow`](Self::follow).
    pub(crate) fn new(gateway: &Gateway) -> Result<Self, Failure> {
        let issuers =
            gateway.issuers().map(|(table, name, config)| Issuer::new(&table, name, config));
        issuers.collect::<Result<_, _>>().map(Self)
    }

    /// Keeps the keys that are published at URLs up to date.
    pub(crate) fn follow(&self, tasks: &mut Tasks) {
        for issuer in &self.0 {
            if let KeySource::Url(remote) = &issuer.keys {
                let following =
                    tasks.stop_token().run_until_cancelled_owned(remote.clone().follow());
                tasks.spawn("follower of a JWKS", async { _ = following.await });
            }
        }
    }

    pub(crate) async fn check(&self, token: &str) -> Result<Credentials, Rejection> {
        if self.0.is_empty() {
            let refusal = invalid("studio", "this cluster takes no studio tokens");
            return Err(Rejection { refusal, cause: "no issuer is configured".into() });
        }
        let unverified = insecure_decode::<Origin>(token).map_err(|error| match error.kind() {
            ErrorKind::Json(cause) => Rejection::malformed(cause),
            _ => Rejection::because("it is no JWT"),
        })?;
        let claimed = unverified.claims.iss.ok_or_else(|| Rejection::because("it has no `iss`"))?;
        let issuer = self.0.iter().find(|issuer| issuer.config.issuer.overlaps(&claimed));
        let unknown = || {
            Rejection::because(format!(
                "its `iss` is {}, which is not configured",
                quoted(claimed.all())
            ))
        };
        let issuer = issuer.ok_or_else(unknown)?;
        issuer.credentials(issuer.verify(token, &unverified.header).await?)
    }
}

impl Issuer {
    fn new(table: &str, provider: Option<&str>, config: &Studio) -> Result<Self, Failure> {
        let refused = |cause| Failure::usage(format!("{table}.algorithm: {cause}"));
        let algorithm: Algorithm = config
            .algorithm
            .parse()
            .map_err(|_| refused("expected one such as HS256, RS256, ES256 or EdDSA"))?;
        let keys = match config.key_file.clone() {
            Some(file) => KeySource::File(Watched::read(vec![file.clone()], move |texts| {
                KeySet::in_file(&texts[0], algorithm)
                    .map_err(|cause| InputError::in_file(&file, cause))
            })?),
            None if algorithm.family() == AlgorithmFamily::Hmac => {
                return Err(refused("a JWKS has public keys, and this algorithm needs a secret"));
            }
            None => {
                let remote =
                    RemoteKeys::new(config.jwks_url.as_deref().unwrap_or_default(), algorithm);
                KeySource::Url(
                    remote
                        .map_err(|cause| Failure::usage(format!("{table}.jwks_url: {cause}")))?
                        .into(),
                )
            }
        };
        Ok(Self { provider: provider.map(Into::into), config: config.clone(), algorithm, keys })
    }

    /// Returns the claims of a token that one of the keys has signed, and that is valid now.
    async fn verify(&self, token: &str, header: &Header) -> Result<Value, Rejection> {
        if header.alg != self.algorithm {
            return Err(Rejection::because(format!(
                "its `alg` is {:?}, and not {:?}",
                header.alg, self.algorithm
            )));
        }
        let kid = header.kid.as_deref();
        let keys = match &self.keys {
            KeySource::File(file) => file.current(),
            KeySource::Url(remote) => remote.keys_for(kid).await.ok_or_else(|| Rejection {
                refusal: Refusal::unavailable("the identity provider's keys cannot be fetched"),
                cause: "its key is not known, and the JWKS cannot be fetched".into(),
            })?,
        };
        let mut rules = Validation::new(self.algorithm);
        rules.validate_aud = false;
        rules.validate_nbf = true;
        let mut cause =
            format!("no {:?} key has its `kid`, {}", self.algorithm, quoted(header.kid.as_slice()));
        for key in keys.matching(kid) {
            cause = match jsonwebtoken::decode(token, key, &rules)
                .map_err(|error| error.into_kind())
            {
                Ok(verified) => return Ok(verified.claims),
                Err(ErrorKind::ExpiredSignature) => {
                    return Err(Rejection::because("its `exp` is past"));
                }
                Err(ErrorKind::ImmatureSignature) => {
                    return Err(Rejection::because("its `nbf` is still to come"));
                }
                Err(
                    ErrorKind::MissingRequiredClaim(claim) | ErrorKind::InvalidClaimFormat(claim),
                ) => {
                    return Err(Rejection::because(format!("it has no valid `{claim}`")));
                }
                Err(ErrorKind::InvalidSignature) => "its signature is by none of the keys".into(),
                Err(other) => format!("it cannot be verified: {}", quoted(&[format!("{other:?}")])),
            };
        }
        Err(Rejection::because(cause))
    }

    fn credentials(&self, claims: Value) -> Result<Credentials, Rejection> {
        let Subject { sub, aud, client_id } =
            Subject::deserialize(&claims).map_err(Rejection::malformed)?;
        // A token that names an audience is meant for that one, whichever client asked for it.
        let (claim, audience) = match (aud, client_id) {
            (Some(audience), _) => ("aud", audience),
            (None, Some(Value::String(client))) => ("client_id", OneOrMore::One(client)),
            (None, _) => return Err(Rejection::because("it has neither `aud` nor `client_id`")),
        };
        if !self.config.audience.overlaps(&audience) {
            let cause =
                format!("its `{claim}` is {}, which is not the audience", quoted(audience.all()));
            return Err(Rejection::because(cause));
        }
        Ok(match self.provider.clone() {
            // Only the studio decides on demands, priorities and names.
            Some(provider) => Credentials::Provider { provider, subject: sub },
            None => Credentials::Studio {
                subject: sub,
                display_name: claimed_name(&claims),
                entitlements: Entitlements::deserialize(&claims).map_err(Rejection::malformed)?,
            },
        })
    }
}

/// A name that cannot be shown is often the player's own choice, and must not lock them out.
fn claimed_name(claims: &Value) -> Option<String> {
    let text = claims.get("display_name").filter(|claim| !claim.is_null())?.as_str();
    let name = text
        .ok_or_else(|| invalid("name", "it is no text"))
        .and_then(|text| display_name(text.trim()));
    name.inspect_err(|cause| tracing::info!(%cause, "a JWT's `display_name` is ignored"))
        .ok()
        .map(Option::unwrap_or_default)
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use jsonwebtoken::{EncodingKey, get_current_timestamp};
    use serde_json::json;

    use super::*;

    const SECRET: &str = "a secret that only this test and its backend know";

    fn tokens(algorithm: &str, key: &str) -> Result<Issuers, Failure> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, format!("{key}\r\n")).unwrap();
        let studio = Studio {
            issuer: OneOrMore::One("studio".into()),
            audience: OneOrMore::One("muster".into()),
            algorithm: algorithm.into(),
            key_file: Some(file.path().into()),
            jwks_url: None,
        };
        Issuers::new(&Gateway { studio: Some(studio), ..Gateway::default() })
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
            .now_or_never()
            .unwrap()
            .map_err(|rejection| rejection.refusal)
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
        let jwks = r#"{"keys": [{"kty": "RSA", "n": "AQAB", "e": "AQAB"}]}"#;
        for (algorithm, key) in [
            ("HS256", "short"),
            ("HS256", public),
            ("HS256", jwks),
            ("ES256", jwks),
            ("RS256", SECRET),
            ("RS256", ""),
            ("none", SECRET),
        ] {
            assert!(matches!(tokens(algorithm, key), Err(Failure::Usage(_))), "{algorithm}");
        }
    }
}
