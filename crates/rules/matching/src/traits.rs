//! What a mode's `rules` have read from a ticket, and the teams that they let it join.

use muster_types::{ModeName, Time};

use crate::conditions::{AttributeKind, Party, PartyValue, Reading, Source};
use crate::draft::Draft;
use crate::entry::Entry;
use crate::plan::{Plan, TeamKinds};
use crate::{Refusal, Rules, Ticket};

#[derive(Debug)]
pub(crate) struct Traits {
    /// There is one for each rule.
    pub(crate) readings: Box<[Reading]>,
    pub(crate) kinds: TeamKinds,
    /// This is the sum of the values by which teams are evened out.
    pub(crate) weight: Option<f64>,
    /// The index sorts by this, in place of the rating.
    pub(crate) axis: Option<f64>,
}

impl Traits {
    pub(crate) fn read(
        ticket: &Ticket,
        mode: &ModeName,
        rules: &Rules,
        plan: &Plan,
    ) -> Result<Self, Refusal> {
        for declared in &rules.attributes {
            let (mode, attribute) = (|| mode.clone(), || declared.name.clone());
            let preferences = ticket.preferences();
            let is_given = preferences.attributes.contains_key(&declared.name)
                || preferences
                    .players
                    .values()
                    .any(|own| own.attributes.contains_key(&declared.name));
            if declared.backend_only && is_given && !preferences.is_from_backend {
                return Err(Refusal::BackendOnly { mode: mode(), attribute: attribute() });
            }
            for player in ticket.players() {
                let missing = || Refusal::MissingAttribute { mode: mode(), attribute: attribute() };
                let value = declared.value(ticket, player).ok_or_else(missing)?;
                if AttributeKind::of(&value) != declared.kind || !value.has_sane_numbers() {
                    let kind = declared.kind.name();
                    return Err(Refusal::WrongAttribute {
                        mode: mode(),
                        attribute: attribute(),
                        kind,
                    });
                }
            }
        }
        let party = |value| Party { ticket, source: Source::Players(&rules.attributes), value };
        let weight = |name: &String| party(PartyValue::Own).numbers(name).numbers.iter().sum();
        let mut traits =
            Self::of_short_keys(ticket, rules.is_premade(ticket.members.len()), rules, plan);
        for (reading, rule) in traits.readings.iter_mut().zip(&rules.rules) {
            *reading = rule.check().read(&party(rule.party));
        }
        Ok(Self { weight: rules.balance.as_ref().map(weight), ..traits })
    }

    /// Reads only what the short keys need.
    pub(crate) fn of_short_keys(
        ticket: &Ticket,
        is_premade: bool,
        rules: &Rules,
        plan: &Plan,
    ) -> Self {
        let short = plan.short_keys.iter().zip(plan.short_rules()).map(|(key, rule)| {
            let source = Source::Ticket(key.value(rules, ticket, is_premade));
            plan.conditions[rule].check().read(&Party { ticket, source, value: PartyValue::Own })
        });
        let readings = rules.rules.iter().map(|_| Reading::default()).chain(short).collect();
        Self { readings, kinds: TeamKinds::MAX, weight: None, axis: None }
    }

    /// Takes the teams that the ticket can join. An unrated mode sorts it by the first rule that favours near values.
    pub(crate) fn place(&mut self, kinds: TeamKinds, rules: &Rules, plan: &Plan) {
        let rule = rules.rules.iter().position(|rule| rule.check().orders_by_number());
        self.kinds = kinds;
        self.axis = rule.filter(|_| !rules.is_rated()).map(|rule| {
            let (own, is_other) = (&self.readings[rule], kinds & plan.scopes[rule][0] == 0);
            let numbers = &own.other.as_deref().filter(|_| is_other).unwrap_or(own).numbers;
            numbers.iter().sum::<f64>() / numbers.len() as f64
        });
    }
}

/// Gives the teams in which a ticket could ever play. If there are none, it names a rule that is at fault.
pub(crate) fn possible_teams(
    entry: &Entry,
    rules: &Rules,
    plan: &Plan,
) -> Result<TeamKinds, String> {
    let (mut kinds, mut blamed) = (0, None);
    for (&age, active) in
        plan.stages.iter().rev().flat_map(|age| plan.alternatives.iter().map(move |own| (age, own)))
    {
        let mut draft = Draft::new(rules, plan, active, Time::ZERO, age);
        for team in draft.choices(entry) {
            draft.push(team, entry);
            match draft.hopeless_rule() {
                Some(rule) => blamed = blamed.or(Some(rule)),
                None => kinds |= 1 << plan.kinds[team],
            }
            draft.remove(team, entry);
        }
        if kinds == plan.all_kinds {
            break;
        }
    }
    let name = || blamed.map_or("teams", |rule| &rules.rules[rule].name).into();
    if kinds == 0 { Err(name()) } else { Ok(kinds) }
}
