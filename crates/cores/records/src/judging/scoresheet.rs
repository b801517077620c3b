//! The facts of a match that its result and its ratings follow from.

use muster_game::{Attendance, Player, Presence, Seat, Team};
use muster_model::{Departure, MatchReport, SeatSpec};
use muster_types::{Score, TicketId, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{MatchRecord, MatchTerms};

/// It is stored with a result that may yet be corrected, and so names no player.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scoresheet {
    pub terms: MatchTerms,
    /// Each team began with this many players, bots included.
    pub(super) team_sizes: Vec<usize>,
    pub(super) loading_slots: u32,
    pub(super) seats: Vec<Entry>,
    /// This holds each distinct report of the ranks.
    pub(super) reports: Vec<Vec<u32>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Entry {
    pub(super) team: Team,
    pub(super) party: TicketId,
    pub(super) is_substitute: bool,
    /// Their server failed them at some point.
    pub(super) was_stranded: bool,
    pub(super) conduct: Conduct,
    /// They were in play for less than half of the match.
    pub(super) was_brief: bool,
    /// A substitute missed this many percent of the match.
    #[serde(default)]
    pub(super) missed: u8,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(super) role: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) score: Option<Score>,
    /// This is the index of their report among the distinct ones.
    pub(super) report: Option<u16>,
    pub(super) is_disbelieved: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Conduct {
    Stayed,
    /// They left after this many slots of play, as far as that is known.
    Left(u32),
    NoShow,
    /// They had no fair part in the match, through no fault of their own.
    Absent,
}

impl Scoresheet {
    /// Records all that the leader itself knows of a match that ends now.
    pub fn new(record: &MatchRecord, now: Timestamp) -> Self {
        let MatchRecord { spec, terms, stranded, vacancies, .. } = record;
        let missed = |seat: Seat| {
            let vacancies = vacancies.as_ref()?;
            let late = vacancies.filled.get(&seat.0)?.since(vacancies.formed_at);
            Some(percent(
                late.as_millis() as u64,
                now.since(vacancies.formed_at).as_millis() as u64,
            ))
        };
        let entry = |(seat, occupant): (Seat, &SeatSpec)| Entry {
            team: occupant.team,
            party: occupant.ticket,
            is_substitute: occupant.backfilled,
            was_stranded: stranded.contains(&seat.0),
            conduct: match record.departure(occupant) {
                Some(Departure::Left) => Conduct::Left(0),
                Some(Departure::Lost) => Conduct::Absent,
                None => Conduct::Stayed,
            },
            was_brief: missed(seat) > Some(50),
            missed: missed(seat).unwrap_or(0),
            role: occupant.role.clone().unwrap_or_default(),
            score: None,
            report: None,
            is_disbelieved: false,
        };
        let size = |team: u16| {
            let founders = spec.seats.iter().filter(|seat| seat.team.0 == team && !seat.backfilled);
            founders.count() + spec.bots.get(usize::from(team)).map_or(0, |&bots| bots as usize)
        };
        Self {
            terms: terms.clone(),
            team_sizes: (0..spec.teams).map(size).collect(),
            loading_slots: spec.loading_slots,
            seats: Seat::all().zip(&spec.seats).map(entry).collect(),
            reports: Vec::new(),
        }
    }

    pub fn teams(&self) -> usize {
        self.team_sizes.len()
    }

    /// Counts the seats that the match began with.
    pub fn founders(&self) -> usize {
        self.seats.iter().filter(|entry| !entry.is_substitute).count()
    }

    pub fn is_no_show(&self, seat: Seat) -> bool {
        self.seats[seat.index()].conduct == Conduct::NoShow
    }

    /// Adds what the match's server saw.
    pub(super) fn fill_in(&mut self, report: &MatchReport) {
        let length = report.attendance.as_ref().map_or(0, |attendance| attendance.length());
        for (seat, entry) in Seat::all().zip(&mut self.seats) {
            entry.score = report.scores.get(&seat).copied();
            let attendance = report.attendance.as_deref();
            let seen = attendance.and_then(|all| Some((all, all.players.get(seat.index())?)));
            if seat.index() >= report.seats {
                entry.conduct = Conduct::Absent;
            } else if let Some((attendance, player)) = seen {
                entry.take_attendance(attendance, player, length, self.loading_slots);
            } else if report.absentees.contains(&seat) {
                entry.conduct = Conduct::Absent;
                entry.was_brief = true;
            } else if report.no_shows.contains(&seat) {
                entry.conduct = Conduct::NoShow;
                entry.was_brief = true;
            } else if report.leavers.contains(&seat) {
                entry.conduct = Conduct::Left(0);
            }
            if entry.is_substitute && entry.was_brief && entry.conduct == Conduct::Stayed {
                entry.conduct = Conduct::Absent;
            }
        }
        self.reports = report.attendance.clone().unwrap_or_default().reports;
    }

    pub(super) fn report_of(&self, entry: &Entry) -> Option<&[u32]> {
        self.reports.get(usize::from(entry.report?)).map(Vec::as_slice)
    }

    /// Says whether a player left with a report that an opponent made too. Play was over then, so one who
    /// stays behind and says otherwise has a dispute with them, and has not outlasted them.
    pub(super) fn left_seconded(&self, entry: &Entry) -> bool {
        let seconds = |other: &Entry| other.team != entry.team && other.report == entry.report;
        matches!(entry.conduct, Conduct::Left(_))
            && entry.report.is_some()
            && self.seats.iter().any(seconds)
    }
}

fn percent(part: u64, whole: u64) -> u8 {
    (100 * part).div_ceil(whole.max(1)).min(100) as u8
}

impl Entry {
    fn take_attendance(
        &mut self,
        attendance: &Attendance,
        player: &Player,
        length: u32,
        loading_slots: u32,
    ) {
        let has_reported = player.report.is_some();
        // One who goes after their report is waiting for the others, and not missing play.
        let until = player.gone_at.filter(|_| !has_reported).unwrap_or(length).min(length);
        let is_brief = |from: u32| until.saturating_sub(from) * 2 < length;
        self.was_brief = player.arrived_at.is_none_or(is_brief);
        self.report = player.report;
        if self.is_substitute {
            self.missed = percent(player.arrived_at.unwrap_or(length).into(), length.into());
        }

        let has_missed_it = match player.arrived_at {
            // A mode without any time for loading does not ask anyone to load.
            _ if loading_slots == 0 => false,
            None if player.presence == Presence::Left => true,
            None if attendance.was_left_alone(player.team) => false,
            None => !self.is_substitute || until.saturating_sub(player.seated_at) > loading_slots,
            Some(_) if self.is_substitute || player.gone_at.is_some() => false,
            // Opponents can make play as short as they like, so a moment's delay must not count.
            Some(from) => self.was_brief && from > loading_slots,
        };
        self.conduct = match player.presence {
            Presence::Absent if !has_reported => Conduct::Absent,
            Presence::Left if has_missed_it => Conduct::NoShow,
            Presence::Left if self.is_substitute && self.was_brief && until == length => {
                Conduct::Absent
            }
            Presence::Left | Presence::Finished => {
                Conduct::Left(player.gone_at.unwrap_or_default())
            }
            _ if has_missed_it && self.was_stranded => Conduct::Absent,
            _ if has_missed_it => Conduct::NoShow,
            _ => Conduct::Stayed,
        };
    }

    /// Says whether the player was there to agree with a result, so that their silence counts.
    pub(super) fn is_witness(&self) -> bool {
        self.conduct == Conduct::Stayed && (self.report.is_some() || !self.was_stranded)
    }
}
