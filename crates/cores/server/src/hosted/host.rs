//! Names another host when the present one is out of reach. The scene replaces one who has left.

use muster_game::{Action, Event, Scene, Seat};
use muster_mirror::Entry;
use muster_types::Time;

use super::HostedMatch;

impl HostedMatch {
    pub(super) fn replace_missing_host(&mut self, now: Time) {
        let is_in_play = |scene: &&Scene| scene.is_opaque() && scene.attendance().played > 0;
        let Some(scene) = self.mirror.scene().filter(is_in_play) else { return };
        let mirror_of = |seat: Seat| {
            let occupant = self.spec.seats.get(seat.index())?;
            self.spec.mirrors.live_named(&occupant.server).map(|(mirror, _)| mirror)
        };
        // Only a player's own mirror can tell, so it is taken on trust that the others' are there.
        let is_there = |&seat: &Seat| match mirror_of(seat) {
            Some(mirror) if mirror == self.me => {
                self.players.get(&seat).is_some_and(|own| own.is_reachable(now))
            }
            mirror => mirror.is_some(),
        };
        let successor =
            if is_there(&scene.host()) { None } else { scene.successors().find(is_there) };
        if let Some(seat) = successor {
            let event = Event { seat, action: Action::BecameHost };
            self.mirror.submit(self.present_slot(now), Entry::Play(event));
        }
    }
}
