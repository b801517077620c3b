//! Simulated mobile clients for a Muster cluster. They use the client library and nothing else.

mod bots;
mod network;
mod play;
mod player;
mod report;
mod run;
mod scenario;
mod shaper;
mod tally;
mod threshold;
mod witness;

pub use network::Network;
pub use report::Report;
pub use run::{Progress, run};
pub use scenario::Scenario;
pub use threshold::Threshold;
