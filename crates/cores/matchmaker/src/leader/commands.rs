//! What players ask of the leader, through their game servers.

use muster_model::calls::PlayerCommand;
use muster_model::{Command, CommandOutcome, Refusal, Reply};
use muster_records::{PlayerRecord, Store};
use muster_types::{PlayerId, Time};

use super::state::Leader;

impl Leader {
    pub(crate) fn command(&mut self, now: Time, sent: PlayerCommand, reply: Reply<CommandOutcome>) {
        self.hear_from(now, &sent.origin);
        let player = sent.session.player;
        let is_unknown = |player| self.players.session(player).is_none();
        match sent.request.read() {
            Err(refusal) => self.answer(reply, Err(refusal)),
            Ok(_) if is_unknown(player) => self.read_player(player, sent, reply),
            Ok(Command::Invite(guest)) if is_unknown(guest) => self.read_player(guest, sent, reply),
            Ok(command) => {
                let followed = self.follow_session(now, &sent.origin, sent.session, sent.arrival);
                let outcome = followed.and_then(|()| {
                    self.players.set_demand(player, sent.demand);
                    self.carry_out(now, player, command)
                });
                self.answer(reply, outcome);
            }
        }
    }

    fn carry_out(
        &mut self,
        now: Time,
        player: PlayerId,
        command: Command,
    ) -> Result<CommandOutcome, Refusal> {
        match command {
            Command::Find(search) => {
                return self.find(now, player, search).map(CommandOutcome::Ticket);
            }
            Command::CreateParty => return Ok(CommandOutcome::Party(self.create_party(player))),
            Command::JoinParty(code) => {
                return self.join_by_code(now, player, &code).map(CommandOutcome::Party);
            }
            Command::ShareCode => return self.share_code(now, player),
            Command::Room(command) => return self.room_command(now, player, command),
            Command::StayTogether(id) => {
                return self.stay_together(now, player, id).map(CommandOutcome::Party);
            }
            Command::ShareMatch { is_for_spectators } => {
                return self.share_match(player, is_for_spectators);
            }
            Command::AnswerRematch { id, accept } => {
                self.answer_rematch(now, player, id, accept)?
            }
            Command::JoinMatch(code) => self.join_match(now, player, &code)?,
            Command::StopWatching => self.players.watch(player, None),
            Command::SetOptions(options) => self.set_options(player, options),
            Command::Cancel => self.cancel(now, player)?,
            Command::AnswerReadyCheck { id, accept } => {
                self.answer_ready_check(now, player, id, accept)?;
            }
            Command::Invite(other) | Command::RemoveMember(other) if other == player => {
                return Err(Refusal::Invalid("player_id: must be another player's".into()));
            }
            Command::Invite(guest) => self.invite(now, player, guest)?,
            Command::AnswerInvitation { party, accept } => {
                self.answer_invitation(now, player, party, accept)?;
            }
            Command::LeaveParty => self.leave_party(now, player)?,
            Command::RemoveMember(unwanted) => self.remove_member(now, player, unwanted)?,
        }
        Ok(CommandOutcome::Done)
    }

    /// Reads a player whom a command is about, and then retries the command.
    fn read_player(&mut self, player: PlayerId, sent: PlayerCommand, reply: Reply<CommandOutcome>) {
        let timeout = self.settings.timing.server_timeout;
        let is_guest = player != sent.session.player;
        let read = move |store: &mut dyn Store| {
            // A guest's server may have registered since the leader last looked.
            Ok((store.player(player)?, is_guest.then(|| store.directory(timeout)).transpose()?))
        };
        let mark = self.lookups.mark();
        self.query(read, move |leader, now, read| {
            if leader.lookups.is_stale(player, mark) {
                return leader.command(now, sent, reply);
            }
            let admitted = read.and_then(|(profile, directory)| {
                directory.inspect(|directory| leader.follow_directory(now, directory));
                leader.admit(now, player, profile.ok_or_else(|| Refusal::no_such("player"))?, &sent)
            });
            match admitted {
                Ok(()) => leader.command(now, sent, reply),
                Err(refusal) => leader.answer(reply, Err(refusal)),
            }
        });
    }

    fn admit(
        &mut self,
        now: Time,
        player: PlayerId,
        profile: PlayerRecord,
        sent: &PlayerCommand,
    ) -> Result<(), Refusal> {
        let server = if player != sent.session.player {
            self.server_of(&profile).ok_or_else(Refusal::not_connected)?
        } else if profile.generation == sent.session.generation {
            sent.origin.clone()
        } else {
            return Err(Refusal::Superseded);
        };
        if self.players.session(player).is_none() {
            self.add_session(now, player, server, profile);
        }
        Ok(())
    }
}
