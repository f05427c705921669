//! What is known of a failure for which nothing else speaks.

use super::{Found, Sign, Subject};
use crate::plan::{Observed, Proof};
use crate::text::clip;

pub fn find(&Subject { case, .. }: &Subject<'_>) -> Option<Found> {
    let now = clip(&case.failure.gist(), 140);
    if !case.revert.is_empty() || case.base == Observed::Passes {
        let found = Sign::Unexplained
            .shown_by("The change altered this behaviour, and redress cannot tell if it meant to.");
        return Some(
            found.asking(format!("Did you mean this? The test passed before and now gets \"{now}\".")),
        );
    }
    let question = match (case.distrust.as_deref().or(case.base.why_unknown()), &case.base_proof) {
        (Some(why), _) => format!("A run at the base, which was not possible: {why}."),
        (None, Proof::Lacking(why)) => format!("A run of the base by itself. It fails there too, but {why}."),
        _ if case.base.fails() => {
            "Whether the new failure is meant. At the base it fails in another way.".to_owned()
        }
        _ => "A run at the base.".to_owned(),
    };
    let fact = format!("It fails with \"{now}\", and nothing shows which side is wrong.");
    Some(Sign::Unexplained.shown_by(fact).asking(question))
}
