use muster_game::{Event, Seat};
use muster_types::Slot;

use crate::Entry;
use crate::log::Log;

/// Orders a slot's events by a lot drawn for each seat in each slot, so that no player and no
/// server is always first. One seat's events keep their order.
pub(crate) fn events_of(logs: &[Log], seed: u64, slot: Slot) -> Vec<Event> {
    let event = |entry: &Entry| match entry {
        Entry::Play(event) => Some(event.clone()),
        Entry::Checkpoint(_) | Entry::Message(_) | Entry::Admit(_) => None,
    };
    let mut events: Vec<_> =
        logs.iter().flat_map(|log| log.in_slot(slot)).filter_map(event).collect();
    events.sort_by_key(|event| lot(seed, slot, event.seat));
    events
}

/// Applies the finalizer of SplitMix64. It is a bijection, so two seats never draw the same lot.
fn lot(seed: u64, slot: Slot, seat: Seat) -> u64 {
    let mut bits = seed ^ (u64::from(slot.0) << 16 | u64::from(seat.0));
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_seat_goes_first_about_equally_often() {
        let mut firsts = [0; 10];
        for slot in (0..10_000).map(Slot) {
            let first = Seat::all().take(10).min_by_key(|&seat| lot(7, slot, seat)).unwrap();
            firsts[first.index()] += 1;
        }
        assert!(firsts.iter().all(|count| (900..1100).contains(count)), "{firsts:?}");
    }
}
