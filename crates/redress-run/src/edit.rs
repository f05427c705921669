//! Changes a user's file in one step, so that no interruption leaves half of it.

use std::fs;
use std::io::Write;
use std::path::Path;

use crate::{At, Error, Result};

/// Replaces `old` with `new`, keeping the file's mode and any link to it. Without `old`, the file must be new.
pub fn replace(path: &Path, old: Option<&[u8]>, new: &[u8]) -> Result<()> {
    let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let folder = real.parent().unwrap_or(Path::new("."));
    let mut builder = tempfile::Builder::new();
    builder.prefix(".redress-");
    if let Some(usual) = crate::platform::usual_permissions() {
        builder.permissions(usual);
    }
    let mut draft = builder.tempfile_in(folder).at("write in", folder)?;
    draft.write_all(new).and_then(|()| draft.as_file().sync_all()).at("write", path)?;
    if let Ok(file) = real.metadata() {
        draft.as_file().set_permissions(file.permissions()).at("write", path)?;
    }
    if fs::read(&real).ok().as_deref() != old {
        return Err(Error::Refused(format!(
            "{} changed while redress was running, and was left alone",
            path.display()
        )));
    }
    draft.persist(&real).map(drop).at("write", path)
}
