//! Numbers as spreadsheets write them: `1234.5`, `1234,5`, `1,234.5`, `1.234,5`, `1 234,5`.

use std::borrow::Cow;
use std::cell::Cell;

const GROUPING: [char; 7] = [',', '.', ' ', '\u{a0}', '\u{202f}', '\'', '’'];

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub(super) enum BadNumber {
    #[error("not a number")]
    Malformed,
    #[error("not a whole number")]
    Fractional,
    #[error(
        "the '{0}' may mark decimals or thousands; save numbers without thousands separators, \
         and with a decimal point where commas separate the cells"
    )]
    Ambiguous(char),
}

/// What one file has revealed about its decimal mark.
pub(super) struct Notation {
    /// The mark that goes with the file's delimiter.
    customary: char,
    shown: Cell<Option<char>>,
}

impl Notation {
    pub(super) fn for_delimiter(delimiter: u8) -> Self {
        Self { customary: if delimiter == b';' { ',' } else { '.' }, shown: Cell::new(None) }
    }

    /// The number in the form that `str::parse` takes.
    pub(super) fn decimal<'a>(&self, text: &'a str) -> Result<Cow<'a, str>, BadNumber> {
        self.plain(text, false)
    }

    /// As [`Self::decimal`] for a whole number, which may be written as `12.0` or `1.2E+01`.
    pub(super) fn whole<'a>(&self, text: &'a str) -> Result<Cow<'a, str>, BadNumber> {
        let plain = self.plain(text, true)?;
        if all_digits(plain.trim_start_matches('-')) {
            return Ok(plain);
        }
        let value: f64 = plain.parse().map_err(|_| BadNumber::Malformed)?;
        if value.fract() == 0.0 { Ok(value.to_string().into()) } else { Err(BadNumber::Fractional) }
    }

    fn plain<'a>(&self, text: &'a str, whole: bool) -> Result<Cow<'a, str>, BadNumber> {
        if all_digits(text) {
            return Ok(text.into());
        }
        let (sign, unsigned) = match text.strip_prefix(['-', '−']) {
            Some(unsigned) => ("-", unsigned),
            None => ("", text.strip_prefix('+').unwrap_or(text)),
        };
        let (digits, exponent) =
            unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
        let mark = self.decimal_mark(digits, whole, !exponent.is_empty())?;
        let (integer, fraction) =
            mark.and_then(|mark| digits.rsplit_once(mark)).unwrap_or((digits, ""));
        if !(all_digits(integer) || is_grouped(integer)) || !all_digits(fraction) {
            return Err(BadNumber::Malformed);
        }
        let mut plain = String::from(sign);
        plain.extend(integer.chars().filter(char::is_ascii_digit));
        if mark.is_some() {
            plain.extend([".", fraction]);
        }
        plain.push_str(exponent);
        if plain.parse::<f64>().is_ok() { Ok(plain.into()) } else { Err(BadNumber::Malformed) }
    }

    fn decimal_mark(
        &self,
        digits: &str,
        whole: bool,
        scientific: bool,
    ) -> Result<Option<char>, BadNumber> {
        let Some(mark) = digits.chars().rfind(|mark| matches!(mark, '.' | ',')) else {
            return Ok(None);
        };
        if scientific || !is_grouped(digits) {
            self.shown.set(Some(mark));
            return Ok(Some(mark));
        }
        if digits.matches(mark).count() > 1 {
            return Ok(None);
        }
        // What is left looks like `1,234`, and only the rest of the file can tell what it means.
        match self.shown.get() {
            Some(shown) => Ok((shown == mark).then_some(mark)),
            None if mark == self.customary => Ok(Some(mark)),
            None if whole && !digits.ends_with("000") => Ok(None),
            None => Err(BadNumber::Ambiguous(mark)),
        }
    }
}

fn all_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether one separator divides the digits into thousands.
fn is_grouped(text: &str) -> bool {
    let Some(separator) = text.chars().find(|mark| GROUPING.contains(mark)) else { return false };
    let mut groups = text.split(separator);
    let leads = |first: &str| (1..=3).contains(&first.len()) && !first.starts_with('0');
    groups.next().is_some_and(|first| leads(first) && all_digits(first))
        && groups.all(|group| group.len() == 3 && all_digits(group))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decimal(delimiter: u8, text: &str) -> Result<f64, BadNumber> {
        Notation::for_delimiter(delimiter).decimal(text).map(|plain| plain.parse().unwrap())
    }

    #[test]
    fn a_number_with_one_meaning_is_read_under_any_delimiter() {
        for text in ["1234.5", "1234,5", "1,234.5", "1.234,5", "1 234,5", "1'234.5", "1,2345E+03"] {
            for delimiter in *b",;\t" {
                assert_eq!(decimal(delimiter, text), Ok(1234.5), "{text}");
            }
        }
        assert_eq!(decimal(b',', "−0,125"), Ok(-0.125));
        assert_eq!(decimal(b';', "1.234.567"), Ok(1_234_567.0));
    }

    #[test]
    fn an_unexpected_mark_before_three_digits_is_ambiguous() {
        assert_eq!(decimal(b',', "1.500"), Ok(1.5));
        assert_eq!(decimal(b';', "1,500"), Ok(1.5));
        assert_eq!(decimal(b',', "1,500"), Err(BadNumber::Ambiguous(',')));
        assert_eq!(decimal(b';', "1.500"), Err(BadNumber::Ambiguous('.')));
    }

    #[test]
    fn an_earlier_cell_settles_the_mark() {
        let notation = Notation::for_delimiter(b';');
        notation.decimal("0.134").unwrap();
        assert_eq!(notation.decimal("12.766").unwrap(), "12.766");
        assert_eq!(notation.decimal("12,766").unwrap(), "12766");
    }

    #[test]
    fn a_whole_number_may_be_dressed_as_a_decimal() {
        let whole = |text| Notation::for_delimiter(b',').whole(text).map(Cow::into_owned);
        for text in ["1200", "1200.00", "1.2E+03", "1,200", "+1200"] {
            assert_eq!(whole(text).unwrap(), "1200");
        }
        assert_eq!(whole("1200.5"), Err(BadNumber::Fractional));
    }

    #[test]
    fn words_and_stray_marks_are_not_numbers() {
        for text in ["NaN", "inf", "-", ".", "1,23,4", "12 34", "1e", "5%", "e5"] {
            assert_eq!(decimal(b',', text), Err(BadNumber::Malformed), "{text}");
        }
    }
}
