//! The culprit swaps one number for another, and the author names the new one.

use super::announced_text::{Edit, pieces, words_around};
use super::{Found, Sign, Subject};
use crate::change::{Change, Hunk};
use crate::code::tokens::{Token, TokenKind, tokens};
use crate::intent::{Intent, Sentence, stems};
use crate::symptom::Symptom;
use crate::{paths, pattern};

pub fn find(&Subject { case, change, intent, .. }: &Subject<'_>) -> Option<Found> {
    let [hunk] = &case.revert[..] else { return None };
    let edit =
        swapped_number(change, hunk).filter(|_| !case.is_authored() && case.symptom == Symptom::Mismatch)?;
    let others = pieces(change).filter(|piece| piece.path != hunk.path || piece.new != hunk.new);
    let rivals: Vec<Edit> = others
        .filter_map(|piece| swapped_number(change, &piece))
        .filter(|other| other.new == edit.new)
        .collect();
    let sentence = announcing_number(intent, &edit, &rivals)?;
    let (Edit { old, new, .. }, origin) = (&edit, &sentence.origin);
    let fact = format!("The only cause is that {old} became {new}, as {origin} announces.");
    Some(Sign::AnnouncedNumber.shown_by(fact).quoting(sentence))
}

fn swapped_number(change: &Change, hunk: &Hunk) -> Option<Edit> {
    let (old, new) = (change.old_lines(hunk).join("\n"), change.new_lines(hunk).join("\n"));
    let code = |text| -> Vec<Token<'_>> {
        tokens(text, paths::language(&hunk.path))
            .into_iter()
            .filter(|token| token.kind != TokenKind::Prose)
            .collect()
    };
    let (old, new) = (code(&old), code(&new));
    let swapped: Vec<_> = old.iter().zip(&new).filter(|(was, now)| was.text != now.text).collect();
    let [(was, now)] = swapped[..] else { return None };
    let is_only_numbers =
        old.len() == new.len() && was.kind == TokenKind::Number && now.kind == TokenKind::Number;
    is_only_numbers.then(|| Edit {
        old: was.text.to_owned(),
        new: now.text.to_owned(),
        subject: words_around(change, hunk),
    })
}

/// A number is announced as a target, in a sentence that fits its line better than any rival's.
fn announcing_number<'i>(intent: &'i Intent, edit: &Edit, rivals: &[Edit]) -> Option<&'i Sentence> {
    intent.affirmative().find(|sentence| {
        let has = |regex: &regex::Regex, number: &str| {
            regex.captures_iter(&sentence.text).any(|found| &found[1] == number)
        };
        let fit = |edit: &Edit| stems(&sentence.text).intersection(&edit.subject).count();
        let target = pattern!(r"(?i)(?:\bto|\bnow|\bis|\bat|->|→) [`$€£]*(\d+(?:\.\d+)?)\b");
        let (is_target, number) = (has(target, &edit.new), pattern!(r"\b(\d+(?:\.\d+)?)\b"));
        let start = pattern!(r"(?i)\bfrom [`$€£]*(\d+(?:\.\d+)?)\b");
        let starts_elsewhere = start.is_match(&sentence.text) && !has(start, &edit.old);
        let names_both = has(number, &edit.old) && edit.new.len() > 1 && rivals.is_empty();
        is_target
            && !starts_elsewhere
            && (names_both || fit(edit) > 0 && rivals.iter().all(|rival| fit(rival) <= fit(edit)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::intent::said;

    fn edit(old: &str, new: &str, code: &str) -> Edit {
        Edit { old: old.into(), new: new.into(), subject: stems(code) }
    }

    #[test]
    fn a_number_belongs_to_the_line_that_fits_best() {
        let intent = said("Raise the page size from 3 to 30");
        let (size, attempts) =
            (|| edit("3", "30", "PAGE_SIZE = 30"), || edit("3", "30", "MAX_LOGIN_ATTEMPTS = 30"));
        assert!(announcing_number(&intent, &size(), &[attempts()]).is_some());
        assert!(announcing_number(&intent, &attempts(), &[size()]).is_none());
        assert!(announcing_number(&said("Bump the linter to 30"), &size(), &[]).is_none());
    }
}
