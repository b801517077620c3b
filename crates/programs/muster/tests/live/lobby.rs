//! Parties, searches and results on a live cluster.

use muster_client::v1::search_state::Stage;
use muster_client::v1::{self, Outcome, Reason, SearchState};
use muster_client::{Credentials, Event, Follower, Gateway, Session, Update};
use muster_game::{Action, Registry, Seat};

use crate::harness::{Folder, await_event, lightly, succeeded, wait_for};

const DUOS: &str = "
    [modes.duos]
    properties.season = '4'
    matching = { team_size = 2, patience = '0s', pool = 'duos', backfill = true, maps = ['forest'] }
";

async fn ready_check(session: &mut Session) -> String {
    await_event!(*session, Event::Search(SearchState { stage: Some(Stage::ReadyCheck(it)) }) if !it.accepted => it.match_id)
}

#[test]
fn a_password_account_keeps_its_rating_and_history_through_a_restart() {
    lightly(async {
        let folder = Folder::new();
        let mut up = folder.up("", "");
        let gateway = Gateway::new(&up.gateway).unwrap();
        let ann = gateway.login(Credentials::register("Ann", "correct horse")).await.unwrap();
        let mut session = ann.connect(Default::default()).await.unwrap();
        await_event!(session, Event::Admitted => ());
        let (mut quitter, _) = up.seated("quitter").await;
        for player in [&session, &quitter] {
            player.find_match("arena-1v1").await.unwrap();
        }
        let found = await_event!(session, Event::MatchFound(found) => found);
        session.play(&found).await.unwrap().loaded();
        await_event!(quitter, Event::MatchFound(_) => ());
        quitter.leave().await.unwrap();
        let result = await_event!(session, Event::MatchEnded(result) => result);
        let own = result.players.iter().find(|it| it.player_id == ann.player_id()).unwrap();
        assert!(own.outcome() == Outcome::Win && own.rating_after > own.rating_before);
        assert!(up.process.terminate().success());

        let up = folder.up("", "");
        let gateway = Gateway::new(&up.gateway).unwrap();
        let wrong = gateway.login(Credentials::password("Ann", "battery staple")).await;
        assert_eq!(wrong.err().unwrap().reason(), Reason::WrongCredentials);
        let ann = gateway.login(Credentials::password("ann", "correct horse")).await.unwrap();
        assert_eq!(ann.profile().await.unwrap().ratings["default"].rating, own.rating_after);
        assert_eq!(ann.matches(Default::default()).await.unwrap().results, [result]);
        let stored = ["muster.db", "muster.db-wal"]
            .map(|it| std::fs::read(folder.join("muster-data").join(it)).unwrap_or_default());
        let stored = String::from_utf8_lossy(&stored.concat()).into_owned();
        assert!(stored.contains("$argon2id$") && !stored.contains("correct horse"));
    });
}

#[test]
fn friends_on_two_servers_pass_a_ready_check_and_play_on_one_team() {
    lightly(async {
        let folder = Folder::new();
        let up = folder.up("--set modes.duos.ready_check_timeout=30s", DUOS);
        let [
            (mut host, host_id),
            (mut friend, friend_id),
            (mut rival, _),
            (mut dodger, _),
            (mut coded, _),
        ] = [
            up.seated("a").await,
            up.seated("b").await,
            up.seated("c").await,
            up.seated("d").await,
            up.seated("e").await,
        ];
        assert_ne!(host.server(), friend.server());
        host.create_party().await.unwrap();
        host.invite(&friend_id).await.unwrap();
        let invitation = await_event!(friend, Event::Party(party) => party.invitations[0].clone());
        friend.answer_invitation(&invitation.party_id, true).await.unwrap();
        let properties = [("hero".into(), "mage".into())].into();
        friend
            .set_options(v1::SetPlayerOptionsRequest { properties, ..Default::default() })
            .await
            .unwrap();

        for player in [&host, &rival, &dodger] {
            player.find_match("duos").await.unwrap();
        }
        let first = ready_check(&mut dodger).await;
        dodger.answer_ready_check(&first, false).await.unwrap();
        assert_eq!(dodger.find_match("duos").await.unwrap_err().reason(), Reason::Penalty);

        rival.create_party().await.unwrap();
        coded.join_party(&rival.share_code().await.unwrap().code).await.unwrap();
        rival.find_match("duos").await.unwrap();
        let second = ready_check(&mut coded).await;
        for player in [&host, &friend, &rival, &coded] {
            player.answer_ready_check(&second, true).await.unwrap();
        }
        let found = await_event!(host, Event::MatchFound(found) => found);
        assert_eq!(await_event!(rival, Event::MatchFound(found) => found), found);
        let seat = |id: &str| found.seats.iter().find(|seat| seat.player_id == id).unwrap();
        assert_eq!(seat(&host_id).team, seat(&friend_id).team);
        assert_eq!(seat(&friend_id).properties.as_ref().unwrap().client["hero"], "mage");
        assert_eq!(
            (found.map.as_str(), &found.properties.as_ref().unwrap().backend["season"][..]),
            ("forest", "4")
        );
    });
}

#[test]
fn a_newcomer_takes_a_leavers_place_and_plays() {
    lightly(async {
        let folder = Folder::new();
        let up = folder.up("", DUOS);
        let (mut sessions, mut plays) = (Vec::new(), Vec::new());
        for name in ["a", "b", "c", "d"] {
            sessions.push(up.seated(name).await.0);
            sessions.last().unwrap().find_match("duos").await.unwrap();
        }
        for session in &mut sessions {
            let found = await_event!(*session, Event::MatchFound(found) => found);
            plays.push(session.play(&found).await.unwrap());
            plays.last().unwrap().loaded();
        }
        plays.pop().unwrap().leave().await.unwrap();

        let (mut newcomer, _) = up.seated("newcomer").await;
        newcomer.find_match("duos").await.unwrap();
        let found = await_event!(newcomer, Event::MatchFound(found) => found);
        assert!(
            found.seats[4].backfilled
                && await_event!(sessions[0], Event::MatchChanged(it) => it) == found
        );
        let play = newcomer.play(&found).await.unwrap();
        play.send(&b"hello"[..]).unwrap();

        let mut follower = Follower::new(&plays[0], &Registry::default()).unwrap();
        loop {
            let update = plays[0].next().await.unwrap().expect("the match goes on");
            follower.apply(&update).unwrap();
            assert!(follower.is_in_step());
            let slot = match update {
                Update::Confirmed(slot) => slot,
                // Chance may have made the leaver host.
                Update::Host(_) => continue,
                other => panic!("{other:?}"),
            };
            let mut own = slot.events.iter().filter(|it| it.accepted && it.event.seat == Seat(4));
            if own.any(|it| matches!(&it.event.action, Action::Input { payload, .. } if payload == "hello")) {
                break;
            }
        }
    });
}

#[test]
fn an_operator_asks_why_a_ticket_waits_and_replays_the_recording() {
    lightly(async {
        let folder = Folder::new();
        let up = folder.up("", "matchmaker.ticket_log_dir = 'tickets'");
        let (mut one, id) = up.seated("one").await;
        one.find_match("arena-1v1").await.unwrap();
        let searching = await_event!(one, Event::Search(SearchState { stage: Some(Stage::Searching(it)) }) => it);
        assert!(searching.players_searching == 1 && searching.window >= 100);
        let why = succeeded(folder.muster(&format!("why {id}")));
        assert!(why.starts_with("arena-1v1: ") && why.contains('2'), "{why}");

        let (other, _) = up.seated("other").await;
        other.find_match("arena-1v1").await.unwrap();
        let files =
            std::fs::read_dir(folder.join("tickets")).unwrap().map(|it| it.unwrap().file_name());
        let file = files
            .map(|name| name.into_string().unwrap())
            .find(|name| name.starts_with("arena-1v1"))
            .unwrap();
        let lines =
            |name: &str| std::fs::read_to_string(folder.join(name)).unwrap().lines().count();
        wait_for("the recording", || (lines(&format!("tickets/{file}")) == 3).then_some(()));
        succeeded(folder.muster(&format!(
            "replay tickets/{file} --config muster.toml --mode arena-1v1 --out matches.csv"
        )));
        assert_eq!(lines("matches.csv"), 3);
    });
}
