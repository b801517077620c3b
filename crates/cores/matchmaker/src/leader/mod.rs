//! One term of a leading matchmaker. Each file routes one kind of input between its parts.

mod accounts;
mod arranged;
mod backend_arranged;
mod backend_matches;
mod backend_tickets;
mod commands;
mod corrections;
mod deliveries;
mod ejections;
mod forming;
mod logs;
mod notices;
mod party;
mod placing;
mod planning;
mod rating;
mod reads;
mod regions;
mod rematches;
mod results;
mod room;
mod room_matches;
mod search;
mod sessions;
mod state;
mod term;
mod visitors;

pub(crate) use state::{Effect, Leader};
pub(crate) use term::{StoredState, Term};
