//! Writes a seeded tickets file for `muster replay` to standard output.
//!
//!     cargo run --release -p muster-matching --example tickets -- 6000 --per-second 2 --parties

use std::io;

use clap::Parser;
use muster_files::TicketsWriter;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::{Exp, StandardNormal};

/// Each pair is a party size, and how many of a hundred tickets have it.
const PARTIES: [(u64, u32); 5] = [(1, 60), (2, 22), (3, 9), (4, 3), (5, 6)];

/// Ratings are normal (1500, 300) within 800 to 3000, and friends lie about 80 from their centre.
#[derive(Parser)]
struct Args {
    tickets: u64,
    /// Arrive at random at this rate, instead of all at time 0
    #[arg(long)]
    per_second: Option<f64>,
    /// Four tickets in ten are parties of two to five
    #[arg(long)]
    parties: bool,
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let args = Args::parse();
    let pauses = args.per_second.map(Exp::new).transpose()?;
    let mut random = ChaCha8Rng::seed_from_u64(args.seed);
    let mut output = TicketsWriter::new(io::stdout().lock())?;
    let (mut seconds, mut players) = (0.0, 0);
    for ticket in 1..=args.tickets {
        seconds += pauses.map_or(0.0, |pauses| random.sample(pauses));
        let size =
            if args.parties { PARTIES.choose_weighted(&mut random, |size| size.1)?.0 } else { 1 };
        let mut normal = |deviation: f64| deviation * random.sample::<f64, _>(StandardNormal);
        let (centre, scatter) = (1500.0 + normal(300.0), if size == 1 { 0.0 } else { 80.0 });
        let members = (players + 1..=players + size).map(|player| {
            (format!("p{player}"), (centre + normal(scatter)).round().clamp(800.0, 3000.0))
        });
        output.record(format!("t{ticket}"), (seconds * 1000.0) as u64, members)?;
        players += size;
    }
    Ok(output.flush()?)
}
