//! Reads how the two values of a failed comparison differ. That chooses experiments, and proves nothing.

use crate::outcome::Failure;
use crate::pattern;
use crate::text::{clip, count};

const MAX_VALUE_BYTES: usize = 1 << 14;
/// Relative. A single-precision float has about seven digits.
const ROUNDING: f64 = 2e-7;
const MINUTES_A_DAY: i64 = 24 * 60;

#[derive(Clone, Debug, PartialEq)]
pub enum Contrast {
    LineEnds,
    ColourCodes,
    PathSeparators,
    NumberSeparators,
    /// The two numbers.
    Rounding(String, String),
    /// Two times, this many minutes apart in either direction.
    Hours(i64),
    Dates,
    Order,
}

impl Contrast {
    pub fn of(failure: &Failure) -> Option<Self> {
        compared(failure).into_iter().find_map(|[one, other]| Self::between(&one, &other))
    }

    fn between(one: &str, other: &str) -> Option<Self> {
        let equal_without = |it: &regex::Regex, by| it.replace_all(one, by) == it.replace_all(other, by);
        let colours = pattern!(r"(\\(x1[bB]|u001[bB]|u\{1b\}|e))?\[[\d;]*m");
        let separator = pattern!(r"(\d)([.,' \u{a0}\u{202f}’]|\\xa0|\\u202f)?");
        match () {
            () if one == other || one.len().max(other.len()) > MAX_VALUE_BYTES => None,
            () if equal_without(pattern!(r"\\r|\r"), "") => Some(Self::LineEnds),
            () if equal_without(colours, "") => Some(Self::ColourCodes),
            () if equal_without(pattern!(r"\\+|/"), "/") => Some(Self::PathSeparators),
            () if let Some(found) = of_numbers(one, other) => Some(found),
            () if equal_without(separator, "$1") && one.contains(['"', '\'']) => Some(Self::NumberSeparators),
            () => (items(one) == items(other) && !equal_without(pattern!(r"\W"), "")).then_some(Self::Order),
        }
    }

    /// To follow "the values".
    pub fn describe(&self) -> String {
        match self {
            Self::LineEnds => "differ only in their line ends".to_owned(),
            Self::ColourCodes => "differ only in colour codes".to_owned(),
            Self::PathSeparators => "differ only in a path's separators".to_owned(),
            Self::NumberSeparators => "differ only in a number's separators".to_owned(),
            Self::Rounding(one, other) => {
                format!("differ only in a float's last digits: {} and {}", clip(one, 30), clip(other, 30))
            }
            Self::Hours(minutes) if minutes % 60 == 0 => {
                format!("are {} apart", count((minutes / 60).unsigned_abs() as usize, "hour"))
            }
            Self::Hours(minutes) => format!("are {minutes} minutes apart"),
            Self::Dates => "differ only in a date".to_owned(),
            Self::Order => "have the same items in another order".to_owned(),
        }
    }
}

/// Each way in which the message may hold the two values.
fn compared(failure: &Failure) -> Vec<[String; 2]> {
    let wordings = [
        pattern!(
            r"(?m)^\s*(?:Expected|expected|left)[a-z ]*:\s+(.+)\n(?:.*\n)??\s*(?:Received|actual|got|right)[a-z ]*:\s+(.+)"
        ),
        pattern!(r"(?m)^(?:\w*Error: )?(?:assert |\w+ differ: )?(.+) (?:==|!==?) (.+)$"),
        pattern!(r"expected (.+) to (?:be|(?:deeply |strictly )?equal) (.+?)(?: // .*)?(?:\n|$)"),
        pattern!(r"(?:got|=):? (.+?)[,;]? (?:want|expected):? (.+)"),
        pattern!(r"(?:want|expected):? (.+?)[,;]? (?:but )?(?:got|was):? (.+)"),
    ];
    let pair = |it: regex::Captures<'_>| [it[1].trim().to_owned(), it[2].trim().to_owned()];
    let whole = failure.actual.split_once('\n').map(|(one, other)| [one.to_owned(), other.to_owned()]);
    let side = |left_out: char| {
        let lines = failure.message.lines().skip(1).map(str::trim_start);
        let marked = lines.filter(|it| !it.starts_with([left_out, '?', '^']));
        let kept = marked.filter(|it| !pattern!(r"^[-+] (Expected|Received|actual|expected)\b").is_match(it));
        Vec::from_iter(kept.map(|it| it.trim_start_matches(['+', '-']).trim())).join("\n")
    };
    let worded = wordings.into_iter().filter_map(|it| it.captures(&failure.message).map(pair));
    whole.into_iter().chain(worded).chain([[side('+'), side('-')]]).collect()
}

fn items(text: &str) -> Vec<&str> {
    let mut items = Vec::from_iter(pattern!(r"\w+").find_iter(text).map(|it| it.as_str()));
    items.sort_unstable();
    items
}

/// For values that differ in nothing but their numbers.
fn of_numbers(one: &str, other: &str) -> Option<Contrast> {
    let number = pattern!(r"\d+(\.\d+)?(e-?\d+)?");
    let bare = |text: &str| pattern!(r"[AP]M").replace_all(&number.replace_all(text, "#"), "").into_owned();
    let pairs = number.find_iter(one).zip(number.find_iter(other)).map(|(a, b)| (a.as_str(), b.as_str()));
    let pairs: Vec<(&str, &str)> = pairs.filter(|(a, b)| a != b).collect();
    let &(first, second) = pairs.first().filter(|_| bare(one) == bare(other))?;
    let value = |text: &str| text.parse::<f64>().unwrap_or_default();
    let gap = |&(a, b): &(&str, &str)| (value(a) - value(b)).abs();
    let is_rounded = |it: &(&str, &str)| {
        let digits = |text: &str| text.split_once('.').map_or(0, |it| it.1.len());
        digits(it.0).max(digits(it.1)) > 5
            && gap(it) <= (ROUNDING * value(it.0)).min(1e-3_f64.max(1e-14 * value(it.0)))
    };
    let time = |text: &str| -> Vec<i64> {
        let times = pattern!(r"(?:\b|T)(\d\d?):(\d\d)(?::\d\d)?\b|datetime\(\d+, \d+, \d+, (\d+), (\d+)");
        let minutes = |it: regex::Captures<'_>| {
            let (_, [hours, minutes]) = it.extract();
            60 * value(hours) as i64 + value(minutes) as i64
        };
        times.captures_iter(text).map(minutes).collect()
    };
    let of_clocks = time(one).into_iter().zip(time(other)).map(|(a, b)| (a - b).abs()).find(|it| *it > 0);
    let unit = if value(first) > 1e11 { 60_000.0 } else { 60.0 };
    let of_epochs = (value(first) > 1e8).then(|| gap(&(first, second)) / unit).filter(|it| it.fract() == 0.0);
    let minutes =
        of_clocks.or(of_epochs.map(|it| it as i64)).filter(|it| it % 30 == 0 && *it < MINUTES_A_DAY);
    let date = pattern!(
        r"\d{4}[-/]\d\d?[-/]\d|\d[./]\d\d?[./]\d{4}|date(time)?\(\d{4}|\b(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\w* \d"
    );
    if pairs.iter().all(is_rounded) {
        Some(Contrast::Rounding(first.to_owned(), second.to_owned()))
    } else {
        minutes.map(Contrast::Hours).or(date.is_match(one).then_some(Contrast::Dates))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn read(message: &str) -> String {
        let failure = Failure { message: message.to_owned(), ..Failure::default() };
        Contrast::of(&failure).map(|it| it.describe()).unwrap_or_default()
    }

    #[test]
    fn each_runners_wording_is_read() {
        for (message, said) in [
            (r"assert 'a\r\nb' == 'a\nb'", "line ends"),
            (r"'out\\a.txt' != 'out/a.txt'", "path's separators"),
            (
                "expect(a).toBe(b)\n\nExpected: \"12,500 steps\"\nReceived: \"12.500 steps\"",
                "number's separators",
            ),
            ("assert 0.30000000000000004 == 0.3", "last digits"),
            ("expected '2021-03-14T02:10' to be '2021-03-14T09:10' // Object.is equality", "7 hours apart"),
            ("got 1700000000, want 1700019800", "330 minutes apart"),
            ("assertion failed\n  left: [\"b\", \"a\"]\n right: [\"a\", \"b\"]", "another order"),
            (
                "Expected values to be equal:\n+ actual - expected\n\n  [\n+   'b',\n    'a',\n-   'b'\n  ]",
                "another order",
            ),
            (r"assert '\x1b[31mno\x1b[0m' == 'no'", "colour codes"),
            ("assert '2026-03-01' == '2026-02-28'", "a date"),
        ] {
            assert!(read(message).contains(said), "{message}: {}", read(message));
        }
    }

    #[test]
    fn a_wrong_value_has_no_excuse() {
        for message in [
            "assert 900 == 1000",
            "assert 1.5 == 15",
            "assert 0.1 == 0.10001",
            "assert 1700000005.123456 == 1700000300.123456",
            "'a b' != 'a, b'",
            "boom",
        ] {
            assert_eq!(read(message), "", "{message}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_sides_may_be_swapped(one in r"[a-c0-9:.,/\\' ]{1,12}", other in r"[a-c0-9:.,/\\' ]{1,12}") {
            let kind = |a, b| Contrast::between(&format!("'{a}'"), &format!("'{b}'")).map(|it| std::mem::discriminant(&it));
            prop_assert_eq!(kind(&one, &other), kind(&other, &one));
        }
    }
}
