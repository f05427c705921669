//! Calls to stores, to the shell, and to code that is not known.

use redress_core::paths::Language;
use redress_core::text::{clip, one_line};
use redress_core::{pattern, words};

use super::Judgement;
use super::requests::spell;
use super::vocabulary::WORDS;
use crate::trace::apis::Api;
use crate::trace::heap::{Heap, Shape};
use crate::trace::value::{Foreign, Step, Value};

/// The call as the reader will find it in the code.
fn shown(step: &Step<'_>) -> String {
    match (step.site.receiver, step.site.name) {
        (_, "") => format!("`{}`", step.call.name),
        ("", name) => format!("`{name}`"),
        (receiver, name) => format!("`{receiver}.{name}`"),
    }
}

fn makes_machinery(words: &str) -> bool {
    (matches!(words::first(words), "create" | "add" | "register")
        || words.starts_with("remove") && words.contains("listener"))
        && WORDS.calls.machinery.has(words::last(words))
}

pub fn store<'a>(heap: &Heap<'a>, step: &Step<'a>) -> Option<Judgement> {
    let (call, table) = (step.call, &WORDS.stores);
    let name = words::split(if call.name == "new" { call.owner() } else { call.name });
    let verb = words::first(&name);
    let text = call.values().first().map(|first| {
        first.id().and_then(|id| heap[id].get("text").or(heap[id].get("sql"))).unwrap_or(*first)
    });
    let statements: Vec<Option<bool>> =
        text.iter().flat_map(Value::alternatives).map(|text| sql_writes(text.text()?)).collect();
    let is_writing = |word: &str| WORDS.calls.writes.has(word) || table.writes.has(word);
    let is_type = call.name.starts_with(char::is_uppercase) || call.name == "new";
    // What it is given was judged when it was made.
    let is_carrier = table.carriers.has(verb)
        && text.is_none_or(|it| it.foreign().is_some_and(|it| it.kind == Api::Store));
    Some(match verb {
        _ if statements.contains(&Some(true)) => {
            Judgement::write(format!("runs SQL that writes, through {}", shown(step)))
        }
        _ if !statements.is_empty() && statements.iter().all(|it| *it == Some(false)) => Judgement::read(),
        "run" | "latest" | "rollback" | "up" | "down" if matches!(call.owner(), "seed" | "migrate") => {
            Judgement::write(format!("writes through {}", shown(step)))
        }
        // Knex's way to close its pool.
        "destroy" if call.values().is_empty() && call.root() == "knex" => return None,
        "aggregate" if has_output_stage(heap, call.argument(0)) => {
            Judgement::write(format!("writes through {}", shown(step)))
        }
        "text" if text.is_some_and(|text| text.literal().is_none()) => {
            Judgement::unknown("runs SQL that is not known")
        }
        _ if name.ends_with(" command")
            && !table.reads.has(verb)
            && verb != "query"
            && !name.starts_with("batch get") =>
        {
            let judge = if name.split(' ').any(is_writing) { Judgement::write } else { Judgement::unknown };
            judge(format!("sends {}", shown(step)))
        }
        _ if is_carrier && (text.is_some() || verb != "send")
            || makes_machinery(&name)
            || name == "set api key" =>
        {
            return None;
        }
        _ if is_writing(verb)
            || !is_type && name.contains(" and ") && name.split(' ').any(is_writing)
            || name.contains("or create") =>
        {
            Judgement::write(format!("writes through {}", shown(step)))
        }
        _ if is_type || call.parent.is_none() || name.is_empty() => return None,
        _ if table.reads.has(verb)
            || WORDS.calls.data.has(call.name)
            || verb == "query" && text.is_some_and(|it| it.id().is_some()) =>
        {
            Judgement::read()
        }
        _ if call.values().is_empty() && step.language() == Language::Ruby && !call.name.ends_with('!') => {
            return None;
        }
        _ => Judgement::unknown(format!("calls {}, which may write", shown(step))),
    })
}

fn has_output_stage<'a>(heap: &Heap<'a>, pipeline: Value<'a>) -> bool {
    let mut stages = pipeline.id().into_iter().flat_map(|id| &heap[id].items).filter_map(|stage| stage.id());
    stages.any(|stage| heap[stage].get("$out").or(heap[stage].get("$merge")).is_some())
}

/// `None` if the text is not known to be SQL.
fn sql_writes(text: &str) -> Option<bool> {
    let code = pattern!(r"(?s)'[^']*'|--[^\n]*|/\*.*?\*/|‹[^›]*›").replace_all(text, " ").to_lowercase();
    let words: Vec<&str> = code
        .split(|c: char| !c.is_alphanumeric() && c != '_' && c != '(')
        .filter(|it| !it.is_empty())
        .collect();
    let table = &WORDS.stores;
    let is_sql = words.len() > 1 && (table.sql_reads.has(words[0]) || table.sql_writes.has(words[0]))
        || code.trim().trim_end_matches(';') == "select 1";
    let calls_writer = |word: &&str| {
        word.starts_with("setval(")
            || word.starts_with("nextval(")
            || word.contains('(')
                && word.contains('_')
                && (WORDS.calls.writes.has(word.split('_').next().unwrap_or_default())
                    || word.starts_with("clean")
                    || word.starts_with("reset"))
    };
    // `copy`, `replace` and `call` are verbs only at the start.
    let is_write = |word: &str| {
        table.sql_writes.has(word.trim_start_matches('(')) && !matches!(word, "copy" | "replace" | "call")
    };
    is_sql.then(|| {
        table.sql_writes.has(words[0]) || words.iter().any(|word| is_write(word) || calls_writer(word))
    })
}

pub fn shell<'a>(heap: &Heap<'a>, call: &Foreign<'a>) -> Option<Judgement> {
    let parts = call
        .values()
        .iter()
        .flat_map(|value| value.id().map_or(std::slice::from_ref(value), |id| &heap[id].items));
    let line =
        parts.filter(|part| part.closure().is_none()).map(|part| spell(*part)).collect::<Vec<_>>().join(" ");
    let (table, shown) = (&WORDS.shell, clip(&one_line(&line), 60));
    let judge = |command: &str| {
        let mut words = command.split_whitespace().skip_while(|word| word.contains('='));
        let program = words.next()?.rsplit('/').next()?;
        let sends = pattern!(
            r"(-X|--request)[ =]*(POST|PUT|PATCH|DELETE)|\s(-[dFT]\b|--(data|form|upload-file|json|post-))"
        )
        .is_match(command);
        let says_so = words::split(command)
            .split(' ')
            .skip(1)
            .any(|word| WORDS.calls.writes.has(word) || matches!(word, "apply" | "reset" | "flush"));
        Some(match program {
            "curl" | "wget" if !sends && !command.contains("-X") => Judgement::read(),
            "git" if words.next().is_some_and(|it| table.git_reads.has(it)) => Judgement::read(),
            _ if table.reads.has(program) && !command.contains(['`', '$']) => Judgement::read(),
            _ if sends && matches!(program, "curl" | "wget") || table.writes.has(program) || says_so => {
                Judgement::write(format!("runs `{shown}`"))
            }
            _ => Judgement::unknown(format!("runs `{shown}`, whose effect is not known")),
        })
    };
    line.split(['|', ';', '&', '\n']).filter_map(judge).max_by_key(|judgement| judgement.effect)
}

pub fn unknown<'a>(heap: &Heap<'a>, step: &Step<'a>) -> Option<Judgement> {
    let call = step.call;
    let is_ruby = step.language() == Language::Ruby;
    let written = if call.name.contains(' ') || call.name.is_empty() { step.site.name } else { call.name };
    let name = words::split(written);
    let is_verb = WORDS.calls.writes.has(words::first(&name))
        || name.contains("or create")
        || name.starts_with("sign up");
    let type_suffix = pattern!(
        r"(request|response|dto|model|input|schema|page|error|params|options|builder|form|payload|data)$"
    );
    let names_a_type = !is_verb || type_suffix.is_match(&name);
    let is_type =
        written.starts_with(char::is_uppercase) && !is_ruby && !name.ends_with("factory") && names_a_type
            || written == "new";
    let takes_record = call.values().iter().any(|value| heap.is(*value, Shape::Record));
    // `tickets.close(1)` is not `file.close()`.
    let is_request = match written {
        "close" | "reject" => !call.values().is_empty(),
        "replace" | "push" | "append" => {
            takes_record || call.values().len() < 2 && written == "replace" || is_ruby && written == "push"
        }
        _ => false,
    };
    let is_data = call.parent.is_some() && WORDS.calls.data.has(written) && !is_request;
    if is_verb && !is_data && !is_type && !makes_machinery(&name) && !written.ends_with('?') {
        let is_wiring = WORDS.calls.wiring.has(words::first(&name));
        return Some(Judgement {
            is_wiring,
            ..Judgement::write(format!("calls {}, whose name says that it writes", shown(step)))
        });
    } else if step.kind == Api::Lost {
        let why = call.root();
        return Some(Judgement::unknown(if step.site.name.is_empty() {
            why.to_owned()
        } else {
            format!("calls {}, and {why}", shown(step))
        }));
    }
    let is_attribute = is_ruby
        && call.parent.is_some()
        && call.values().is_empty()
        && !written.ends_with('!')
        && !matches!(
            written,
            "call" | "run" | "perform" | "execute" | "start" | "process" | "invoke" | "reset" | "load_seed"
        )
        && !WORDS.controls.commit.is_in(&name);
    let is_harmless = is_data
        || is_type
        || is_attribute
        || written.ends_with('?')
        || makes_machinery(&name)
        || name.starts_with("assert")
        || WORDS.calls.mocks.is_in(&name);
    match written {
        "get" | "head" if is_data => Some(Judgement::read()),
        _ if is_harmless => None,
        _ if step.site.name.is_empty() => {
            Some(Judgement::unknown(format!("uses {}, whose code was not found", shown(step))))
        }
        _ => Some(Judgement::unknown(format!("calls {}, whose code was not found", shown(step)))),
    }
}
