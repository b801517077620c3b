//! The stores that the releases wrote, which every later one must read whole.

mod additions;
mod contents;
mod dump;

use muster_config::{Flags, rules_in};
use muster_store::LiveConfig;

use self::contents::{everything, fill};
use super::*;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Release {
    First,
    Second,
}

impl Release {
    fn version(self) -> &'static str {
        match self {
            Self::First => "0.1.0",
            Self::Second => "0.2.0",
        }
    }

    fn file(self, name: &str) -> String {
        format!("{}/../../../released/{}/{name}", env!("CARGO_MANIFEST_DIR"), self.version())
    }
}

on_both_databases!(
    the_first_released_store_is_read_whole_and_goes_on,
    the_second_released_store_is_read_whole_and_goes_on,
    the_first_stores_accounts_are_found_by_name_and_its_rules_have_a_history
);

async fn the_first_released_store_is_read_whole_and_goes_on(site: Arc<Site>) {
    read_whole_and_go_on(site, Release::First).await;
}

async fn the_second_released_store_is_read_whole_and_goes_on(site: Arc<Site>) {
    read_whole_and_go_on(site, Release::Second).await;
}

async fn read_whole_and_go_on(site: Arc<Site>, release: Release) {
    let kind = if site.config.store.url.is_some() { "postgres" } else { "sqlite" };
    let (script, config) = (release.file(&format!("{kind}.sql")), release.file("muster.toml"));
    if std::env::var_os("WRITE_RELEASED").is_some()
        && release.version() == env!("CARGO_PKG_VERSION")
    {
        let rules = rules_in(config.as_ref()).unwrap();
        std::fs::write(&script, written(&site, release, rules).await).unwrap();
    } else {
        site.execute(&std::fs::read_to_string(script).unwrap()).await;
    }

    let config = Flags { config: Some(config.into()), ..Flags::default() }.load([]).unwrap();
    let live = LiveConfig::read(&site.config, &site.open().await).await.unwrap();
    assert_eq!(live.current().rules_unlike(&config), [""; 0]);

    let (mut stored, mut model) = (site.subject().await, Subject::Memory(Box::default()));
    model.ok(move |store| fill(store, release)).await;
    let read_all = move |store: &mut dyn Store| everything(store, release);
    for (read, written) in stored.ok(read_all).await.iter().zip(&model.ok(read_all).await) {
        assert_eq!(read, written);
    }
    let search = [Change::OpenTicket(ticket(99, ANN))];
    assert_eq!(stored.commit(search.clone()).await, Err(StoreError::Engaged(ANN)));
    stored.commit([ending(contents::RUNNING)]).await.unwrap();
    stored.commit(search).await.unwrap();
}

async fn the_first_stores_accounts_are_found_by_name_and_its_rules_have_a_history(site: Arc<Site>) {
    let (kind, name) = match site.config.store.url {
        Some(_) => ("postgres", "convert_to('password:zo\u{eb}lla \u{9f8d}x', 'UTF8')"),
        None => ("sqlite", "CAST('password:zo\u{eb}lla \u{9f8d}x' AS BLOB)"),
    };
    site.execute(&std::fs::read_to_string(Release::First.file(&format!("{kind}.sql"))).unwrap())
        .await;
    site.execute(&format!("INSERT INTO players (id, created_at) VALUES (77, 0); INSERT INTO identities VALUES ({name}, 77, NULL)")).await;
    let mut stored = site.subject().await;
    let finds = |store: &mut dyn Store| {
        Ok(store.players_named("", 999)?.into_iter().filter(|own| own.0 == 77).count())
    };
    assert_eq!(stored.ok(finds).await, names::suffixes("zo\u{eb}lla \u{9f8d}x").count());
    assert_eq!(stored.ok(|store| store.players_named("\u{eb}ll", 9)).await, [PlayerId(77)]);
    stored.ok(|store| store.delete_accounts(&[PlayerId(77)])).await;
    assert_eq!(stored.ok(finds).await, 0);

    let (present, history) = stored
        .ok(|store| Ok((store.setting(Setting::Rules)?, store.rules_versions(u64::MAX, 9)?)))
        .await;
    assert_eq!(
        history,
        [RulesVersion {
            version: 1,
            applied_at: None,
            staff: String::new(),
            content: present.content
        }]
    );
}

/// Fills the store, and gives it as SQL.
async fn written(site: &Arc<Site>, release: Release, rules: String) -> String {
    let mut subject = site.clone().subject().await;
    subject.ok(move |store| fill(store, release)).await;
    subject.ok(move |store| store.replace_setting(Setting::Rules, 0, &rules)).await;
    match &site.config.store.url {
        Some(url) => dump::postgres(url.reveal()),
        None => dump::sqlite(&site.config.store_file()).unwrap(),
    }
}
