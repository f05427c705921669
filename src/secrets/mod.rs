//! Finds the secrets that a redactor must know: in the environment, and in `.env` files.

mod dotenv;
mod files;

use std::collections::HashSet;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use redress_core::redact::{Redactor, Secrets, Variable};
use redress_core::{paths, pattern, text};
use redress_run::git::Repository;

use crate::output::console::say;

const MAX_FILE_MEBIBYTES: u64 = 1;

/// Found once, and not by each command, so that none can forget to.
static KNOWN: LazyLock<Arc<Secrets>> =
    LazyLock::new(|| Arc::new(find(&std::env::current_dir().unwrap_or_default())));

/// A redactor that knows the secrets of this process, and of the project that it runs in.
pub fn redactor() -> Redactor {
    Redactor::knowing(KNOWN.clone())
}

fn find(folder: &Path) -> Secrets {
    let inherited = std::env::vars_os().map(|(name, value)| Variable {
        name: name.to_string_lossy().into_owned(),
        value: value.to_string_lossy().into_owned(),
        is_from_file: false,
    });
    let in_files = files::around(crate::settings::root_of(folder));
    let variables: Vec<Variable> = inherited.chain(in_files.iter().flat_map(|file| read(file))).collect();
    Secrets::among(&variables, |values| {
        Repository::discover(folder).map_or_else(|_| HashSet::new(), |it| it.committed_among(values))
    })
}

fn read(file: &Path) -> Vec<Variable> {
    let bytes = crate::input::read(file, MAX_FILE_MEBIBYTES).unwrap_or_else(|why| {
        say("warning", &format!("the values of {} are not hidden: {why}", file.display()));
        Vec::new()
    });
    // `PASSWORD=password` in a template says nothing. If it is committed, nor do its other values.
    let template = pattern!(r"[._-](example|sample|template|dist|defaults)($|\.)");
    let is_template = template.is_match(paths::file_name(&file.to_string_lossy()));
    let variable = |(name, value)| Variable {
        name: if is_template { String::new() } else { name },
        value,
        is_from_file: true,
    };
    let text = Some(text::decode(bytes)).filter(|text| !text.contains('\0')).unwrap_or_default();
    dotenv::readings(&text).into_iter().map(variable).collect()
}
