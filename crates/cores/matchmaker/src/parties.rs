//! Parties, their invitations and their codes.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use muster_model::{Invitation, PartyView, Refusal};
use muster_records::{Change, PartyCode, PartyRecord};
use muster_types::{PartyId, PlayerId, Timestamp};
use rand::Rng;
use rustc_hash::FxHashMap;

use crate::codes::unused_code;

/// One party can have this many invitations open, and so can one player.
const MAX_INVITATIONS: usize = 16;
/// A player remembers this many of those who invited them.
const INVITERS_KEPT: usize = 64;

#[derive(Default)]
pub(crate) struct Parties {
    all: FxHashMap<PartyId, PartyRecord>,
    links: FxHashMap<PlayerId, Links>,
    codes: BTreeMap<String, PartyId>,
    /// These are ordered by expiry.
    invitations: BTreeSet<(Timestamp, PartyId, PlayerId)>,
    /// These parties have changed since they were last stored.
    unsaved: BTreeSet<PartyId>,
    /// These players are due a new view.
    outdated: Vec<PlayerId>,
}

/// What one player has to do with parties.
#[derive(Default)]
struct Links {
    party: Option<PartyId>,
    invited_to: Vec<PartyId>,
    /// These players have invited them lately, and may again from these times. The oldest is first.
    invited_by: Vec<(PlayerId, Timestamp)>,
}

impl Links {
    fn make_wait(&mut self, host: PlayerId, until: Timestamp) {
        self.invited_by.retain(|&(known, _)| known != host);
        if self.invited_by.len() == INVITERS_KEPT {
            self.invited_by.remove(0);
        }
        self.invited_by.push((host, until));
    }
}

impl Parties {
    pub(crate) fn len(&self) -> usize {
        self.all.len() + self.links.len() + self.codes.len() + self.invitations.len()
    }

    pub(crate) fn party_of(&self, player: PlayerId) -> Option<PartyId> {
        self.links.get(&player)?.party
    }

    /// The first member leads. A party that does not exist has none.
    pub(crate) fn members(&self, id: PartyId) -> &[PlayerId] {
        self.all.get(&id).map_or(&[], |party| &party.members)
    }

    pub(crate) fn led_by(&self, player: PlayerId) -> Result<&PartyRecord, Refusal> {
        match self.party_of(player).and_then(|id| self.all.get(&id)) {
            None => Err(Refusal::NotFound("the player is in no party".into())),
            Some(party) if party.members.first() == Some(&player) => Ok(party),
            Some(_) => Err(Refusal::NotPartyLeader),
        }
    }

    pub(crate) fn with_code(&self, now: Timestamp, text: &str) -> Option<PartyId> {
        let party = self.all.get(self.codes.get(text)?)?;
        party.code.as_ref().filter(|code| code.expires_at > now).map(|_| party.id)
    }

    pub(crate) fn invitations_to(&self, player: PlayerId) -> Vec<Invitation> {
        let parties = self.links.get(&player).into_iter().flat_map(|links| &links.invited_to);
        let invitation = |&party| Some(Invitation { party, from: *self.members(party).first()? });
        parties.filter_map(invitation).collect()
    }

    pub(crate) fn view(&self, player: PlayerId) -> PartyView {
        let id = self.party_of(player);
        let members = id.map(|id| self.members(id).to_vec()).unwrap_or_default();
        PartyView {
            id,
            members,
            invitations: self.invitations_to(player),
            display_names: BTreeMap::new(),
        }
    }

    fn links(&mut self, player: PlayerId) -> &mut Links {
        self.links.entry(player).or_default()
    }

    /// Restores a party that is already stored.
    pub(crate) fn restore(&mut self, party: PartyRecord) {
        party.members.iter().for_each(|&member| self.links(member).party = Some(party.id));
        for (&guest, &expires_at) in &party.invited {
            self.links(guest).invited_to.push(party.id);
            self.invitations.insert((expires_at, party.id, guest));
        }
        self.codes.extend(party.code.iter().map(|code| (code.text.clone(), party.id)));
        self.all.insert(party.id, party);
    }

    pub(crate) fn create(&mut self, id: PartyId, leader: PlayerId) {
        self.restore(PartyRecord { id, members: vec![], invited: BTreeMap::new(), code: None });
        self.add_member(id, leader);
    }

    /// Changes a party, which is then stored and shown to everyone who could see it.
    fn change(&mut self, id: PartyId, change: impl FnOnce(&mut PartyRecord)) {
        let Some(party) = self.all.get_mut(&id) else { return };
        self.outdated.extend(party.members.iter().chain(party.invited.keys()));
        change(party);
        self.unsaved.insert(id);
    }

    /// Refuses an invitation that would be one too many, for the party or for the guest.
    pub(crate) fn require_room_to_invite(
        &self,
        party: &PartyRecord,
        guest: PlayerId,
    ) -> Result<(), Refusal> {
        let received = self.links.get(&guest).map_or(0, |links| links.invited_to.len());
        if party.invited.len().max(received) >= MAX_INVITATIONS {
            return Err(Refusal::LimitExceeded("too many open invitations".into()));
        }
        Ok(())
    }

    pub(crate) fn invite(
        &mut self,
        now: Timestamp,
        host: PlayerId,
        guest: PlayerId,
        lifetime: Duration,
    ) -> Result<(), Refusal> {
        let id = self.led_by(host)?.id;
        let links = self.links(guest);
        let mut waits = links.invited_by.iter();
        if let Some((_, until)) = waits.find(|&&(known, until)| known == host && now < until) {
            let message = "that player's last invitation was declined or withdrawn".into();
            return Err(Refusal::TooSoon { message, retry_after: until.since(now) });
        }
        let expires_at = now + lifetime;
        links.invited_to.push(id);
        links.make_wait(host, expires_at);
        self.invitations.insert((expires_at, id, guest));
        self.change(id, |party| _ = party.invited.insert(guest, expires_at));
        self.outdated.push(guest);
        Ok(())
    }

    /// The party's leader cannot invite this guest again before `until`.
    pub(crate) fn decline(&mut self, invitation: Invitation, guest: PlayerId, until: Timestamp) {
        self.links(guest).make_wait(invitation.from, until);
        self.revoke(invitation.party, guest);
    }

    pub(crate) fn revoke(&mut self, id: PartyId, guest: PlayerId) {
        let invited = self.all.get(&id).and_then(|party| party.invited.get(&guest));
        let Some(&expires_at) = invited else { return };
        self.invitations.remove(&(expires_at, id, guest));
        if let Some(links) = self.links.get_mut(&guest) {
            links.invited_to.retain(|&party| party != id);
        }
        self.change(id, |party| _ = party.invited.remove(&guest));
    }

    pub(crate) fn expire_invitations(&mut self, now: Timestamp) {
        let expired = self.invitations.iter().take_while(|&&(expires_at, ..)| expires_at <= now);
        for (_, id, guest) in expired.copied().collect::<Vec<_>>() {
            self.revoke(id, guest);
        }
    }

    /// Gives the code of the party that a player leads. It is made if need be, and lasts from now.
    pub(crate) fn share_code(
        &mut self,
        now: Timestamp,
        leader: PlayerId,
        lifetime: Duration,
        rng: &mut impl Rng,
    ) -> Result<String, Refusal> {
        let party = self.led_by(leader)?;
        let current = party.code.clone().filter(|code| code.expires_at > now);
        let text = current.map_or_else(
            || unused_code(rng, |code| self.codes.contains_key(code)),
            |code| code.text,
        );
        self.set_code(party.id, Some(PartyCode { text: text.clone(), expires_at: now + lifetime }));
        Ok(text)
    }

    pub(crate) fn set_code(&mut self, id: PartyId, code: Option<PartyCode>) {
        if let Some(old) = self.all.get(&id).and_then(|party| party.code.as_ref()) {
            self.codes.remove(&old.text);
        }
        self.codes.extend(code.iter().map(|code| (code.text.clone(), id)));
        self.change(id, |party| party.code = code);
    }

    /// The player must be in no party.
    pub(crate) fn add_member(&mut self, id: PartyId, player: PlayerId) {
        self.revoke(id, player);
        let members = self.members(id).to_vec();
        let links = self.links(player);
        links.party = Some(id);
        links.invited_by.retain(|(host, _)| !members.contains(host));
        self.change(id, |party| party.members.push(player));
        self.outdated.push(player);
    }

    /// A party ends with its last member.
    pub(crate) fn remove_member(&mut self, player: PlayerId) {
        let Some(id) = self.links.get_mut(&player).and_then(|links| links.party.take()) else {
            return;
        };
        self.change(id, |party| party.members.retain(|&member| member != player));
        let Some(empty) = self.all.get(&id).filter(|party| party.members.is_empty()) else {
            return;
        };
        for guest in empty.invited.keys().copied().collect::<Vec<_>>() {
            self.revoke(id, guest);
        }
        self.set_code(id, None);
        self.all.remove(&id);
    }

    /// Takes a player whose session has ended out of their party and their invitations.
    pub(crate) fn forget(&mut self, player: PlayerId) {
        self.remove_member(player);
        for id in self.links.remove(&player).unwrap_or_default().invited_to {
            self.revoke(id, player);
        }
    }

    pub(crate) fn take_outdated(&mut self) -> Vec<PlayerId> {
        std::mem::take(&mut self.outdated)
    }

    pub(crate) fn take_changes(&mut self) -> Vec<Change> {
        let unsaved = std::mem::take(&mut self.unsaved);
        let change =
            |id| self.all.get(&id).cloned().map_or(Change::DropParty(id), Change::PutParty);
        unsaved.into_iter().map(change).collect()
    }
}
