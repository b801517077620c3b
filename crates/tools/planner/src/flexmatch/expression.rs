//! Recognizes the property expressions that a typed rule can stand for. None is ever evaluated.

/// What an expression measures, of which teams.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Measure {
    /// This is empty if it is about all teams.
    pub(super) teams: Vec<String>,
    /// This is empty if it is about the players themselves.
    pub(super) attribute: String,
    pub(super) form: Form,
    /// It has a result for each of several teams.
    pub(super) is_per_team: bool,
    /// It is about just one team.
    pub(super) is_of_one_team: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Form {
    /// It is each player's value.
    Each,
    /// It is the `mean`, `least`, `greatest` or `sum` of the values.
    Summary(&'static str),
    Size,
    /// It is the `least` or the `greatest` of the teams' means.
    ExtremeMean(&'static str),
    ExtremeSize(&'static str),
    /// It is the values that all the players have.
    Shared,
}

/// Takes each team's name and quantity.
pub(super) fn measure(text: &str, all_teams: &[(&str, usize)]) -> Result<Measure, String> {
    let (mut path, mut functions) = (text.trim(), Vec::new());
    while let Some((function, inner)) = path.strip_suffix(')').and_then(|call| call.split_once('('))
    {
        functions.push(function.trim());
        path = inner.trim();
    }
    let unknown = || format!("{text:?} is no property expression");
    let names = path.strip_prefix("teams[").or(path.strip_prefix("team[")).ok_or_else(unknown)?;
    let (names, rest) = names.split_once("].players").ok_or_else(unknown)?;
    let attribute = match rest {
        "" | "[playerId]" | "[playerid]" => "",
        _ => rest
            .strip_prefix(".attributes[")
            .and_then(|own| own.strip_suffix(']'))
            .ok_or_else(unknown)?,
    };
    let chosen = select(names, all_teams)?;
    let is_of_one_team = chosen.iter().map(|(_, quantity)| quantity).sum::<usize>() == 1;
    let teams =
        chosen.iter().filter(|_| chosen.len() < all_teams.len()).map(|&(name, _)| name.into());
    let mut measure = Measure {
        teams: teams.collect(),
        attribute: attribute.into(),
        form: Form::Each,
        is_per_team: !is_of_one_team,
        is_of_one_team,
    };
    for function in functions.into_iter().rev() {
        (measure.form, measure.is_per_team) = measure.apply(function).ok_or_else(|| {
            format!("Muster has no rule that measures {function:?} as {text:?} does")
        })?;
    }
    Ok(measure)
}

/// Gives the teams that `*` or a list of names stands for, in the order of the rule set.
pub(super) fn select<'a>(
    names: &str,
    all_teams: &[(&'a str, usize)],
) -> Result<Vec<(&'a str, usize)>, String> {
    let names = Vec::from_iter(names.split(',').map(str::trim));
    let is_known = |name: &&str| *name == "*" || all_teams.iter().any(|(own, _)| own == name);
    if let Some(name) = names.iter().find(|name| !is_known(name)) {
        return Err(format!("{name:?} is no team; one of several like teams cannot be named"));
    }
    let is_chosen = |(name, _): &&(&str, _)| names.contains(&"*") || names.contains(name);
    Ok(all_teams.iter().filter(is_chosen).copied().collect())
}

impl Measure {
    fn apply(&self, function: &str) -> Option<(Form, bool)> {
        let summary = match function {
            "avg" => "mean",
            "min" => "least",
            "max" => "greatest",
            "sum" => "sum",
            _ => "",
        };
        let (is_extreme, is_per_team) = (matches!(function, "min" | "max"), self.is_per_team);
        Some(match (self.form, function) {
            (Form::Each, "flatten") => (Form::Each, false),
            (form, "flatten") if form != Form::Shared => (form, is_per_team),
            (Form::Each, "count") if self.attribute.is_empty() => (Form::Size, is_per_team),
            (Form::Each, "set_intersection") if !is_per_team => (Form::Shared, false),
            (Form::Each, _) if !summary.is_empty() => (Form::Summary(summary), is_per_team),
            (Form::Summary("mean"), _) if is_extreme && is_per_team => {
                (Form::ExtremeMean(summary), false)
            }
            (Form::Size, _) if is_extreme && is_per_team => (Form::ExtremeSize(summary), false),
            (Form::Summary(own), _) if own == summary && own != "mean" => (self.form, false),
            _ => return None,
        })
    }
}

/// Turns a compound rule's statement into groups of rules, of which one must hold.
pub(super) fn groups(statement: &str) -> Result<Vec<Vec<String>>, String> {
    if statement.len() > 2000 {
        return Err("its statement is too long".into());
    }
    let Some((function, inner)) =
        statement.trim().strip_suffix(')').and_then(|own| own.split_once('('))
    else {
        return Ok(vec![vec![statement.trim().into()]]);
    };
    let mut depth = 0;
    let mut operands = inner.split(|letter| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        letter == ',' && depth == 0
    });
    let is_and = match function.trim() {
        "and" => true,
        "or" => false,
        other => return Err(format!("Muster has `and` and `or`, but not {other:?}")),
    };
    let first = groups(operands.next().unwrap_or_default())?;
    operands.try_fold(first, |left, operand| {
        let right = groups(operand)?;
        if left.len() * right.len() > 1000 {
            return Err("it has too many alternatives".into());
        }
        let both =
            left.iter().flat_map(|one| right.iter().map(move |other| [&one[..], other].concat()));
        Ok(if is_and { both.collect() } else { [&left[..], &right].concat() })
    })
}
