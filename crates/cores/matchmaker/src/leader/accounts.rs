//! The backend's requests about players. They go through the leader, which keeps copies of some.

use muster_model::calls::Ejection;
use muster_model::{Refusal, Reply, SearchEnd, SessionId, Then};
use muster_records::{Change, DisplayName, PlayerRecord, Store, profile};
use muster_types::{PlayerId, Time};

use super::state::{Effect, Leader};
use crate::backend::{AccountChange, Import, PlayerRef, PlayerView};
use crate::lookups::{Found, IfNew};
use crate::players::Engagement;

impl Leader {
    pub(crate) fn get_player(&mut self, player: PlayerRef, reply: Reply<PlayerView>) {
        self.look_up(
            vec![(player.clone(), IfNew::Skip)],
            reply,
            move |leader, now, found, reply| {
                let view = found.get(&player).map(|(id, record)| PlayerView {
                    id: *id,
                    studio_id: record.studio_id.clone(),
                    display_name: record.display_name.text.clone(),
                    ratings: profile::ratings(record, &leader.settings.ladder, leader.moment(now)),
                });
                leader.answer(reply, view);
            },
        );
    }

    pub(crate) fn fix_display_name(
        &mut self,
        player: PlayerRef,
        text: Option<String>,
        reply: Reply<()>,
    ) {
        let wanted = vec![(player.clone(), IfNew::Create { is_test: false })];
        self.look_up(wanted, reply, move |leader, _, found, reply| match found.get(&player) {
            Ok(&(player, _)) => leader.note_renaming(
                player,
                Some(DisplayName { is_fixed: text.is_some(), text }),
                reply,
            ),
            Err(refusal) => leader.answer(reply, Err(refusal)),
        });
    }

    /// Stores a new name, if one is given, and shows the stored one to the player's party and room.
    pub(crate) fn note_renaming(
        &mut self,
        player: PlayerId,
        new: Option<DisplayName>,
        reply: Reply<()>,
    ) {
        let read = move |store: &mut dyn Store| {
            new.iter().try_for_each(|name| store.set_display_name(player, name))?;
            Ok(store.player(player)?.unwrap_or_default().display_name)
        };
        self.query(read, move |leader, _, name| {
            let outcome = name.map(|name| {
                leader.amend(player, |profile| profile.display_name = name);
                let party = leader.parties.view(player).members;
                party.into_iter().for_each(|member| leader.players.refresh_view(member));
                leader.rooms.refresh_views(player);
            });
            leader.answer(reply, outcome);
        });
    }

    pub(crate) fn import_ratings(&mut self, imports: Vec<Import>, reply: Reply<usize>) {
        let if_new = IfNew::Create { is_test: false };
        let wanted = imports.iter().map(|import| (import.player.clone(), if_new)).collect();
        self.look_up(wanted, reply, |leader, _, found, reply| {
            let outcome = leader.set_ratings(imports, found);
            leader.answer(reply, outcome);
        });
    }

    /// Gives the number of ratings that it has kept.
    fn set_ratings(&mut self, imports: Vec<Import>, found: &Found) -> Result<usize, Refusal> {
        let (mut ratings, mut kept) = (Vec::new(), 0);
        for Import { player, pool, mut rating, keeps_played } in imports {
            let (player, profile) = found.get(&player)?;
            let old = profile.ratings.get(&pool).map(|old| &old.progress);
            if keeps_played && old.is_some_and(|old| old.played_at.is_some()) {
                kept += 1;
                continue;
            }
            rating.progress.standing = old.and_then(|old| old.standing);
            ratings.push((*player, pool, rating));
        }
        self.take_up_ratings(&ratings);
        self.journal.write(Change::SetRatings(ratings));
        Ok(kept)
    }

    pub(crate) fn recover_account(
        &mut self,
        player: PlayerRef,
        change: impl AccountChange,
        reply: Reply<()>,
    ) {
        let wanted = vec![(player.clone(), IfNew::Skip)];
        self.look_up(wanted, reply, move |leader, _, found, reply| match found.get(&player) {
            Ok(&(player, _)) => leader.recover(player, change, reply),
            Err(refusal) => leader.answer(reply, Err(refusal)),
        });
    }

    /// The answer waits for the end of the session, so that a backend repeats a call that left one.
    fn recover(&mut self, player: PlayerId, change: impl AccountChange, reply: Reply<()>) {
        let timeout = self.settings.timing.server_timeout;
        let apply = move |store: &mut dyn Store| {
            let mut servers = store.directory(timeout)?.servers.into_iter().map(|own| own.peer);
            Ok(change(store, player)?.map(|record| {
                let server = servers.find(|peer| Some(&peer.name) == record.server.as_ref());
                (SessionId { player, generation: record.generation }, server)
            }))
        };
        self.query(apply, move |leader, _, outcome| match outcome.flatten() {
            Ok((session, Some(server))) => {
                let then =
                    Then::new(|leader: &mut Self, _, released| leader.answer(reply, released));
                leader.journal.hold(Effect::Release(
                    server.address,
                    session,
                    Refusal::InvalidToken,
                    then,
                ));
            }
            outcome => leader.answer(reply, outcome.map(drop)),
        });
    }

    pub(crate) fn delete_account(&mut self, player: PlayerRef, reply: Reply<()>) {
        let wanted = vec![(player.clone(), IfNew::Skip)];
        self.look_up(wanted, reply, move |leader, now, found, reply| match found.get(&player) {
            Ok((player, profile)) => leader.delete(now, *player, profile, reply),
            Err(_) => leader.answer(reply, Ok(())),
        });
    }

    fn delete(&mut self, now: Time, player: PlayerId, profile: &PlayerRecord, reply: Reply<()>) {
        match self.players.engagement(player) {
            Engagement::Free { .. } => {}
            Engagement::Searching(ticket) => self.close_ticket(ticket, SearchEnd::PartyChanged),
            Engagement::Checking(_) | Engagement::Playing(_) => {
                return self.answer(reply, Err(Refusal::in_match(player)));
            }
        }
        self.eject(now, player, Ejection::Deleted);
        if let Some(server) = profile.server.as_ref().and_then(|name| self.servers.named(name)) {
            let session = SessionId { player, generation: profile.generation };
            let cause = Refusal::account_deleted();
            self.journal.hold(Effect::Release(
                server.address.clone(),
                session,
                cause,
                Then::ignore(),
            ));
        }
        self.query(
            move |store| store.delete_accounts(&[player]),
            move |leader, _, spared| {
                let is_gone = |spared: Vec<_>| {
                    spared.is_empty().then_some(()).ok_or(Refusal::in_match(player))
                };
                leader.answer(reply, spared.and_then(is_gone));
            },
        );
    }
}
