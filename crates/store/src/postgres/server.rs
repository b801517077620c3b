use std::fmt;

use muster_input::{Failure, read_text};
use muster_runtime::{config, tls};
use rustls::RootCertStore;
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};
use tokio_postgres_rustls::MakeRustlsConnect;

/// How to reach a PostgreSQL server. It shows as its URL, without the user and the password.
#[derive(Clone)]
pub(crate) struct Server {
    pub(super) config: tokio_postgres::Config,
    pub(super) tls: MakeRustlsConnect,
}

impl Server {
    pub(crate) fn new(url: &str, store: &config::Store) -> Result<Self, Failure> {
        let invalid = |error| Failure::usage(Failure::because("store.url", &error));
        // The certificate and its name are checked in every mode that uses TLS.
        let url = url.replace("sslmode=verify-full", "sslmode=require");
        let mut config: tokio_postgres::Config = url.parse().map_err(invalid)?;
        if config.get_hosts().is_empty() {
            return Err(Failure::usage("store.url: it names no host"));
        }
        // Of several hosts, the one that takes writes.
        config.application_name("muster").target_session_attrs(TargetSessionAttrs::ReadWrite);
        if let Some(password) = &store.password {
            config.password(password.reveal());
        } else if let Some(file) = &store.password_file {
            config.password(read_text(file)?.trim_end_matches('\n'));
        }
        let authorities = match (&store.ca_file, config.get_ssl_mode()) {
            (None, SslMode::Disable) => RootCertStore::empty(),
            (file, _) => tls::authorities(file.as_deref())?,
        };
        let tls = tls::client(authorities).map_err(Failure::work)?;
        Ok(Self { config, tls: MakeRustlsConnect::new(tls) })
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = match self.config.get_hosts().first() {
            Some(Host::Tcp(name)) => name,
            _ => "",
        };
        let port = self.config.get_ports().first().unwrap_or(&5432);
        write!(f, "postgres://{host}:{port}/{}", self.config.get_dbname().unwrap_or_default())
    }
}
