use std::collections::BTreeSet;
use std::time::Duration;

use super::{Rules, Strategy};
use crate::conditions::{AttributeKind, Condition};
use crate::plan::TeamKinds;
use crate::roles::MAX_ROLES;
use crate::ticket::{MAX_LIST, MAX_TEXT};

const MAX_SEATS: usize = 1000;
/// Each choice among the groups of the `either` rules is searched by itself.
const MAX_ALTERNATIVES: usize = 32;

/// A setting with which a mode could never produce a match, or that contradicts another.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{key}: {cause}")]
pub struct InvalidRules {
    /// The key within the rules, with dots between its parts, such as `short_handed.after`.
    pub key: &'static str,
    pub cause: String,
}

fn require(holds: bool, key: &'static str, cause: impl Into<String>) -> Result<(), InvalidRules> {
    if holds { Ok(()) } else { Err(InvalidRules { key, cause: cause.into() }) }
}

fn require_names<'a>(
    key: &'static str,
    names: impl ExactSizeIterator<Item = &'a String> + Clone,
    most: usize,
) -> Result<(), InvalidRules> {
    require(names.len() <= most, key, format!("at most {most} are allowed"))?;
    let sized = names.clone().all(|name| (1..=MAX_TEXT).contains(&name.len()));
    require(sized, key, format!("a name has 1 to {MAX_TEXT} bytes"))?;
    require(BTreeSet::from_iter(names.clone()).len() == names.len(), key, "a name appears twice")
}

impl Rules {
    pub fn validate(&self) -> Result<(), InvalidRules> {
        self.validate_teams()?;
        self.validate_windows()?;
        self.validate_lists()?;
        self.validate_attributes()?;
        self.validate_conditions()?;
        self.validate_combinations()?;
        self.validate_waits()
    }

    fn validate_teams(&self) -> Result<(), InvalidRules> {
        let (teams, team_size) = (self.team_count(), self.largest_team());
        require((1..=MAX_SEATS).contains(&teams), "teams", format!("must be 1 to {MAX_SEATS}"))?;
        self.validate_named_teams()?;
        let largest = if self.named_teams().is_empty() { MAX_SEATS / teams } else { MAX_SEATS };
        let cause = format!("must be 1 to {largest}, as a match has at most {MAX_SEATS} seats");
        require((1..=largest).contains(&team_size), "team_size", cause)?;
        require(teams > 1 || self.rated != Some(true), "rated", "one team has nobody to beat")?;
        let cause = format!("must be 1 to the team size, {team_size}");
        require((1..=team_size).contains(&self.largest_party()), "max_party", cause)?;
        require(
            self.max_party_spread.is_none_or(|spread| spread >= 0.0),
            "max_party_spread",
            "must be 0 or more",
        )?;

        require(
            self.roles.len() <= MAX_ROLES,
            "roles",
            format!("at most {MAX_ROLES} are allowed"),
        )?;
        require(self.roles.values().all(|&seats| seats > 0), "roles", "each needs a seat")?;
        let seats = self.roles.values().copied().fold(0, usize::saturating_add);
        let cause = format!("they have {seats} seats, but a team has {team_size}");
        require(self.roles.is_empty() || seats == team_size, "roles", cause)
    }

    fn validate_named_teams(&self) -> Result<(), InvalidRules> {
        let teams = self.named_teams();
        require_names("teams", teams.iter().map(|team| &team.name), TeamKinds::BITS as usize)?;
        for team in teams {
            let mut ages = team.min.waits().chain(team.max.waits()).chain([Duration::ZERO]);
            let is_sound = ages.all(|age| {
                let is_whole = [&team.min, &team.max].map(|own| own.at(age).unwrap_or(0.0).fract());
                let (min, max) = team.sizes(age);
                is_whole == [0.0; 2] && 1 <= min && min <= max && max <= MAX_SEATS
            });
            let cause =
                format!("`{}` needs a count, and whole sizes with 1 <= min <= max", team.name);
            require(is_sound && team.count > 0, "teams", cause)?;
        }
        let cause = format!("a match has at most {MAX_SEATS} seats");
        require(teams.is_empty() || self.seats() <= MAX_SEATS, "teams", cause)?;
        let names = self.team_names();
        require_names("teams", names.iter(), MAX_SEATS)
    }

    fn validate_attributes(&self) -> Result<(), InvalidRules> {
        require_names("attributes", self.attributes.iter().map(|own| &own.name), MAX_LIST)?;
        for own in &self.attributes {
            let suits = |value| AttributeKind::of(value) == own.kind && value.has_sane_numbers();
            let cause = format!("the default of `{}` is no {}", own.name, own.kind.name());
            require(own.default.as_ref().is_none_or(suits), "attributes", cause)?;
        }
        let is_number = |name: &String| {
            self.attributes.iter().any(|own| own.name == *name && own.kind == AttributeKind::Number)
        };
        require(self.balance.iter().all(is_number), "balance", "must name a number of `attributes`")
    }

    fn validate_conditions(&self) -> Result<(), InvalidRules> {
        require_names("rules", self.rules.iter().map(|rule| &rule.name), MAX_LIST)?;
        for rule in &self.rules {
            let named =
                |cause| InvalidRules { key: "rules", cause: format!("`{}`: {cause}", rule.name) };
            self.validate_condition(rule).map_err(named)?;
        }
        let choices = self.rules.iter().map(|rule| rule.check().groups().len().max(1));
        let cause = format!("their groups can be combined in more than {MAX_ALTERNATIVES} ways");
        require(choices.fold(1, usize::saturating_mul) <= MAX_ALTERNATIVES, "rules", cause)
    }

    fn validate_condition(&self, rule: &Condition) -> Result<(), String> {
        let is_team = |name: &String| self.named_teams().iter().any(|team| team.name == *name);
        if let Some(name) =
            rule.teams.iter().chain(rule.check().other_teams()).find(|own| !is_team(own))
        {
            return Err(format!("`{name}` is not in `teams`"));
        }
        let is_plain = |name: &String| {
            self.rules.iter().any(|other| other.name == *name && other.check().groups().is_empty())
        };
        if let Some(name) = rule.check().groups().iter().flatten().find(|name| !is_plain(name)) {
            return Err(format!("`{name}` is no rule, or is itself an `either`"));
        }
        rule.check().validate(&self.attributes)
    }

    fn validate_combinations(&self) -> Result<(), InvalidRules> {
        let (is_general, is_listed) = (self.needs_general_search(), !self.named_teams().is_empty());
        let cause = "does not go with `rules`, `balance`, one team or a list of teams";
        require(!is_general || self.strategy == Strategy::Balanced, "strategy", cause)?;
        require(!is_general || self.short_handed.is_none(), "short_handed", cause)?;
        let cause = "does not go with a list of teams";
        require(!is_listed || self.roles.is_empty(), "roles", cause)?;
        require(
            !is_listed || !self.premade_only_against_premade,
            "premade_only_against_premade",
            cause,
        )
    }

    fn validate_windows(&self) -> Result<(), InvalidRules> {
        let Self { window, widen, max_window, .. } = *self;
        for (key, points) in [("window", window), ("widen", widen), ("max_window", max_window)] {
            require(points.is_finite() && points >= 0.0, key, "must be a number, 0 or more")?;
        }
        let cause = format!("is {max_window}, which is less than the first window, {window}");
        require(max_window >= window, "max_window", cause)?;
        let cause = "no two ratings differ by less than a window that stays at 0";
        require(max_window > 0.0, "max_window", cause)?;
        require(window > 0.0 || widen > 0.0, "window", cause)?;
        let usable = self.narrowest_window.is_none_or(|width| width > 0.0 && width <= max_window);
        require(usable, "narrowest_window", format!("must be above 0 and at most {max_window}"))?;

        let extra = self.extra_round_trip;
        require(extra.max >= extra.limit, "extra_round_trip.max", "is less than the limit")?;
        let Some(round_trip) = self.round_trip else { return Ok(()) };
        require(!round_trip.limit.is_zero(), "round_trip.limit", "must be more than 0")?;
        require(round_trip.max >= round_trip.limit, "round_trip.max", "is less than the limit")
    }

    fn validate_lists(&self) -> Result<(), InvalidRules> {
        let lists = [("maps", &self.maps), ("equal", &self.equal), ("overlap", &self.overlap)];
        for (key, names) in lists {
            require_names(key, names.iter(), MAX_LIST)?;
        }
        Ok(())
    }

    fn validate_waits(&self) -> Result<(), InvalidRules> {
        require(self.timeout.is_none_or(|wait| !wait.is_zero()), "timeout", "must be more than 0")?;
        let Some(short) = self.short_handed else { return Ok(()) };
        let in_time = self.timeout.is_none_or(|timeout| short.after < timeout);
        require(in_time, "short_handed.after", "tickets time out before they have waited so long")?;
        let (least, most) = (if short.bots { 1 } else { 2 }, self.seats() - 1);
        let cause = format!("must be at least {least}, and fewer than the {} seats", most + 1);
        require((least..=most).contains(&short.min_players), "short_handed.min_players", cause)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mode_that_could_never_match_is_refused_by_key() {
        for (text, key) in [
            ("teams = 0", "teams"),
            ("teams = 1\nrated = true", "rated"),
            ("team_size = 0", "team_size"),
            ("teams = 100\nteam_size = 11", "team_size"),
            ("max_party = 6", "max_party"),
            ("window = nan", "window"),
            ("window = 0\nwiden = 0", "window"),
            ("max_window = 50", "max_window"),
            ("narrowest_window = 0", "narrowest_window"),
            ("roles = { tank = 1, damage = 3 }", "roles"),
            ("maps = ['dust', 'dust']", "maps"),
            ("round_trip.limit = '1s'", "round_trip.max"),
            ("extra_round_trip.max = '10ms'", "extra_round_trip.max"),
            ("timeout = '0s'", "timeout"),
            ("short_handed = { after = '1m', min_players = 1 }", "short_handed.min_players"),
            (
                "timeout = '9s'\nshort_handed = { after = '9s', min_players = 4 }",
                "short_handed.after",
            ),
        ] {
            let rules: Rules = toml::from_str(text).unwrap();
            assert_eq!(rules.validate().map_err(|error| error.key), Err(key), "{text}");
        }
    }

    #[test]
    fn a_misspelt_key_is_not_ignored() {
        assert_eq!(toml::from_str("").ok(), Some(Rules::default()));
        assert!(toml::from_str::<Rules>("teamsize = 3").is_err());
    }
}
