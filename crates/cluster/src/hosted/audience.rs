use std::sync::Arc;

use muster_game::ConfirmedSlot;
use muster_types::Demand;

/// Paces the frames of the players who share a demand: at a half, they get one for every two slots.
pub(super) struct Audience {
    demand: Demand,
    /// In thousandths of a frame.
    earned: u16,
    held_back: Vec<Arc<ConfirmedSlot>>,
}

impl Audience {
    pub(super) fn new(demand: Demand) -> Self {
        Self { demand, earned: 0, held_back: Vec::new() }
    }

    /// Says whether a frame is due.
    pub(super) fn push(&mut self, slot: Arc<ConfirmedSlot>) -> bool {
        self.held_back.push(slot);
        let earned = self.earned + self.demand.thousandths();
        self.earned = earned % Demand::FULL.thousandths();
        earned >= Demand::FULL.thousandths()
    }

    pub(super) fn take(&mut self) -> Vec<Arc<ConfirmedSlot>> {
        std::mem::take(&mut self.held_back)
    }
}
