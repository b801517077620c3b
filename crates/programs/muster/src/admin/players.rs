//! The commands that find and describe players.

use muster_console::Transcoder;
use muster_messages::admin::v1 as pb;
use muster_messages::admin::v1::get_player_request::Key;
use muster_messages::admin::v1::get_presence_response::State;
use muster_messages::v1::{Identity, PoolRating, Rank};
use muster_process::Failure;
use muster_report::Table;
use muster_types::PlayerId;
use prost::Message;

use super::words::{date, duration, flag, length_of_ban};
use super::{Target, Whom};
use crate::output::{print, print_line};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Finds players by part of a name, or by any id
    Find {
        text: String,
        #[command(flatten)]
        target: Target,
    },
    /// Describes a player, and what they are doing now
    Player {
        #[command(flatten)]
        key: PlayerKey,
        #[command(flatten)]
        target: Target,
    },
    /// Tells why a player's ticket has not matched
    Why(Whom),
    /// Prints a player's data as JSON, for a request of theirs
    ExportPlayer(Whom),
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
            Self::Find { text, target } => {
                list(&target.call(pb::FindPlayersRequest { text }).await?)
            }
            Self::ExportPlayer(whom) => export(&whom).await,
            Self::Player { key: PlayerKey { player, name, studio_id }, target } => {
                let key = player.map(|id| Key::PlayerId(id.to_string()));
                let key = key.or(name.map(Key::Name)).or(studio_id.map(Key::StudioId));
                let admin = target.connect()?;
                let player = admin.call(pb::GetPlayerRequest { key }).await?;
                let request = pb::GetPresenceRequest { player_id: player.player_id.clone() };
                describe(player)?;
                describe_presence(admin.call(request).await?)
            }
            Self::Why(Whom { player, target }) => {
                let request = pb::ExplainSearchRequest { player_id: player.to_string() };
                let response = target.call(request).await?;
                let mut obstacles = response.obstacles.iter();
                obstacles.try_for_each(|obstacle| {
                    print_line(format!("{}: {}", obstacle.mode, obstacle.description))
                })
            }
        }
    }
}

fn list(found: &pb::FindPlayersResponse) -> Result<(), Failure> {
    if !found.match_id.is_empty() {
        print_line(format!("{0} is a match: see `muster match {0}`", found.match_id))?;
    } else if found.players.is_empty() {
        return Err(Failure::work("no player has such a name or id"));
    }
    let mut table = Table::new(["player", "display name", "account", "studio id", "created", ""]);
    for player in &found.players {
        let flags = [flag(player.banned, "banned"), flag(player.test, "test")].join(" ");
        let (accounts, created) = (player.account_names.join(", "), date(player.created_at_ms));
        table.row([
            &player.player_id,
            &player.display_name,
            &accounts,
            &player.studio_id,
            &created,
            flags.trim(),
        ]);
    }
    if !found.players.is_empty() {
        print(table)?;
    }
    print(flag(found.incomplete, "there are more; give a longer part of the name\n"))
}

async fn export(Whom { player, target }: &Whom) -> Result<(), Failure> {
    let admin = target.connect()?;
    let page = |page_token| {
        admin.call(pb::ExportPlayerRequest { player_id: player.to_string(), page_token })
    };
    let mut all = page(String::new()).await?;
    while !all.next_page_token.is_empty() {
        let next = page(all.next_page_token).await?;
        all.matches.extend(next.matches);
        all.next_page_token = next.next_page_token;
    }
    let json = Transcoder::of("ExportPlayer").and_then(|own| own.response(&all.encode_to_vec()));
    let json = json.map_err(Failure::work)?;
    print_line(format_args!(
        "{:#}",
        serde_json::json!({ "player": json["player"], "matches": json["matches"] })
    ))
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
        Some(format!("created: {}", date(player.created_at_ms))),
        player.test.then(|| "test account: yes".into()),
        Some(format!("priority: {}", player.priority)),
        player.last_server.map(|server| format!("last server: {server}")),
        player.ban.map(|ban| format!("banned {}: {:?}", length_of_ban(&ban), ban.reason)),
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
    if let Some(time) = identity.linked_at_ms {
        line += &format!(", linked {}", date(time));
    }
    line
}

fn describe_presence(presence: pb::GetPresenceResponse) -> Result<(), Failure> {
    let pb::GetPresenceResponse { server, queue_position, .. } = &presence;
    print_line(match presence.state() {
        State::Offline => "now: offline".into(),
        State::Queued => format!("now: number {queue_position} in the queue of {server}"),
        State::Seated => format!("now: seated on {server}"),
        State::Away => format!("now: disconnected from their session on {server}"),
        State::Unspecified => format!("now: unknown, since {server} does not answer"),
    })?;
    let penalty = Some(presence.penalty_ms).filter(|&left| left > 0);
    let facts = [
        ("party", presence.party_player_ids.join(" ")),
        ("in a room of", presence.room_mode),
        ("in match", presence.match_id),
        ("watching", presence.watched_match_id),
        ("may search again in", penalty.map(duration).unwrap_or_default()),
        ("searching for", presence.searched_ms.map(duration).unwrap_or_default()),
    ];
    let mut known = facts.into_iter().filter(|(_, value)| !value.is_empty());
    known.try_for_each(|(name, value)| print_line(format!("{name}: {value}")))?;
    let mut obstacles = presence.obstacles.iter();
    obstacles.try_for_each(|own| print_line(format!("waits in {}: {}", own.mode, own.description)))
}
