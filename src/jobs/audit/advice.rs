//! What each kind of risk costs, how it fails, and how to test it.

use redress_scan::audit::RiskKind;

use super::document::Degree::{self, High, Low, Medium};

pub struct Advice {
    pub impact: Degree,
    pub detectability: Degree,
    /// `{}` stands for the workflow.
    pub consequence: &'static str,
    /// `{}` stands for the way in, and `{code}` for the line.
    pub proof: &'static str,
    pub failure_modes: &'static [&'static str],
}

pub fn on(kind: RiskKind) -> Advice {
    let (impact, detectability, consequence, proof, failure_modes): (_, _, _, _, &[&str]) = match kind {
        RiskKind::Tenant => (
            High,
            Low,
            "one user can reach another's data through {}",
            "With records of two owners, {} as the one and for the other's; expect nothing of it to be shown or changed",
            &["another owner's id as input", "stale membership"],
        ),
        RiskKind::Permission => (
            High,
            Low,
            "a user without the right can use {}",
            "As a user whom `{code}` should stop, {}; expect a refusal and no change",
            &["a lesser role", "a right that was just withdrawn"],
        ),
        RiskKind::Signature => (
            High,
            Low,
            "forged or altered input gets through {}",
            "With input that is sound but for what `{code}` checks, {}; expect a refusal",
            &["altered, cut or empty input", "a replay", "a changed key or algorithm"],
        ),
        RiskKind::Authentication => (
            High,
            Low,
            "a stranger, or wrong credentials, get through {}",
            "With credentials that `{code}` should stop, {}; expect a refusal",
            &["missing or malformed credentials", "a disabled account"],
        ),
        RiskKind::Duplicate => (
            High,
            Medium,
            "a repeat of {} takes effect twice",
            "Twice with the same input, {}; expect one effect and a refusal",
            &["a repeated delivery", "two requests at once"],
        ),
        RiskKind::Money => (
            High,
            Medium,
            "{} handles a wrong amount",
            "With amounts on both sides of `{code}`, {}; assert the exact sums",
            &["zero, negative or extreme amounts", "a half-done payment"],
        ),
        RiskKind::Expiry => (
            High,
            Low,
            "something out of date is still accepted by {}",
            "With a frozen clock on each side of `{code}`, {}; expect a refusal only past it",
            &["the moment of expiry", "clocks that differ"],
        ),
        RiskKind::Deletion => (
            Medium,
            Low,
            "data that {} should remove stays",
            "With a record and a neighbour, {}; expect only the record to be gone",
            &["a repeated deletion", "records that depend on it"],
        ),
        RiskKind::Limit => (
            Medium,
            Medium,
            "{} can be used without limit",
            "Up to what `{code}` allows and once more, {}; expect only the last to be refused",
            &["the last allowed use", "two requests at once"],
        ),
        RiskKind::State => (
            Medium,
            Medium,
            "{} leaves a record in the wrong state",
            "From each state, {}; assert the state afterwards",
            &["steps out of order", "a repeated step"],
        ),
        RiskKind::Transaction => (
            Medium,
            Low,
            "a failure leaves {} half done",
            "With its last write made to fail, {}; expect none of its writes",
            &["a failure half way", "two writers at once"],
        ),
        RiskKind::Write => (
            Medium,
            High,
            "{} reports a change that is not stored",
            "First {}, then read the record back; assert what `{code}` stores",
            &["a failed write", "a stale read"],
        ),
        RiskKind::Message => (
            Medium,
            Low,
            "the message of {} is never sent",
            "With a fake outbox, {}; assert the recipient, and that one message went",
            &["an outage", "a late or repeated delivery"],
        ),
        RiskKind::Migration => (
            Medium,
            Medium,
            "{} destroys data that is still needed",
            "On a copy of real rows, {}; compare what is left",
            &["old and new code side by side"],
        ),
        RiskKind::Cache => (
            Low,
            Medium,
            "readers see stale data after {}",
            "Read, then {}, then read again; expect the new value",
            &["a stale entry"],
        ),
        RiskKind::Input => (
            Low,
            High,
            "bad input gets further into {}",
            "With input that `{code}` should stop, {}; expect its error",
            &["invalid or empty input"],
        ),
    };
    Advice { impact, detectability, consequence, proof, failure_modes }
}
