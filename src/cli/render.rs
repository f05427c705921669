//! `redress render`: a saved run again, with its open questions answered by whoever is asked.

use std::path::Path;

use anyhow::Result;

use super::arguments::RenderArguments;
use super::{options, show};
use crate::environment::root_of;
use crate::jobs::triage;
use crate::output::CommandOutcome;
use crate::verdicts::answers::Answers;
use crate::verdicts::saved;

pub fn run(folder: &Path, arguments: &RenderArguments) -> Result<CommandOutcome> {
    if arguments.list {
        return saved::list(folder).map(CommandOutcome::printing);
    }
    let (root, run) = (root_of(folder), arguments.run.as_deref());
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
    let errors = answers.unasked(&report.findings);
    Ok(CommandOutcome { errors, ..show(report, &arguments.showing, folder)? })
}
