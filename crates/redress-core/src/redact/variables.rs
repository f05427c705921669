//! Decides which values of variables, and which parts of them, are secrets.

use std::collections::{BTreeMap, HashSet};

use super::known::{Fit, Secrets};
use super::ordinary::{is_setting, is_wordy};
use super::{Material, keys};
use crate::pattern;

/// Shorter values of secret-looking variables are flags and counts, and would blank ordinary words.
const MIN_SECRET_LENGTH: usize = 6;
/// For a value that only its file gives away.
const MIN_PRIVATE_LENGTH: usize = 8;

#[derive(Clone, Debug)]
pub struct Variable {
    /// Empty if it has none that counts.
    pub name: String,
    pub value: String,
    /// It is from a `.env` file, where any long value may be secret.
    pub is_from_file: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    /// Secret unless committed source holds it.
    Suspected,
    Certain,
}

impl Secrets {
    /// `committed` picks, from values without line breaks, those that committed source holds.
    pub fn among(variables: &[Variable], committed: impl FnOnce(&[&str]) -> HashSet<String>) -> Self {
        let mut values = BTreeMap::new();
        for (value, standing) in variables.iter().flat_map(secrets_of) {
            values.entry(value).and_modify(|other| *other = standing.max(*other)).or_insert(standing);
        }
        let is_word = |value: &str| value.bytes().all(|byte| byte.is_ascii_lowercase()) && is_wordy(value);
        let in_doubt: Vec<&str> = values
            .iter()
            .filter(|(value, standing)| {
                !value.contains('\n') && (**standing == Standing::Suspected || is_word(value))
            })
            .map(|(value, _)| *value)
            .collect();
        let public = if in_doubt.is_empty() { HashSet::new() } else { committed(&in_doubt) };
        Self::new(values.into_iter().filter_map(|(value, standing)| {
            let fit = match (public.contains(value), standing) {
                (true, Standing::Suspected) => return None,
                (true, Standing::Certain) => Fit::Word,
                _ if is_wordy(value) && !value.contains([' ', '+', '\\', '\t', '\'', '"', '%', '&']) => {
                    Fit::Unspaced
                }
                _ => Fit::Anywhere,
            };
            Some((value.to_owned(), fit))
        }))
    }
}

fn secrets_of(variable: &Variable) -> Vec<(&str, Standing)> {
    let (name, value) = (variable.name.as_str(), variable.value.trim());
    // `postgres:postgres@` must not blank every mention of the database.
    let standing = |part: &str| if is_wordy(part) { Standing::Suspected } else { Standing::Certain };
    let credentials = credentials_in(value);
    let rest = credentials.iter().fold(value.to_owned(), |rest, part| rest.replace(part, "x"));
    let mut secrets: Vec<_> = credentials.into_iter().map(|part| (part, standing(part))).collect();
    let is_private =
        variable.is_from_file || name.to_ascii_lowercase().contains("hook") && value.contains("://");
    let (standing, least) = match is_secret_name(name) {
        true => (Standing::Certain, MIN_SECRET_LENGTH),
        false if is_private && !is_setting(name, &rest) => (Standing::Suspected, MIN_PRIVATE_LENGTH),
        false => (Standing::Suspected, usize::MAX),
    };
    if value.len() >= least {
        let lines = value.lines().map(str::trim).chain([value]).filter(|line| line.len() >= least);
        secrets.extend(lines.map(|line| (line, standing)));
        // An item of a list, or a webhook's token, which may well read as a word and a number.
        let is_token = |part: &&str| {
            part.len() >= MIN_PRIVATE_LENGTH
                && !part.contains('.')
                && part.contains(|c: char| c.is_ascii_digit())
                && part.contains(char::is_alphabetic)
        };
        let parts = value.split([',', ';', ':', '/', '?', '&', '=', '@', ' ', '"', '\'', '\n']);
        secrets.extend(parts.filter(is_token).map(|part| (part, Standing::Suspected)));
    }
    secrets.retain(|(secret, _)| secret.len() >= MIN_SECRET_LENGTH);
    secrets
}

fn is_secret_name(name: &str) -> bool {
    let secret_name = pattern!(concat!(
        r"(?i-u)secret|token|passw|passphrase|passcode|credential|(?:^|_)(?:key|apikey|(?:pg|db",
        r"|ssh)?pass|pwd?|pat|pin|auth|cookie|dsn|salt|pepper)(?:$|_)"
    ));
    let names_a_place =
        pattern!(r"(?i-u)^(?:old)?pwd$|_(?:file|path|dir|sock|url|host|user|name|type|enabled)$");
    secret_name.is_match(name) && !names_a_place.is_match(name)
}

/// The passwords and keys in a URL or a connection string.
fn credentials_in(value: &str) -> Vec<&str> {
    let password = pattern!(r"(?:://|^)[^\s:/@]*:(?<secret>[^\s/]\S*?)@[^\s@/,]*(?:[/,\s]|$)");
    let password_with_at = pattern!(r"://[^\s:/@]*:(?<secret>[^\s/][^\s,]*)@");
    let key_as_user = pattern!(r"://(?<secret>[^\s:/@]{16,})(?::[^\s/@]*)?@");
    let has_parameters = pattern!(r"^[^\n]*(?:://\S*[?;]|=[^\n]*;|(?:host|dbname)=)");
    let passwords = password.captures_iter(value).chain(password_with_at.captures_iter(value));
    let keys = key_as_user.captures_iter(value).filter(|it| !is_wordy(&it["secret"]));
    let mut parts: Vec<&str> =
        passwords.chain(keys).filter_map(|it| Some(it.name("secret")?.as_str())).collect();
    if has_parameters.is_match(value) {
        parts.extend(keys::secrets(value, Material::Output).into_iter().map(|span| &value[span]));
    }
    parts
}
