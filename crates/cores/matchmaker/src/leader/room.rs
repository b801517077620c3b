//! The rules of a room's roster and settings.

use muster_game::Team;
use muster_matching::{Attributes, Rules};
use muster_messages::v1;
use muster_model::wire::{invalid, texts};
use muster_model::{CommandOutcome, Refusal, RoomCommand, RoomQuery, RoomSettings, SearchEnd};
use muster_records::{RoomMember, RoomRecord, RoomTeam};
use muster_types::{ModeName, PlayerId, RoomId, Time};

use super::state::Leader;
use crate::rooms::MAX_MEMBERS;
use crate::settings::Mode;

impl Leader {
    pub(super) fn room_command(
        &mut self,
        now: Time,
        player: PlayerId,
        command: RoomCommand,
    ) -> Result<CommandOutcome, Refusal> {
        match command {
            RoomCommand::Open { mode, attributes, settings } => {
                self.open_room(player, mode, attributes, settings)?;
                return Ok(CommandOutcome::response(&v1::OpenRoomResponse {
                    room: self.room_view(player),
                }));
            }
            RoomCommand::Join { code, is_spectator, attributes } => {
                self.join_room(now, player, &code, is_spectator, &attributes)?;
                return Ok(CommandOutcome::response(&v1::JoinRoomResponse {
                    room: self.room_view(player),
                }));
            }
            RoomCommand::List(query) => {
                query
                    .mode
                    .iter()
                    .try_for_each(|mode| self.settings.mode_with_rooms(mode).map(drop))?;
                return Ok(CommandOutcome::response(&self.list_rooms(player, &query)));
            }
            RoomCommand::Leave => self.leave_room(player),
            RoomCommand::PickTeam { player: moved, team } => {
                self.pick_team(now, player, moved.unwrap_or(player), team)?
            }
            RoomCommand::SetReady(is_ready) => self.set_ready(now, player, is_ready)?,
            RoomCommand::Update(settings) => self.update_room(player, settings)?,
            RoomCommand::Remove(unwanted) => self.remove_from_room(player, unwanted)?,
            RoomCommand::Start { fills } => self.start_room(now, player, fills)?,
        }
        Ok(CommandOutcome::Done)
    }

    fn open_room(
        &mut self,
        host: PlayerId,
        name: ModeName,
        attributes: Attributes,
        mut settings: RoomSettings,
    ) -> Result<(), Refusal> {
        if self.rooms.hosted_by(host).is_ok_and(|room| room.mode == name) {
            return self.update_room(host, settings);
        }
        let all = self.settings.clone();
        let mode = all.mode_with_rooms(&name)?;
        let mut room = RoomRecord {
            id: RoomId(self.next_id()),
            code: self.rooms.unused_code(&mut self.rng),
            mode: name,
            is_listed: false,
            map: mode.choose_map(settings.map.take(), &mut self.rng)?,
            properties: Default::default(),
            attributes,
            members: vec![RoomMember { player: host, team: Some(Team(0)), is_ready: false }],
            teams: empty_teams(&mode.matching),
            barred: Vec::new(),
            filling_since: None,
            playing: None,
        };
        self.apply_settings(&mut room, mode, settings)?;
        self.leave_room(host);
        self.rooms.open(room);
        Ok(())
    }

    fn update_room(&mut self, host: PlayerId, settings: RoomSettings) -> Result<(), Refusal> {
        let (all, mut room) = (self.settings.clone(), self.rooms.hosted_by(host)?.clone());
        let mode = all.mode_with_rooms(&room.mode)?;
        self.apply_settings(&mut room, mode, settings)?;
        self.rooms.change(room.id, |old| *old = room);
        Ok(())
    }

    fn apply_settings(
        &mut self,
        room: &mut RoomRecord,
        mode: &Mode,
        settings: RoomSettings,
    ) -> Result<(), Refusal> {
        let agreed_to = (room.map.clone(), room.properties.clone());
        room.is_listed = settings.is_listed.unwrap_or(room.is_listed);
        room.properties = room
            .properties
            .with(&settings.properties)
            .map_err(|cause| invalid("properties", cause))?;
        if let Some(map) = settings.map {
            room.map = mode.choose_map(Some(map).filter(|map| !map.is_empty()), &mut self.rng)?;
        }
        if let Some(bots) = settings.bots {
            if bots.len() != room.teams.len() {
                return Err(invalid("bots_per_team", "one number for each team"));
            }
            for (team, bots) in room.team_numbers().zip(bots) {
                if bots > room.free_places(team) {
                    return Err(Refusal::NoPlace(format!(
                        "team {} has no place for so many bots",
                        team.0
                    )));
                }
                room.teams[team.index()].bots = bots;
            }
        }
        if (&room.map, &room.properties) != (&agreed_to.0, &agreed_to.1) {
            room.members.iter_mut().for_each(|member| member.is_ready = false);
        }
        Ok(())
    }

    /// Nobody learns that they are blocked or barred: the room is just not there for them.
    fn is_welcome_in(&self, room: &RoomRecord, player: PlayerId) -> bool {
        !room.barred.contains(&player)
            && !self.is_blocked_by(room.members.iter().map(|own| own.player), player)
    }

    fn join_room(
        &mut self,
        now: Time,
        player: PlayerId,
        code: &str,
        is_spectator: bool,
        attributes: &Attributes,
    ) -> Result<(), Refusal> {
        let room = self.rooms.with_code(code).ok_or_else(|| Refusal::no_such("code"))?;
        if room.member(player).is_some() {
            return Ok(());
        }
        if !self.is_welcome_in(room, player) {
            return Err(Refusal::no_such("code"));
        }
        let rules = &self.settings.mode_with_rooms(&room.mode)?.matching;
        let shared = shared_attributes(rules, &room.attributes, attributes)?;
        let emptiest =
            |&team: &Team| (room.free_places(team) - room.bots_in(team), room.free_places(team));
        let team = room.team_numbers().rev().max_by_key(emptiest).filter(|_| !is_spectator);
        if room.members.len() >= MAX_MEMBERS || team.is_some_and(|team| room.free_places(team) == 0)
        {
            return Err(Refusal::no_place("the room"));
        }
        self.require_place(room, team)?;
        let id = room.id;
        self.leave_room(player);
        self.rooms.change(id, |room| room.attributes = shared);
        self.rooms.add_member(id, player, team);
        self.follow_room_into_match(now, player);
        Ok(())
    }

    fn require_place(&self, room: &RoomRecord, team: Option<Team>) -> Result<(), Refusal> {
        let spectators = self.settings.mode_with_rooms(&room.mode)?.spectators;
        match team {
            Some(team) if team.index() >= room.teams.len() => {
                Err(invalid("team", "there is no such team"))
            }
            Some(team) if room.free_places(team) == 0 => Err(Refusal::no_place("the team")),
            None if spectators == 0 => Err(Refusal::needs_key("spectators")),
            None if room.spectators().count() >= spectators => {
                Err(Refusal::no_place("the audience"))
            }
            _ => Ok(()),
        }
    }

    /// A member who cannot come into the room's running match waits for the next.
    pub(super) fn follow_room_into_match(&mut self, now: Time, player: PlayerId) {
        let Some(room) = self.rooms.of(player) else { return };
        let Some((id, member)) = room.playing.zip(room.member(player)) else { return };
        _ = match member.team {
            Some(team) => self.drop_in(now, player, id, team),
            None => self.start_watching(player, id),
        };
    }

    pub(super) fn leave_room(&mut self, player: PlayerId) {
        let playing = self.rooms.of(player).and_then(|room| room.playing);
        if playing.is_some() && playing == self.players.watched_by(player) {
            self.players.watch(player, None);
        }
        self.rooms.remove_member(player);
    }

    fn pick_team(
        &mut self,
        now: Time,
        caller: PlayerId,
        moved: PlayerId,
        team: Option<Team>,
    ) -> Result<(), Refusal> {
        let room = if moved == caller {
            self.rooms.require(caller)?
        } else {
            self.rooms.hosted_by(caller)?
        };
        if room.member(moved).ok_or_else(|| Refusal::no_such("member"))?.team != team {
            self.require_place(room, team)?;
            self.rooms.change_member(moved, |member| member.team = team);
            // The host can change the next match's teams, but cannot put anyone into a match.
            if moved == caller || team.is_none() {
                self.follow_room_into_match(now, moved);
            }
        }
        Ok(())
    }

    pub(super) fn set_ready(
        &mut self,
        now: Time,
        player: PlayerId,
        is_ready: bool,
    ) -> Result<(), Refusal> {
        self.rooms.require(player)?;
        if is_ready {
            self.require_available(player)?;
            self.stop_searching(now, player, SearchEnd::Cancelled);
        }
        self.rooms.change_member(player, |member| member.is_ready = is_ready);
        Ok(())
    }

    fn remove_from_room(&mut self, host: PlayerId, unwanted: PlayerId) -> Result<(), Refusal> {
        let room = self.rooms.hosted_by(host)?;
        if unwanted == host {
            return Err(invalid("player_id", "must be another player's"));
        }
        if let Some(id) = room.member(unwanted).map(|_| room.id) {
            self.leave_room(unwanted);
            self.rooms.bar(id, unwanted);
        }
        Ok(())
    }

    /// Closes the rooms whose modes have gone, or have other teams now.
    pub(super) fn close_outdated_rooms(&mut self) {
        let is_outdated = |room: &&RoomRecord| {
            let places = room.teams.iter().map(|team| team.places as usize);
            let mode = self.settings.mode_with_rooms(&room.mode);
            !mode.is_ok_and(|mode| places.eq(mode.matching.team_sizes()))
        };
        for id in Vec::from_iter(self.rooms.iter().filter(is_outdated).map(|room| room.id)) {
            self.rooms.change(id, |room| room.members.clear());
        }
    }

    fn list_rooms(&self, player: PlayerId, query: &RoomQuery) -> v1::ListRoomsResponse {
        let (page, next) = self.rooms.list(query, |room| self.is_welcome_in(room, player));
        let rooms = page.into_iter().map(|room| self.room_summary(room)).collect();
        v1::ListRoomsResponse { rooms, next_page_token: texts(&next).concat() }
    }

    pub(super) fn room_view(&self, player: PlayerId) -> Option<v1::RoomState> {
        let room = self.rooms.of(player)?;
        let member = |&RoomMember { player, team, is_ready }: &RoomMember| {
            let options = self.players.session(player).map(|own| &own.record.options);
            v1::RoomMember {
                player_id: player.to_string(),
                team: team.map(|team| team.0.into()),
                ready: is_ready,
                display_name: self.players.display_name(player).unwrap_or_default(),
                properties: options.map(|own| own.properties.clone().into()).unwrap_or_default(),
            }
        };
        Some(v1::RoomState {
            members: room.members.iter().map(member).collect(),
            ..self.room_summary(room)
        })
    }

    fn room_summary(&self, room: &RoomRecord) -> v1::RoomState {
        let names = self.settings.modes.get(&room.mode).map(|mode| mode.matching.team_names());
        let team = |(team, name): (Team, String)| v1::RoomTeam {
            name,
            places: room.teams[team.index()].places,
            players: room.players_in(team),
            bots: room.bots_in(team),
        };
        v1::RoomState {
            room_id: room.id.to_string(),
            code: room.code.clone(),
            mode: room.mode.to_string(),
            map: room.map.clone().unwrap_or_default(),
            properties: room.properties.clone().into(),
            listed: room.is_listed,
            members: Vec::new(),
            teams: room.team_numbers().zip(names.unwrap_or_default()).map(team).collect(),
            filling: room.filling_since.is_some(),
            match_id: texts(&room.playing).concat(),
        }
    }
}

fn empty_teams(rules: &Rules) -> Vec<RoomTeam> {
    rules
        .team_sizes()
        .into_iter()
        .map(|places| RoomTeam { places: places as u32, bots: 0 })
        .collect()
}

/// Gives what a room's players share with a newcomer. The keys `equal` and `overlap` often keep builds
/// or platforms apart, which cannot play together in a room either.
fn shared_attributes(
    rules: &Rules,
    room: &Attributes,
    newcomer: &Attributes,
) -> Result<Attributes, Refusal> {
    let differs = |name: &String| {
        Refusal::TicketUnplayable(format!("the room's players have another `{name}`"))
    };
    if let Some(name) = rules.equal.iter().find(|&name| room.get(name) != newcomer.get(name)) {
        return Err(differs(name));
    }
    let mut shared = room.clone();
    for (name, values) in shared.iter_mut().filter(|(name, _)| rules.overlap.contains(name)) {
        values.retain(|value| newcomer.get(name).is_some_and(|own| own.contains(value)));
        if values.is_empty() {
            return Err(differs(name));
        }
    }
    Ok(shared)
}
