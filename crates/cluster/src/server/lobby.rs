//! Passing commands to the matchmaker, and its news to the players.

use std::collections::VecDeque;

use muster_types::Time;

use super::{Effect, GameServer, SessionEvent};
use crate::calls::{Call, Delivery, PlayerCommand, Withdrawal};
use crate::model::{Command, CommandOutcome, SearchView, SessionId, View};
use crate::{Refusal, Reply, Then};

/// Past this the oldest is dropped. The matchmaker still learns of it when it next has news for
/// that session.
const MAX_WITHDRAWALS: usize = 65_536;
const WITHDRAWALS_PER_CALL: usize = 4096;

/// Departures that the matchmaker has yet to hear of.
#[derive(Default)]
pub(super) struct Withdrawals {
    waiting: VecDeque<Withdrawal>,
    in_flight: bool,
}

impl Withdrawals {
    fn push(&mut self, withdrawal: Withdrawal) {
        if self.waiting.len() == MAX_WITHDRAWALS {
            self.waiting.pop_front();
        }
        self.waiting.push_back(withdrawal);
    }
}

impl GameServer {
    pub fn command(
        &mut self,
        now: Time,
        id: SessionId,
        command: Command,
        reply: Reply<CommandOutcome>,
    ) {
        let allowed = command.check_bounds().and_then(|()| self.enter_lobby(now, id));
        let leader = match allowed.and_then(|()| self.leader()) {
            Ok(leader) => leader,
            Err(refusal) => {
                return self.effects.push_back(Effect::Answer(reply.with(Err(refusal))));
            }
        };
        let then = Then::new(move |server: &mut Self, now, outcome| {
            if outcome == Err(Refusal::Superseded) {
                server.release(now, id);
            } else if server.session(id).is_err() {
                // The withdrawal may have overtaken the command.
                server.withdraw(Withdrawal { session: id, only_from: None });
            }
            server.effects.push_back(Effect::Answer(reply.with(outcome)));
        });
        let command = PlayerCommand { origin: self.me.clone(), session: id, command };
        self.call(Call::Command(leader, command, then));
    }

    fn enter_lobby(&mut self, now: Time, id: SessionId) -> Result<(), Refusal> {
        self.heartbeat(now, id)?;
        let session = self.session(id)?;
        if !session.is_admitted() {
            return Err(Refusal::NotAdmitted);
        }
        session.view.get_or_insert_default();
        Ok(())
    }

    /// Takes the leader's news, and gives back the sessions in it that are not here.
    pub fn deliver(&mut self, now: Time, delivery: Delivery) -> Result<Vec<SessionId>, Refusal> {
        let Delivery { epoch, number, incarnation, mut views, matches } = delivery;
        if incarnation != self.me.incarnation {
            return Err(Refusal::unavailable("the game server has restarted"));
        }
        if (epoch, number) <= self.last_delivery {
            return Err(Refusal::unavailable("the game server has had newer news"));
        }
        self.last_delivery = (epoch, number);
        for spec in matches {
            self.host(now, spec);
        }
        views.retain_mut(|(id, view)| self.show(*id, std::mem::take(view)).is_err());
        Ok(views.into_iter().map(|(id, _)| id).collect())
    }

    fn show(&mut self, id: SessionId, view: View) -> Result<(), Refusal> {
        let old = self.session(id)?.view.replace(view.clone()).unwrap_or_default();
        if view.party != old.party {
            self.emit(id.player, SessionEvent::Party(view.party));
        }
        // A search that became a match needs no event of its own.
        if view.search != old.search && view.search != SearchView::Idle {
            self.emit(id.player, SessionEvent::Search(view.search));
        }
        Ok(())
    }

    pub(super) fn withdraw(&mut self, withdrawal: Withdrawal) {
        self.withdrawals.push(withdrawal);
        self.send_withdrawals();
    }

    pub(super) fn send_withdrawals(&mut self) {
        let Ok(leader) = self.leader() else { return };
        let Withdrawals { waiting, in_flight } = &mut self.withdrawals;
        if *in_flight || waiting.is_empty() {
            return;
        }
        *in_flight = true;
        let batch: Vec<_> = waiting.drain(..waiting.len().min(WITHDRAWALS_PER_CALL)).collect();
        let sent = batch.clone();
        let then = Then::new(|server: &mut Self, _, outcome| {
            server.withdrawals.in_flight = false;
            match outcome {
                Ok(()) => server.send_withdrawals(),
                Err(_) => sent.into_iter().for_each(|it| server.withdrawals.push(it)),
            }
        });
        self.call(Call::Withdraw(leader, batch, then));
    }
}
