use bytes::Bytes;
use muster_types::Slot;

use crate::{
    Action, Attendance, BadSnapshot, Ending, Event, Game, Judged, JudgedSlot, Phase, Player,
    Presence, Rejected, Seat, Setup, StateHash, Team, Verdict,
};

/// A game that gives no verdict is stopped this many slots past the time limit.
const OVERTIME_SLOTS: u32 = 200;

/// A match's state after some slot, for a client that joins there.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Snapshot {
    pub slot: Slot,
    /// This counts the slots of play so far, without loading.
    pub played: u32,
    /// This holds the team of each seat that exists by then.
    pub seats: Vec<Team>,
    pub game: Bytes,
    pub hash: StateHash,
}

/// All of a scene that has no verdict yet, for another mirror or a rollback to go on from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SavedScene {
    pub slot: Slot,
    pub attendance: Attendance,
    pub game: Bytes,
}

/// The course of one match on a mirror: loading, play and verdict.
///
/// It is a function of the slots that it is given. The start and the end of play follow from
/// events, so mirrors need no other agreement on them.
pub struct Scene {
    game: Box<dyn Game>,
    attendance: Attendance,
    teams: u16,
    /// Each team began with this many bots.
    bots: Vec<u32>,
    slot: Slot,
    loading_until: Slot,
    length: u32,
    verdict: Option<Verdict>,
}

impl Scene {
    /// Play starts once everyone has loaded, and after `loading_until` at the latest.
    pub(crate) fn new(game: Box<dyn Game>, setup: &Setup, loading_until: Slot) -> Self {
        let players = setup.seats.iter().map(|&team| Player::new(team, 0)).collect();
        Self {
            game,
            attendance: Attendance { players, host: setup.host, ..Attendance::default() },
            teams: setup.teams,
            bots: setup.bots.clone(),
            slot: Slot(0),
            loading_until,
            length: setup.length,
            verdict: None,
        }
    }

    /// The game must have been set up with the saved seats.
    pub(crate) fn restore(&mut self, saved: &SavedScene) -> Result<(), BadSnapshot> {
        self.game.restore(&saved.game)?;
        self.slot = saved.slot;
        self.attendance.clone_from(&saved.attendance);
        Ok(())
    }

    #[doc(hidden)]
    pub fn save(&self) -> SavedScene {
        let game = self.game.snapshot().into();
        SavedScene { slot: self.slot, attendance: self.attendance.clone(), game }
    }

    /// Runs the next slot. Repeated events, and those of seats that are empty, are dropped.
    pub fn step(&mut self, events: impl IntoIterator<Item = Event>) -> JudgedSlot {
        self.slot = self.slot.next();
        let loading = self.attendance.played == 0
            && self.slot <= self.loading_until
            && self.players().any(|player| player.presence == Presence::Loading);
        let mut events =
            Vec::from_iter(events.into_iter().filter_map(|event| self.judge(event, loading)));
        if self.player(self.host()).is_some_and(|host| host.presence.is_gone()) {
            let successor = self.successors().next();
            let event = successor.map(|seat| Event { seat, action: Action::BecameHost });
            events.extend(event.and_then(|event| self.judge(event, loading)));
        }
        let phase = if loading { Phase::Loading } else { self.advance() };
        JudgedSlot { slot: self.slot, phase, events, hash: self.game.hash() }
    }

    fn judge(&mut self, mut event: Event, loading: bool) -> Option<Judged> {
        let seat = event.seat;
        if let Action::Joined { seats } = &event.action {
            self.add_seats(seats)?;
        }
        let played = self.attendance.played;
        let mut player = *self.player(seat)?;
        let outcome = match &mut event.action {
            Action::Joined { .. } => Ok(()),
            Action::ReplacedBot if player.replaces_bot => return None,
            Action::ReplacedBot => {
                player.replaces_bot = true;
                self.game.replace_bot(seat);
                Ok(())
            }
            _ if player.presence.is_gone() => return None,
            Action::Loaded if player.presence != Presence::Loading => return None,
            Action::Input { sequence, .. } if *sequence <= player.last_sequence => return None,
            Action::BecameHost if seat == self.host() || !self.is_opaque() => return None,
            Action::BecameHost => {
                self.attendance.host = seat;
                Ok(())
            }
            Action::Loaded => {
                player.arrive(played);
                Ok(())
            }
            Action::Input { sequence, payload } => {
                player.last_sequence = *sequence;
                let outcome = if loading { Err(Rejected) } else { self.game.input(seat, payload) };
                // The sender needs only the number, and the others should not see the bytes.
                outcome.inspect(|()| player.arrive(played)).inspect_err(|Rejected| payload.clear())
            }
            Action::Report { .. } if loading => Err(Rejected),
            Action::Report { ranks } => self.game.report(seat, ranks).inspect(|()| {
                player.arrive(played);
                player.presence = Presence::Reported;
                player.reported_at.get_or_insert(played);
                // A game may take several reports, but only the first is held against its sender.
                let ranks = Verdict::reported(ranks).ranks;
                player.report.get_or_insert_with(|| self.attendance.file(ranks));
            }),
            gone @ (Action::Left | Action::Absent) => {
                player.presence = match (player.presence, gone) {
                    (_, Action::Absent) => Presence::Absent,
                    (Presence::Reported, _) => Presence::Finished,
                    _ => Presence::Left,
                };
                player.gone_at = Some(played);
                self.game.leave(seat);
                Ok(())
            }
        };
        self.attendance.players[seat.index()] = player;
        Some(Judged { event, accepted: outcome.is_ok() })
    }

    fn add_seats(&mut self, seats: &[Team]) -> Option<()> {
        let is_news = seats.len() > self.seats();
        (is_news && seats.iter().all(|team| team.0 < self.teams)).then_some(())?;
        for &team in seats.iter().skip(self.seats()) {
            self.attendance.players.push(Player::new(team, self.attendance.played));
            self.game.join(team);
        }
        Some(())
    }

    fn advance(&mut self) -> Phase {
        self.game.advance();
        self.attendance.played += 1;
        self.verdict = self.walkover().or_else(|| self.game.verdict()).or_else(|| self.cut_short());
        if self.verdict.is_some() { Phase::Final } else { Phase::Playing }
    }

    /// Returns a verdict if those who left, or never loaded, have left nobody to play against.
    fn walkover(&self) -> Option<Verdict> {
        // A mode without any time for loading sets no deadline.
        let is_past_loading = self.slot > self.loading_until && self.loading_until > Slot(0);
        let is_out = |player: &Player| match player.presence {
            Presence::Loading => {
                is_past_loading
                    && player.seated_at == 0
                    && !self.attendance.was_left_alone(player.team)
            }
            Presence::Left => true,
            Presence::Absent => player.report.is_none(),
            Presence::Loaded | Presence::Reported | Presence::Finished => false,
        };
        let mut remaining = self.teams_with(|player| !is_out(player));
        // Bots play on for their team, for as long as they have anyone to play with or against.
        if remaining.contains(&true) {
            for (team, remains) in (0..).map(Team).zip(&mut remaining) {
                *remains |= self.has_bots(team);
            }
        }
        let opponents = || self.players().filter(|player| !remaining[player.team.index()]);
        let count = remaining.iter().filter(|&&remains| remains).count();
        if count > 1 || opponents().next().is_none() {
            return None;
        }
        let has_stayed = self.players().any(|player| !is_out(player) && !player.presence.is_gone());
        Some(if count == 0 || opponents().all(|player| player.presence == Presence::Absent) {
            Verdict::unranked(Ending::Abandoned)
        } else if has_stayed {
            Verdict::by_score(Ending::Forfeit, &remaining)
        } else {
            // The last team's players reported and left, and nobody has confirmed their report.
            Verdict::unranked(Ending::Disputed)
        })
    }

    /// Returns the verdict of a game that overruns, or that waits only for reports which will not come.
    fn cut_short(&self) -> Option<Verdict> {
        if self.attendance.played > self.length.saturating_add(OVERTIME_SLOTS) {
            return Some(Verdict::unranked(Ending::Aborted));
        }
        if !self.is_opaque() || self.players().any(|player| player.presence == Presence::Loaded) {
            return None;
        }
        let heard = self.teams_with(|player| player.report.is_some());
        let awaits_no_show = self.players().any(|player| player.presence == Presence::Loading);
        (awaits_no_show && heard.iter().filter(|&&is_heard| is_heard).count() > 1)
            .then(|| Verdict::unranked(Ending::Disputed))
    }

    fn has_bots(&self, team: Team) -> bool {
        let founded_with = self.bots.get(team.index()).copied().unwrap_or_default() as usize;
        let replaced = || self.players().filter(|own| own.team == team && own.replaces_bot).count();
        founded_with > 0 && founded_with > replaced()
    }

    /// Returns the seat that is host, in a game whose state is on the clients.
    pub fn host(&self) -> Seat {
        self.attendance.host
    }

    /// Yields the seats that could take over from the host, in turn, those that have loaded first.
    #[doc(hidden)]
    pub fn successors(&self) -> impl Iterator<Item = Seat> {
        let after = self.host().index() + 1;
        let in_turn = (after..self.seats()).chain(0..after - 1).map(|seat| Seat(seat as u16));
        let with = move |presences: &'static [Presence]| {
            let has_it = move |&seat: &Seat| {
                self.player(seat).is_some_and(|own| presences.contains(&own.presence))
            };
            in_turn.clone().filter(has_it)
        };
        with(&[Presence::Loaded, Presence::Reported]).chain(with(&[Presence::Loading]))
    }

    fn players(&self) -> impl Iterator<Item = &Player> {
        self.attendance.players.iter()
    }

    /// Says for each team whether it has such a player.
    fn teams_with(&self, condition: impl Fn(&Player) -> bool) -> Vec<bool> {
        let mut teams = vec![false; self.teams.into()];
        for player in self.players().filter(|player| condition(player)) {
            teams[player.team.index()] = true;
        }
        teams
    }

    /// Returns the verdict from the [`Phase::Final`] slot on. No slot should follow that one.
    pub fn verdict(&self) -> Option<&Verdict> {
        self.verdict.as_ref()
    }

    /// Returns the last slot that was run.
    pub fn slot(&self) -> Slot {
        self.slot
    }

    #[doc(hidden)]
    pub fn player(&self, seat: Seat) -> Option<&Player> {
        self.attendance.players.get(seat.index())
    }

    #[doc(hidden)]
    pub fn attendance(&self) -> &Attendance {
        &self.attendance
    }

    /// See [`Game::is_opaque`].
    #[doc(hidden)]
    pub fn is_opaque(&self) -> bool {
        self.game.is_opaque()
    }

    pub fn seats(&self) -> usize {
        self.attendance.players.len()
    }

    pub fn statistics(&self) -> Vec<u8> {
        self.game.statistics()
    }

    pub fn score(&self, seat: Seat) -> Option<f64> {
        self.game.score(seat)
    }

    pub fn leavers(&self) -> Vec<Seat> {
        self.seats_where(Presence::Left)
    }

    pub fn absentees(&self) -> Vec<Seat> {
        self.seats_where(Presence::Absent)
    }

    fn seats_where(&self, presence: Presence) -> Vec<Seat> {
        let seats = Seat::all().zip(self.players());
        seats.filter(|(_, player)| player.presence == presence).map(|(seat, _)| seat).collect()
    }

    pub fn snapshot(&self) -> Snapshot {
        self.snapshot_with(self.game.snapshot(), self.game.hash())
    }

    /// Returns a snapshot with the game's [view](Game::view) for a seat, or for a [spectator](Seat::SPECTATOR),
    /// if it has one.
    pub fn view(&self, seat: Seat) -> Option<Snapshot> {
        let view = match seat {
            // The whole state would show a spectator what the game hides from its players.
            Seat::SPECTATOR => {
                self.game.spectator_view().or_else(|| self.game.view(Seat(0)).map(|_| Vec::new()))
            }
            seat => self.game.view(seat),
        };
        Some(self.snapshot_with(view?, StateHash::WITHHELD))
    }

    fn snapshot_with(&self, game: Vec<u8>, hash: StateHash) -> Snapshot {
        let seats = self.players().map(|player| player.team).collect();
        Snapshot { slot: self.slot, played: self.attendance.played, seats, game: game.into(), hash }
    }
}

#[cfg(test)]
mod tests;
