//! The test accounts of one run.

use muster_client::Credentials;

use crate::Scenario;
use crate::scenario::Login;

/// Each run draws these afresh, whatever its seed, so that generators never share an account.
pub(crate) struct Accounts {
    /// This is part of each account's name.
    pub(crate) run_id: String,
    /// This tells the run's messages from another generator's.
    pub(super) mark: u32,
    secret: String,
}

impl Accounts {
    pub(crate) fn new() -> Self {
        let (id, secret) = rand::random::<(u64, u128)>();
        Self { run_id: format!("{id:016x}"), mark: id as u32, secret: format!("{secret:032x}") }
    }

    pub(super) fn credentials(
        &self,
        scenario: &Scenario,
        login: Login,
        number: u64,
    ) -> Result<Credentials, jsonwebtoken::errors::Error> {
        let name = format!("loadgen-{}-{number}", self.run_id);
        Ok(match (login, &scenario.studio) {
            (Login::Studio, Some(studio)) => Credentials::studio(studio.token(&name)?),
            (Login::Password, _) => Credentials::register(name, &self.secret),
            _ => Credentials::guest(format!("{name}-{}", self.secret)),
        })
    }
}
