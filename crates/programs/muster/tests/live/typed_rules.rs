//! Modes with teams and rules of their own, from a search to a result.

use std::fs;

use muster_client::v1::player_attribute::Value;
use muster_client::v1::{self, Ending, Outcome, Reason};

use crate::backend::{matchmaker, solo};
use crate::harness::{Folder, lightly, succeeded, wait_for};
use crate::table::{Player, begin, gather};

const HUNT: &str = r#"
[modes.hunt.matching]
teams = [{ name = "hunters", max = 2 }, { name = "monster", max = 1 }]
patience = "0s"
backfill = true
attributes = [{ name = "hero", type = "text" }, { name = "rank", type = "number", default = 0, backend_only = true }]
rules = [
  { name = "cast", type = "count", attribute = "hero", value = "beast", teams = ["monster"], min = 1 },
  { name = "variety", type = "distinct", attribute = "hero" },
]
"#;

fn attribute(name: &str, value: Value) -> (String, v1::PlayerAttribute) {
    (name.into(), v1::PlayerAttribute { value: Some(value) })
}

async fn bring(
    player: &Player,
    attributes: impl IntoIterator<Item = (String, v1::PlayerAttribute)>,
) {
    let attributes = attributes.into_iter().collect();
    let options = v1::SetPlayerOptionsRequest { attributes, ..Default::default() };
    player.session.set_options(options).await.unwrap();
}

async fn pick(player: &Player, hero: &str) {
    bring(player, [attribute("hero", Value::Text(hero.into()))]).await;
}

#[test]
fn a_co_op_team_plays_on_without_a_leaver_to_an_unrated_result() {
    lightly(async {
        let folder = Folder::new();
        let mode = "modes.raid.matching = { teams = [{ name = 'crew', min = 2, max = 3 }] }";
        let up = folder.up("--servers 1", mode);
        let mut crew = Player::several::<3>(&up, "raider").await;
        gather(&mut crew, "raid").await;
        begin(&mut crew).await;
        let [ann, bob, cy] = &mut crew;
        cy.leave_match().await;
        ann.play_for(10).await;
        ann.play().report(vec![1]).unwrap();
        bob.play().report(vec![1]).unwrap();
        let result = ann.result().await;
        assert_eq!((result.ending(), &result.ranks[..]), (Ending::Reported, &[1][..]));
        assert_eq!(
            [ann, cy].map(|own| own.share_of(&result)),
            [(Outcome::Win, 0.0), (Outcome::Left, 0.0)]
        );
    });
}

#[test]
fn hunters_meet_a_monster_by_their_attributes_and_a_substitute_keeps_the_rules() {
    lightly(async {
        let folder = Folder::new();
        let up = folder.up("--servers 1", HUNT);
        let mut players = Player::several::<3>(&up, "first").await;
        let refusal = players[0].session.find_match("hunt").await.unwrap_err();
        assert_eq!(refusal.reason(), Reason::TicketUnplayable, "{refusal}");
        let cheat =
            [attribute("hero", Value::Text("ax".into())), attribute("rank", Value::Number(9.0))];
        bring(&players[0], cheat).await;
        let refusal = players[0].session.find_match("hunt").await.unwrap_err();
        assert!(refusal.to_string().contains("only the backend may set the attribute `rank`"));

        let monster = players[0].id().to_owned();
        for (player, hero) in players.iter().zip(["beast", "ax", "bo"]) {
            pick(player, hero).await;
        }
        gather(&mut players, "hunt").await;
        assert_eq!((players[2].id(), players[2].team()), (&*monster, 1));
        begin(&mut players).await;
        players[0].leave_match().await;

        let [mut substitute, twin] = Player::several(&up, "later").await;
        for (player, hero) in [(&twin, "beast"), (&substitute, "cy")] {
            pick(player, hero).await;
            player.session.find_match("hunt").await.unwrap();
        }
        substitute.await_match().await;
        assert_eq!((substitute.team(), substitute.found.seats.len()), (0, 4));
        substitute.load().await;
        players[1].report(false);
        substitute.report(false);
        players[2].report(true);
        let result = players[2].result().await;
        assert!(
            matches!(players[2].share_of(&result), (Outcome::Win, gain) if gain > 0.0),
            "{result:?}"
        );
    });
}

#[test]
fn muster_why_names_the_rule() {
    lightly(async {
        let folder = Folder::new();
        let up = folder.up("--servers 1", HUNT);
        let players = Player::several::<3>(&up, "twin").await;
        for (player, hero) in players.iter().zip(["beast", "ax", "ax"]) {
            pick(player, hero).await;
            player.session.find_match("hunt").await.unwrap();
        }
        let why = format!("why {}", players[1].id());
        wait_for("the rule", || {
            succeeded(folder.muster(&why)).contains("the rule `variety`").then_some(())
        });
    });
}

#[test]
fn an_imported_mode_matches_a_backend_s_tickets_by_level_latency_and_block_list() {
    lightly(async {
        let folder = Folder::new();
        fs::write(folder.join("set.json"), include_str!("../rule-sets/duel.json")).unwrap();
        let imported = succeeded(folder.muster("import flexmatch set.json --mode duel"));
        let (_process, studio) = matchmaker(&folder, &(imported + "[modes.duel.dedicated]\n"));
        for (name, level, ms, foe) in [
            ("ann", 10.0, 20, "bob"),
            ("bob", 10.0, 20, "-"),
            ("far", 10.0, 900, "-"),
            ("cy", 7.0, 30, "bob"),
        ] {
            let mut request = solo(name, "duel");
            let foes = Value::List(v1::AttributeValues { values: vec![foe.into()] });
            request.players[0].attributes =
                [attribute("level", Value::Number(level)), attribute("foes", foes)].into();
            request.players[0].round_trips_ms = [("eu".into(), ms)].into();
            studio.create(request).await;
        }
        let (found, _) = studio.assignment("cy").await;
        assert_eq!(studio.assignment("ann").await.0.id, found.id);
        assert_eq!(studio.report(&found.id).await.unwrap().ranks, [1, 2]);
    });
}
