//! Converts between the cluster's types and the protocol's messages. Reading a message validates it.

mod calls;
mod commands;
mod fleet;
mod matches;
mod mirrors;
mod play;
mod refusal;
mod relay;
mod rooms;
mod views;

use std::fmt::Display;
use std::str::FromStr;
use std::time::Duration;

pub use commands::{LobbyRequest, attributes, lobby_response, search};
pub use matches::{client_pass, endpoint, public_match};
pub use play::{log_part, play_join, play_message, play_response, watch_request, watch_response};
pub use relay::Addressed;
pub use views::{round_trips, session_item};

use muster_types::RegionName;

use crate::Refusal;

/// A type that travels as one message.
pub trait Wire: Sized {
    type Message;

    fn to_wire(&self) -> Self::Message;

    fn from_wire(message: Self::Message) -> Result<Self, Refusal>;
}

pub fn invalid(field: &str, cause: impl Display) -> Refusal {
    Refusal::Invalid(format!("{field}: {cause}"))
}

pub fn present<T>(field: &str, value: Option<T>) -> Result<T, Refusal> {
    value.ok_or_else(|| invalid(field, "missing"))
}

pub fn required<T: Wire>(field: &str, message: Option<T::Message>) -> Result<T, Refusal> {
    T::from_wire(present(field, message)?)
}

pub fn parse<T: FromStr<Err: Display>>(field: &str, text: &str) -> Result<T, Refusal> {
    text.parse().map_err(|cause| invalid(field, cause))
}

pub fn parse_all<T: FromStr<Err: Display>>(
    field: &str,
    texts: &[String],
) -> Result<Vec<T>, Refusal> {
    texts.iter().map(|text| parse(field, text)).collect()
}

pub fn convert<S, T: TryFrom<S, Error: Display>>(field: &str, value: S) -> Result<T, Refusal> {
    T::try_from(value).map_err(|cause| invalid(field, cause))
}

pub fn to_all<T: Wire>(values: &[T]) -> Vec<T::Message> {
    values.iter().map(T::to_wire).collect()
}

pub fn from_all<T: Wire>(messages: Vec<T::Message>) -> Result<Vec<T>, Refusal> {
    messages.into_iter().map(T::from_wire).collect()
}

/// Leaves out what a later release wrote and this one cannot read, so that the others get through.
pub fn readable<T: Wire>(field: &'static str, messages: Vec<T::Message>) -> Vec<T> {
    let skip = |cause: &Refusal| tracing::warn!(field, %cause, "skipping what cannot be read");
    messages
        .into_iter()
        .filter_map(|message| T::from_wire(message).inspect_err(skip).ok())
        .collect()
}

pub fn texts<'a>(values: impl IntoIterator<Item = &'a (impl ToString + 'a)>) -> Vec<String> {
    values.into_iter().map(ToString::to_string).collect()
}

pub fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

pub fn micros(duration: Duration) -> u64 {
    duration.as_micros().try_into().unwrap_or(u64::MAX)
}

/// The protocol writes a missing name as an empty one.
pub fn unless_empty(text: String) -> Option<String> {
    (!text.is_empty()).then_some(text)
}

pub fn or_empty(name: Option<&RegionName>) -> String {
    name.map(ToString::to_string).unwrap_or_default()
}

fn region(name: &str) -> Result<Option<RegionName>, Refusal> {
    (!name.is_empty()).then(|| parse("region", name)).transpose()
}
