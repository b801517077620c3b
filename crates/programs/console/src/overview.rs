//! An overview of the whole cluster. It asks each process itself, and never the store.

use std::collections::BTreeMap;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use futures_util::future::join_all;
use muster_messages::cluster::v1 as pb;
use muster_model::wire::required;
use muster_model::{Listing, VersionedLoad};
use muster_types::{MatchId, RegionName, ServerName, Shares};
use serde::Serialize;
use tokio::time::timeout;

use crate::{Cluster, Refused};

const MATCHES_SHOWN: u32 = 50;
/// One process that hangs must not freeze the picture of the others.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Serialize)]
pub(crate) struct Overview {
    servers: Vec<Server>,
    /// This is `None` while no leader answers.
    matchmaker: Option<Matchmaker>,
    matches: Vec<Match>,
}

#[derive(Serialize)]
struct Server {
    name: ServerName,
    region: Option<RegionName>,
    state: ServerState,
    capacity: Shares,
    used: Shares,
    waiting: usize,
    seated: u64,
    playing: u64,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
enum ServerState {
    Serving,
    Draining,
    /// The server is still listed, and its load is that of its last report.
    Silent,
}

#[derive(Serialize)]
struct Matchmaker {
    matches: u64,
    modes: Vec<Mode>,
}

#[derive(Serialize)]
struct Mode {
    name: String,
    searching: u64,
    formed: u64,
    wait_ms: Option<u64>,
    /// These are the shares of recent matches that the favourites were expected to win, and won.
    favourites: Option<[f64; 2]>,
}

#[derive(Serialize)]
struct Match {
    id: String,
    mode: String,
    game: String,
    sync_mode: String,
    mirrors: Vec<String>,
    /// This mirror has just answered.
    seen_on: ServerName,
    players: u32,
    age_ms: u64,
    delay_ms: u64,
}

pub(crate) async fn read(State(cluster): State<Cluster>) -> Result<Json<Overview>, Refused> {
    let listings = cluster.gateway.wait(|gateway, _| gateway.servers().to_vec()).await?;
    let surveys = join_all(listings.iter().map(|listing| cluster.survey(listing)));
    let (surveys, matchmaker) = tokio::join!(surveys, cluster.matchmaker());

    let (mut servers, mut matches) = (Vec::new(), BTreeMap::new());
    for (listing, survey) in listings.iter().zip(surveys) {
        servers.push(Server::new(listing, survey.as_ref()));
        for running in survey.into_iter().flat_map(|survey| survey.matches) {
            matches.entry(running.id).or_insert_with(|| Match::new(running, listing));
        }
    }
    let matches = matches.into_values().take(MATCHES_SHOWN as usize).collect();
    Ok(Json(Overview { servers, matchmaker, matches }))
}

impl Cluster {
    async fn survey(&self, server: &Listing) -> Option<pb::SurveyResponse> {
        let call =
            self.peers.ask(&server.peer.address, pb::SurveyRequest { match_limit: MATCHES_SHOWN });
        timeout(PATIENCE, call).await.ok()?.ok()
    }

    async fn matchmaker(&self) -> Option<Matchmaker> {
        let leader = self.gateway.with(|gateway, _| gateway.leader()).await.ok()?;
        let call = self.peers.ask(&leader, pb::GetActivityRequest {});
        let activity = timeout(PATIENCE, call).await.ok()?.ok()?;
        let favourites = |mode: &str| {
            let total = activity.ratings.iter().find(|own| own.mode == mode)?.total();
            (total.matches > 0.0)
                .then(|| [total.predicted, total.won].map(|wins| wins / total.matches))
        };
        let mode = |mode: pb::ModeActivity| Mode {
            favourites: favourites(&mode.mode),
            name: mode.mode,
            searching: mode.players_searching,
            formed: mode.matches_formed,
            wait_ms: mode.recent_wait_ms,
        };
        let modes = activity.modes.into_iter().map(mode).collect();
        Some(Matchmaker { matches: activity.matches_running, modes })
    }
}

impl Server {
    fn new(listing: &Listing, survey: Option<&pb::SurveyResponse>) -> Self {
        let fresh = survey.and_then(|survey| required::<VersionedLoad>("load", survey.load).ok());
        let load = fresh.unwrap_or(listing.load).load;
        Self {
            name: listing.peer.name.clone(),
            region: listing.peer.region.clone(),
            state: match survey {
                None => ServerState::Silent,
                Some(survey) if survey.draining => ServerState::Draining,
                Some(_) => ServerState::Serving,
            },
            capacity: load.capacity,
            used: load.used,
            waiting: load.waiting,
            seated: survey.map_or(0, |survey| survey.seated),
            playing: survey.map_or(0, |survey| survey.playing),
        }
    }
}

impl Match {
    fn new(running: pb::RunningMatch, seen_on: &Listing) -> Self {
        Self {
            id: MatchId(running.id).to_string(),
            sync_mode: format!("{:?}", running.sync()).to_lowercase(),
            mode: running.mode,
            game: running.game,
            mirrors: running.mirrors,
            seen_on: seen_on.peer.name.clone(),
            players: running.players,
            age_ms: running.age_ms,
            delay_ms: running.sync_delay_us / 1000,
        }
    }
}
