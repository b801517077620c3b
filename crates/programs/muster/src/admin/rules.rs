//! The commands that show and change a cluster's rules.

use std::path::PathBuf;

use muster_config::rules_in;
use muster_files::InputError;
use muster_messages::admin::v1 as pb;
use muster_process::Failure;
use muster_report::Table;

use super::words::{date, flag};
use super::{Admin, Target};
use crate::output::{print, print_line};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Prints the rules that are in force, or an earlier version
    Rules {
        /// 0 is the gateway's own configuration
        #[arg(id = "number", value_name = "VERSION")]
        version: Option<u64>,
        /// Lists the versions instead
        #[arg(long, conflicts_with = "number")]
        history: bool,
        #[command(flatten)]
        target: Target,
    },
    /// Changes assignment, queues, the ladder and modes to those of a configuration file
    Apply {
        #[command(flatten)]
        source: Source,
        /// Says what would be added, changed and removed, with the difference, and applies nothing
        #[arg(long)]
        dry_run: bool,
        /// Allows the modes that the new rules lack to be removed
        #[arg(long)]
        remove_modes: bool,
        #[command(flatten)]
        target: Target,
    },
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub(crate) struct Source {
    file: Option<PathBuf>,
    /// Applies an earlier version again, as the next
    #[arg(long, value_name = "VERSION")]
    back_to: Option<u64>,
    /// Lets each process go by its own configuration again
    #[arg(long)]
    reset: bool,
}

impl Command {
    pub(crate) async fn run(self) -> Result<(), Failure> {
        match self {
            Self::Rules { history: true, target, .. } => list(&target.connect()?).await,
            Self::Rules { version, target, .. } => {
                print(target.call(pb::GetRulesRequest { version }).await?.rules)
            }
            Self::Apply { source: Source { file, back_to, .. }, dry_run, remove_modes, target } => {
                let mut rules = file.as_deref().map(rules_in).transpose()?;
                let admin = target.connect()?;
                if back_to.is_some() {
                    let earlier = admin.call(pb::GetRulesRequest { version: back_to }).await?;
                    rules = (!earlier.from_configuration).then_some(earlier.rules);
                }
                let request =
                    pb::ApplyRulesRequest { rules, dry_run, remove_modes, expected_version: None };
                match (apply(request, &admin).await, file) {
                    // The cluster has refused the rules, and does not know where they are from.
                    (Err(Failure::Usage(cause)), Some(file)) => {
                        Err(InputError::in_file(file, cause).into())
                    }
                    (outcome, _) => outcome,
                }
            }
        }
    }
}

async fn list(admin: &Admin) -> Result<(), Failure> {
    let mut table = Table::new(["version", "applied", "by", ""]);
    let mut page_token = String::new();
    loop {
        let page = admin.call(pb::ListRulesRequest { page_token }).await?;
        for pb::RulesVersion { version, applied_at_ms, staff, reset } in page.versions {
            table.row([
                &version.to_string(),
                &applied_at_ms.map(date).unwrap_or_default(),
                &staff,
                flag(reset, "reset"),
            ]);
        }
        page_token = page.next_page_token;
        if page_token.is_empty() {
            return print(table);
        }
    }
}

async fn apply(request: pb::ApplyRulesRequest, admin: &Admin) -> Result<(), Failure> {
    let pb::ApplyRulesResponse { version, mut changed, added, removed, difference } =
        admin.call(request.clone()).await?;
    print_line(match request.rules {
        _ if request.dry_run => "this is a dry run, so nothing is applied".into(),
        Some(_) => format!("version {version} of the rules is applied"),
        None => "each process goes by its own configuration".into(),
    })?;
    changed.retain(|key| !added.contains(key) && !removed.contains(key));
    for (verb, keys) in [("adds", &added), ("changes", &changed), ("removes", &removed)] {
        let keys = if keys.is_empty() { "nothing".into() } else { keys.join(", ") };
        print_line(format!("{verb}: {keys}"))?;
    }
    if !removed.is_empty() && !request.remove_modes {
        print_line("removing a mode needs --remove-modes")?;
    }
    print(flag(request.dry_run && !difference.is_empty(), &format!("\n{difference}")))
}
