//! Times guests' logins. A password's cost is that of its hash, whatever the size of the store.

use muster_client::Credentials;

use crate::cluster::Cluster;
use crate::population::Draw;
use crate::{Outcome, SAMPLES, measure, timed};

pub(crate) async fn measure_all(cluster: &Cluster, draw: &mut Draw) -> Outcome<()> {
    let log_in = async |secret: String| cluster.gateway.login(Credentials::guest(secret)).await;
    measure("a returning guest's login", SAMPLES, async || {
        let guest = draw.guest();
        timed(async {
            let is_known =
                log_in(guest.device_secret()).await?.player_id() == guest.id().to_string();
            is_known.then_some(()).ok_or("the guest got a new account".into())
        })
        .await
    })
    .await?;
    measure("a new guest's login", SAMPLES, async || {
        let secret = format!("a new device, {}", rand::random::<u64>());
        timed(async { Ok(log_in(secret).await.map(drop)?) }).await
    })
    .await
}
