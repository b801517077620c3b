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
            attendance: Attendance { players, ..Attendance::default() },
            teams: setup.teams,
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
        let events = events.into_iter().filter_map(|event| self.judge(event, loading)).collect();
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
            _ if player.presence.is_gone() => return None,
            Action::Loaded if player.presence != Presence::Loading => return None,
            Action::Input { sequence, .. } if *sequence <= player.last_sequence => return None,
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
        let remaining = self.teams_with(|player| !is_out(player));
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

    /// Returns a snapshot with the game's [view](Game::view) for a seat, if it has one.
    pub fn view(&self, seat: Seat) -> Option<Snapshot> {
        Some(self.snapshot_with(self.game.view(seat)?, StateHash::WITHHELD))
    }

    fn snapshot_with(&self, game: Vec<u8>, hash: StateHash) -> Snapshot {
        let seats = self.players().map(|player| player.team).collect();
        Snapshot { slot: self.slot, played: self.attendance.played, seats, game: game.into(), hash }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Passthrough, Replica};

    fn setup() -> Setup {
        Setup { seats: vec![Team(0), Team(1)], teams: 2, seed: 0, length: 100 }
    }

    fn scene() -> Scene {
        Scene::new(Box::new(Passthrough::new(&setup())), &setup(), Slot(3))
    }

    fn started() -> Scene {
        let mut scene = scene();
        scene.step([by(0, Action::Loaded), by(1, Action::Loaded)]);
        scene
    }

    fn by(seat: u16, action: Action) -> Event {
        Event { seat: Seat(seat), action }
    }

    fn input(seat: u16, sequence: u32) -> Event {
        by(seat, Action::Input { sequence, payload: Bytes::from_static(b"x") })
    }

    #[test]
    fn play_starts_when_all_have_loaded() {
        assert_eq!(started().step([]).phase, Phase::Playing);
    }

    #[test]
    fn play_starts_at_the_deadline_without_a_slow_loader() {
        let setup = Setup { seats: vec![Team(0), Team(1), Team(1)], ..setup() };
        let mut scene = Scene::new(Box::new(Passthrough::new(&setup)), &setup, Slot(3));
        let phases =
            [(); 4].map(|()| scene.step([0, 1].map(|seat| by(seat, Action::Loaded))).phase);
        assert_eq!(phases, [Phase::Loading, Phase::Loading, Phase::Loading, Phase::Playing]);
    }

    #[test]
    fn a_match_ends_at_the_deadline_when_a_whole_team_is_missing() {
        let mut scene = scene();
        let phases = [(); 4].map(|()| scene.step([by(0, Action::Loaded)]).phase);
        assert_eq!(phases, [Phase::Loading, Phase::Loading, Phase::Loading, Phase::Final]);
        assert_eq!(scene.verdict(), Some(&Verdict { ending: Ending::Forfeit, ranks: vec![1, 2] }));
    }

    #[test]
    fn one_whose_opponent_left_while_loading_wins_without_loading() {
        let mut scene = scene();
        while scene.step([by(0, Action::Left)]).phase != Phase::Final {}
        assert_eq!(scene.verdict(), Some(&Verdict { ending: Ending::Forfeit, ranks: vec![2, 1] }));
    }

    #[test]
    fn an_input_while_loading_is_rejected_and_its_bytes_go_no_further() {
        let emptied = by(0, Action::Input { sequence: 1, payload: Bytes::new() });
        assert_eq!(
            scene().step([input(0, 1)]).events,
            [Judged { event: emptied, accepted: false }]
        );
    }

    #[test]
    fn a_repeated_input_and_an_unknown_seat_are_dropped() {
        let slot = started().step([input(0, 1), input(0, 1), input(7, 1), input(1, 1)]);
        let events: Vec<_> = slot.events.into_iter().map(|judged| judged.event).collect();
        assert_eq!(events, [input(0, 1), input(1, 1)]);
    }

    #[test]
    fn the_last_team_present_wins_by_forfeit() {
        let mut scene = started();
        assert_eq!(scene.step([by(0, Action::Left)]).phase, Phase::Final);
        assert_eq!(scene.verdict(), Some(&Verdict { ending: Ending::Forfeit, ranks: vec![2, 1] }));
        assert_eq!(scene.leavers(), [Seat(0)]);
    }

    #[test]
    fn one_who_reports_and_then_goes_wins_nothing_by_it() {
        for opponent_leaves in [false, true] {
            let mut scene = started();
            scene.step([by(0, Action::Report { ranks: vec![0, 7] }), by(0, Action::Left)]);
            while scene.step(opponent_leaves.then(|| by(1, Action::Left))).phase != Phase::Final {}
            assert_eq!(scene.verdict(), Some(&Verdict::unranked(Ending::Disputed)));
            assert_eq!(scene.attendance().reports, [[1, 2]]);
        }
    }

    #[test]
    fn a_match_that_everyone_leaves_is_unranked() {
        let mut scene = started();
        scene.step([by(0, Action::Left), by(1, Action::Left)]);
        assert_eq!(scene.verdict(), Some(&Verdict::unranked(Ending::Abandoned)));
    }

    #[test]
    fn newcomers_join_in_any_order_and_play_does_not_wait_for_them() {
        let mut scene = started();
        scene.step([]);
        let joined =
            |seats: &[u16]| Action::Joined { seats: seats.iter().copied().map(Team).collect() };
        scene.step([by(3, joined(&[0, 1, 0, 1])), by(2, joined(&[0, 1, 0])), by(0, Action::Left)]);
        let slot = scene.step([input(2, 1)]);
        assert_eq!((scene.seats(), slot.phase, slot.events[0].accepted), (4, Phase::Playing, true));
    }

    #[test]
    fn a_replica_follows_from_a_snapshot_and_notices_a_missed_slot() {
        let mut scene = started();
        scene.step([input(0, 1)]);
        let game = Box::new(Passthrough::new(&setup()));
        let mut replica = Replica::new(game, &scene.snapshot()).unwrap();
        let slot = scene.step([input(1, 1)]);
        assert_eq!(replica.follow(&slot), slot.hash);
        scene.step([input(1, 2)]);
        let slot = scene.step([input(0, 2)]);
        assert_ne!(replica.follow(&slot), slot.hash);
    }
}
