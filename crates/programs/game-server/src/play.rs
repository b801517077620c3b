//! The play stream, between one client and its seat in a hosted match, and a spectator's calls.

use std::convert::identity;
use std::num::NonZeroUsize;
use std::sync::Arc;

use bytes::Bytes;
use muster_game::Seat;
use muster_model::play::PlayMessage;
use muster_model::wire::{play_join, play_message, watch_request};
use muster_model::{Refusal, StreamId};
use muster_net::{Inlet, Messages, Request, decode, once};
use muster_process::Mailbox;
use muster_server_core::hosted::HostedMatch;

use crate::Node;
use crate::matches::Running;

impl Node {
    pub(crate) async fn play(
        self: Arc<Self>,
        request: Request<Bytes>,
    ) -> Result<(Messages, Inlet), Refusal> {
        let session = self.stream_caller(&request)?;
        let (id, had) = play_join(decode(request.message).unwrap_or_default())?;
        let seat = self.server.with(move |server, _| server.seat(session, id)).await?;
        let running = self.matches.running(id).ok_or_else(|| Refusal::no_such("match"))?;
        let Running { mailbox: hosted, streams } = running;

        let detached = hosted.clone();
        let outlet = streams.open(identity, move |stream| {
            detached.resume(Box::new(move |hosted, _| hosted.detach(seat, stream)));
        });
        let stream = outlet.id;
        let join = move |hosted: &mut HostedMatch, now| {
            hosted.join(now, seat, stream, had).map(|()| hosted.forwards_at_once())
        };
        let crowd = hosted.with(join).await?.then(|| self.realtime.clone());
        Ok((Box::pin(outlet), inlet(hosted, seat, stream, crowd)))
    }

    pub(crate) async fn watch(
        self: Arc<Self>,
        request: Request<Bytes>,
    ) -> Result<Messages, Refusal> {
        let session = self.caller(&request)?;
        let (id, after) = watch_request(&decode(request.message)?)?;
        Ok(once(
            self.server
                .ask(move |server, now, reply| server.watch(now, session, id, after, reply))
                .await?,
        ))
    }
}

/// Counts the streams of `realtime` matches, each of which holds a clone.
#[derive(Clone)]
pub(crate) struct Crowd {
    threads: Arc<NonZeroUsize>,
}

impl Crowd {
    pub(crate) fn new(threads: NonZeroUsize) -> Self {
        Self { threads: threads.into() }
    }

    fn for_each_thread(&self) -> u32 {
        (Arc::strong_count(&self.threads) / *self.threads) as u32
    }
}

fn inlet(
    hosted: Mailbox<HostedMatch>,
    seat: Seat,
    stream: StreamId,
    crowd: Option<Crowd>,
) -> Inlet {
    Box::new(move |request| {
        let message = match request.and_then(decode) {
            Ok(request) => play_message(request)?,
            Err(cause) => PlayMessage::Unreadable(cause.to_string()),
        };
        let is_urgent = crowd.is_some() || message.is_urgent();
        let crowd = crowd.as_ref().map_or(0, Crowd::for_each_thread);
        let step = move |hosted: &mut HostedMatch, now| {
            hosted.set_crowd(crowd);
            hosted.receive(now, seat, stream, message);
        };
        if is_urgent { hosted.pass(step) } else { hosted.defer(step) }
    })
}
