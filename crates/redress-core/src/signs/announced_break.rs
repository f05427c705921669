//! The author says that behaviour changes, and not only that something is added or mended.

use super::reading::Reading;
use super::{Found, Sign};
use crate::pattern;

pub fn find(reading: &Reading<'_>) -> Vec<Found> {
    let plainly = pattern!(concat!(
        r"(?i)!:|\b(breaking|backwards?[- ]incompat|deprecat|versionchanged)",
        r"|^\W*(\S+: )?(renam|revert|chang|switch|reword|drop|stop|don.?t|do not|no longer|always|never|leave)"
    ));
    let in_passing = pattern!(concat!(
        r"(?i)\b(renam|remov|dropp?|chang|switch|replac|reword)\w*",
        r"|\b(now|no longer|instead of|rather than|by default|don.?t|do not)\b"
    ));
    let (topic, subjects) = (reading.topic(), &reading.subject.intent.subjects);
    let on_topic = || reading.said.iter().copied().filter(|it| !it.stems.is_disjoint(&topic));
    let only_subject = subjects.iter().filter(|it| subjects.len() == 1 && reading.said.contains(it));
    let plain = on_topic().chain(only_subject).find(|it| plainly.is_match(&it.text));
    let said = plain.or_else(|| on_topic().find(|it| in_passing.is_match(&it.text)));
    Vec::from_iter(said.map(|it| {
        Sign::AnnouncesADifference
            .shown_by(format!("A change of behaviour is mentioned in {}.", it.origin))
            .quoting(it)
    }))
}
