//! Reaches a cluster's listeners before a run, so that a wrong address or token is found at once.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::time::Duration;

use muster_client::v1::Reason;
use muster_client::{Error, Gateway, Transport, Trust};
use muster_config::Url;
use muster_grpc::{Client, error_of};
use muster_messages::Rpc;
use muster_messages::admin::v1::GetCallerRequest;
use muster_messages::backend::v1::GetTicketRequest;
use muster_process::Failure;
use muster_secrets::Secret;
use tokio::time::{Instant, sleep, timeout};

use crate::Scenario;

/// A cluster that is starting gets this long.
const STARTUP: Duration = Duration::from_secs(10);
const RETRY_PAUSE: Duration = Duration::from_millis(100);
const PROBE_TIMEOUT: Duration = Duration::from_secs(4);
const CALL_TIMEOUT: Duration = Duration::from_secs(15);

/// A listener that takes a token.
pub(crate) struct Guarded {
    pub(crate) url: Url,
    pub(crate) token_file: PathBuf,
}

impl Guarded {
    pub(crate) async fn admin(&self, trust: Option<Trust>) -> Result<Client, Failure> {
        let client = self.connect(trust, "admin listener", GetCallerRequest {}).await?;
        let caller = call(&client, GetCallerRequest {}).await.map_err(Failure::work)?;
        if !caller.methods.iter().any(|method| method == "EnrollTestPlayers") {
            return Err(Failure::usage(format!(
                "{}: this needs a token with the role admin",
                self.token_file.display()
            )));
        }
        Ok(client)
    }

    pub(crate) async fn backend(&self, trust: Option<Trust>) -> Result<Client, Failure> {
        let probe = GetTicketRequest { studio_ticket_id: "loadgen".into() };
        self.connect(trust, "leading matchmaker", probe).await
    }

    async fn connect(
        &self,
        trust: Option<Trust>,
        what: &str,
        probe: impl Rpc + Clone,
    ) -> Result<Client, Failure> {
        let (Url(url), deadline) = (&self.url, Instant::now() + STARTUP);
        // A new cluster writes its tokens as it starts.
        while !self.token_file.exists() && Instant::now() < deadline {
            sleep(RETRY_PAUSE).await;
        }
        let token = Secret::read(&self.token_file)?;
        let transport = trust.into_iter().fold(Transport::default(), Transport::trusting);
        let channel = transport.grpc(url.as_str()).map_err(Failure::usage)?;
        let client = Client::new(channel).presenting(token.presenter());
        match await_answer(url.as_str(), || call(&client, probe.clone())).await {
            Err(error) if error.reason() == Reason::InvalidToken => Err(Failure::usage(format!(
                "{url} refuses the token in {}",
                self.token_file.display()
            ))),
            Err(error) if error.reason() != Reason::NotFound => {
                Err(Failure::work(format!("no {what} answers at {url}: {}", explain(&error))))
            }
            _ => Ok(client),
        }
    }
}

/// Makes a call that does not wait for ever.
pub(crate) async fn call<R: Rpc>(client: &Client, request: R) -> Result<R::Response, Error> {
    let answer = timeout(CALL_TIMEOUT, client.call(request)).await;
    answer.map_err(|_| silence(CALL_TIMEOUT))?.map_err(|refused| error_of(&refused))
}

/// Tries each gateway, and each source address.
pub(crate) async fn probe_gateways(scenario: &Scenario) -> Result<(), Failure> {
    let attempts = scenario.gateways.len().max(scenario.source_addresses.len());
    for (turn, url) in (0..).zip(scenario.gateways.iter().cycle().take(attempts)) {
        let transport = scenario.route(Transport::default(), turn);
        let gateway = Gateway::among([url], transport).map_err(Failure::usage)?;
        if let Err(error) = await_answer(url, || gateway.probe()).await {
            let from = scenario.source_address(turn).map(|address| format!(" from {address}"));
            let (from, cause) = (from.unwrap_or_default(), explain(&error));
            return Err(Failure::work(format!("no gateway answers at {url}{from}: {cause}")));
        }
    }
    Ok(())
}

async fn await_answer<T, F: Future<Output = Result<T, Error>>>(
    url: &str,
    attempt: impl Fn() -> F,
) -> Result<T, Error> {
    let deadline = Instant::now() + STARTUP;
    let mut must_say = io::stderr().is_terminal();
    loop {
        let outcome =
            timeout(PROBE_TIMEOUT, attempt()).await.unwrap_or_else(|_| Err(silence(PROBE_TIMEOUT)));
        // Waiting does not mend a certificate.
        let may_pass = |error: &Error| {
            error.reason() == Reason::Unavailable && !error.to_string().contains("certificate")
        };
        if !outcome.as_ref().is_err_and(may_pass) || Instant::now() >= deadline {
            return outcome;
        }
        if std::mem::take(&mut must_say) {
            _ = writeln!(io::stderr(), "waiting up to {} s for {url}", STARTUP.as_secs());
        }
        sleep(RETRY_PAUSE).await;
    }
}

fn silence(waited: Duration) -> Error {
    Error::new(Reason::Unavailable, format!("nothing came back in {} s", waited.as_secs()))
}

/// Says why the first call to a listener failed.
fn explain(error: &Error) -> String {
    match error.to_string() {
        _ if error.reason() == Reason::Unspecified => "something else listens there".into(),
        cause if cause.contains("UnknownIssuer") => {
            format!("{cause}; name its authority with --ca-file")
        }
        cause => cause,
    }
}
