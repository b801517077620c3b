//! One match as one of its mirrors has it: the roster and, for `arena`, what to draw.

use axum::Json;
use axum::extract::{Path, State};
use muster_arena::{Vector, Weapon, World};
use muster_messages::cluster::v1 as pb;
use muster_messages::v1;
use muster_model::wire::{invalid, parse, present};
use muster_types::{MatchId, ServerName};
use prost::Message;
use serde::Serialize;

use crate::{Cluster, Refused};

/// This property of a player is shown in place of their id.
const NAME: &str = "name";

#[derive(Serialize)]
pub(crate) struct Scene {
    played_ms: u64,
    length_ms: u64,
    players: Vec<Player>,
    /// This is indexed by seat. It and `bases` are empty for games other than `arena`.
    heroes: Vec<Hero>,
    /// This is indexed by team.
    bases: Vec<Base>,
}

#[derive(Serialize)]
struct Player {
    id: String,
    /// This is whatever the player typed.
    name: Option<String>,
    team: u32,
    server: String,
    rating: f64,
    /// This is known only for the players of the mirror that was asked.
    prediction_error: Option<f32>,
}

#[derive(Serialize)]
struct Hero {
    at: [i32; 2],
    facing: [i32; 2],
    team: u32,
    /// This runs from 0 to 1.
    health: f64,
    has_sword: bool,
    struck: Option<u32>,
    kills: u32,
    deaths: u32,
}

#[derive(Serialize)]
struct Base {
    at: [i32; 2],
    /// This runs from 0 to 1.
    health: f64,
}

pub(crate) async fn read(
    State(cluster): State<Cluster>,
    Path((server, id)): Path<(String, String)>,
) -> Result<Json<Scene>, Refused> {
    let (server, MatchId(id)): (ServerName, _) = (parse("server", &server)?, parse("id", &id)?);
    let listing = cluster.gateway.with(move |gateway, _| gateway.server(&server).cloned()).await?;
    let peek = cluster.peers.ask(&listing.peer.address, pb::PeekMatchRequest { id }).await?;
    let found = present("match", peek.r#match)?;
    let world = World::decode(peek.state).map_err(|cause| invalid("state", cause))?;
    let in_ms = |slots| u64::from(slots) * u64::from(found.slot_ms);
    let errors = (0..).map(|seat| peek.prediction_errors.get(&seat).copied());
    Ok(Json(Scene {
        played_ms: in_ms(peek.played_slots),
        length_ms: in_ms(found.length_slots),
        players: found.seats.into_iter().zip(errors).map(player).collect(),
        heroes: world.heroes.into_iter().map(hero).collect(),
        bases: world.bases.into_iter().map(base).collect(),
    }))
}

fn player((seat, prediction_error): (v1::Seat, Option<f32>)) -> Player {
    let v1::Properties { mut client, mut backend } = seat.properties.unwrap_or_default();
    let property = backend.remove(NAME).or_else(|| client.remove(NAME));
    let name = property.or(Some(seat.display_name).filter(|name| !name.is_empty()));
    Player {
        id: seat.player_id,
        name,
        team: seat.team,
        server: seat.server,
        rating: seat.rating,
        prediction_error,
    }
}

fn hero(hero: muster_arena::Hero) -> Hero {
    Hero {
        at: pair(hero.at()),
        facing: pair(hero.facing.unwrap_or_default()),
        team: hero.team,
        health: f64::from(hero.health) / f64::from(muster_arena::Hero::FULL_HEALTH),
        has_sword: hero.weapon() == Weapon::Sword,
        struck: hero.struck,
        kills: hero.kills,
        deaths: hero.deaths,
    }
}

fn base(base: muster_arena::Base) -> Base {
    Base { at: pair(base.at()), health: f64::from(base.health) / f64::from(base.full_health) }
}

fn pair(Vector { x, y }: Vector) -> [i32; 2] {
    [x, y]
}
