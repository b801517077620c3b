//! The backend API: what a studio's backend and its dedicated servers call.

mod feed;
mod matches;
mod players;
mod requests;
mod tickets;
mod views;

use std::sync::Arc;

use muster_matchmaker_core::Matchmaker;
use muster_net::{Routes, Service};
use muster_process::Mailbox;
use muster_secrets::{Passwords, Secret};
use muster_store::Database;

/// A message about a match is read before its credential is checked. The largest result fits.
const MATCH_MESSAGE_LIMIT: usize = 512 << 10;

pub(crate) struct Backend {
    pub(crate) matchmaker: Mailbox<Matchmaker>,
    pub(crate) reader: Database,
    pub(crate) key: Secret,
    pub(crate) passwords: Passwords,
}

impl Backend {
    pub(crate) fn add_to(self: &Arc<Self>, routes: Routes) -> Routes {
        let guarded = Service::new(self)
            .guarded_by(&self.key)
            .unary(Self::create_ticket)
            .unary(Self::create_tickets)
            .unary(Self::create_match)
            .unary(Self::get_ticket)
            .streaming(Self::watch_tickets)
            .unary(Self::cancel_ticket)
            .unary(Self::answer_ready_check)
            .unary(Self::get_player)
            .unary(Self::set_display_name)
            .unary(Self::get_leaderboard)
            .unary(Self::import_ratings)
            .unary(Self::log_out_player)
            .unary(Self::reset_password)
            .unary(Self::delete_player)
            .streaming(Self::follow_feed);
        // These take matches' credentials too, so each call checks its own.
        let matches = Service::new(self)
            .taking_up_to(MATCH_MESSAGE_LIMIT)
            .unary(Self::get_match)
            .unary(Self::renew_lease)
            .unary(Self::report_leaver)
            .unary(Self::request_backfill)
            .unary(Self::cancel_backfill)
            .unary(Self::report_result)
            .unary(Self::set_match_properties)
            .unary(Self::add_spectator)
            .unary(Self::get_match_log)
            .unary(Self::get_join_key);
        routes.with(guarded).with(matches)
    }
}
