//! How far a player's home is from each of the cluster's listeners.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use muster_client::{Account, Error};
use muster_types::RegionName;
use tokio::time::Instant;
use tonic::transport::Uri;

use crate::lock;

const TO_HOME: Duration = Duration::from_millis(20);
const STARTING: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_millis(200);
/// Servers come and go.
const ATLAS_LIFETIME: Duration = Duration::from_secs(10);

/// The region of each address that the cluster has listed.
#[derive(Default)]
pub(crate) struct Atlas {
    regions: Mutex<BTreeMap<SocketAddr, String>>,
    read_at: tokio::sync::Mutex<Option<Instant>>,
}

impl Atlas {
    /// Waits a moment for regions that are still starting, and gives one that has not come.
    pub(crate) async fn find<'a>(
        &self,
        account: &Account,
        regions: &[&'a RegionName],
    ) -> Result<Option<&'a RegionName>, Error> {
        let deadline = Instant::now() + STARTING;
        self.refresh(account, ATLAS_LIFETIME).await?;
        loop {
            let missing = regions.iter().copied().find(|region| !self.has_seen(region));
            if missing.is_none() || Instant::now() > deadline {
                return Ok(missing);
            }
            tokio::time::sleep(PAUSE).await;
            self.refresh(account, PAUSE).await?;
        }
    }

    pub(crate) fn names(&self) -> BTreeSet<String> {
        lock(&self.regions).values().cloned().collect()
    }

    /// Asks the cluster, unless another player has done so within this time.
    async fn refresh(&self, account: &Account, lifetime: Duration) -> Result<(), Error> {
        let mut read_at = self.read_at.lock().await;
        if read_at.is_some_and(|read_at| read_at.elapsed() < lifetime) {
            return Ok(());
        }
        let (servers, regions) = tokio::try_join!(account.servers(), account.regions())?;
        let servers = servers.into_iter().map(|server| (server.url, server.region));
        for (url, region) in
            servers.chain(regions.into_iter().map(|own| (own.gateway_url, own.name)))
        {
            let addresses = addresses_of(&url).await.unwrap_or_default();
            lock(&self.regions)
                .extend(addresses.into_iter().map(|address| (address, region.clone())));
        }
        *read_at = Some(Instant::now());
        Ok(())
    }

    fn has_seen(&self, region: &RegionName) -> bool {
        lock(&self.regions).values().any(|own| own == region.as_str())
    }
}

async fn addresses_of(url: &str) -> Option<Vec<SocketAddr>> {
    let uri: Uri = url.parse().ok()?;
    let port = uri.port_u16().unwrap_or(if uri.scheme_str() == Some("https") { 443 } else { 80 });
    Some(
        tokio::net::lookup_host((uri.host()?.trim_matches(['[', ']']), port)).await.ok()?.collect(),
    )
}

pub(crate) struct Home {
    pub(crate) region: RegionName,
    pub(crate) between_regions: Duration,
    pub(crate) atlas: Arc<Atlas>,
}

impl Home {
    /// An address that the cluster has not listed counts as one at home.
    pub(super) fn one_way_to(&self, address: SocketAddr) -> Duration {
        let is_abroad =
            lock(&self.atlas.regions).get(&address).is_some_and(|own| own != self.region.as_str());
        (TO_HOME + self.between_regions * u32::from(is_abroad)) / 2
    }
}
