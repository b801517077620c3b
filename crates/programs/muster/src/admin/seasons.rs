//! `muster season` starts the ladder's next season.

use std::time::Duration;

use jiff::Timestamp;
use muster_messages::admin::v1::StartSeasonRequest;
use muster_process::Failure;

use super::Target;
use super::words::parse_date;
use crate::output::print_line;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Resets every ladder, now or on a date. Skills are kept, and the last standings stay readable
    Start {
        /// The next season's number, so that a repeated command does not start another
        #[arg(value_parser = clap::value_parser!(u32).range(2..))]
        season: u32,
        /// Such as 2027-03-01 or "2027-03-01 18:00", in UTC unless it has an offset
        #[arg(long, value_name = "DATE", value_parser = parse_date)]
        at: Option<Timestamp>,
        #[command(flatten)]
        target: Target,
    },
    /// Withdraws the next season's date
    Cancel(Target),
}

impl Command {
    pub(crate) async fn run(self) -> Result<(), Failure> {
        match self {
            Self::Start { season, at, target } => {
                let request = StartSeasonRequest {
                    season,
                    at_ms: at.map(Timestamp::as_millisecond),
                    cancel: false,
                };
                let planned = target.call(request).await?;
                if let Some(at) = at {
                    return print_line(format!("season {} starts at {at}", planned.season));
                }
                tokio::time::sleep(Duration::from_millis(planned.starts_in_ms)).await;
                print_line(format!("season {} has started", planned.season))
            }
            Self::Cancel(target) => {
                let planned =
                    target.call(StartSeasonRequest { cancel: true, ..Default::default() }).await?;
                print_line(format!("season {} has no date", planned.season))
            }
        }
    }
}
