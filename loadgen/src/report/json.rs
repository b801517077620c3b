use serde_json::{Value, json};

use super::Report;
use crate::measure::{Count, Figures, Measure};

/// Every later `merge` must read what a release wrote, so a new field under `raw` needs a default.
/// Raise this only for a change that an earlier `merge` would misread.
pub(super) const RAW_FORMAT: u32 = 1;

impl Report {
    /// Returns every figure, and all that [`Report::merge`] needs.
    pub(super) fn json(&self) -> Value {
        let mut json = json!({ "raw": self });
        json["raw"]["format"] = json!(RAW_FORMAT);
        describe(&self.total(), &mut json);
        json["matches"] = json!(self.match_log.counts());
        json["desyncs"] = json!(self.match_log.desyncs);
        json["generator"]["limited"] = json!(self.runs.iter().any(|run| !run.limits.is_empty()));
        json["generator"]["interrupted"] = json!(self.runs.iter().any(|run| run.interrupted));
        for (name, groups) in self.breakdowns() {
            let by_group = &mut json[format!("by_{name}")];
            *by_group = json!({});
            groups.iter().for_each(|(&group, figures)| describe(figures, &mut by_group[group]));
        }
        json
    }
}

fn describe(figures: &Figures, json: &mut Value) {
    let counts = Count::ALL.iter().map(|&(count, key)| (key, json!(figures.count(count))));
    let measures =
        Measure::ALL.iter().map(|&(measure, key)| (key, json!(figures.summary(measure))));
    let [started, admitted] =
        [Count::Started, Count::Admitted].map(|count| figures.count(count) as f64);
    let derived = [
        ("players.admitted_share", json!((started > 0.0).then(|| admitted / started))),
        ("play_seconds", json!(figures.play_seconds())),
        ("data.megabytes_per_hour", json!(figures.megabytes_per_hour())),
        ("errors_by_cause", json!(figures.causes())),
    ];
    for (key, value) in counts.chain(measures).chain(derived) {
        *key.split('.').fold(&mut *json, |json, part| &mut json[part]) = value;
    }
}
