//! How a command ended.

use anyhow::Result;

use redress_core::redact::Material;
use redress_core::unproved::{self, Unproved};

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

    /// How every gate ends: what could hide a failure keeps it from passing.
    pub fn needing_proof<'u>(mut self, unproved: impl IntoIterator<Item = &'u Unproved>) -> Self {
        self.errors.extend(unproved::shutting(unproved));
        self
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
