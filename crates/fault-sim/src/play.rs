//! A simulated client in a match: it follows the slots with a replica, and plays the arena's bot.

use std::sync::Arc;

use muster_arena::{Walker, choose_command};
use muster_cluster::StreamId;
use muster_cluster::hosted::{PlayMessage, Welcome};
use muster_cluster::model::MatchSpec;
use muster_game::{Action, ConfirmedSlot, Phase, Prediction, Replica, Seat, Setup};

use crate::clients::LATENCY;
use crate::world::games;
use crate::{Player, World};

pub(crate) struct Playing {
    spec: Arc<MatchSpec>,
    seat: Seat,
    stream: StreamId,
    replica: Option<Replica>,
    prediction: Option<Prediction<Walker>>,
    sent: u32,
    judged: u32,
}

impl World {
    pub(crate) fn join(&mut self, player: Player, spec: Arc<MatchSpec>) {
        let (server, session, id) = (self[player].server(), self[player].grant().session, spec.id);
        let Ok(seat) = self.on_server(server, |server, _| server.seat(session, id)) else { return };
        if let Some(earlier) = self[player].playing.take() {
            self.streams.remove(&earlier.stream);
        }
        let stream = self.new_stream(player);
        self[player].playing = Some(Playing {
            spec,
            seat,
            stream,
            replica: None,
            prediction: None,
            sent: 0,
            judged: 0,
        });
        self.on_mirror(server, id, |hosted, now| hosted.join(now, seat, stream));
    }

    pub(crate) fn welcome(&mut self, player: Player, Welcome { snapshot, .. }: &Welcome) {
        let Some(playing) = &mut self[player].playing else { return };
        let setup = Setup { seats: snapshot.seats.clone(), ..playing.spec.setup() };
        let game = games().start(&playing.spec.game, &setup).expect("the game is built in");
        let replica = Replica::new(game, snapshot).expect("the snapshot is of this match");
        playing.prediction =
            replica.game().map(|arena| Prediction::new(Walker::of(arena, playing.seat)));
        playing.replica = Some(replica);
        self.say(player, PlayMessage::Loaded);
    }

    /// Answers each frame with one input.
    pub(crate) fn frame(&mut self, player: Player, slots: &[Arc<ConfirmedSlot>]) {
        self[player].frames += 1;
        let Some(Playing { seat, replica: Some(replica), prediction, sent, judged, .. }) =
            &mut self[player].playing
        else {
            return;
        };
        for slot in slots {
            assert_eq!(replica.follow(slot), slot.hash, "a client is out of step");
            for own in slot.events.iter().filter(|it| it.event.seat == *seat) {
                if let Action::Input { sequence, .. } = own.event.action {
                    *judged = sequence;
                }
            }
        }
        let playing = slots.last().is_some_and(|slot| slot.phase == Phase::Playing);
        let (true, Some(arena), Some(prediction)) = (playing, replica.game(), prediction) else {
            return;
        };
        prediction.reconcile(Walker::of(arena, *seat), *judged);
        let order = choose_command(arena, *seat, prediction.shown());
        *sent += 1;
        _ = prediction.act(*sent, order);
        let inputs = PlayMessage::Inputs {
            first_sequence: *sent,
            payloads: vec![order.to_payload().into()],
        };
        self.say(player, inputs);
    }

    /// Sends a message on the player's play stream.
    pub fn say(&mut self, player: Player, message: PlayMessage) {
        let Some(Playing { spec, seat, stream, .. }) = &self[player].playing else { return };
        let (server, id, seat, stream) = (self[player].server(), spec.id, *seat, *stream);
        self.schedule(LATENCY, move |world| {
            world.on_mirror(server, id, |hosted, now| hosted.receive(now, seat, stream, message));
        });
    }
}
