//! Turns a rule set of Amazon GameLift FlexMatch into a mode.

mod expansions;
mod expression;
mod json;
mod rule;

use std::collections::BTreeMap;
use std::fmt::Write;

use muster_matching::Rules;
use muster_types::ModeName;

use self::expansions::{Expansions, number};
use self::json::Json;
use self::rule::{Entries, Translator};

/// FlexMatch takes no larger ticket.
const LARGEST_PARTY: usize = 10;

pub struct Imported {
    pub toml: String,
    /// Each tells of something that could change no match's legality, and is left out.
    pub notes: Vec<String>,
}

/// An error names the rule that cannot be expressed.
pub fn import(text: &str, mode: &ModeName) -> Result<Imported, String> {
    let set: Json = json5::from_str(text).map_err(|error| format!("this is no JSON: {error}"))?;
    let quantity = |team: &Json| Ok::<_, String>(team.number("quantity")?.unwrap_or(1.0) as usize);
    let teams =
        set.get("teams").items().iter().map(|team| Ok((team.text("name")?, quantity(team)?)));
    let teams =
        teams.collect::<Result<Vec<_>, String>>().map_err(|cause| format!("a team: {cause}"))?;
    if teams.is_empty() {
        return Err("a rule set needs `teams`".into());
    }
    let expansions = Expansions::read(set.get("expansions"), &teams)?;
    let mut matching = settings(&set, &expansions)?;
    let mut rules = translate(&set, &teams, &expansions)?;
    rules.extend(batch_order(&set));
    expansions.check_all_used()?;

    let read = |matching: &Entries| {
        let text = table("", matching)
            + &rules.iter().map(|own| table("[[rules]]", own)).collect::<String>();
        let rules: Rules = toml::from_str(&text).map_err(|error| error.message().to_owned())?;
        rules.validate().map(|()| rules).map_err(|error| error.to_string())
    };
    if read(&matching)?.largest_party() > LARGEST_PARTY {
        matching.insert(1, ("max_party", LARGEST_PARTY.to_string()));
    }
    let (own, path) = (mode_keys(&set)?, format!("modes.{}", toml_key(mode.as_str())));
    let mut notes = Vec::new();
    ["name", "ruleLanguageVersion"].iter().for_each(|key| _ = set.get(key));
    set.unread("the rule set", &mut notes);

    let mut toml = String::from(
        "# For matches on your own servers, add `dedicated.lease = \"1m\"` to the mode.\n",
    );
    notes.iter().for_each(|note| {
        _ = writeln!(toml, "# Note: {}", note.escape_debug().to_string().replace("\\\"", "\""))
    });
    toml += &(table(&format!("[{path}]"), &own) + &table(&format!("[{path}.matching]"), &matching));
    toml.extend(rules.iter().map(|rule| table(&format!("[[{path}.matching.rules]]"), rule)));
    Ok(Imported { toml, notes })
}

fn mode_keys(set: &Json) -> Result<Entries, String> {
    let (is_asked, seconds) =
        (set.get("acceptanceRequired"), set.number("acceptanceTimeoutSeconds")?);
    let timeout = matches!(is_asked, Json::Bool(true))
        .then(|| format!("{}s", seconds.unwrap_or(60.0).ceil()));
    let ready_check = timeout.map(|timeout| ("ready_check_timeout", quoted(&timeout)));
    Ok([("game", quoted("passthrough"))].into_iter().chain(ready_check).collect())
}

fn settings(set: &Json, expansions: &Expansions) -> Result<Entries, String> {
    let team = |team: &Json| {
        let size =
            |key| expansions.limit("teams", team, key)?.ok_or(format!("a team needs `{key}`"));
        let count = team.number("quantity")?.filter(|&count| count != 1.0);
        let count = count.map(|count| format!(", count = {count}")).unwrap_or_default();
        let (name, min, max) =
            (quoted(team.text("name")?), size("minPlayers")?, size("maxPlayers")?);
        Ok(format!("{{ name = {name}{count}, min = {min}, max = {max} }}"))
    };
    let lines = |key, item: &dyn Fn(&Json) -> Result<String, String>| {
        let lines = set.get(key).items().iter().map(|own| Ok(format!("  {},\n", item(own)?)));
        lines.collect::<Result<String, String>>().map(|lines| format!("[\n{lines}]"))
    };
    let algorithm = set.get("algorithm");
    let is_oldest = algorithm.get("expansionAgeSelection").as_text() == Some("oldest");
    let mut entries = vec![
        ("teams", lines("teams", &team)?),
        ("rated", "false".into()),
        ("patience", quoted("2s")),
        // A rule set says itself how far its players may go.
        ("extra_round_trip", r#"{ limit = "1m", max = "1m" }"#.into()),
        ("relax_by", quoted(if is_oldest { "oldest" } else { "newest" })),
    ];
    algorithm.get("strategy");
    entries
        .extend(algorithm.get("balancedAttribute").as_text().map(|name| ("balance", quoted(name))));
    if !set.get("playerAttributes").items().is_empty() {
        entries.push(("attributes", lines("playerAttributes", &attribute)?));
    }
    Ok(entries)
}

fn attribute(own: &Json) -> Result<String, String> {
    let (name, default) = (own.text("name")?, own.get("default"));
    let entry = |(key, value, _): &(String, Json, _)| {
        Some(format!("{} = {}", toml_key(key), number(value.as_number()?)))
    };
    let (kind, value) = match (own.text("type")?, default) {
        ("number", _) => ("number", default.as_number().map(number)),
        ("string", _) => ("text", default.as_text().map(quoted)),
        ("string_list", _) => (
            "list",
            default
                .items()
                .iter()
                .map(Json::as_text)
                .collect::<Option<Vec<_>>>()
                .map(|own| list(&own)),
        ),
        ("string_number_map", Json::Object(map)) => (
            "map",
            map.iter()
                .map(entry)
                .collect::<Option<Vec<_>>>()
                .map(|own| format!("{{ {} }}", own.join(", "))),
        ),
        ("string_number_map", _) => ("map", None),
        (other, _) => return Err(format!("the attribute {name:?}: there is no type {other:?}")),
    };
    let default = match value {
        _ if default.is_null() => String::new(),
        Some(value) => format!(", default = {value}"),
        None => return Err(format!("the attribute {name:?}: its default is no {kind}")),
    };
    Ok(format!("{{ name = {}, type = \"{kind}\"{default} }}", quoted(name)))
}

fn translate(
    set: &Json,
    teams: &[(&str, usize)],
    expansions: &Expansions,
) -> Result<Vec<Entries>, String> {
    let attributes = set.get("playerAttributes").items();
    // Each rule so far stands for these groups of ours, of which one must hold.
    let (mut meanings, mut rules) =
        (BTreeMap::<&str, Vec<Vec<String>>>::new(), Vec::<Entries>::new());
    for rule in set.get("rules").items() {
        let name = rule.text("name").map_err(|cause| format!("a rule: {cause}"))?;
        let named = |cause| format!("the rule {name:?}: {cause}");
        let translator = Translator { rule, teams, attributes, expansions };
        let meaning = if rule.get("type").as_text() == Some("compound") {
            let groups = resolve(&translator.groups().map_err(named)?, &meanings).map_err(named)?;
            // A compound rule that this one names counts only through it.
            let operands = translator.groups()?.concat();
            rules.retain(|own| {
                own[1].1 != quoted("either")
                    || !operands.iter().any(|name| quoted(name) == own[0].1)
            });
            let lines: String =
                groups.iter().map(|group| format!("  {},\n", list(group))).collect();
            rules.push(vec![
                ("name", quoted(name)),
                ("type", quoted("either")),
                ("groups", format!("[\n{lines}]")),
            ]);
            groups
        } else {
            let parts = translator.translate().map_err(named)?;
            let part_name =
                |part| if parts.len() == 1 { name.into() } else { format!("{name} ({part})") };
            let names = Vec::from_iter((1..=parts.len()).map(part_name));
            rules.extend(
                names
                    .iter()
                    .zip(parts)
                    .map(|(name, part)| [vec![("name", quoted(name))], part].concat()),
            );
            vec![names]
        };
        if meanings.insert(name, meaning).is_some() {
            return Err(named("two rules have this name".into()));
        }
    }
    Ok(rules)
}

/// Puts the meaning of each earlier rule in place of its name.
fn resolve(
    groups: &[Vec<String>],
    meanings: &BTreeMap<&str, Vec<Vec<String>>>,
) -> Result<Vec<Vec<String>>, String> {
    let and = |so_far: Vec<Vec<String>>, name: &String| {
        let meaning = meanings.get(name.as_str()).ok_or(format!("{name:?} is no earlier rule"))?;
        let both = so_far
            .iter()
            .flat_map(|one| meaning.iter().map(move |other| [&one[..], other].concat()));
        if so_far.len() * meaning.len() > 1000 {
            Err("it has too many alternatives".to_owned())
        } else {
            Ok(both.collect())
        }
    };
    let resolved = groups.iter().map(|group| group.iter().try_fold(vec![Vec::new()], and));
    Ok(resolved.collect::<Result<Vec<_>, _>>()?.concat())
}

/// FlexMatch sorts tickets into batches, so that those with near numbers meet.
fn batch_order(set: &Json) -> Vec<Entries> {
    let algorithm = set.get("algorithm");
    // Tickets with near numbers are tried first in any case, and the best region is chosen.
    algorithm.get("batchingPreference");
    let is_number = |name: &&str| {
        let mut all = set.get("playerAttributes").items().iter();
        all.any(|own| {
            own.get("name").as_text() == Some(name) && own.get("type").as_text() == Some("number")
        })
    };
    let names = algorithm.get("sortByAttributes").items().iter().filter_map(Json::as_text);
    let prefer = |name| {
        let keys = [
            ("name", &*format!("sorted by {name}")),
            ("type", "prefer"),
            ("attribute", name),
            ("first", "nearest"),
        ];
        keys.map(|(key, value)| (key, quoted(value))).into()
    };
    names.filter(is_number).map(prefer).collect()
}

fn table(header: &str, entries: &Entries) -> String {
    entries
        .iter()
        .fold(format!("\n{header}\n"), |text, (key, value)| text + key + " = " + value + "\n")
}

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

fn toml_key(key: &str) -> String {
    let is_bare =
        !key.is_empty() && key.chars().all(|own| own.is_ascii_alphanumeric() || "-_".contains(own));
    if is_bare { key.into() } else { serde_json::Value::from(key).to_string() }
}

fn list(items: &[impl AsRef<str>]) -> String {
    format!("[{}]", Vec::from_iter(items.iter().map(|item| quoted(item.as_ref()))).join(", "))
}
