//! How the test fails: with a value or an error that nobody would choose, or for an interface that is gone.

use super::reading::Reading;
use super::{Found, Sign};
use crate::outcome::Outcome;
use crate::pattern;
use crate::symptom::is_assertion;
use crate::text::contains_word;

pub fn crash() -> Found {
    Sign::Crashes.shown_by("It ends in a crash or a hang, not in another result.")
}

pub fn find(Reading { subject, body, .. }: &Reading<'_>) -> Vec<Found> {
    let (case, message) = (subject.case, &subject.case.failure.message);
    let is_in_test = subject.raised_in_test().is_some();
    let misuse = pattern!(
        r"unexpected keyword|positional argument|abstract class|arguments? (was|were) supplied|arguments in call"
    );
    let incidental = pattern!(concat!(
        r"\b(Type|Attribute|Key|Index|Reference|Range|Recursion|UnboundLocal)Error\b",
        r"|Cannot read propert|is not (a function|iterable)"
    ));
    // Further down, a message explains its values, and may name any error.
    let mut named = message.lines().enumerate().filter(|(at, line)| *at == 0 || line.starts_with("Error "));
    let is_caught = subject.refusal().is_none()
        && named.any(|(_, line)| incidental.find(line).is_some_and(|it| !body.contains(it.as_str())));
    let degenerate =
        pattern!(r"\b(None|null|undefined|NaN|nan|Infinity|nil)\b|\[object Object\]|Invalid Date");
    let value = degenerate.find_iter(message).map(|it| it.as_str()).find(|it| !contains_word(body, it));
    let is_unasked = pattern!(r"not\.toThrow|to not throw|unwanted exception").is_match(message);
    let found = if is_in_test
        && !is_assertion(case.failure)
        && (case.symptom.missing_name().is_some() || misuse.is_match(message))
    {
        Some(Sign::OldInterface.shown_by("The test itself uses a name or a signature that is gone."))
    } else if subject.crashes() || is_caught || case.result.outcome == Outcome::TimedOut {
        Some(crash())
    } else if (!is_in_test || is_unasked) && !super::refusal::expects_an_error(body) {
        Some(Sign::UnexpectedError.shown_by("The application throws where it used to answer."))
    } else {
        value.map(|it| {
            Sign::DegenerateValue.shown_by(format!("It gets `{it}`, which is seldom a chosen result."))
        })
    };
    found.into_iter().collect()
}
