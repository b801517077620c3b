//! The players' unary calls, read and answered as the gateway's and the game server's programs do.

use bytes::Bytes;
use muster_gateway_core::{Claims, Connect, Credentials, Gateway, LoggedIn, Login, Password};
use muster_messages::{LOBBY_METHODS, PROBE_METHOD, Rpc, v1};
use muster_model::wire::{
    LobbyRequest, client_pass, lobby_response, millis, to_all, watch_request,
};
use muster_model::{Reply, Side, StreamId};
use muster_server_core::GameServer;
use muster_types::Time;
use prost::Message;
use rand::RngExt;

use crate::bot::Mood;
use crate::machines::Simulated;
use crate::network::{TIMEOUT, at_once, done};
use crate::process::Node;
use crate::tokens::{pass, session_of};
use crate::world::World;

pub(crate) struct Call {
    pub(crate) key: StreamId,
    pub(crate) from: Node,
    pub(crate) token: String,
    pub(crate) method: &'static str,
    pub(crate) request: Bytes,
}

pub(crate) fn decode<T: Message + Default>(request: &Bytes) -> T {
    T::decode(request.clone()).expect("the client's requests are well formed")
}

/// Makes a request that is refused once its login token has expired.
fn authenticated<T: Send + 'static>(
    claims: Claims,
    request: impl FnOnce(&mut Gateway, Reply<T>) + Send,
) -> impl FnOnce(&mut Gateway, Time, Reply<T>) + Send {
    move |gateway, now, reply| match gateway.authenticate(now, claims) {
        Ok(_) => request(gateway, reply),
        Err(refusal) => reply.with(Err(refusal)).deliver(),
    }
}

impl World {
    fn serve<D: Simulated, T: Send + 'static>(
        &mut self,
        (at, &Call { key, from, .. }): (usize, &Call),
        request: impl FnOnce(&mut D, Time, Reply<T>) + Send + 'static,
        response: impl FnOnce(&mut Self, T) -> Vec<u8> + Send + 'static,
    ) {
        // Some lost calls are left to the client's own timeout.
        let timeout = self.rng.random_bool(0.8).then_some(TIMEOUT);
        self.request_within((from, at), timeout, request, move |world, outcome| {
            let response = outcome.map(|answer| Some(response(world, answer)));
            world.respond(key, response);
        });
    }

    /// A login token is an index into the world's list of claims.
    fn issue_token(&mut self, gateway: usize, LoggedIn { claims, lifetime }: LoggedIn) -> Vec<u8> {
        self.claims.push(claims);
        let response = v1::LoginResponse {
            player_id: claims.player.to_string(),
            token: (self.claims.len() - 1).to_string(),
            expires_in_ms: millis(lifetime),
            server_time_us: self.now.as_micros(),
            regions: self.gateways[gateway]
                .machine
                .iter_mut()
                .flat_map(|own| own.regions(Side::Outside))
                .collect(),
        };
        // A refresh's response has the same fields.
        response.encode_to_vec()
    }

    pub(crate) fn call_gateway(&mut self, at: usize, call: Call) {
        let to = (at, &call);
        let claims = call.token.parse().ok().map(|place: usize| self.claims[place]);
        match (call.method, claims) {
            (v1::LoginRequest::METHOD, token) => {
                let v1::LoginRequest { credentials, .. } = decode(&call.request);
                let Some(v1::login_request::Credentials::Guest(guest)) = credentials else {
                    unreachable!("bots are guests")
                };
                let device_secret = Password(guest.device_secret);
                let login = Login { token, ..Credentials::Guest { device_secret }.into() };
                self.serve(
                    to,
                    |gateway: &mut Gateway, now, reply| gateway.login(now, login, reply),
                    move |world, logged_in| world.issue_token(at, logged_in),
                );
            }
            (v1::RefreshRequest::METHOD, Some(claims)) => {
                let renew = move |gateway: &mut Gateway, now, reply| {
                    gateway.renew(now, claims, Default::default(), reply)
                };
                self.serve(to, renew, move |world, logged_in| world.issue_token(at, logged_in));
            }
            (v1::ConnectRequest::METHOD, Some(claims)) => self.serve_connect(to, claims),
            (v1::ListServersRequest::METHOD, Some(claims)) => {
                let list = |gateway: &mut Gateway, reply: Reply<_>| {
                    reply.with(Ok(gateway.list_servers(Side::Outside))).deliver()
                };
                self.serve(to, authenticated(claims, list), |_, listed| listed.encode_to_vec());
            }
            (v1::ListMatchesRequest::METHOD, Some(claims)) => {
                let v1::ListMatchesRequest { page_size, .. } = decode(&call.request);
                let history = move |gateway: &mut Gateway, reply| {
                    gateway.history(claims.player, None, page_size as usize, reply)
                };
                self.serve(to, authenticated(claims, history), |_, page| {
                    v1::ListMatchesResponse { results: to_all(&page.results), ..Default::default() }
                        .encode_to_vec()
                });
            }
            (method, _) => unreachable!("a bot calls {method} with the token `{}`", call.token),
        }
    }

    fn serve_connect(&mut self, (at, call): (usize, &Call), claims: Claims) {
        let connect = Connect::read(&decode(&call.request), Side::Outside, claims, None);
        let connect = connect.expect("the client's requests are valid");
        let request = |connect| {
            authenticated(claims, move |gateway, reply| {
                gateway.connect(claims.player, connect, reply)
            })
        };
        // An impatient proxy's retry races the first request, through the other gateway.
        if self.mood == Mood::Whimsical && self.rng.random_bool(0.2) {
            let rival = request(Connect { preferred: Vec::new(), ..connect.clone() });
            self.request((call.from, (at + 1) % self.gateways.len()), rival, |world, outcome| {
                outcome.iter().for_each(|grant| {
                    world.judge(|referee, store| referee.check_grant(store, grant))
                });
            });
        }
        self.serve((at, call), request(connect), |world, grant| {
            world.judge(|referee, store| referee.check_grant(store, &grant));
            v1::ConnectResponse { session_pass: Some(client_pass(&pass(grant))) }.encode_to_vec()
        });
    }

    pub(crate) fn call_server(&mut self, at: usize, call: Call) {
        let (to, empty) = ((at, &call), |_: &mut Self, ()| Vec::new());
        if call.method == PROBE_METHOD {
            return self.serve(to, done(|_, _| {}), empty);
        }
        let session = session_of(&call.token);
        match call.method {
            v1::HeartbeatRequest::METHOD => {
                self.serve(
                    to,
                    at_once(move |server, now| server.heartbeat(now, session)),
                    |world, ()| {
                        v1::HeartbeatResponse { server_time_us: world.now.as_micros() }
                            .encode_to_vec()
                    },
                );
            }
            v1::LeaveRequest::METHOD => {
                self.serve(to, done(move |server, now| server.leave(now, session)), empty)
            }
            v1::WatchRequest::METHOD => {
                let (id, after) =
                    watch_request(&decode(&call.request)).expect("the client's requests are valid");
                let watch = move |server: &mut GameServer, now, reply| {
                    server.watch(now, session, id, after, reply)
                };
                self.serve(to, watch, |_, response| response.into());
            }
            method => {
                let (_, read) = LOBBY_METHODS
                    .iter()
                    .find(|(name, _)| *name == method)
                    .expect("a lobby's method");
                let request = LobbyRequest(
                    read(call.request.clone()).expect("the client's requests are well formed"),
                );
                let command = move |server: &mut GameServer, now, reply| {
                    server.command(now, session, request, reply)
                };
                self.serve(to, command, |_, outcome| lobby_response(outcome));
            }
        }
    }
}
