//! The names that players are shown by.

use muster_model::calls::Call;
use muster_model::{Address, Refusal, Reply, Then};
use muster_records::{DisplayName, PlayerRecord, Store, StoreResult};
use muster_types::PlayerId;
use unicode_normalization::UnicodeNormalization;

use crate::credentials::{named, require_visible_name};
use crate::{Effect, Gateway};

/// Checks a display name, which must be as visible as an account's. Empty text is none.
pub fn display_name(text: &str) -> Result<Option<String>, Refusal> {
    if text.is_empty() {
        return Ok(None);
    }
    require_visible_name(&named(text)?)?;
    Ok(Some(text.nfc().collect()))
}

/// Has a player's name follow the studio's token. An empty one removes a fixed name, and lets the player choose.
/// Says whether the name that others see has changed.
pub(super) fn follow_token(
    store: &mut dyn Store,
    player: PlayerId,
    record: &PlayerRecord,
    claimed: Option<&String>,
) -> StoreResult<bool> {
    let old = &record.display_name;
    let Some(text) = claimed else { return Ok(false) };
    let new = match text.as_str() {
        "" if old.is_fixed => DisplayName::default(),
        "" => old.clone(),
        _ => DisplayName { text: Some(text.clone()), is_fixed: true },
    };
    if new != *old {
        store.set_display_name(player, &new)?;
    }
    Ok(new.text != old.text)
}

impl Gateway {
    pub fn set_display_name(&mut self, player: PlayerId, text: Option<String>, reply: Reply<()>) {
        let timeout = self.timing.server_timeout;
        let rename = move |store: &mut dyn Store| {
            let Some(record) = store.lock_player(player)? else {
                return Ok(Err(Refusal::InvalidToken));
            };
            if record.display_name.is_fixed && record.display_name.text != text {
                return Ok(Err(Refusal::Invalid("name: the studio has fixed it".into())));
            }
            store.set_display_name(
                player,
                &DisplayName { text: text.clone(), ..record.display_name },
            )?;
            // A leader that starts later reads the new name itself.
            Ok(Ok(store.directory(timeout)?.leader))
        };
        self.query(rename, reply, move |gateway, _, leader, reply| match leader {
            Ok(Some(leader)) => {
                let then = Then::new(|gateway: &mut Self, _, told| gateway.answer(reply, told));
                gateway.tell_of_renaming(leader, player, then);
            }
            outcome => gateway.answer(reply, outcome.map(drop)),
        });
    }

    pub(super) fn tell_of_renaming(
        &mut self,
        leader: Address,
        player: PlayerId,
        then: Then<Self, ()>,
    ) {
        self.effects.push_back(Effect::Call(Call::NoteRenaming(leader, player, then)));
    }
}
