//! A studio's own game, in a game server that is built from the library.

use muster_client::v1::{Ending, Reason};
use muster_client::{Credentials, Event, Gateway};
use muster_game::{BadSnapshot, Game, Registry, Rejected, Seat, Team, Verdict};
use muster_runtime::Tasks;
use muster_runtime::config::{Flags, Url};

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

const CONFIG: &str = "
    gateway = { listen = '127.0.0.1:0', cluster_listen = '127.0.0.1:0', admin_listen = '127.0.0.1:0' }
    game_server = { listen = '127.0.0.1:0', cluster_listen = '127.0.0.1:0' }
    matchmaker.cluster_listen = '127.0.0.1:0'
    modes.arena-5v5.enabled = false
    modes.arena-1v1.enabled = false
    modes.brittle = { game = 'brittle', loading_limit = '0s', matching.team_size = 1 }
    modes.stillborn = { game = 'stillborn', matching.team_size = 1 }
";

#[test]
fn a_game_that_panics_costs_its_match_and_nothing_else() {
    lightly(async {
        let (folder, mut tasks) = (Folder::new(), Tasks::default());
        let file = folder.join("muster.toml");
        std::fs::write(&file, CONFIG).unwrap();
        let flags =
            Flags { config: Some(file), data_dir: Some(folder.join("data")), set: Vec::new() };
        let mut config = flags.load([]).unwrap();
        let urls = muster_region_gateway::start(&config, &mut tasks).await.unwrap();
        muster_matchmaker::start(&config, &mut tasks).await.unwrap();
        config.game_server.gateways = vec![Url(urls.cluster)];
        let games = Registry::default()
            .with("brittle", |_| Box::new(Brittle))
            .with("stillborn", |_| panic!("a fault in the game's setup"));
        muster_game_server::start(&config, games, &mut tasks).await.unwrap().wait().await;

        let (gateway, mut sessions) = (Gateway::new(urls.players.as_str()).unwrap(), Vec::new());
        for secret in ["the first player's device", "the second player's device"] {
            let account = gateway.login(Credentials::guest(secret)).await.unwrap();
            let mut session = account.connect(Default::default()).await.unwrap();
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
