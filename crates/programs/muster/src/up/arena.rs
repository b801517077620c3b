//! What `muster up` sets so that a person can play at once, unless the operator has set it.

use std::io::{self, Write};
use std::net::SocketAddr;

use loadgen::Scenario;
use muster_config::{Config, Flags, Override};
use muster_region_gateway::{ARENA_PATH, Urls};
use tonic::transport::Uri;

const LOCAL_PAGES: &str = "['http://localhost:*', 'http://127.0.0.1:*', 'http://[::1]:*']";
/// There are few bots, so a person who has won or lost a lot must still meet them.
const ANY_RATING: &str = "2000";
/// The page lets a friend watch.
const SPECTATORS: [&str; 2] = ["modes.arena-5v5.spectators", "modes.arena-1v1.spectators"];

pub(super) fn defaults(flags: &Flags, has_bots: bool) -> Vec<Option<Override>> {
    let mut defaults = vec![("gateway.serve_arena", "true"), ("web.allowed_origins", LOCAL_PAGES)];
    if has_bots {
        defaults.extend(SPECTATORS.map(|key| (key, "16")));
    }
    let windows = ["window", "max_window", "narrowest_window"]
        .map(|key| format!("modes.{}.matching.{key}", Scenario::DEFAULT_MODE));
    if has_bots && !windows.iter().any(|key| flags.gives(key)) {
        defaults.extend(windows[..2].iter().map(|key| (key.as_str(), ANY_RATING)));
    }
    defaults.retain(|(key, _)| !flags.gives(key));
    defaults.into_iter().map(|(key, value)| Override::flag("up", key, Some(value))).collect()
}

/// Gives the origin at which people open the arena, if it is served.
pub(super) fn site(config: &Config, urls: &Urls) -> Option<String> {
    let gateway: Uri = urls.players.as_str().parse().ok().filter(|_| config.gateway.serve_arena)?;
    let shared = config.game_server.listen.ip();
    if !config.gateway.listen.ip().is_unspecified() || shared.is_unspecified() {
        return Some(urls.players.to_string());
    }
    let scheme = if config.tls.players.is_some() { "https" } else { "http" };
    Some(format!("{scheme}://{}", SocketAddr::new(shared, gateway.port_u16()?)))
}

pub(super) fn print_link(config: &Config, urls: &Urls) {
    if let Some(site) = site(config, urls) {
        _ = writeln!(io::stderr(), "\n    Play the arena at {site}{ARENA_PATH}\n");
    }
}
