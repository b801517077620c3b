//! A match's mirrors, and where its players are among them.

use std::time::Duration;

use muster_messages::cluster::v1::{self as pb, mirror_news, whereabouts};
use muster_messages::v1;
use muster_mirror::MirrorId;
use muster_types::Generation;

use super::{Wire, convert, from_all, invalid, micros, parse, required, to_all};
use crate::{
    Departure, LatePolicy, Migration, MirrorNews, MirrorSpec, Refusal, SyncMode, Whereabouts,
};

impl Wire for MirrorId {
    type Message = u32;

    fn to_wire(&self) -> u32 {
        self.0.into()
    }

    fn from_wire(id: u32) -> Result<Self, Refusal> {
        convert("mirror", id).map(Self)
    }
}

impl Wire for SyncMode {
    type Message = v1::SyncMode;

    fn to_wire(&self) -> v1::SyncMode {
        match self {
            Self::Slotted => v1::SyncMode::Slotted,
            Self::Realtime => v1::SyncMode::Realtime,
            Self::Timed => v1::SyncMode::Timed,
        }
    }

    fn from_wire(mode: v1::SyncMode) -> Result<Self, Refusal> {
        match mode {
            v1::SyncMode::Slotted => Ok(Self::Slotted),
            v1::SyncMode::Realtime => Ok(Self::Realtime),
            v1::SyncMode::Timed => Ok(Self::Timed),
            v1::SyncMode::Unspecified => Err(invalid("sync", "missing")),
        }
    }
}

impl Wire for LatePolicy {
    type Message = v1::LatePolicy;

    fn to_wire(&self) -> v1::LatePolicy {
        match self {
            Self::Discard => v1::LatePolicy::Discard,
            Self::Rollback => v1::LatePolicy::Rollback,
        }
    }

    fn from_wire(policy: v1::LatePolicy) -> Result<Self, Refusal> {
        match policy {
            v1::LatePolicy::Discard => Ok(Self::Discard),
            v1::LatePolicy::Rollback => Ok(Self::Rollback),
            v1::LatePolicy::Unspecified => Err(invalid("late_events", "missing")),
        }
    }
}

impl Wire for MirrorSpec {
    type Message = pb::MirrorSpec;

    fn to_wire(&self) -> pb::MirrorSpec {
        pb::MirrorSpec { peer: Some(self.peer.to_wire()), removed: self.removed }
    }

    fn from_wire(pb::MirrorSpec { peer, removed }: pb::MirrorSpec) -> Result<Self, Refusal> {
        Ok(Self { peer: required("peer", peer)?, removed })
    }
}

impl Wire for (Generation, Whereabouts) {
    type Message = pb::Whereabouts;

    fn to_wire(&self) -> pb::Whereabouts {
        let (Generation(generation), Whereabouts { displaced, bound_for, gone }) = self;
        let gone = match gone {
            None => whereabouts::Departure::Unspecified,
            Some(Departure::Left) => whereabouts::Departure::Left,
            Some(Departure::Lost) => whereabouts::Departure::Lost,
        };
        let bound_for = bound_for.as_ref().map(ToString::to_string);
        pb::Whereabouts {
            generation: *generation,
            displaced: *displaced,
            bound_for,
            gone: gone.into(),
        }
    }

    fn from_wire(message: pb::Whereabouts) -> Result<Self, Refusal> {
        let gone = match whereabouts::Departure::try_from(message.gone) {
            Ok(whereabouts::Departure::Unspecified) => None,
            Ok(whereabouts::Departure::Left) => Some(Departure::Left),
            Ok(whereabouts::Departure::Lost) | Err(_) => Some(Departure::Lost),
        };
        let bound_for = message.bound_for.map(|name| parse("bound_for", &name)).transpose()?;
        Ok((
            Generation(message.generation),
            Whereabouts { displaced: message.displaced, bound_for, gone },
        ))
    }
}

impl Wire for MirrorNews {
    type Message = mirror_news::Kind;

    fn to_wire(&self) -> mirror_news::Kind {
        use mirror_news::{Kind, RoundTrip, Silent};
        match *self {
            Self::Silent(ref mirrors) => Kind::Silent(Silent { mirrors: to_all(mirrors) }),
            Self::Overdue(ref mirrors) => Kind::Overdue(Silent { mirrors: to_all(mirrors) }),
            Self::Idle { mirrors } => Kind::IdleAmong(mirrors.into()),
            Self::Draining { delay } => Kind::DrainingDelayUs(micros(delay)),
            Self::Paused(pause) => Kind::PausedUs(micros(pause)),
            Self::RoundTrip(mirror, time) => {
                Kind::RoundTrip(RoundTrip { mirror: mirror.to_wire(), time_us: micros(time) })
            }
        }
    }

    fn from_wire(kind: mirror_news::Kind) -> Result<Self, Refusal> {
        use mirror_news::Kind;
        Ok(match kind {
            Kind::Silent(silent) => Self::Silent(from_all(silent.mirrors)?),
            Kind::Overdue(overdue) => Self::Overdue(from_all(overdue.mirrors)?),
            Kind::IdleAmong(mirrors) => Self::Idle { mirrors: convert("idle_among", mirrors)? },
            Kind::DrainingDelayUs(delay) => Self::Draining { delay: Duration::from_micros(delay) },
            Kind::PausedUs(pause) => Self::Paused(Duration::from_micros(pause)),
            Kind::RoundTrip(trip) => {
                Self::RoundTrip(Wire::from_wire(trip.mirror)?, Duration::from_micros(trip.time_us))
            }
        })
    }
}

impl Wire for Migration {
    type Message = v1::Migration;

    fn to_wire(&self) -> v1::Migration {
        v1::Migration {
            delay_before_us: micros(self.delay_before),
            delay_after_us: micros(self.delay_after),
            players_moved: self.moved,
            longest_pause_us: micros(self.longest_pause),
        }
    }

    fn from_wire(migration: v1::Migration) -> Result<Self, Refusal> {
        Ok(Self {
            delay_before: Duration::from_micros(migration.delay_before_us),
            delay_after: Duration::from_micros(migration.delay_after_us),
            moved: migration.players_moved,
            longest_pause: Duration::from_micros(migration.longest_pause_us),
        })
    }
}
