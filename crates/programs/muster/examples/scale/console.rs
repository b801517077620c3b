//! Times the calls behind the console's pages.

use muster_messages::admin::v1 as pb;

use crate::cluster::Cluster;
use crate::population::{Draw, Player};
use crate::{Outcome, SAMPLES, measure, timed};

/// Gives the text that finds a player.
type TextOf = fn(Player) -> String;

pub(crate) async fn measure_all(cluster: &Cluster, draw: &mut Draw) -> Outcome<()> {
    let admin = &cluster.admin;
    let searches: [(&str, TextOf); 4] = [
        ("two letters of a name", |player| player.name()[1..3].into()),
        ("five letters of a name", |player| player.name()[1..6].into()),
        ("a whole name", Player::name),
        ("an id", |player| player.id().to_string()),
    ];
    for (name, text_of) in searches {
        measure(&format!("a search for {name}"), SAMPLES, async || {
            let text = text_of(draw.named());
            timed(async {
                let found = admin.call(pb::FindPlayersRequest { text }).await?;
                found.players.first().map(drop).ok_or("nobody is found".into())
            })
            .await
        })
        .await?;
    }
    measure("a player's page", SAMPLES, async || {
        let player = draw.named().id();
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
    measure("opening a match and voiding it", SAMPLES, async || {
        let (match_id, _) = cluster.play(&draw.several(2)).await?;
        timed(async {
            admin.call(pb::GetMatchRequest { match_id: match_id.clone() }).await?;
            let void = admin.call(pb::VoidMatchRequest { match_id }).await?;
            void.voided.then_some(()).ok_or("it was void already".into())
        })
        .await
    })
    .await?;
    measure("the cluster's status", SAMPLES, async || {
        timed(async { Ok(admin.call(pb::GetStatusRequest {}).await.map(drop)?) }).await
    })
    .await
}
