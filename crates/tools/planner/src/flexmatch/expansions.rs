//! A rule set's expansions, which become the steps of limits.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::time::Duration;

use super::expression::select;
use super::json::Json;

pub(super) struct Expansions(Vec<Expansion>);

struct Expansion {
    /// This is `teams` or `rules`, then a name, then a property.
    target: [String; 3],
    steps: Vec<(Duration, f64)>,
    is_used: Cell<bool>,
}

impl Expansions {
    pub(super) fn read(list: &Json, teams: &[(&str, usize)]) -> Result<Self, String> {
        let mut all = Vec::new();
        for expansion in list.items() {
            let text = expansion.text("target")?;
            let named = |cause| format!("the expansion of {text:?}: {cause}");
            let parts =
                text.split_once('[').and_then(|(part, rest)| Some((part, rest.split_once("].")?)));
            let (part, (names, key)) = parts.ok_or_else(|| named("that is no target".into()))?;
            let names = match part {
                "teams" => {
                    select(names, teams).map_err(named)?.into_iter().map(|(name, _)| name).collect()
                }
                _ => Vec::from_iter(names.split(',').map(str::trim)),
            };
            let steps = expansion.get("steps").items().iter().map(step);
            let mut steps = steps.collect::<Result<Vec<_>, _>>().map_err(named)?;
            steps.sort_by_key(|&(wait, _)| wait);
            all.extend(names.into_iter().map(|name| Expansion {
                target: [part, name, key].map(String::from),
                steps: steps.clone(),
                is_used: Cell::new(false),
            }));
        }
        Ok(Self(all))
    }

    /// Gives a property of a team or a rule as a limit in TOML, if it ever has a value.
    pub(super) fn limit(&self, part: &str, of: &Json, key: &str) -> Result<Option<String>, String> {
        let target = [part, of.text("name")?, key];
        let mut steps = BTreeMap::from_iter(of.number(key)?.map(|value| (Duration::ZERO, value)));
        for expansion in self.0.iter().filter(|own| own.target == target) {
            expansion.is_used.set(true);
            // A later expansion of the same target wins from its first step on.
            steps.retain(|wait, _| expansion.steps.first().is_none_or(|(first, _)| wait < first));
            steps.extend(expansion.steps.iter().copied());
        }
        let step = |(wait, value): (&Duration, &f64)| match wait.subsec_millis() {
            0 => format!("{}s = {}", wait.as_secs(), number(*value)),
            _ => format!("{}ms = {}", wait.as_millis(), number(*value)),
        };
        Ok(match steps.get(&Duration::ZERO) {
            _ if steps.is_empty() => None,
            Some(&value) if steps.len() == 1 => Some(number(value)),
            _ => Some(format!("{{ {} }}", Vec::from_iter(steps.iter().map(step)).join(", "))),
        })
    }

    pub(super) fn check_all_used(&self) -> Result<(), String> {
        self.0.iter().find(|own| !own.is_used.get()).map_or(Ok(()), |unused| {
            let [part, name, key] = &unused.target;
            Err(format!(
                "the expansion of {:?}: there is no such limit",
                format!("{part}[{name}].{key}")
            ))
        })
    }
}

fn step(step: &Json) -> Result<(Duration, f64), String> {
    let wait =
        step.number("waitTimeSeconds")?.and_then(|own| Duration::try_from_secs_f64(own).ok());
    wait.zip(step.number("value")?)
        .ok_or_else(|| "a step needs a wait of 0 or more, and a value".into())
}

/// Writes a whole number without a point, where TOML's integers can hold it.
pub(super) fn number(value: f64) -> String {
    if value.abs() < 1e15 { value.to_string() } else { format!("{value:e}") }
}
