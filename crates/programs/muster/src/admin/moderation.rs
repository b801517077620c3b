//! The commands that change players.

use std::time::Duration;

use muster_config::positive_duration;
use muster_messages::admin::v1 as pb;
use muster_model::wire::millis;
use muster_process::{Failure, random};
use muster_records::IdentityId;

use super::words::length_of_ban;
use super::{Target, Whom};
use crate::output::print_line;
use crate::progress::Progress;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Changes a player's priority in admission queues
    Priority {
        #[command(flatten)]
        whom: Whom,
        /// 0 is normal, and a higher one goes ahead of every lower one
        priority: u8,
    },
    /// Ends a player's session
    Kick {
        #[command(flatten)]
        whom: Whom,
        /// The player is told this
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
    /// Ends a player's session, and keeps them out
    Ban {
        #[command(flatten)]
        whom: Whom,
        /// The player is told this
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
        /// [default: until it is lifted]
        #[arg(long = "for", value_name = "DURATION", value_parser = positive_duration)]
        length: Option<Duration>,
    },
    /// Lifts a ban
    Unban(Whom),
    /// Revokes all of a player's tokens, and ends their session
    LogOut(Whom),
    /// Gives a player a new random password, prints it, and logs them out
    ResetPassword {
        #[command(flatten)]
        whom: Whom,
        /// Which of the player's names gets it, or a name for a player who has none
        #[arg(long)]
        name: Option<String>,
    },
    /// Removes one of a player's identities, and logs them out
    Unlink {
        #[command(flatten)]
        whom: Whom,
        /// The identity's id, as `muster player` shows it
        identity: IdentityId,
    },
    /// Deletes a player's data for good, and makes their results anonymous
    DeletePlayer(Whom),
    /// Deletes the accounts that load tests made
    PurgeTestPlayers(Target),
}

impl Command {
    pub(crate) async fn run(self) -> Result<(), Failure> {
        match self {
            Self::Priority { whom: Whom { player, target }, priority } => {
                let (player_id, priority) = (player.to_string(), priority.into());
                let request = pb::SetPriorityRequest { player_id, priority };
                target.call(request).await?;
                print_line(format!("{player} now has priority {priority}"))
            }
            Self::Kick { whom: Whom { player, target }, reason } => {
                let (player_id, reason) = (player.to_string(), reason.unwrap_or_default());
                target.call(pb::KickPlayerRequest { player_id, reason }).await?;
                print_line(format!("{player} has no session now"))
            }
            Self::Ban { whom: Whom { player, target }, reason, length } => {
                let terms = pb::BanTerms {
                    reason: reason.unwrap_or_default(),
                    expires_in_ms: length.map(millis),
                };
                let line = format!("{player} is banned {}", length_of_ban(&terms));
                let request =
                    pb::BanPlayerRequest { player_id: player.to_string(), terms: Some(terms) };
                target.call(request).await?;
                print_line(line)
            }
            Self::Unban(Whom { player, target }) => {
                let request = pb::UnbanPlayerRequest { player_id: player.to_string() };
                target.call(request).await?;
                print_line(format!("{player} is not banned"))
            }
            Self::LogOut(Whom { player, target }) => {
                let request = pb::LogOutPlayerRequest { player_id: player.to_string() };
                target.call(request).await?;
                print_line(format!("{player} is logged out everywhere"))
            }
            Self::ResetPassword { whom: Whom { player, target }, name } => {
                // The command makes the password, so that none appears in a shell's history.
                let password: String =
                    random::<12>()?.iter().map(|byte| format!("{byte:02x}")).collect();
                let request = pb::ResetPasswordRequest {
                    player_id: player.to_string(),
                    name: name.unwrap_or_default(),
                    new_password: password.clone(),
                };
                target.call(request).await?;
                print_line(format!(
                    "{player} is logged out everywhere, and has the password {password}"
                ))
            }
            Self::Unlink { whom: Whom { player, target }, identity } => {
                let request = pb::UnlinkIdentityRequest {
                    player_id: player.to_string(),
                    identity_id: identity.to_string(),
                };
                target.call(request).await?;
                print_line(format!(
                    "{player} no longer has identity {identity}, and is logged out everywhere"
                ))
            }
            Self::DeletePlayer(Whom { player, target }) => {
                let request = pb::DeletePlayerRequest { player_id: player.to_string() };
                target.call(request).await?;
                print_line(format!("{player} is deleted"))
            }
            Self::PurgeTestPlayers(target) => purge(&target).await,
        }
    }
}

async fn purge(target: &Target) -> Result<(), Failure> {
    let admin = target.connect()?;
    let progress = Progress::open_ended("deleting test players");
    while let deleted @ 1.. = admin.call(pb::PurgeTestPlayersRequest {}).await?.deleted {
        progress.inc(deleted.into());
    }
    let total = progress.position();
    drop(progress);
    print_line(format!("{total} test players are deleted"))
}
