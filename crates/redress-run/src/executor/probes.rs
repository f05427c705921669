//! Learns which changed lines a whole run ran, for the runners that cannot trace them test by test.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use redress_core::experiment::{Lines, Probed};
use redress_core::patch::Texts;

use crate::{At, Result};

/// Takes a file's path and text, the lines to watch, and what the marks' paths begin with.
pub type Prober = fn(&str, &str, &BTreeSet<usize>, &str) -> Option<Probed>;

pub struct Probes(Vec<(String, Probed)>);

impl Probes {
    /// `sources` holds the changed files. Marks of an earlier run are cleared from `folder`.
    pub fn place(prober: Prober, lines: &Lines, sources: &Path, folder: &Path) -> Result<Self> {
        fs::remove_dir_all(folder).ok();
        fs::create_dir_all(folder).at("create", folder)?;
        let probe = |(number, (path, lines)): (usize, (&String, _))| {
            let marks = folder.join(format!("{number}-"));
            let text = fs::read_to_string(sources.join(path)).ok()?;
            Some((path.clone(), prober(path, &text, lines, marks.to_str()?)?))
        };
        Ok(Self(lines.iter().enumerate().filter_map(probe).collect()))
    }

    pub fn texts(&self) -> Texts {
        self.0.iter().map(|(path, probed)| (path.clone(), probed.text.clone())).collect()
    }

    pub fn lines_run(&self) -> Lines {
        let of = |probed: &Probed| -> BTreeSet<usize> {
            let made = probed.marks.iter().filter(|(mark, _)| Path::new(mark).exists());
            made.flat_map(|(_, lines)| lines.iter().copied()).collect()
        };
        self.0.iter().map(|(path, it)| (path.clone(), of(it))).filter(|(_, it)| !it.is_empty()).collect()
    }
}
