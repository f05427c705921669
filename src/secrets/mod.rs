//! Finds the secrets that a redactor must know: in the environment, and in `.env` files.

mod dotenv;
mod files;

use std::collections::HashSet;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use redress_core::redact::{Redactor, Secrets, Variable};
use redress_core::{paths, pattern, text};
use redress_run::git::Repository;

const MAX_FILE_MEBIBYTES: u64 = 1;

/// Found once, and not by each command, so that none can forget to.
static KNOWN: OnceLock<Known> = OnceLock::new();

struct Known {
    secrets: Arc<Secrets>,
    warnings: Vec<String>,
}

/// A redactor that knows the secrets of this process, and of the project that it runs in.
pub fn redactor() -> Redactor {
    let known = KNOWN.get_or_init(|| find(&std::env::current_dir().unwrap_or_default()));
    Redactor::knowing(known.secrets.clone())
}

/// One for each `.env` file that a redactor needed, and that could not be read.
pub fn warnings() -> &'static [String] {
    KNOWN.get().map_or(&[], |known| &known.warnings)
}

fn find(folder: &Path) -> Known {
    let inherited = std::env::vars_os().map(|(name, value)| Variable {
        name: name.to_string_lossy().into_owned(),
        value: value.to_string_lossy().into_owned(),
        is_from_file: false,
    });
    let (mut variables, mut warnings): (Vec<Variable>, _) = (inherited.collect(), Vec::new());
    for file in files::around(crate::environment::root_of(folder)) {
        match read(&file) {
            Ok(found) => variables.extend(found),
            Err(why) => warnings.push(format!("the values of {} are not hidden: {why}", file.display())),
        }
    }
    let secrets = Secrets::among(&variables, |values| {
        Repository::discover(folder).map_or_else(|_| HashSet::new(), |it| it.committed_among(values))
    });
    Known { secrets: Arc::new(secrets), warnings }
}

fn read(file: &Path) -> anyhow::Result<Vec<Variable>> {
    let bytes = crate::input::read(file, MAX_FILE_MEBIBYTES)?;
    // `PASSWORD=password` in a template says nothing. If it is committed, nor do its other values.
    let template = pattern!(r"[._-](example|sample|template|dist|defaults)($|\.)");
    let is_template = template.is_match(paths::file_name(&file.to_string_lossy()));
    let variable = |(name, value)| Variable {
        name: if is_template { String::new() } else { name },
        value,
        is_from_file: true,
    };
    let text = text::decode(&bytes);
    anyhow::ensure!(!text.contains('\0'), text::NotText);
    let mut readings = dotenv::readings(&text);
    // A shell hands such bytes on as they are, and a report in Latin-1 then shows them as letters.
    if text.contains(char::REPLACEMENT_CHARACTER) {
        readings.extend(dotenv::readings(&bytes.into_iter().map(char::from).collect::<String>()));
    }
    Ok(readings.into_iter().map(variable).collect())
}
