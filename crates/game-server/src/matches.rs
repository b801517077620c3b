//! Runs each hosted match on a task of its own.

use std::sync::Arc;

use dashmap::DashMap;
use muster_cluster::hosted::{Effect, HostedMatch, Welcome};
use muster_cluster::model::MatchReport;
use muster_cluster::server::GameServer;
use muster_proto::v1;
use muster_proto::v1::play_response::Kind;
use muster_runtime::wire::Addressed;
use muster_runtime::{Mailbox, mailbox};
use muster_types::{MatchId, Time};

use crate::Node;

/// The way to each match that is running here.
#[derive(Default)]
pub(crate) struct Matches(DashMap<MatchId, Mailbox<HostedMatch>>);

impl Matches {
    pub(crate) fn get(&self, id: MatchId) -> Option<Mailbox<HostedMatch>> {
        self.0.get(&id).map(|mailbox| mailbox.clone())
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
        let (id, (mailbox, inbox)) = (hosted.id(), mailbox());
        self.matches.0.insert(id, mailbox);
        let node = self.clone();
        let playing = tokio::spawn(async move {
            inbox.drive(&mut hosted, &node.stop, |effect| node.perform_for(id, effect)).await;
        });
        let node = self.clone();
        tokio::spawn(async move {
            // A studio's game may panic. That costs its match, and must not trap the players in it.
            if playing.await.is_err() {
                node.conclude(MatchReport::aborted(id));
            }
            node.matches.0.remove(&id);
        });
    }

    fn conclude(&self, report: MatchReport) {
        self.server.resume(Box::new(|server: &mut GameServer, _| server.conclude(report)));
    }

    fn perform_for(self: &Arc<Self>, id: MatchId, effect: Effect) {
        let send =
            |stream, kind| self.plays.send(stream, v1::PlayResponse { kind: Some(kind) }.into());
        match effect {
            Effect::Welcome(stream, welcome) => send(stream, Kind::Snapshot(snapshot(welcome))),
            Effect::Frame(streams, slots) => {
                let frame =
                    v1::Frame { slots: slots.iter().map(|slot| slot.as_ref().into()).collect() };
                streams.into_iter().for_each(|stream| send(stream, Kind::Frame(frame.clone())));
            }
            Effect::Dropped(stream, sequences) => {
                let (first_sequence, last_sequence) = sequences.into_inner();
                send(
                    stream,
                    Kind::InputsDropped(v1::InputsDropped { first_sequence, last_sequence }),
                );
            }
            Effect::Close(stream, cause) => self.plays.close(stream, cause),
            Effect::Relay(peer, batch) => self.relay(peer, &Addressed(id, batch)),
            Effect::Left(seat) => {
                self.server.resume(Box::new(move |it, _| it.give_up_seat(id, seat)))
            }
            Effect::Ended(report) => self.conclude(report),
        }
    }
}

fn snapshot(Welcome { seat, snapshot, last_sequence, message_interval }: Welcome) -> v1::Snapshot {
    v1::Snapshot {
        slot: snapshot.slot.0,
        played_slots: snapshot.played,
        seat_teams: muster_proto::team_numbers(&snapshot.seats),
        game: snapshot.game,
        seat: seat.0.into(),
        last_sequence,
        message_interval_us: message_interval.as_micros().try_into().unwrap_or(u32::MAX),
    }
}
