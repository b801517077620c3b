//! The facts about a caller that a handler can read.

use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use axum::http::header::{AUTHORIZATION, HOST};
use axum::http::uri::Authority;
use axum::http::{self, HeaderValue};
use ipnet::IpNet;
use muster_process::now;
use muster_secrets::{Secret, bearer_in};
use muster_types::RateLimiter;

use super::connection::Site;
use super::revocation::Revocation;
use super::slots::Slot;

/// A connection may save up its allowance of calls for this long.
const BURST: Duration = Duration::from_secs(2);

/// The other end of a connection.
pub(super) struct Caller {
    pub(super) site: Arc<Site>,
    pub(super) peer: IpAddr,
    pub(super) slot: Slot,
    rate: Mutex<RateLimiter>,
}

impl Caller {
    pub(super) fn new(site: Arc<Site>, peer: IpAddr, slot: Slot) -> Arc<Self> {
        let rate = Mutex::new(RateLimiter { full_at: now() });
        Arc::new(Self { site, peer: peer.to_canonical(), slot, rate })
    }

    pub(super) fn is_proxy(&self) -> bool {
        is_among(self.peer, &self.site.trusted_proxies)
    }

    /// Counts a call, or says by how much it is too early.
    pub(super) fn spend(&self) -> Result<(), Duration> {
        let Some(limit) = self.site.calls_per_second else { return Ok(()) };
        self.rate.lock().unwrap_or_else(PoisonError::into_inner).take(
            now(),
            Duration::from_secs(1) / limit.get(),
            BURST,
        )
    }
}

/// The context of one call, apart from its messages. Clones are cheap.
#[derive(Clone)]
pub struct Context(Arc<Call>);

struct Call {
    caller: Arc<Caller>,
    token: String,
    head: Head,
    revocation: Revocation,
}

/// What the headers of a call, or of a socket's handshake, say of the way that it came. They are
/// copied, since a slice would keep the connection's whole buffer.
#[derive(Clone, Default)]
pub(super) struct Head {
    /// The client called the listener by this name.
    host: Box<str>,
    forwarded_for: Box<[HeaderValue]>,
}

impl Head {
    pub(super) fn of<B>(request: &http::Request<B>) -> Self {
        let lines = request.headers().get_all("x-forwarded-for").iter();
        Self {
            host: host_of(request).as_ref().map_or("", Authority::host).into(),
            forwarded_for: lines
                .flat_map(|line| HeaderValue::from_bytes(line.as_bytes()))
                .collect(),
        }
    }
}

impl Context {
    pub(super) fn new(caller: Arc<Caller>, head: Head, token: String) -> Self {
        Self(Arc::new(Call { caller, token, head, revocation: Revocation::default() }))
    }

    pub(super) fn of<B>(caller: Arc<Caller>, request: &http::Request<B>) -> Self {
        let header = request.headers().get(AUTHORIZATION);
        let token = header.and_then(|value| bearer_in(value.to_str().ok()?));
        Self::new(caller, Head::of(request), token.unwrap_or_default().into())
    }

    /// Returns an empty string if the call presents no token.
    pub fn token(&self) -> &str {
        &self.0.token
    }

    pub fn host(&self) -> &str {
        &self.0.head.host
    }

    /// Gives the address that the limits on logins count the call against, unless it is exempt.
    ///
    /// An exempt caller gains nothing by naming another, so it is believed as a trusted proxy is.
    /// Otherwise a proxy on loopback that nobody listed would lift the limits for the whole world.
    pub fn limited_address(&self, exempt: &[IpNet]) -> Option<IpAddr> {
        let Call { caller, head, .. } = &*self.0;
        let believed = [&caller.site.trusted_proxies, exempt].concat();
        let address = origin(caller.peer, &head.forwarded_for, &believed);
        (!is_among(address, exempt)).then_some(address)
    }

    /// Has the call end with `INVALID_TOKEN` once `revoked` is ready.
    pub fn end_when(&self, revoked: impl Future<Output = ()> + Send + 'static) {
        self.0.revocation.set(Box::pin(revoked));
    }

    pub(super) fn revocation(&self) -> &Revocation {
        &self.0.revocation
    }

    /// Says whether the call has a listener's token. If so, it lasts only as long as that token.
    pub(super) fn presents(&self, secret: &Secret) -> bool {
        let is_accepted = secret.accepts(self.token());
        if is_accepted {
            self.end_when(secret.clone().until_dropped(self.token().into()));
            self.0.caller.slot.authenticate();
        }
        is_accepted
    }
}

pub(super) fn host_of<B>(request: &http::Request<B>) -> Option<Authority> {
    let from_header = || request.headers().get(HOST)?.as_bytes().try_into().ok();
    request.uri().authority().cloned().or_else(from_header)
}

fn is_among(address: IpAddr, networks: &[IpNet]) -> bool {
    networks.iter().any(|network| network.contains(&address))
}

/// Each proxy appends its own caller. Entries before the last untrusted one may be forged.
fn origin(peer: IpAddr, forwarded_for: &[HeaderValue], proxies: &[IpNet]) -> IpAddr {
    let lines = forwarded_for.iter().rev();
    let mut hops = lines.flat_map(|line| line.as_bytes().rsplit(|&byte| byte == b',')).map(|hop| {
        let hop = str::from_utf8(hop).ok()?.trim();
        hop.parse().or_else(|_| hop.parse().map(|socket: SocketAddr| socket.ip())).ok()
    });
    let mut origin = peer;
    while is_among(origin, proxies)
        && let Some(Some(hop)) = hops.next()
    {
        origin = IpAddr::to_canonical(&hop);
    }
    origin
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_trusted_proxy_is_believed_about_its_caller() {
        let proxies = ["10.0.0.0/8".parse().unwrap()];
        for (peer, lines, expected) in [
            ("192.0.2.1", &["198.51.100.7"][..], "192.0.2.1"),
            ("10.0.0.1", &[], "10.0.0.1"),
            ("10.0.0.1", &["198.51.100.7"], "198.51.100.7"),
            ("10.0.0.1", &["10.9.9.9, 198.51.100.7, 10.0.0.2"], "198.51.100.7"),
            ("10.0.0.1", &["192.0.2.66", "198.51.100.7:4711"], "198.51.100.7"),
            ("10.0.0.1", &["é, [2001:db8::1]:4711"], "2001:db8::1"),
            ("10.0.0.1", &["::ffff:198.51.100.7"], "198.51.100.7"),
            ("10.0.0.1", &["192.0.2.66, unknown"], "10.0.0.1"),
        ] {
            let headers: Vec<_> =
                lines.iter().map(|line| line.as_bytes().try_into().unwrap()).collect();
            assert_eq!(origin(peer.parse().unwrap(), &headers, &proxies).to_string(), expected);
        }
    }
}
