//! Sends the parts of matches' logs to the leader, each before its match's result.

use std::collections::VecDeque;

use muster_model::calls::Call;
use muster_model::{LogPart, Refusal, Then};
use muster_types::MatchId;

use crate::GameServer;

/// While the leader takes nothing, parts past this many bytes are dropped.
const MAX_BYTES: usize = 64 << 20;
const BYTES_PER_CALL: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Logs {
    parts: VecDeque<LogPart>,
    bytes: usize,
    /// The first parts are on their way.
    is_sending: bool,
}

impl Logs {
    pub(super) fn len(&self) -> usize {
        self.parts.len()
    }

    pub(super) fn has_parts_of(&self, id: MatchId) -> bool {
        self.parts.iter().any(|part| part.id == id)
    }
}

impl GameServer {
    pub fn upload_log(&mut self, part: LogPart) {
        if self.logs.bytes > MAX_BYTES {
            return tracing::warn!(r#match = %part.id, "a part of the match's log is dropped");
        }
        self.logs.bytes += part.content.len();
        self.logs.parts.push_back(part);
        self.send_logs();
    }

    pub(super) fn send_logs(&mut self) {
        let Ok(leader) = self.leader() else { return };
        if self.logs.parts.is_empty() || std::mem::replace(&mut self.logs.is_sending, true) {
            return;
        }
        let mut bytes = 0;
        let has_room = |part: &&LogPart| {
            bytes += part.content.len();
            bytes - part.content.len() < BYTES_PER_CALL
        };
        let parts = Vec::from_iter(self.logs.parts.iter().take_while(has_room).cloned());
        let count = parts.len();
        let then = Then::new(move |server: &mut Self, _, outcome| {
            server.logs.is_sending = false;
            if !matches!(outcome, Err(Refusal::Unavailable(_))) {
                let sent = server.logs.parts.drain(..count);
                server.logs.bytes -= sent.map(|part| part.content.len()).sum::<usize>();
                server.send_results();
            }
        });
        self.call(Call::AppendLogs(leader, parts, then));
    }
}
