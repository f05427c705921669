//! Splits prose, `camelCase`, `snake_case` and selectors into lower-case words, with single spaces between them.

/// Numbers are dropped, so that `row2` and `row-3` read alike.
pub fn split(text: &str) -> String {
    let mut words = String::new();
    add(&mut words, text);
    words
}

/// For where a number has a meaning, as in `HTTP_403` or a price.
pub fn split_with_numbers(text: &str) -> String {
    let mut words = String::new();
    append(&mut words, text, true);
    words
}

/// Appends what `split` gives.
pub fn add(words: &mut String, text: &str) {
    append(words, text, false);
}

pub fn first(words: &str) -> &str {
    words.split(' ').next().unwrap_or_default()
}

pub fn last(words: &str) -> &str {
    words.rsplit(' ').next().unwrap_or_default()
}

fn append(words: &mut String, text: &str, keeps_numbers: bool) {
    words.reserve(text.len() + 1);
    let (mut characters, mut previous) = (text.chars().peekable(), ' ');
    while let Some(character) = characters.next() {
        let is_before_lower_case = characters.peek().is_some_and(|next| next.is_lowercase());
        let is_inside_a_word = previous.is_alphabetic() && is_before_lower_case;
        if character.is_alphabetic() || character.is_numeric() && (keeps_numbers || is_inside_a_word) {
            let is_hump = character.is_uppercase()
                && (previous.is_lowercase()
                    || previous.is_numeric()
                    || previous.is_uppercase() && is_before_lower_case);
            if (previous == ' ' || is_hump) && !words.is_empty() {
                words.push(' ');
            }
            match character.is_ascii() {
                true => words.push(character.to_ascii_lowercase()),
                false => words.extend(character.to_lowercase()),
            }
            previous = character;
        } else {
            // An escape of a regular expression is no letter.
            characters.next_if(|next| character == '\\' && matches!(next, 's' | 'b' | 'd' | 'w'));
            previous = ' ';
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_selectors_become_words() {
        assert_eq!(split("#saveXMLDraft_btn-2 /^Sign\\s+in$/"), "save xml draft btn sign in");
        assert_eq!(split_with_numbers("_HTTP_403 sha256Digest 2fa"), "http 403 sha256 digest 2fa");
    }
}
