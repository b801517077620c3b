//! Rooms, their members and their codes.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use muster_game::Team;
use muster_model::{Refusal, RoomQuery};
use muster_records::{Change, RoomMember, RoomRecord};
use muster_types::{MatchId, PlayerId, RoomId};
use rand::Rng;
use rustc_hash::FxHashMap;

use crate::codes::unused_code;

/// Each change is shown to every member, so no room has more.
pub(crate) const MAX_MEMBERS: usize = 128;
/// A room remembers this many of those whom its host has removed.
const BARRED_KEPT: usize = 64;
/// One page of the list looks at no more rooms than this.
const SCANNED_PER_PAGE: usize = 2000;
const FILLS_PER_PASS: usize = 32;

#[derive(Default)]
pub(crate) struct Rooms {
    all: BTreeMap<RoomId, RoomRecord>,
    by_member: FxHashMap<PlayerId, RoomId>,
    by_code: BTreeMap<String, RoomId>,
    by_match: BTreeMap<MatchId, RoomId>,
    listed: BTreeSet<RoomId>,
    /// These rooms wait for matchmaking, in the order of their turns.
    filling: VecDeque<RoomId>,
    /// These rooms have changed since they were last stored.
    unsaved: BTreeSet<RoomId>,
    /// These players are due a new view.
    outdated: Vec<PlayerId>,
}

impl Rooms {
    pub(crate) fn len(&self) -> usize {
        let indexes = self.by_code.len() + self.by_match.len() + self.listed.len();
        self.all.len() + self.by_member.len() + self.filling.len() + indexes
    }

    pub(crate) fn get(&self, id: RoomId) -> Option<&RoomRecord> {
        self.all.get(&id)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &RoomRecord> {
        self.all.values()
    }

    pub(crate) fn of(&self, player: PlayerId) -> Option<&RoomRecord> {
        self.get(*self.by_member.get(&player)?)
    }

    pub(crate) fn require(&self, player: PlayerId) -> Result<&RoomRecord, Refusal> {
        self.of(player).ok_or_else(|| Refusal::NotFound("the player is in no room".into()))
    }

    pub(crate) fn hosted_by(&self, player: PlayerId) -> Result<&RoomRecord, Refusal> {
        Some(self.require(player)?)
            .filter(|room| room.is_host(player))
            .ok_or(Refusal::NotPartyLeader)
    }

    pub(crate) fn with_code(&self, code: &str) -> Option<&RoomRecord> {
        self.get(*self.by_code.get(code)?)
    }

    pub(crate) fn playing(&self, id: MatchId) -> Option<&RoomRecord> {
        self.get(*self.by_match.get(&id)?)
    }

    pub(crate) fn unused_code(&self, rng: &mut impl Rng) -> String {
        unused_code(rng, |code| self.by_code.contains_key(code))
    }

    /// Gives a page of the listed rooms, and where the next one starts.
    pub(crate) fn list(
        &self,
        query: &RoomQuery,
        is_shown: impl Fn(&RoomRecord) -> bool,
    ) -> (Vec<&RoomRecord>, Option<RoomId>) {
        let mut older = self.listed.range(..query.before.unwrap_or(RoomId(u64::MAX))).rev();
        let (mut page, mut last) = (Vec::new(), None);
        for room in older.by_ref().take(SCANNED_PER_PAGE).map(|id| &self.all[id]) {
            last = Some(room.id);
            let suits = query.mode.as_ref().is_none_or(|mode| *mode == room.mode)
                && room.properties.includes(&query.properties);
            page.extend((suits && is_shown(room)).then_some(room));
            if page.len() == query.size {
                break;
            }
        }
        (page, older.next().and(last))
    }

    /// Restores a room that is already stored.
    pub(crate) fn restore(&mut self, room: RoomRecord) {
        let id = room.id;
        self.by_member.extend(room.members.iter().map(|member| (member.player, id)));
        self.by_code.insert(room.code.clone(), id);
        self.by_match.extend(room.playing.map(|playing| (playing, id)));
        self.listed.extend(room.is_listed.then_some(id));
        self.filling.extend(room.filling_since.map(|_| id));
        self.all.insert(id, room);
    }

    pub(crate) fn open(&mut self, room: RoomRecord) {
        self.unsaved.insert(room.id);
        self.outdated.extend(room.members.iter().map(|member| member.player));
        self.restore(room);
    }

    /// Changes a room, which is then stored and shown to its members. It ends with the last of them.
    pub(crate) fn change(&mut self, id: RoomId, change: impl FnOnce(&mut RoomRecord)) {
        let Some(mut room) = self.all.remove(&id) else { return };
        for member in &room.members {
            self.by_member.remove(&member.player);
            self.outdated.push(member.player);
        }
        self.by_code.remove(&room.code);
        room.playing.and_then(|playing| self.by_match.remove(&playing));
        self.listed.remove(&id);
        if room.filling_since.is_some() {
            self.filling.retain(|&other| other != id);
        }
        change(&mut room);
        self.unsaved.insert(id);
        if let Some(host) = room.members.first() {
            room.filling_since.take_if(|_| !host.is_ready);
            self.open(room);
        }
    }

    pub(crate) fn change_member(&mut self, player: PlayerId, change: impl FnOnce(&mut RoomMember)) {
        let Some(room) = self.of(player) else { return };
        let Some(place) = room.members.iter().position(|member| member.player == player) else {
            return;
        };
        let mut member = room.members[place];
        change(&mut member);
        if member != room.members[place] {
            self.change(room.id, |room| room.members[place] = member);
        }
    }

    /// The player must be in no room.
    pub(crate) fn add_member(&mut self, id: RoomId, player: PlayerId, team: Option<Team>) {
        self.change(id, |room| room.members.push(RoomMember { player, team, is_ready: false }));
    }

    pub(crate) fn remove_member(&mut self, player: PlayerId) {
        let Some(id) = self.by_member.get(&player).copied() else { return };
        self.change(id, |room| room.members.retain(|member| member.player != player));
    }

    pub(crate) fn bar(&mut self, id: RoomId, player: PlayerId) {
        self.change(id, |room| {
            if room.barred.len() == BARRED_KEPT {
                room.barred.remove(0);
            }
            room.barred.push(player);
        });
    }

    /// Takes a deleted player off every room's list of removed members.
    pub(crate) fn unbar(&mut self, deleted: PlayerId) {
        let barring = self.iter().filter(|room| room.barred.contains(&deleted));
        for id in Vec::from_iter(barring.map(|room| room.id)) {
            self.change(id, |room| room.barred.retain(|&barred| barred != deleted));
        }
    }

    /// Gives those of the rooms that wait for matchmaking whose turn it is.
    pub(crate) fn next_to_fill(&mut self) -> Vec<RoomId> {
        let due = Vec::from_iter(self.filling.iter().take(FILLS_PER_PASS).copied());
        self.filling.rotate_left(due.len());
        due
    }

    pub(crate) fn refresh_views(&mut self, player: PlayerId) {
        let room = self.by_member.get(&player).and_then(|id| self.all.get(id));
        self.outdated
            .extend(room.iter().flat_map(|room| &room.members).map(|member| member.player));
    }

    pub(crate) fn take_outdated(&mut self) -> Vec<PlayerId> {
        std::mem::take(&mut self.outdated)
    }

    pub(crate) fn take_changes(&mut self) -> Vec<Change> {
        let unsaved = std::mem::take(&mut self.unsaved);
        let change = |id| self.get(id).cloned().map_or(Change::DropRoom(id), Change::PutRoom);
        unsaved.into_iter().map(change).collect()
    }
}
