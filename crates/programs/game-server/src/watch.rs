//! The service through which the console looks at this server.

use futures_util::future::join_all;
use muster_arena::Arena;
use muster_messages::cluster::v1 as pb;
use muster_model::wire::{Wire, micros, millis, public_match};
use muster_model::{Refusal, VersionedLoad};
use muster_server_core::hosted::{HostedMatch, Summary};
use muster_server_core::{GameServer, SessionSummary};
use muster_types::{MatchId, PlayerId};

use crate::Node;

impl Node {
    /// Summarises the running matches with the lowest ids.
    pub(crate) async fn summaries(&self, limit: usize) -> Vec<Summary> {
        let mut ids = self.matches.ids();
        ids.sort_unstable();
        let summary =
            |id| async move { self.matches.get(id)?.wait(|hosted, _| hosted.summary()).await.ok() };
        join_all(ids.into_iter().take(limit).map(summary)).await.into_iter().flatten().collect()
    }
}

impl Node {
    pub(crate) async fn survey(
        &self,
        request: pb::SurveyRequest,
    ) -> Result<pb::SurveyResponse, Refusal> {
        let census = self.server.wait(GameServer::census).await?;
        let matches = self.summaries(request.match_limit as usize).await;
        Ok(pb::SurveyResponse {
            load: Some(VersionedLoad { version: 0, load: census.load }.to_wire()),
            seated: census.seated as u64,
            playing: census.playing as u64,
            draining: census.draining,
            matches: matches.into_iter().map(running_match).collect(),
        })
    }

    pub(crate) async fn peek_session(
        &self,
        request: pb::PeekSessionRequest,
    ) -> Result<pb::PeekSessionResponse, Refusal> {
        let player = PlayerId(request.player);
        let session =
            self.server.wait(move |server, now| server.describe_session(now, player)).await?;
        let SessionSummary { is_connected, queue_position, view } =
            session.ok_or_else(|| Refusal::no_such("session"))?;
        let watched = view.watching.and_then(|watching| watching.r#match?.id.parse().ok());
        Ok(pb::PeekSessionResponse {
            connected: is_connected,
            queue_position: queue_position.map(|position| position as u64),
            party: view.party.members.iter().map(|member| member.0).collect(),
            room_mode: view.room.map(|room| room.mode).unwrap_or_default(),
            watching: watched.map(|MatchId(id)| id),
        })
    }

    pub(crate) async fn peek_match(
        &self,
        request: pb::PeekMatchRequest,
    ) -> Result<pb::PeekMatchResponse, Refusal> {
        let gone = || Refusal::no_such("match");
        let hosted = self.matches.get(MatchId(request.id)).ok_or_else(gone)?;
        let look = |hosted: &mut HostedMatch, _| Some((hosted.summary(), hosted.peek()?));
        let (Summary { spec, players, .. }, snapshot) =
            hosted.wait(look).await.ok().flatten().ok_or_else(gone)?;
        let can_be_drawn = spec.game.as_str() == Arena::NAME;
        let errors =
            players.into_iter().filter_map(|(seat, _, error)| Some((u32::from(seat.0), error?)));
        Ok(pb::PeekMatchResponse {
            r#match: Some(public_match(&spec)),
            state: if can_be_drawn { snapshot.game } else { Default::default() },
            played_slots: snapshot.played,
            prediction_errors: errors.collect(),
        })
    }
}

fn running_match(Summary { spec, confirmed, sync_delay, .. }: Summary) -> pb::RunningMatch {
    pb::RunningMatch {
        id: spec.id.0,
        mode: spec.mode.to_string(),
        game: spec.game.to_string(),
        mirrors: spec.mirrors.live().map(|(_, mirror)| mirror.name.to_string()).collect(),
        players: spec.seats.len() as u32,
        age_ms: millis(spec.slot * confirmed.0),
        sync_delay_us: micros(sync_delay),
        sync: spec.relay.sync.to_wire().into(),
    }
}
