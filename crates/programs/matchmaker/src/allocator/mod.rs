//! Asks a studio's allocators for dedicated servers.

mod agones;
mod webhook;

use std::collections::BTreeMap;
use std::error::Error;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use muster_config::Config;
use muster_matchmaker_core::{AllocationRequest, Allocator, Dedicated, Matchmaker};
use muster_model::wire::or_empty;
use muster_model::{Refusal, Then};
use muster_process::{Failure, Mailbox};
use sha2::{Digest, Sha256};

/// A client is rebuilt after this long, so that it picks up changed token and certificate files.
const CLIENT_LIFETIME: Duration = Duration::from_mins(1);
const MAX_ADDRESS_BYTES: usize = 256;

type Fault = Box<dyn Error + Send + Sync>;

enum Client {
    Webhook(webhook::Client),
    Agones(agones::Client),
}

type Clients = BTreeMap<Allocator, (Instant, Arc<Client>)>;

#[derive(Clone, Default)]
pub(crate) struct Allocators(Arc<Mutex<Clients>>);

impl Allocators {
    /// Reads each allocator's files, so that a missing one stops the start and not the first match.
    pub(crate) fn new(config: &Config) -> Result<Self, Failure> {
        let allocators = Self::default();
        for (name, mode) in config.modes.iter().filter(|(_, mode)| mode.enabled) {
            for (key, allocator) in mode.dedicated.iter().flat_map(Dedicated::keyed_allocators) {
                let blame = |fault| format!("modes.{name}.dedicated.{key}: {}", explain(&fault));
                allocators.client(allocator).map_err(|fault| Failure::usage(blame(fault)))?;
            }
        }
        Ok(allocators)
    }

    /// Makes the request on a task of its own, and gives its outcome to the machine.
    pub(crate) fn perform(
        &self,
        request: Box<AllocationRequest>,
        then: Then<Matchmaker, String>,
        mailbox: &Mailbox<Matchmaker>,
    ) {
        let (allocators, mailbox) = (self.clone(), mailbox.clone());
        tokio::spawn(async move {
            let outcome =
                tokio::time::timeout(request.timeout, allocators.allocate(&request)).await;
            let outcome = outcome.unwrap_or_else(|_| Err("no answer came in time".into()));
            mailbox.tell(then.with(outcome.map_err(refusal))).await
        });
    }

    async fn allocate(&self, request: &AllocationRequest) -> Result<String, Fault> {
        let client = self.client(&request.allocator)?;
        let address = match &*client {
            Client::Webhook(client) => client.allocate(request).await?,
            Client::Agones(client) => client.allocate(request).await?,
        };
        if !(1..=MAX_ADDRESS_BYTES).contains(&address.len()) || address.contains(char::is_control) {
            return Err(format!("an address is one line of 1 to {MAX_ADDRESS_BYTES} bytes").into());
        }
        Ok(address)
    }

    fn client(&self, allocator: &Allocator) -> Result<Arc<Client>, Fault> {
        let mut clients = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        clients.retain(|_, (made, _)| made.elapsed() < CLIENT_LIFETIME);
        if let Some((_, client)) = clients.get(allocator) {
            return Ok(client.clone());
        }
        let client = Arc::new(match allocator {
            Allocator::Webhook(settings) => Client::Webhook(webhook::Client::new(settings)?),
            Allocator::Agones(settings) => Client::Agones(agones::Client::new(settings)?),
        });
        clients.insert(allocator.clone(), (Instant::now(), client.clone()));
        Ok(client)
    }
}

/// Returns one key for all requests of a match in one region. The seed keeps two clusters' match ids apart. It is
/// hashed, because the key gets into logs, and a game may draw its secrets from the seed.
fn allocation_key(request: &AllocationRequest) -> String {
    let spec = &request.r#match.spec;
    // One service may allocate for several regions, and must not repeat one's refusal for the next.
    let hash =
        Sha256::digest(format!("{}-{}{}", spec.id, spec.seed, or_empty(spec.region.as_ref())));
    format!("{}-{:016x}", spec.id, u64::from_be_bytes(std::array::from_fn(|index| hash[index])))
}

fn refusal(fault: Fault) -> Refusal {
    match fault.downcast::<Refusal>() {
        Ok(refusal) => *refusal,
        Err(fault) => Refusal::Unavailable(explain(&fault).into()),
    }
}

/// Describes a fault with its root cause, which names a refused connection or certificate.
fn explain(fault: &Fault) -> String {
    match muster_process::causes(&**fault).last() {
        Some(root) => format!("{fault}: {root}"),
        None => fault.to_string(),
    }
}
