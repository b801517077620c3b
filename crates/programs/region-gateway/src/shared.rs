//! The signing keys, controls, rules and staff that all gateways share through the store.

use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

use muster_config::Config;
use muster_gateway_core::staff::Staff;
use muster_gateway_core::{Controls, Gateway, Settings};
use muster_model::Refusal;
use muster_process::{Failure, Mailbox, random};
use muster_rating::Ladder;
use muster_records::{KeyRing, Setting, Store, StoreError, StoreResult};
use muster_secrets::{LoginVerifier, Signer};
use muster_store::{Database, LiveConfig};
use muster_types::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::Mutex;

/// A change is tried at most this many times when other gateways' changes come first.
const MAX_RACES: usize = 8;

pub(crate) struct Keys {
    pub(crate) signer: Signer,
    pub(crate) verifier: LoginVerifier,
    public: Vec<[u8; 32]>,
}

pub(crate) struct Shared {
    database: Database,
    gateway: Mailbox<Gateway>,
    keys: RwLock<Arc<Keys>>,
    ladder: RwLock<Arc<Ladder>>,
    staff: RwLock<Arc<Staff>>,
    /// This lock is held for a whole refresh, so that an older reading never overtakes a newer one.
    pub(crate) config: Mutex<LiveConfig>,
}

impl Shared {
    /// The first gateway of a cluster makes its first key. The machine gets the shared state as its
    /// first input.
    pub(crate) async fn open(
        config: &Config,
        database: Database,
        gateway: Mailbox<Gateway>,
    ) -> Result<Self, Failure> {
        let secret = random()?;
        let start = move |ring: &mut KeyRing, _| {
            ring.start(secret);
            Ok(())
        };
        edit(&database, Setting::SigningKeys, start).await.map_err(Failure::work)?;
        let keys = database.transact(read_keys).await.map_err(Failure::work)?;
        let live = LiveConfig::read(config, &database).await.map_err(Failure::work)?;
        let shared = Self {
            database,
            gateway,
            keys: RwLock::new(keys.into()),
            ladder: RwLock::default(),
            staff: RwLock::default(),
            config: live.into(),
        };
        shared.refresh().await.map(|()| shared).map_err(Failure::work)
    }

    pub(crate) fn keys(&self) -> Arc<Keys> {
        self.keys.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(crate) fn ladder(&self) -> Arc<Ladder> {
        self.ladder.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(crate) fn staff(&self) -> Arc<Staff> {
        self.staff.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(crate) async fn transact<T: Send + 'static>(
        &self,
        operations: impl Fn(&mut dyn Store) -> StoreResult<T> + Send + 'static,
    ) -> Result<T, Refusal> {
        Ok(self.database.transact(operations).await?)
    }

    pub(crate) async fn controls(&self) -> Result<Controls, Refusal> {
        self.transact(|store| Setting::Controls.read(store).map(|(_, controls)| controls)).await
    }

    /// Changes a setting. This gateway applies it at once, and the others at their next refresh.
    pub(crate) async fn edit<T: Serialize + DeserializeOwned + Default, R: Send + 'static>(
        &self,
        name: Setting,
        change: impl Fn(&mut T, Timestamp) -> Result<R, Refusal> + Send + 'static,
    ) -> Result<R, Refusal> {
        let outcome = edit(&self.database, name, change).await?;
        self.refresh().await.map(|()| outcome)
    }

    /// Refreshes at each interval. Nothing changes while the store is down.
    pub(crate) async fn follow(&self, interval: Duration) {
        loop {
            tokio::time::sleep(interval).await;
            _ = self.refresh().await;
        }
    }

    pub(crate) async fn refresh(&self) -> Result<(), Refusal> {
        let mut live = self.config.lock().await;
        let (_, keys, controls, (_, staff)) = tokio::try_join!(
            async { Ok(live.refresh(&self.database).await?) },
            self.transact(read_keys),
            self.controls(),
            self.transact(|store| Setting::Staff.read::<Staff>(store))
        )?;
        let (config, public_keys) = (live.current(), keys.public.clone());
        let queue = live.applied_version().map(|_| config.game_server.queue.clone());
        let settings = Settings { queue, ..config.gateway_settings() };
        *self.keys.write().unwrap_or_else(PoisonError::into_inner) = keys.into();
        *self.ladder.write().unwrap_or_else(PoisonError::into_inner) = config.ladder.clone().into();
        *self.staff.write().unwrap_or_else(PoisonError::into_inner) = staff.into();
        let inform = move |gateway: &mut Gateway, _| {
            gateway.publish(public_keys);
            gateway.obey(controls);
            gateway.reconfigure(settings);
        };
        self.gateway.tell(inform).await
    }
}

fn read_keys(store: &mut dyn Store) -> StoreResult<Keys> {
    let ((_, ring), now) = (Setting::SigningKeys.read::<KeyRing>(store)?, store.now());
    let signing = ring.signing(now).ok_or(StoreError::Failed("it has no signing key".into()))?;
    let public: Vec<_> = ring.valid(now).map(|secret| Signer::new(secret).public_key()).collect();
    Ok(Keys { signer: Signer::new(signing), verifier: LoginVerifier::new(ring.valid(now)), public })
}

/// Changes a setting by compare-and-set.
async fn edit<T: Serialize + DeserializeOwned + Default, R: Send + 'static>(
    database: &Database,
    name: Setting,
    change: impl Fn(&mut T, Timestamp) -> Result<R, Refusal> + Send + 'static,
) -> Result<R, Refusal> {
    let operations = move |store: &mut dyn Store| {
        for _ in 0..MAX_RACES {
            let (version, mut value) = name.read(store)?;
            let outcome = change(&mut value, store.now());
            if outcome.is_err() || name.replace(store, version, &value)? {
                return Ok(outcome);
            }
        }
        Ok(Err(Refusal::unavailable("others are changing this setting")))
    };
    database.transact(operations).await?
}
