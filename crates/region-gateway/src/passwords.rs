//! Argon2id, with the crate's defaults (19 MiB, two passes), away from the async threads.

use std::num::NonZero;
use std::sync::Arc;

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use muster_cluster::gateway::{Gateway, Password};
use muster_cluster::{Refusal, Then};
use muster_runtime::Mailbox;
use tokio::sync::Semaphore;

pub(crate) struct Passwords {
    gateway: Mailbox<Gateway>,
    /// Half of the cores at most, so that a rush of logins leaves room for everything else.
    turns: Arc<Semaphore>,
}

impl Passwords {
    pub(crate) fn new(gateway: Mailbox<Gateway>) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        Self { gateway, turns: Semaphore::new(cores.div_ceil(2)).into() }
    }

    pub(crate) fn hash(&self, password: Password, then: Then<Gateway, String>) {
        self.run(then, move || {
            Argon2::default().hash_password(password.0.as_bytes()).ok().map(|hash| hash.to_string())
        });
    }

    pub(crate) fn check(&self, password: Password, hash: String, then: Then<Gateway, bool>) {
        self.run(then, move || {
            let hash = PasswordHash::new(&hash).ok()?;
            Some(Argon2::default().verify_password(password.0.as_bytes(), &hash).is_ok())
        });
    }

    fn run<T: Send + 'static>(
        &self,
        then: Then<Gateway, T>,
        work: impl FnOnce() -> Option<T> + Send + 'static,
    ) {
        let (gateway, turns) = (self.gateway.clone(), self.turns.clone());
        tokio::spawn(async move {
            let _turn = turns.acquire().await;
            let output = tokio::task::spawn_blocking(work).await.ok().flatten();
            gateway
                .resume(then.with(output.ok_or(Refusal::unavailable("cannot hash the password"))));
        });
    }
}
