//! `muster audit` shows who has changed or exported what.

use muster_messages::admin::v1 as pb;
use muster_messages::admin::v1::audit_entry::Outcome;
use muster_process::Failure;
use muster_report::Table;
use muster_types::PlayerId;

use super::Target;
use super::words::{date, flag};
use crate::output::print;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Shows only the entries about this player
    #[arg(long, value_name = "ID", conflicts_with = "staff")]
    player: Option<PlayerId>,
    /// Shows only the entries by this member of staff
    #[arg(long, value_name = "NAME")]
    staff: Option<String>,
    /// How many, newest first
    #[arg(long, value_name = "N", default_value_t = 50)]
    last: usize,
    #[command(flatten)]
    target: Target,
}

impl Args {
    pub(crate) async fn run(self) -> Result<(), Failure> {
        let admin = self.target.connect()?;
        let mut request = pb::ListAuditRequest {
            player_id: self.player.map(|player| player.to_string()).unwrap_or_default(),
            staff: self.staff.unwrap_or_default(),
            page_token: String::new(),
        };
        let mut entries = Vec::new();
        loop {
            let page = admin.call(request.clone()).await?;
            entries.extend(page.entries);
            request.page_token = page.next_page_token;
            if request.page_token.is_empty() || entries.len() >= self.last {
                break;
            }
        }
        let mut table = Table::new(["time", "staff", "action", "player", "outcome", "details"]);
        for entry in entries.into_iter().take(self.last) {
            let outcome = match entry.outcome() {
                Outcome::Done => "done",
                Outcome::Failed => "failed",
                Outcome::Unspecified => "unknown",
            };
            let calls = format!("{} calls", entry.calls);
            let mut details = vec![flag(entry.calls > 1, &calls), &entry.details, &entry.answer];
            details.retain(|part| !part.is_empty());
            table.row([
                &date(entry.at_ms),
                &entry.staff,
                &entry.action,
                &entry.player_id,
                outcome,
                &details.join("; "),
            ]);
        }
        print(table)
    }
}
