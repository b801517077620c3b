//! The crate through its public surface.

mod assignment;
mod model;
mod moves;
mod origins;
mod queue;
mod seats;
mod settings;

use std::iter;

use muster_admission::{
    Admission, Applicant, Band, Discipline, Event, Load, Presence, ServerView, Settings,
};
use muster_types::{Demand, PlayerId, Rating, Shares, Time};

fn at(seconds: i64) -> Time {
    Time::from_millis(seconds * 1000)
}

fn shares(shares: f64) -> Shares {
    Shares::try_from(shares).expect("whole thousandths")
}

fn demand(demand: f64) -> Demand {
    Demand::try_from(shares(demand)).expect("at most 1")
}

fn applicant(player: u64, shares: f64, since: Time) -> Applicant {
    Applicant::new(PlayerId(player), demand(shares), since)
}

fn under(discipline: Discipline) -> Settings {
    Settings { discipline, ..Settings::default() }
}

/// Takes a seat if there is one, or else waits. Returns whether there was a seat.
fn arrive(server: &mut Admission, now: Time, player: u64, shares: f64) -> bool {
    let applicant = applicant(player, shares, now);
    if server.reserve(now, applicant) {
        return server.confirm(now, applicant.player);
    }
    server.enqueue(now, applicant, Presence::Present).expect("the queue has room");
    false
}

fn events(server: &mut Admission, now: Time) -> Vec<Event> {
    iter::from_fn(|| server.poll(now)).collect()
}

fn admitted(server: &mut Admission, now: Time) -> Vec<u64> {
    let player = |event| match event {
        Event::Admitted { player, .. } => player.0,
        other => panic!("unexpected {other:?}"),
    };
    events(server, now).into_iter().map(player).collect()
}

fn position(server: &Admission, now: Time, player: u64) -> Option<usize> {
    server.position(now, PlayerId(player)).map(|queued| queued.position)
}

/// An edge of 0 is open-ended.
fn band(min: u32, max: u32) -> Band {
    let edge = |points: u32| (points > 0).then(|| Rating::saturating(points.into()));
    Band { min: edge(min), max: edge(max) }
}

fn view(name: &str, band: Band, capacity: f64, used: f64, waiting: usize) -> ServerView {
    let load = Load { capacity: shares(capacity), used: shares(used), waiting };
    ServerView { name: name.parse().expect("a plain name"), region: None, band, load }
}
