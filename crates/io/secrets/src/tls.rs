//! TLS uses the operator's certificates for outsiders, and the cluster's token within the cluster.

use std::path::Path;
use std::sync::Arc;

use muster_config::{Certificate, Tls};
use muster_files::{InputError, read_text};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::crypto::CryptoProvider;
use rustls::crypto::ring::kx_group::{SECP256R1, X25519};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, PrivatePkcs8KeyDer};
use rustls::server::ResolvesServerCert;
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use sha2::{Digest, Sha256};

use crate::Watched;

/// Every cluster listener's certificate has this name, wherever it runs.
pub const CLUSTER_NAME: &str = "cluster.muster.internal";
pub const HTTP_2: &[u8] = b"h2";

#[expect(deprecated, reason = "it has no post-quantum key exchange, but is quick to build")]
fn ring() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// rustls would take P-384 from any caller that has it, at several times the cost of a handshake.
fn quick_ring() -> Arc<CryptoProvider> {
    CryptoProvider { kx_groups: vec![X25519, SECP256R1], ..ring() }.into()
}

/// Reads each certificate and its key, as its listener does when it starts.
pub fn check(Tls { players, admin, backend }: &Tls) -> Result<(), InputError> {
    [players, admin, backend].into_iter().flatten().try_for_each(|files| watch(files).map(drop))
}

pub fn watch(files: &Certificate) -> Result<Watched<ServerConfig>, InputError> {
    let Certificate { certificate_file, key_file } = files.clone();
    Watched::read(vec![certificate_file.clone(), key_file.clone()], move |texts| {
        let chain = certificates(&certificate_file, &texts[0])?;
        // The parser's own error may quote the key.
        let key = PrivateKeyDer::from_pem_slice(texts[1].as_bytes()).map_err(|_| {
            InputError::in_file(&key_file, "expected a private key in PEM, with no passphrase")
        })?;
        server(chain, key).map_err(|error| {
            let cause = format!("does not go with {}: {error}", certificate_file.display());
            InputError::in_file(&key_file, cause)
        })
    })
}

fn certificates(file: &Path, text: &str) -> Result<Vec<CertificateDer<'static>>, InputError> {
    let all = CertificateDer::pem_slice_iter(text.as_bytes()).collect::<Result<Vec<_>, _>>();
    (all.ok().filter(|all| !all.is_empty()))
        .ok_or_else(|| InputError::in_file(file, "expected certificates in PEM"))
}

/// Loads the authorities in a file, each of which must be whole, or else the system's.
pub fn authorities(ca_file: Option<&Path>) -> Result<RootCertStore, InputError> {
    let mut roots = RootCertStore::empty();
    let Some(file) = ca_file else {
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        return Ok(roots);
    };
    for certificate in certificates(file, &read_text(file)?)? {
        roots.add(certificate).map_err(|error| InputError::in_file(file, error))?;
    }
    Ok(roots)
}

/// Configures TLS for calls to servers outside the cluster.
pub fn client(authorities: RootCertStore) -> Result<ClientConfig, rustls::Error> {
    Ok(ClientConfig::builder_with_provider(ring().into())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(authorities)
        .with_no_client_auth())
}

/// Configures TLS for QUIC, with these protocols and whatever certificate is current.
pub fn quic_server(
    certificates: Arc<dyn ResolvesServerCert>,
    protocols: &[&[u8]],
) -> Result<ServerConfig, rustls::Error> {
    let mut config = ServerConfig::builder_with_provider(quick_ring())
        .with_protocol_versions(&[&rustls::version::TLS13])?
        .with_no_client_auth()
        .with_cert_resolver(certificates);
    config.alpn_protocols = protocols.iter().map(|&name| name.into()).collect();
    config.send_tls13_tickets = 0;
    Ok(config)
}

fn server(
    chain: Vec<CertificateDer<'static>>,
    key: PrivateKeyDer<'static>,
) -> Result<ServerConfig, rustls::Error> {
    let mut config = ServerConfig::builder_with_provider(quick_ring())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, key)?;
    config.alpn_protocols = vec![HTTP_2.into(), b"http/1.1".into()];
    Ok(config)
}

/// Both ends of the connections within a cluster.
///
/// The key of the cluster's certificate authority is derived from its token. So a host needs only
/// that one file, a new token is a new authority too, and a caller shows the token only to a
/// listener that has proved that it knows it.
pub struct ClusterTls {
    pub server: Arc<ServerConfig>,
    pub client: Arc<ClientConfig>,
}

type AnyError = Box<dyn std::error::Error>;

impl ClusterTls {
    /// Serves under the authority of `presented`, and trusts that of each of `accepted`.
    pub fn derive(presented: &str, accepted: &[String]) -> Result<Self, AnyError> {
        let key = KeyPair::generate()?;
        let issuer = authority(presented)?;
        let certificate =
            CertificateParams::new([CLUSTER_NAME.into()])?.signed_by(&key, &issuer)?;
        let server = server(vec![certificate.into()], key.into())?;

        let mut roots = RootCertStore::empty();
        for token in accepted {
            roots.add(authority(token)?.der().clone())?;
        }
        let mut client = ClientConfig::builder_with_provider(quick_ring())
            .with_protocol_versions(&[&rustls::version::TLS13])?
            .with_root_certificates(roots)
            .with_no_client_auth();
        client.alpn_protocols = vec![HTTP_2.into()];
        Ok(Self { server: server.into(), client: client.into() })
    }
}

fn authority(token: &str) -> Result<CertifiedIssuer<'static, KeyPair>, rcgen::Error> {
    /// This comes before the 32 bytes of an Ed25519 key in PKCS #8 (RFC 8410).
    const PKCS8_PREFIX: &[u8] = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";
    let seed = Sha256::digest(format!("muster cluster authority\n{token}"));
    let key = PrivatePkcs8KeyDer::from([PKCS8_PREFIX, &seed[..]].concat());
    let key = KeyPair::from_pkcs8_der_and_sign_algo(&key, &rcgen::PKCS_ED25519)?;
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, "Muster cluster");
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    CertifiedIssuer::self_signed(params, key)
}

#[cfg(test)]
mod tests {
    use rustls::{ClientConnection, Connection, NamedGroup, ServerConnection};

    use super::*;

    #[test]
    fn a_caller_that_prefers_p_384_gets_a_quick_key_exchange() {
        let mut roots = RootCertStore::empty();
        roots.add(authority("a").unwrap().der().clone()).unwrap();
        let name = CLUSTER_NAME.try_into().unwrap();
        let caller = ClientConnection::new(client(roots).unwrap().into(), name).unwrap();
        let listener = ServerConnection::new(ClusterTls::derive("a", &[]).unwrap().server).unwrap();
        let (mut from, mut to) = (Connection::from(caller), Connection::from(listener));
        while from.is_handshaking() || to.is_handshaking() {
            let mut flight = Vec::new();
            from.write_tls(&mut flight).unwrap();
            if !flight.is_empty() {
                to.read_tls(&mut &flight[..]).unwrap();
                to.process_new_packets().unwrap();
            }
            std::mem::swap(&mut from, &mut to);
        }
        assert_eq!(to.negotiated_key_exchange_group().unwrap().name(), NamedGroup::X25519);
    }

    #[test]
    fn a_damaged_authority_is_not_dropped_in_silence() {
        let (file, whole) =
            (tempfile::NamedTempFile::new().unwrap(), authority("a").unwrap().pem());
        let read = |text: &str| {
            std::fs::write(&file, text).unwrap();
            authorities(Some(file.path())).map(|roots| roots.len()).ok()
        };
        let damaged = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
        assert_eq!(
            [read(&whole), read(&(whole.clone() + damaged)), read("")],
            [Some(1), None, None]
        );
    }
}
