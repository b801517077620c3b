//! One simulated player: arrive, wait, search, play, and leave.

use std::sync::Arc;
use std::time::Duration;

use muster_client::v1::search_state::Stage;
use muster_client::v1::{self, Reason};
use muster_client::{Credentials, Error, Event, Gateway, Session};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tokio::time::{Instant, sleep};

use crate::run::{Shared, sleep_until_some};
use crate::tally::Doing;
use crate::{play, shaper};

pub(crate) struct Player {
    shared: Arc<Shared>,
    secret: String,
    rng: ChaCha8Rng,
    was_admitted: bool,
}

impl Player {
    pub(crate) fn new(shared: Arc<Shared>, number: u32) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(shared.scenario.seed);
        rng.set_stream(number.into());
        Self {
            secret: format!("loadgen-{}-{number}", shared.run_id),
            shared,
            rng,
            was_admitted: false,
        }
    }

    /// Waits are counted from `due`, so a generator that is late cannot flatter the cluster.
    pub(crate) async fn live(mut self, mut due: Instant) {
        let shared = self.shared.clone();
        shared.tally.figures().report.players.started += 1;
        loop {
            if let Err(error) = self.visit(&shared, due).await {
                shared.tally.error(&error);
                shared.tally.figures().report.players.failed += 1;
                return;
            }
            if !shared.scenario.come_back || shared.stop.is_cancelled() {
                return;
            }
            due = Instant::now();
        }
    }

    async fn visit(&mut self, shared: &Shared, due: Instant) -> Result<(), Error> {
        let mut waiting = Some(shared.tally.count(Doing::Waiting));
        let give_up = || shared.tally.figures().still_waiting.record_ms(due.elapsed());
        // Boxed, so that a player who has arrived does not carry the room for it.
        let Some(mut session) = Box::pin(self.arrive(shared)).await? else {
            give_up();
            return Ok(());
        };
        let stay = async {
            self.queue(shared, &mut session, due).await?;
            waiting = None;
            let _admitted = shared.tally.count(Doing::Admitted);
            self.stay(shared, &mut session).await
        };
        let stayed = tokio::select! {
            biased;
            () = shared.stop.cancelled() => Ok(()),
            stayed = stay => stayed,
        };
        if waiting.is_some() && stayed.is_ok() {
            give_up();
        }
        stayed.and(Box::pin(session.leave()).await)
    }

    /// Gives no session if the run ends first. A `Connect` is never cut short, or its seat would stay.
    async fn arrive(&mut self, shared: &Shared) -> Result<Option<Session>, Error> {
        let scenario = &shared.scenario;
        let transport = shaper::transport(scenario.network, self.rng.random());
        let gateway = Gateway::with_transport(&scenario.gateway, transport)?;
        let login =
            shared.stop.run_until_cancelled(gateway.login(Credentials::guest(&self.secret)));
        let Some(account) = login.await.transpose()? else { return Ok(None) };
        let demand_thousandths = scenario.shares.thousandths().into();
        while !shared.stop.is_cancelled() {
            match account
                .connect(v1::ConnectRequest { demand_thousandths, ..Default::default() })
                .await
            {
                Err(full) if full.reason() == Reason::QueueFull => {
                    shared.tally.error(&full);
                    let pause = full.retry_after().unwrap_or(Duration::from_secs(1));
                    shared.stop.run_until_cancelled(sleep(pause)).await;
                }
                outcome => return outcome.map(Some),
            }
        }
        Ok(None)
    }

    async fn queue(
        &mut self,
        shared: &Shared,
        session: &mut Session,
        due: Instant,
    ) -> Result<(), Error> {
        let mut first_estimate = None;
        loop {
            match next_event(shared, session).await? {
                Event::Queue(v1::QueuePosition { estimated_wait_ms: Some(millis), .. }) => {
                    first_estimate.get_or_insert((Instant::now(), Duration::from_millis(millis)));
                }
                Event::Admitted => break,
                _ => {}
            }
        }
        let mut figures = shared.tally.figures();
        figures.report.players.admitted +=
            u64::from(!std::mem::replace(&mut self.was_admitted, true));
        figures.queue_wait.record_ms(due.elapsed());
        if let Some((told, estimate)) = first_estimate {
            let actual = told.elapsed();
            figures
                .estimate_error
                .record(100.0 * estimate.abs_diff(actual).div_duration_f64(actual));
        }
        Ok(())
    }

    async fn stay(&mut self, shared: &Shared, session: &mut Session) -> Result<(), Error> {
        let leave_at = shared.scenario.stay.map(|stay| Instant::now() + stay);
        if !shared.scenario.idle {
            return Box::pin(self.play_matches(shared, session, leave_at)).await;
        }
        loop {
            tokio::select! {
                event = next_event(shared, session) => drop(event?),
                () = sleep_until_some(leave_at) => return Ok(()),
            }
        }
    }

    async fn play_matches(
        &mut self,
        shared: &Shared,
        session: &mut Session,
        leave_at: Option<Instant>,
    ) -> Result<(), Error> {
        while leave_at.is_none_or(|leave_at| Instant::now() < leave_at) {
            let Some(found) = find_match(shared, session, leave_at).await? else { break };
            // The match goes on without a player whose stream failed, and its result still comes.
            if let Err(error) = play::play(shared, session, &found, &mut self.rng).await {
                shared.tally.error(error);
            }
            await_result(shared, session, &found.id).await?;
        }
        Ok(())
    }
}

/// Gives no match if the time to leave comes first.
async fn find_match(
    shared: &Shared,
    session: &mut Session,
    mut leave_at: Option<Instant>,
) -> Result<Option<v1::Match>, Error> {
    let since = Instant::now();
    search(shared, session).await?;
    loop {
        let event = tokio::select! {
            event = next_event(shared, session) => event?,
            () = sleep_until_some(leave_at) => {
                leave_at = None;
                match session.cancel_search().await {
                    Err(too_late) if too_late.reason() == Reason::InMatch => continue,
                    cancelled => return cancelled.map(|()| None),
                }
            }
        };
        match event {
            Event::MatchFound(found) => {
                shared.tally.figures().match_wait.record_ms(since.elapsed());
                return Ok(Some(found));
            }
            Event::Search(v1::SearchState { stage: Some(Stage::ReadyCheck(check)) })
                if !check.accepted =>
            {
                // Someone else may have failed the check already, and then the search goes on.
                _ = session.answer_ready_check(&check.match_id, true).await;
            }
            Event::Search(v1::SearchState { stage: Some(Stage::Ended(_)) }) | Event::Admitted => {
                search(shared, session).await?;
            }
            _ => {}
        }
    }
}

async fn search(shared: &Shared, session: &Session) -> Result<(), Error> {
    match session.find_match(shared.scenario.mode.as_str()).await {
        Ok(_) => Ok(()),
        // A repeated call can find the player matched by the first.
        Err(matched) if matched.reason() == Reason::InMatch => Ok(()),
        Err(error) => {
            if matches!(error.reason(), Reason::NotFound | Reason::TicketUnplayable) {
                shared.give_up(&error);
            }
            Err(error)
        }
    }
}

async fn await_result(shared: &Shared, session: &mut Session, id: &str) -> Result<(), Error> {
    let result = loop {
        match next_event(shared, session).await? {
            Event::MatchEnded(result) if result.match_id == id => break result,
            // The session was lost, and the match with it.
            Event::Admitted => return Ok(()),
            _ => {}
        }
    };
    match (shared.witnesses.finish(id), result.ending()) {
        (false, _) => {}
        (true, v1::Ending::Aborted) => shared.tally.error("a match was aborted"),
        (true, _) => shared.tally.figures().report.matches.finished += 1,
    }
    Ok(())
}

/// Counts what can happen at any time, and passes every event on.
async fn next_event(shared: &Shared, session: &mut Session) -> Result<Event, Error> {
    let event = session.next_event().await?;
    match &event {
        Event::Reconnecting(cause) => shared.tally.error(format!("reconnecting: {cause}")),
        Event::Moved(_) => shared.tally.figures().report.players.moved += 1,
        _ => {}
    }
    Ok(event)
}
