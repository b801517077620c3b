//! Players who are matched, and then do as a test tells them.

use muster_client::game::Phase;
use muster_client::v1::{self, Outcome};
use muster_client::{Account, Event, Play, Session, Update};

use crate::harness::{Up, await_event};

/// Matches form at once, whatever the ratings, in a `passthrough` mode of this name and size.
pub(crate) fn mode(name: &str, team_size: usize, keys: &str, matching: &str) -> String {
    format!(
        "[modes.{name}]\n{keys}\n[modes.{name}.matching]\nteam_size = {team_size}\n\
         patience = '0s'\nwindow = 5000\nmax_window = 5000\n{matching}\n"
    )
}

pub(crate) struct Player {
    pub(crate) account: Account,
    pub(crate) session: Session,
    pub(crate) found: v1::Match,
    pub(crate) play: Option<Play>,
}

impl Player {
    pub(crate) async fn new(up: &Up, name: &str) -> Self {
        Self::of(up.guest(name).await).await
    }

    pub(crate) async fn of(account: Account) -> Self {
        let mut session = account.connect(Default::default()).await.unwrap();
        await_event!(session, Event::Admitted => ());
        Self { account, session, found: v1::Match::default(), play: None }
    }

    pub(crate) async fn several<const N: usize>(up: &Up, prefix: &str) -> [Self; N] {
        let mut players = Vec::new();
        for number in 0..N {
            players.push(Self::new(up, &format!("{prefix}-{number}")).await);
        }
        players.try_into().ok().unwrap()
    }

    pub(crate) fn id(&self) -> &str {
        self.account.player_id()
    }

    /// Joins the party that `leader` leads, which is made if there is none.
    pub(crate) async fn follow(&self, leader: &Self) {
        leader.session.create_party().await.unwrap();
        self.session.join_party(&leader.session.share_code().await.unwrap().code).await.unwrap();
    }

    pub(crate) async fn await_match(&mut self) {
        self.found = await_event!(self.session, Event::MatchFound(found) => found);
    }

    pub(crate) fn team(&self) -> u32 {
        self.found.seats.iter().find(|seat| seat.player_id == self.id()).unwrap().team
    }

    pub(crate) async fn load(&mut self) {
        self.play.insert(self.session.play(&self.found).await.unwrap()).loaded();
    }

    pub(crate) fn play(&mut self) -> &mut Play {
        self.play.as_mut().unwrap()
    }

    /// Follows the match for so many slots of play.
    pub(crate) async fn play_for(&mut self, slots: usize) {
        for _ in 0..slots {
            let is_play = |update: &Update| matches!(update, Update::Confirmed(slot) if slot.phase == Phase::Playing);
            while !is_play(&self.play().next().await.unwrap().expect("the match goes on")) {}
        }
    }

    /// Skips updates until `pick` takes one.
    pub(crate) async fn next<T>(&mut self, mut pick: impl FnMut(Update) -> Option<T>) -> T {
        loop {
            if let Some(picked) =
                pick(self.play().next().await.unwrap().expect("the match goes on"))
            {
                return picked;
            }
        }
    }

    /// Reports that the own team has won, or that the other has.
    pub(crate) fn report(&mut self, has_won: bool) {
        let ranks = if has_won == (self.team() == 0) { vec![1, 2] } else { vec![2, 1] };
        self.play().report(ranks).unwrap();
    }

    pub(crate) async fn leave_match(&mut self) {
        self.play.take().unwrap().leave().await.unwrap();
    }

    pub(crate) async fn result(&mut self) -> v1::MatchResult {
        await_event!(self.session, Event::MatchEnded(result) => result)
    }

    /// The player's outcome, and what they gained.
    pub(crate) fn share_of(&self, result: &v1::MatchResult) -> (Outcome, f64) {
        let own = result.players.iter().find(|seat| seat.player_id == self.id()).unwrap();
        (own.outcome(), (own.rating_after - own.rating_before).round())
    }

    pub(crate) async fn rating(&self) -> f64 {
        let ratings = self.account.profile().await.unwrap().ratings;
        ratings.get("default").map_or(1500.0, |rated| rated.rating)
    }
}

/// Has each search alone, and sorts them by team once they are matched.
pub(crate) async fn gather(players: &mut [Player], mode: &str) {
    for player in &*players {
        player.session.find_match(mode).await.unwrap();
    }
    await_match(players).await;
}

pub(crate) async fn await_match(players: &mut [Player]) {
    for player in &mut *players {
        player.await_match().await;
    }
    players.sort_by_key(Player::team);
}

/// Has them load, and waits until each has seen play begin.
pub(crate) async fn begin(players: &mut [Player]) {
    for player in &mut *players {
        player.load().await;
    }
    for player in players {
        player.play_for(1).await;
    }
}

/// Plays a duel to its result. Each side says whether it has won.
pub(crate) async fn duel_with_claims(mode: &str, mut sides: [(&mut Player, bool); 2]) {
    for (player, _) in &sides {
        player.session.find_match(mode).await.unwrap();
    }
    for (player, _) in &mut sides {
        player.await_match().await;
        player.load().await;
    }
    sides[0].0.play_for(1).await;
    for (player, claims_win) in &mut sides {
        player.report(*claims_win);
    }
    let [(one, _), (other, _)] = sides;
    assert_eq!(one.result().await.match_id, other.result().await.match_id);
}
