//! The whole cluster under random faults. `muster-fault-sim` runs more seeds.

use muster_fault_sim::{Sweep, storm, sweep};

#[test]
fn the_invariants_hold_through_storms_and_the_cluster_recovers() {
    let Sweep { tally, failed } = sweep(0..40);
    assert_eq!(failed, [0; 0]);
    assert!((1..tally.finished).contains(&tally.dedicated), "{tally:?}");
    assert!(tally.aborted > 0 && tally.mirrors_removed > 0, "the faults did no harm: {tally:?}");
    assert!((1..tally.quic_joins).contains(&tally.fallbacks), "{tally:?}");
    let tried = [
        tally.unrated,
        tally.replayed,
        tally.rematches,
        tally.messages,
        tally.watched_slots,
        tally.voided,
    ];
    assert!(tally.regions_struck > 0 && tally.calls_to_learnt_gateways > 0, "{tally:?}");
    assert!(!tried.contains(&0), "{tally:?}");
}

#[test]
fn a_storm_replays_exactly() {
    let first = storm(40);
    assert_eq!(first, storm(40));
    assert_ne!(first.digest, storm(41).digest);
}
