use std::time::Duration;

use muster_admission::{Assignment, NoServerFits, Request, nearest_first, validate_bands};
use muster_types::ServerName;

use super::*;

fn fleet() -> Vec<ServerView> {
    vec![
        view("top", band(1800, 0), 10.0, 9.0, 2),
        view("mid-a", band(1200, 1800), 10.0, 5.0, 3),
        view("mid-b", band(1200, 1800), 10.0, 2.0, 4),
        view("low", band(0, 1200), 10.0, 5.0, 2),
        view("tiny", band(0, 1200), 0.5, 0.0, 0),
    ]
}

/// Lists the servers asked for a full demand, and after a semicolon the one to wait at.
fn route(
    rule: Assignment,
    fleet: &[ServerView],
    rating: f64,
    preferred: &[&'static str],
) -> String {
    let preferred: Vec<_> = preferred.iter().copied().map(ServerName::from_static).collect();
    let request = Request {
        demand: Demand::FULL,
        rating: Rating::saturating(rating),
        preferred: &preferred,
        regions: &[],
    };
    let route = rule.route(fleet, &request).expect("a server fits");
    let asked: Vec<_> = route.ask.iter().map(|&server| fleet[server].name.as_str()).collect();
    format!("{}; {}", asked.join(" "), fleet[route.wait_at].name)
}

#[test]
fn each_rule_orders_the_servers_that_are_large_enough() {
    let route = |rule| route(rule, &fleet(), 1500.0, &["tiny", "low", "gone", "mid-b", "low"]);
    assert_eq!(route(Assignment::Preference), "low mid-b top mid-a; low");
    assert_eq!(route(Assignment::BestFit), "top mid-a low mid-b; top");
    assert_eq!(route(Assignment::LeastLoaded), "mid-b mid-a low top; top");
    assert_eq!(route(Assignment::SkillBand), "mid-b mid-a; mid-a");
    assert_eq!(route(Assignment::SkillBandSpill), "mid-b mid-a top low; mid-a");
}

#[test]
fn a_band_holds_its_minimum_but_not_its_maximum() {
    assert_eq!(route(Assignment::SkillBand, &fleet(), 1800.0, &[]), "top; top");
    assert_eq!(route(Assignment::SkillBand, &fleet(), 1200.0, &[]), "mid-b mid-a; mid-a");
}

#[test]
fn the_nearest_band_stands_in_for_one_with_no_server() {
    let mut fleet = fleet();
    fleet.drain(1..3);
    assert_eq!(route(Assignment::SkillBand, &fleet, 1400.0, &[]), "low; low");
    assert_eq!(route(Assignment::SkillBandSpill, &fleet, 1600.0, &[]), "top low; top");
}

#[test]
fn without_bands_the_band_rules_are_least_loaded() {
    let mut fleet = fleet();
    fleet.iter_mut().for_each(|server| server.band = Band::default());
    for rule in [Assignment::SkillBand, Assignment::SkillBandSpill] {
        assert_eq!(
            route(rule, &fleet, 900.0, &[]),
            route(Assignment::LeastLoaded, &fleet, 900.0, &[])
        );
    }
}

#[test]
fn a_demand_that_no_server_could_hold_is_refused() {
    let request =
        Request { demand: Demand::FULL, rating: Rating::INITIAL, preferred: &[], regions: &[] };
    for rule in Assignment::ALL {
        assert_eq!(rule.route(&fleet()[4..], &request), Err(NoServerFits(Demand::FULL)));
        assert_eq!(rule.route(&[], &request), Err(NoServerFits(Demand::FULL)));
    }
}

#[test]
fn measured_round_trips_prefer_the_nearest() {
    let [far, near] = ["far", "near"].map(ServerName::from_static);
    let measured =
        [(far.clone(), Duration::from_millis(90)), (near.clone(), Duration::from_millis(9))];
    assert_eq!(nearest_first(measured), [near, far]);
}

#[test]
fn bands_that_do_not_tile_are_named() {
    let names = ["a", "b"].map(ServerName::from_static);
    let check = |bands: [Band; 2]| {
        validate_bands(names.iter().zip(bands)).map_err(|error| error.to_string())
    };
    assert_eq!(check([band(1500, 0), band(0, 1500)]), Ok(()));
    assert_eq!(check([band(0, 0), band(0, 0)]), Ok(()));
    for (bands, fault) in [
        ([band(0, 1400), band(1500, 0)], "no server holds [1400, 1500)"),
        (
            [band(0, 1600), band(1500, 0)],
            "[1500, inf) of b partly overlaps the band [-inf, 1600) of a",
        ),
        ([band(0, 1500), band(1500, 1500)], "[1500, 1500) of b is empty"),
    ] {
        assert!(check(bands).unwrap_err().contains(fault), "{:?}", check(bands));
    }
}
