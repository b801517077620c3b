//! How the commands read and write times and the protocol's names.

use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use muster_messages::admin::v1::BanTerms;
use muster_messages::v1;

pub(super) fn parse_date(text: &str) -> Result<Timestamp, &'static str> {
    let date = text.parse().or_else(|_| Offset::UTC.to_timestamp(text.parse::<DateTime>()?));
    date.map_err(|_| "write a date as in 2027-03-01 or 2027-03-01T18:00")
}

/// Writes milliseconds since 1970 in UTC, to the second.
pub(super) fn date(millis: i64) -> String {
    Timestamp::from_millisecond(millis).map(|time| format!("{time:.0}")).unwrap_or_default()
}

/// Rounds milliseconds up to seconds.
pub(super) fn duration(millis: u64) -> String {
    humantime::format_duration(Duration::from_secs(millis.div_ceil(1000))).to_string()
}

pub(super) fn length_of_ban(ban: &BanTerms) -> String {
    ban.expires_in_ms
        .map_or("until that is lifted".into(), |length| format!("for {}", duration(length)))
}

/// Turns a name such as `ENDING_TIME_LIMIT` into `time_limit`. That of an unset value is empty.
pub(super) fn word(name: &str) -> String {
    let name = name.strip_prefix("CORRECTION_").unwrap_or(name);
    name.split_once('_').map_or(name, |(_, word)| word).replace("UNSPECIFIED", "").to_lowercase()
}

pub(super) fn ending(ending: v1::Ending, corrected: v1::CorrectionCause) -> String {
    match corrected {
        v1::CorrectionCause::Unspecified => word(ending.as_str_name()),
        v1::CorrectionCause::Voided => "voided".into(),
        cause => format!("{} ({})", word(ending.as_str_name()), word(cause.as_str_name())),
    }
}

/// Gives what a result did to a player's rating and to their points.
pub(super) fn changes(seat: &v1::PlayerResult) -> [String; 2] {
    let points = seat.points_before.zip(seat.points_after);
    [
        format!("{:.0} to {:.0}", seat.rating_before, seat.rating_after),
        points.map(|(before, after)| format!("{before} to {after}")).unwrap_or_default(),
    ]
}

pub(super) fn flag(is_set: bool, name: &str) -> &str {
    if is_set { name } else { "" }
}
