//! The latest commits, and the files that each touched.

use super::Repository;
use crate::Result;

pub struct Commit {
    /// Abbreviated.
    pub id: String,
    pub subject: String,
    pub paths: Vec<String>,
}

impl Repository {
    /// The newest first, without merges.
    pub fn history(&self, most: usize) -> Result<Vec<Commit>> {
        let log = self.text(&[
            "log",
            "-z",
            "--no-merges",
            "--no-renames",
            "--name-only",
            "--format=%x01%h %s",
            &format!("-{most}"),
        ])?;
        let commit = |record: &str| {
            let mut fields = record.split('\0').map(str::trim).filter(|field| !field.is_empty());
            let (id, subject) = fields.next()?.split_once(' ')?;
            Some(Commit {
                id: id.to_owned(),
                subject: subject.to_owned(),
                paths: fields.map(str::to_owned).collect(),
            })
        };
        Ok(log.split('\x01').filter_map(commit).collect())
    }
}
