use std::time::Duration;

use bytes::Bytes;
use muster_game::{Seat, Setup, Team};
use muster_types::{
    GameName, Generation, MatchId, ModeName, PlayerId, Rating, RegionName, ServerName, Slot,
    TicketId,
};
use serde::{Deserialize, Serialize};

use crate::{Mirrors, Properties, Relay, SessionId, Whereabouts};

/// Everything that a mirror needs to host a match, and a client to play it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct MatchSpec {
    pub id: MatchId,
    pub mode: ModeName,
    pub game: GameName,
    pub map: Option<String>,
    pub seed: u64,
    pub teams: u16,
    pub seats: Vec<SeatSpec>,
    /// Each team leaves this many places for the studio's bots.
    pub bots: Vec<u32>,
    #[serde(rename = "slot_us", with = "super::micros")]
    pub slot: Duration,
    pub length_slots: u32,
    pub loading_slots: u32,
    pub properties: Properties,
    #[serde(default)]
    pub is_unrated: bool,
    /// This is the number of a seat.
    #[serde(default)]
    pub first_host: u16,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub region: Option<RegionName>,
    pub relay: Relay,
    pub mirrors: Mirrors,
    /// This rises with each change of the seats or the mirrors.
    pub revision: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SeatSpec {
    pub player: PlayerId,
    pub generation: Generation,
    pub server: ServerName,
    pub team: Team,
    pub ticket: TicketId,
    pub rating: Rating,
    pub role: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub display_name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tier: Option<String>,
    pub properties: Properties,
    pub ticket_properties: Properties,
    /// It was added to the running match. These come last in a roster.
    pub backfilled: bool,
    /// It was added in the place of a bot, which the spec no longer counts.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub replaces_bot: bool,
    pub whereabouts: Whereabouts,
}

impl SeatSpec {
    pub fn session(&self) -> SessionId {
        SessionId { player: self.player, generation: self.generation }
    }
}

impl MatchSpec {
    /// Ignores the seats that were added later, so that every mirror starts alike.
    pub fn setup(&self) -> Setup {
        let seats =
            self.seats.iter().filter(|seat| !seat.backfilled).map(|seat| seat.team).collect();
        let mut setup = Setup::new(seats, self.teams, self.seed, self.length_slots);
        setup.host = Seat(self.first_host);
        for (team, bots) in (0..).map(Team).zip(&mut setup.bots) {
            let replaced = self.seats.iter().filter(|seat| seat.replaces_bot && seat.team == team);
            *bots = self.bots.get(team.index()).map_or(0, |left| left + replaced.count() as u32);
        }
        setup
    }

    pub fn region_of(&self, seat: &SeatSpec) -> Option<&RegionName> {
        let mirror = self.mirrors.all.iter().rfind(|mirror| mirror.peer.name == seat.server)?;
        mirror.peer.region.as_ref()
    }

    pub fn slots_in(&self, duration: Duration) -> u32 {
        slots_in(duration, self.slot)
    }

    pub fn seats_on(&self, server: &ServerName) -> impl Iterator<Item = (Seat, &SeatSpec)> {
        Seat::all().zip(&self.seats).filter(move |(_, seat)| seat.server == *server)
    }
}

/// Returns how many slots it takes to cover a duration.
pub fn slots_in(duration: Duration, slot: Duration) -> u32 {
    duration.as_micros().div_ceil(slot.as_micros().max(1)).try_into().unwrap_or(u32::MAX)
}

/// Some consecutive slots of a match, as an encoded `MatchLog`. Every mirror makes the same parts.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LogPart {
    pub id: MatchId,
    pub first: Slot,
    pub content: Bytes,
}
