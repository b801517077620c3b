//! Players who come together, and talk outside the game.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use muster_client::v1::{self, Reason};
use muster_client::{Error, Session};
use tokio::sync::Mutex;

/// How the friends get into a match.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Meeting {
    /// One of them plays, and the others watch.
    Alone,
    Party,
    Room,
}

/// Each of the friends holds one clone for as long as they take part in the run.
#[derive(Clone)]
pub(crate) struct Friends {
    chat: Arc<Chat>,
    /// Spectators have none, so its holders are those who play.
    place: Option<Arc<()>>,
}

struct Chat {
    meeting: Meeting,
    places: Weak<()>,
    /// This is the code of their party or their room.
    code: Mutex<Option<String>>,
    /// This lets spectators into a match from a search.
    match_code: Mutex<Option<String>>,
    have_split: AtomicBool,
}

impl Friends {
    pub(crate) fn new(meeting: Meeting) -> Self {
        let (place, (code, match_code, have_split)) = (Arc::new(()), Default::default());
        let chat = Chat { meeting, places: Arc::downgrade(&place), code, match_code, have_split };
        Self { chat: chat.into(), place: Some(place) }
    }

    pub(crate) fn into_spectator(self) -> Self {
        Self { place: None, ..self }
    }

    pub(super) fn is_spectator(&self) -> bool {
        self.place.is_none()
    }

    /// Counts those who play.
    pub(super) fn players(&self) -> usize {
        self.chat.places.strong_count()
    }

    /// Counts those who watch too.
    pub(super) fn everyone(&self) -> usize {
        Arc::strong_count(&self.chat)
    }

    pub(super) fn have_spectators(&self) -> bool {
        self.everyone() > self.players()
    }

    pub(super) fn meeting(&self) -> Meeting {
        if self.have_split() { Meeting::Alone } else { self.chat.meeting }
    }

    /// Joins the friends' party, or founds it.
    pub(super) async fn join_party(&self, session: &Session) -> Result<(), Error> {
        let mut party_code = self.chat.code.lock().await;
        if let Some(code) = &*party_code {
            match session.join_party(code).await {
                Err(gone) if gone.reason() == Reason::NotFound => {}
                joined => return joined.map(drop),
            }
        }
        session.create_party().await?;
        *party_code = Some(session.share_code().await?.code);
        Ok(())
    }

    /// Joins the friends' room, or opens it. A spectator leaves that to a player.
    pub(super) async fn join_room(
        &self,
        session: &Session,
        room: v1::OpenRoomRequest,
    ) -> Result<(), Error> {
        let mut room_code = self.chat.code.lock().await;
        if let Some(code) = room_code.clone() {
            let request = v1::JoinRoomRequest {
                code,
                spectate: self.is_spectator(),
                attributes: room.attributes.clone(),
            };
            match session.join_room(request).await {
                Err(gone) if gone.reason() == Reason::NotFound => {}
                joined => return joined.map(drop),
            }
        }
        if !self.is_spectator() {
            *room_code = Some(session.open_room(room).await?.code);
        }
        Ok(())
    }

    pub(super) async fn match_code(&self) -> Option<String> {
        self.chat.match_code.lock().await.clone()
    }

    pub(super) async fn set_match_code(&self, code: Option<String>) {
        *self.chat.match_code.lock().await = code;
    }

    /// Notes that they are too many for their mode, or too few for a room, and will search one by one.
    pub(super) fn split(&self) {
        self.chat.have_split.store(true, Ordering::Relaxed);
    }

    pub(super) fn have_split(&self) -> bool {
        self.chat.have_split.load(Ordering::Relaxed)
    }
}
