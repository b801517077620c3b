//! The rules of parties. Any change of members ends the party's search, so a ticket always equals
//! its party.

use muster_model::{CommandOutcome, PlayerOptions, Refusal, SearchEnd};
use muster_types::{PartyId, PlayerId, Time};

use super::state::Leader;
use crate::players::Engagement;

impl Leader {
    pub(super) fn set_options(&mut self, player: PlayerId, options: PlayerOptions) {
        self.players.change_session(player, |own| own.record.options = options);
        self.rooms.refresh_views(player);
        for invitation in self.parties.invitations_to(player) {
            if self.players.blocks(player, invitation.from) {
                self.parties.revoke(invitation.party, player);
            }
        }
    }

    pub(super) fn create_party(&mut self, player: PlayerId) -> PartyId {
        self.parties.party_of(player).unwrap_or_else(|| {
            let id = PartyId(self.next_id());
            self.parties.create(id, player);
            id
        })
    }

    pub(super) fn invite(
        &mut self,
        now: Time,
        host: PlayerId,
        guest: PlayerId,
    ) -> Result<(), Refusal> {
        let party = self.parties.led_by(host)?;
        if party.members.contains(&guest) || party.invited.contains_key(&guest) {
            return Ok(());
        }
        if party.members.len() >= self.settings.largest_party() {
            return Err(Refusal::PartyFull);
        }
        if self.players.require_session(guest)?.has_ended {
            return Err(Refusal::not_connected());
        }
        self.parties.require_room_to_invite(party, guest)?;
        // Nobody learns that they are blocked: the invitation just goes unanswered.
        if self.players.blocks(guest, host) {
            return Ok(());
        }
        self.parties.invite(
            self.clock.timestamp(now),
            host,
            guest,
            self.settings.invitation_lifetime,
        )
    }

    pub(super) fn answer_invitation(
        &mut self,
        now: Time,
        player: PlayerId,
        id: PartyId,
        accept: bool,
    ) -> Result<(), Refusal> {
        let invitation =
            self.parties.invitations_to(player).into_iter().find(|one| one.party == id);
        match (invitation, accept) {
            (Some(_), true) => return self.join(now, player, id),
            (Some(invitation), false) => {
                let until = self.clock.timestamp(now + self.settings.invitation_lifetime);
                self.parties.decline(invitation, player, until);
            }
            (None, true) if self.parties.party_of(player) != Some(id) => {
                return Err(Refusal::no_such("invitation"));
            }
            // The answer was taken before, and this is a retry.
            (None, _) => {}
        }
        Ok(())
    }

    pub(super) fn share_code(
        &mut self,
        now: Time,
        player: PlayerId,
    ) -> Result<CommandOutcome, Refusal> {
        let expires_in = self.settings.code_lifetime;
        let now = self.clock.timestamp(now);
        let code = self.parties.share_code(now, player, expires_in, &mut self.rng)?;
        Ok(CommandOutcome::Code { code, expires_in })
    }

    pub(super) fn join_by_code(
        &mut self,
        now: Time,
        player: PlayerId,
        code: &str,
    ) -> Result<PartyId, Refusal> {
        // Nobody learns that they are blocked: the code just does not work.
        let is_welcome = |&id: &PartyId| {
            let members = self.parties.members(id);
            members.contains(&player) || !self.is_blocked_by(members.iter().copied(), player)
        };
        let party = self.parties.with_code(self.clock.timestamp(now), code).filter(is_welcome);
        let id = party.ok_or_else(|| Refusal::no_such("code"))?;
        self.join(now, player, id).map(|()| id)
    }

    pub(super) fn join(&mut self, now: Time, player: PlayerId, id: PartyId) -> Result<(), Refusal> {
        let members = self.parties.members(id).to_vec();
        if members.contains(&player) {
            return Ok(());
        }
        if members.len() >= self.settings.largest_party() {
            return Err(Refusal::PartyFull);
        }
        members.iter().try_for_each(|&member| self.require_no_ready_check(member))?;
        self.leave_party(now, player)?;
        for &affected in members.iter().chain([&player]) {
            self.stop_searching(now, affected, SearchEnd::PartyChanged);
        }
        self.parties.add_member(id, player);
        Ok(())
    }

    pub(super) fn leave_party(&mut self, now: Time, player: PlayerId) -> Result<(), Refusal> {
        self.require_no_ready_check(player)?;
        if self.parties.party_of(player).is_some() {
            self.stop_searching(now, player, SearchEnd::PartyChanged);
            self.parties.remove_member(player);
        }
        Ok(())
    }

    pub(super) fn remove_member(
        &mut self,
        now: Time,
        leader: PlayerId,
        unwanted: PlayerId,
    ) -> Result<(), Refusal> {
        let id = self.parties.led_by(leader)?.id;
        if self.parties.party_of(unwanted) == Some(id) {
            self.leave_party(now, unwanted)?;
            self.parties.set_code(id, None);
        }
        self.parties.revoke(id, unwanted);
        Ok(())
    }

    /// A change of party would be a way out of a ready check without its penalty.
    fn require_no_ready_check(&self, player: PlayerId) -> Result<(), Refusal> {
        match self.players.session_engagement(player) {
            Engagement::Checking(_) => Err(Refusal::in_match(player)),
            _ => Ok(()),
        }
    }
}
