//! A person plays the arena in Chromium, on the page that `muster up` serves.

use serde_json::json;

use crate::chromium::Browser;
use crate::harness::{Folder, heavily, wait_for};

const DESKTOP: (u32, u32) = (1280, 720);
const PHONE: (u32, u32) = (390, 760);

impl Browser {
    fn shows(&mut self, screen: &str) {
        self.until(&format!("document.body?.dataset.screen === '{screen}'"));
    }

    fn text(&mut self, id: &str) -> String {
        self.until(&format!("document.getElementById('{id}').innerText")).as_str().unwrap().into()
    }

    fn reads(&mut self, id: &str, pattern: &str) {
        self.until(&format!("/{pattern}/.test(document.getElementById('{id}').innerText)"));
    }

    fn x(&mut self) -> i32 {
        self.text("position").split(',').next().unwrap().parse().unwrap()
    }

    fn set(&mut self, id: &str, value: u32) {
        let field = format!("document.getElementById('{id}')");
        self.until(&format!("{field}.value = {value}, {field}.dispatchEvent(new Event('input'))"));
    }

    fn key(&mut self, kind: &str, code: &str) {
        self.call("Input.dispatchKeyEvent", json!({ "type": kind, "code": code }));
    }

    fn touch(&mut self, kind: &str, x: Option<u32>) {
        let points = Vec::from_iter(x.map(|x| json!({ "x": x, "y": 500 })));
        self.call("Input.dispatchTouchEvent", json!({ "type": kind, "touchPoints": points }));
    }

    /// Waits until the hero has gone this far to the right of `from`, or to the left.
    fn walks(&mut self, from: i32, distance: i32) {
        let x = "parseInt(document.getElementById('position').innerText)";
        self.until(&format!("({x} - {from}) / {distance} >= 1"));
    }
}

fn open(url: &str, (width, height): (u32, u32)) -> Browser {
    let mut browser = Browser::open(url);
    let screen =
        json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
    browser.call("Emulation.setDeviceMetricsOverride", screen);
    browser.call("Emulation.setTouchEmulationEnabled", json!({ "enabled": width < height }));
    browser.shows("home");
    browser
}

fn open_panel(page: &mut Browser) {
    page.shows("match");
    page.until("document.getElementById('panel').open = true");
}

#[test]
#[ignore = "needs Chromium"]
fn a_person_plays_with_bots_reloads_and_sees_their_rank_and_the_leaderboard() {
    heavily(async {
        let folder = Folder::new();
        let up = folder.up("--bots 9 --match-length 25s", "ladder.placement_matches = 1");
        let link = format!("{}/play", up.gateway);
        wait_for("the link", || up.process.stderr().contains(&link).then_some(()));
        let mut page = open(&link, DESKTOP);
        page.click("name");
        page.enter("<i>Ann</i>");
        page.click("open-leaderboard");
        page.reads("season", "Season 1. Nobody");
        page.click("close-leaderboard");
        page.click("play");
        page.reads("waiting-title", "Finding a match");
        page.shows("loading");
        page.reads("their-roster", "bot-");
        open_panel(&mut page);
        page.reads("transport", "WebTransport");
        page.reads("mirror", "game-");

        let start = page.x();
        page.key("keyDown", "KeyD");
        page.walks(start, 200);
        page.key("keyUp", "KeyD");
        page.set("lag", 200);
        page.reads("round-trip", r"^[1-9]\d\d ms");

        page.call("Page.reload", json!({}));
        page.until("document.getElementById('lag')?.value === '0'");
        open_panel(&mut page);
        // By now the bots have fought, so the page's copy of the rules has met every kind of order.
        page.reads("time", "0:0[1-3]");
        assert_eq!(page.text("state"), "same as the server's");
        page.shows("result");
        page.reads("points", r"^1500 → \d+");
        page.reads("new-rank", r"^(Silver|Gold), \d+ points");
        page.reads("scores", "bot-");
        page.click("back");
        page.click("open-leaderboard");
        page.reads("standings", r"^(?=[^]*bot-)[^]*\d+\. <i>Ann<.i>");
        page.click("close-leaderboard");
        page.click("play");
        page.shows("loading");
        page.reads("their-roster", "Silver|Gold");
        assert!(page.complaints.is_empty(), "{:?}", page.complaints);
    });
}

#[test]
#[ignore = "needs Chromium"]
fn friends_meet_by_a_link_and_steer_by_mouse_and_by_touch() {
    heavily(async {
        let folder = Folder::new();
        let up = folder.up("--bots 8 --match-length 2m", "");
        let mut leader = open(&format!("{}/play", up.gateway), DESKTOP);
        leader.click("name");
        leader.enter("<b>Ann</b>");
        leader.click("invite");
        let link = leader.until("document.getElementById('link').value");
        let mut friend = open(link.as_str().unwrap(), PHONE);
        friend.click("join");
        leader.reads("party-size", "Party of 2: <b>Ann<.b>, Player");
        leader.click("play");
        friend.until("document.getElementById('our-roster').textContent.includes('<b>Ann</b>')");

        open_panel(&mut friend);
        let start = friend.x();
        friend.touch("touchStart", Some(200));
        friend.touch("touchMove", Some(100));
        friend.walks(start, -200);
        friend.touch("touchEnd", None);

        open_panel(&mut leader);
        let start = leader.x();
        let press = json!({ "type": "mousePressed", "button": "left", "x": 900, "y": 360 });
        leader.call("Input.dispatchMouseEvent", press);
        leader.walks(start, 200);
        assert_eq!((leader.complaints.len(), friend.complaints.len()), (0, 0));
    });
}

#[test]
#[ignore = "needs Chromium"]
fn a_person_sees_their_place_in_the_queue_and_searches_once_a_seat_is_free() {
    heavily(async {
        let folder = Folder::new();
        let up = folder.up("--servers 1 --capacity 1", "");
        let (first, _) = up.seated("first").await;
        let mut page = open(&format!("{}/play", up.gateway), DESKTOP);
        page.click("play");
        page.reads("waiting-title", "Number 1 in the queue");
        first.leave().await.unwrap();
        page.reads("waiting-detail", "1 searching");
        page.click("cancel");
        page.shows("home");
    });
}

#[test]
#[ignore = "needs Chromium"]
fn friends_play_in_a_room_and_again_in_a_rematch_while_a_third_watches() {
    heavily(async {
        let folder = Folder::new();
        let up = folder.up("--match-length 12s", "modes.arena-1v1.spectators = 2");
        let mut host = open(&format!("{}/play?mode=arena-1v1", up.gateway), DESKTOP);
        host.click("open-room");
        let link = host.until("document.getElementById('room-link').value");
        let [mut guest, mut spectator] = [PHONE, DESKTOP].map(|screen| {
            let mut page = open(link.as_str().unwrap(), screen);
            page.click("visit");
            page.shows("room");
            page
        });
        host.reads("room-status", "Watching: Player");
        host.click("start");
        host.reads("notice", "is not ready");
        guest.click("ready");
        host.reads("members-1", "ready");
        host.click("start");

        open_panel(&mut spectator);
        spectator.reads("time", "0:0[1-6]");
        assert_eq!(spectator.text("state"), "same as the server's");
        spectator.shows("result");
        host.click("rematch");
        guest.reads("rematch", "Rematch: 1 of 2");
        guest.click("rematch");
        spectator.shows("match");
        spectator.click("stop-watching");
        spectator.shows("room");
        spectator.click("leave-room");
        spectator.shows("home");

        host.click("share");
        let link = host.until("document.getElementById('watch-link').value");
        spectator.call("Page.navigate", json!({ "url": link }));
        spectator.click("visit");
        spectator.shows("match");
        host.click("back");
        host.shows("room");
        assert!([host, guest, spectator].iter().all(|page| page.complaints.is_empty()));
    });
}
