//! The service that operators call.

mod controls;
mod players;
mod status;

use std::sync::Arc;

use muster_net::{Routes, Service};
use muster_secrets::Secret;

use crate::Node;

pub(crate) fn routes(node: &Arc<Node>, secret: &Secret) -> Routes {
    let service = Service::new(node)
        .guarded_by(secret)
        .unary(status::describe)
        .unary(status::explain_search)
        .unary(status::match_log)
        .unary(players::find)
        .unary(players::set_priority)
        .unary(players::kick)
        .unary(players::ban)
        .unary(players::unban)
        .unary(players::log_out)
        .unary(players::reset_password)
        .unary(players::unlink)
        .unary(players::delete)
        .unary(players::enroll_test_players)
        .unary(players::purge_test_players)
        .unary(controls::drain)
        .unary(controls::set_capacity)
        .unary(controls::start_season)
        .unary(controls::set_maintenance)
        .unary(controls::set_minimum_build)
        .unary(controls::apply_rules)
        .unary(controls::rotate_keys)
        .unary(controls::rotate_join_key);
    let pages = muster_dashboard::pages(node.gateway.clone(), node.peers.clone(), secret.clone());
    Routes::new(service).with_pages(pages)
}
