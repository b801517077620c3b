//! Runs each hosted match on a task of its own.

use std::sync::Arc;

use bytes::Bytes;
use dashmap::DashMap;
use muster_model::play::PlayItem;
use muster_model::wire::{Addressed, play_response};
use muster_model::{MatchReport, Refusal};
use muster_process::{Mailbox, mailbox};
use muster_server_core::GameServer;
use muster_server_core::hosted::{Effect, HostedMatch};
use muster_types::{MatchId, Time};

use crate::outlets::Outlets;
use crate::{Node, STOPPING};

/// A handle to each match that is running here.
#[derive(Default)]
pub(crate) struct Matches(DashMap<MatchId, Running>);

#[derive(Clone)]
pub(crate) struct Running {
    pub(crate) mailbox: Mailbox<HostedMatch>,
    pub(crate) streams: Outlets<Bytes>,
}

impl Matches {
    pub(crate) fn running(&self, id: MatchId) -> Option<Running> {
        self.0.get(&id).map(|running| running.clone())
    }

    pub(crate) fn get(&self, id: MatchId) -> Option<Mailbox<HostedMatch>> {
        self.0.get(&id).map(|running| running.mailbox.clone())
    }

    pub(crate) fn ids(&self) -> Vec<MatchId> {
        self.0.iter().map(|entry| *entry.key()).collect()
    }

    pub(crate) fn tell(
        &self,
        id: MatchId,
        step: impl FnOnce(&mut HostedMatch, Time) + Send + 'static,
    ) {
        if let Some(hosted) = self.get(id) {
            hosted.resume(Box::new(step));
        }
    }
}

impl Node {
    pub(crate) fn host(self: &Arc<Self>, mut hosted: HostedMatch) {
        let (id, streams) = (hosted.id(), Outlets::default());
        let (mailbox, inbox) = mailbox();
        self.matches.0.insert(id, Running { mailbox, streams: streams.clone() });
        let (node, outlets) = (self.clone(), streams.clone());
        let playing = tokio::spawn(async move {
            let perform = |effect| node.perform_for(id, &outlets, effect);
            inbox.drive(&mut hosted, &node.stop, perform).await;
        });
        let node = self.clone();
        tokio::spawn(async move {
            // A studio's game may panic. That costs its match, and must not trap the players in it.
            if playing.await.is_err() {
                node.conclude(MatchReport::aborted(id));
                streams.close_all(&Refusal::NotFound("the match was aborted".into()));
            }
            // A match that came to its end has closed its streams itself.
            streams.close_all(&STOPPING);
            // The match may be hosted here anew by now.
            node.matches.0.remove_if(&id, |_, running| running.mailbox.is_closed());
        });
    }

    fn conclude(&self, report: MatchReport) {
        self.server.resume(Box::new(|server: &mut GameServer, _| server.conclude(report)));
    }

    fn perform_for(self: &Arc<Self>, id: MatchId, streams: &Outlets<Bytes>, effect: Effect) {
        match effect {
            Effect::Send(recipients, item) => {
                let send = if matches!(item, PlayItem::Unreliable(_)) {
                    Outlets::offer
                } else {
                    Outlets::send
                };
                let response = muster_net::encode(&play_response(item));
                recipients.into_iter().for_each(|stream| send(streams, stream, response.clone()));
            }
            Effect::Close(stream, cause) => streams.close(stream, cause),
            Effect::Relay(peer, batch) => self.relay(peer, &Addressed(id, *batch)),
            Effect::Left(seat) => {
                self.server.resume(Box::new(move |server, _| server.give_up_seat(id, seat)))
            }
            Effect::MirrorStatus(status) => {
                self.server.offer(|server, _| server.take_mirror_status(status))
            }
            Effect::Log(part) => self.server.resume(Box::new(|server, _| server.upload_log(part))),
            Effect::Ended(report) => self.conclude(report),
        }
    }
}
