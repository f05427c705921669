//! How a command ended.

use anyhow::Result;

use redress_core::redact::Material;

use super::console::{print, say};
use crate::secrets;

#[derive(Default)]
pub struct CommandOutcome {
    pub output: String,
    pub warnings: Vec<String>,
    /// Why part of the job could not be done.
    pub errors: Vec<String>,
    /// A gate failed.
    pub has_failed: bool,
}

impl CommandOutcome {
    pub fn printing(output: String) -> Self {
        Self { output, ..Self::default() }
    }

    /// Prints the warnings and the output, once.
    pub fn show(&mut self) -> Result<()> {
        let mut redactor = std::cell::LazyCell::new(secrets::redactor);
        self.warnings
            .drain(..)
            .for_each(|warning| say("warning", &redactor.redact(&warning, Material::Output)));
        print(&std::mem::take(&mut self.output))
    }
}
