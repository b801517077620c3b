//! The commands that show matches, and void them.

use std::collections::BTreeMap;

use jiff::Timestamp;
use muster_messages::admin::v1 as pb;
use muster_model::wire::texts;
use muster_process::Failure;
use muster_report::{Table, Unit};
use muster_types::MatchId;

use super::words::{changes, date, ending, flag, parse_date, word};
use super::{Target, Whom};
use crate::output::{print, print_line};
use crate::progress::Progress;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Lists a player's latest matches, with their ratings and their record of disputes
    Matches {
        #[command(flatten)]
        whom: Whom,
        /// How many
        #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..=500))]
        last: u32,
    },
    /// Describes a match: its roster, servers, reports, result and predicted odds
    Match(Which),
    /// Takes back what a match did to its players' ratings and points
    Void(Which),
    /// Voids a cheater's matches, and gives the others back what they lost
    VoidMatches {
        #[command(flatten)]
        whom: Whom,
        /// Such as 2027-03-01 or "2027-03-01 18:00", in UTC unless it has an offset
        #[arg(long, value_name = "DATE", value_parser = parse_date)]
        since: Timestamp,
        /// Lists the matches and the refunds, and changes nothing
        #[arg(long)]
        dry_run: bool,
    },
}

#[derive(clap::Args)]
pub(crate) struct Which {
    /// The match's id
    id: MatchId,
    #[command(flatten)]
    target: Target,
}

impl Command {
    pub(crate) async fn run(self) -> Result<(), Failure> {
        match self {
            Self::Matches { whom: Whom { player, target }, last } => {
                let request = pb::ListPlayerMatchesRequest {
                    player_id: player.to_string(),
                    page_size: last,
                    ..Default::default()
                };
                list(target.call(request).await?)
            }
            Self::Match(Which { id, target }) => {
                describe(&target.call(pb::GetMatchRequest { match_id: id.to_string() }).await?)
            }
            Self::Void(Which { id, target }) => {
                let response =
                    target.call(pb::VoidMatchRequest { match_id: id.to_string() }).await?;
                print_line(format!(
                    "{id} {}",
                    if response.voided { "is void" } else { "was void already" }
                ))?;
                print_refunds(response.refunds)
            }
            Self::VoidMatches { whom, since, dry_run } => void_all(&whom, since, dry_run).await,
        }
    }
}

fn list(response: pb::ListPlayerMatchesResponse) -> Result<(), Failure> {
    let mut table = Table::new(["match", "ended", "mode", "ending", "outcome", "rating", "points"]);
    for played in &response.matches {
        let own = played.own.clone().unwrap_or_default();
        let cells = [
            played.match_id.clone(),
            date(played.ended_at_ms),
            played.mode.clone(),
            ending(played.ending(), played.corrected()),
            word(own.outcome().as_str_name()),
        ];
        table.row(cells.into_iter().chain(changes(&own)));
    }
    let pb::DisputeRecord { matches, disputed, different_opponents, conceded, suspect } =
        response.disputes.unwrap_or_default();
    print_line(format!(
        "{table}\nof the last {matches}: {disputed} disputed, with {different_opponents} different opponents; {conceded} conceded{}",
        flag(suspect, "\nthat record is suspect, so their word can be set aside")
    ))
}

fn describe(found: &pb::GetMatchResponse) -> Result<(), Failure> {
    let result = found.result.clone().unwrap_or_default();
    let state = match found.result {
        Some(_) => {
            format!("{}, {}", ending(result.ending(), result.corrected()), date(result.ended_at_ms))
        }
        None => "running".into(),
    };
    let pool = Some(found.pool.clone()).filter(|pool| !pool.is_empty());
    let facts = [
        ("match", found.match_id.clone()),
        ("mode", found.mode.clone()),
        ("map", found.map.clone()),
        ("rated in", pool.unwrap_or_default()),
        ("servers", found.servers.join(", ").escape_debug().to_string()),
        ("state", state),
    ];
    let mut known = facts.into_iter().filter(|(_, value)| !value.is_empty());
    known.try_for_each(|(name, value)| print_line(format!("{name}: {value}")))?;

    let mut table = Table::new([
        "team",
        "chance",
        "rank",
        "player",
        "name",
        "role",
        "party",
        "server",
        "reported ranks",
        "outcome",
        "rating",
        "points",
    ]);
    for (number, seat) in found.seats.iter().enumerate() {
        let (team, own) = (seat.team as usize, result.players.get(number));
        let cells = [
            team.to_string(),
            found
                .chances
                .get(team)
                .map(|&chance| Unit::Fraction.format(chance))
                .unwrap_or_default(),
            texts(result.ranks.get(team)).concat(),
            seat.player_id.clone(),
            format!("{}{}", seat.display_name, flag(seat.banned, " (banned)")),
            seat.role.clone(),
            flag(seat.party > 0, &seat.party.to_string()).into(),
            seat.server.clone(),
            texts(&seat.reported_ranks).join(" "),
            own.map(|own| word(own.outcome().as_str_name())).unwrap_or_default(),
        ];
        table.row(
            cells
                .into_iter()
                .chain(own.map_or([format!("{:.0}", seat.rating), String::new()], changes)),
        );
    }
    print(format_args!("\n{table}"))?;
    for version in found.versions.iter().filter(|_| found.versions.len() > 1) {
        print_line(format!(
            "\n{}: {}",
            date(version.ended_at_ms),
            ending(version.ending(), version.corrected())
        ))?;
        for seat in version.players.iter().filter(|seat| seat.rating_before != seat.rating_after) {
            print_line(format!("  {}: {}", seat.player_id, changes(seat)[0]))?;
        }
    }
    Ok(())
}

async fn void_all(
    Whom { player, target }: &Whom,
    since: Timestamp,
    dry_run: bool,
) -> Result<(), Failure> {
    if since > Timestamp::now() {
        return Err(Failure::usage(format!("--since: {since} is in the future")));
    }
    let admin = target.connect()?;
    let since_ms = Some(since.as_millisecond());
    let mut request = pb::VoidPlayerMatchesRequest {
        player_id: player.to_string(),
        since_ms,
        dry_run,
        page_token: String::new(),
    };
    let progress = Progress::open_ended("voiding matches");
    let (mut matches, mut refunds) = (Vec::new(), Vec::new());
    let running = loop {
        let response = admin.call(request.clone()).await?;
        progress.inc(response.match_ids.len() as u64);
        matches.extend(response.match_ids);
        refunds.extend(response.refunds);
        request.page_token = response.next_page_token;
        if request.page_token.is_empty() {
            break response.running_match_id;
        }
    };
    drop(progress);
    print_line(format!(
        "matches {}: {}",
        if dry_run { "to void" } else { "voided" },
        matches.len()
    ))?;
    matches.iter().try_for_each(|id| print_line(format!("  {id}")))?;
    print_refunds(refunds)?;
    print(flag(
        !running.is_empty(),
        &format!("match {running} is running; repeat this once it has ended\n"),
    ))
}

fn print_refunds(refunds: Vec<pb::Refund>) -> Result<(), Failure> {
    let mut sums = BTreeMap::<_, (f64, i32)>::new();
    for pb::Refund { player_id, rating, points } in refunds {
        let sum = sums.entry(player_id).or_default();
        *sum = (sum.0 + rating, sum.1 + points);
    }
    let mut lines = sums.into_iter();
    lines.try_for_each(|(player, (rating, points))| {
        print_line(format!("{player}: rating {rating:+.0}, points {points:+}"))
    })
}
