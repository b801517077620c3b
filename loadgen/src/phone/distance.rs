//! How far a player's home is from each of the cluster's listeners.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use muster_client::{Account, Error};
use muster_types::RegionName;
use tokio::time::Instant;
use tonic::transport::Uri;

use crate::lock;

const TO_HOME: Duration = Duration::from_millis(20);
/// Servers come and go.
const ATLAS_LIFETIME: Duration = Duration::from_secs(10);

/// The region of each address that the cluster has listed.
#[derive(Default)]
pub(crate) struct Atlas {
    regions: Mutex<BTreeMap<SocketAddr, String>>,
    read_at: tokio::sync::Mutex<Option<Instant>>,
}

impl Atlas {
    /// Asks the cluster, unless another player has just done so.
    pub(crate) async fn refresh(&self, account: &Account) -> Result<(), Error> {
        let mut read_at = self.read_at.lock().await;
        if read_at.is_some_and(|read_at| read_at.elapsed() < ATLAS_LIFETIME) {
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

    pub(crate) fn has_seen(&self, region: &RegionName) -> bool {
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
