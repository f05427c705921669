//! Something that the test needs is gone or out of date, and its error does not say so outright.

use super::{Found, Sign, Subject, brief};
use crate::machine::Sought;
use crate::pattern;
use crate::plan::Behaviour;

pub fn find(&Subject { case, .. }: &Subject<'_>) -> Option<Found> {
    let is_old = case.behaviour == Behaviour::Steady
        && case.base.fails()
        && case.past.as_ref().is_none_or(|it| !it.passed_before);
    // No clock of ours reaches the code that checks one.
    let expiry = pattern!(r"(?i)cert(ificate)?[ _](has[ _]|is )?expired");
    if let Some(words) = expiry.find(&case.failure.message).filter(|_| is_old) {
        let fact = format!("It fails at the base too, and says \"{}\": a date has passed.", words.as_str());
        return Some(
            Sign::Expired.shown_by(fact).advising("Have the test make a fresh one, or fix its clock."),
        );
    }
    let (fact, remedy) = match case.sought? {
        Sought::Program(name) => {
            (format!("calls the program `{}`, which is not installed", brief(name)), "Install it.")
        }
        Sought::Host(name) => (
            format!("tries to reach {} over the network, and cannot", brief(name)),
            "Make it reachable, or stand in for it.",
        ),
    };
    let found = Sign::HiddenLack.shown_by(format!("The code under test {fact}. The error does not say so."));
    Some(found.advising(remedy).asking("A run with it supplied: the test may fail for another reason too."))
}
