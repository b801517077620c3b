//! `muster staff` makes and revokes the tokens of the people who run a cluster.

use muster_messages::admin::v1 as pb;
use muster_process::Failure;
use muster_report::Table;
use muster_types::StaffName;

use super::Target;
use super::words::{date, word};
use crate::output::{print, print_line};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Makes a named token, and prints it. It cannot be shown again
    Add {
        name: StaffName,
        #[arg(long)]
        role: Role,
        #[command(flatten)]
        target: Target,
    },
    /// Lists the names and their roles
    List(Target),
    /// Revokes a token
    Remove {
        name: StaffName,
        #[command(flatten)]
        target: Target,
    },
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Role {
    /// Looks at the cluster, at players and at matches
    Viewer,
    /// Also acts on single players and matches, and reads the audit log
    Support,
    /// Does everything
    Admin,
}

impl Command {
    pub(crate) async fn run(self) -> Result<(), Failure> {
        match self {
            Self::Add { name, role, target } => {
                let role = match role {
                    Role::Viewer => pb::Role::Viewer,
                    Role::Support => pb::Role::Support,
                    Role::Admin => pb::Role::Admin,
                };
                let request = pb::AddStaffRequest { name: name.to_string(), role: role.into() };
                print_line(target.call(request).await?.token)
            }
            Self::List(target) => {
                let mut table = Table::new(["name", "role", "added"]);
                for member in target.call(pb::ListStaffRequest {}).await?.staff {
                    table.row([
                        &member.name,
                        &word(member.role().as_str_name()),
                        &date(member.added_at_ms),
                    ]);
                }
                print(table)
            }
            Self::Remove { name, target } => {
                target.call(pb::RemoveStaffRequest { name: name.to_string() }).await?;
                print_line(format!("the token of {name} is revoked"))
            }
        }
    }
}
