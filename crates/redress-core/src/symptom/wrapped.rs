//! Recognises a missing program or variable behind an error of the project's own.

use super::{MissingResource, Resource, is_assertion};
use crate::evidence::Evidence;
use crate::outcome::Failure;
use crate::pattern;
use crate::text::contains_word;

/// So many lines above a throw may hold the check that it follows from.
const CHECK_LINES: usize = 4;

pub(super) fn lack(failure: &Failure, evidence: &Evidence) -> Option<MissingResource> {
    let machine = evidence.machine.as_ref().filter(|_| !is_assertion(failure))?;
    let check = check_before_throw(failure, evidence).unwrap_or_default();
    let says_so = pattern!(r"(?i)not (found|installed|set|available|configured)|missing|required|\binstall\b|must be set|please set").is_match(&failure.message);
    let causes =
        pattern!(r#"(?:No such file or directory: '|spawn(?:Sync)? |exec: "|KeyError: ')([\w.+-]+)"#);
    let causes =
        Vec::from_iter(causes.captures_iter(&failure.detail).filter_map(|it| Some(it.get(1)?.as_str())));
    let is_lacked = |name: &&String| {
        says_so && contains_word(&failure.message, name)
            || causes.contains(&name.as_str())
            || contains_word(&check, name)
    };
    let named = |resource, names: &[String]| {
        Some(MissingResource {
            resource,
            name: Some(names.iter().find(is_lacked)?.clone()),
            is_inferred: true,
        })
    };
    let looks_for_a_program = pattern!(r"\b(which|LookPath|find_executable)\(").is_match(&check);
    named(Resource::Program, &machine.absent_programs)
        .or_else(|| named(Resource::Variable, &machine.unset))
        .or_else(|| {
            looks_for_a_program.then_some(MissingResource {
                resource: Resource::Program,
                name: None,
                is_inferred: true,
            })
        })
}

/// The lines that lead to the throw, if they ask only whether something is there.
fn check_before_throw(failure: &Failure, evidence: &Evidence) -> Option<String> {
    let at = failure.frames.first()?;
    let lines = Vec::from_iter(
        evidence.source(&at.path)?.lines().take(at.line).skip(at.line.saturating_sub(CHECK_LINES + 1)),
    );
    let condition = lines.iter().rposition(|it| pattern!(r"^\s*(if|unless)\b").is_match(it))?;
    let is_for_absence = pattern!(
        r"^\s*if\W+(not |!)|\bif ?\(?!|is None|===? ?(undefined|null|\x22\x22)|not in os\.environ|err != nil"
    )
    .is_match(lines[condition]);
    let throws = pattern!(r"\b(raise|throw|panic!?|Fatalf?)\b").is_match(lines.last()?);
    // The value may have been read on the line before.
    let read = lines[..condition].last().filter(|line| {
        let name = pattern!(r"^\s*(?:const |let |var )?(\w+).*?:?= ").captures(line);
        name.is_some_and(|it| {
            contains_word(lines[condition], &it[1]) || lines[condition].contains("err != nil")
        })
    });
    (is_for_absence && throws).then(|| format!("{}\n{}", read.unwrap_or(&""), lines[condition]))
}
