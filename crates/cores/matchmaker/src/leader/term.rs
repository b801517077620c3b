//! How a term starts from the store, and what the leader does by the clock.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use muster_model::{HeldCounts, SearchEnd};
use muster_rating::ModeModel;
use muster_records::{Change, Lobby, PlayerRecord, Receipts, Store, StoreClock, StoreResult};
use muster_types::{Epoch, MatchId, ModeName, PlayerId, Time, Timestamp};
use rand::RngExt;
use rand_chacha::ChaCha20Rng;

use super::state::{Effect, Leader, Schedule};
use crate::activity::{Activity, Totals};
use crate::backend::tickets::BackendTickets;
use crate::journal::{Journal, Output};
use crate::keys::{JoinKeys, Keys, Secrets};
use crate::lookups::Lookups;
use crate::ratings::Ratings;
use crate::servers::Servers;
use crate::settings::Settings;
use crate::tickets::Tickets;

/// An id is the epoch followed by this many bits of a counter, so no two terms make the same one.
const COUNTER_BITS: u32 = 36;
/// A restored store can repeat a recent epoch. So the counter starts from the clock, which runs faster than it.
const IDS_PER_MILLISECOND: u64 = 128;
const PRUNING_INTERVAL: Duration = Duration::from_secs(10);
/// A busy leader also prunes after adding this many entries to the feed, and so keeps up with itself.
const ENTRIES_PER_PRUNING: u64 = 5_000;
const RECORDS_PER_PRUNING: usize = 20_000;

/// What the last leader left in the store.
pub(crate) struct StoredState {
    lobby: Lobby,
    /// These are the players of the backend's tickets.
    profiles: BTreeMap<PlayerId, PlayerRecord>,
    receipts: Vec<Receipts>,
    models: BTreeMap<ModeName, ModeModel>,
}

impl StoredState {
    pub(crate) fn read(store: &mut dyn Store) -> StoreResult<Self> {
        let lobby = store.lobby()?;
        let players: Vec<_> = lobby.backend_tickets().flat_map(|(.., players)| players).collect();
        let found = players.iter().zip(store.players(&players)?);
        let profiles = found.filter_map(|(&player, profile)| Some((player, profile?))).collect();
        Ok(Self { lobby, profiles, receipts: store.receipts()?, models: store.mode_models()? })
    }
}

/// What a term starts with, beside the stored state.
pub(crate) struct Term {
    pub(crate) epoch: Epoch,
    pub(crate) store_time: Timestamp,
    pub(crate) secrets: Secrets,
    pub(crate) settings: Arc<Settings>,
    pub(crate) rng: ChaCha20Rng,
    /// The counts go on from those of the process's earlier terms.
    pub(crate) totals: Totals,
}

impl Leader {
    /// Restores what the last leader stored, and tells everyone again: some may not have heard.
    pub(crate) fn start(now: Time, term: Term, mut stored: StoredState) -> Self {
        let Term { epoch, store_time, secrets, settings, mut rng, totals } = term;
        tracing::info!(epoch = epoch.0, tickets = stored.lobby.tickets.len(), "leading");
        let first_count =
            store_time.0.unsigned_abs() * IDS_PER_MILLISECOND % (1 << (COUNTER_BITS - 1));
        let last_id = epoch.0 << COUNTER_BITS | first_count;
        let mut leader = Self {
            epoch,
            clock: StoreClock::new(now, store_time),
            keys: Keys::new(secrets),
            journal: Journal::new(totals.counters),
            players: Default::default(),
            parties: Default::default(),
            rooms: Default::default(),
            tickets: Tickets::new(settings.empty_pool(rng.random())),
            backend_tickets: BackendTickets::new(last_id),
            ready_checks: Default::default(),
            allocations: Default::default(),
            matches: Default::default(),
            ratings: Ratings::new(std::mem::take(&mut stored.models)),
            servers: Servers::new(settings.timing.server_timeout),
            lookups: Lookups::new(),
            feed_readers: Vec::new(),
            formed: totals.formed,
            trends: Default::default(),
            last_id,
            deliveries: 0,
            schedule: Schedule { pass: now, ticket_sweep: now, pruning: now, pruned_at_entry: 0 },
            settings,
            rng,
        };
        leader.restore(now, stored);
        leader
    }

    fn restore(
        &mut self,
        now: Time,
        StoredState { lobby, mut profiles, receipts, .. }: StoredState,
    ) {
        receipts.into_iter().for_each(|ended| self.backend_tickets.restore_ended(now, ended));
        for (id, ticket, players) in lobby.backend_tickets() {
            let profile = |player| (player, profiles.remove(&player).unwrap_or_default());
            self.add_backend_ticket(
                now,
                id,
                ticket.clone(),
                players.into_iter().map(profile).collect(),
            );
        }
        for (record, profile) in lobby.members {
            self.servers.register(now, &record.server);
            self.players.restore_session(record, profile);
        }
        lobby.parties.into_iter().for_each(|party| self.parties.restore(party));
        lobby.rooms.into_iter().for_each(|room| self.rooms.restore(room));
        for record in lobby.tickets {
            // A player can be deleted, with their session, just before the leader stores their ticket.
            let is_known = |&player: &PlayerId| {
                self.players.session(player).is_some() || self.players.is_backend_only(player)
            };
            let (id, is_whole) = (record.id, record.players.keys().all(is_known));
            self.tickets.open(now, record);
            self.resume_search(id);
            if !is_whole {
                self.close_ticket(id, SearchEnd::Interrupted);
            }
        }
        for record in lobby.matches {
            let spec = record.spec.clone();
            self.matches.inherit(now, record, now + self.settings.result_grace);
            self.launch(now, &spec);
        }
        self.matches.await_stranded(now);
        self.tidy_rooms_and_spectators();
        self.eject_banned(now);
    }

    /// An allocation is not stored, and a record that cannot be read is set aside.
    fn tidy_rooms_and_spectators(&mut self) {
        let is_gone = |&id: &MatchId| self.matches.get(id).is_none();
        let unplayed =
            Vec::from_iter(self.rooms.iter().filter_map(|room| room.playing).filter(is_gone));
        let idle = Vec::from_iter(self.players.spectators().filter(|(id, _)| is_gone(id)));
        let members = self.rooms.iter().flat_map(|room| &room.members).map(|member| member.player);
        let strays =
            Vec::from_iter(members.filter(|&player| self.players.session(player).is_none()));
        unplayed.into_iter().for_each(|id| _ = self.release_room(id));
        idle.into_iter().for_each(|(_, player)| self.players.watch(player, None));
        strays.into_iter().for_each(|player| self.rooms.remove_member(player));
        self.close_outdated_rooms();
    }

    pub(crate) fn epoch(&self) -> Epoch {
        self.epoch
    }

    pub(crate) fn is_overloaded(&self) -> bool {
        self.journal.is_full()
    }

    pub(crate) fn follow_keys(&mut self, secrets: Secrets) {
        self.keys.follow(secrets);
    }

    pub(crate) fn join_keys(&self) -> JoinKeys {
        self.keys.public()
    }

    /// Running matches go on as they began. Tickets keep their waits under the new rules.
    pub(crate) fn reconfigure(&mut self, now: Time, settings: Arc<Settings>) {
        let old = std::mem::replace(&mut self.settings, settings.clone());
        if old.modes == settings.modes {
            return;
        }
        for id in self.tickets.replace_pool(settings.empty_pool(self.rng.random())) {
            self.resume_search(id);
        }
        self.close_outdated_rooms();
        let has_changed = |mode: &ModeName| old.modes.get(mode) != settings.modes.get(mode);
        for id in self.ready_checks.in_modes(has_changed) {
            self.fail_ready_check(now, id, &[], SearchEnd::Interrupted);
        }
        for id in self.allocations.in_modes(has_changed) {
            self.give_up_allocation(id);
        }
        for id in self.matches.iter().map(|record| record.spec.id).collect::<Vec<_>>() {
            self.request_backfill(id);
        }
    }

    /// Whatever else is timed here is coarse enough to happen with a pass.
    pub(crate) fn next_deadline(&self) -> Time {
        self.schedule.pass
    }

    pub(crate) fn wake(&mut self, now: Time) {
        if now < self.schedule.pass {
            return;
        }
        let timestamp = self.clock.timestamp(now);
        self.parties.expire_invitations(timestamp);
        for (id, silent) in self.ready_checks.expired(now) {
            self.fail_ready_check(now, id, &silent, SearchEnd::Dodged);
        }
        self.sweep_backend_tickets(now);
        self.pursue_allocations(now);
        for spec in self.matches.end_roll_call(now) {
            self.catch_up(now, &spec);
        }
        self.abort_overdue(now);
        self.change_matches(now, |matches| {
            matches.end_rejoin_windows(now, timestamp);
            matches.judge_complaints(now);
        });
        let is_unfinished = self.run_pass(now);
        self.answer_feed_readers(now);
        for player in self.tickets.take_progress_due(now) {
            self.players.refresh_view(player);
        }
        // Even with work left there is a pause, in which cancels are served.
        let pause =
            if is_unfinished { Duration::from_millis(1) } else { self.settings.pass_interval };
        self.schedule.pass = now + pause;
        if now >= self.schedule.pruning {
            self.schedule.pruning = now + PRUNING_INTERVAL;
            self.prune(timestamp);
            self.lookups.forget_old_changes();
            let learnt =
                self.ratings.take_changes().into_iter().chain(self.trends.take_change(timestamp));
            learnt.for_each(|change| self.journal.write(change));
        } else if self.journal.feed_entries() - self.schedule.pruned_at_entry >= ENTRIES_PER_PRUNING
        {
            self.prune(timestamp);
        }
    }

    fn prune(&mut self, now: Timestamp) {
        self.schedule.pruned_at_entry = self.journal.feed_entries();
        let Settings { history_retention, feed_retention, .. } = *self.settings;
        let limit = RECORDS_PER_PRUNING;
        self.journal.write(Change::ForgetFeed { before: now - feed_retention, limit });
        self.journal.write(Change::ForgetResults { before: now - history_retention, limit });
        self.journal.write(Change::ForgetLogs);
    }

    pub(crate) fn poll(&mut self, now: Time) -> Option<Output<Effect>> {
        if self.journal.is_idle() {
            if let Some(query) = self.start_lookups(now) {
                return Some(Output::Effect(Effect::Query(query)));
            }
            self.answer_watchers(now);
            self.write_changes(now);
            self.start_deliveries(now);
            self.lookups.note_commit();
        }
        self.journal.poll()
    }

    /// Writes what the parts have changed, so that it is stored with all that was held meanwhile.
    fn write_changes(&mut self, now: Time) {
        for record in self.matches.take_unsaved() {
            self.tell_mirrors(now, &record.spec);
            self.journal.write(Change::PutMatch { first_new: record.spec.seats.len(), record });
        }
        let receipts = self.backend_tickets.issue_receipts(now).map(Change::PutReceipts);
        let changes = self.players.take_changes().into_iter().chain(self.parties.take_changes());
        changes
            .chain(self.rooms.take_changes())
            .chain(receipts)
            .for_each(|change| self.journal.write(change));
    }

    pub(crate) fn committed(&mut self) {
        self.journal.committed();
    }

    pub(crate) fn into_totals(self) -> Totals {
        Totals { counters: self.journal.counters, formed: self.formed }
    }

    pub(crate) fn activity(&self) -> Activity {
        let mut activity = Activity::idle(&self.settings, self.journal.counters, &self.formed);
        activity.tickets = self.tickets.len();
        activity.matches = self.matches.len();
        for (name, mode) in &mut activity.modes {
            mode.searching = self.tickets.pool().searching(name);
            mode.ratings = self.ratings.model(name).cloned();
        }
        activity
    }

    pub(crate) fn held_counts(&self) -> HeldCounts {
        vec![
            ("players", self.players.len()),
            ("parties, codes and invitations", self.parties.len()),
            ("rooms and their members", self.rooms.len()),
            ("tickets", self.tickets.len()),
            ("progress reports", self.tickets.progress_reports()),
            ("ready checks", self.ready_checks.len()),
            ("allocations", self.allocations.len()),
            ("running matches", self.matches.len()),
            ("timers of matches", self.matches.bookkeeping()),
        ]
    }
}
