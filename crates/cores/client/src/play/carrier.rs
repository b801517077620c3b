//! One `Play` call, on the session's connection or over datagrams.

use std::sync::Arc;
use std::time::Duration;

use muster_messages::channel::Channel;
use muster_messages::socket::{self, LARGEST_RESPONSE, Received};
use muster_messages::v1::{self, play_request};
use muster_messages::{Error, Rpc};
use muster_types::Time;
use prost::Message;

use crate::io::{Exchange, Id, Io, Link, Shape};

/// Play is the only call on its QUIC connection.
const CALL: u64 = 1;

pub(super) struct Carrier {
    exchange: Exchange,
    /// This is set over datagrams.
    channel: Option<Box<Channel>>,
}

impl Carrier {
    pub(super) fn over_tcp(io: &mut Io, link: &Arc<Link>, join: v1::Join) -> Self {
        let request = encode(play_request::Kind::Join(join));
        Self {
            exchange: io.start(link, Shape::Duplex, v1::PlayRequest::METHOD, request),
            channel: None,
        }
    }

    /// Returns `None` if the link's pass names no way for datagrams.
    pub(super) fn over_quic(io: &mut Io, link: &Link, join: v1::Join) -> Option<Self> {
        let pass = link.pass.as_ref()?;
        let request = encode(play_request::Kind::Join(join));
        let start = socket::start(CALL, v1::PlayRequest::METHOD, Some(&pass.token), request);
        let mut channel = Box::new(Channel::new(io.now, LARGEST_RESPONSE));
        let exchange = io.start_quic(pass.quic.clone()?, channel.open(io.now, start));
        Some(Self { exchange, channel: Some(channel) })
    }

    pub(super) fn id(&self) -> Id {
        self.exchange.id()
    }

    pub(super) fn is_quic(&self) -> bool {
        self.channel.is_some()
    }

    /// Over datagrams, gives the time since which the server has been silent, or has owed an answer.
    pub(super) fn quiet_since(&self, round_trip: Duration) -> Option<Time> {
        self.channel.as_ref().map(|channel| channel.quiet_since(round_trip))
    }

    pub(super) fn has_room(&self) -> bool {
        self.channel.as_ref().is_none_or(|channel| channel.has_room())
    }

    pub(super) fn send(&mut self, io: &mut Io, request: play_request::Kind) {
        match &mut self.channel {
            Some(channel) => channel.push(io.now, socket::request(CALL, encode(request))),
            None => io.send(&self.exchange, encode(request)),
        }
    }

    pub(super) fn send_unreliable(&mut self, io: &mut Io, request: play_request::Kind) {
        match &mut self.channel {
            Some(channel) => channel.push_unreliable(socket::request(CALL, encode(request))),
            None => io.send(&self.exchange, encode(request)),
        }
    }

    /// Sends the packets that are due. It comes last in a poll, so that requests share them.
    pub(super) fn flush(&mut self, io: &mut Io) {
        let Some(channel) = &mut self.channel else { return };
        while let Some(packet) = channel.poll_transmit(io.now) {
            io.transmit(&self.exchange, packet);
        }
        io.is_due(channel.next_deadline());
    }

    pub(super) fn receive(&mut self, io: &mut Io) -> Option<Received> {
        let Some(channel) = &mut self.channel else { return io.receive(&self.exchange) };
        loop {
            let step = match channel.take() {
                Some(message) => socket::read_answer(message),
                None => (io.receive(&self.exchange)?)
                    .and_then(|packet| channel.receive(io.now, packet.ok_or_else(Error::closed)?))
                    .map(|()| None),
            };
            match step {
                Ok(Some((_, received))) => return Some(received),
                Ok(None) => {}
                Err(error) => return Some(Err(Error::unavailable(error))),
            }
        }
    }
}

fn encode(request: play_request::Kind) -> bytes::Bytes {
    v1::PlayRequest { kind: Some(request) }.encode_to_vec().into()
}
