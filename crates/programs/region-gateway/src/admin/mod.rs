//! The service that operators call, from `muster`, the console, or a tool of their own.

mod audit;
mod calls;
mod controls;
mod matches;
mod moderation;
mod players;
mod rules;
mod staff;
mod status;
mod trends;

use std::fmt::Display;
use std::str::FromStr;
use std::sync::{Arc, LazyLock};

use muster_console::AdminApi;
use muster_gateway_core::staff::Role::{Admin, Support, Viewer};
use muster_model::Refusal;
use muster_model::wire::invalid;
use muster_net::{Request, Routes, Service, once};
use muster_records::{Store, StoreResult};

use self::calls::Method;
pub use self::rules::forget_overrides;
use crate::Node;

/// The largest request holds the rules.
const LARGEST_REQUEST: usize = 512 << 10;

/// Each method has the least role that may call it, and says how it enters the audit log.
static METHODS: LazyLock<Vec<Method>> = LazyLock::new(|| {
    vec![
        Method::read(Viewer, staff::describe_caller),
        Method::read(Viewer, status::describe),
        Method::read(Viewer, trends::read),
        Method::read(Viewer, players::search),
        Method::read(Viewer, players::find),
        Method::read(Viewer, players::presence),
        Method::read(Viewer, players::explain_search),
        Method::read(Viewer, matches::of_player),
        Method::read(Viewer, matches::describe),
        Method::read(Support, matches::log),
        Method::read(Support, audit::list),
        Method::logged(Support, players::export_one),
        Method::logged(Support, moderation::set_priority),
        Method::logged(Support, moderation::kick),
        Method::logged(Support, moderation::ban),
        Method::logged(Support, moderation::unban),
        Method::logged(Support, moderation::log_out),
        Method::logged(Support, moderation::reset_password),
        Method::logged(Support, moderation::unlink),
        Method::logged(Support, moderation::delete),
        Method::logged(Support, matches::void_one),
        Method::logged(Support, matches::void_of_player),
        Method::bulk(Admin, players::export_all),
        Method::bulk(Admin, matches::export),
        Method::bulk(Admin, moderation::enroll_test_players),
        Method::bulk(Admin, moderation::purge_test_players),
        Method::logged(Admin, controls::drain),
        Method::logged(Admin, controls::set_capacity),
        Method::logged(Admin, controls::start_season),
        Method::logged(Admin, controls::set_maintenance),
        Method::logged(Admin, controls::set_minimum_build),
        Method::logged(Admin, controls::rotate_keys),
        Method::logged(Admin, controls::rotate_join_key),
        // An allocator's URL can be a secret, so only an admin reads the rules.
        Method::read(Admin, rules::read),
        Method::read(Admin, rules::list),
        Method::logged(Admin, rules::apply),
        Method::read(Admin, staff::list),
        Method::logged(Admin, staff::add),
        Method::logged(Admin, staff::remove),
    ]
});

pub(crate) fn routes(node: &Arc<Node>) -> Routes {
    let service = METHODS.iter().fold(Service::new(node), |service, method| {
        service.encoded(method.path, move |node, Request { context, message }| async move {
            let operator = node.identify(context.token())?;
            method.call(node, operator, message).await.map(once)
        })
    });
    let pages = muster_console::pages(node.gateway.clone(), node.peers.clone(), node.clone());
    Routes::new(service.taking_up_to(LARGEST_REQUEST)).with_pages(pages)
}

impl Node {
    /// Reads the store without holding up anyone's login.
    async fn read<T: Send + 'static>(
        &self,
        operations: impl Fn(&mut dyn Store) -> StoreResult<T> + Send + 'static,
    ) -> Result<T, Refusal> {
        Ok(self.reader.transact(operations).await?)
    }
}

/// Reads the token of a later page.
fn page_token<T: FromStr>(text: &str) -> Result<Option<T>, Refusal> {
    let token = (!text.is_empty()).then(|| text.parse()).transpose();
    token.map_err(|_| invalid("page_token", "it is not from this call"))
}

/// Gives the token that follows a page, which is empty unless the page is full.
fn next_page_token<T, K: Display>(page: &[T], size: usize, key: impl Fn(&T) -> K) -> String {
    page.last().filter(|_| page.len() >= size).map(|last| key(last).to_string()).unwrap_or_default()
}
