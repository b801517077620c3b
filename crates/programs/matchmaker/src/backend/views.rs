//! Builds the messages that the backend is shown.

use muster_matchmaker_core::UnsignedToken;
use muster_matchmaker_core::backend::{ResultView, TicketPlayer, TicketStage, TicketView};
use muster_messages::backend::v1 as pb;
use muster_messages::backend::v1::ticket::Stage;
use muster_model::PlayerResult;
use muster_model::wire::{Wire, millis};

pub(super) fn ticket(TicketView { name, players, stage }: TicketView) -> pb::Ticket {
    let player = |TicketPlayer { id, studio_id, join_token }| pb::TicketPlayer {
        player_id: id.to_string(),
        studio_id: studio_id.unwrap_or_default(),
        join_token: join_token.map(UnsignedToken::sign).unwrap_or_default(),
    };
    let players = players.into_iter().map(player).collect();
    pb::Ticket { studio_ticket_id: name.to_string(), players, stage: Some(ticket_stage(stage)) }
}

fn ticket_stage(stage: TicketStage) -> Stage {
    match stage {
        TicketStage::Searching(status) => Stage::Searching(pb::Searching {
            waited_ms: millis(status.waited),
            window: status.window as u32,
            players_searching: status.searching as u32,
            estimated_wait_ms: status.estimate.map(millis),
        }),
        TicketStage::ReadyCheck { id, mode, expires_in, silent } => {
            Stage::ReadyCheck(pb::ReadyCheck {
                match_id: id.to_string(),
                mode: mode.to_string(),
                expires_in_ms: millis(expires_in),
                silent_player_ids: silent.iter().map(ToString::to_string).collect(),
            })
        }
        TicketStage::Allocating(id) => {
            Stage::Allocating(pb::Allocating { match_id: id.to_string() })
        }
        TicketStage::Assigned(view) => Stage::Assigned(view.into()),
        TicketStage::Ended { end, played } => Stage::Ended(pb::Ended {
            cause: end.to_wire().into(),
            match_id: played.map(|id| id.to_string()).unwrap_or_default(),
        }),
    }
}

pub(super) fn result(ResultView { result, studio_ids }: ResultView) -> pb::MatchResult {
    let player = |(player, studio_id): (&PlayerResult, Option<String>)| {
        let public = player.to_wire();
        pb::PlayerResult {
            player_id: public.player_id,
            studio_id: studio_id.unwrap_or_default(),
            team: public.team,
            outcome: public.outcome,
            rating_before: public.rating_before,
            rating_after: public.rating_after,
            points_before: public.points_before,
            points_after: public.points_after,
        }
    };
    pb::MatchResult {
        match_id: result.id.to_string(),
        mode: result.mode.to_string(),
        ending: result.verdict.ending.to_wire().into(),
        ranks: result.verdict.ranks.clone(),
        players: result.players.iter().zip(studio_ids).map(player).collect(),
        statistics: result.statistics.clone(),
        ended_at_ms: result.ended_at.0,
        corrected: result.corrected.to_wire().into(),
    }
}
