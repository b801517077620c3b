//! All that is kept of a match that has ended.

use std::collections::BTreeMap;

use muster_model::{Correction, Hosting, MatchResult, SeatSpec};
use muster_types::{MatchId, PlayerId, PoolName, Timestamp};
use serde::{Deserialize, Serialize};

use crate::MatchRecord;

/// Which stored results to read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Results {
    One(MatchId),
    /// These are a player's last matches that were formed before another, newest first.
    Of {
        player: PlayerId,
        before: Option<MatchId>,
        limit: usize,
    },
    /// These are the first matches that were formed after another, oldest first.
    After {
        id: Option<MatchId>,
        limit: usize,
    },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StoredResult {
    pub first: MatchResult,
    /// They are in the order of their numbers.
    pub corrections: Vec<Correction>,
    /// Release 0.1.0 stored none.
    pub details: Option<MatchDetails>,
}

impl StoredResult {
    pub fn as_it_stands(&self) -> MatchResult {
        let corrections = self.corrections.iter();
        corrections.fold(self.first.clone(), |earlier, correction| correction.applied_to(&earlier))
    }

    /// Returns a correction as the feed tells it.
    pub fn change(&self, number: u16) -> Option<MatchResult> {
        let correction = self.corrections.iter().find(|own| own.number == number)?;
        Some(correction.as_change_to(&self.first))
    }

    /// Release 0.1.0 did not store a result's pool, so there the present one of its mode stands in.
    pub fn pool<'a>(&'a self, of_mode: Option<&'a PoolName>) -> Option<&'a PoolName> {
        self.details.as_ref().map_or(of_mode, |details| details.pool.as_ref())
    }

    pub fn voids(&self) -> u16 {
        self.corrections.last().map_or(0, |last| last.number)
    }

    /// Says when a seat was rated, which decides the season of its points.
    pub fn rated_at(&self, seat: usize) -> Timestamp {
        match self.corrections.first() {
            Some(correction) if !self.first.players[seat].outcome.counts() => correction.at,
            _ => self.first.ended_at,
        }
    }
}

/// What an operator needs to judge a match, beside its result. It names no player.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct MatchDetails {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pool: Option<PoolName>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub map: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub servers: Vec<String>,
    /// See [`MatchRecord::chances`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub chances: Vec<u16>,
    /// This holds each distinct report of the ranks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reports: Vec<Vec<u32>>,
    /// These end with the last seat that has any.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub seats: Vec<SeatDetails>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SeatDetails {
    /// This is an index of the match's servers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    /// Parties are numbered from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub party: Option<u32>,
    /// This is an index of the match's reports.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report: Option<usize>,
}

impl MatchDetails {
    /// `reports` has the ranks that each seat has reported, unless the record has them.
    pub fn of(record: &MatchRecord, reports: &BTreeMap<u16, Vec<u32>>) -> Self {
        let MatchRecord { spec, hosting, terms, chances, play_end, .. } = record;
        let reports = play_end.as_ref().map_or(reports, |end| &end.reports);
        let mut details = Self {
            pool: terms.pool.clone(),
            map: spec.map.clone(),
            chances: chances.clone(),
            ..Self::default()
        };
        for mirror in &spec.mirrors.all {
            place_in(&mut details.servers, mirror.peer.name.to_string());
        }
        if let Hosting::Dedicated(server) = hosting {
            details.servers.extend(server.address.clone());
        }
        let mut parties = 0;
        for party in spec.seats.chunk_by(|one, next| one.ticket == next.ticket) {
            parties += u32::from(party.len() > 1);
            for SeatSpec { server, role, .. } in party {
                let report = reports.get(&(details.seats.len() as u16));
                details.seats.push(SeatDetails {
                    server: details.servers.iter().position(|own| own == server.as_str()),
                    role: role.clone(),
                    party: (party.len() > 1).then_some(parties),
                    report: report.map(|ranks| place_in(&mut details.reports, ranks.clone())),
                });
            }
        }
        while details.seats.pop_if(|seat| *seat == SeatDetails::default()).is_some() {}
        details
    }
}

fn place_in<T: PartialEq>(distinct: &mut Vec<T>, value: T) -> usize {
    distinct.iter().position(|own| *own == value).unwrap_or_else(|| {
        distinct.push(value);
        distinct.len() - 1
    })
}
