//! Finds the typed rule that says exactly what one of FlexMatch's says, or refuses it.

use super::expansions::Expansions;
use super::expression::{Form, Measure, groups, measure};
use super::json::Json;
use super::{list, quoted};

/// These are the keys of a table, each with its value in TOML.
pub(super) type Entries = Vec<(&'static str, String)>;

/// FlexMatch's rules have these keys.
const KEYS: [&str; 18] = [
    "name",
    "description",
    "type",
    "measurements",
    "referenceValue",
    "maxDistance",
    "minDistance",
    "partyAggregation",
    "operation",
    "maxCount",
    "minCount",
    "batchAttribute",
    "maxLatency",
    "distanceReference",
    "sortDirection",
    "sortAttribute",
    "mapKey",
    "statement",
];

pub(super) struct Translator<'a> {
    pub(super) rule: &'a Json,
    pub(super) teams: &'a [(&'a str, usize)],
    pub(super) attributes: &'a [Json],
    pub(super) expansions: &'a Expansions,
}

const UNLIKE: &str = "Muster has no rule that sets these measurements against this reference";

fn start(kind: &str, of: &Measure, is_per_team: bool) -> Entries {
    let mut entries = vec![("type", quoted(kind))];
    entries.extend((!of.attribute.is_empty()).then(|| ("attribute", quoted(&of.attribute))));
    entries.extend((!of.teams.is_empty()).then(|| ("teams", list(&of.teams))));
    entries.extend(is_per_team.then(|| ("each_team", "true".into())));
    entries
}

/// Gives the teams of two measures together, if each is of one team and they are not the same.
fn both_teams(one: &Measure, other: &Measure, all: usize) -> Option<Measure> {
    let are_two = one.is_of_one_team && other.is_of_one_team && one.teams != other.teams;
    let teams = if all == 2 { Vec::new() } else { [&one.teams[..], &other.teams].concat() };
    (are_two && one.attribute == other.attribute).then(|| Measure { teams, ..one.clone() })
}

impl Translator<'_> {
    /// Gives a rule for each measurement.
    pub(super) fn translate(&self) -> Result<Vec<Entries>, String> {
        let each = |translate: fn(&Self, &Measure) -> Result<Entries, String>| {
            let texts = self.rule.get("measurements").items();
            let one = |text: &Json| {
                let own = measure(text.as_text().unwrap_or_default(), self.teams)?;
                self.require_declared(&own.attribute).and_then(|()| translate(self, &own))
            };
            if texts.is_empty() {
                Err("it has no `measurements`".into())
            } else {
                texts.iter().map(one).collect()
            }
        };
        // A misspelt limit would be left out, and the rule would hold less than it says.
        if let Some(key) = self.rule.keys().find(|key| !KEYS.contains(key)) {
            return Err(format!("FlexMatch has no key {key:?}"));
        }
        for key in ["batchAttribute", "sortAttribute"] {
            self.require_declared(self.rule.get(key).as_text().unwrap_or_default())?;
        }
        Ok(vec![match self.rule.text("type")? {
            "distance" => return each(Self::distance),
            "comparison" => return each(Self::comparison),
            "collection" => return each(Self::collection),
            "batchDistance" => self.batch_distance()?,
            "latency" => self.latency()?,
            "absoluteSort" => self.sort(["lowest", "highest"])?,
            "distanceSort" => self.sort(["nearest", "farthest"])?,
            other => return Err(format!("there is no type {other:?}")),
        }])
    }

    pub(super) fn groups(&self) -> Result<Vec<Vec<String>>, String> {
        groups(self.rule.text("statement")?)
    }

    fn kind_of(&self, attribute: &str) -> &str {
        let own = self.attributes.iter().find(|own| own.get("name").as_text() == Some(attribute));
        own.and_then(|own| own.get("type").as_text()).unwrap_or_default()
    }

    fn require_declared(&self, attribute: &str) -> Result<(), String> {
        let is_known = attribute.is_empty() || !self.kind_of(attribute).is_empty();
        is_known.then_some(()).ok_or_else(|| format!("`playerAttributes` has no {attribute:?}"))
    }

    fn limits<const N: usize>(&self, keys: [(&'static str, &str); N]) -> Result<Entries, String> {
        let limit = |(ours, theirs)| {
            let limit = self.expansions.limit("rules", self.rule, theirs);
            limit.map(|limit| limit.map(|value| (ours, value))).transpose()
        };
        keys.into_iter().filter_map(limit).collect()
    }

    /// The first choice is the default.
    fn choice(&self, key: &str, choices: &[(&str, &str)]) -> Result<String, String> {
        let given =
            if self.rule.get(key).is_null() { choices[0].0 } else { self.rule.text(key)? };
        let chosen = choices.iter().find(|(theirs, _)| *theirs == given);
        chosen
            .map(|(_, ours)| quoted(ours))
            .ok_or_else(|| format!("`{key}` cannot be {given:?} here"))
    }

    fn party(&self) -> Result<(&'static str, String), String> {
        let choices = [("avg", "mean"), ("min", "least"), ("max", "greatest")];
        Ok(("party", self.choice("partyAggregation", &choices)?))
    }

    fn reference(&self) -> Result<Option<Measure>, String> {
        let text = self.rule.get("referenceValue").as_text();
        let expression = text.filter(|text| text.contains("teams[") || text.contains("team["));
        expression.map(|text| measure(text, self.teams)).transpose()
    }

    fn distance(&self, own: &Measure) -> Result<Entries, String> {
        use Form::{Each, ExtremeMean, ExtremeSize, Size, Summary};
        let other = self.reference()?.filter(|other| !other.is_per_team).ok_or(UNLIKE)?;
        let is_alike = own.teams == other.teams && own.attribute == other.attribute;
        let are_ends = |one, other| {
            [one, other] == ["least", "greatest"] || [other, one] == ["least", "greatest"]
        };
        let mut entries = match (own.form, other.form, both_teams(own, &other, self.teams.len())) {
            (Summary("mean"), Summary("mean"), Some(both)) => start("team-gap", &both, false),
            (Size, Size, Some(both)) => start("size-gap", &both, false),
            _ if !is_alike => return Err(UNLIKE.into()),
            (Each, Summary("mean"), _) => start("distance-from-mean", own, false),
            (Summary("mean"), Summary("mean"), _) if own.is_per_team || own.is_of_one_team => {
                [start("distance-from-mean", own, false), vec![("of", quoted("teams"))]].concat()
            }
            (Summary(one), Summary(other), _) if are_ends(one, other) && !own.is_per_team => {
                start("spread", own, false)
            }
            (ExtremeMean(one), ExtremeMean(other), _) if are_ends(one, other) => {
                start("team-gap", own, false)
            }
            (ExtremeSize(one), ExtremeSize(other), _) if are_ends(one, other) => {
                start("size-gap", own, false)
            }
            _ => return Err(UNLIKE.into()),
        };
        let party = self.party()?;
        entries.extend((!own.attribute.is_empty()).then_some(party));
        Ok([entries, self.limits([("min", "minDistance"), ("max", "maxDistance")])?].concat())
    }

    fn comparison(&self, own: &Measure) -> Result<Entries, String> {
        let (operation, literal) = (self.rule.text("operation")?, self.rule.get("referenceValue"));
        let summary = |of: &Measure| match of.form {
            Form::Each if !of.attribute.is_empty() => Ok("each"),
            Form::Summary(summary) => Ok(summary),
            _ => Err(UNLIKE),
        };
        let compare = |against: (&'static str, String)| {
            let mut entries = start("compare", own, own.is_per_team && own.form != Form::Each);
            entries.extend(
                (summary(own)? != "each").then(|| ("of", quoted(summary(own).unwrap_or_default()))),
            );
            Ok::<_, String>([entries, vec![("is", quoted(operation)), against]].concat())
        };
        let equal_sizes =
            |of: &Measure| [start("size-gap", of, false), vec![("max", "0".into())]].concat();
        // FlexMatch's examples hold each member of a party to a comparison, so `partyAggregation` is not read.
        match (self.reference()?, own.form, operation) {
            (Some(other), Form::Size, "=") if other.form == Form::Size => {
                Ok(equal_sizes(&both_teams(own, &other, self.teams.len()).ok_or(UNLIKE)?))
            }
            (Some(other), ..) if other.is_per_team && other.form != Form::Each => {
                Err(UNLIKE.into())
            }
            (Some(other), ..) => {
                let (attribute, of) = (quoted(&other.attribute), quoted(summary(&other)?));
                let teams = list(&other.teams);
                compare((
                    "other",
                    format!("{{ attribute = {attribute}, of = {of}, teams = {teams} }}"),
                ))
            }
            (None, Form::Size, "=") if literal.is_null() && own.is_per_team => Ok(equal_sizes(own)),
            (None, Form::Each, "=") if literal.is_null() => Ok(start("same", own, own.is_per_team)),
            (None, Form::Each, "!=") if literal.is_null() => {
                Ok(start("distinct", own, own.is_per_team))
            }
            (None, ..) if self.kind_of(&own.attribute) == "string" => {
                compare(("text", quoted(self.rule.text("referenceValue")?)))
            }
            (None, ..) => compare(self.limits([("value", "referenceValue")])?.pop().ok_or(UNLIKE)?),
        }
    }

    fn collection(&self, own: &Measure) -> Result<Entries, String> {
        let (is_list, reference) =
            (self.kind_of(&own.attribute) == "string_list", self.reference()?);
        let literals = self.rule.get("referenceValue").items().iter().map(Json::as_text);
        let literals = Vec::from_iter(literals.flatten());
        let among = |among: String| [start("listed", own, false), vec![("among", among)]].concat();
        let mut entries = match (self.rule.text("operation")?, reference, &literals[..]) {
            _ if own.form != Form::Each || own.attribute.is_empty() => return Err(UNLIKE.into()),
            ("contains", None, [value]) if is_list || !own.is_per_team => {
                [start("count", own, own.is_per_team), vec![("value", quoted(value))]].concat()
            }
            _ if !is_list => return Err(UNLIKE.into()),
            ("intersection", ..) => start("overlap", own, own.is_per_team),
            ("reference_intersection_count", None, [_, ..]) => {
                among(format!("{{ values = {} }}", list(&literals)))
            }
            ("reference_intersection_count", Some(other), _) if other.teams == own.teams => {
                match other.form {
                    Form::Shared => among(format!("{{ shared = {} }}", quoted(&other.attribute))),
                    Form::Each if other.attribute.is_empty() => among(quoted("players")),
                    _ => return Err(UNLIKE.into()),
                }
            }
            _ => return Err(UNLIKE.into()),
        };
        let party = self
            .choice("partyAggregation", &[("union", "union"), ("intersection", "intersection")])?;
        entries.extend(is_list.then_some(("party", party)));
        Ok([entries, self.limits([("min", "minCount"), ("max", "maxCount")])?].concat())
    }

    fn batch_distance(&self) -> Result<Entries, String> {
        let attribute = self.rule.text("batchAttribute")?;
        let (party, named) = (self.party()?, ("attribute", quoted(attribute)));
        if self.kind_of(attribute) != "number" {
            return Ok(vec![("type", quoted("same")), named]);
        }
        let mut max = self.limits([("max", "maxDistance")])?.pop().unwrap_or(("max", "0".into()));
        if self.rule.get("maxDistance").is_null() && !max.1.starts_with("{ 0s") {
            max.1 = max.1.replacen('{', "{ 0s = 0,", 1);
        }
        Ok(vec![("type", quoted("spread")), named, party, max])
    }

    fn latency(&self) -> Result<Entries, String> {
        let limits =
            self.limits([("max_ms", "maxLatency"), ("max_difference_ms", "maxDistance")])?;
        let from = self.choice("distanceReference", &[("min", "least"), ("avg", "mean")])?;
        let from = limits.iter().any(|(key, _)| *key != "max_ms").then_some(("from", from));
        Ok([vec![("type", quoted("latency")), self.party()?], limits, Vec::from_iter(from)]
            .concat())
    }

    fn sort(&self, [ascending, descending]: [&str; 2]) -> Result<Entries, String> {
        let attribute = self.rule.text("sortAttribute")?;
        let first =
            self.choice("sortDirection", &[("ascending", ascending), ("descending", descending)])?;
        let key = self.choice("mapKey", &[("maxValue", "highest"), ("minValue", "lowest")])?;
        let mut entries = vec![
            ("type", quoted("prefer")),
            ("attribute", quoted(attribute)),
            self.party()?,
            ("first", first),
        ];
        entries.extend((self.kind_of(attribute) == "string_number_map").then_some(("key", key)));
        Ok(entries)
    }
}
