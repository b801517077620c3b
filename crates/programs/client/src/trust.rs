//! The client's TLS, and the authorities that it trusts.

use std::io;
use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use muster_messages::v1::Reason;
use rustls::client::Resumption;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, NamedGroup, RootCertStore};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use crate::pinned::Pinned;
use crate::{Connection, Error};

/// The authorities whose certificates an `https` server may present. Clones are cheap.
#[derive(Clone)]
pub struct Trust(Arc<ClientConfig>);

impl Trust {
    /// Trusts the operating system's authorities, which are read once.
    pub fn system() -> Self {
        static SYSTEM: LazyLock<Trust> = LazyLock::new(|| Trust::of(system_roots()));
        SYSTEM.clone()
    }

    /// Trusts the operating system's authorities, and those in `pem`.
    pub fn system_and(pem: &[u8]) -> Result<Self, Error> {
        let invalid = || Error::new(Reason::InvalidRequest, "expected certificates in PEM");
        let mut roots = RootCertStore::empty();
        for certificate in CertificateDer::pem_slice_iter(pem) {
            roots.add(certificate.map_err(|_| invalid())?).map_err(|_| invalid())?;
        }
        if roots.is_empty() {
            return Err(invalid());
        }
        roots.extend(system_roots().roots);
        Ok(Self::of(roots))
    }

    fn of(roots: RootCertStore) -> Self {
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds everywhere")]
        let mut provider = rustls::crypto::ring::default_provider();
        // TLS guesses that the server chooses the first group. A wrong guess costs a round trip.
        provider.kx_groups.sort_by_key(|group| group.name() != NamedGroup::X25519);
        let mut config = ClientConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .expect("ring has ciphers for the default versions")
            .with_root_certificates(roots)
            .with_no_client_auth();
        // The players of one process would resume each other's sessions, which no phones can.
        config.resumption = Resumption::disabled();
        Self(Arc::new(config))
    }

    pub(crate) async fn secure<C: Connection + Unpin>(
        self,
        host: String,
        protocol: &str,
        connection: C,
    ) -> io::Result<TlsStream<C>> {
        let name = ServerName::try_from(host).map_err(io::Error::other)?;
        TlsConnector::from(self.0).with_alpn(vec![protocol.into()]).connect(name, connection).await
    }

    /// With any hashes, only a certificate that has one of them is accepted.
    #[doc(hidden)]
    pub fn for_quic(&self, hashes: Vec<Bytes>) -> ClientConfig {
        let mut config = ClientConfig::clone(&self.0);
        config.alpn_protocols = vec![muster_quic::ALPN.into()];
        if !hashes.is_empty() {
            let algorithms = config.crypto_provider().signature_verification_algorithms;
            config.dangerous().set_certificate_verifier(Arc::new(Pinned { hashes, algorithms }));
        }
        config
    }
}

/// A machine with no roots can still use its own authority. Otherwise the handshake reports the fault.
fn system_roots() -> RootCertStore {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    roots
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_handshake_starts_with_the_key_exchange_that_servers_choose() {
        let Trust(config) = Trust::of(RootCertStore::empty());
        assert_eq!(config.crypto_provider().kx_groups[0].name(), NamedGroup::X25519);
    }
}
