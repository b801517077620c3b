//! The commands about matches' logs.

use std::fs;
use std::path::PathBuf;

use muster_game_server::built_in_games;
use muster_messages::admin::v1 as pb;
use muster_messages::{replay, v1};
use muster_process::Failure;
use muster_types::MatchId;
use prost::Message;

use super::Target;
use crate::output::print_line;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Saves a match's log, in a mode that keeps logs
    Download {
        /// The match's id
        id: MatchId,
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
        #[command(flatten)]
        target: Target,
    },
    /// Plays a saved log of a built-in game again, and checks each slot's hash
    Play { file: PathBuf },
}

impl Command {
    pub(crate) async fn run(self) -> Result<(), Failure> {
        match self {
            Self::Download { id, out, target } => {
                let log = download(&target, id).await?;
                fs::write(&out, &log)
                    .map_err(|cause| Failure::work(format!("{}: {cause}", out.display())))?;
                print_line(format!("saved {} bytes", log.len()))
            }
            Self::Play { file } => {
                let in_file =
                    |cause: &dyn std::fmt::Display| format!("{}: {cause}", file.display());
                let bytes = fs::read(&file).map_err(|cause| Failure::usage(in_file(&cause)))?;
                let log = v1::MatchLog::decode(&bytes[..])
                    .map_err(|_| Failure::usage(in_file(&"it is no match's log")))?;
                let end = replay(&log, &built_in_games(), |_, _| {})
                    .map_err(|cause| Failure::work(in_file(&cause)))?;
                let v1::LogStart { match_id, game, .. } = log.start.unwrap_or_default();
                let hash = end.snapshot().hash.0;
                print_line(format!(
                    "match {match_id} of {game}: all {} slots agree, and the last hash is {hash:016x}",
                    end.slot()
                ))
            }
        }
    }
}

async fn download(target: &Target, id: MatchId) -> Result<Vec<u8>, Failure> {
    let (admin, mut log, mut from_slot) = (target.connect()?, Vec::new(), 0);
    loop {
        let response =
            admin.call(pb::GetMatchLogRequest { match_id: id.to_string(), from_slot }).await?;
        let page = response.page.unwrap_or_default();
        log.extend(page.content);
        from_slot = page.next_slot;
        if from_slot == 0 {
            return Ok(log);
        }
    }
}
