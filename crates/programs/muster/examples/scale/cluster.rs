//! A running `muster up`, with a client of each of its listeners.

use std::process::Stdio;
use std::time::Duration;

use muster_client::{Credentials, Gateway};
use muster_config::Config;
use muster_grpc::Client;
use muster_messages::backend::v1 as pb;
use muster_messages::backend::v1::ticket::Stage;
use muster_model::Address;
use muster_secrets::Secret;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use crate::population::{Draw, Player};
use crate::{Outcome, timed};

const MATCHES_AT_ONCE: u64 = 250;
/// Longer than a lease, which a killed leader does not give up.
const LEASE_END: Duration = Duration::from_secs(6);

pub(crate) struct Cluster {
    process: Child,
    pub(crate) gateway: Gateway,
    pub(crate) client: muster_client::Account,
    pub(crate) backend: Client,
    pub(crate) admin: Client,
}

impl Cluster {
    pub(crate) async fn start(config: &Config, flags: &[String]) -> Outcome<Self> {
        let mut process = Command::new(std::env::current_exe()?.with_file_name("../muster"))
            .args(["up", "--port", "0", "--set", "limits.calls_per_second=100000"])
            .args(["--set", "log.level=warn"])
            .args(flags)
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        let mut ready = String::new();
        BufReader::new(process.stdout.as_mut().ok_or("no output")?).read_line(&mut ready).await?;
        let url = ready.split(['=', ' ']).nth(2).ok_or("`muster up` did not start")?;
        let gateway = Gateway::new(url)?.for_testing();
        let client = gateway.login(Credentials::guest(Player(1).device_secret())).await?;

        let connect = |listener: &str| -> Outcome<Client> {
            let url = std::fs::read_to_string(config.data_dir.join(format!("{listener}.url")))?;
            let token = Secret::read(&config.data_dir.join(format!("{listener}.token")))?;
            let channel = muster_net::connect(&Address::new(url.trim()))?;
            Ok(Client::new(channel).presenting(token.presenter()))
        };
        let (backend, admin) = (connect("backend")?, connect("admin")?);
        Ok(Self { process, gateway, client, backend, admin })
    }

    pub(crate) async fn stop(mut self) -> Outcome<()> {
        self.process.kill().await?;
        tokio::time::sleep(LEASE_END).await;
        Ok(())
    }

    /// Plays about this many matches, as quickly as the cluster takes them.
    pub(crate) async fn add_results(&self, count: u64, draw: &mut Draw) -> Outcome<()> {
        for _ in 0..count.div_ceil(MATCHES_AT_ONCE) {
            let players = draw.several(2 * MATCHES_AT_ONCE as usize);
            futures_util::future::try_join_all(players.chunks(2).map(|two| self.play(two))).await?;
        }
        Ok(())
    }

    /// Makes a rated match of two, and gives its id with the time that its result took to be stored.
    pub(crate) async fn play(&self, players: &[Player]) -> Outcome<(String, Duration)> {
        let team = |player: &Player| pb::GivenTeam {
            studio_ticket_id: rand::random::<u64>().to_string(),
            players: vec![pb::Entrant { player: Some(player.reference()), ..Default::default() }],
            bots: 0,
        };
        let request = pb::CreateMatchRequest {
            mode: "dedicated-1v1".into(),
            teams: players.iter().map(team).collect(),
            rated: true,
            ..Default::default()
        };
        let created = self.backend.call(request).await?.tickets.pop();
        let Some(Stage::Assigned(pb::Match { id: match_id, .. })) =
            created.and_then(|ticket| ticket.stage)
        else {
            return Err("the match was not made".into());
        };
        let report = pb::ReportResultRequest {
            match_id: match_id.clone(),
            ranks: vec![1, 2],
            ..Default::default()
        };
        Ok((match_id, timed(async { Ok(self.backend.call(report).await.map(drop)?) }).await?))
    }
}
