//! A studio's own game, in a game server that is built from the library.

use muster_client::v1::{Ending, Reason};
use muster_client::{Account, Credentials, Event, Gateway};
use muster_config::{Flags, Url};
use muster_game::{BadSnapshot, Game, Registry, Rejected, Seat, Team, Verdict};
use muster_process::Tasks;

use crate::harness::{Folder, await_event, lightly};

struct Brittle;

impl Game for Brittle {
    fn input(&mut self, _: Seat, _: &[u8]) -> Result<(), Rejected> {
        panic!("a fault in the game's rules")
    }

    fn join(&mut self, _: Team) {}

    fn leave(&mut self, _: Seat) {}

    fn advance(&mut self) {}

    fn verdict(&self) -> Option<Verdict> {
        None
    }

    fn snapshot(&self) -> Vec<u8> {
        Vec::new()
    }

    fn restore(&mut self, _: &[u8]) -> Result<(), BadSnapshot> {
        Ok(())
    }
}

const LOOPBACK: &str = "
    game_server = { listen = '127.0.0.1:0', cluster_listen = '127.0.0.1:0' }
    matchmaker.cluster_listen = '127.0.0.1:0'
    [gateway]
    listen = '127.0.0.1:0'
    cluster_listen = '127.0.0.1:0'
    admin_listen = '127.0.0.1:0'
    assignment = 'preference'
    [modes]
    arena-5v5.enabled = false
    arena-1v1.enabled = false
";

/// A cluster within the test's own process.
pub(crate) struct Studio {
    pub(crate) tasks: Tasks,
    pub(crate) url: String,
    pub(crate) folder: Folder,
}

impl Studio {
    /// Starts a game server, `s0` and so on, with each set of games. `modes` is in `[modes]`.
    pub(crate) async fn start(modes: &str, games: impl IntoIterator<Item = Registry>) -> Self {
        let (folder, mut tasks) = (Folder::new(), Tasks::default());
        let file = folder.join("muster.toml");
        std::fs::write(&file, format!("{LOOPBACK}{modes}")).unwrap();
        let flags =
            Flags { config: Some(file), data_dir: Some(folder.join("data")), set: Vec::new() };
        let mut config = flags.load([]).unwrap();
        let urls = muster_region_gateway::start(&config, &mut tasks).await.unwrap();
        muster_matchmaker::start(&config, &mut tasks).await.unwrap();
        config.game_server.gateways = vec![Url(urls.cluster)];
        for (number, games) in games.into_iter().enumerate() {
            config.game_server.name = format!("s{number}").parse().unwrap();
            muster_game_server::start(&config, games, &mut tasks).await.unwrap().wait().await;
        }
        Self { tasks, url: urls.players.to_string(), folder }
    }

    pub(crate) async fn guest(&self, number: usize) -> Account {
        let secret = format!("the device of player {number}");
        Gateway::new(&self.url).unwrap().login(Credentials::guest(secret)).await.unwrap()
    }
}

const MODES: &str = "
    brittle = { game = 'brittle', loading_limit = '0s', matching.team_size = 1 }
    stillborn = { game = 'stillborn', matching.team_size = 1 }
";

#[test]
fn a_game_that_panics_costs_its_match_and_nothing_else() {
    lightly(async {
        let games = Registry::default()
            .with("brittle", |_| Box::new(Brittle))
            .with("stillborn", |_| panic!("a fault in the game's setup"));
        let (studio, mut sessions) = (Studio::start(MODES, [games]).await, Vec::new());
        for number in 0..2 {
            let mut session = studio.guest(number).await.connect(Default::default()).await.unwrap();
            await_event!(session, Event::Admitted => ());
            sessions.push(session);
        }
        for mode in ["stillborn", "brittle"] {
            for session in &sessions {
                session.find_match(mode).await.unwrap();
            }
            let found = await_event!(sessions[0], Event::MatchFound(found) => found);
            let refusal = async {
                let mut play = sessions[0].play(&found).await?;
                play.send(&b"anything"[..])?;
                while play.next().await?.is_some() {}
                Ok::<_, muster_client::Error>(())
            };
            assert_eq!(refusal.await.unwrap_err().reason(), Reason::NotFound, "{mode}");
            for session in &mut sessions {
                assert_eq!(
                    await_event!(*session, Event::MatchEnded(it) => it.ending()),
                    Ending::Aborted
                );
            }
        }
    });
}
