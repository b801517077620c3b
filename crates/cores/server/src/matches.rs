//! The matches on this server, from the leader's order until their results are stored.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use muster_game::Seat;
use muster_mirror::MirrorId;
use muster_model::calls::{Call, Notice};
use muster_model::{
    MatchReport, MatchResult, MatchSpec, MirrorNews, Refusal, SearchView, SeatSpec, SessionEvent,
    SessionId, Then,
};
use muster_types::{MatchId, PlayerId, Time};

use crate::hosted::{HostedMatch, MirrorStatus, Roster};
use crate::session::{Playing, Stage};
use crate::{Effect, GameServer};

/// This many ended matches are remembered, so that a repeated delivery does not start one again.
const ENDED_KEPT: usize = 1024;

#[derive(Default)]
pub(super) struct Matches {
    /// A player is in one match until its result is stored, so the capacity bounds these.
    hosted: BTreeMap<MatchId, Hosted>,
    ended: VecDeque<MatchId>,
}

struct Hosted {
    spec: Arc<MatchSpec>,
    /// This server is, or last was, this mirror. One that is removed reports the match as aborted,
    /// which the leader refuses until it has a result to answer with.
    mirror: MirrorId,
    course: Course,
}

enum Course {
    Running,
    Unreported(Box<MatchReport>),
    Reporting,
}

impl Hosted {
    fn is_removed(&self) -> bool {
        !self.spec.mirrors.is_live(self.mirror)
    }
}

impl Matches {
    pub(super) fn len(&self) -> usize {
        self.hosted.len()
    }

    pub(super) fn running(&self) -> usize {
        self.hosted.values().filter(|hosted| matches!(hosted.course, Course::Running)).count()
    }

    /// Counts the matches whose end this server has yet to report to the leader.
    pub(super) fn unfinished(&self) -> usize {
        self.hosted.values().filter(|hosted| !hosted.is_removed()).count()
    }

    pub(super) fn awaits_result(&self, id: MatchId) -> bool {
        self.hosted
            .get(&id)
            .is_some_and(|hosted| !hosted.is_removed() && !matches!(hosted.course, Course::Running))
    }

    /// Returns the matches that go on without this server, though it may still have players of theirs.
    pub(super) fn removed_from(&self) -> impl Iterator<Item = &Arc<MatchSpec>> {
        self.hosted.values().filter(|hosted| hosted.is_removed()).map(|hosted| &hosted.spec)
    }
}

impl GameServer {
    /// Starts a match, or takes up what is new in its seats and mirrors.
    pub(super) fn host(&mut self, now: Time, spec: Arc<MatchSpec>) {
        let (id, known) = (spec.id, self.matches.hosted.get(&spec.id));
        let is_new = known.is_none_or(|known| known.spec.revision < spec.revision);
        let Some(mirror) = spec.mirrors.last_of(&self.me).filter(|_| is_new) else { return };
        let stays =
            spec.mirrors.is_live(mirror) && known.is_some_and(|known| known.mirror == mirror);
        let runs = known.is_some_and(|known| matches!(known.course, Course::Running));
        if self.matches.ended.contains(&id) || stays && !runs {
            return;
        }
        if runs && !stays {
            self.effects.push_back(Effect::Dismiss(id));
        }
        let known_seats = known.map_or(0, |known| known.spec.seats.len());
        let course = Course::Running;
        self.matches.hosted.insert(id, Hosted { spec: spec.clone(), mirror, course });
        // The match must be running before its players hear of it.
        let place = self.effects.len();
        let roster = self.seat_players(&spec, known_seats);
        if stays {
            return self.effects.insert(place, Effect::Revise(id, roster));
        }
        if spec.mirrors.is_live(mirror) {
            tracing::info!(r#match = %id, server = %self.me.name, "hosting a match");
            match HostedMatch::new(now, roster, mirror, &self.games, self.settings.play) {
                Ok(hosted) => return self.effects.insert(place, Effect::Host(hosted.into())),
                Err(cause) => tracing::error!(r#match = %id, %cause, "cannot host a match"),
            }
        }
        self.conclude(MatchReport::aborted(id));
    }

    /// Tells this server's players of a roster, of which the first `known` seats are not new, and
    /// plans the moves that it asks for.
    fn seat_players(&mut self, spec: &Arc<MatchSpec>, known: usize) -> Roster {
        let mut roster =
            Roster { spec: spec.clone(), present: BTreeMap::new(), absent: Vec::new() };
        for (seat, occupant) in spec.seats_on(&self.me.name.clone()) {
            let seated = |stage: &Stage| matches!(stage, Stage::Admitted | Stage::Moved { .. });
            let Some(session) =
                self.session(occupant.session()).ok().filter(|session| seated(&session.stage))
            else {
                let never_heard = seat.index() >= known && !occupant.whereabouts.displaced;
                roster.absent.extend(never_heard.then_some(seat));
                continue;
            };
            roster.present.insert(seat, session.terms.demand);
            let other = session.playing.take_if(|before| before.spec.id != spec.id);
            match session.playing.replace(Playing { spec: spec.clone(), seat }) {
                None => {
                    session.view.get_or_insert_default().search = SearchView::Idle;
                    // A match that the leader gave up as lost may still be running here.
                    self.effects.extend(other.map(|left| Effect::Vacate(left.spec.id, left.seat)));
                    self.emit(occupant.player, SessionEvent::MatchFound(spec.clone()));
                }
                Some(before)
                    if before.spec.seats.len() < spec.seats.len()
                        || before.spec.properties != spec.properties =>
                {
                    self.emit(occupant.player, SessionEvent::MatchChanged(spec.clone()));
                }
                Some(_) => {}
            }
            self.follow_placement(occupant);
        }
        roster
    }

    /// A player has left a match, but not the server. The matchmaker may fill their place.
    pub fn give_up_seat(&mut self, id: MatchId, seat: Seat) {
        let occupant =
            self.matches.hosted.get(&id).and_then(|hosted| hosted.spec.seats.get(seat.index()));
        if let Some(session) = occupant.map(SeatSpec::session) {
            self.notify(Notice::LeftMatch(session, id));
        }
    }

    /// Returns the seat that this session plays from in a match. It can send as no other.
    pub fn seat(&mut self, id: SessionId, match_id: MatchId) -> Result<Seat, Refusal> {
        let playing =
            self.session(id)?.playing.as_ref().filter(|playing| playing.spec.id == match_id);
        let seat = playing.ok_or_else(|| Refusal::no_such("match"))?.seat;
        let is_gone = |spec: &MatchSpec| spec.seats[seat.index()].whereabouts.gone.is_some();
        match self.matches.hosted.get(&match_id) {
            Some(hosted) if !hosted.is_removed() => Ok(seat),
            Some(hosted) if is_gone(&hosted.spec) => Err(Refusal::no_such("match")),
            _ => Err(Refusal::unavailable("the match goes on at another server")),
        }
    }

    /// Takes a hosted match's status, and passes on what the leader should know.
    pub fn take_mirror_status(
        &mut self,
        MirrorStatus { id, mirror, delay, news, counters }: MirrorStatus,
    ) {
        self.counters.play += counters;
        let draining = self.is_draining().then_some(MirrorNews::Draining { delay });
        for news in news.into_iter().chain(draining) {
            self.notify(Notice::Mirror(id, mirror, news));
        }
    }

    /// The leader has stored a result for this match.
    pub(super) fn wind_up(&mut self, id: MatchId) {
        if self
            .matches
            .hosted
            .get(&id)
            .is_some_and(|hosted| matches!(hosted.course, Course::Running))
        {
            self.effects.push_back(Effect::WindUp(id));
        }
    }

    /// Takes a hosted match's report, and sends it to the leader until a result is stored.
    pub fn conclude(&mut self, report: MatchReport) {
        if let Some(hosted) = self.matches.hosted.get_mut(&report.id)
            && report.mirror.is_none_or(|mirror| mirror == hosted.mirror)
        {
            let report = MatchReport { mirror: Some(hosted.mirror), ..report };
            hosted.course = Course::Unreported(report.clone().into());
            self.keep(&report);
            self.send_results();
        }
    }

    pub(super) fn send_results(&mut self) {
        let awaited = |spec: &MatchSpec| {
            let waits = |seat: &SeatSpec| {
                let session =
                    self.sessions.get(&seat.player).filter(|session| session.is_admitted());
                session.is_some_and(|session| session.plays_in(spec.id))
            };
            spec.seats.iter().any(waits)
        };
        self.matches.hosted.retain(|_, hosted| !hosted.is_removed() || awaited(&hosted.spec));
        self.send_logs();
        let Ok(leader) = self.leader() else { return };
        for hosted in self.matches.hosted.values_mut() {
            let Course::Unreported(report) = &hosted.course else { continue };
            // The leader takes no more of a log once its match has a result.
            if self.logs.has_parts_of(report.id) {
                continue;
            }
            let report = report.clone();
            hosted.course = Course::Reporting;
            let kept = report.clone();
            let then =
                Then::new(|server: &mut Self, now, outcome| server.concluded(now, kept, outcome));
            self.effects.push_back(Effect::Call(Call::Conclude(leader.clone(), report, then)));
        }
    }

    fn concluded(
        &mut self,
        now: Time,
        report: Box<MatchReport>,
        outcome: Result<Arc<MatchResult>, Refusal>,
    ) {
        let hosted = self.matches.hosted.get_mut(&report.id);
        let Some(hosted) = hosted.filter(|hosted| Some(hosted.mirror) == report.mirror) else {
            return;
        };
        match outcome {
            Ok(result) => self.announce(now, report.id, Some(result)),
            Err(Refusal::NotFound(_)) => self.announce(now, report.id, None),
            Err(_) => hosted.course = Course::Unreported(report),
        }
    }

    /// Frees the players of a match that has its result, or that the store has never heard of.
    fn announce(&mut self, now: Time, id: MatchId, result: Option<Arc<MatchResult>>) {
        let Some(Hosted { spec, .. }) = self.matches.hosted.remove(&id) else { return };
        if self.matches.ended.len() == ENDED_KEPT {
            self.matches.ended.pop_front();
        }
        self.matches.ended.push_back(id);
        let result = result.unwrap_or_else(|| MatchResult::aborted(&spec).into());
        for (_, occupant) in spec.seats_on(&self.me.name.clone()) {
            if self.session(occupant.session()).is_ok() {
                self.tell_result(now, occupant.player, result.clone());
            }
        }
    }

    pub(super) fn tell_result(&mut self, now: Time, player: PlayerId, result: Arc<MatchResult>) {
        let Some(session) = self.sessions.get_mut(&player) else { return };
        session.idleness.interrupt(now);
        // The leader frees players before every mirror knows, so they may be in a new match.
        session.playing.take_if(|playing| playing.spec.id == result.id);
        if session.last_result.replace(result.id) != Some(result.id) {
            self.emit(player, SessionEvent::MatchEnded(result));
        }
    }
}
