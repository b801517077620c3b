//! The audit log: who has changed or exported what.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use bytes::Bytes;
use muster_console::Transcoder;
use muster_gateway_core::staff::Operator;
use muster_messages::admin::v1 as pb;
use muster_messages::admin::v1::audit_entry::Outcome;
use muster_model::Refusal;
use muster_model::wire::{invalid, parse};
use muster_process::random;
use muster_records::{
    AuditEntry, AuditFilter, AuditKey, AuditOutcome, DELETED_PLAYER, Store, start_of,
};
use muster_types::{PlayerId, StaffName, Timestamp};
use serde_json::Value;

use super::next_page_token;
use crate::Node;

const PAGE: usize = 100;
const LONGEST_TEXT: usize = 1000;
/// These fields are secret, are kept elsewhere, or say nothing to a reader.
const LEFT_OUT: [&str; 9] = [
    "new_password",
    "token",
    "rules",
    "difference",
    "player",
    "player_id",
    "page_token",
    "next_page_token",
    "expected_version",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Logging {
    EachCall,
    /// One operator's calls share an entry, which has no details.
    EachMinute,
}

/// A call that is about to be logged.
pub(super) struct Entry {
    logging: Logging,
    transcoder: Transcoder,
    entry: AuditEntry,
}

impl Entry {
    /// A dry run changes nothing, and so has no entry.
    pub(super) fn new(
        logging: Logging,
        operator: &Operator,
        action: &str,
        request: &[u8],
    ) -> Result<Option<Self>, Refusal> {
        let transcoder = Transcoder::of(action)?;
        let (salt, request) = match logging {
            Logging::EachCall => {
                let salt =
                    random().map_err(|cause| Refusal::Unavailable(cause.to_string().into()))?;
                (i64::from_le_bytes(salt), transcoder.request(request)?)
            }
            Logging::EachMinute => {
                let mut hasher = DefaultHasher::new();
                (&operator.name, action).hash(&mut hasher);
                (hasher.finish().cast_signed(), Value::Null)
            }
        };
        let entry = AuditEntry {
            key: AuditKey { at: Timestamp::default(), salt },
            staff: operator.name.clone(),
            action: action.into(),
            player: request["player_id"].as_str().and_then(|id| id.parse().ok()),
            details: summary(&request),
            outcome: AuditOutcome::Unknown,
            answer: String::new(),
            calls: 1,
        };
        Ok((request["dry_run"] != true).then_some(Self { logging, transcoder, entry }))
    }

    /// Stores the entry, does the work only if that has succeeded, and adds how it went.
    pub(super) async fn around(
        self,
        node: &Node,
        work: impl Future<Output = Result<Bytes, Refusal>>,
    ) -> Result<Bytes, Refusal> {
        let Self { logging, transcoder, entry } = self;
        let AuditEntry { staff, action, player, .. } = entry.clone();
        let begin = move |store: &mut dyn Store| {
            let mut entry = entry.clone();
            entry.key.at = match logging {
                Logging::EachCall => store.now(),
                Logging::EachMinute => start_of(Duration::from_mins(1), store.now()),
            };
            // A late call must not bring a deleted player's id back into the store.
            if player.map(|player| store.lock_player(player)).transpose()? == Some(None) {
                (entry.player, entry.details) = (Some(DELETED_PLAYER), String::new());
            }
            store.audit(&entry).map(|()| entry.key)
        };
        let key = node.shared.transact(begin).await?;
        let response = work.await;
        let (outcome, answer) = match (&response, logging) {
            (Err(refusal), _) => (AuditOutcome::Failed, shortened(&refusal.to_string())),
            (Ok(_), Logging::EachMinute) => (AuditOutcome::Done, String::new()),
            (Ok(response), Logging::EachCall) => {
                let player = player.map(tracing::field::display);
                tracing::info!(staff, action, player, "an operator acted");
                (AuditOutcome::Done, summary(&transcoder.response(response).unwrap_or_default()))
            }
        };
        // The entry stays without an outcome if the store has gone meanwhile.
        _ = node.shared.transact(move |store| store.conclude_audit(key, outcome, &answer)).await;
        response
    }
}

/// Lists a message's fields for people. A list of messages is only counted, since it could name players.
fn summary(message: &Value) -> String {
    let fields = message.as_object().into_iter().flatten();
    let describe = |(name, value): (&String, &Value)| match value {
        _ if LEFT_OUT.contains(&name.as_str()) => None,
        Value::Null | Value::Bool(false) => None,
        Value::Bool(true) => Some(name.clone()),
        Value::String(text) => (!text.is_empty()).then(|| format!("{name}: {:?}", shortened(text))),
        Value::Object(_) => Some(summary(value)).filter(|inner| !inner.is_empty()),
        Value::Array(items) if items.first()?.is_object() => {
            Some(format!("{name}: {}", items.len()))
        }
        Value::Number(number) => {
            in_words(name, number).or_else(|| Some(format!("{name}: {number}")))
        }
        Value::Array(_) => Some(format!("{name}: {}", shortened(&value.to_string()))),
    };
    Vec::from_iter(fields.filter_map(describe)).join(", ")
}

/// Writes a field that is in milliseconds as a date or a duration.
fn in_words(name: &str, number: &serde_json::Number) -> Option<String> {
    let name = name.strip_suffix("_ms")?;
    Some(match name {
        "at" | "since" => {
            format!("{name}: {:.0}", jiff::Timestamp::from_millisecond(number.as_i64()?).ok()?)
        }
        _ => format!(
            "{name}: {}",
            humantime::format_duration(Duration::from_millis(number.as_u64()?))
        ),
    })
}

fn shortened(text: &str) -> String {
    text.chars().take(LONGEST_TEXT).collect()
}

pub(super) async fn list(
    node: &Node,
    request: pb::ListAuditRequest,
) -> Result<pb::ListAuditResponse, Refusal> {
    let filter = match (request.player_id.as_str(), request.staff) {
        ("", staff) if staff.is_empty() => AuditFilter::All,
        ("", staff) if staff == Operator::with_admin_token().name => AuditFilter::By(staff),
        ("", staff) => AuditFilter::By(parse::<StaffName>("staff", &staff)?.to_string()),
        (player, staff) if staff.is_empty() => AuditFilter::About(parse("player_id", player)?),
        _ => return Err(invalid("staff", "give it or a player, not both")),
    };
    let before = match request.page_token.split_once(':') {
        Some((at, salt)) => {
            AuditKey { at: Timestamp(parse("page_token", at)?), salt: parse("page_token", salt)? }
        }
        None if request.page_token.is_empty() => AuditKey::END,
        None => return Err(invalid("page_token", "it is not from this call")),
    };
    let entries = node.read(move |store| store.audit_entries(&filter, before, PAGE)).await?;
    let next_page_token =
        next_page_token(&entries, PAGE, |last| format!("{}:{}", last.key.at.0, last.key.salt));
    Ok(pb::ListAuditResponse {
        entries: entries.into_iter().map(to_wire).collect(),
        next_page_token,
    })
}

fn to_wire(entry: AuditEntry) -> pb::AuditEntry {
    let AuditEntry { key, staff, action, player, details, outcome, answer, calls } = entry;
    let outcome = match outcome {
        AuditOutcome::Done => Outcome::Done,
        AuditOutcome::Failed => Outcome::Failed,
        AuditOutcome::Unknown => Outcome::Unspecified,
    };
    let player_id = player.as_ref().map(PlayerId::to_string).unwrap_or_default();
    pb::AuditEntry {
        at_ms: key.at.0,
        staff,
        action,
        player_id,
        details,
        answer,
        outcome: outcome.into(),
        calls,
    }
}
