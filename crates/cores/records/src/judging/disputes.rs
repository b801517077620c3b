//! Each player's record of disputes, and settling a dispute by it.
//!
//! No server can tell who lied in one match. But a liar disputes with everyone, and each of their
//! opponents only with them.

use std::collections::btree_map::Entry as Slot;
use std::collections::{BTreeMap, BTreeSet};

use muster_game::{Ending, Seat, Verdict};
use muster_messages::admin::v1::DisputeRecord;
use muster_model::{CorrectionCause, MatchResult, Outcome};
use muster_types::{MatchId, PlayerId};

use super::scoresheet::{Entry, Scoresheet};
use crate::{DELETED_PLAYER, Store, StoreResult};

/// A player's record covers this many of their latest matches.
const RECORD_LENGTH: usize = 50;
/// To be disbelieved, a player must have disputed with this many different opponents.
const FEWEST_OPPONENTS: usize = 3;
/// There must be this much evidence against them.
const LEAST_EVIDENCE: usize = 12;
/// They must have this many times as many opponents as the other side has.
const FAR_MORE: usize = 3;
/// They must have disputed at least one in this many matches.
const RAREST: usize = 8;
/// The word of a new opponent who has conceded a match weighs this much, and any other dispute one.
/// A fresh account costs a liar nothing, so its word is worth little.
const CREDIBLE_WORD: usize = 3;
/// Each seat costs the reading of a record, so a larger match's dispute stays unrated.
const MAX_SEATS: usize = 32;

impl Scoresheet {
    /// Says whether a disputed match has sides, one of which could come to be disbelieved.
    pub fn can_be_settled(&self) -> bool {
        self.terms.pool.is_some()
            && self.seats.len() <= MAX_SEATS
            && (0..self.seats.len()).any(|seat| self.adversaries(seat).next().is_some())
    }

    /// Gives the result that stands without the word of these seats, if one does.
    pub fn settle(&mut self, disbelieved: &[Seat]) -> Option<Verdict> {
        disbelieved.iter().for_each(|seat| self.seats[seat.index()].is_disbelieved = true);
        self.count_reports()
    }

    /// Returns the opponents whose report differs from this seat's. Silence differs too.
    fn adversaries(&self, seat: usize) -> impl Iterator<Item = usize> {
        let own = &self.seats[seat];
        let has_say = |entry: &Entry| entry.is_witness() || self.left_seconded(entry);
        let has_own_say = has_say(own);
        let others = self.seats.iter().enumerate().filter(move |(_, other)| {
            has_own_say && other.team != own.team && other.report != own.report && has_say(other)
        });
        others.map(|(other, _)| other)
    }
}

struct Dispute {
    result: MatchResult,
    sheet: Scoresheet,
}

impl Dispute {
    fn adversaries(&self, seat: usize) -> impl Iterator<Item = PlayerId> {
        self.sheet.adversaries(seat).map(|other| self.result.players[other].player)
    }
}

/// What a player's latest matches say of their word.
#[derive(Default)]
struct Record {
    matches: usize,
    conceded: usize,
    /// This leaves out the disputes that were settled in the player's favour.
    disputed: usize,
    /// This lists the opponents of each such dispute that shares no opponent with another.
    opponents: Vec<BTreeSet<PlayerId>>,
    open: Vec<Dispute>,
}

impl Record {
    fn read(store: &mut dyn Store, player: PlayerId) -> StoreResult<Self> {
        if player == DELETED_PLAYER {
            return Ok(Self::default());
        }
        let results = store.history(player, None, RECORD_LENGTH)?;
        let was_disputed = |result: &MatchResult| {
            result.verdict.ending == Ending::Disputed
                || result.corrected == Some(CorrectionCause::DisputeSettled)
        };
        let disputed = results.iter().filter(|result| was_disputed(result)).map(|result| result.id);
        let mut sheets = store.scoresheets(&Vec::from_iter(disputed))?;
        let mut record = Self { matches: results.len(), ..Self::default() };
        let mut met = BTreeSet::new();
        for result in results {
            let Some(seat) = result.players.iter().position(|own| own.player == player) else {
                continue;
            };
            let Some(sheet) = sheets.remove(&result.id) else {
                record.conceded += usize::from(result.players[seat].outcome == Outcome::Loss);
                continue;
            };
            let is_open = result.corrected.is_none();
            let is_cleared = !is_open && !sheet.seats[seat].is_disbelieved;
            let dispute = Dispute { result, sheet };
            let adversaries: BTreeSet<_> = dispute.adversaries(seat).collect();
            if !is_cleared && !adversaries.is_empty() {
                record.disputed += 1;
                if met.is_disjoint(&adversaries) {
                    record.opponents.push(adversaries.clone());
                }
                met.extend(adversaries);
                record.open.extend(is_open.then_some(dispute));
            }
        }
        Ok(record)
    }

    /// An honest player meets many liars in time, but also concedes the matches that they lose.
    fn is_suspect(&self, credible_opponents: usize) -> bool {
        let evidence = self.disputed + credible_opponents * (CREDIBLE_WORD - 1);
        self.opponents.len() >= FEWEST_OPPONENTS
            && evidence >= LEAST_EVIDENCE
            && evidence > self.conceded * CREDIBLE_WORD
            && self.disputed * RAREST >= self.matches
    }
}

/// Reads each player's record at most once.
struct Records<'a> {
    store: &'a mut dyn Store,
    known: BTreeMap<PlayerId, Record>,
}

impl Records<'_> {
    fn of(&mut self, player: PlayerId) -> StoreResult<&mut Record> {
        Ok(match self.known.entry(player) {
            Slot::Occupied(known) => known.into_mut(),
            Slot::Vacant(unknown) => unknown.insert(Record::read(self.store, player)?),
        })
    }

    fn is_suspect(&mut self, player: PlayerId) -> StoreResult<bool> {
        let record = self.of(player)?;
        // Most records are clean whoever the opponents are, so theirs need not be read.
        if !record.is_suspect(record.opponents.len()) {
            return Ok(false);
        }
        let mut credible = 0;
        for opponents in record.opponents.clone() {
            for opponent in opponents {
                if self.of(opponent)?.conceded > 0 {
                    credible += 1;
                    break;
                }
            }
            if self.of(player)?.is_suspect(credible) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn disbelieved(&mut self, dispute: &Dispute) -> StoreResult<Vec<Seat>> {
        let mut disbelieved = Vec::new();
        for (seat, occupant) in Seat::all().zip(&dispute.result.players) {
            let adversaries: Vec<_> = dispute.adversaries(seat.index()).collect();
            if adversaries.is_empty() || !self.is_suspect(occupant.player)? {
                continue;
            }
            let own = self.of(occupant.player)?.opponents.len();
            let mut theirs = 0;
            for &adversary in &adversaries {
                theirs += self.of(adversary)?.opponents.len();
            }
            if own * adversaries.len() >= FAR_MORE * theirs {
                disbelieved.push(seat);
            }
        }
        Ok(disbelieved)
    }
}

/// Describes a player's record for an operator.
pub fn describe(store: &mut dyn Store, player: PlayerId) -> StoreResult<DisputeRecord> {
    let mut records = Records { store, known: BTreeMap::new() };
    let suspect = records.is_suspect(player)?;
    let record = records.of(player)?;
    Ok(DisputeRecord {
        matches: record.matches as u32,
        disputed: record.disputed as u32,
        different_opponents: record.opponents.len() as u32,
        conceded: record.conceded as u32,
        suspect,
    })
}

/// Returns these players' open disputes that can now be settled, with the seats to disbelieve.
pub fn review(
    store: &mut dyn Store,
    players: &[PlayerId],
) -> StoreResult<BTreeMap<MatchId, Vec<Seat>>> {
    let mut records = Records { store, known: BTreeMap::new() };
    let mut settled = BTreeMap::new();
    for &player in players {
        if !records.is_suspect(player)? {
            continue;
        }
        for mut dispute in std::mem::take(&mut records.of(player)?.open) {
            let disbelieved = records.disbelieved(&dispute)?;
            if !disbelieved.is_empty() && dispute.sheet.settle(&disbelieved).is_some() {
                settled.insert(dispute.result.id, disbelieved);
            }
        }
    }
    Ok(settled)
}
