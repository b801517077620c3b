//! The real programs on PostgreSQL.

mod failover;
pub(crate) mod server;
mod tls;

use muster_client::Gateway;
use tokio_postgres::NoTls;

use self::server::Server;
use crate::accounts::duel;
use crate::commands::assert_fails;
use crate::harness::{Folder, lightly};

#[test]
#[ignore = "needs PostgreSQL"]
fn a_rating_outlasts_lost_connections_and_a_new_data_folder() {
    lightly(async {
        let server = std::env::var("TEST_POSTGRES_URL").expect("TEST_POSTGRES_URL names a server");
        let (admin, socket) = tokio_postgres::connect(&server, NoTls).await.unwrap();
        tokio::spawn(socket);
        let name = format!("muster_{}", muster_process::incarnation().unwrap());
        admin.batch_execute(&format!("CREATE DATABASE {name}")).await.unwrap();
        let separator = if server.contains('?') { '&' } else { '?' };
        let config = format!("store.url = '{server}{separator}dbname={name}&sslmode=disable'");

        let (first, second) = (Folder::new(), Folder::new());
        let mut up = first.up("--servers 2 --match-length 1s", &config);
        let token = up.guest("ann").await.token();
        let cut = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1";
        assert!(!admin.query(cut, &[&name]).await.unwrap().is_empty());
        duel(&up, "ann", "bob").await;
        assert!(up.process.terminate().success());
        assert!(!first.join("muster-data/muster.db").exists());

        let up = second.up("--servers 1", &config);
        let ann = Gateway::new(&up.gateway).unwrap().resume(&token).await.unwrap();
        assert_eq!(ann.profile().await.unwrap().ratings["default"].matches, 1);
        admin.batch_execute(&format!("DROP DATABASE {name} WITH (FORCE)")).await.unwrap();
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn another_programs_database_is_refused_and_a_schema_of_its_own_is_used() {
    lightly(async {
        let server = Server::new();
        server.start("");
        let folder = Folder::new();
        let url = format!("postgres://muster@127.0.0.1:{}/postgres", server.port);
        let tables = "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'";
        for (count, table) in [("1", "invoices"), ("2", "players"), ("3", "migrations")] {
            server.sql(&format!("CREATE TABLE {table} (version bigint)"));
            let refusal = folder.muster(&format!("up --port 0 --set store.url={url}"));
            assert_fails(refusal, 1, "/postgres: it is another program's database");
            assert_eq!(server.sql(tables), count);
        }
        server.sql(
            "CREATE SCHEMA muster; CREATE TABLE muster.of_an_extension ();
             ALTER EXTENSION plpgsql ADD TABLE muster.of_an_extension",
        );
        folder.up("--servers 1", &format!("store.url = '{url}'")).guest("ann").await;
        assert_eq!(server.sql("SELECT count(*) FROM muster.players"), "1");
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_changed_password_is_followed_and_commits_reach_the_disk() {
    lightly(async {
        let server = Server::new();
        server.write("pg_hba.conf", "local all all trust\nhost all all 127.0.0.1/32 scram-sha-256");
        server.start("synchronous_commit = off");
        let folder = Folder::new();
        let set_password = |password: &str| {
            server.sql(&format!("ALTER ROLE muster PASSWORD '{password}'"));
            std::fs::write(folder.join("password"), format!("{password}\r\n")).unwrap();
        };
        set_password("first");
        let url = format!("postgres://muster@127.0.0.1:{}/postgres", server.port);
        let config = format!("store = {{ url = '{url}', password_file = 'password' }}");
        let up = folder.up("--servers 1", &config);
        set_password("second");
        server.sql(
            "ALTER TABLE players ADD durability text DEFAULT current_setting('synchronous_commit');
             SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'muster'",
        );
        up.guest("ann").await;
        assert_eq!(server.sql("SELECT durability FROM players"), "on");
    });
}
