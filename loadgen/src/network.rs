use std::fmt;
use std::time::Duration;

use clap::ValueEnum;
use serde::Deserialize;

/// The network that each client is put behind.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Network {
    None,
    Wifi,
    #[serde(rename = "5g")]
    #[value(name = "5g")]
    FiveG,
    #[serde(rename = "4g")]
    #[value(name = "4g")]
    FourG,
    #[serde(rename = "3g")]
    #[value(name = "3g")]
    ThreeG,
    #[serde(rename = "2g")]
    #[value(name = "2g")]
    TwoG,
}

/// One direction of a network.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Path {
    pub(crate) delay: Duration,
    /// Each piece of data is delayed by up to this much more, and never overtakes another.
    pub(crate) jitter: Duration,
    pub(crate) bytes_per_second: u32,
}

impl Network {
    /// The ways up and down. The figures are round ones of our own choosing, not measurements.
    pub(crate) fn paths(self) -> Option<[Path; 2]> {
        let (round_trip_ms, jitter_ms, kilobits) = match self {
            Self::None => return None,
            Self::Wifi => (10, 4, [20_000, 50_000]),
            Self::FiveG => (20, 10, [20_000, 100_000]),
            Self::FourG => (60, 20, [5_000, 20_000]),
            Self::ThreeG => (150, 60, [750, 1_500]),
            Self::TwoG => (600, 200, [100, 200]),
        };
        let [delay, jitter] =
            [round_trip_ms, jitter_ms].map(|both_ways| Duration::from_millis(both_ways) / 2);
        Some(kilobits.map(|kilobits| Path { delay, jitter, bytes_per_second: kilobits * 125 }))
    }
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_possible_value().map_or(Ok(()), |value| f.pad(value.get_name()))
    }
}
