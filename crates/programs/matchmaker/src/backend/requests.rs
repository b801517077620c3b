//! Parses the backend's requests.

use muster_game::{Ending, Verdict};
use muster_matching::Rules;
use muster_matchmaker_core::backend::{
    Entrant, GivenTeam, Import, MAX_BATCH, MatchRequest, PlayerRef, Report, TicketRequest,
};
use muster_messages::backend::v1::{self as pb, player_ref};
use muster_messages::v1;
use muster_model::wire::{Wire, convert, invalid, parse, present, round_trips, unless_empty};
use muster_model::{PlayerOptions, Refusal, Search};
use muster_rating::{PoolRating, Skill};
use muster_records::Identity;
use muster_types::ModeName;
use prost::Message;
use sha2::{Digest, Sha256};

const MAX_STUDIO_ID_BYTES: usize = Identity::MAX_STUDIO_ID_BYTES;

pub(super) fn batch<T>(field: &str, items: Vec<T>) -> Result<Vec<T>, Refusal> {
    let fits = (1..=MAX_BATCH).contains(&items.len());
    fits.then_some(items).ok_or_else(|| invalid(field, format_args!("1 to {MAX_BATCH}")))
}

pub(super) fn player(field: &str, player: Option<pb::PlayerRef>) -> Result<PlayerRef, Refusal> {
    match present(field, player.and_then(|player| player.id))? {
        player_ref::Id::PlayerId(id) => parse("player_id", &id).map(PlayerRef::Id),
        player_ref::Id::StudioId(id) if (1..=MAX_STUDIO_ID_BYTES).contains(&id.len()) => {
            Ok(PlayerRef::Studio(id))
        }
        _ => Err(invalid("studio_id", format_args!("1 to {MAX_STUDIO_ID_BYTES} bytes"))),
    }
}

pub(super) fn players(field: &str, players: Vec<pb::PlayerRef>) -> Result<Vec<PlayerRef>, Refusal> {
    players.into_iter().map(|entry| player(field, Some(entry))).collect()
}

pub(super) fn order(request: pb::CreateTicketRequest) -> Result<TicketRequest, Refusal> {
    let fingerprint = fingerprint(&request);
    let pb::CreateTicketRequest {
        studio_ticket_id,
        players,
        modes,
        attributes,
        properties,
        max_window,
        no_widening,
        maps,
        test,
    } = request;
    let search =
        v1::FindMatchRequest { modes, attributes, properties, max_window, no_widening, maps };
    Ok(TicketRequest {
        name: studio_ticket_id.into(),
        fingerprint,
        players: players.into_iter().map(entrant).collect::<Result<_, _>>()?,
        search: muster_model::wire::search(search)?,
        is_test: test,
    })
}

/// Maps are kept in order, so equal requests have equal encodings.
fn fingerprint(request: &impl Message) -> u64 {
    let digest = Sha256::digest(request.encode_to_vec());
    u64::from_be_bytes(std::array::from_fn(|index| digest[index]))
}

pub(super) fn given_match(request: pb::CreateMatchRequest) -> Result<MatchRequest, Refusal> {
    let fingerprint = fingerprint(&request);
    let mode: ModeName = parse("mode", &request.mode)?;
    let team = |pb::GivenTeam { studio_ticket_id, players, bots }| {
        let ticket = TicketRequest {
            name: studio_ticket_id.into(),
            fingerprint,
            players: players.into_iter().map(entrant).collect::<Result<_, _>>()?,
            search: Search { modes: vec![mode.clone()], ..Search::default() },
            is_test: false,
        };
        Ok(GivenTeam { ticket: Some(ticket).filter(|own| !own.players.is_empty()), bots })
    };
    Ok(MatchRequest {
        teams: batch("teams", request.teams)?
            .into_iter()
            .map(team)
            .collect::<Result<_, Refusal>>()?,
        map: unless_empty(request.map),
        properties: convert("properties", request.properties)?,
        is_rated: request.rated,
        mode,
    })
}

fn entrant(entrant: pb::Entrant) -> Result<Entrant, Refusal> {
    Ok(Entrant {
        player: player("player", entrant.player)?,
        rating: entrant.rating.map(|points| convert("rating", points)).transpose()?,
        blocked: players("blocked", entrant.blocked)?,
        options: PlayerOptions {
            roles: entrant.roles.into_iter().collect(),
            round_trips: round_trips(&entrant.round_trips_ms)?,
            properties: convert("properties", entrant.properties)?,
            attributes: muster_model::wire::attributes(entrant.attributes)?,
            blocked: Vec::new(),
        },
    })
}

pub(super) fn report(request: pb::ReportResultRequest) -> Result<Report, Refusal> {
    let ending = match convert("ending", request.ending)? {
        v1::Ending::Unspecified => Ending::Reported,
        ending => Ending::from_wire(ending)?,
    };
    let score = |pb::PlayerScore { player: whose, score }| {
        Ok((player("scores", whose)?, convert("scores", score)?))
    };
    Ok(Report {
        scores: request.scores.into_iter().map(score).collect::<Result<_, Refusal>>()?,
        id: parse("match_id", &request.match_id)?,
        verdict: Verdict { ending, ranks: request.ranks },
        seats: request.known_seats.map(|seats| seats as usize),
        leavers: players("leavers", request.leavers)?,
        absentees: players("absentees", request.absentees)?,
        no_shows: players("no_shows", request.no_shows)?,
        statistics: request.statistics,
    })
}

pub(super) fn import(import: pb::ImportedRating, keeps_played: bool) -> Result<Import, Refusal> {
    let unknown = Skill::default().uncertainty;
    let uncertainty = import.uncertainty.unwrap_or(unknown);
    if !(uncertainty > 0.0 && uncertainty <= unknown) {
        return Err(invalid("uncertainty", format_args!("above 0 and at most {unknown}")));
    }
    let skill =
        Skill { rating: convert("rating", present("rating", import.rating)?)?, uncertainty };
    Ok(Import {
        keeps_played,
        player: player("player", import.player)?,
        pool: match import.pool.as_str() {
            "" => Rules::default().pool,
            pool => parse("pool", pool)?,
        },
        rating: PoolRating::new(skill, import.matches),
    })
}
