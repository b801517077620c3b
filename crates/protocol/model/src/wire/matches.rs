//! Matches, and their results.

use std::time::Duration;

use muster_game::{Ending, Seat, Team, Verdict};
use muster_messages::cluster::v1 as pb;
use muster_messages::v1;
use muster_types::{MatchId, Timestamp};

use super::{
    Wire, convert, from_all, invalid, micros, millis, or_empty, parse, present, region, required,
    to_all, unless_empty,
};
use crate::{
    Address, CorrectionCause, MatchReport, MatchResult, MatchSpec, Mirrors, Outcome, Pass, Peer,
    PlayerResult, Properties, Refusal, Relay, SeatSpec,
};

pub fn endpoint(server: &Peer, url: &Address) -> v1::Endpoint {
    let region = or_empty(server.region.as_ref());
    v1::Endpoint { url: url.to_string(), server: server.name.to_string(), region }
}

/// Converts a pass, without what only the cluster should see.
pub fn client_pass(Pass { grant, token }: &Pass) -> v1::Pass {
    v1::Pass {
        endpoint: Some(endpoint(&grant.server, &grant.endpoint)),
        token: token.clone(),
        generation: grant.session.generation.0,
        quic: grant.quic.as_ref().map(Wire::to_wire),
    }
}

/// Converts a match, without what only the cluster should see.
pub fn public_match(spec: &MatchSpec) -> v1::Match {
    let seat =
        |seat: &SeatSpec| v1::Seat { region: or_empty(spec.region_of(seat)), ..seat.to_wire().0 };
    v1::Match {
        id: spec.id.to_string(),
        mode: spec.mode.to_string(),
        game: spec.game.to_string(),
        map: spec.map.clone().unwrap_or_default(),
        seed: spec.seed,
        team_count: spec.teams.into(),
        seats: spec.seats.iter().map(seat).collect(),
        slot_ms: millis(spec.slot) as u32,
        length_slots: spec.length_slots,
        loading_slots: spec.loading_slots,
        properties: Some(spec.properties.to_wire()),
        bots_per_team: spec.bots.clone(),
        sync: spec.relay.sync.to_wire().into(),
        late_events: spec.relay.late_events.to_wire().into(),
        rated: !spec.is_unrated,
        first_host: spec.first_host.into(),
        region: or_empty(spec.region.as_ref()),
        spectator_delay_slots: spec.relay.spectator_delay,
    }
}

impl Wire for Properties {
    type Message = v1::Properties;

    fn to_wire(&self) -> v1::Properties {
        v1::Properties { client: self.client.clone().into(), backend: self.backend.clone().into() }
    }

    fn from_wire(v1::Properties { client, backend }: v1::Properties) -> Result<Self, Refusal> {
        Ok(Self { client: convert("client", client)?, backend: convert("backend", backend)? })
    }
}

impl Wire for SeatSpec {
    type Message = (v1::Seat, pb::Whereabouts);

    fn to_wire(&self) -> Self::Message {
        let seat = v1::Seat {
            player_id: self.player.to_string(),
            team: self.team.0.into(),
            ticket_id: self.ticket.to_string(),
            server: self.server.to_string(),
            rating: self.rating.points(),
            role: self.role.clone().unwrap_or_default(),
            properties: Some(self.properties.to_wire()),
            ticket_properties: Some(self.ticket_properties.to_wire()),
            backfilled: self.backfilled,
            replaces_bot: self.replaces_bot,
            display_name: self.display_name.clone().unwrap_or_default(),
            tier: self.tier.clone().unwrap_or_default(),
            region: String::new(),
        };
        (seat, (self.generation, self.whereabouts.clone()).to_wire())
    }

    fn from_wire((seat, whereabouts): Self::Message) -> Result<Self, Refusal> {
        let (generation, whereabouts) = Wire::from_wire(whereabouts)?;
        Ok(Self {
            player: parse("player_id", &seat.player_id)?,
            generation,
            whereabouts,
            server: parse("server", &seat.server)?,
            team: Team(convert("team", seat.team)?),
            ticket: parse("ticket_id", &seat.ticket_id)?,
            rating: convert("rating", seat.rating)?,
            role: unless_empty(seat.role),
            properties: required("properties", seat.properties)?,
            ticket_properties: required("ticket_properties", seat.ticket_properties)?,
            backfilled: seat.backfilled,
            replaces_bot: seat.replaces_bot,
            display_name: unless_empty(seat.display_name),
            tier: unless_empty(seat.tier),
        })
    }
}

impl Wire for MatchSpec {
    type Message = pb::HostedMatch;

    fn to_wire(&self) -> pb::HostedMatch {
        pb::HostedMatch {
            r#match: Some(public_match(self)),
            whereabouts: self.seats.iter().map(|seat| seat.to_wire().1).collect(),
            mirrors: to_all(&self.mirrors.all),
            founders: self.mirrors.founders.into(),
            revision: self.revision,
            rollback_window_us: micros(self.relay.rollback_window),
            max_input_delay_us: micros(self.relay.max_input_delay),
            timed_interval_us: micros(self.relay.timed_interval),
            keeps_log: self.relay.keeps_log,
        }
    }

    fn from_wire(hosted: pb::HostedMatch) -> Result<Self, Refusal> {
        let public = present("match", hosted.r#match)?;
        if public.slot_ms == 0 || public.seats.iter().any(|seat| seat.team >= public.team_count) {
            return Err(invalid("match", "a slot of no length, or a seat without a team"));
        }
        if hosted.founders as usize > hosted.mirrors.len() {
            return Err(invalid("founders", "more than there are mirrors"));
        }
        Ok(Self {
            relay: Relay {
                sync: Wire::from_wire(public.sync())?,
                late_events: Wire::from_wire(public.late_events())?,
                rollback_window: Duration::from_micros(hosted.rollback_window_us),
                max_input_delay: Duration::from_micros(hosted.max_input_delay_us),
                timed_interval: Duration::from_micros(hosted.timed_interval_us),
                spectator_delay: public.spectator_delay_slots,
                keeps_log: hosted.keeps_log,
            },
            is_unrated: !public.rated,
            first_host: convert("first_host", public.first_host)?,
            region: region(&public.region)?,
            id: parse("id", &public.id)?,
            mode: parse("mode", &public.mode)?,
            game: parse("game", &public.game)?,
            map: unless_empty(public.map),
            seed: public.seed,
            teams: convert("team_count", public.team_count)?,
            seats: from_all(public.seats.into_iter().zip(hosted.whereabouts).collect())?,
            bots: public.bots_per_team,
            slot: Duration::from_millis(public.slot_ms.into()),
            length_slots: public.length_slots,
            loading_slots: public.loading_slots,
            properties: required("properties", public.properties)?,
            mirrors: Mirrors {
                all: from_all(hosted.mirrors)?,
                founders: convert("founders", hosted.founders)?,
            },
            revision: hosted.revision,
        })
    }
}

impl Wire for Ending {
    type Message = v1::Ending;

    fn to_wire(&self) -> v1::Ending {
        match self {
            Self::Victory => v1::Ending::Victory,
            Self::TimeLimit => v1::Ending::TimeLimit,
            Self::Forfeit => v1::Ending::Forfeit,
            Self::Reported => v1::Ending::Reported,
            Self::Disputed => v1::Ending::Disputed,
            Self::Abandoned => v1::Ending::Abandoned,
            Self::Aborted => v1::Ending::Aborted,
        }
    }

    fn from_wire(ending: v1::Ending) -> Result<Self, Refusal> {
        Ok(match ending {
            v1::Ending::Victory => Self::Victory,
            v1::Ending::TimeLimit => Self::TimeLimit,
            v1::Ending::Forfeit => Self::Forfeit,
            v1::Ending::Reported => Self::Reported,
            v1::Ending::Disputed => Self::Disputed,
            v1::Ending::Abandoned => Self::Abandoned,
            v1::Ending::Aborted => Self::Aborted,
            v1::Ending::Unspecified => return Err(invalid("ending", "missing")),
        })
    }
}

/// A later release's ending is read by its ranks, so that the result is not lost.
fn verdict(ending: i32, ranks: Vec<u32>) -> Result<Verdict, Refusal> {
    let ending = match v1::Ending::try_from(ending) {
        Ok(known) => Ending::from_wire(known)?,
        Err(_) if ranks.is_empty() => Ending::Aborted,
        Err(_) => Ending::Reported,
    };
    Ok(Verdict { ending, ranks })
}

impl Wire for MatchReport {
    type Message = pb::ConcludeRequest;

    fn to_wire(&self) -> pb::ConcludeRequest {
        pb::ConcludeRequest {
            r#match: self.id.0,
            mirror: self.mirror.as_ref().map(Wire::to_wire),
            delay_us: micros(self.delay),
            ending: self.verdict.ending.to_wire().into(),
            ranks: self.verdict.ranks.clone(),
            seats: self.seats as u32,
            leavers: self.leavers.iter().map(|seat| seat.0.into()).collect(),
            absentees: self.absentees.iter().map(|seat| seat.0.into()).collect(),
            attendance: self.attendance.as_deref().map(Wire::to_wire),
            deserted: self.is_deserted,
            scores: self
                .scores
                .iter()
                .map(|(seat, &score)| (seat.0.into(), score.into()))
                .collect(),
            statistics: self.statistics.clone(),
        }
    }

    fn from_wire(request: pb::ConcludeRequest) -> Result<Self, Refusal> {
        let seats = |seats: &[u32]| -> Result<_, _> {
            seats.iter().map(|&seat| convert("seat", seat).map(Seat)).collect()
        };
        let score = |(seat, score)| Ok((Seat(convert("seat", seat)?), convert("scores", score)?));
        Ok(Self {
            id: MatchId(request.r#match),
            scores: request.scores.into_iter().map(score).collect::<Result<_, Refusal>>()?,
            mirror: request.mirror.map(Wire::from_wire).transpose()?,
            delay: Duration::from_micros(request.delay_us),
            seats: request.seats as usize,
            leavers: seats(&request.leavers)?,
            absentees: seats(&request.absentees)?,
            no_shows: Vec::new(),
            is_deserted: request.deserted,
            attendance: request.attendance.map(Wire::from_wire).transpose()?.map(Box::new),
            verdict: verdict(request.ending, request.ranks)?,
            statistics: request.statistics,
        })
    }
}

impl Wire for PlayerResult {
    type Message = v1::PlayerResult;

    fn to_wire(&self) -> v1::PlayerResult {
        let outcome = match self.outcome {
            Outcome::Void => v1::Outcome::Void,
            Outcome::Absent => v1::Outcome::Absent,
            Outcome::Win => v1::Outcome::Win,
            Outcome::Loss => v1::Outcome::Loss,
            Outcome::Draw => v1::Outcome::Draw,
            Outcome::Left => v1::Outcome::Left,
        };
        v1::PlayerResult {
            player_id: self.player.to_string(),
            team: self.team.0.into(),
            outcome: outcome.into(),
            rating_before: self.before.points(),
            rating_after: self.after.points(),
            points_before: self.points.map(|[before, _]| before.into()),
            points_after: self.points.map(|[_, after]| after.into()),
        }
    }

    fn from_wire(result: v1::PlayerResult) -> Result<Self, Refusal> {
        Ok(Self {
            player: parse("player_id", &result.player_id)?,
            team: Team(convert("team", result.team)?),
            outcome: match result.outcome() {
                v1::Outcome::Void | v1::Outcome::Unspecified => Outcome::Void,
                v1::Outcome::Absent => Outcome::Absent,
                v1::Outcome::Win => Outcome::Win,
                v1::Outcome::Loss => Outcome::Loss,
                v1::Outcome::Draw => Outcome::Draw,
                v1::Outcome::Left => Outcome::Left,
            },
            before: convert("rating_before", result.rating_before)?,
            after: convert("rating_after", result.rating_after)?,
            points: result
                .points_before
                .zip(result.points_after)
                .map(|(before, after)| [before as u16, after as u16]),
        })
    }
}

impl Wire for Option<CorrectionCause> {
    type Message = v1::CorrectionCause;

    fn to_wire(&self) -> v1::CorrectionCause {
        match self {
            None => v1::CorrectionCause::Unspecified,
            Some(CorrectionCause::LateResult) => v1::CorrectionCause::LateResult,
            Some(CorrectionCause::DisputeSettled) => v1::CorrectionCause::DisputeSettled,
            Some(CorrectionCause::Voided) => v1::CorrectionCause::Voided,
        }
    }

    fn from_wire(cause: v1::CorrectionCause) -> Result<Self, Refusal> {
        Ok(match cause {
            v1::CorrectionCause::Unspecified => None,
            v1::CorrectionCause::LateResult => Some(CorrectionCause::LateResult),
            v1::CorrectionCause::DisputeSettled => Some(CorrectionCause::DisputeSettled),
            v1::CorrectionCause::Voided => Some(CorrectionCause::Voided),
        })
    }
}

impl Wire for MatchResult {
    type Message = v1::MatchResult;

    fn to_wire(&self) -> v1::MatchResult {
        v1::MatchResult {
            match_id: self.id.to_string(),
            mode: self.mode.to_string(),
            ending: self.verdict.ending.to_wire().into(),
            ranks: self.verdict.ranks.clone(),
            players: to_all(&self.players),
            statistics: self.statistics.clone(),
            ended_at_ms: self.ended_at.0,
            migration: Some(self.migration.to_wire()),
            corrected: self.corrected.to_wire().into(),
        }
    }

    fn from_wire(result: v1::MatchResult) -> Result<Self, Refusal> {
        Ok(Self {
            corrected: Wire::from_wire(result.corrected())?,
            id: parse("match_id", &result.match_id)?,
            mode: parse("mode", &result.mode)?,
            verdict: verdict(result.ending, result.ranks)?,
            players: from_all(result.players)?,
            statistics: result.statistics,
            migration: Wire::from_wire(result.migration.unwrap_or_default())?,
            ended_at: Timestamp(result.ended_at_ms),
        })
    }
}
