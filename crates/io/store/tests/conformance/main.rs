//! One suite that holds every store to the same behaviour.

#![cfg(test)]

/// Runs each test, which takes a [`Subject`], on all three stores.
macro_rules! on_every_store {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use crate::{Site, Subject};

            #[tokio::test]
            async fn in_memory() {
                super::$test(Subject::Memory(Box::default())).await;
            }

            #[tokio::test]
            async fn on_sqlite() {
                super::$test(Site::sqlite().subject().await).await;
            }

            #[tokio::test]
            #[ignore = "needs PostgreSQL"]
            async fn on_postgres() {
                super::$test(Site::postgres().await.subject().await).await;
            }
        }
    )*};
}

/// Runs each test, which takes a [`Site`], on SQLite and on PostgreSQL.
macro_rules! on_both_databases {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[tokio::test]
            async fn on_sqlite() {
                super::$test(crate::Site::sqlite()).await;
            }

            #[tokio::test]
            #[ignore = "needs PostgreSQL"]
            async fn on_postgres() {
                super::$test(crate::Site::postgres().await).await;
            }
        }
    )*};
}

mod accounts;
mod admin;
mod backups;
mod damage;
mod fleet;
mod ladder;
mod lobby;
mod processes;
mod records;
mod released;
mod site;
mod upgrades;

use std::sync::Arc;
use std::time::Duration;

use muster_admission::{Load, Priority};
use muster_game::{Ending, Team, Verdict};
use muster_model::*;
use muster_rating::{PoolRating, Skill};
use muster_records::*;
use muster_store::Database;
use muster_types::*;

use self::records::*;
use self::site::Site;

const ANN: PlayerId = PlayerId(7);
/// Its top bit is set, which a signed column must carry too.
const BOB: PlayerId = PlayerId(u64::MAX - 1);
const LONG: Duration = Duration::from_hours(1);

fn create_account(
    store: &mut dyn Store,
    identity: &Identity,
    account: &Account,
) -> StoreResult<Account> {
    let (identity, account) = (identity.clone(), account.clone());
    Ok(store.create_accounts(&[Candidate { identity, account, is_test: false }])?.remove(0))
}

/// A store on which each call is one transaction.
enum Subject {
    Memory(Box<MemoryStore>),
    Sql { database: Database, _site: Arc<Site> },
}

impl Subject {
    async fn run<T: Send + 'static>(
        &mut self,
        operations: impl Fn(&mut dyn Store) -> StoreResult<T> + Send + 'static,
    ) -> StoreResult<T> {
        match self {
            Self::Memory(store) => operations(store.as_mut()),
            Self::Sql { database, .. } => database.transact(operations).await,
        }
    }

    async fn ok<T: Send + 'static>(
        &mut self,
        operations: impl Fn(&mut dyn Store) -> StoreResult<T> + Send + 'static,
    ) -> T {
        self.run(operations).await.unwrap()
    }

    async fn commit(&mut self, changes: impl Into<Vec<Change>>) -> StoreResult<()> {
        let changes = changes.into();
        self.run(move |store| store.commit(Epoch(1), &changes)).await
    }

    /// Gives it two players and a leader.
    async fn populate(&mut self) {
        for player in [ANN, BOB] {
            let account = Account { player, password_hash: None };
            self.ok(move |store| create_account(store, &guest(player), &account)).await;
        }
        self.ok(|store| store.hold_lease(&claim(1, None, LONG))).await;
    }

    async fn play(&mut self, id: u64) {
        let [ann, bob] = [ticket(id + 1, ANN), ticket(id + 2, BOB)].map(Change::OpenTicket);
        self.commit([ann, bob, claiming(id), ending(id)]).await.unwrap();
    }
}
