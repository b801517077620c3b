//! A scripted client in a match: it follows the slots with a replica, and plays the arena's bot.

use std::sync::Arc;

use muster_arena::{Walker, choose_command};
use muster_game::{Action, Phase, Prediction, Replica, Snapshot};
use muster_model::MatchSpec;
use muster_model::play::{
    Dropped, Frame, Join, PlayItem, PlayMessage, Resume, Resync, Stamped, Welcome,
};
use muster_server_core::GameServer;
use muster_types::Slot;

use super::client::{Player, Playing};
use crate::games::games;
use crate::network::LATENCY;
use crate::world::World;

fn replica(spec: &MatchSpec, snapshot: &Snapshot) -> Replica {
    let script = games().script(&spec.game, spec.setup(), Slot(spec.loading_slots));
    script.expect("the game is built in").replica(snapshot).expect("the snapshot is of this match")
}

impl World {
    /// Opens a play stream on the client's server, from where an earlier one left off.
    pub fn join(&mut self, player: Player, spec: Arc<MatchSpec>) {
        let (server, session, id) = (self[player].server(), self[player].grant().session, spec.id);
        let seat = self.apply(server, |server: &mut GameServer, _| server.seat(session, id));
        let Some(Ok(seat)) = seat else { return };
        let (earlier, stream) = (self.hang_up(player), self.new_stream(player));
        let playing = match earlier.filter(|earlier| earlier.spec.id == id) {
            Some(earlier) => Playing { server, stream, ..earlier },
            None => Playing {
                spec,
                seat,
                server,
                stream,
                resume: None,
                replica: None,
                prediction: None,
                sent: 0,
                judged: 0,
            },
        };
        let resume = self[player].playing.insert(playing).resume;
        let had = Join { resume, ..Join::default() };
        self.on_mirror(server, id, |hosted, now| hosted.join(now, seat, stream, had));
    }

    fn hang_up(&mut self, player: Player) -> Option<Playing> {
        let playing @ Playing { seat, server, stream, .. } = self[player].playing.take()?;
        self.streams.remove(&stream);
        self.on_mirror(server, playing.spec.id, |hosted, _| hosted.detach(seat, stream));
        Some(playing)
    }

    /// The app is killed, and forgets its match.
    pub fn kill_app(&mut self, player: Player) {
        self.hang_up(player);
        self.drop_connection(player);
        self[player].current_match = None;
    }

    pub(crate) fn watch(&mut self, player: Player, item: PlayItem) {
        match item {
            PlayItem::Welcome(welcome) => self.welcome(player, *welcome),
            PlayItem::Resync(resync) => self.reset(player, &resync),
            PlayItem::Frame(frame) => self.frame(player, &frame),
            PlayItem::Ping(ping) => {
                let (sent_at, prediction_error, paused) = (ping.sent_at, None, None);
                self.say(player, PlayMessage::Echo { sent_at, prediction_error, paused });
            }
            PlayItem::Dropped(_, cause) => assert_ne!(cause, Dropped::Late, "no input is stamped"),
            PlayItem::Early(_)
            | PlayItem::Messages(_)
            | PlayItem::Unreliable(_)
            | PlayItem::MessagesTaken(_) => {}
        }
    }

    fn welcome(&mut self, player: Player, Welcome { mirror, last_sequence, resync, .. }: Welcome) {
        let Some(playing) = &mut self[player].playing else { return };
        let (slot, hash) = match (&resync, playing.resume) {
            (Some(resync), _) => (resync.snapshot.slot, resync.snapshot.hash),
            (None, resume) => {
                resume.map(|resume| (resume.slot, resume.hash)).expect("a newcomer gets a snapshot")
            }
        };
        (playing.resume, playing.sent) =
            (Some(Resume { slot, hash, mirror }), playing.sent.max(last_sequence));
        resync.inspect(|resync| self.reset(player, resync));
        self.say(player, PlayMessage::Loaded);
    }

    fn reset(&mut self, player: Player, Resync { cause, snapshot, judged, .. }: &Resync) {
        self[player].resyncs.push(*cause);
        let Some(playing) = &mut self[player].playing else { return };
        let replica = replica(&playing.spec, snapshot);
        playing.prediction =
            replica.game().map(|arena| Prediction::new(Walker::of(arena, playing.seat)));
        playing.resume =
            playing.resume.map(|old| Resume { slot: snapshot.slot, hash: snapshot.hash, ..old });
        (playing.replica, playing.judged) = (Some(replica), *judged);
    }

    /// Answers each frame with one input.
    fn frame(&mut self, player: Player, Frame { confirmed, .. }: &Frame) {
        self[player].frames += 1;
        let seed = self.blueprint.seed;
        let Some(Playing {
            seat,
            replica: Some(replica),
            resume: Some(resume),
            prediction,
            sent,
            judged,
            ..
        }) = &mut self[player].playing
        else {
            return;
        };
        for slot in confirmed {
            assert_eq!(slot.slot, resume.slot.next(), "seed {seed}: a slot is missed or repeated");
            assert_eq!(replica.follow(slot), slot.hash, "seed {seed}: a client is out of step");
            (resume.slot, resume.hash) = (slot.slot, slot.hash);
            for own in slot.events.iter().filter(|entry| entry.event.seat == *seat) {
                if let Action::Input { sequence, .. } = own.event.action {
                    *judged = sequence;
                }
            }
        }
        let playing = confirmed.last().is_some_and(|slot| slot.phase == Phase::Playing);
        let (true, Some(arena), Some(prediction)) = (playing, replica.game(), prediction) else {
            return;
        };
        prediction.reconcile(Walker::of(arena, *seat), *judged);
        let order = choose_command(arena, *seat, prediction.shown());
        *sent += 1;
        _ = prediction.act(*sent, order);
        let inputs = vec![Stamped { payload: order.to_payload().into(), stamp: None }];
        let message = PlayMessage::Inputs { first_sequence: *sent, inputs };
        self.say(player, message);
    }

    /// Sends a message on the player's play stream.
    pub fn say(&mut self, player: Player, message: PlayMessage) {
        let Some(&Playing { ref spec, seat, server, stream, .. }) = self[player].playing.as_ref()
        else {
            return;
        };
        let id = spec.id;
        self.schedule(LATENCY, move |world| {
            world.on_mirror(server, id, |hosted, now| hosted.receive(now, seat, stream, message));
        });
    }
}
