//! States for clients that do not run the rules.

use futures_util::stream::StreamExt;
use muster_client::Update;
use muster_game::{BadSnapshot, Game, Registry, Rejected, Seat, Team, Verdict};
use muster_messages::v1::{self, play_request, play_response};
use prost::Message;
use tokio::sync::mpsc;
use tokio_stream::wrappers::UnboundedReceiverStream;

use super::*;
use crate::own_game::Studio;
use crate::raw::{Caller, Player, encoded};

/// Each player sees a long map, the time, and only their own last word.
#[derive(Default)]
struct Whispers {
    slots: u32,
    words: [Vec<u8>; 2],
}

impl Game for Whispers {
    fn input(&mut self, seat: Seat, payload: &[u8]) -> Result<(), Rejected> {
        self.words[seat.index()] = payload.into();
        Ok(())
    }

    fn join(&mut self, _: Team) {}

    fn leave(&mut self, _: Seat) {}

    fn advance(&mut self) {
        self.slots += 1;
    }

    fn verdict(&self) -> Option<Verdict> {
        None
    }

    fn snapshot(&self) -> Vec<u8> {
        self.words.concat()
    }

    fn view(&self, seat: Seat) -> Option<Vec<u8>> {
        Some(view(self.slots, &self.words[seat.index()]))
    }

    fn restore(&mut self, _: &[u8]) -> Result<(), BadSnapshot> {
        Ok(())
    }
}

fn view(slots: u32, word: &[u8]) -> Vec<u8> {
    let map = (0..1000_u16).flat_map(u16::to_le_bytes);
    word.iter().copied().chain(map).chain(slots.to_le_bytes()).collect()
}

#[test]
fn in_timed_each_seat_gets_its_own_view_each_slot_and_only_differences_once_it_acknowledges() {
    lightly(async {
        let mode = duel(
            "duel",
            "whispers",
            "1m",
            "sync = 'timed', timed_interval = '50ms', loading_limit = '0s'",
        );
        let games = Registry::default().with("whispers", |_| Box::<Whispers>::default());
        let studio = Studio::start(mode.trim_start_matches("modes."), [games]).await;
        let mut session = searcher(&studio.url, "ann", Transport::default()).await;
        let bob = Player::connect(&Caller::new(&studio.url), "bob").await.unwrap();
        let search = v1::FindMatchRequest { modes: vec!["duel".into()], ..Default::default() };
        bob.server.tell("MatchmakingService/FindMatch", search).await;
        let match_id = bob.await_state(|state| state.r#match).await.id;

        let found = await_event!(session, Event::MatchFound(found) => found);
        let mut play = session.play(&found).await.unwrap();
        let sequence = play.send_untimed("a secret").unwrap();
        let mut judged_in = Vec::new();
        while judged_in.len() < 20 {
            let Some(Update::Reset(state)) = play.next().await.unwrap() else { panic!("no state") };
            let word = if state.judged == sequence { "a secret" } else { "" };
            assert_eq!(state.snapshot.game, view(state.snapshot.played, word.as_bytes()));
            assert_ne!(state.cause, v1::snapshot::Cause::TakenBack);
            judged_in.extend((state.judged == sequence).then_some(state.snapshot.slot.0));
        }
        assert!(judged_in[15..].windows(2).all(|pair| pair[1] == pair[0] + 1), "{judged_in:?}");

        let (requests, sent) = mpsc::unbounded_channel();
        let send = |kind| requests.send(encoded(v1::PlayRequest { kind: Some(kind) })).unwrap();
        send(play_request::Kind::Join(v1::Join { match_id, ..Default::default() }));
        let responses =
            bob.server.open("PlayService/Play", UnboundedReceiverStream::new(sent)).await;
        let mut states = responses.unwrap().0.filter_map(|response| {
            std::future::ready(match v1::PlayResponse::decode(response.unwrap()).unwrap().kind {
                Some(play_response::Kind::Welcome(welcome)) => welcome.snapshot,
                Some(play_response::Kind::Snapshot(snapshot)) => Some(*snapshot),
                _ => None,
            })
        });
        let mut held = prost::bytes::Bytes::new();
        for number in 0.. {
            let state = states.next().await.unwrap();
            held = state
                .difference
                .as_ref()
                .map_or(state.game.clone(), |own| own.apply(&held).unwrap());
            assert_eq!((&held[..], state.state_hash), (&view(state.played_slots, b"")[..], 0));
            if state.difference.is_some() {
                assert!(number > 5 && state.encoded_len() < 60, "{number}: {state:?}");
                break;
            } else if number == 5 {
                send(play_request::Kind::StateHeld(v1::StateHeld {}));
            }
        }
    });
}
