//! Reasons why finding the element again does not show the test to be at fault.

use redress_core::locator::{Part, Words};
use redress_core::{pattern, renames};

use crate::css::Hook;
use crate::likeness::{Pages, overlap};
use crate::options::{Match, names_a_state};
use crate::source_facts::SourceFacts;
use crate::trace::Step;

/// Its parent, both neighbours and the words around it are nearly as they were.
const SAME_PLACE: f64 = 0.7;
const SIMILAR_WORDS: f64 = 0.4;

/// The element has lost a state that the locator asked for, or shows what no one would write.
pub fn sign_of_a_bug(found: &Match<'_>, source_facts: &SourceFacts<'_>) -> Option<String> {
    let (old, new) = (&found.old[found.was], &found.new[found.is]);
    if new.is_hidden && !old.is_hidden {
        return Some(format!("{} is hidden now", old.describe()));
    } else if looks_broken(new.caption()) && !looks_broken(old.caption()) {
        return Some(format!("{} now reads \"{}\"", old.describe(), new.caption()));
    }
    let is_renamed = |lost: &Hook| {
        found.successors(lost).iter().any(|new| !source_facts.had(&new.value))
            && !source_facts.has(&lost.value)
    };
    // A hook that the source still has was not renamed: the application has stopped setting it.
    let is_unset = |lost: &Hook| {
        !lost.attribute.is_empty() && source_facts.has(&lost.value) && !source_facts.removes(&lost.value)
    };
    let is_state = |lost: &Hook| lost.attribute != "id" && names_a_state(&lost.spelt) && !is_renamed(lost);
    let is_dangling = |lost: &Hook| {
        !lost.attribute.is_empty()
            && source_facts.removes(&lost.value)
            && source_facts.selects(lost)
            && !found.successors(lost).iter().any(|new| source_facts.selects(new))
    };
    if let Some(lost) = found.lost_hooks().into_iter().find(is_dangling) {
        return Some(format!(
            "{} has lost `{}`, which the application's own styles or scripts still use",
            old.describe(),
            lost.spelt
        ));
    }
    let lost = found
        .lost_hooks()
        .into_iter()
        .find(|lost| is_state(lost) || lost.attribute == "class" && is_unset(lost))?;
    Some(format!(
        "{} is there, but no longer has `{}`, and the change does not rename that",
        old.describe(),
        lost.spelt
    ))
}

pub fn looks_broken(text: &str) -> bool {
    pattern!(
        r"\b(undefined|null|NaN|None)\b|\[object |\{\{|\$\{|%[sd]\b|^\w+([._]\w+)+$|(?i)translation missing"
    )
    .is_match(text)
}

/// Whether the new words give up on, or undo, what the old ones did.
pub fn reverses(old: &str, new: &str) -> bool {
    let is_negative = |text| {
        pattern!(r"(?i)\b(cancel|delete|remove|discard|reject|decline|deny|clear|back|no|not|don't|un\w{3,}|out|off)\b").is_match(text)
    };
    is_negative(old) != is_negative(new)
}

/// Whether the new words have each number of the old, with its sign, its currency and the words after it.
fn keeps_amounts(old: &str, new: &str) -> bool {
    let amount =
        pattern!(r"(?:\b([A-Z]{3}) ?|(-?\p{Sc}) ?)?(-?\d+(?:[.,]\d+)*) ?([\p{Sc}%/\p{L} ]*[\p{Sc}%\p{L}])?");
    amount.captures_iter(old).all(|old| {
        amount.captures_iter(new).any(|new| {
            let part = |index| new.get(index).map(|it| it.as_str().to_lowercase());
            (1..=4)
                .all(|index| old.get(index).is_none_or(|it| Some(it.as_str().to_lowercase()) == part(index)))
        })
    })
}

/// Why a person should look before the locator is changed.
pub fn doubt(
    found: &Match<'_>,
    pages: &Pages<'_>,
    step: &Step,
    source_facts: &SourceFacts<'_>,
) -> Option<String> {
    let (old, new) = (&found.old[found.was], &found.new[found.is]);
    let (before, after) = (old.caption(), new.caption());
    let letters = |text: &str| text.chars().filter(|c| c.is_alphabetic()).collect::<String>().to_lowercase();
    let is_reworded = letters(before) != letters(after)
        && (old.text.is_empty() || old.text != new.text || old.name != old.text);
    let still_matches = |text: &str| {
        found.dead.wording().and_then(|words| words.matcher()).is_none_or(|matches| matches(text))
    };
    let is_anchored = pages.share_an_anchor(found.was, found.is);
    let is_in_place = pages.likeness_of_place(found.was, found.is) >= SAME_PLACE;
    // An assertion on the text goes on checking it, whatever finds the element.
    let checks_text = pattern!(r"(?i)text").is_match(&step.method) && found.dead.wording().is_none();
    let is_last = step.parts.last() == Some(found.dead);
    let is_leaf = old.children.len() <= 1 || !old.name.is_empty();
    let hooks = found
        .lost_hooks()
        .into_iter()
        .flat_map(|lost| found.successors(&lost).into_iter().map(move |new| (lost.value.clone(), new.value)));
    let words = found.dead.wording().map(|_| (before.to_owned(), after.to_owned()));
    let mistyped = hooks.chain(words).find(|(old, new)| {
        letters(old) != letters(new) && renames::is_misspelling(old, new) && !source_facts.is_announced(new)
    });
    let why = if let Some((old, new)) = mistyped {
        format!("\"{new}\" reads as a mistyping of \"{old}\"")
    } else if step.asserts_presence() && ![after, &new.text, &new.label].into_iter().any(still_matches) {
        format!("the test asserts these words, and the page now says \"{after}\"")
    } else if found
        .dead
        .wording()
        .is_some_and(|words| !matches!(words, Words::Pattern(_)) && !keeps_amounts(words.as_str(), after))
    {
        format!("the test names a number or unit that \"{after}\" does not have")
    } else if step.asserts_presence()
        && is_last
        && is_reworded
        && !checks_text
        && overlap(before, after) < SIMILAR_WORDS
    {
        format!("the test only checks that it is there, and it now says \"{after}\"")
    } else if matches!(found.dead, Part::Role { .. }) && new.role.is_empty()
        || matches!(found.dead, Part::Label(_)) && new.label.is_empty()
    {
        "it has lost its role or label, which people who use a screen reader need".to_owned()
    } else if is_reworded && is_leaf && !checks_text && reverses(before, after) {
        format!("\"{after}\" may not mean what \"{before}\" did")
    } else if !is_anchored && before.is_empty() && !is_in_place {
        "it has no name, and is not where it was".to_owned()
    } else if !is_anchored && is_reworded {
        let is_in_diff = source_facts.replacements(before).iter().any(|it| it.text == after && it.is_alone);
        let is_alike =
            overlap(before, after) >= SIMILAR_WORDS && (!is_leaf || old.attributes == new.attributes);
        let is_renamed = |lost: &Hook| {
            let successors = found.successors(lost);
            source_facts
                .replacements(&lost.value)
                .iter()
                .any(|it| successors.iter().any(|new| new.value == it.text))
        };
        let is_checked = checks_text && found.lost_hooks().iter().any(is_renamed);
        let is_plausible = is_in_place && (is_in_diff || is_alike || is_checked);
        (!is_plausible)
            .then(|| format!("nothing but its place says that \"{after}\" is what \"{before}\" was"))?
    } else {
        return None;
    };
    Some(why)
}

#[cfg(test)]
mod tests {
    use super::keeps_amounts;

    #[test]
    fn an_amount_is_its_number_with_sign_and_unit() {
        assert!(keeps_amounts("Pay 20 USD", "Buy now for 20 usd") && keeps_amounts("Pay 20", "Buy for $20"));
        for (old, new) in [
            ("Pay 20 USD", "Pay 20 EUR"),
            ("Pay USD 20", "Pay EUR 20"),
            ("Pay $20", "Pay €20"),
            ("Add 2.5 kg", "Add 5.2 kg"),
            ("Add 20", "Add -20"),
            ("Pay 20 USD per month", "Pay 20 USD per year"),
            ("Keep 3 days", "Keep 3 weeks"),
        ] {
            assert!(!keeps_amounts(old, new), "{old}");
        }
    }
}
