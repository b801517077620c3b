//! The Rust client library for Muster.
//!
//! Refreshing the token, heartbeats, resuming a session and its match after a lost connection, and
//! following both to another server all happen by themselves. A [`Follower`] keeps a copy of the
//! game, and [`game::Prediction`] and [`game::Smoother`] hide the network from the player.
//!
//! ```no_run
//! use muster_client::{Credentials, Event, Gateway, v1};
//!
//! # async fn run() -> Result<(), muster_client::Error> {
//! let gateway = Gateway::new("http://127.0.0.1:7400")?;
//! let account = gateway.login(Credentials::guest("a long secret that this device keeps")).await?;
//! let mut session = account.connect(v1::ConnectRequest::default()).await?;
//! loop {
//!     match session.next_event().await? {
//!         Event::Queue(queue) => println!("position {}", queue.position),
//!         Event::Admitted => _ = session.find_match("arena-1v1").await?,
//!         Event::MatchFound(found) => {
//!             let mut play = session.play(&found).await?;
//!             play.loaded();
//!             while let Some(update) = play.next().await? {
//!                 // Apply the update, draw, and `play.send(..)` the player's inputs.
//!             }
//!         }
//!         Event::MatchEnded(_) => break session.leave().await,
//!         _ => {}
//!     }
//! }
//! # }
//! ```

mod account;
mod clock;
mod driver;
mod gateway;
mod lobby;
mod pinned;
mod play;
mod polled;
mod rooms;
mod session;
mod transport;
mod trust;

pub use account::Account;
pub use bytes::Bytes;
pub use clock::ServerClock;
pub use gateway::Gateway;
#[doc(inline)]
pub use muster_client_core::{Credentials, Event, Follower, History, Message, Reset, Update};
#[doc(inline)]
pub use muster_messages::{Error, ReplayError, replay, v1};
pub use muster_types::{Slot, Time};
pub use play::Play;
#[doc(hidden)]
pub use polled::PolledClient;
pub use session::Session;
pub use transport::{Connection, DatagramSocket, Protocol, Transport};
pub use trust::Trust;

/// The parts of `muster-game` that a client needs.
pub mod game {
    pub use muster_game::{
        Action, BadSnapshot, Ending, Event, Game, Judged, JudgedSlot, Passthrough, Phase, Predict,
        Prediction, Recipient, Registry, Rejected, Replica, Seat, Setup, Smoother, Snapshot,
        StateHash, Team, TooFarAhead, Verdict,
    };
}
