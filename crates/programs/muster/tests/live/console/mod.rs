//! Each task of the console, in Chromium and by the keyboard alone.
//!
//! With `SCREENSHOTS` naming a folder, each page is saved there, as a desktop and as a phone show it.

mod page;

use std::time::Duration;

use std::fs;

use muster_client::v1::Reason;
use muster_client::{Credentials, Gateway};
use serde_json::Value;

use self::page::Console;
use crate::chromium::Browser;
use crate::harness::{Folder, Up, heavily, wait_for};
use crate::support::{assert_says, said};
use crate::table::{Player, duel_with_claims, mode};

const MARKUP: &str = "<img src=x onerror=alert(1)>";

fn as_admin(folder: &Folder, up: &Up) -> Console {
    Console::sign_in(
        &up.admin,
        fs::read_to_string(folder.join("muster-data/admin.token")).unwrap().trim(),
    )
}

#[test]
#[ignore = "needs Chromium"]
fn support_answers_a_complaint_about_a_cheater() {
    heavily(async {
        let folder = Folder::new();
        let up = folder.up("", &mode("duel", 1, "slot = '10ms'", ""));
        let [mut cheater, mut victim] = Player::several(&up, "player").await;
        cheater.account.set_display_name(&format!("Aimbot {MARKUP}")).await.unwrap();
        victim.account.set_display_name("Victim").await.unwrap();
        for is_conceded in [true, true, true, false, true] {
            duel_with_claims("duel", [(&mut cheater, true), (&mut victim, !is_conceded)]).await;
        }
        cheater.session.find_match("arena-5v5").await.unwrap();
        let mut console =
            Console::sign_in(&up.admin, said(&folder, "staff add sam --role support").trim());
        console.shows(&["sam · support"]);
        console.lacks(&["Rules", "Staff"]);

        console.choose("Players");
        console.fill("A name or an id", "IMBO\n");
        console.look("search", &["Aimbot"]);
        console.choose(&format!("Aimbot {MARKUP}"));
        console.look(
            "player",
            &[
                "seated on game-",
                "Why it waits",
                "1, with 1 different opponent",
                "In default",
                "disputed",
                "+117",
            ],
        );
        console.choose(&victim.found.id[10..]);
        console.look("match", &["predicted", "rank 1", "won", "game-", "Victim"]);
        console.choose("Void the match");
        console.look("dialog", &["cannot be undone"]);
        console.choose("Void the match");
        console.look("voided", &["The match is void.", "Corrections"]);

        console.choose(&format!("Aimbot {MARKUP}"));
        console.choose("Void their matches");
        console.choose("Count them");
        console.shows(&["Void 4 matches"]);
        console.choose("Void them");
        console.shows(&["Voided 4 matches."]);
        assert_eq!([cheater.rating().await.round(), victim.rating().await.round()], [1500.0; 2]);

        console.choose("Ban");
        console.fill("The reason, which the player is told", &format!("{MARKUP}\n"));
        console.look(
            "banned",
            &["The player is banned.", &format!("for 7 d more: {MARKUP}"), "VoidPlayerMatches"],
        );
        assert_eq!(
            cheater.account.connect(Default::default()).await.err().unwrap().reason(),
            Reason::Banned
        );
        console.choose("Lift the ban");
        console.choose("Lift the ban");
        console.shows(&["The ban is lifted."]);
        console.choose("Audit log");
        console.look("audit", &["UnbanPlayer", "VoidMatch", "match_ids: [", MARKUP]);
        console.finish();
    });
}

#[test]
#[ignore = "needs Chromium"]
fn support_gives_an_account_back_exports_it_and_deletes_it() {
    heavily(async {
        let folder = Folder::new();
        let up = folder.up("", "");
        let gateway = Gateway::new(&up.gateway).unwrap();
        let mut player = Player::new(&up, "thief").await;
        player.account.link(Credentials::register("owner", "a stolen password")).await.unwrap();
        let device = player.account.identities().await.unwrap().remove(0).id;
        let mut console = as_admin(&folder, &up);
        console.choose("Players");
        console.fill("A name or an id", "owner\n");
        console.choose(player.id());

        console.choose("Kick");
        console.fill("The reason, which the player is told", "a word, please\n");
        let end = loop {
            if let Err(error) = player.session.next_event().await {
                break error;
            }
        };
        assert!(end.reason() == Reason::Kicked && end.to_string().contains("a word, please"));
        console.shows(&["offline"]);
        console.choose("Log out");
        console.choose("Log out");
        console.shows(&["logged out everywhere."]);
        assert_eq!(
            gateway.resume(&player.account.token()).await.err().unwrap().reason(),
            Reason::InvalidToken
        );
        console.choose(&format!("Unlink {device}"));
        console.choose("Unlink");
        console.shows(&["The identity is unlinked."]);
        console.lacks(&["guest"]);
        console.choose("Reset the password");
        console.choose("Reset the password");
        let password = console.secret();
        assert_eq!(
            gateway.login(Credentials::password("owner", password)).await.unwrap().player_id(),
            player.id()
        );

        console.download_to(&folder.join("saved"));
        console.choose("Export");
        let file = folder.join(&format!("saved/player-{}.json", player.id()));
        let saved: Value =
            wait_for("the download", || fs::read_to_string(&file).ok()?.parse().ok());
        assert_eq!(
            saved,
            said(&folder, &format!("export-player {}", player.id())).parse::<Value>().unwrap()
        );
        console.choose("Delete");
        console.fill("Type “delete” to confirm", "delete\n");
        console.shows(&["The player is deleted."]);
        assert_eq!(folder.status()["players_registered"], 0);
        console.finish();
    });
}

#[test]
#[ignore = "needs Chromium"]
fn an_admin_runs_the_cluster_its_rules_and_its_staff() {
    heavily(async {
        let folder = Folder::new();
        let up = folder.up("--regions eu,us --servers 2", &mode("duel", 1, "", ""));
        let [mut ann, mut bob] = Player::several(&up, "player").await;
        duel_with_claims("duel", [(&mut ann, true), (&mut bob, false)]).await;
        let [first, .., last] = &Vec::from_iter(
            folder.status()["servers"]
                .as_array()
                .unwrap()
                .iter()
                .map(|own| own["name"].as_str().unwrap().to_owned()),
        )[..] else {
            panic!()
        };
        let mut console = as_admin(&folder, &up);
        console.choose("Cluster");
        console.choose(&format!("Set capacity of {first}"));
        console.fill("Shares", "12.5\n");
        console.look("cluster", &["of 12.5", "Regions"]);
        console.choose("Start maintenance");
        console.fill("Players are told", "back at noon\n");
        console.shows(&["The cluster is closed."]);
        assert_eq!(folder.status()["maintenance"]["message"], "back at noon");
        console.choose("End the maintenance");
        console.choose("End the maintenance");
        console.shows(&["The cluster is open."]);

        console.choose("Rules");
        let rules = said(&folder, "rules");
        console.fill("The rules, as TOML", &rules.replace("\nwindow = 5000", "\nwindow = 'wide'"));
        console.choose("Review the changes");
        console.look("rules", &["modes.duel.matching.window"]);
        console.fill("The rules, as TOML", &rules.replace("modes.duel", "modes.joust"));
        console.choose("Review the changes");
        console.look("difference", &["-[modes.duel", "+[modes.joust"]);
        assert_eq!(folder.status()["rules_version"], 0);
        console.tick("Remove these modes, and end the searches in them");
        console.choose("Apply");
        console.shows(&["Version 1 is applied."]);
        while ann.session.find_match("joust").await.is_err() {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        console.fill(
            "The rules, as TOML",
            &rules.replace("modes.duel", "modes.joust").replace("5000", "4000"),
        );
        console.choose("Review the changes");
        console.shows(&["+window = 4000"]);
        said(&folder, "apply --back-to 1");
        console.choose("Apply");
        console.shows(&["version 2 has been applied meanwhile"]);
        console.choose("Cancel");
        console.choose("Review the changes");
        console.shows(&["Version 2 was applied while you edited"]);
        console.choose("Apply");
        console.choose("Go back to version 1");
        console.shows(&["+window = 5000"]);
        console.choose("Apply");
        console.shows(&["Version 4 is applied."]);
        assert_eq!(said(&folder, "rules"), said(&folder, "rules 1"));

        wait_for("the figures", || said(&folder, "trends").contains("in all 1").then_some(()));
        console.choose("Modes");
        console.choose("6 hours");
        console.look("modes", &["matches 1", "chance 50%", "gap 0", "players 0", "covers 5 min"]);

        console.choose("Staff");
        console.choose("Make a token");
        console.fill("Whose it is, in letters, digits, - _ and .", "vic\n");
        let mut viewer = Console::sign_in(&up.admin, &console.secret());
        viewer.choose("Cluster");
        viewer.shows(&["vic · viewer", "of 12.5"]);
        viewer.lacks(&["Drain", "Audit log", "Start maintenance"]);
        console.look("staff", &["vic"]);
        console.choose("Revoke vic");
        console.choose("Revoke");
        viewer.shows(&["does not accept that token"]);
        viewer.lacks(&["of 12.5"]);

        console.choose("Cluster");
        console.choose(&format!("Drain {last}"));
        console.choose("Drain");
        console.shows(&["is draining."]);
        assert_says(&folder, "audit --last 1", &[&format!("DrainServer done server: \"{last}\"")]);
        console.finish();
    });
}

#[test]
#[ignore = "needs Chromium"]
fn another_site_can_neither_call_the_console_nor_frame_it() {
    heavily(async {
        let folder = Folder::new();
        let up = folder.up("--servers 1", "");
        let Console { mut browser } = as_admin(&folder, &up);
        let token = browser.until("sessionStorage.getItem('admin-token')");
        let visit = |browser: &mut Browser, url: String| {
            browser.call("Page.navigate", serde_json::json!({ "url": url }))
        };
        visit(
            &mut browser,
            format!("http://127.0.0.1:{}/index.html", crate::browser::serve_example()),
        );
        browser.until("document.querySelector('#sign-in') == null && document.forms.length > 0");
        let url = format!("'{}/api/admin/SetMinimumBuild'", up.admin);
        let body = "method: 'POST', body: '{\"build\": 7}'";
        let attempts = format!(
            "fetch({url}, {{ {body}, mode: 'no-cors', credentials: 'include' }}), \
             fetch({url}, {{ {body}, headers: {{ authorization: 'Bearer ' + {token}, 'content-type': 'application/json' }} }}), \
             new Promise((onload) => document.body.append(Object.assign(document.createElement('iframe'), {{ src: '{}', onload }})))",
            up.admin
        );
        browser.until(&format!(
            "Promise.allSettled([{attempts}]).then((all) => window.outcomes = all), true"
        ));
        assert_eq!(
            browser.until("window.outcomes?.map((own) => own.status).join()"),
            "fulfilled,rejected,fulfilled"
        );
        assert_eq!(folder.status()["minimum_build"], 0);
        let tree = browser.call("Page.getFrameTree", serde_json::json!({}));
        assert!(
            tree["frameTree"]["childFrames"][0]["frame"]["unreachableUrl"].is_string(),
            "{tree}"
        );
    });
}
