//! Commands. One reads only if its program is known, and so is each of its options.

use redress_core::text::{clip, one_line};
use redress_core::words;

use super::requests::{Request, method_named, names_the_method, spell};
use super::vocabulary::{METHODS, Options, WORDS};
use super::{Declared, Effect, Judgement};
use crate::trace::heap::{Heap, Shape};
use crate::trace::value::{Foreign, HOLE, Value};

pub fn judge<'a>(heap: &Heap<'a>, call: &Foreign<'a>) -> Option<Judgement> {
    let mut parts = Vec::new();
    for value in call.values() {
        match value.id().map(|id| &heap[id]) {
            // Each item is one argument, whatever it holds.
            Some(list) if list.shape == Shape::List => {
                parts.extend(list.items.iter().map(|item| quoted(spelt(*item))));
                parts.extend(list.is_shuffled.then(|| "‹›".to_owned()));
            }
            None if value.closure().is_none() && !value.is_absent() => parts.push(spelt(*value)),
            _ => {}
        }
    }
    let line = parts.join(" ");
    let shown = clip(&one_line(&line), 60).to_string();
    let is_a_line = METHODS.shell.runs.0.iter().any(|it| call.name.to_lowercase().contains(&**it));
    let effect = if is_a_line { effect_of_line(&line)? } else { Effect::Unknown };
    Some(match effect {
        Effect::Read => Judgement::read(),
        Effect::Write => Judgement::write(format!("runs `{shown}`")),
        Effect::Unknown => {
            let is_familiar = line.contains("curl") || line.contains("wget") || line.starts_with("tar");
            let doubt = Judgement::unproved(format!("runs `{shown}`, whose effect is not known"), &shown);
            Judgement { is_opaque: !is_familiar, ..doubt }
        }
    })
}

fn quoted(word: String) -> String {
    if word.contains([' ', '\'', '"', ';', '&', '|']) {
        shlex::try_quote(&word).unwrap_or("‹›".into()).into_owned()
    } else {
        word
    }
}

/// One of several texts is not known, unless it writes.
fn spelt(value: Value<'_>) -> String {
    match value {
        Value::Either(all)
            if let Some(worst) =
                all.iter().find(|it| it.text().and_then(effect_of_line) == Some(Effect::Write)) =>
        {
            spell(*worst)
        }
        Value::Either(_) => "‹›".to_owned(),
        Value::Text(text) => text.text.to_owned(),
        other => spell(other),
    }
}

fn effect_of_line(line: &str) -> Option<Effect> {
    let spaced = redress_core::pattern!(r#"'[^']*'|"[^"]*"|([|;&\n]+)"#).replace_all(
        line,
        |found: &redress_core::regex::Captures<'_>| {
            if found.get(1).is_some() { " ; ".to_owned() } else { found[0].to_owned() }
        },
    );
    let Some(words) = shlex::split(&spaced) else { return Some(Effect::Unknown) };
    let substitutes =
        line.contains(['`']) || line.contains("$(") || line.contains("<(") || line.contains("/dev/tcp");
    words
        .split(|word| word == ";")
        .filter_map(effect_of_command)
        .chain(substitutes.then_some(Effect::Unknown))
        .max()
}

fn effect_of_command(words: &[String]) -> Option<Effect> {
    let table = &METHODS.shell;
    let start = words.iter().position(|word| !word.contains('='))?;
    let (program, arguments) = (words[start].rsplit('/').next()?, &words[start + 1..]);
    let says_so = words::split(&arguments.join(" "))
        .split(' ')
        .any(|word| WORDS.calls.writes.has(word) || matches!(word, "apply" | "reset" | "flush"));
    Some(match program {
        "curl" => effect_of_request(&table.curl, arguments),
        "wget" => effect_of_request(&table.wget, arguments),
        "git" if arguments.first().is_some_and(|it| table.git_reads.has(it)) => Effect::Read,
        _ if table.reads.has(program)
            || !words[start].contains('/') && arguments.last().is_some_and(|it| it == "--version") =>
        {
            Effect::Read
        }
        _ if table.writes.has(program) || says_so => Effect::Write,
        _ => Effect::Unknown,
    })
}

fn effect_of_request(options: &Options, arguments: &[String]) -> Effect {
    let (mut effect, mut rest) = (Effect::Read, arguments.iter().map(String::as_str));
    while let Some(argument) = rest.next() {
        // `-sXPOST` is `-s -X POST`, and `--request=POST` is `--request POST`.
        let (names, joined): (Vec<String>, &str) = match argument.strip_prefix('-') {
            Some(long) if long.starts_with('-') => {
                let (name, value) = argument.split_once('=').unwrap_or((argument, ""));
                (vec![name.to_owned()], value)
            }
            Some(letters) => {
                let end = letters.char_indices().find(|(_, it)| !options.switches.has(&format!("-{it}")));
                let end = end.map_or(letters.len(), |(start, letter)| start + letter.len_utf8());
                (letters[..end].chars().map(|letter| format!("-{letter}")).collect(), &letters[end..])
            }
            None => {
                let is_address = !argument.starts_with([HOLE[0], '$'])
                    || argument.contains('/')
                    || argument.to_lowercase().contains("url");
                let judged = Request::visit(argument).judge(&Declared::default()).effect;
                effect = effect.max(if is_address { judged } else { Effect::Unknown });
                continue;
            }
        };
        for name in names.iter().filter(|name| !options.switches.has(name)) {
            let value = if joined.is_empty() { rest.next().unwrap_or_default() } else { joined };
            effect = effect.max(match method_named(value) {
                _ if options.sends.has(name) => Effect::Write,
                Some("GET" | "HEAD" | "OPTIONS") if options.method.has(name) => Effect::Read,
                Some(_) if options.method.has(name) => Effect::Write,
                _ if options.valued.has(name) && !value.split(':').any(names_the_method) => Effect::Read,
                _ => Effect::Unknown,
            });
        }
    }
    effect
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_reads_only_if_each_option_is_known() {
        let effects = |lines: &[&str]| lines.iter().map(|line| effect_of_line(line)).collect::<Vec<_>>();
        let reads = [
            "curl -sSL -o /dev/null -w '%{http_code};' ‹base›/a | jq .",
            "curl -XGET http://a",
            "wget -qO- http://a",
        ];
        assert_eq!(effects(&reads), [Some(Effect::Read); 3]);
        let writes = [
            "curl -sXPUT a",
            "curl --request=delete a",
            "curl -sd@f a",
            "ls && wget --post-data=a b",
            "curl a/7/delete",
        ];
        assert_eq!(effects(&writes), [Some(Effect::Write); 5]);
        let unknown = [
            "curl -K options a",
            "curl ‹flags› a",
            "echo $(./tool)",
            "curl -X PURGE a",
            "curl -H 'X-HTTP-Method: PUT' a",
        ];
        assert_eq!(effects(&unknown), [Some(Effect::Unknown); 5]);
    }
}
