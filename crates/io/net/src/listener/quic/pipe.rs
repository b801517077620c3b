//! Drives a [`Channel`] over a connection's datagrams and its one stream.

use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};
use muster_messages::Error;
use muster_messages::channel::{Channel, Transmit};
use muster_messages::socket::{LARGEST_REQUEST, is_unreliable};
use muster_process::{instant_of, now};
use muster_quic::{PacketReader, PacketWriter, read_packets, write_packets};
use tokio::time::{Sleep, sleep_until};
use tokio_util::sync::ReusableBoxFuture;
use web_transport_quinn::{RecvStream, SendStream, Session, SessionError};

use crate::listener::socket::{Pipe, too_large};
use crate::listener::wake_flag::WakeFlag;

type Datagram = (Result<Bytes, SessionError>, Box<Session>);

pub struct QuicPipe {
    session: Session,
    channel: Channel,
    /// This is `None` once the stream has failed.
    reader: Option<PacketReader<RecvStream>>,
    reader_woke: WakeFlag,
    writer: PacketWriter<SendStream>,
    next_datagram: ReusableBoxFuture<'static, Datagram>,
    alarm: Pin<Box<Sleep>>,
}

impl QuicPipe {
    pub fn new(
        session: Session,
        (send, receive): (SendStream, RecvStream),
        largest_message: usize,
    ) -> Self {
        let channel = Channel::new(now(), largest_message);
        Self {
            next_datagram: ReusableBoxFuture::new(read_datagram(session.clone().into())),
            alarm: Box::pin(sleep_until(instant_of(channel.next_deadline()))),
            reader: Some(read_packets(receive, largest_message)),
            reader_woke: WakeFlag::default(),
            writer: write_packets(send),
            session,
            channel,
        }
    }

    /// Gives the channel the next packet that has come. Says whether there was one.
    fn read_packet(&mut self, context: &mut Context<'_>) -> Result<bool, Error> {
        let packet = if let Poll::Ready((datagram, session)) = self.next_datagram.poll(context) {
            self.next_datagram.set(read_datagram(session));
            datagram.map_err(Error::unavailable)?
        } else {
            match self
                .reader
                .as_mut()
                .map(|reader| self.reader_woke.poll(context, |own| reader.poll_next_unpin(own)))
            {
                Some(Poll::Ready(Some(Ok(packet)))) => packet.freeze(),
                Some(Poll::Ready(end)) => {
                    self.reader = None;
                    return Err(end.and_then(Result::err).map_or_else(Error::closed, failure));
                }
                Some(Poll::Pending) | None => return Ok(false),
            }
        };
        self.channel.receive(now(), packet).map(|()| true)
    }

    /// Reads acknowledgements until a condition holds.
    fn poll_until(
        &mut self,
        context: &mut Context<'_>,
        holds: fn(&Channel) -> bool,
    ) -> Poll<Result<(), Error>> {
        while !holds(&self.channel) {
            if !self.read_packet(context)? {
                self.flush(context)?;
                return Poll::Pending;
            }
        }
        Poll::Ready(Ok(()))
    }
}

impl Pipe for QuicPipe {
    fn poll_receive(&mut self, context: &mut Context<'_>) -> Poll<Result<Bytes, Error>> {
        loop {
            if let Some(message) = self.channel.take() {
                return Poll::Ready(Ok(message));
            }
            if !self.read_packet(context)? {
                return Poll::Pending;
            }
        }
    }

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Error>> {
        // A client could acknowledge what it has not read, so the stream's own backlog counts too.
        if !self.writer.write_buffer().is_empty() {
            std::task::ready!(SinkExt::<Bytes>::poll_flush_unpin(&mut self.writer, context))
                .map_err(failure)?;
        }
        self.poll_until(context, Channel::has_room)
    }

    fn send(&mut self, message: Bytes) -> Result<(), Error> {
        if is_unreliable(&message) {
            self.channel.push_unreliable(message);
        } else {
            self.channel.push(now(), message);
        }
        Ok(())
    }

    fn flush(&mut self, context: &mut Context<'_>) -> Result<(), Error> {
        loop {
            let now = now();
            while let Some(transmit) = self.channel.poll_transmit(now) {
                match transmit {
                    Transmit::Datagram(packet) => {
                        self.session.send_datagram(packet).map_err(Error::unavailable)?
                    }
                    Transmit::Stream(packet) => {
                        self.writer.start_send_unpin(packet).map_err(failure)?
                    }
                }
            }
            let deadline = instant_of(self.channel.next_deadline());
            if self.alarm.deadline() != deadline {
                self.alarm.as_mut().reset(deadline);
            }
            if self.alarm.as_mut().poll(context).is_pending() {
                break;
            }
        }
        if !self.writer.write_buffer().is_empty() {
            _ = SinkExt::<Bytes>::poll_flush_unpin(&mut self.writer, context).map_err(failure)?;
        }
        Ok(())
    }

    async fn close(&mut self) {
        _ = poll_fn(|context| self.poll_until(context, Channel::is_delivered)).await;
    }
}

/// A WebTransport session would otherwise stay open for as long as the client likes.
impl Drop for QuicPipe {
    fn drop(&mut self) {
        self.session.close(0, b"");
    }
}

async fn read_datagram(session: Box<Session>) -> Datagram {
    (session.read_datagram().await, session)
}

fn failure(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::InvalidData => too_large(LARGEST_REQUEST),
        _ => Error::unavailable(error),
    }
}
