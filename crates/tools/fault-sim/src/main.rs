//! Runs many seeds of the simulation: `muster-fault-sim COUNT [FIRST]`.

use std::process::ExitCode;

use muster_fault_sim::{Sweep, Tally, sweep};

fn main() -> ExitCode {
    let numbers: Result<Vec<u64>, _> = std::env::args().skip(1).map(|arg| arg.parse()).collect();
    let seeds = match numbers.as_deref() {
        Ok(&[count @ 1..=u64::MAX]) => 0..count,
        Ok(&[count @ 1..=u64::MAX, first]) if first.checked_add(count).is_some() => {
            first..first + count
        }
        _ => {
            eprintln!("usage: muster-fault-sim COUNT [FIRST]: runs COUNT seeds, from FIRST or 0");
            return ExitCode::from(2);
        }
    };
    let Sweep { tally, failed } = sweep(seeds.clone());
    let Tally { steps, faults, finished, dedicated, aborted, corrected, mirrors_removed, .. } =
        tally;
    println!(
        "{} seeds passed: {steps} steps, {faults} faults, {mirrors_removed} mirrors removed, \
         {finished} matches finished ({dedicated} dedicated), {aborted} aborted, {corrected} aborts corrected",
        seeds.end - seeds.start - failed.len() as u64
    );
    let Tally { unrated, replayed, rematches, messages, watched_slots, .. } = tally;
    println!(
        "{unrated} matches were unrated, and {replayed} logs replayed; players had {rematches} rematches, \
         {messages} messages, and {watched_slots} slots as spectators"
    );
    println!(
        "{} times a region was lost or cut off, and {} matches were voided",
        tally.regions_struck, tally.voided
    );
    let Some(first) = failed.first() else { return ExitCode::SUCCESS };
    println!("{} failed: {failed:?}", failed.len());
    println!("replay one with: cargo run -p muster-fault-sim --example replay {first}");
    ExitCode::FAILURE
}
