//! Times the calls behind the console's pages.

use muster_messages::admin::v1 as pb;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use crate::{Cluster, Outcome, PLAYERS, display_name, measure, player, timed};

/// Gives the text that finds the player of this number.
type TextOf = fn(u64) -> String;

pub(crate) async fn measure_all(cluster: &Cluster, rng: &mut ChaCha8Rng) -> Outcome<()> {
    let admin = &cluster.admin;
    let searches: [(&str, TextOf); 4] = [
        ("two letters of a name", |number| display_name(number)[1..3].into()),
        ("five letters of a name", |number| display_name(number)[1..6].into()),
        ("a whole name", display_name),
        ("an id", |number| player(number).to_string()),
    ];
    for (name, text_of) in searches {
        measure(&format!("a search for {name}"), async || {
            let text = text_of(rng.random_range(0..PLAYERS));
            timed(async {
                let found = admin.call(pb::FindPlayersRequest { text }).await?;
                found.players.first().map(drop).ok_or("nobody is found".into())
            })
            .await
        })
        .await?;
    }
    measure("a player's page", async || {
        let player = player(rng.random_range(0..PLAYERS));
        let id = || player.to_string();
        timed(async {
            let key = Some(pb::get_player_request::Key::PlayerId(id()));
            admin.call(pb::GetPlayerRequest { key }).await?;
            admin.call(pb::GetPresenceRequest { player_id: id() }).await?;
            admin
                .call(pb::ListPlayerMatchesRequest { player_id: id(), ..Default::default() })
                .await?;
            admin.call(pb::ListAuditRequest { player_id: id(), ..Default::default() }).await?;
            Ok(())
        })
        .await
    })
    .await?;
    measure("opening a match and voiding it", async || {
        let (match_id, _) = cluster.play(rng).await?;
        timed(async {
            admin.call(pb::GetMatchRequest { match_id: match_id.clone() }).await?;
            let void = admin.call(pb::VoidMatchRequest { match_id }).await?;
            void.voided.then_some(()).ok_or("it was void already".into())
        })
        .await
    })
    .await?;
    measure("the cluster's status", async || {
        timed(async { Ok(admin.call(pb::GetStatusRequest {}).await.map(drop)?) }).await
    })
    .await
}
