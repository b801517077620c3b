use muster_client::Update;
use muster_client::game::{Action, Seat};
use muster_client::v1::{Ending, Outcome};

use super::*;
use crate::harness::{Folder, lightly};
use crate::table::{begin, gather, mode};

const CO_OP: &str = "
[modes.raid.matching]
teams = [{ name = 'heroes', min = 1, max = 3 }]
backfill = true
patience = '0s'
";

#[test]
fn a_searcher_and_a_friend_with_a_code_drop_into_a_co_op_match_which_goes_on_while_anyone_is_left()
{
    lightly(async {
        let folder = Folder::new();
        let up = folder.up("--servers 2", CO_OP);
        let [mut first, mut searcher, mut friend, late] = Player::several(&up, "hero").await;
        gather(std::slice::from_mut(&mut first), "raid").await;
        begin(std::slice::from_mut(&mut first)).await;
        let code = first.session.share_match(false).await.unwrap();
        searcher.session.find_match("raid").await.unwrap();
        searcher.await_match().await;
        friend.session.join_match(&code).await.unwrap();
        friend.await_match().await;
        assert_eq!([&searcher.found.id, &friend.found.id], [&first.found.id; 2]);
        assert_eq!(refusal(late.session.join_match(&code).await), Reason::NoPlace);

        searcher.load().await;
        friend.load().await;
        friend.play_for(1).await;
        first.leave_match().await;
        searcher.leave_match().await;
        while !first
            .session
            .find_match("raid")
            .await
            .unwrap_err()
            .to_string()
            .contains("has left match")
        {}
        let own = friend.play().seat();
        friend.next(|update| (update == Update::Host(own)).then_some(())).await;
        friend.play_for(10).await;
        friend.play().report(vec![1]).unwrap();
        let result = friend.result().await;
        assert_eq!((result.ending(), result.players.len()), (Ending::Reported, 3));
    });
}

#[test]
fn a_team_that_still_has_bots_does_not_forfeit_and_a_friend_takes_a_bots_place() {
    lightly(async {
        let folder = Folder::new();
        let up = folder.up("--servers 1", &mode("brawl", 2, "", "backfill = true"));
        let [mut host, mut rival, mut friend] = Player::several(&up, "player").await;
        let code = host.session.open_room(open("brawl")).await.unwrap().code;
        rival.session.join_room(join(&code)).await.unwrap();
        rival.session.set_ready(true).await.unwrap();
        host.session.update_room(bots(&[1, 1])).await.unwrap();
        host.session.start_room(false).await.unwrap();
        for player in [&mut host, &mut rival] {
            player.await_match().await;
            player.load().await;
        }
        rival.play_for(1).await;
        rival.leave_match().await;
        host.play_for(20).await;

        friend.session.join_match(&host.session.share_match(false).await.unwrap()).await.unwrap();
        friend.await_match().await;
        assert_eq!((friend.team(), &friend.found.bots_per_team[..]), (0, &[0, 1][..]));
        friend.load().await;
        let replaced = host.next(|update| {
            let Update::Confirmed(slot) = update else { return None };
            slot.events
                .into_iter()
                .map(|own| own.event)
                .find(|own| own.action == Action::ReplacedBot)
        });
        assert_eq!(replaced.await.seat, Seat(2));
        friend.play_for(1).await;
        let mut winners = [host, friend];
        let result = finish(&mut winners).await;
        assert_eq!(
            (result.ending(), winners[0].share_of(&result).0),
            (Ending::Reported, Outcome::Win)
        );
    });
}

#[test]
fn no_code_leads_into_a_rated_match() {
    lightly(async {
        let folder = Folder::new();
        let up = folder.up("--servers 1", &mode("duel", 1, "", "backfill = true"));
        let mut players @ [_, _] = Player::several(&up, "player").await;
        gather(&mut players, "duel").await;
        for spectate in [false, true] {
            assert_eq!(
                refusal(players[0].session.share_match(spectate).await),
                Reason::NotInThisMode
            );
        }
    });
}

#[test]
fn a_member_who_was_removed_from_a_room_cannot_enter_its_match_by_a_code() {
    lightly(async {
        let folder = Folder::new();
        let up = folder.up("--servers 1", CO_OP);
        let [mut host, unwanted, friend] = Player::several(&up, "hero").await;
        let code = host.session.open_room(open("raid")).await.unwrap().code;
        unwanted.session.join_room(join(&code)).await.unwrap();
        host.session.remove_from_room(unwanted.id()).await.unwrap();
        host.session.start_room(false).await.unwrap();
        host.await_match().await;
        let code = host.session.share_match(false).await.unwrap();
        assert_eq!(refusal(unwanted.session.join_match(&code).await), Reason::NotFound);
        friend.session.join_match(&code).await.unwrap();
    });
}
