//! Messages to other players. Each carries the time at which it was due, so its addressee can time it.

use std::time::Duration;

use muster_client::{Error, Message, Play};
use muster_game::{Recipient, Seat, Team};
use rand::{Rng, RngExt};
use tokio::time::Instant;

use crate::run::Run;
use crate::scenario::{Addressee, Flow, STAMP_BYTES, Sender};

/// Gives the recipient of a flow's next message, unless this player sends none.
pub(super) fn recipient(
    flow: &Flow,
    play: &Play,
    teams: &[Team],
    rng: &mut impl Rng,
) -> Option<Recipient> {
    let (own, is_host) = (play.seat(), play.host().unwrap_or(Seat(0)) == play.seat());
    match flow.to {
        _ if flow.from == Sender::Host && !is_host => None,
        Addressee::Others => Some(Recipient::Others),
        Addressee::Team => teams.get(own.index()).copied().map(Recipient::Team),
        Addressee::Host => (!is_host).then_some(Recipient::Host),
        Addressee::Seat if teams.len() < 2 => None,
        Addressee::Seat => {
            let other = (own.index() + rng.random_range(1..teams.len())) % teams.len();
            Some(Recipient::Seat(Seat(other as u16)))
        }
    }
}

pub(super) fn send(
    run: &Run,
    flow: &Flow,
    play: &Play,
    to: Recipient,
    due: Instant,
    rng: &mut impl Rng,
) -> Result<(), Error> {
    let mut payload = noise(*flow.bytes.draw(rng), rng);
    payload[..STAMP_BYTES].copy_from_slice(
        [run.accounts.mark.to_le_bytes(), clock(run, due).to_le_bytes()].as_flattened(),
    );
    if flow.unreliable { play.send_unreliable(to, payload) } else { play.send_to(to, payload) }
}

/// Says how long ago a message was due. Another generator's clock says nothing here.
pub(super) fn age(run: &Run, message: &Message) -> Option<Duration> {
    let due = message.payload.strip_prefix(&run.accounts.mark.to_le_bytes())?.first_chunk()?;
    Some(Duration::from_micros(
        clock(run, Instant::now()).wrapping_sub(u32::from_le_bytes(*due)).into(),
    ))
}

pub(super) fn noise(bytes: usize, rng: &mut impl Rng) -> Vec<u8> {
    let mut payload = vec![0; bytes];
    rng.fill_bytes(&mut payload);
    payload
}

/// It counts microseconds, and wraps around after 71 minutes.
fn clock(run: &Run, time: Instant) -> u32 {
    (time - run.started).as_micros() as u32
}
