//! The calls that a studio's backend and its dedicated servers make on a matchmaker.

use std::time::Duration;

use muster_messages::v1;
use muster_model::{PropertyMap, Refusal, Reply};
use muster_types::{MatchId, Slot, Time};

use crate::backend::{
    Access, AccountChange, CheckAnswer, FeedView, Import, MatchRequest, MatchState, MatchView,
    PlayerRef, PlayerView, Report, ResultView, TicketRequest, TicketView, Watched,
};
use crate::leader::Leader;
use crate::matchmaker::Matchmaker;

impl Matchmaker {
    /// Each ticket is taken or refused by itself. An unreadable one keeps its refusal.
    pub fn create_tickets(
        &mut self,
        now: Time,
        requests: Vec<Result<TicketRequest, Refusal>>,
        reply: Reply<Vec<Result<TicketView, Refusal>>>,
    ) {
        self.lead(now, reply, |leader, reply| leader.create_tickets(requests, reply));
    }

    pub fn create_match(
        &mut self,
        now: Time,
        request: MatchRequest,
        reply: Reply<Vec<TicketView>>,
    ) {
        self.lead(now, reply, |leader, reply| leader.create_match(request, reply));
    }

    pub fn ticket(&mut self, now: Time, name: &str, reply: Reply<TicketView>) {
        self.serve(now, reply, |leader| leader.on_ticket(now, name, |_, _| Ok(())));
    }

    pub fn cancel_ticket(&mut self, now: Time, name: &str, reply: Reply<TicketView>) {
        self.serve(now, reply, |leader| leader.on_ticket(now, name, Leader::cancel_ticket));
    }

    pub fn answer_ready_check(
        &mut self,
        now: Time,
        name: &str,
        answer: &CheckAnswer,
        reply: Reply<TicketView>,
    ) {
        let act = |leader: &mut Leader, id| leader.answer_for(now, id, answer);
        self.serve(now, reply, |leader| leader.on_ticket(now, name, act));
    }

    /// Answers once one of the tickets has changed since the revision `seen`, or with none after a
    /// while. A caller who keeps asking keeps the tickets from expiring.
    pub fn watch_tickets(&mut self, now: Time, names: &[String], seen: u64, reply: Reply<Watched>) {
        self.lead(now, reply, |leader, reply| leader.watch(now, names, seen, reply));
    }

    /// Answers once there are entries after a position, or with none after a while.
    pub fn read_feed(&mut self, now: Time, after: u64, reply: Reply<FeedView>) {
        self.lead(now, reply, |leader, reply| leader.read_feed(after, reply));
    }

    pub fn get_match(&mut self, now: Time, access: &Access, id: MatchId, reply: Reply<MatchState>) {
        self.lead_match(now, (access, id), reply, |leader, reply| leader.get_match(id, reply));
    }

    /// Stores the first report of a match, and answers every report with what was stored.
    pub fn report_result(
        &mut self,
        now: Time,
        access: &Access,
        report: Report,
        reply: Reply<ResultView>,
    ) {
        self.lead_match(now, (access, report.id), reply, |leader, reply| {
            leader.report_result(now, report, reply)
        });
    }

    pub fn player(&mut self, now: Time, player: PlayerRef, reply: Reply<PlayerView>) {
        self.lead(now, reply, |leader, reply| leader.get_player(player, reply));
    }

    /// Without a text, the player has no name, and may choose one.
    pub fn fix_display_name(
        &mut self,
        now: Time,
        player: PlayerRef,
        text: Option<String>,
        reply: Reply<()>,
    ) {
        self.lead(now, reply, |leader, reply| leader.fix_display_name(player, text, reply));
    }

    pub fn import_ratings(&mut self, now: Time, imports: Vec<Import>, reply: Reply<usize>) {
        self.lead(now, reply, |leader, reply| leader.import_ratings(imports, reply));
    }

    pub fn recover_account(
        &mut self,
        now: Time,
        player: PlayerRef,
        recovery: impl AccountChange,
        reply: Reply<()>,
    ) {
        self.lead(now, reply, |leader, reply| leader.recover_account(player, recovery, reply));
    }

    pub fn delete_account(&mut self, now: Time, player: PlayerRef, reply: Reply<()>) {
        self.lead(now, reply, |leader, reply| leader.delete_account(player, reply));
    }

    /// Gives the length of the new lease, and the match as it is now.
    pub fn renew_lease(
        &mut self,
        now: Time,
        access: &Access,
        id: MatchId,
        reply: Reply<(Duration, MatchView)>,
    ) {
        self.serve(now, reply, |leader| {
            leader.authorize(access, id).and_then(|()| leader.renew_lease(now, id))
        });
    }

    pub fn report_leaver(
        &mut self,
        now: Time,
        access: &Access,
        id: MatchId,
        player: &PlayerRef,
        reply: Reply<()>,
    ) {
        self.serve(now, reply, |leader| {
            leader.authorize(access, id).and_then(|()| leader.report_leaver(now, id, player))
        });
    }

    /// Opens the places of the leavers so far, or closes them. Gives how many are open.
    pub fn set_backfill(
        &mut self,
        now: Time,
        access: &Access,
        id: MatchId,
        wanted: bool,
        reply: Reply<usize>,
    ) {
        self.serve(now, reply, |leader| {
            leader.authorize(access, id).and_then(|()| leader.set_backfill(now, id, wanted))
        });
    }

    pub fn set_properties(
        &mut self,
        now: Time,
        access: &Access,
        id: MatchId,
        changes: &PropertyMap,
        reply: Reply<()>,
    ) {
        self.serve(now, reply, |leader| {
            leader.authorize(access, id).and_then(|()| leader.set_properties(id, changes))
        });
    }

    /// Gives the spectator's token, if the match is a dedicated one.
    pub fn add_spectator(
        &mut self,
        now: Time,
        access: &Access,
        id: MatchId,
        player: PlayerRef,
        reply: Reply<Option<String>>,
    ) {
        self.lead_match(now, (access, id), reply, |leader, reply| {
            leader.add_spectator(id, player, reply)
        });
    }

    pub fn read_log(
        &mut self,
        now: Time,
        access: &Access,
        id: MatchId,
        from: Slot,
        reply: Reply<v1::LogPage>,
    ) {
        self.lead_match(now, (access, id), reply, |leader, reply| leader.read_log(id, from, reply));
    }

    /// Hands the leader a request about a match, if the caller may make it.
    fn lead_match<T: Send + 'static>(
        &mut self,
        now: Time,
        (access, id): (&Access, MatchId),
        reply: Reply<T>,
        act: impl FnOnce(&mut Leader, Reply<T>),
    ) {
        self.lead(now, reply, |leader, reply| match leader.authorize(access, id) {
            Ok(()) => act(leader, reply),
            Err(refusal) => leader.answer(reply, Err(refusal)),
        });
    }
}
