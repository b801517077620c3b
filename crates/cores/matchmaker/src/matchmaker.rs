//! A matchmaker's lease: when it leads, and how its leader's effects reach the world.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use muster_matching::{Obstacle, Ticket};
use muster_model::calls::{Call, Ejection, Notice, PlayerCommand};
use muster_model::{
    Address, Answer, CommandOutcome, HeldCounts, LogPart, Machine, MatchReport, MatchResult, Peer,
    Recurring, Refusal, Reply, Step, Then, earliest,
};
use muster_rating::Ladder;
use muster_records::{Change, Directory, LeaseClaim, Query, Seasons, Store};
use muster_types::{Epoch, Incarnation, MatchId, ModeName, PlayerId, Time};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha20Rng;

use crate::activity::{Activity, Totals};
use crate::allocations::AllocationRequest;
use crate::journal::Output;
use crate::keys::{JoinKeys, Secrets};
use crate::leader::{self, Leader, StoredState, Term};
use crate::settings::Settings;

/// The lease is renewed this many times in its length.
const RENEWALS: u32 = 5;
/// A standby asks this many times, so that a lease which is given up is soon taken.
const STANDBY_CLAIMS: u32 = 40;
const NOT_LEADING: Refusal = Refusal::unavailable("this matchmaker is not leading");

#[expect(clippy::large_enum_variant, reason = "a box would cost each call an allocation")]
pub enum Effect {
    Answer(Answer),
    Query(Query<Matchmaker>),
    Call(Call<Matchmaker>),
    /// A search has begun, and a driver may record it.
    Searching(Box<Ticket>),
    /// The driver is to ask a studio's allocator for the address of a dedicated server.
    Allocate(Box<AllocationRequest>, Then<Matchmaker, String>),
    /// Another matchmaker leads, at this address, or no other does any more.
    LedBy(Option<Address>),
}

/// A matchmaker, which leads while it holds the lease, and otherwise stands by.
pub struct Matchmaker {
    incarnation: Incarnation,
    address: Address,
    settings: Arc<Settings>,
    rng: ChaCha20Rng,
    claim: Recurring,
    leader: Option<Leader>,
    lease_until: Time,
    /// This holds the counts of earlier terms while there is no leader.
    totals: Totals,
    led_by: Option<Address>,
    effects: VecDeque<Effect>,
}

/// The store's answer to a claim.
struct Lease {
    /// This is set if the claim succeeded.
    held: Option<(Epoch, Secrets)>,
    directory: Directory,
    seasons: Seasons,
    /// This is set if a new term begins.
    stored: Option<StoredState>,
}

impl Matchmaker {
    /// `address` is where the rest of the cluster reaches it. Each mode must be valid.
    pub fn new(
        now: Time,
        incarnation: Incarnation,
        address: Address,
        settings: Settings,
        seed: [u8; 32],
    ) -> Self {
        Self {
            incarnation,
            address,
            settings: settings.completed(),
            rng: ChaCha20Rng::from_seed(seed),
            claim: Recurring::DueAt(now),
            leader: None,
            lease_until: now,
            totals: Totals::default(),
            led_by: None,
            effects: VecDeque::new(),
        }
    }

    pub fn command(&mut self, now: Time, command: PlayerCommand, reply: Reply<CommandOutcome>) {
        self.lead(now, reply, |leader, reply| leader.command(now, command, reply));
    }

    pub fn notify(&mut self, now: Time, origin: &Peer, notices: Vec<Notice>, reply: Reply<()>) {
        self.serve(now, reply, |leader| {
            leader.notify(now, origin, notices);
            Ok(())
        });
    }

    /// Stores the first report of a match, and answers every report with what was stored.
    pub fn conclude(&mut self, now: Time, report: MatchReport, reply: Reply<Arc<MatchResult>>) {
        self.lead(now, reply, |leader, reply| leader.conclude(now, report, reply));
    }

    /// Voids a stored result. The answer is what that did to the ratings, unless it was void already.
    pub fn void(
        &mut self,
        now: Time,
        id: MatchId,
        cheater: Option<PlayerId>,
        reply: Reply<Option<MatchResult>>,
    ) {
        self.lead(now, reply, |leader, reply| leader.void(id, cheater, reply));
    }

    pub fn append_logs(&mut self, now: Time, parts: Vec<LogPart>, reply: Reply<()>) {
        self.serve(now, reply, |leader| {
            leader.append_logs(now, parts);
            Ok(())
        });
    }

    pub fn eject(&mut self, now: Time, player: PlayerId, ejection: Ejection, reply: Reply<()>) {
        self.serve(now, reply, |leader| {
            leader.eject(now, player, ejection);
            Ok(())
        });
    }

    pub fn note_renaming(&mut self, now: Time, player: PlayerId, reply: Reply<()>) {
        self.lead(now, reply, |leader, reply| leader.note_renaming(player, None, reply));
    }

    /// Says what keeps a player's ticket from a match, in each of its modes.
    pub fn explain(
        &self,
        now: Time,
        player: PlayerId,
    ) -> Result<Vec<(ModeName, Obstacle)>, Refusal> {
        self.leader.as_ref().ok_or(NOT_LEADING)?.explain(now, player)
    }

    pub fn searched_for(&self, now: Time, player: PlayerId) -> Option<Duration> {
        self.leader.as_ref()?.searched_for(now, player)
    }

    /// Finds the players of a backend's ticket by the backend's own id for it.
    pub fn players_of_ticket(&self, name: &str) -> Vec<PlayerId> {
        self.leader.as_ref().map(|leader| leader.players_of_ticket(name)).unwrap_or_default()
    }

    pub fn activity(&self) -> Result<Activity, Refusal> {
        self.leader.as_ref().map(Leader::activity).ok_or(NOT_LEADING)
    }

    /// Gives the counts of a standby, which has no tickets and no matches.
    pub fn past_activity(&self) -> Activity {
        Activity::idle(&self.settings, self.totals.counters, &self.totals.formed)
    }

    pub fn ladder(&self) -> &Ladder {
        &self.settings.ladder
    }

    pub fn join_keys(&self) -> Result<JoinKeys, Refusal> {
        self.leader.as_ref().map(Leader::join_keys).ok_or(NOT_LEADING)
    }

    pub fn held_counts(&self) -> HeldCounts {
        self.leader.as_ref().map(Leader::held_counts).unwrap_or_default()
    }

    /// Takes new settings, whose modes must be valid. Only a ticket with no mode left is lost.
    pub fn reconfigure(&mut self, now: Time, settings: Settings) {
        self.settings = settings.completed();
        if let Some(leader) = &mut self.leader {
            leader.reconfigure(now, self.settings.clone());
        }
    }

    /// Stops leading for good. Gives the epoch whose lease to release, so that a standby need not
    /// wait for it to expire.
    pub fn resign(&mut self) -> Option<Epoch> {
        self.claim = Recurring::Stopped;
        self.leader.take().map(|leader| leader.epoch())
    }

    /// Hands a request to the leader, or refuses it.
    pub(crate) fn lead<T: Send + 'static>(
        &mut self,
        now: Time,
        reply: Reply<T>,
        act: impl FnOnce(&mut Leader, Reply<T>),
    ) {
        self.check_lease(now);
        let refusal = match &mut self.leader {
            Some(leader) if !leader.is_overloaded() => return act(leader, reply),
            Some(_) => Refusal::OVERLOADED,
            None => NOT_LEADING,
        };
        self.effects.push_back(Effect::Answer(reply.with(Err(refusal))));
    }

    /// Hands the leader a request that it decides at once.
    pub(crate) fn serve<T: Send + 'static>(
        &mut self,
        now: Time,
        reply: Reply<T>,
        decide: impl FnOnce(&mut Leader) -> Result<T, Refusal>,
    ) {
        self.lead(now, reply, |leader, reply| {
            let outcome = decide(leader);
            leader.answer(reply, outcome);
        });
    }

    fn check_lease(&mut self, now: Time) {
        if self.leader.is_some() && now >= self.lease_until {
            tracing::warn!("the lease has run out; standing by");
            self.stand_by();
        }
    }

    fn stand_by(&mut self) {
        if let Some(leader) = self.leader.take() {
            self.totals = leader.into_totals();
        }
    }

    fn claim_lease(&mut self, now: Time) {
        let timing = self.settings.timing;
        let claim = LeaseClaim {
            holder: self.incarnation,
            address: self.address.clone(),
            epoch: self.leader.as_ref().map(Leader::epoch),
            duration: timing.lease,
        };
        let candidate = self.rng.random();
        let hold = move |store: &mut dyn Store| {
            let epoch = store.hold_lease(&claim)?;
            let is_new = epoch.is_some() && epoch != claim.epoch;
            let stored = is_new.then(|| StoredState::read(store)).transpose()?;
            let held = epoch.zip(epoch.map(|_| Secrets::read(store, candidate)).transpose()?);
            Ok(Lease {
                held,
                directory: store.directory(timing.server_timeout)?,
                seasons: Seasons::read(store)?,
                stored,
            })
        };
        // The lease counts from before the store granted it, so it ends here first.
        let until = now + timing.lease;
        let query = Query::new(hold, move |matchmaker: &mut Self, now, outcome| {
            let is_standby = matches!(outcome, Ok(Lease { held: None, .. }));
            let claims = if is_standby { STANDBY_CLAIMS } else { RENEWALS };
            matchmaker.claim = Recurring::DueAt(now + timing.lease / claims);
            if let Ok(lease) = outcome {
                matchmaker.lease_until = until;
                matchmaker.take_lease(now, lease);
            }
        });
        self.effects.push_back(Effect::Query(query));
    }

    fn take_lease(&mut self, now: Time, Lease { held, directory, seasons, stored }: Lease) {
        let led_by = directory.leader.clone().filter(|_| held.is_none());
        if std::mem::replace(&mut self.led_by, led_by.clone()) != led_by {
            self.effects.push_back(Effect::LedBy(led_by));
        }
        let Some((epoch, secrets)) = held else { return self.stand_by() };
        if let Some(stored) = stored {
            self.stand_by();
            let term = Term {
                epoch,
                store_time: directory.now,
                secrets: secrets.clone(),
                settings: self.settings.clone(),
                rng: ChaCha20Rng::from_rng(&mut self.rng),
                totals: std::mem::take(&mut self.totals),
            };
            self.leader = Some(Leader::start(now, term, stored));
        }
        if let Some(leader) = &mut self.leader {
            leader.follow_keys(secrets);
            leader.follow_seasons(seasons);
            leader.follow_directory(now, &directory);
        }
    }

    fn leader_in(&mut self, epoch: Epoch) -> Option<&mut Leader> {
        self.leader.as_mut().filter(|leader| leader.epoch() == epoch)
    }
}

fn commit(epoch: Epoch, changes: Vec<Change>) -> Effect {
    let committed = move |matchmaker: &mut Matchmaker, _, outcome: Result<(), Refusal>| {
        let Some(leader) = matchmaker.leader_in(epoch) else { return };
        if outcome.is_ok() {
            return leader.committed();
        }
        tracing::warn!("a commit failed; standing by");
        matchmaker.stand_by();
    };
    Effect::Query(Query::new(move |store| store.commit(epoch, &changes), committed))
}

/// Makes a leader's effect the matchmaker's, whose outcome counts only within the same term.
fn in_term(epoch: Epoch, effect: leader::Effect) -> Effect {
    let scope = move |matchmaker: &mut Matchmaker, now, step: Step<Leader>| {
        matchmaker.leader_in(epoch).into_iter().zip([step]).for_each(|(own, step)| step(own, now));
    };
    match effect {
        leader::Effect::Answer(answer) => Effect::Answer(answer),
        leader::Effect::Query(query) => Effect::Query(query.within(scope)),
        leader::Effect::Deliver(to, delivery, then) => {
            Effect::Call(Call::Deliver(to, delivery, then.within(scope)))
        }
        leader::Effect::Release(to, session, cause, then) => {
            Effect::Call(Call::Release(to, session, Some(cause), then.within(scope)))
        }
        leader::Effect::Searching(ticket) => Effect::Searching(ticket),
        leader::Effect::Allocate(request, then) => Effect::Allocate(request, then.within(scope)),
    }
}

impl Machine for Matchmaker {
    type Effect = Effect;

    fn next_deadline(&self) -> Option<Time> {
        earliest([self.claim.deadline(), self.leader.as_ref().map(Leader::next_deadline)])
    }

    fn wake(&mut self, now: Time) {
        self.check_lease(now);
        if self.claim.start(now) {
            self.claim_lease(now);
        }
        if let Some(leader) = &mut self.leader {
            leader.wake(now);
        }
    }

    fn poll_effect(&mut self, now: Time) -> Option<Effect> {
        self.effects.pop_front().or_else(|| {
            let leader = self.leader.as_mut()?;
            Some(match leader.poll(now)? {
                Output::Commit(changes) => commit(leader.epoch(), changes),
                Output::Effect(effect) => in_term(leader.epoch(), effect),
            })
        })
    }
}
