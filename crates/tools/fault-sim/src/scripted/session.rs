//! A scripted client's session.

use std::ops::{Index, IndexMut};

use muster_gateway_core::{Connect, Credentials, Gateway, Login, Password};
use muster_model::wire::LobbyRequest;
use muster_model::{
    CommandOutcome, Grant, Refusal, SearchView, SessionEvent, SessionItem, StreamId,
};
use muster_server_core::GameServer;

use super::client::{Client, Player};
use crate::network::{LATENCY, Pending, done};
use crate::stream::Item;
use crate::world::World;

impl Index<Player> for World {
    type Output = Client;

    fn index(&self, Player(index): Player) -> &Client {
        &self.clients[index]
    }
}

impl IndexMut<Player> for World {
    fn index_mut(&mut self, Player(index): Player) -> &mut Client {
        &mut self.clients[index]
    }
}

impl World {
    /// Logs a new guest in.
    pub fn log_in(&mut self) -> Player {
        let device_secret = Password(format!("a simulated device, number {}", self.clients.len()));
        let login = Login::from(Credentials::Guest { device_secret });
        let logged_in = self.ask_gateway(|gateway, now, reply| gateway.login(now, login, reply));
        let id = Some(logged_in.expect("a guest can log in").claims.player);
        self.clients.push(Client { id, ..Client::default() });
        Player(self.clients.len() - 1)
    }

    /// Asks either gateway for a seat.
    pub fn begin_connect(&mut self, player: Player, request: Connect) -> Pending<Grant> {
        let (gateway, id) = (self.any_gateway(), self[player].id());
        self.begin(gateway, move |gateway: &mut Gateway, _, reply| {
            gateway.connect(id, request, reply)
        })
    }

    pub fn connect(&mut self, player: Player, request: Connect) -> Result<Grant, Refusal> {
        let pending = self.begin_connect(player, request);
        self.finish(pending)
    }

    /// Logs a new guest in, and runs until they have a seat or a place in a queue.
    pub fn arrive(&mut self, request: Connect) -> Player {
        let player = self.log_in();
        let grant = self.connect(player, request).expect("a server takes the player");
        self.open(player, grant);
        self.run_until(|world| world[player].admitted || world[player].position.is_some());
        player
    }

    /// Opens the session of a grant, or resumes it.
    pub fn open(&mut self, player: Player, grant: Grant) {
        let stream = self.new_stream(player);
        let client = &mut self[player];
        if client.grant.replace(grant.clone()).is_none_or(|old| old != grant) {
            (client.seen, client.admitted, client.position) = (0, false, None);
        }
        client.stream = Some(stream);
        let (server, seen) = (client.server(), client.seen);
        let opened = self.apply(server, |host: &mut GameServer, now| {
            host.open(now, grant.session, stream, seen)
        });
        match opened {
            Some(Err(refusal)) => self[player].closed(Some(refusal)),
            _ => self.beat(player, stream),
        }
    }

    pub(crate) fn new_stream(&mut self, player: Player) -> StreamId {
        self.counter += 1;
        self.streams.insert(StreamId(self.counter), player);
        StreamId(self.counter)
    }

    fn beat(&mut self, player: Player, stream: StreamId) {
        self.schedule(self.blueprint.server.heartbeats.interval, move |world| {
            if world[player].stream == Some(stream) {
                let (server, session) = (world[player].server(), world[player].grant().session);
                world.resume(server, move |host: &mut GameServer, now| {
                    _ = host.heartbeat(now, session)
                });
                world.beat(player, stream);
            }
        });
    }

    /// The connection breaks, and the server notices.
    pub fn drop_connection(&mut self, player: Player) {
        let (server, session) = (self[player].server(), self[player].grant().session);
        if let Some(stream) = self[player].stream.take() {
            self.streams.remove(&stream);
            self.on_server(server, |server, now| server.detach(now, session, stream));
        }
    }

    /// The client sends no more heartbeats, on a connection that stays open.
    pub fn fall_silent(&mut self, player: Player) {
        self[player].stream = None;
    }

    /// The connection dies, and the server does not notice.
    pub fn lose_signal(&mut self, player: Player) {
        self[player].stream.take().map(|stream| self.streams.remove(&stream));
    }

    pub fn begin_leave(&mut self, player: Player) -> Pending<()> {
        let (server, session) = (self[player].server(), self[player].grant().session);
        self.begin(server, done(move |server, now| server.leave(now, session)))
    }

    pub fn leave(&mut self, player: Player) {
        let pending = self.begin_leave(player);
        self.finish(pending).expect("leaving cannot fail");
    }

    pub fn begin_command(
        &mut self,
        player: Player,
        command: impl Into<LobbyRequest>,
    ) -> Pending<CommandOutcome> {
        let command = command.into();
        let (server, session) = (self[player].server(), self[player].grant().session);
        self.begin(server, move |host: &mut GameServer, now, reply| {
            host.command(now, session, command, reply)
        })
    }

    pub fn command(
        &mut self,
        player: Player,
        command: impl Into<LobbyRequest>,
    ) -> Result<CommandOutcome, Refusal> {
        let pending = self.begin_command(player, command);
        self.finish(pending)
    }

    /// Sends an item on a stream, to a scripted client or to a bot.
    pub(crate) fn send_down(&mut self, stream: StreamId, item: Item) {
        self.schedule(LATENCY, move |world| match (world.streams.get(&stream), item) {
            (None, item) => world.reach_bot(stream, item),
            (Some(&player), Item::Session(item)) => world.receive(player, *item),
            (Some(&player), Item::Play(item)) => world.watch(player, item),
            (Some(&player), Item::End(cause)) => {
                if world[player].playing.as_ref().is_none_or(|playing| playing.stream != stream) {
                    world[player].closed(cause);
                }
            }
        });
    }

    pub(crate) fn receive(&mut self, player: Player, item: SessionItem) {
        let client = &mut self[player];
        client.items.push(item.clone());
        let SessionItem::Event(number, event) = item else { return };
        assert!(number > std::mem::replace(&mut client.seen, number), "an event came twice");
        match event {
            SessionEvent::Queue(queue) => client.position = Some(queue.position),
            SessionEvent::Admitted => (client.admitted, client.position) = (true, None),
            SessionEvent::IdleWarning(_)
            | SessionEvent::Room(_)
            | SessionEvent::Rematch(_)
            | SessionEvent::Watching(_) => {}
            SessionEvent::Party(party) => client.party = party,
            SessionEvent::Search(search) => client.search = search,
            SessionEvent::MatchChanged(spec) => client.current_match = Some(spec),
            SessionEvent::MatchFound(spec) => {
                (client.search, client.current_match) = (SearchView::Idle, Some(spec.clone()));
                self.join(player, spec);
            }
            SessionEvent::MatchEnded(result) => {
                client.current_match.take_if(|spec| spec.id == result.id);
                client.results.push(result);
            }
            SessionEvent::Move(pass) => {
                client.stream.take().map(|old| self.streams.remove(&old));
                self.open(player, pass.grant);
            }
        }
    }
}
