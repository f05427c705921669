//! An element that is gone is never healed onto one that resembles it.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::recording::verdict;

const WORDS: [&str; 7] = ["Save", "Save draft", "Save all", "Send", "Clear completed", "Hide completed", ""];

#[derive(Clone, Debug)]
struct Control {
    kind: usize,
    words: usize,
    class: usize,
    has_id: bool,
    starts_group: bool,
}

fn control() -> impl Strategy<Value = Control> {
    (0..3_usize, 0..WORDS.len(), 0..2_usize, any::<bool>(), prop::bool::weighted(0.2)).prop_map(
        |(kind, words, class, has_id, starts_group)| Control { kind, words, class, has_id, starts_group },
    )
}

/// `style` is a prefix of every class and id, so that a change of it is a redesign.
fn page(controls: &[Control], target: usize, has_target: bool, style: &str) -> String {
    let mut html = "<h1>Drafts</h1><div>".to_owned();
    for (index, control) in controls.iter().enumerate() {
        html += if control.starts_group { "</div><div>" } else { "" };
        let id = if control.has_id {
            format!(" id=\"{style}control-{}\"", char::from(b'a' + index as u8))
        } else {
            String::new()
        };
        let own = if index == target { " data-testid=\"it\" target" } else { "" };
        let (attributes, words) = (
            format!("class=\"{style}{}\"{id}{own}", ["action", "action wide"][control.class]),
            WORDS[control.words],
        );
        if index != target || has_target {
            html += &match control.kind {
                0 => format!("<button {attributes}>{words}</button>"),
                1 => format!("<a href=\"#\" {attributes}>{words}</a>"),
                _ => format!("<input placeholder=\"{words}\" {attributes}>"),
            };
        }
    }
    html + "</div>"
}

const STEP: &str = "click internal:testid=[data-testid=\"it\"s]";

proptest! {
    #![proptest_config(Config { cases: 600, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_removed_element_is_never_healed(controls in prop::collection::vec(control(), 2..7), target: prop::sample::Index, is_restyled: bool) {
        let target = target.index(controls.len());
        let (before, after) = (page(&controls, target, true, ""), page(&controls, target, false, if is_restyled { "new-" } else { "" }));
        let verdict = verdict(STEP, &before, &after);
        prop_assert!(!verdict.starts_with("heal"), "{verdict}\n{before}\n{after}");
    }

    #[test]
    fn a_renamed_element_among_the_same_look_alikes_is(controls in prop::collection::vec(control(), 2..7), target: prop::sample::Index) {
        let target = target.index(controls.len());
        let is_distinct = controls.iter().filter(|it| it.words == controls[target].words).count() == 1;
        prop_assume!(is_distinct);
        let before = page(&controls, target, true, "");
        let after = before.replace("\"it\" target", "\"this\"");
        prop_assert_eq!(verdict(STEP, &before, &after), "heal getByTestId('this')", "{}", before);
    }
}
