//! The test sets a variable under nearly the name that the application missed.

use super::{Found, Sign, Subject};
use crate::code::tokens::resembles;
use crate::pattern;
use crate::symptom::{MissingResource, Resource, Symptom};

pub fn find(subject: &Subject<'_>) -> Option<Found> {
    let Symptom::Environment(MissingResource { resource: Resource::Variable, name: Some(name), .. }) =
        &subject.case.symptom
    else {
        return None;
    };
    let source = subject.evidence.source(&subject.case.result.path)?;
    let variable = pattern!(r"\b[A-Z][A-Z0-9_]{3,}\b");
    let other = variable.find_iter(source).map(|it| it.as_str()).find(|other| resembles(name, other))?;
    subject.raised_in_test().is_none().then(|| {
        let fact =
            format!("The application reads a variable that is not set, while the test sets `{other}`.");
        Sign::MisspeltVariable.shown_by(fact).asking("Which spelling is the intended one.")
    })
}
