//! `muster ratings`, on files as people save them.

#![cfg(test)]

use std::fs;
use std::process::Command;

/// Gives what the command printed and the page that it wrote, or else its complaint.
fn rate(results: &str) -> Result<(String, String), String> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("past.csv"), results).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_muster"));
    let output = command
        .current_dir(&folder)
        .args(["ratings", "past.csv", "--html", "page.html"])
        .output()
        .unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    let page = || fs::read_to_string(folder.path().join("page.html")).unwrap();
    if output.status.success() { Ok((err + &out, page())) } else { Err(err) }
}

#[test]
fn each_match_is_predicted_from_those_before_it() {
    // The first is a toss-up, the second goes to the favourite, and the third does not.
    let (said, page) = rate("match,player,rank,role,score\n1,a,1,<i>,3\n1,b,2,<i>,1\n2,a,1,,\n2,b,2,,\n3,a,2,,\n3,b,1,,\n4,a,1,,\n4,b,1,,\n").unwrap();
    assert!(
        said.contains("matches: 4\nplayers: 2\ndecided pairs of teams: 3\naccuracy: 50%"),
        "{said}"
    );
    assert!(page.contains("<svg") && page.contains("&lt;i&gt;") && !page.contains("<i>"));
}

#[test]
fn the_same_results_give_the_same_report_in_any_layout() {
    let clean = rate("match,team,player,rank,time\n1,x,a,1,0\n1,x,b,1,0\n1,y,c,2,0\n2,x,a,2,8640000\n2,y,c,1,8640000\n").unwrap();
    for other in [
        "Our season\n\nMatch;Player;Team;Rank;Date\n2;a;x;2;11.04.2021\n1;a;x;1;01.01.2021\n\n1;b;x;1;01.01.2021\n2;c;y;1;11.04.2021\n1;c;y;2;01.01.2021\n",
        "match_id,team_id,player_id,rank,played_at,party,score\n1,x,a,1,1600000000000,NULL,NULL\n1,x,b,1,1600000000000,NULL,\n1,y,c,2,1600000000000,,\n2,x,a,2,1608640000000,,\n2,y,c,1,1608640000000,,\n",
        "time_unix,a1,a2,b1,b2,a_wins,b_wins\n0,a,b,c,,1,0\n8640000,a,,c,,0,1\n",
    ] {
        assert_eq!(rate(other).as_ref(), Ok(&clean), "{other}");
    }
}

#[test]
fn a_file_that_cannot_be_rated_is_refused_with_the_line_and_the_cause() {
    for (results, cause) in [
        ("match,player\n1,a\n", "rank"),
        ("match,player,rank\n1,a,1\n1,b,0\n", "the winner has rank 1"),
        ("match,player,rank\n1,a,1\n1,a,2\n", "twice"),
        ("match,player,rank\n", "no results"),
        ("match,player,rank\n1,a,1\n1,b,2\n2,a,1\n", "line 4: this match has fewer than two teams"),
        ("match,team,player,rank\n1,x,a,1\n1,y,a,2\n", "has player \"a\" twice"),
        ("match,team,player,rank\n1,x,a,1\n1,x,b,2\n", "a teammate has rank 1"),
        ("match,player,rank,score\n1,a,1,many\n", "score"),
        ("match,player,rank,time\n1,a,1,noon\n", "seconds since 1970"),
    ] {
        let complaint = rate(results).unwrap_err();
        assert!(complaint.contains(cause), "{complaint}");
    }
}

#[test]
fn a_column_that_is_not_used_is_named() {
    let (said, _) = rate("match,player,rank,kills\n1,a,1,3\n1,b,2,1\n").unwrap();
    assert!(said.starts_with("warning: these columns are not used: [\"kills\"]"), "{said}");
}
