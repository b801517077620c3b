//! The leader asks placement where a match's players should be. Their servers make the moves.

use std::hash::BuildHasher;
use std::time::Duration;

use muster_model::{MatchSpec, SeatSpec};
use muster_placement::{Candidate, Placer, Player, Policy};
use muster_types::{MatchId, ServerName, Shares};
use rustc_hash::FxBuildHasher;

use super::state::Leader;

/// A link that nobody has measured counts as this long if both ends are in one region.
const WITHIN_A_REGION: Duration = Duration::from_millis(1);

impl Leader {
    /// Places a match that has just been formed.
    pub(super) fn place_new(&mut self, spec: &MatchSpec) {
        let has_measured = |seat: &SeatSpec| {
            let session = self.players.session(seat.player);
            session.is_some_and(|own| !own.record.options.round_trips.is_empty())
        };
        let is_at_home_in_the_matchs_region = |seat: &SeatSpec| {
            let measured = self
                .players
                .session(seat.player)
                .map(|own| self.measured_regions(&own.record.options, &[]));
            let nearest = measured.into_iter().flatten().min_by_key(|&(_, time)| time);
            let region = spec.region.as_ref();
            spec.region_of(seat) == region
                && nearest.is_none_or(|(nearest, _)| Some(&nearest) == region)
        };
        // Most matches are left as they are, and placement would only find that out at greater length.
        let may_gain = match self.placer(spec).policy {
            _ if spec.mirrors.all.is_empty() => false,
            Policy::Mirror => false,
            Policy::Auto if spec.region.is_some() => {
                !spec.seats.iter().all(is_at_home_in_the_matchs_region)
            }
            Policy::Auto => spec.seats.iter().any(has_measured),
            Policy::Gather => spec.mirrors.all.len() > 1,
        };
        if may_gain {
            self.place(spec, |_| false, None);
        }
    }

    /// Finds other servers for a match's players on a server that is draining.
    pub(super) fn place_away_from(
        &mut self,
        spec: &MatchSpec,
        server: &ServerName,
        delay: Duration,
    ) {
        let is_unplaced = |seat: &SeatSpec| {
            let bound_for = seat.whereabouts.bound_for.as_ref();
            self.matches.is_playing(spec.id, seat)
                && bound_for.is_none_or(|to| !self.servers.has_room(to))
        };
        if spec.seats_on(server).any(|(_, seat)| is_unplaced(seat)) {
            self.place(spec, |name| name == server, Some(delay));
        }
    }

    /// Finds other servers for a match's players whose own is no longer a mirror.
    pub(super) fn place_stranded(&mut self, id: MatchId) {
        let Some(spec) = self.matches.spec(id) else { return };
        let is_removed = |name: &ServerName| {
            spec.mirrors.live_named(name).is_none()
                && spec.mirrors.all.iter().any(|mirror| mirror.peer.name == *name)
        };
        let can_be_moved = |seat: &SeatSpec| {
            let is_alive = self.servers.named(&seat.server).is_some();
            seat.whereabouts.gone.is_none() && is_removed(&seat.server) && is_alive
        };
        if spec.seats.iter().any(can_be_moved) {
            self.place(&spec, is_removed, None);
        }
    }

    /// Any link between two regions stands for all the others.
    fn link(&self, one: &ServerName, other: &ServerName) -> Option<Duration> {
        self.matches.link(one, other).or_else(|| {
            match (self.servers.region_of(one)?, self.servers.region_of(other)?) {
                (one, other) if one == other => Some(WITHIN_A_REGION),
                (one, other) => self.matches.link(&one.as_site(), &other.as_site()),
            }
        })
    }

    fn placer(&self, spec: &MatchSpec) -> Placer {
        let mode = self.settings.modes.get(&spec.mode);
        mode.map(|mode| Placer { policy: mode.placement, move_cost: mode.move_cost })
            .unwrap_or_default()
    }

    /// `measured` is the match's delay now, if its mirrors have told it.
    fn place(
        &mut self,
        spec: &MatchSpec,
        must_leave: impl Fn(&ServerName) -> bool,
        measured: Option<Duration>,
    ) {
        // Placement breaks ties by the order of the servers, which must not favour one rating band.
        let drawn = |name: &ServerName| (FxBuildHasher.hash_one((spec.seed, name)), name.clone());
        let player = |(index, seat): (usize, &SeatSpec)| {
            let session = self.players.session(seat.player);
            let session =
                session.filter(|own| !own.has_ended && seat.whereabouts.gone.is_none())?;
            let options = &session.record.options;
            let regions = self.measured_regions(options, &[]);
            let measured = |(name, ..): (&ServerName, _, _)| {
                let of_region = || regions.get(self.servers.region_of(name)?);
                Some((drawn(name), *options.round_trips.get(name).or_else(of_region)?))
            };
            let round_trips = self.servers.rooms().filter_map(measured).collect();
            Some((
                index,
                Player { server: drawn(&seat.server), demand: session.demand, round_trips },
            ))
        };
        let (seats, players): (Vec<_>, Vec<_>) =
            spec.seats.iter().enumerate().filter_map(player).unzip();
        // Only a move that must be made may take shares that others are waiting for.
        let is_forced = players.iter().any(|player| must_leave(&player.server.1));
        let candidate = |(server, free, has_queue): (&ServerName, Shares, bool)| Candidate {
            server: drawn(server),
            free: if is_forced || !has_queue { free } else { Shares::ZERO },
            must_leave: must_leave(server),
        };
        let candidates: Vec<_> = self.servers.rooms().map(candidate).collect();
        let link = |one: &(u64, ServerName), other: &(u64, ServerName)| self.link(&one.1, &other.1);
        let placement = self.placer(spec).place(&players, &candidates, link);
        for &moved in &placement.moved {
            let (_, to) = &placement.servers[moved];
            self.servers.take_room(to, players[moved].demand.shares());
            self.matches.send_to(spec.id, seats[moved], to.clone());
        }
        // Placement treats a missing round trip as zero, which must not be reported.
        let is_known = players.iter().all(|player| !player.round_trips.is_empty());
        let estimate = is_known.then_some(placement.delay_before);
        self.matches.note_delay(spec.id, measured.or(estimate).unwrap_or_default());
    }
}
