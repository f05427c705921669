//! Reduces a failure to what it shares with others of the same cause.

use crate::outcome::Failure;
use crate::pattern;
use crate::text::clip;

/// The message without what differs from run to run: addresses, times, ports and temporary paths.
fn steady_text(text: &str) -> String {
    let volatile = pattern!(
        r"0x[0-9a-fA-F]+|\d+(\.\d+)? ?m?s\b|:\d{4,5}\b|\S*/(tmp|T)/\S+|\d{4}-\d\d-\d\d[T ][\d:.]+|\d{9,}"
    );
    volatile.replace_all(text, "#").into_owned()
}

/// Equal for failures that probably have one cause, whatever values they were given.
pub fn signature(failure: &Failure) -> String {
    let values = pattern!(r#""[^"]*"|'[^']*'|\b[0-9a-f]{8}-[0-9a-f-]{27}|\w*\d\w*"#);
    clip(&values.replace_all(&steady_text(&failure.headline()), "#"), 120)
}

/// Whether a failure on the same code is the first one again, and not one for want of something in that tree.
pub fn reproduces(first: &Failure, again: &Failure) -> bool {
    // These types say nothing, so the message's first words stand in for them.
    let opening = |failure: &Failure| {
        let is_vague = matches!(failure.kind.as_str(), "" | "Error");
        if is_vague { clip(&signature(failure), failure.kind.len() + 12) } else { String::new() }
    };
    first.kind == again.kind && first.frames.last() == again.frames.last() && opening(first) == opening(again)
}

/// Whether two runs of one test failed in the same way.
pub fn same_failure(first: &Failure, second: &Failure) -> bool {
    let gist = |failure: &Failure| {
        let values =
            failure.message.lines().filter(|line| pattern!(r"^\s*(Received|left|right)\b").is_match(line));
        steady_text(&values.fold(failure.headline(), |gist, line| gist + line))
    };
    gist(first) == gist(second)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failure(message: &str) -> Failure {
        Failure { kind: "Error".into(), message: message.into(), ..Failure::default() }
    }

    #[test]
    fn values_split_failures_but_not_signatures() {
        let (one, two) = (failure("toBe\nReceived: 1"), failure("toBe\nReceived: 2"));
        assert_eq!(signature(&one), signature(&two));
        let order = |id: &str| failure(&format!("{id} was not found"));
        assert!(reproduces(
            &order("e499f8a9-abcd-11f2-9235-92fce88dc9b9"),
            &order("0b7c11de-004d-11f2-beef-92fce88dc9b9")
        ));
        assert!(!reproduces(&one, &failure("Cannot find module './dist'")));
        assert!(!same_failure(&one, &two));
        assert!(same_failure(&failure("<A at 0x7f> after 12ms"), &failure("<A at 0x9c> after 31ms")));
    }
}
