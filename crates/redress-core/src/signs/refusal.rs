//! The change alters what the application refuses, or how.

use super::reading::Reading;
use super::subject::words_of;
use super::{Found, Sign};
use crate::intent::{Sentence, stems};
use crate::pattern;

pub fn expects_an_error(test: &str) -> bool {
    let expects = pattern!(
        r"(?i)(\bnot\W+(?:to\W*)?)?(raises|warns|throws?|throwError|rejects|rejectedWith|unwrap_err|should_panic)(Regex)?\b"
    );
    expects.captures_iter(test).any(|found| found.get(1).is_none())
}

pub fn find(Reading { subject, body, said, .. }: &Reading<'_>) -> Vec<Found> {
    let failure = subject.case.failure;
    let is_missed = pattern!(concat!(
        r"(?i)did not (raise|throw|panic|warn)|not (raised|triggered)|\] to throw an error|no exception was raised|",
        r"missing expected (exception|rejection)|resolved instead of reject|unwrap_err|is_err\(\)"
    ))
    .is_match(&failure.message);
    let forbids = pattern!(concat!(
        r"(?i)\b(rais|throw|reject|refus|disallow|forbid|deprecat|requir|validat|enforc|strict|warn|error)\w*",
        r"|no longer (allow|accept|support)"
    ));
    let allows = pattern!(concat!(
        r"(?i)\b(allow|accept|permit|tolerat|support|relax|ignor|remov|deprecat)\w*",
        r"|(no longer|n.t|not) (rais|throw|reject|fail|panic|warn)"
    ));
    let written = subject.refusal().filter(|at| subject.change.hunk_at(at).is_some());
    let is_of_an_error = expects_an_error(body) && !subject.crashes();
    if !is_missed && !is_of_an_error && subject.refusal().is_none() {
        return Vec::new();
    }
    let topic = &words_of(subject.case.result) | &stems(&failure.message);
    let is_it = |it: &&&Sentence| {
        let is_about_it = subject.intent.subjects.contains(it) || !it.stems.is_disjoint(&topic);
        is_about_it && if is_missed { allows } else { forbids }.is_match(&it.text)
    };
    [
        written.map(|at| {
            Sign::NewRefusal.shown_by(format!("The change wrote the error that is raised at {at}."))
        }),
        said.iter().find(is_it).map(|it| {
            Sign::AnnouncedRefusal
                .shown_by(format!("Errors, or what is allowed, are mentioned in {}.", it.origin))
                .quoting(it)
        }),
    ]
    .into_iter()
    .flatten()
    .collect()
}
