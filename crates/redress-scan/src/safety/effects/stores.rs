//! Calls to databases, queues, buckets, mailers and payment services.

use redress_core::{pattern, words};

use super::Effect;
use super::Judgement;
use super::libraries::shown;
use super::requests::option;
use super::vocabulary::{METHODS, WORDS};
use crate::trace::apis::Api;
use crate::trace::heap::Heap;
use crate::trace::value::{Step, Value};

pub fn judge<'a>(heap: &Heap<'a>, step: &Step<'a>) -> Option<Judgement> {
    let (call, table, shown) = (step.call, &METHODS.stores, shown(step));
    let name = words::split(if call.name == "new" { call.owner() } else { call.name });
    let verb = words::first(&name);
    let first = call.values().first().map(|first| {
        first.id().and_then(|id| heap[id].get("text").or(heap[id].get("sql"))).unwrap_or(*first)
    });
    let statements: Vec<Option<Effect>> =
        first.iter().flat_map(Value::alternatives).map(|text| effect_of_sql(text.text()?)).collect();
    let is_writing = |word: &str| WORDS.calls.writes.has(word) || table.writes.has(word);
    let is_type = call.name.starts_with(char::is_uppercase) || call.name == "new";
    let carries =
        table.carriers.has(&name) || name == "text" || name.ends_with(" raw") || name.starts_with("fetch");
    let (writes, unknown) = (
        Judgement::write(format!("writes through `{shown}`")),
        Judgement::unproved(format!("calls `{shown}`, which may write"), &shown),
    );
    Some(match verb {
        _ if statements.contains(&Some(Effect::Write)) => {
            Judgement::write(format!("runs SQL that writes, through `{shown}`"))
        }
        "run" | "latest" | "rollback" | "up" | "down" if matches!(call.owner(), "seed" | "migrate") => writes,
        // Knex's way to close its pool.
        "destroy" if call.values().is_empty() && call.root() == "knex" => return None,
        "aggregate" if has_output_stage(heap, call.argument(0)) => writes,
        "aggregate" if call.argument(0).id().is_none() => unknown,
        _ if table.harmless.has(&name) && !carries => Judgement::read(),
        _ if name.ends_with(" command") => match name.split(' ').any(is_writing) {
            true => Judgement::write(format!("sends `{shown}`")),
            false
                if table.reads.has(verb)
                    || matches!(verb, "query" | "scan")
                    || name.starts_with("batch get") =>
            {
                Judgement::read()
            }
            false => unknown,
        },
        _ if !option(heap, call.values(), &["dropSchema", "synchronize"]).is_empty() => unknown,
        _ if is_type || call.parent.is_none() && call.name == call.root() || name.is_empty() => return None,
        _ if is_writing(verb)
            || name.split(' ').skip(2).any(is_writing) && WORDS.controls.joiners.is_in(&name) =>
        {
            writes
        }
        _ if !statements.is_empty() && statements.iter().all(|it| *it == Some(Effect::Read)) => {
            Judgement::read()
        }
        // What it is given was judged when it was made.
        _ if carries
            && first.map_or(verb != "send", |it| it.foreign().is_some_and(|it| it.kind == Api::Store)) =>
        {
            Judgement::read()
        }
        "query" if first.is_some_and(|it| it.id().is_some()) => Judgement::read(),
        _ if carries => Judgement::unproved(format!("gives `{shown}` what may write"), &shown),
        _ if table.reads.has(verb)
            && !name.split(' ').any(|word| matches!(word, "and" | "or" | "into" | "next"))
            || METHODS.data.anywhere.has(call.name)
            || call.name.ends_with('?') =>
        {
            Judgement::read()
        }
        _ => unknown,
    })
}

fn has_output_stage<'a>(heap: &Heap<'a>, pipeline: Value<'a>) -> bool {
    let mut stages = pipeline.id().into_iter().flat_map(|id| &heap[id].items).filter_map(|stage| stage.id());
    stages.any(|stage| heap[stage].get("$out").or(heap[stage].get("$merge")).is_some())
}

/// `None` if the text is not known to be SQL.
pub fn effect_of_sql(text: &str) -> Option<Effect> {
    let table = &METHODS.sql;
    let code = pattern!(r#"(?s)'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/"#).replace_all(text, " ").to_lowercase();
    let statement = |statement: &str| {
        let tokens = pattern!(r"(‹[^›]*›|[\w.]+)\s*(\()?").captures_iter(statement);
        let tokens: Vec<(&str, bool)> =
            tokens.filter_map(|found| Some((found.get(1)?.as_str(), found.get(2).is_some()))).collect();
        let (first, _) = *tokens.first()?;
        // `copy`, `replace` and `call` are verbs only at the start.
        let is_write = |(word, is_call): &(&str, bool)| {
            table.writes.has(word) && !matches!(*word, "copy" | "replace" | "call")
                || *is_call
                    && word.contains('_')
                    && WORDS.calls.writes.has(word.split('_').next().unwrap_or_default())
        };
        let calls_the_unknown = tokens.iter().any(|(word, is_call)| *is_call && !table.functions.has(word))
            || tokens.get(1).is_some_and(|(word, _)| word.starts_with('‹')) && tokens.len() == 2;
        match () {
            () if table.writes.has(first) && tokens.len() > 1 => Some(Effect::Write),
            () if !table.reads.has(first) => Some(Effect::Unknown),
            () if tokens.iter().any(is_write) => Some(Effect::Write),
            () => Some(if calls_the_unknown { Effect::Unknown } else { Effect::Read }),
        }
    };
    code.split(';').filter_map(statement).max()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_reads_only_if_all_that_it_calls_is_known() {
        let effects = [
            "SELECT count(*) FROM notes WHERE id IN (‹ids›) AND text = 'drop; it'",
            "select archive_old(7)",
            "SELECT rotate_keys()",
            "select 1; vacuum",
            "with gone as (delete from notes returning id) select * from gone",
        ];
        let (read, unknown, write) = (Some(Effect::Read), Some(Effect::Unknown), Some(Effect::Write));
        assert_eq!(effects.map(effect_of_sql), [read, write, unknown, unknown, write]);
    }
}
