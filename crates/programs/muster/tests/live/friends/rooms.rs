use muster_client::game::Team;
use muster_client::v1::Outcome;
use muster_client::v1::search_state::Stage as Search;

use super::*;
use crate::harness::{Folder, lightly};
use crate::relay::stage::{Stage, duel};
use crate::table::{await_match, begin, mode};

fn members(room: &v1::RoomState) -> Vec<(&str, Option<u32>, bool)> {
    room.members.iter().map(|own| (own.player_id.as_str(), own.team, own.ready)).collect()
}

#[test]
fn friends_meet_by_a_code_pick_teams_and_play_unrated_matches_in_a_room_that_outlasts_them() {
    lightly(async {
        let folder = Folder::new();
        let up = folder.up("--servers 2", &mode("brawl", 2, "", "maps = ['cave', 'valley']"));
        let mut players @ [_, _, _] = Player::several(&up, "friend").await;
        let [ann, bob, cat] = &mut players;
        let ids = [&ann, &bob, &cat].map(|player| player.id().to_owned());
        let code = ann.session.open_room(open("brawl")).await.unwrap().code;
        assert_eq!(refusal(bob.session.join_room(join("AAAAAAAA")).await), Reason::NotFound);
        bob.session.join_room(join(&code.to_lowercase())).await.unwrap();
        cat.session.join_room(join(&code)).await.unwrap();
        cat.session.pick_team(Some(Team(1))).await.unwrap();
        assert_eq!(refusal(ann.session.pick_team(Some(Team(1))).await), Reason::NoPlace);
        assert_eq!(refusal(bob.session.start_room(false).await), Reason::NotPartyLeader);
        ann.session.move_member(&ids[1], Some(Team(0))).await.unwrap();

        bob.session.set_ready(true).await.unwrap();
        let properties = [("rounds".into(), "3".into())].into();
        let settings =
            v1::UpdateRoomRequest { map: Some("cave".into()), properties, ..bots(&[0, 1]) };
        ann.session.update_room(settings).await.unwrap();
        cat.session.set_ready(true).await.unwrap();
        let room = room_where(&mut bob.session, |room| {
            room.members.iter().any(|own| own.player_id == ids[2] && own.ready)
        })
        .await;
        assert_eq!(
            members(&room),
            [(&*ids[0], Some(0), false), (&ids[1], Some(0), false), (&ids[2], Some(1), true)]
        );
        assert_eq!(refusal(ann.session.start_room(false).await), Reason::NotReady);
        bob.session.set_ready(true).await.unwrap();
        ann.session.start_room(false).await.unwrap();

        await_match(&mut players).await;
        let found = players[0].found.clone();
        assert_eq!(
            (&*found.map, found.rated, &found.bots_per_team[..]),
            ("cave", false, &[0, 1][..])
        );
        assert_eq!(found.properties.unwrap().client["rounds"], "3");
        assert_eq!(found.seats[found.first_host as usize].player_id, ids[0]);
        begin(&mut players).await;
        let result = finish(&mut players).await;
        let shares = players.each_ref().map(|player| player.share_of(&result));
        assert_eq!(shares, [(Outcome::Win, 0.0), (Outcome::Win, 0.0), (Outcome::Loss, 0.0)]);
        assert!(players[0].account.profile().await.unwrap().ratings.is_empty());

        let [ann, bob, cat] = &mut players;
        ann.session.leave_room().await.unwrap();
        let room = room_where(&mut cat.session, |room| room.members.len() == 2).await;
        assert_eq!((&*room.code, &*room.match_id), (&*code, ""));
        assert_eq!(members(&room), [(&*ids[1], Some(0), false), (&ids[2], Some(1), false)]);
        bob.session.remove_from_room(&ids[2]).await.unwrap();
        room_where(&mut cat.session, |room| room.room_id.is_empty()).await;
        assert_eq!(refusal(cat.session.join_room(join(&code)).await), Reason::NotFound);
        bob.session.start_room(false).await.unwrap();
        bob.await_match().await;
        assert_eq!(bob.found.seats.len(), 1);
    });
}

#[test]
fn public_rooms_are_listed_newest_first_by_mode_and_properties_in_pages() {
    lightly(async {
        let folder = Folder::new();
        let up = folder.up("--servers 1", &mode("closed", 1, "rooms = false", ""));
        let hosts: [Player; 6] = Player::several(&up, "host").await;
        let mut codes = Vec::new();
        for (number, host) in hosts.iter().enumerate() {
            let properties =
                [("pace".into(), if number == 1 { "slow" } else { "fast" }.into())].into();
            let mode = if number == 2 { "arena-5v5" } else { "arena-1v1" };
            let request = v1::OpenRoomRequest { listed: number != 3, properties, ..open(mode) };
            codes.push(host.session.open_room(request).await.unwrap().code);
        }
        let (visitor, _) = up.seated("visitor").await;
        let properties = [("pace".into(), "fast".into())].into();
        let mut query = v1::ListRoomsRequest {
            mode: "arena-1v1".into(),
            properties,
            page_size: 2,
            ..Default::default()
        };
        for expected in [&[5, 4][..], &[0]] {
            let page = visitor.list_rooms(query.clone()).await.unwrap();
            assert!(
                page.rooms
                    .iter()
                    .map(|room| &room.code)
                    .eq(expected.iter().map(|&own| &codes[own]))
            );
            assert!(
                page.rooms.iter().all(|room| room.members.is_empty() && room.teams[0].players == 1)
            );
            query.page_token = page.next_page_token;
        }
        assert_eq!(query.page_token, "");
        assert_eq!(refusal(visitor.open_room(open("closed")).await), Reason::NotInThisMode);
    });
}

#[test]
fn a_host_sends_the_empty_places_to_matchmaking_in_a_mode_with_dedicated_servers() {
    lightly(async {
        let folder = Folder::new();
        let up = folder.up("--servers 1", &mode("away", 2, "dedicated.lease = '1m'", ""));
        let mut players @ [_, _, _, _] = Player::several(&up, "player").await;
        let code = players[0].session.open_room(open("away")).await.unwrap().code;
        players[1].session.join_room(join(&code)).await.unwrap();
        players[1].session.pick_team(Some(Team(0))).await.unwrap();
        players[1].session.set_ready(true).await.unwrap();
        players[0].session.start_room(true).await.unwrap();
        room_where(&mut players[1].session, |room| room.filling).await;
        let why = crate::harness::succeeded(folder.muster(&format!("why {}", players[1].id())));
        assert_eq!(why, "away: it waits for players for 2 empty seats\n");
        for stranger in &players[2..] {
            stranger.session.find_match("away").await.unwrap();
        }
        let mut teams = Vec::new();
        for player in &mut players {
            let assigned = await_event!(player.session, Event::Search(v1::SearchState { stage: Some(Search::Assigned(own)) }) => own);
            player.found = assigned.r#match.unwrap();
            assert!(!assigned.join_token.is_empty() && !player.found.rated);
            teams.push(player.team());
        }
        assert_eq!(teams, [0, 0, 1, 1]);
    });
}

#[test]
fn a_room_outlasts_a_change_of_leader() {
    lightly(async {
        let config = format!("timing.lease = '2s'\n{}", duel("duel", "passthrough", "1m", ""));
        let mut stage = Stage::new(&[(0, 0)], &config).await;
        let [mut host, mut guest] =
            [stage.connect("host", 0).await, stage.connect("guest", 0).await];
        await_event!(host, Event::Admitted => ());
        await_event!(guest, Event::Admitted => ());
        let properties = [("pace".into(), "fast".into())].into();
        let opened =
            host.open_room(v1::OpenRoomRequest { properties, ..open("duel") }).await.unwrap();
        host.set_ready(true).await.unwrap();

        stage.matchmaker.stop_with("KILL");
        stage.restart_matchmaker();
        let room = guest.join_room(join(&opened.code)).await.unwrap();
        assert_eq!((&room.room_id, &room.properties), (&opened.room_id, &opened.properties));
        assert!(room.members.iter().map(|member| member.ready).eq([true, false]));
        guest.set_ready(true).await.unwrap();
        host.start_room(false).await.unwrap();
        assert_eq!(await_event!(guest, Event::MatchFound(found) => found.seats.len()), 2);
    });
}

#[test]
fn a_room_is_filled_only_if_its_players_could_search_themselves() {
    lightly(async {
        let folder = Folder::new();
        let up = folder.up(
            "--servers 1",
            &mode("duel", 1, "", "attributes = [{ name = 'level', type = 'number' }]"),
        );
        let host = Player::new(&up, "host").await;
        host.session.open_room(open("duel")).await.unwrap();
        let refused = host.session.start_room(true).await.unwrap_err();
        assert!(refused.to_string().contains("`level`"), "{refused}");
    });
}

#[test]
fn a_party_cannot_search_while_a_members_room_waits_for_its_server() {
    lightly(async {
        let folder = Folder::new();
        let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let keys = format!("dedicated.allocator.webhook.url = 'http://{closed}'");
        let up = folder.up("--servers 1", &mode("away", 2, &keys, ""));
        let [leader, mut member] = Player::several(&up, "player").await;
        member.follow(&leader).await;
        member.session.open_room(open("away")).await.unwrap();
        member.session.update_room(bots(&[0, 1])).await.unwrap();
        member.session.start_room(false).await.unwrap();
        await_event!(member.session, Event::Search(v1::SearchState { stage: Some(Search::Allocating(_)) }) => ());
        assert_eq!(refusal(leader.session.find_match("away").await), Reason::InMatch);
    });
}
