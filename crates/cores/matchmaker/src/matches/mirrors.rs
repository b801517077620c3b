//! The mirrors of running matches, which follow their players.
//!
//! A server becomes a mirror when a player of the match turns up on it, and stops being one when it
//! has no players left, or cannot be reached. Each change is stored before any mirror hears of it.

use std::collections::BTreeMap;
use std::time::Duration;

use muster_mirror::MirrorId;
use muster_model::{Departure, Hosting, MatchSpec, MirrorSpec, Peer, SeatSpec, SessionId};
use muster_types::{MatchId, ServerName, Time};

use super::running::{Complaints, Consequence, Matches};

/// After the first complaint of silence, the other side has this long to complain too.
const COMPLAINT_WINDOW: Duration = Duration::from_millis(750);
/// A match takes no more mirrors once it has had this many.
const MAX_MIRRORS: usize = 256;
/// The pause that a client reports is capped at this.
const LONGEST_PAUSE: Duration = Duration::from_mins(1);

impl Matches {
    /// A player of a running match has a new session.
    pub(crate) fn relocate(&mut self, now: Time, id: MatchId, session: SessionId, server: &Peer) {
        let is_mirrored = self.get(id).is_some_and(|record| record.hosting == Hosting::Mirrored);
        if !is_mirrored || self.is_unconfirmed(id) {
            return;
        }
        let seats = self.spec_mut(id).into_iter().flat_map(|spec| &mut spec.seats);
        let Some(seat) = { seats }.find(|seat| seat.player == session.player) else { return };
        seat.generation = session.generation;
        seat.server = server.name.clone();
        seat.whereabouts.displaced = true;
        let was_sent = seat.whereabouts.bound_for.take().is_some();
        let plays = seat.whereabouts.gone.is_none();
        self.all.entry(id).and_modify(|record| record.migration.moved += u32::from(was_sent));
        tracing::info!(r#match = %id, player = %session.player, server = %server.name, "a player has moved");
        if plays && self.add_mirror(now, id, server) {
            self.absences.remove(&(id, session.player));
        }
    }

    /// Makes a server a mirror of a match, unless it is one. Says whether it is now.
    pub(crate) fn add_mirror(&mut self, now: Time, id: MatchId, server: &Peer) -> bool {
        let Some(spec) = self.spec(id) else { return false };
        let namesake = spec.mirrors.live_named(&server.name);
        let is_mirror = namesake.is_some_and(|(_, peer)| peer == server);
        if is_mirror || spec.mirrors.all.len() >= MAX_MIRRORS {
            return is_mirror;
        }
        let Some(revised) = self.spec_mut(id) else { return false };
        revised.mirrors.all.push(MirrorSpec { peer: server.clone(), removed: false });
        // The server has restarted, so its earlier run is dead.
        self.remove_mirrors(now, id, namesake.map(|(dead, _)| dead).as_slice());
        true
    }

    /// Records a mirror's report that some peers are unreachable.
    pub(crate) fn complain(&mut self, now: Time, id: MatchId, from: MirrorId, of: Vec<MirrorId>) {
        let first = Complaints { until: now + COMPLAINT_WINDOW, silent: BTreeMap::new() };
        self.complaints.entry(id).or_insert(first).silent.insert(from, of);
    }

    /// Removes a mirror that has no players, and that has heard of `known` mirrors.
    pub(crate) fn retire(&mut self, now: Time, spec: &MatchSpec, mirror: MirrorId, known: u16) {
        let name = &spec.mirrors.all[mirror.index()].peer.name;
        let needs_mirror = |seat: &SeatSpec| {
            let is_there =
                seat.server == *name || seat.whereabouts.bound_for.as_ref() == Some(name);
            is_there && self.is_playing(spec.id, seat)
        };
        // A mirror that it has not heard of may not have the state yet.
        let is_informed = usize::from(known) == spec.mirrors.all.len();
        if is_informed && !spec.seats.iter().any(needs_mirror) && spec.mirrors.live().count() > 1 {
            self.remove_mirrors(now, spec.id, &[mirror]);
        }
    }

    pub(crate) fn note_pause(&mut self, id: MatchId, pause: Duration) {
        if let Some(record) = self.all.get_mut(&id) {
            let longest = &mut record.migration.longest_pause;
            *longest = pause.min(LONGEST_PAUSE).max(*longest);
        }
    }

    pub(crate) fn link(&self, one: &ServerName, other: &ServerName) -> Option<Duration> {
        self.links.get(&(one.clone(), other.clone())).copied()
    }

    pub(crate) fn note_link(&mut self, one: &ServerName, other: &ServerName, time: Duration) {
        self.links.insert((one.clone(), other.clone()), time);
    }

    /// Asks the player of a seat to move.
    pub(crate) fn send_to(&mut self, id: MatchId, seat: usize, server: ServerName) {
        if let Some(spec) = self.spec_mut(id) {
            spec.seats[seat].whereabouts.bound_for = Some(server);
        }
    }

    /// Keeps the synchronization delay of a match in which nobody has moved yet.
    pub(crate) fn note_delay(&mut self, id: MatchId, delay: Duration) {
        if let Some(record) = self.all.get_mut(&id).filter(|record| record.migration.moved == 0) {
            record.migration.delay_before = delay;
        }
    }

    /// Removes the mirrors that the complaints show to be cut off.
    pub(crate) fn judge_complaints(&mut self, now: Time) {
        let due: Vec<_> = self.complaints.extract_if(.., |_, open| now >= open.until).collect();
        for (id, complaints) in due {
            let Some(spec) = self.spec(id) else { continue };
            let players_on = |mirror| self.playing_on(&spec, mirror).count();
            let live: Vec<_> = spec.mirrors.live().map(|(mirror, _)| mirror).collect();
            let Some(kept) = largest_group(&live, &complaints.silent, players_on) else { continue };
            let cut_off: Vec<_> =
                live.into_iter().filter(|mirror| !kept.contains(mirror)).collect();
            self.remove_mirrors(now, id, &cut_off);
        }
    }

    /// Gives the numbers of the seats whose players are in play on a mirror.
    fn playing_on(&self, spec: &MatchSpec, mirror: MirrorId) -> impl Iterator<Item = u16> {
        let seats = spec.seats_on(&spec.mirrors.all[mirror.index()].peer.name);
        seats.filter(|(_, occupant)| self.is_playing(spec.id, occupant)).map(|(seat, _)| seat.0)
    }

    /// Removes a server's mirror of a match, unless it is the last.
    pub(crate) fn lose_mirror(&mut self, now: Time, id: MatchId, lost: &Peer) {
        let Some(spec) = self.spec(id).filter(|spec| spec.mirrors.live().count() > 1) else {
            return;
        };
        let mirror = spec.mirrors.live().find(|(_, peer)| *peer == lost).map(|(mirror, _)| mirror);
        self.remove_mirrors(now, id, mirror.as_slice());
    }

    /// Takes a lost server out of its matches.
    pub(crate) fn lose_server(&mut self, now: Time, lost: &Peer) {
        let confirmed = self.iter().filter(|record| !self.is_unconfirmed(record.spec.id));
        let carried = confirmed.filter_map(|record| {
            let (mirror, _) = record.spec.mirrors.live().find(|(_, peer)| *peer == lost)?;
            Some((record.spec.id, mirror))
        });
        for (id, mirror) in carried.collect::<Vec<_>>() {
            self.remove_mirrors(now, id, &[mirror]);
        }
        self.links.retain(|(one, other), _| *one != lost.name && *other != lost.name);
    }

    pub(crate) fn remove_mirrors(&mut self, now: Time, id: MatchId, mirrors: &[MirrorId]) {
        for &mirror in mirrors {
            let Some(before) = self.spec(id) else { return };
            // Those who play on a mirror as it is removed are not to blame for what they miss.
            let blameless: Vec<_> = self.playing_on(&before, mirror).collect();
            self.all.entry(id).and_modify(|record| record.stranded.extend(blameless));
            let Some(spec) = self.spec_mut(id) else { return };
            spec.mirrors.all[mirror.index()].removed = true;
            let name = &before.mirrors.all[mirror.index()].peer.name;
            tracing::info!(r#match = %id, server = %name, "a mirror is removed");
            if spec.mirrors.live().next().is_none() {
                return self.consequences.push((id, Consequence::ServersLost));
            }
            for seat in spec.seats.iter_mut().filter(|seat| seat.server == *name) {
                seat.whereabouts.displaced = true;
            }
            for (_, seat) in before.seats_on(name) {
                self.await_return(now, id, seat.player, Departure::Lost);
            }
        }
        if !mirrors.is_empty() {
            self.consequences.push((id, Consequence::MirrorRemoved));
        }
    }
}

/// Finds the group with the most players in which no mirror has complained of another. It holds one that
/// has complained, and so is alive: a dead mirror says nothing, however many players it had.
fn largest_group(
    live: &[MirrorId],
    complaints: &BTreeMap<MirrorId, Vec<MirrorId>>,
    players_on: impl Fn(MirrorId) -> usize,
) -> Option<Vec<MirrorId>> {
    let misses = |one, other| complaints.get(&one).is_some_and(|silent| silent.contains(&other));
    let mut by_players = live.to_vec();
    by_players.sort_by_key(|&mirror| std::cmp::Reverse(players_on(mirror)));
    let group_around = |&first: &MirrorId| {
        let mut group = vec![first];
        for &next in &by_players {
            if group
                .iter()
                .all(|&member| member != next && !misses(member, next) && !misses(next, member))
            {
                group.push(next);
            }
        }
        group
    };
    let groups = complaints.keys().rev().filter(|member| live.contains(member)).map(group_around);
    groups.max_by_key(|group| {
        (group.iter().map(|&member| players_on(member)).sum::<usize>(), group.len())
    })
}
