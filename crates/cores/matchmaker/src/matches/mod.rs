//! The matches that have no result yet, wherever they run.

mod absences;
mod backfill;
mod mirrors;
mod roll_call;
mod running;

pub(crate) use backfill::{free_places, open_roles};
pub(crate) use running::{Consequence, Matches};
