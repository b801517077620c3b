//! Files as editors and spreadsheets save them.

#![cfg(test)]

use std::collections::BTreeMap;
use std::io::Write;

use muster_files::{
    CsvReader, CsvWriter, InputError, Numbers, line_of_key, parse_toml, read_text, read_toml_text,
};
use tempfile::NamedTempFile;

fn file(bytes: impl AsRef<[u8]>) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes.as_ref()).unwrap();
    file
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn players(bytes: impl AsRef<[u8]>) -> Result<Vec<(String, f64)>, InputError> {
    let file = file(bytes);
    let (mut csv, [player, shares]) = CsvReader::open(&file, [&["player", "name"], &["shares"]])?;
    csv.expect(Numbers::Decimal, [shares]);
    let mut players = Vec::new();
    while let Some(row) = csv.next_row()? {
        players.push((row.text(player)?.to_owned(), row.number(shares)?));
    }
    Ok(players)
}

#[test]
fn every_way_to_save_a_table_reads_the_same() {
    let saved: [&[u8]; _] = [
        "player,shares\nZoë,0.5\nbo,1".as_bytes(),
        "\u{feff}player,shares\r\nZoë,0.5\r\nbo,1\r\n".as_bytes(),
        "player,shares\rZoë,0.5\rbo,1\r".as_bytes(),
        "player;shares\nZoë;0,5\nbo;1\n".as_bytes(),
        &utf16("\u{feff}player\tshares\r\nZoë\t0,5\r\nbo\t1\r\n"),
        "sep=:\nplayer:shares\nZoë:0.5\nbo:1\n".as_bytes(),
        "Shares, Note, NAME\n 0.5 ,\"two\nlines\", Zoë\n\n,,\n1,,bo,,\n".as_bytes(),
        "Launch day, by player\n\nplayer;shares\nZoë;0,5\nplayer;shares\nbo;1\n".as_bytes(),
    ];
    for bytes in saved {
        let expected = vec![("Zoë".to_owned(), 0.5), ("bo".to_owned(), 1.0)];
        assert_eq!(players(bytes), Ok(expected), "{}", String::from_utf8_lossy(bytes));
    }
}

#[test]
fn a_fault_is_told_with_its_line_and_cause() {
    for (text, line, cause) in [
        ("", 1, "no header"),
        ("Title\nplayer,rating\n", 2, "no column `shares`"),
        ("player,shares,Shares\n", 1, "appears twice"),
        (
            "player,shares\r\n\r\n\"a\r\nb\",1\r\nc,half\r\n",
            5,
            "`shares` is \"half\": not a number",
        ),
        ("player,shares\na,0,5\n", 2, "3 cells"),
        ("player,shares\na\n", 2, "`shares` is empty"),
        ("player;shares\na;1.500\n", 2, "decimals or thousands"),
        ("player,shares,note\na,1,\"open\nb,1,\n", 2, "never closed"),
        ("PK\x03\x04\0\0", 1, "not UTF-8 text"),
    ] {
        let error = players(text).unwrap_err();
        assert_eq!(error.line(), Some(line), "{error}");
        assert!(error.cause().contains(cause), "{error}");
    }
}

#[test]
fn other_encodings_are_not_guessed() {
    for bytes in [b"player;shares\nZo\xeb;0,5\n".to_vec(), utf16("player,shares\nbo,1\n")] {
        let error = players(bytes).unwrap_err();
        assert!(error.cause().contains("save the file as UTF-8"), "{error}");
    }
}

/// Reads rows of a whole and a decimal number, forward and backward, which must make no difference.
fn numbers(delimiter: &str, rows: &[[&str; 2]]) -> Result<Vec<(u32, f64)>, String> {
    let read = |rows: &mut dyn Iterator<Item = &[&str; 2]>| {
        // Neither the note's mark nor its line break affects the result.
        let lines: String =
            rows.map(|[ms, rating]| format!("\"{ms}\"_\"{rating}\"_1.5_\"a\nb\"\n")).collect();
        let file = file(format!("ms_rating_version_note\n{lines}").replace('_', delimiter));
        let (mut csv, [ms, rating]) = CsvReader::open(&file, [&["ms"], &["rating"]])?;
        csv.expect(Numbers::Whole, [ms]);
        csv.expect(Numbers::Decimal, [rating]);
        let mut values = Vec::new();
        while let Some(row) = csv.next_row()? {
            values.push((row.integer(ms)?, row.number(rating)?));
        }
        Ok::<_, InputError>(values)
    };
    let forward = read(&mut rows.iter());
    let backward = read(&mut rows.iter().rev()).map(|rows| rows.into_iter().rev().collect());
    assert_eq!(forward.as_ref().ok(), backward.as_ref().ok(), "{rows:?}");
    forward.map_err(|error| error.cause().into())
}

#[test]
fn all_of_a_files_numbers_decide_its_notation_in_any_order() {
    for (delimiter, rows, expected) in [
        (";", [["1", "1.500"], ["2", "0,5"]], [(1, 1500.0), (2, 0.5)]),
        (";", [["1", "1.500"], ["2", "0.5"]], [(1, 1.5), (2, 0.5)]),
        (";", [["1", "1,500"], ["2", "0.5"]], [(1, 1500.0), (2, 0.5)]),
        (";", [["1", "1,500"], ["2", "7"]], [(1, 1.5), (2, 7.0)]),
        (";", [["1", "1.500"], ["1.000.000", "7"]], [(1, 1500.0), (1_000_000, 7.0)]),
        (";", [["1", "1.500"], ["1.500", "7"]], [(1, 1500.0), (1500, 7.0)]),
        (";", [["1", "1.500"], ["3.000", "7"]], [(1, 1500.0), (3000, 7.0)]),
        (";", [["3.000", "1"], ["2", "0.5"]], [(3, 1.0), (2, 0.5)]),
        (",", [["3,000", "1.500"], ["2", "7"]], [(3000, 1.5), (2, 7.0)]),
        (",", [["1", "1.500"], ["2", "0,5"]], [(1, 1500.0), (2, 0.5)]),
        ("\t", [["1", "1.500"], ["2", "0.5"]], [(1, 1.5), (2, 0.5)]),
    ] {
        assert_eq!(numbers(delimiter, &rows), Ok(expected.into()), "{rows:?}");
    }
}

#[test]
fn a_notation_that_is_ambiguous_or_mixed_is_refused() {
    let ambiguous = "may mark decimals or thousands";
    for (delimiter, rows, cause) in [
        (";", [["1", "1.500"], ["2", "7"]], ambiguous),
        (";", [["1", "3.000"], ["2", "7"]], ambiguous),
        (",", [["1", "1,500"], ["2", "7"]], ambiguous),
        ("\t", [["1", "1.500"], ["2", "7"]], ambiguous),
        ("\t", [["3,000", "1"], ["3.000", "7"]], ambiguous),
        (";", [["1", "0,5"], ["2", "0.5"]], "mixes decimal points and commas: line 2 has \"0,5\""),
        (";", [["1.000.000", "1"], ["2", "0.5"]], "mixes decimal points and commas"),
    ] {
        let error = numbers(delimiter, &rows).unwrap_err();
        assert!(error.contains(cause), "{rows:?}: {error}");
    }
}

#[test]
fn a_row_far_below_decides_too_and_lines_keep_their_numbers() {
    let text = format!("player;shares\n{}bo;0,5\n", "ann;1.500\n".repeat(100));
    let read = players(&text).unwrap();
    assert_eq!((read.len(), read[0].1, read[100].1), (101, 1500.0, 0.5));
    let error = players(text + "cy;0.5\n").unwrap_err();
    assert!(error.line() == Some(103) && error.cause().contains("line 102"), "{error}");
}

#[test]
fn a_formula_is_written_as_text_and_read_back_unchanged() {
    let mut bytes = Vec::new();
    let mut csv = CsvWriter::new(&mut bytes, &["player", "shares"]).unwrap();
    csv.write_row(&["=1+1", "-0.5"]).unwrap();
    csv.write_row(&["p-1", "1"]).unwrap();
    drop(csv);
    assert_eq!(bytes, b"player,shares\n'=1+1,-0.5\np-1,1\n");
    assert_eq!(players(bytes).unwrap()[0], ("=1+1".to_owned(), -0.5));
}

#[test]
fn text_loses_its_byte_order_mark_and_carriage_returns() {
    assert_eq!(read_text(file(utf16("\u{feff}a\r\nb"))).unwrap(), "a\nb\n");
}

#[test]
fn an_endless_line_is_refused() {
    let error = read_text(file(vec![b'x'; 2 << 20])).unwrap_err();
    assert!(error.cause().contains("longer than"), "{error}");
}

#[test]
fn a_toml_fault_names_its_line_and_key() {
    let read = |text| {
        let text = read_toml_text(file(text)).unwrap();
        parse_toml::<BTreeMap<String, BTreeMap<String, u8>>>("a.toml", &text).unwrap_err()
    };
    let error = read("\u{feff}[queue]\r\n\r\nlimit = \"many\"\r\n");
    assert_eq!(error.line(), Some(3));
    assert!(error.cause().starts_with("queue.limit: invalid type"), "{error}");
    assert_eq!(read("[queue]\nlimit = = 1\n").line(), Some(2));
    assert!(read("[queue]\nlimit\u{a0}= 1\n").cause().contains("no-break"));
    assert!(read("[queue]\nlimit = “1”\n").cause().contains("curly quotes"));
}

#[test]
fn a_key_is_found_however_it_is_nested() {
    let text = "a.b = 1\n[c]\nd = { e = 2 }\n[[f]]\ng = 3\n[[f]]\ng = 4\n";
    assert_eq!(line_of_key(text, &["a", "b"]), Some(1));
    assert_eq!(line_of_key(text, &["c", "d", "e"]), Some(3));
    assert_eq!(line_of_key(text, &["f", "1", "g"]), Some(7));
    assert_eq!(line_of_key(text, &["c", "x"]), None);
}
