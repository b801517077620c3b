//! Cuts the match into the parts of its log.
//!
//! The cuts follow from the slots alone, so that every mirror makes the same parts, and the log is
//! whole as long as some mirror has had each.

use std::sync::Arc;
use std::time::Duration;

use muster_game::{JudgedSlot, Phase};
use muster_mirror::size_of_slot;
use muster_model::wire::log_part;

use super::{Effect, HostedMatch};

/// A new mirror's archive reaches further back than this, so it can begin with a whole part.
const PART_LENGTH: Duration = Duration::from_secs(5);
const PART_BYTES: usize = 256 << 10;
/// A log ends here, even if its match does not.
const LOG_BYTES: usize = 64 << 20;

#[derive(Default)]
pub(super) struct LogWriter {
    /// These slots are in no part yet. The first begins one.
    slots: Vec<Arc<JudgedSlot>>,
    /// This many of them make each part that is cut, and waits for the other mirrors to confirm it.
    cuts: Vec<usize>,
    uncut_bytes: usize,
    total_bytes: usize,
    has_begun: bool,
}

impl HostedMatch {
    pub(super) fn write_log(&mut self, slot: &Arc<JudgedSlot>) {
        if !self.spec.relay.keeps_log || self.log.total_bytes > LOG_BYTES {
            return;
        }
        let (log, length) = (&mut self.log, self.spec.slots_in(PART_LENGTH));
        log.has_begun |= (slot.slot.0 - 1).is_multiple_of(length);
        if log.has_begun {
            log.slots.push(slot.clone());
            log.uncut_bytes += size_of_slot(slot);
            if slot.slot.0.is_multiple_of(length)
                || slot.phase == Phase::Final
                || log.uncut_bytes >= PART_BYTES
            {
                log.cuts.push(log.slots.len() - log.cuts.iter().sum::<usize>());
                log.total_bytes += std::mem::take(&mut log.uncut_bytes);
            }
        }
    }

    /// The mirror has taken a peer's state, and goes on from the archive that came with it.
    pub(super) fn restart_log(&mut self) {
        self.log = LogWriter { total_bytes: self.log.total_bytes, ..LogWriter::default() };
        self.mirror.archive().all().iter().for_each(|slot| self.write_log(slot));
    }

    /// Sends the parts that no mirror can take back any more, or all of them if the match is over.
    pub(super) fn send_log(&mut self, is_over: bool) {
        while let Some(&count) = self.log.cuts.first()
            && (is_over || self.log.slots[count - 1].slot <= self.mirror.agreed_slot())
        {
            self.log.cuts.remove(0);
            let part = Vec::from_iter(self.log.slots.drain(..count));
            self.effects.push_back(Effect::Log(log_part(&self.spec, &part)));
        }
    }
}
