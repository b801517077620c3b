//! The calls that read and change the rules. Every version that was applied is kept.

use std::collections::BTreeSet;

use muster_config::Config;
use muster_gateway_core::Controls;
use muster_messages::admin::v1 as pb;
use muster_model::Refusal;
use muster_model::wire::invalid;
use muster_records::{RulesVersion, Setting, Store, StoreResult};
use similar::TextDiff;

use super::calls::By;
use super::{next_page_token, page_token};
use crate::Node;

const MAX_RULES_BYTES: usize = 256 << 10;
const PAGE: usize = 100;

pub(super) async fn read(
    node: &Node,
    request: pb::GetRulesRequest,
) -> Result<pb::GetRulesResponse, Refusal> {
    let read = move |store: &mut dyn Store| {
        let newest = store.setting(Setting::Rules)?;
        let content = match request.version {
            None => Some(newest.content),
            Some(0) => Some(String::new()),
            Some(version) => {
                let found = store.rules_versions(version, 1)?.pop();
                found.filter(|own| own.version == version).map(|own| own.content)
            }
        };
        Ok((newest.version, content))
    };
    let (newest_version, content) = node.read(read).await?;
    let content = content.ok_or_else(|| Refusal::no_such("version of the rules"))?;
    let from_configuration = content.is_empty();
    let rules = if from_configuration {
        node.shared.config.lock().await.own().written_rules.to_string()
    } else {
        content
    };
    Ok(pb::GetRulesResponse { newest_version, rules, from_configuration })
}

pub(super) async fn list(
    node: &Node,
    request: pb::ListRulesRequest,
) -> Result<pb::ListRulesResponse, Refusal> {
    let newest = page_token(&request.page_token)?.unwrap_or(u64::MAX);
    let versions = node.read(move |store| store.rules_versions(newest, PAGE)).await?;
    let next_page_token = next_page_token(&versions, PAGE, |last| last.version - 1);
    let to_wire = |RulesVersion { version, applied_at, staff, content }| pb::RulesVersion {
        version,
        applied_at_ms: applied_at.map(|time| time.0),
        staff,
        reset: content.is_empty(),
    };
    Ok(pb::ListRulesResponse {
        versions: versions.into_iter().map(to_wire).collect(),
        next_page_token,
    })
}

/// Drops the applied rules and the capacities that were set, for a caller who starts every process.
pub fn forget_overrides(store: &mut dyn Store) -> StoreResult<()> {
    let rules = store.setting(Setting::Rules)?;
    if !rules.content.is_empty() {
        replace(store, rules.version, "", "muster up")?;
    }
    let (version, controls) = Setting::Controls.read(store)?;
    let controls = Controls { capacities: Default::default(), ..controls };
    Setting::Controls.replace(store, version, &controls).map(drop)
}

/// Stores the next version, if the present one is `seen`.
fn replace(store: &mut dyn Store, seen: u64, content: &str, staff: &str) -> StoreResult<bool> {
    if !store.replace_setting(Setting::Rules, seen, content)? {
        return Ok(false);
    }
    let (applied_at, staff, content) = (Some(store.now()), staff.into(), content.into());
    store.add_rules_version(&RulesVersion { version: seen + 1, applied_at, staff, content })?;
    Ok(true)
}

pub(super) async fn apply(
    node: &Node,
    By(operator, request): By<pb::ApplyRulesRequest>,
) -> Result<pb::ApplyRulesResponse, Refusal> {
    // The version is read before the rules that are compared, so that any later change is noticed.
    let seen = node.shared.transact(|store| store.setting(Setting::Rules)).await?.version;
    if request.expected_version.is_some_and(|expected| expected != seen) {
        return Err(invalid(
            "expected_version",
            format_args!("version {seen} has been applied meanwhile"),
        ));
    }
    node.shared.refresh().await?;
    let live = node.shared.config.lock().await;
    let new = match &request.rules {
        Some(rules) => check(live.own(), rules).map_err(|cause| invalid("rules", cause))?,
        None => live.own().clone(),
    };
    let [before, after] = [live.current(), &new].map(|config| config.written_rules.to_string());
    let effects = pb::ApplyRulesResponse {
        version: 0,
        changed: new.rules_unlike(live.current()),
        added: modes_only_in(&new, live.current()),
        removed: modes_only_in(live.current(), &new),
        difference: TextDiff::from_lines(&before, &after)
            .unified_diff()
            .context_radius(5)
            .to_string(),
    };
    drop(live);
    if request.dry_run {
        return Ok(effects);
    }
    if !effects.removed.is_empty() && !request.remove_modes {
        let removed = effects.removed.join(", ");
        return Err(Refusal::Invalid(format!(
            "nothing is applied, since that would remove {removed}; \
             keep each in the rules, or give --remove-modes (`remove_modes` in the API)"
        )));
    }
    // The newline distinguishes rules that are all defaults from no rules.
    let content = request.rules.map(|rules| rules.trim_end().to_owned() + "\n").unwrap_or_default();
    if !node.shared.transact(move |store| replace(store, seen, &content, &operator.name)).await? {
        return Err(Refusal::unavailable("other rules were applied at this moment"));
    }
    node.shared.refresh().await?;
    Ok(pb::ApplyRulesResponse { version: seen + 1, ..effects })
}

fn modes_only_in(config: &Config, other: &Config) -> Vec<String> {
    let names = config.modes.keys().filter(|&name| !other.modes.contains_key(name));
    names.map(|name| format!("modes.{name}")).collect()
}

fn check(own: &Config, rules: &str) -> Result<Config, String> {
    if rules.len() > MAX_RULES_BYTES {
        return Err(format!("at most {MAX_RULES_BYTES} bytes"));
    }
    let new = own.with_rules(rules)?;
    // A game server checks at its start that it has its modes' games. It may lack any other game.
    let games: BTreeSet<_> =
        own.modes.values().filter(|mode| mode.is_hosted()).map(|mode| &mode.game).collect();
    if let Some((name, mode)) =
        new.modes.iter().find(|(_, mode)| mode.is_hosted() && !games.contains(&mode.game))
    {
        let game = &mode.game;
        return Err(format!(
            "modes.{name}.game: no mode that the cluster started with plays `{game}`"
        ));
    }
    Ok(new)
}
