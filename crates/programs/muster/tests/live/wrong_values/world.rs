//! The cluster under test, and the players and matches that requests need.

use std::collections::BTreeMap;
use std::fs;
use std::sync::atomic::{AtomicU64, Ordering};

use muster_messages::backend::v1 as pb;
use muster_messages::v1;
use prost::Message;
use serde_json::json;

use crate::backend::solo;
use crate::harness::{Folder, Up};
use crate::raw::{Caller, Player, encoded};
use crate::socket::Way;

const STUDIO_KEY: &str = "a secret that only this test and its backend know";

pub(super) struct World {
    pub(super) up: Up,
    pub(super) folder: Folder,
    /// With the backend token.
    pub(super) backend: Caller,
    /// A login of this cluster.
    pub(super) expired_token: String,
    /// The players come this way.
    way: Way,
    names: AtomicU64,
}

/// A match on a studio's own server.
pub(super) struct Dedicated {
    pub(super) id: String,
    /// Its first player's studio id, which is also their ticket's.
    pub(super) player: String,
    /// With the match's credential.
    pub(super) server: Caller,
}

impl World {
    pub(super) async fn start(config: &str, way: Way) -> Self {
        let folder = Folder::new();
        fs::write(folder.join("key"), STUDIO_KEY).unwrap();
        let config = format!("{config}\n{}", include_str!("cluster.toml"));
        // The signing keys stay in the store for the next start.
        let earlier = folder.up("--servers 1 --set gateway.token_lifetime=1ms", &config);
        let expired_token = Caller::new(&earlier.gateway).log_in("expired").await.1.token;
        drop(earlier);

        let up = folder.up("--servers 2", &config);
        let read = |name| fs::read_to_string(folder.join("muster-data").join(name)).unwrap();
        let backend = Caller::new(read("backend.url").trim());
        let backend = backend.presenting(read("backend.token").trim());
        Self { up, folder, backend, expired_token, way, names: AtomicU64::new(0) }
    }

    /// A new name, which no slight damage turns into another.
    pub(super) fn name(&self) -> String {
        let number = self.names.fetch_add(1, Ordering::Relaxed);
        format!("{number}-{number}-{number}-{number}")
    }

    pub(super) fn studio_token(&self) -> v1::StudioCredentials {
        let expiry = jsonwebtoken::get_current_timestamp() + 600;
        let claims = json!({"iss": "s", "aud": "m", "exp": expiry, "sub": self.name()});
        let key = jsonwebtoken::EncodingKey::from_secret(STUDIO_KEY.as_bytes()).unwrap();
        let token = jsonwebtoken::encode(&Default::default(), &claims, &key).unwrap();
        v1::StudioCredentials { token }
    }

    pub(super) async fn player(&self) -> Player {
        Player::connect(&self.gateway(), &self.name()).await.unwrap()
    }

    pub(super) fn gateway(&self) -> Caller {
        Caller::new(&self.up.gateway).over(self.way)
    }

    /// Two players who search for each other.
    pub(super) async fn rivals(&self, mode: &str) -> [Player; 2] {
        let (modes, attributes) = (vec![mode.into()], table(&self.name()));
        let search = v1::FindMatchRequest { modes, attributes, ..Default::default() };
        let players = [self.player().await, self.player().await];
        for player in &players {
            player.server.tell("MatchmakingService/FindMatch", search.clone()).await;
        }
        players
    }

    /// Gives a match's id, and its players.
    pub(super) async fn duel(&self, mode: &str) -> (String, [Player; 2]) {
        let players = self.rivals(mode).await;
        (players[0].await_state(|state| state.r#match).await.id, players)
    }

    /// Gives the id of a backend's ticket, which is also its player's.
    pub(super) async fn ticket(&self, mode: &str, at: &str) -> String {
        let id = self.name();
        let request = pb::CreateTicketRequest { attributes: table(at), ..solo(&id, mode) };
        self.backend.tell("TicketService/CreateTicket", request).await;
        id
    }

    /// Makes two tickets that match, and gives the first once it has stopped searching.
    pub(super) async fn matched_ticket(&self, mode: &str) -> pb::Ticket {
        let at = self.name();
        let ids = vec![self.ticket(mode, &at).await];
        self.ticket(mode, &at).await;
        let watch = tokio_stream::once(encoded(pb::WatchTicketsRequest { studio_ticket_ids: ids }));
        let mut news = self.backend.open("TicketService/WatchTickets", watch).await.unwrap();
        loop {
            let next = news.message().await.unwrap().unwrap();
            let ticket = pb::WatchTicketsResponse::decode(next).unwrap().tickets.remove(0);
            if let Some(pb::ticket::Stage::ReadyCheck(_) | pb::ticket::Stage::Assigned(_)) =
                ticket.stage
            {
                return ticket;
            }
        }
    }

    pub(super) async fn dedicated(&self) -> Dedicated {
        let ticket = self.matched_ticket("away").await;
        let Some(pb::ticket::Stage::Assigned(found)) = ticket.stage else { unreachable!() };
        let credential = self.get_match(&found.id).await.credential;
        Dedicated {
            id: found.id,
            player: ticket.studio_ticket_id,
            server: self.backend.presenting(&credential),
        }
    }

    pub(super) async fn get_match(&self, id: &str) -> pb::GetMatchResponse {
        self.backend
            .call("MatchService/GetMatch", pb::GetMatchRequest { match_id: id.into() })
            .await
    }
}

pub(super) fn table(name: &str) -> BTreeMap<String, v1::AttributeValues> {
    [("table".into(), v1::AttributeValues { values: vec![name.into()] })].into()
}
