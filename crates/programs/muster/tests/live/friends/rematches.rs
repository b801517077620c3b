use muster_client::v1::Outcome;

use super::*;
use crate::harness::{Folder, lightly};
use crate::table::{await_match, begin, gather, mode};

#[test]
fn players_agree_on_an_unrated_rematch_with_the_same_teams_and_then_stay_together() {
    lightly(async {
        let folder = Folder::new();
        let up = folder.up("--servers 2", &mode("brawl", 2, "", ""));
        let mut players @ [_, _, _, _] = Player::several(&up, "player").await;
        gather(&mut players, "brawl").await;
        begin(&mut players).await;
        let first = finish(&mut players).await.match_id;
        let (rating, lineup) = (
            players[0].rating().await,
            players.each_ref().map(|own| (own.id().to_owned(), own.team())),
        );
        assert!(players[0].found.rated && rating > 1500.0);

        players[0].session.answer_rematch(&first, true).await.unwrap();
        let offer = await_event!(players[3].session, Event::Rematch(offer) => offer);
        assert_eq!(
            (&offer.match_id, &offer.agreed[..], offer.awaited.len()),
            (&first, &[lineup[0].0.clone()][..], 3)
        );
        for player in &players[1..] {
            player.session.answer_rematch(&first, true).await.unwrap();
        }
        await_match(&mut players).await;
        assert_eq!(players.each_ref().map(|own| (own.id().to_owned(), own.team())), lineup);
        begin(&mut players).await;
        let second = finish(&mut players).await;
        assert_eq!(
            (players[0].share_of(&second), players[0].rating().await),
            ((Outcome::Win, 0.0), rating)
        );

        let id = &second.match_id;
        players[0].session.answer_rematch(id, true).await.unwrap();
        players[2].session.answer_rematch(id, false).await.unwrap();
        await_event!(players[0].session, Event::Rematch(offer) if offer.match_id == *id => ());
        await_event!(players[0].session, Event::Rematch(offer) if offer.match_id.is_empty() => ());
        assert_eq!(refusal(players[1].session.answer_rematch(id, true).await), Reason::NotFound);

        let mut parties = Vec::new();
        for player in &players[..3] {
            parties.push(player.session.stay_together(id).await.unwrap());
        }
        assert!(parties[0] == parties[1] && parties[1] != parties[2], "{parties:?}");
    });
}
