//! One simulated player, who arrives, waits, searches, plays and leaves.

mod accounts;
mod beat;
mod bot;
mod dedicated;
mod friends;
mod messages;
mod play;
mod presence;
mod registrar;
mod room;
mod screen;
mod search;
mod watch;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use muster_client::v1::{self, Reason};
use muster_client::{Error, Gateway, Transport};
use muster_types::ModeName;
use muster_workload::Arrival;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use tokio::time::{Instant, sleep, sleep_until};

pub(crate) use self::accounts::Accounts;
pub(crate) use self::bot::{games, ranks_of};
pub(crate) use self::friends::{Friends, Meeting};
use self::presence::{Found, Presence};
pub(crate) use self::registrar::Registrar;
use crate::measure::{Cohort, Count, Doing, Measure};
use crate::phone::Phone;
use crate::run::Run;
use crate::scenario::Login;
use crate::sleep_until_some;

const COME_BACK: [Reason; 3] = [Reason::QueueFull, Reason::TooManyLogins, Reason::LimitExceeded];

pub(crate) struct Player {
    pub(crate) run: Arc<Run>,
    /// Players are numbered from 0, in the order of arrival.
    pub(crate) number: u64,
    pub(crate) arrival: Arrival,
    pub(crate) login: Login,
    pub(crate) mode: ModeName,
    pub(crate) friends: Option<Friends>,
    pub(crate) options: v1::SetPlayerOptionsRequest,
    pub(crate) search_attributes: BTreeMap<String, v1::AttributeValues>,
    pub(crate) phone: Phone,
    pub(crate) transport: Transport,
    pub(crate) cohort: Cohort,
}

/// How a session ended.
enum Parting {
    Left,
    /// The phone was away for longer than a session lasts, and its owner logs in again.
    CutOff,
    /// The seat went to a waiter, because the player did nothing with it.
    Unseated,
}

/// Why a player stopped.
struct Fault(String);

fn fault<E: Display>(step: &str) -> impl FnOnce(E) -> Fault {
    move |cause| Fault(format!("{step}: {cause}"))
}

/// What lasts from one of a player's sessions to the next.
struct Life {
    rng: ChaCha8Rng,
    was_admitted: bool,
    /// This is set from the admission until the end of the stay.
    leave_at: Option<Instant>,
}

impl Player {
    pub(crate) async fn live(self, seed: u64) {
        let mut life =
            Life { rng: ChaCha8Rng::seed_from_u64(seed), was_admitted: false, leave_at: None };
        // Waits count from the scheduled time, so a generator that is late cannot flatter the cluster.
        let mut due = self.run.started + self.arrival.at;
        self.cohort.count(Count::Started);
        self.cohort.time(Measure::Lag, due.elapsed());
        loop {
            let comes_back = match self.visit(&mut life, due).await {
                Ok(Parting::CutOff) => true,
                Ok(Parting::Unseated) => false,
                Ok(Parting::Left) => {
                    life.leave_at = None;
                    self.run.scenario.come_back
                }
                Err(Fault(cause)) => {
                    self.cohort.error(cause);
                    return self.cohort.count(Count::Failed);
                }
            };
            if !comes_back || self.run.stop.is_cancelled() {
                return;
            }
            due = Instant::now();
        }
    }

    /// Runs one session, from the login to leaving.
    async fn visit(&self, life: &mut Life, due: Instant) -> Result<Parting, Fault> {
        let give_up_at = self.arrival.patience.map(|patience| due + patience);
        // Futures are boxed where a player who only idles would otherwise carry the room for them.
        let Some(mut presence) = Box::pin(self.arrive(life, due, give_up_at)).await? else {
            self.stop_waiting(due);
            return Ok(Parting::Left);
        };
        let rng = ChaCha8Rng::from_rng(&mut life.rng);
        let mobile = &self.run.scenario.mobile;
        let outages = mobile.interrupts().then(|| {
            Box::pin(self.phone.have_outages(mobile, self.run.started, &self.cohort, rng))
        });
        let stayed = tokio::select! {
            biased;
            () = self.run.stop.cancelled() => Ok(()),
            stayed = self.stay(&mut presence, life, give_up_at) => stayed,
            never = async { match outages { Some(future) => future.await, None => pending().await } } => match never {},
        };
        match stayed {
            // The player has not failed, and must not take the seat straight back.
            Err(error) if error.reason() == Reason::Idle => {
                self.cohort.error("the seat of an idle player was taken");
                Ok(Parting::Unseated)
            }
            Err(_) if self.phone.explains_a_loss() => Ok(Parting::CutOff),
            Err(error) => {
                _ = Box::pin(presence.session.leave()).await;
                Err(fault("session")(error))
            }
            Ok(()) => {
                presence.waiting_since().inspect(|&since| self.stop_waiting(since));
                Box::pin(presence.session.leave()).await.map_err(fault("leave"))?;
                Ok(Parting::Left)
            }
        }
    }

    /// Ends the run for a refusal which shows that the scenario does not fit the mode.
    fn check_refusal(&self, step: &str, error: &Error) {
        use Reason::{InvalidRequest, NoPlace, NotFound, NotInThisMode, TicketUnplayable};
        if matches!(
            error.reason(),
            InvalidRequest | NoPlace | NotFound | NotInThisMode | TicketUnplayable
        ) {
            self.run.give_up(format_args!("{step}: {error}"));
        }
    }

    fn stop_waiting(&self, since: Instant) {
        if self.run.stop.is_cancelled() {
            self.cohort.time(Measure::StillWaiting, since.elapsed());
        } else {
            self.cohort.count(Count::GaveUp);
        }
    }

    /// Gives no session if the run or the player's patience ends first.
    async fn arrive(
        &self,
        life: &Life,
        mut due: Instant,
        give_up_at: Option<Instant>,
    ) -> Result<Option<Presence<'_>>, Fault> {
        let Run { scenario, accounts, registrar, tally, stop, .. } = &*self.run;
        let _waiting = tally.doing(Doing::Waiting);
        let (others, own) =
            scenario.gateways.split_at(self.number as usize % scenario.gateways.len());
        let gateway = Gateway::among(own.iter().chain(others), self.transport.clone());
        let gateway = gateway.map_err(fault("login"))?.for_testing();
        let credentials =
            accounts.credentials(scenario, self.login, self.number).map_err(fault("login"))?;
        let login = self.insist("login", give_up_at, || gateway.login(credentials.clone()));
        let Some(account) = stop.run_until_cancelled(login).await.transpose()?.flatten() else {
            return Ok(None);
        };
        self.cohort.time(Measure::Login, due.elapsed());
        if let Some(registrar) = registrar.as_ref().filter(|_| !life.was_admitted) {
            let began = Instant::now();
            registrar
                .enroll(account.player_id(), self.arrival.rating)
                .await
                .map_err(fault("rating"))?;
            // No real player waits for this.
            due += began.elapsed();
        }

        if scenario.has_names && !life.was_admitted {
            account
                .set_display_name(&format!("bot-{}", self.number))
                .await
                .map_err(fault("name"))?;
        }

        if let Some(homes) = &scenario.homes {
            let (atlas, began) = (&self.run.atlas, Instant::now());
            let homes = Vec::from_iter(homes.values());
            if let Some(unknown) = atlas.find(&account, &homes).await.map_err(fault("regions"))? {
                let known = atlas.names();
                self.run.give_up(format_args!(
                    "home: the cluster has no region `{unknown}`; it has {known:?}"
                ));
                return Ok(None);
            }
            due += began.elapsed();
        }

        let mut round_trips_ms = BTreeMap::new();
        if scenario.measure_servers {
            let began = Instant::now();
            round_trips_ms = account.round_trips().await.map_err(fault("measure"))?;
            due += began.elapsed();
        }

        // A `Connect` is never cut short, or its seat would stay.
        let request = v1::ConnectRequest {
            demand_thousandths: self.arrival.demand.thousandths().into(),
            round_trips_ms,
            ..Default::default()
        };
        let session =
            self.insist("connect", give_up_at, || account.connect(request.clone())).await?;
        let player_id = account.player_id().into();
        Ok(session.map(|session| Presence::new(self, player_id, session, due)))
    }

    /// Makes a call again for as long as the cluster is full and says to come back.
    async fn insist<T, F: Future<Output = Result<T, Error>>>(
        &self,
        step: &str,
        give_up_at: Option<Instant>,
        call: impl Fn() -> F,
    ) -> Result<Option<T>, Fault> {
        while !self.run.stop.is_cancelled() {
            let pause = match call().await {
                Err(full) if COME_BACK.contains(&full.reason()) => {
                    self.cohort.error(format_args!("{step}: {full}"));
                    full.retry_after().unwrap_or(Duration::from_secs(1))
                }
                outcome => return outcome.map(Some).map_err(fault(step)),
            };
            tokio::select! {
                () = sleep(pause) => {}
                () = self.run.stop.cancelled() => break,
                () = sleep_until_some(give_up_at) => break,
            }
        }
        Ok(None)
    }

    async fn stay(
        &self,
        presence: &mut Presence<'_>,
        life: &mut Life,
        give_up_at: Option<Instant>,
    ) -> Result<(), Error> {
        while presence.waiting_since().is_some() {
            tokio::select! {
                event = presence.next_event() => drop(event?),
                () = sleep_until_some(give_up_at) => return Ok(()),
            }
        }
        if !std::mem::replace(&mut life.was_admitted, true) {
            self.cohort.count(Count::Admitted);
        }
        let leave_at = *life.leave_at.get_or_insert(Instant::now() + self.arrival.stay);
        if !self.run.scenario.idle {
            return Box::pin(play_matches(presence, leave_at, &mut life.rng)).await;
        }
        loop {
            tokio::select! {
                event = presence.next_event() => drop(event?),
                () = sleep_until(leave_at) => return Ok(()),
            }
        }
    }
}

async fn play_matches(
    presence: &mut Presence<'_>,
    leave_at: Instant,
    rng: &mut ChaCha8Rng,
) -> Result<(), Error> {
    let player = presence.player;
    // Real players bring properties too.
    let properties = [("name".into(), format!("bot-{}", player.number))].into();
    let options = v1::SetPlayerOptionsRequest { properties, ..player.options.clone() };
    let are_read = player.options != Default::default();
    while let Err(error) = presence.session.set_options(options.clone()).await {
        player.check_refusal("options", &error);
        // A search would be refused without what the rules read.
        if !are_read {
            break;
        } else if error.reason() != Reason::Unavailable {
            return Err(error);
        }
        sleep(search::PAUSE).await;
    }
    while let Some(found) = search::find_match(presence, leave_at).await? {
        let sharing = share_match(presence).await;
        match *found {
            Found::Hosted(found) => play::play(presence, &found, rng).await?,
            Found::Dedicated(assignment) => dedicated::play(presence, &assignment).await?,
            Found::Watched(watching) => watch::watch(presence, &watching).await?,
        }
        if let Some(friends) = sharing {
            friends.set_match_code(None).await;
        }
    }
    Ok(())
}

/// Has a solo player or a party's leader tell the spectators where to watch. A room does that itself.
async fn share_match<'a>(presence: &Presence<'a>) -> Option<&'a Friends> {
    let Presence { player, player_id, session, party, .. } = presence;
    let shares = |friends: &&Friends| {
        friends.have_spectators() && !friends.is_spectator() && friends.meeting() != Meeting::Room
    };
    let friends = player
        .friends
        .as_ref()
        .filter(shares)
        .filter(|_| party.first().is_none_or(|leader| leader == player_id))?;
    match session.share_match(true).await {
        Ok(code) => friends.set_match_code(Some(code)).await,
        Err(error) if error.reason() == Reason::NotInThisMode => {
            player.run.give_up(format_args!("spectators: {error}"))
        }
        Err(error) => player.cohort.error(format_args!("share: {error}")),
    }
    Some(friends)
}
