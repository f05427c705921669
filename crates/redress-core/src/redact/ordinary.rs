//! Tells the values that people write and need to read from those that may be secret.

use crate::pattern;

/// Whether it is only words, short numbers and punctuation, with nothing that looks generated.
pub(super) fn is_wordy(text: &str) -> bool {
    let word_or_number = pattern!(
        r"^(?:(?:[a-z]{1,14}|[A-Z]{1,14}|[a-z]{0,12}(?:[A-Z][a-z]{2,12}){1,4})?[0-9]{0,4}|[0-9]{1,13})$"
    );
    text.split(|c: char| !c.is_ascii_alphanumeric()).all(|run| run.len() <= 5 || word_or_number.is_match(run))
}

/// Whether a private file's value, or each item of its list, is of a kind that is never secret.
pub(super) fn is_setting(name: &str, value: &str) -> bool {
    let names_a_choice = pattern!(concat!(
        r"(?i)(?:^|_)(?:env|environment|mode|stage|level|log|debug|driver|adapter|backend|engine",
        r"|provider|connection|channel|store|format|type|region|name|db|database|schema|module|app",
        r"|browser)$"
    ));
    let is_choice = names_a_choice.is_match(name)
        && is_wordy(value)
        && value.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 2).count() <= 2;
    let mut items = value.split(',').map(|item| item.trim_matches([' ', '[', ']', '"', '\'']));
    is_choice
        || items.all(|item| item.is_empty() || is_common(item) || is_wordy(item) && is_nearby_place(item))
}

fn is_common(value: &str) -> bool {
    let word = pattern!(concat!(
        r"(?i)^(?:\*|true|false|development|production|staging|testing|integration|(?:en|dis)abled",
        r"|required|optional|postgres(?:ql)?|chromium|headless|undefined)$"
    ));
    let quantity = pattern!(
        r"^-?[0-9]{1,10}(?:\.[0-9]{1,8})? ?[A-Za-z%]{0,3}$|^[0-9]{1,4} ?(?:second|minute|hour|day)s?$"
    );
    let version = pattern!(r"^v?[0-9]{1,4}(?:\.[0-9]{1,4}){2}(?:-[a-z]{1,8}[.0-9]{0,3})?$");
    let date = pattern!(r"^[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9:.+Z-]{5,18})?$");
    let time_zone = pattern!(
        r"^(?:Africa|America|Antarctica|Asia|Atlantic|Australia|Europe|Indian|Pacific|Etc|US)(?:/[A-Z][A-Za-z_-]+){1,2}$"
    );
    let locale = pattern!(r"^[a-z]{2}[_-][A-Z]{2}(?:\.[A-Za-z0-9-]{4,10})?$");
    let region = pattern!(r"^[a-z]{2,9}-(?:north|south|east|west|central){1,2}-?[0-9]$");
    let options = pattern!(r"^(?:--[a-z-]+(?:=[0-9]{1,6})? ?)+$");
    [word, quantity, version, date, time_zone, locale, region, options]
        .iter()
        .any(|kind| kind.is_match(value))
}

/// A path, or an address on this machine or in its containers, whose hosts have no dot.
fn is_nearby_place(value: &str) -> bool {
    let path = pattern!(concat!(
        r"^(?:(?:sqlite3?|file):)?(?:(?:\.{1,2}|~)?/[\w./ -]*",
        r"|[\w.-]+(?:/[\w.-]+)*/(?:[\w-]+\.[a-z][a-z0-9]{1,6})?|[\w-]+\.(?:db|sqlite3?|json|ya?ml|toml",
        r"|log|py|js))$"
    ));
    let bare_address = pattern!(r"^[\w.-]+(?::[0-9]{1,5})?$");
    let is_local = || crate::target::classify(value) == crate::target::Target::Local;
    match crate::target::authority(value) {
        Some(host) => !host.contains('.') || is_local(),
        None => path.is_match(value) || bare_address.is_match(value) && is_local(),
    }
}
