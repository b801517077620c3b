use muster_types::Slot;

use crate::{BadSnapshot, Game, Replica, SavedScene, Scene, Setup, Snapshot, Team};

pub(crate) type Constructor = fn(&Setup) -> Box<dyn Game>;

/// Makes the copies of one match: a mirror's [`Scene`], or a client's [`Replica`].
#[derive(Debug, Clone)]
pub struct Script {
    pub(crate) constructor: Constructor,
    pub(crate) setup: Setup,
    pub(crate) loading_until: Slot,
}

impl Script {
    pub fn start(&self) -> Scene {
        Scene::new((self.constructor)(&self.setup), &self.setup, self.loading_until)
    }

    pub fn replica(&self, snapshot: &Snapshot) -> Result<Replica, BadSnapshot> {
        let setup = self.setup_with(snapshot.seats.clone())?;
        Replica::new((self.constructor)(&setup), snapshot)
    }

    #[doc(hidden)]
    pub fn resume(&self, saved: &SavedScene) -> Result<Scene, BadSnapshot> {
        let setup =
            self.setup_with(saved.attendance.players.iter().map(|player| player.team).collect())?;
        let mut scene = Scene::new((self.constructor)(&setup), &setup, self.loading_until);
        scene.restore(saved)?;
        Ok(scene)
    }

    fn setup_with(&self, seats: Vec<Team>) -> Result<Setup, BadSnapshot> {
        let fit = seats.iter().all(|team| team.0 < self.setup.teams);
        fit.then_some(Setup { seats, ..self.setup.clone() }).ok_or(BadSnapshot)
    }
}
