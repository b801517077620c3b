//! The gateway's Prometheus metrics. Logins and their refusals are among the counts of calls.

use std::time::Duration;

use muster_gateway_core::Gateway;
use muster_metrics::Sheet;
use muster_model::Refusal;
use muster_process::Mailbox;
use muster_store::Database;
use muster_types::RegionName;
use tokio::time::timeout;

/// A store that is slower than this counts as down.
const STORE_PATIENCE: Duration = Duration::from_secs(1);

pub(crate) async fn read(
    (gateway, database, region): (Mailbox<Gateway>, Database, Option<RegionName>),
) -> Result<Sheet, Refusal> {
    let servers = gateway.wait(|gateway, _| gateway.servers().len()).await?;
    let any_read = database.transact(|store| store.directory(Duration::ZERO));
    let store_is_up = matches!(timeout(STORE_PATIENCE, any_read).await, Ok(Ok(_)));

    let mut sheet = Sheet::default().also_labelled("region", region);
    sheet.gauge("muster_servers_listed", "Game servers that are alive.", servers as f64);
    sheet.gauge("muster_store_up", "1 if the store answered within a second.", store_is_up);
    Ok(sheet)
}
