//! Several processes share a database, and they or the database fail.

use std::sync::mpsc;

use futures_util::future::join_all;
use muster_config::Config;
use muster_store::Location;

use super::*;

on_both_databases!(
    processes_that_start_together_agree_on_one_winner,
    a_failure_costs_its_batch_nothing,
);

async fn processes_that_start_together_agree_on_one_winner(site: Arc<Site>) {
    let processes = join_all((0..6).map(|_| site.open())).await;
    for round in 0..10 {
        let race = async |(number, database): (u64, &Database)| {
            let ours = Account { player: PlayerId(round * 10 + number), password_hash: None };
            let identity = guest(PlayerId(round));
            let account = database.transact(move |store| create_account(store, &identity, &ours));
            let player = account.await.unwrap().player;
            let session = SessionId { player, generation: Generation(1) };
            let won = [
                database
                    .transact(move |it| it.advance_session(session, &peer("a").name, None))
                    .await,
                database.transact(move |it| it.replace_setting(Setting::Rules, round, "")).await,
                (database.transact(move |it| it.hold_lease(&claim(number, None, LONG))).await)
                    .map(|epoch| epoch.is_some()),
            ];
            (player, won.map(Result::unwrap))
        };
        let outcomes = join_all((1..).zip(&processes).map(race)).await;
        assert!(outcomes.iter().all(|(player, _)| *player == outcomes[0].0));
        let winners = [0, 1, 2].map(|race| outcomes.iter().filter(|(_, won)| won[race]).count());
        assert_eq!(winners, [1, 1, 1]);
        processes[0].transact(|store| store.forget_processes()).await.unwrap();
    }
    assert_eq!(processes[0].transact(|store| store.totals()).await.unwrap().players, 10);
}

async fn a_failure_costs_its_batch_nothing(site: Arc<Site>) {
    let database = Database::open_unordered(&site.config).await.unwrap();
    let transactions = (0..100).map(|number| {
        database.transact(move |store| {
            let player = PlayerId(number);
            create_account(store, &guest(player), &Account { player, password_hash: None })?;
            if number % 10 == 0 { store.commit(Epoch(9), &[]) } else { Ok(()) }
        })
    });
    assert_eq!(join_all(transactions).await.iter().filter(|it| it.is_ok()).count(), 90);
    assert_eq!(site.open().await.transact(|store| store.totals()).await.unwrap().players, 90);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_leader_paused_inside_its_commit_is_replaced_and_fenced() {
    let site = Site::postgres().await;
    let (leader, standby) = (site.open().await, site.open().await);
    leader.transact(|store| store.hold_lease(&claim(1, None, Duration::ZERO))).await.unwrap();
    let (paused, mut inside) = tokio::sync::mpsc::unbounded_channel();
    let (resume, resumed) = mpsc::channel::<()>();
    let commit = leader.transact(move |store| {
        store.commit(Epoch(1), &[Change::OpenTicket(ticket(11, ANN))])?;
        _ = paused.send(());
        _ = resumed.recv();
        Ok(())
    });
    let take_over = async {
        inside.recv().await;
        let epoch = standby.transact(|store| store.hold_lease(&claim(2, None, LONG))).await;
        drop(resume);
        epoch
    };
    assert_eq!(tokio::join!(commit, take_over), (Err(StoreError::Fenced), Ok(Some(Epoch(2)))));
    assert_eq!(standby.transact(|store| store.lobby()).await, Ok(Lobby::default()));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_holder_of_the_lease_that_no_timeout_ends_is_evicted() {
    let site = Site::postgres().await;
    let standby = site.open().await;
    // Without the idle timeout it stands for a process that was paused in the middle of a message.
    let stuck = site::connect(site.config.store.url.as_ref().unwrap().reveal()).await;
    stuck
        .batch_execute("SET application_name = muster; BEGIN; UPDATE lease SET epoch = 7")
        .await
        .unwrap();
    let epoch = standby.transact(|store| store.hold_lease(&claim(2, None, LONG))).await;
    assert_eq!(epoch, Ok(Some(Epoch(1))));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_connection_that_the_server_ended_is_replaced_unnoticed() {
    let site = Site::postgres().await;
    let mut subject = site.clone().subject().await;
    subject.populate().await;
    site.execute(
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
         WHERE datname = current_database() AND application_name = 'muster'",
    )
    .await;
    subject.play(10).await;
}

#[test]
fn no_message_about_a_url_shows_its_password() {
    for url in [
        "postgres://ann:hunter2@db/muster",
        "postgres://ann:hunter2@db:port/muster",
        "postgres://ann:hunter2@db/muster?sslmode=perhaps",
        "postgres://ann:x@hunter2@db/muster",
        "mysql://ann:hunter2@db/muster",
    ] {
        let mut config = Config::default();
        config.store.url = Some(url.to_owned().into());
        let told = Location::of(&config).map_or_else(|it| it.to_string(), |it| it.to_string());
        assert!(told == "postgres://db:5432/muster" || told.starts_with("store.url: "), "{told}");
        assert!(!format!("{told} {config:?}").contains("hunter2"), "{told}");
    }
}
