//! Whether a request only signs its sender in or out. The whole path counts, and so does the body.

use redress_core::words;

use super::requests::Body;
use super::vocabulary::WORDS;

/// `segments` are the words of the path's, from the last. That of an id is empty.
pub fn is_request(method: &str, segments: &[String], body: &Body, query: &str) -> bool {
    let (table, labels, pages) = (&WORDS.requests, &WORDS.labels, &WORDS.pages);
    let (last, outer) = segments.split_first().map_or(("", &[][..]), |(last, outer)| (last.as_str(), outer));
    let keys = || {
        body.keys
            .iter()
            .cloned()
            .chain(query.split('&').filter_map(|it| Some(words::split(it.split_once('=')?.0))))
    };
    let is_formal = |key: &str| table.sign_in_keys.is_in(key);
    let has_password = keys().any(|key| pages.credentials.is_in(&key));
    let has_only_credentials = keys().all(|key| {
        let names_a_person =
            pages.identities.is_in(&key) && (key != "name" || has_password && !table.tokens.has(last));
        (is_formal(&key) || names_a_person || pages.credentials.is_in(&key))
            && !pages.new_credentials.is_in(&key)
    });
    let is_area = |segment: &String| table.areas.has(segment) || segment.len() == 2;
    let is_usual = outer.iter().all(is_area);
    let is_of_no_record = outer.iter().all(|it| {
        !it.is_empty()
            && it != "settings"
            && !WORDS.controls.commit.is_in(it)
            && !WORDS.controls.sign_up.is_in(it)
    });
    let is_for_tokens = outer.first().is_some_and(|it| {
        it.contains("auth") || table.tokens.has(it) || it.ends_with("connect") || it == "login"
    });
    let is_named = |it: &super::vocabulary::Vocabulary| {
        it.around(last).is_some_and(|(before, after)| {
            [before, after].iter().all(|it| {
                it.is_empty()
                    || table.areas.has(it)
                    || matches!(*it, "do" | "check" | "password" | "with password")
            })
        })
    };
    match method {
        "POST" | "PUT" | "DELETE" if is_named(&labels.sign_out) => {
            (is_usual || is_for_tokens && is_of_no_record) && keys().all(|key| is_formal(&key))
        }
        "DELETE" => is_usual && last == "session" && keys().next().is_none(),
        "POST" if keys().any(|key| key == "grant type") => {
            last.is_empty() || last.contains("token") || is_for_tokens
        }
        "POST" if is_named(&labels.sign_in) => is_of_no_record && (is_usual || has_only_credentials),
        "POST"
            if query.split('&').any(|pair| {
                pair.split_once('=').is_some_and(|(key, value)| key == "action" && labels.sign_in.has(value))
            }) =>
        {
            has_password
        }
        "POST" if table.sessions.has(last) => {
            let is_shown = has_password
                || body.is_sent_to_sign_in
                || last.starts_with("auth") && is_usual && has_only_credentials;
            is_of_no_record && is_shown && !keys().any(|key| pages.new_credentials.is_in(&key))
        }
        "POST" if table.tokens.has(last) => {
            has_only_credentials
                && is_of_no_record
                && (is_for_tokens
                    && last != "tokens"
                    && (last != "verify" || keys().all(|key| is_formal(&key)))
                    || has_password && is_usual && last.contains("token"))
        }
        _ => false,
    }
}
