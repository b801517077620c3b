//! The commands about players.

use std::time::{Duration, UNIX_EPOCH};

use humantime::{format_duration, format_rfc3339_seconds};
use muster_config::positive_duration;
use muster_messages::admin::v1 as pb;
use muster_messages::admin::v1::get_player_request::Key;
use muster_messages::v1::{Identity, PoolRating, Rank};
use muster_model::wire::millis;
use muster_process::{Failure, random};
use muster_records::IdentityId;
use muster_types::PlayerId;

use super::Target;
use crate::output::print_line;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Finds a player, and describes them
    Player {
        #[command(flatten)]
        key: PlayerKey,
        #[command(flatten)]
        target: Target,
    },
    /// Tells why a player's ticket has not matched
    Why(Whom),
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

#[derive(clap::Args)]
pub(crate) struct Whom {
    /// The player's id
    player: PlayerId,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub(crate) struct PlayerKey {
    /// The player's id
    player: Option<PlayerId>,
    /// The name of an account with a password
    #[arg(long)]
    name: Option<String>,
    /// The studio's own id for the player
    #[arg(long, value_name = "ID")]
    studio_id: Option<String>,
}

impl Command {
    pub(crate) async fn run(self) -> Result<(), Failure> {
        match self {
            Self::Player { key: PlayerKey { player, name, studio_id }, target } => {
                let key = player.map(|id| Key::PlayerId(id.to_string()));
                let key = key.or(name.map(Key::Name)).or(studio_id.map(Key::StudioId));
                let request = pb::GetPlayerRequest { key };
                describe(target.call(request).await?)
            }
            Self::Why(Whom { player, target }) => {
                let request = pb::ExplainSearchRequest { player_id: player.to_string() };
                let response = target.call(request).await?;
                let mut obstacles = response.obstacles.iter();
                obstacles.try_for_each(|obstacle| {
                    print_line(format!("{}: {}", obstacle.mode, obstacle.description))
                })
            }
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
                let line = format!("{player} is banned {}", how_long(&terms));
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

fn how_long(ban: &pb::BanTerms) -> String {
    ban.expires_in_ms.map_or("until that is lifted".into(), |length| {
        format!("for {}", format_duration(Duration::from_secs(length.div_ceil(1000))))
    })
}

/// What others wrote is quoted and escaped, so that it cannot steer the terminal.
fn describe(player: pb::GetPlayerResponse) -> Result<(), Failure> {
    let ratings = player.ratings.iter().map(|(pool, entry)| Some(describe_rating(pool, entry)));
    let identities =
        player.linked_identities.iter().map(|identity| Some(describe_identity(identity)));
    let lines = [
        Some(format!("player: {}", player.player_id)),
        player.display_name.map(|name| format!("display name: {name:?}")),
        player.studio_id.map(|id| format!("studio id: {id:?}")),
        player.test.then(|| "test account: yes".into()),
        Some(format!("priority: {}", player.priority)),
        player.last_server.map(|server| format!("last server: {server}")),
        player.ban.map(|ban| format!("banned {}: {:?}", how_long(&ban), ban.reason)),
    ];
    lines.into_iter().chain(identities).chain(ratings).flatten().try_for_each(print_line)
}

fn describe_rating(pool: &str, entry: &PoolRating) -> String {
    let Rank { season, points, tier, placement_matches_left, .. } =
        entry.rank.clone().unwrap_or_default();
    let tier = if tier.is_empty() {
        format!("{placement_matches_left} placement matches left")
    } else {
        tier
    };
    format!(
        "rating in {pool}: {:.0}\nrank in {pool}, season {season}: {points} points, {tier}",
        entry.rating
    )
}

fn describe_identity(identity: &Identity) -> String {
    let kind = format!("{:?}", identity.kind()).to_lowercase();
    let mut line = format!("identity {}: {kind}", identity.id);
    if !identity.name.is_empty() {
        line += &format!(" {:?}", identity.name);
    }
    if let Some(time) = identity.linked_at_ms.and_then(|time| u64::try_from(time).ok()) {
        line += &format!(
            ", linked {}",
            format_rfc3339_seconds(UNIX_EPOCH + Duration::from_millis(time))
        );
    }
    line
}

async fn purge(target: &Target) -> Result<(), Failure> {
    let (admin, mut total) = (target.connect()?, 0);
    loop {
        let request = pb::PurgeTestPlayersRequest {};
        match admin.call(request).await?.deleted {
            0 => return print_line(format!("{total} test players are deleted")),
            deleted => total += u64::from(deleted),
        }
    }
}
