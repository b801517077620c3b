//! Explains why a ticket has not matched.

use std::fmt;

use crate::draft::Draft;
use crate::entry::Entry;
use crate::matcher::Scene;
use crate::teams::{self, PartySizes};
use crate::{Budget, Rules, regions, roles};

/// The rule that keeps a ticket waiting in one mode.
#[derive(Debug, Clone, PartialEq)]
pub enum Obstacle {
    TooFewPlayers {
        searching: usize,
        needed: usize,
    },
    Attribute {
        name: String,
    },
    Premade,
    Maps,
    RoundTrip,
    Regions,
    Blocks,
    RatingWindow {
        window: f64,
        compatible: usize,
        needed: usize,
    },
    PartySizes,
    Roles,
    /// These of the mode's `rules` stand in the way, one for each alternative.
    Rules {
        names: Vec<String>,
    },
    /// There is a legal match, and the ticket holds out for a fuller one.
    EmptySeats {
        seats: usize,
    },
    /// Enough tickets suit this one, but not each other.
    Combination,
    /// `balanced` has a legal match, and holds out for a closer one.
    Patience {
        gap: f64,
    },
    /// `two-stage` has not filled the ticket's team.
    TeamIncomplete {
        players: usize,
    },
    /// `two-stage` has filled the ticket's team.
    NoOpponent,
    /// The ticket is out of the pool until one of its players has reconnected.
    Paused,
    /// Nothing holds the ticket: there is a match for it.
    NextPass,
}

/// Applies one rule after another to everyone in the queue, and blames the first that leaves too
/// few for a match with `entry`.
pub(crate) fn shortage<'a>(
    scene: Scene<'_>,
    entry: &'a Entry,
    queue: impl Iterator<Item = &'a Entry>,
) -> Option<Obstacle> {
    let Scene { rules, now, .. } = scene;
    let mut others: Vec<_> = queue.filter(|other| other.id() != entry.id()).collect();
    let needed = Draft::new(rules, scene.plan, &[], now, entry.waited(now)).missing();
    let players = |others: &[&Entry]| entry.size + teams::players(others);
    if players(&others) < needed {
        return Some(Obstacle::TooFewPlayers { searching: players(&others), needed });
    }
    for (key, rule) in scene.plan.short_keys.iter().zip(scene.plan.short_rules()) {
        others.retain(|other| !Draft::mixed(scene, [entry, other]).is_hopeless(rule));
        if players(&others) < needed {
            return Some(key.obstacle());
        }
    }
    others.retain(|&other| regions::share_one([entry, other].into_iter(), now));
    if players(&others) < needed {
        return Some(Obstacle::Regions);
    }
    if !sizes_add_up(scene, entry, &others) {
        return Some(Obstacle::PartySizes);
    }
    others.retain(|other| entry.span(rules, now).join(other.span(rules, now)).is_some());
    if !sizes_add_up(scene, entry, &others) {
        let (window, compatible) = (entry.window(rules, now), players(&others));
        return Some(Obstacle::RatingWindow { window, compatible, needed });
    }
    others.push(entry);
    (!roles_are_covered(rules, &others)).then_some(Obstacle::Roles)
}

fn sizes_add_up(scene: Scene<'_>, entry: &Entry, others: &[&Entry]) -> bool {
    let Scene { rules, now, .. } = scene;
    if rules.needs_general_search() {
        let needed = Draft::new(rules, scene.plan, &[], now, entry.waited(now)).missing();
        return entry.size + teams::players(others) >= needed;
    }
    let sizes = PartySizes::of(rules, others.iter().chain([&entry]).map(|party| (party.size, 1)));
    let mut budget = Budget::UNLIMITED;
    sizes.can_pack(rules, entry.size, &mut budget)
}

/// Checks Hall's condition: every set of roles has as many willing players as it has seats.
fn roles_are_covered(rules: &Rules, parties: &[&Entry]) -> bool {
    let wanted = roles::wanted_by(parties.iter().copied());
    let seats = roles::seats(rules, rules.team_count());
    (1..1_usize << rules.roles.len()).all(|set| {
        let needed =
            (0..seats.len()).filter(|role| set >> role & 1 == 1).map(|role| seats[role]).sum();
        wanted.iter().filter(|&&roles| usize::from(roles) & set != 0).take(needed).count() == needed
    })
}

impl Obstacle {
    /// Names the rule or the cause, without its figures.
    pub fn label(&self) -> String {
        match self {
            Self::Attribute { name } => name,
            Self::Rules { names } => return names.join(" or "),
            Self::TooFewPlayers { .. } => "too few players",
            Self::Premade => "premade teams",
            Self::Maps => "maps",
            Self::RoundTrip => "round trips",
            Self::Regions => "regions",
            Self::Blocks => "block lists",
            Self::RatingWindow { .. } => "rating windows",
            Self::PartySizes => "party sizes",
            Self::Roles => "roles",
            Self::Combination | Self::TeamIncomplete { .. } | Self::NoOpponent => {
                "no fitting group"
            }
            Self::Patience { .. } | Self::EmptySeats { .. } => "patience",
            Self::Paused | Self::NextPass => "the next search",
        }
        .into()
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooFewPlayers { searching, needed } => {
                write!(f, "a match needs {needed} players, and the queue has {searching}")
            }
            Self::Attribute { name } => write!(f, "too few players share its `{name}`"),
            Self::Premade => f.write_str("premade teams only meet premade teams"),
            Self::Maps => f.write_str("too few players accept one of its maps"),
            Self::RoundTrip => f.write_str("too few players are near a server that it is near"),
            Self::Regions => {
                f.write_str("too few players share a region with it, within `extra_round_trip`")
            }
            Self::Blocks => f.write_str("block lists rule out too many players"),
            Self::RatingWindow { window, compatible, needed } => write!(
                f,
                "rating windows (its own is {window:.0}) leave {compatible} players, \
                 who do not fill the {needed} seats"
            ),
            Self::PartySizes => f.write_str("the parties' sizes do not add up to full teams"),
            Self::Roles => f.write_str("too few players near its rating take some role"),
            Self::Rules { names } => {
                write!(f, "no match keeps the rule `{}`", names.join("`, or `"))
            }
            Self::EmptySeats { seats } => write!(f, "it waits for players for {seats} empty seats"),
            Self::Combination => f.write_str("the tickets that suit it do not suit each other"),
            Self::Patience { gap } => {
                write!(f, "it waits for a closer match than one with a team gap of {gap:.0}")
            }
            Self::TeamIncomplete { players } => write!(f, "its team so far has {players} players"),
            Self::NoOpponent => f.write_str("its team is full, and has no compatible opponent"),
            Self::Paused => write!(f, "the search is paused until all its players are connected"),
            Self::NextPass => f.write_str("nothing: there is a match for it"),
        }
    }
}
