use muster_game::{Ending, Team, Verdict};
use muster_model::{MatchReport, Outcome};
use muster_rating::{Game, Ladder, ModeModel, PoolRating};
use muster_types::TicketId;

use super::scoresheet::{Conduct, Entry};
use super::*;

/// Parses a match of two teams, as in `aA bA cB | xB yB z.`: each player's party, and whom they report as
/// the winner. `=` is a draw and `.` is silence. A number after that says when they left.
fn sheet(text: &str) -> Scoresheet {
    let entry = |team: u16, player: &str| Entry {
        team: Team(team),
        party: TicketId(player.as_bytes()[0].into()),
        is_substitute: false,
        was_stranded: false,
        conduct: player[2..].parse().map_or(Conduct::Stayed, Conduct::Left),
        was_brief: false,
        report: "AB=".find(&player[1..2]).map(|place| place as u16),
        is_disbelieved: false,
        missed: 0,
        role: String::new(),
        score: None,
    };
    let teams = || (0..).zip(text.split('|').map(str::split_whitespace));
    Scoresheet {
        terms: Default::default(),
        team_sizes: teams().map(|(_, players)| players.count()).collect(),
        loading_slots: 10,
        seats: teams()
            .flat_map(|(team, players)| players.map(move |player| entry(team, player)))
            .collect(),
        reports: vec![vec![1, 2], vec![2, 1], vec![1, 1]],
    }
}

/// Returns the ending, and the first letter of each outcome, where `x` is a leaver's.
fn judged(text: &str) -> (Ending, String) {
    let mut sheet = sheet(text);
    let attendance =
        muster_game::Attendance { reports: sheet.reports.clone(), ..Default::default() };
    let verdict = sheet.judge(&MatchReport {
        verdict: Verdict::unranked(Ending::Disputed),
        seats: sheet.seats.len(),
        attendance: Some(attendance.into()),
        ..MatchReport::aborted(muster_types::MatchId(1))
    });
    let letter = |outcome| match outcome {
        Outcome::Left => 'x',
        other => format!("{other:?}").remove(0),
    };
    (verdict.ending, sheet.outcomes(&verdict).into_iter().map(letter).collect())
}

#[test]
fn a_result_stands_when_most_of_its_losers_agree() {
    use Ending::{Disputed, Forfeit, Reported};
    for (text, ending, outcomes) in [
        ("aA bA cA | xA yA zB", Reported, "WWWLLL"),
        ("a. b. c. | xA yA z.", Reported, "WWWLLL"),
        ("aA bA cA | xA yB zB", Disputed, "VVVVVV"),
        ("aA | x.", Disputed, "VV"),
        // A party counts once.
        ("aA bA cA dA eA | xB xB xB yA zA", Reported, "WWWWWLLLLL"),
        ("aA bA cA dA eA | xA xA xA yB zB", Disputed, "VVVVVVVVVV"),
        // Both sides concede.
        ("aB | xA", Disputed, "VV"),
        // A draw takes both teams' word.
        ("a= a= a= | x= y= zB", Reported, "DDDDDD"),
        ("aA aA aA | x= y= z=", Disputed, "VVVVVV"),
        // A leaver is excused only by the final result, and cannot dispute it.
        ("aA5 bA | xA yA", Reported, "WWLL"),
        ("aA bA cA | xB5 yB5 zA", Reported, "WWWxxL"),
        ("aA5 bA | xB yB", Disputed, "xVVV"),
        ("aA5 | xB", Forfeit, "xW"),
        ("aA5 | x.9", Forfeit, "xW"),
        ("aB5 | x.9", Reported, "LW"),
        ("aA5 | xB5", Disputed, "xx"),
        // Nobody outlasts those whom an opponent has borne out.
        ("aA5 bA5 | xA5 yB", Disputed, "VVVV"),
        ("aA5 bA5 | xA y.", Disputed, "VVVV"),
        ("aA5 bA5 | x.5 yB", Forfeit, "xxxW"),
    ] {
        assert_eq!(judged(text), (ending, outcomes.into()), "{text}");
    }
}

#[test]
fn a_settled_dispute_costs_the_believed_nothing_unless_the_liar_is_of_their_party() {
    let gains = |text| {
        let mut sheet = sheet(text);
        let verdict = sheet.settle(&[muster_game::Seat(3)]).unwrap();
        let game = Game {
            mode: &muster_types::ModeName::from_static("duos"),
            model: sheet.terms.model,
            moment: crate::Seasons::default().moment(Default::default()),
            initial_rating: muster_types::Rating::INITIAL,
            ladder: &Ladder::default(),
            teams: Vec::new(),
        };
        let rated =
            sheet.rate(&verdict, &[&PoolRating::default(); 4], game, &mut ModeModel::default());
        rated
            .into_iter()
            .flatten()
            .map(|rated| (rated.skill.rating.points() - 1500.0).round())
            .collect::<Vec<_>>()
    };
    assert_eq!(gains("aA bA | xA yB"), [78.0, 78.0, 0.0, -157.0]);
    assert_eq!(gains("aA bA | xA xB"), [78.0, 78.0, -78.0, -157.0]);
    assert_eq!(gains("aA bA | xA y."), [78.0, 78.0, 0.0, -157.0]);
    assert_eq!(gains("aA5 bA5 | xA5 yB"), [78.0, 78.0, 0.0, -157.0]);
}
