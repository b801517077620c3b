//! `muster status` shows what a running cluster is doing.

use std::collections::BTreeSet;

use muster_messages::admin::v1::{
    GetStatusResponse, ModeRatings, PredictionBand, ServerState, ServerStatus,
};
use muster_process::Failure;
use muster_report::{Table, Unit};
use muster_types::Shares;
use serde_json::{Value, json};

use super::Target;
use crate::output::print;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    target: Target,
    /// Prints JSON instead of a table
    #[arg(long)]
    json: bool,
}

pub(crate) async fn run(args: Args) -> Result<(), Failure> {
    let status = args.target.connect()?.status().await?;
    if args.json {
        print(format_args!("{:#}\n", to_json(&status)))
    } else {
        print(to_text(&status))
    }
}

fn shares(server: &ServerStatus) -> [Shares; 2] {
    [server.capacity_thousandths, server.used_thousandths].map(Shares::from_thousandths)
}

fn state(server: &ServerStatus) -> &'static str {
    match server.state() {
        ServerState::Serving => "serving",
        ServerState::Draining => "draining",
        ServerState::Silent => "silent",
        ServerState::Unspecified => "unknown",
    }
}

fn to_json(status: &GetStatusResponse) -> Value {
    let server = |server: &ServerStatus| {
        let ([capacity, used], ServerStatus { name, waiting, public_url, region, .. }) =
            (shares(server), server);
        json!({
            "name": name, "capacity": capacity, "used": used, "waiting": waiting,
            "public_url": public_url, "region": (!region.is_empty()).then_some(region), "state": state(server),
        })
    };
    json!({
        "servers": status.servers.iter().map(server).collect::<Value>(),
        "players_registered": status.players_registered,
        "matches_recorded": status.matches_recorded,
        "maintenance": status.maintenance.as_ref().map(|notice| {
            json!({"message": notice.message, "retry_after_ms": notice.retry_after_ms})
        }),
        "minimum_build": status.minimum_build,
        "season": status.season,
        "season_ends_at_ms": status.season_ends_at_ms,
        "rules_version": status.rules_version,
        "matchmaker": status.matchmaker.as_ref().map(|leader| {
            json!({
                "tickets_searching": leader.tickets_searching,
                "matches_running": leader.matches_running,
                "ratings": leader.ratings.iter().map(ratings_to_json).collect::<Value>(),
            })
        }),
    })
}

fn ratings_to_json(ratings: &ModeRatings) -> Value {
    let ModeRatings { mode, bands, score_weights, party_edge, novice_edge } = ratings;
    let band = |PredictionBand { matches, predicted, won }: &_| json!({"matches": matches, "predicted": predicted, "won": won});
    json!({
        "mode": mode, "bands": bands.iter().map(band).collect::<Value>(),
        "score_weights": score_weights, "party_edge": party_edge, "novice_edge": novice_edge,
    })
}

fn ratings_to_text(modes: &[ModeRatings]) -> Option<String> {
    let mut table = Table::new([
        "mode",
        "recent matches",
        "favourite's chance",
        "favourite won",
        "weight of a score",
    ]);
    let rated = Vec::from_iter(modes.iter().filter(|mode| mode.total().matches > 0.0));
    for mode in &rated {
        let PredictionBand { matches, predicted, won } = mode.total();
        let weights = mode
            .score_weights
            .iter()
            .map(|(role, &weight)| format!("{} {role}", Unit::Fraction.format(weight)));
        let weights = Vec::from_iter(weights).join(", ").trim_end().into();
        let [predicted, won] = [predicted, won].map(|wins| Unit::Fraction.format(wins / matches));
        table.row([
            mode.mode.clone(),
            Unit::Count.format(matches.round()),
            predicted,
            won,
            weights,
        ]);
    }
    (!rated.is_empty()).then(|| table.to_string())
}

fn regions_to_text(servers: &[ServerStatus]) -> String {
    let mut table = Table::new(["region", "servers", "capacity", "used", "waiting"]);
    for region in BTreeSet::from_iter(servers.iter().map(|server| &server.region)) {
        let own = || servers.iter().filter(|server| server.region == *region);
        let [capacity, used] = [0, 1]
            .map(|figure| own().map(|server| shares(server)[figure]).sum::<Shares>().to_string());
        let waiting = own().map(|server| server.waiting).sum::<u64>();
        table.row([region.clone(), own().count().to_string(), capacity, used, waiting.to_string()]);
    }
    table.to_string()
}

fn to_text(status: &GetStatusResponse) -> String {
    let has_regions = status.servers.iter().any(|server| !server.region.is_empty());
    let columns = ["server", "state", "url", "capacity", "used", "waiting"];
    let mut servers = Table::new(columns.into_iter().chain(has_regions.then_some("region")));
    for server @ ServerStatus { name, public_url, waiting, region, .. } in &status.servers {
        let [capacity, used] = shares(server).map(|shares| shares.to_string());
        servers.row([
            name.as_str(),
            state(server),
            public_url,
            &capacity,
            &used,
            &waiting.to_string(),
            region,
        ]);
    }
    let matchmaker =
        status.matchmaker.as_ref().map_or("no matchmaker is leading".into(), |leader| {
            format!(
                "{} tickets searching, {} matches running",
                leader.tickets_searching, leader.matches_running
            )
        });
    let GetStatusResponse { players_registered, matches_recorded, minimum_build, .. } = status;
    let rules = status.rules_version;
    let lines = [
        Some(servers.to_string()),
        has_regions.then(|| regions_to_text(&status.servers)),
        status.matchmaker.as_ref().and_then(|leader| ratings_to_text(&leader.ratings)),
        Some(matchmaker),
        Some(format!(
            "{players_registered} players registered, {matches_recorded} matches recorded"
        )),
        status
            .maintenance
            .as_ref()
            .map(|notice| format!("closed for maintenance: {:?}", notice.message)),
        (*minimum_build > 0).then(|| format!("clients need build {minimum_build} or later")),
        match status.season_ends_at_ms.and_then(|end| jiff::Timestamp::from_millisecond(end).ok()) {
            Some(end) => Some(format!("season {} ends at {end:.0}", status.season)),
            None => {
                (status.season > 1).then(|| format!("season {} has no end date", status.season))
            }
        },
        (rules > 0).then(|| format!("version {rules} of the rules is applied")),
    ];
    lines.into_iter().flatten().map(|line| line + "\n").collect()
}
