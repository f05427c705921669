//! `redress render`: a saved run again, with its open questions answered by whoever is asked.

use std::path::Path;

use anyhow::{Context, Result};
use clap::ValueEnum;

use super::arguments::RenderArguments;
use super::{options, show};
use crate::environment::root_of;
use crate::jobs::{review, triage};
use crate::output::CommandOutcome;
use crate::verdicts::answers::Answers;
use crate::verdicts::formats::Showing;
use crate::verdicts::saved;

pub fn run(folder: &Path, arguments: &RenderArguments) -> Result<CommandOutcome> {
    if arguments.list {
        return saved::list(folder).map(CommandOutcome::printing);
    }
    let (root, run) = (root_of(folder), arguments.run.as_deref());
    if let Some(document) = run.filter(|it| it.is_file()).map(review::Document::read).transpose()?.flatten() {
        return self::review(&document, &arguments.showing);
    }
    let answers = Answers::new(root, &arguments.answers);
    let (mut report, consulted) = match options::named_advisor(&arguments.advisor, folder)? {
        Some(advisor) => saved::load_with_change(folder, run).map(|it| (it.0, Some((advisor, it.1))))?,
        None => (saved::load(folder, run)?, None),
    };
    answers.apply(&mut report.findings)?;
    match consulted {
        Some((advisor, change)) => triage::consult_later(&advisor, &change, root, &mut report)?,
        None => triage::offer_advisor(&mut report),
    }
    let errors = answers.unasked(&report.questions());
    Ok(CommandOutcome { errors, ..show(report, &arguments.showing, folder)? })
}

pub fn review(document: &review::Document, showing: &Showing) -> Result<CommandOutcome> {
    let name = showing.format.to_possible_value().unwrap_or_default();
    let format = ValueEnum::from_str(name.get_name(), false).ok();
    let format = format.with_context(|| format!("a review has no format `{}`", name.get_name()))?;
    let output = review::formats::render(document, format)?;
    Ok(CommandOutcome { warnings: document.warnings.clone(), ..CommandOutcome::printing(output) })
}
