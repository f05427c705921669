//! Python's bytecode for each version of a file, so that going back to one does not compile it again.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// By a source file's path and content.
#[derive(Default)]
pub struct Bytecode(HashMap<(PathBuf, Vec<u8>), Compiled>);

struct Compiled {
    /// The date of the source, which the bytecode names.
    modified: SystemTime,
    files: Vec<(PathBuf, Vec<u8>)>,
}

impl Bytecode {
    /// It must go with its source, since Python trusts bytecode whose source has the same size and the same second.
    /// `modified` is the date that the source was given when it was written.
    pub fn take_out(&mut self, source: &Path, modified: Option<SystemTime>) {
        let Some(stem) = source.file_stem().and_then(|stem| stem.to_str()) else { return };
        let (cache, mut files) = (source.with_file_name("__pycache__"), Vec::new());
        let compiled = fs::read_dir(&cache).into_iter().flatten().flatten();
        for entry in
            compiled.filter(|entry| entry.file_name().to_string_lossy().starts_with(&format!("{stem}.")))
        {
            files.extend(fs::read(entry.path()).map(|bytes| (entry.path(), bytes)));
            fs::remove_file(entry.path()).ok();
        }
        fs::remove_dir(cache).ok();
        let is_untouched = |date: &SystemTime| {
            source.symlink_metadata().is_ok_and(|it| it.is_file() && it.modified().ok() == Some(*date))
        };
        if let Some(modified) =
            modified.filter(|date| !files.is_empty() && is_python(source) && is_untouched(date))
            && let Ok(content) = fs::read(source)
        {
            self.0.insert((source.to_owned(), content), Compiled { modified, files });
        }
    }

    /// If this fails, Python compiles the file.
    pub fn put_back(&self, source: &Path) -> Option<()> {
        let is_candidate = !self.0.is_empty() && is_python(source) && !source.is_symlink();
        let compiled = self.0.get(&(source.to_owned(), is_candidate.then(|| fs::read(source).ok())??))?;
        fs::File::open(source).and_then(|file| file.set_modified(compiled.modified)).ok()?;
        fs::create_dir_all(source.with_file_name("__pycache__")).ok()?;
        compiled.files.iter().try_for_each(|(path, bytes)| {
            fs::write(path, bytes).inspect_err(|_| drop(fs::remove_file(path))).ok()
        })
    }
}

fn is_python(source: &Path) -> bool {
    source.extension().is_some_and(|extension| extension == "py")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytecode_returns_only_with_its_own_source() {
        let folder = tempfile::tempdir().unwrap();
        let (source, compiled) =
            (folder.path().join("a.py"), folder.path().join("__pycache__/a.cpython-311.pyc"));
        let date = || source.metadata().unwrap().modified().unwrap();
        fs::create_dir(compiled.parent().unwrap()).unwrap();
        fs::write(&source, "x = 1").unwrap();
        fs::write(&compiled, "one").unwrap();
        let (mut bytecode, first) = (Bytecode::default(), date());
        bytecode.take_out(&source, Some(first));
        fs::write(&source, "x = 2").unwrap();
        bytecode.put_back(&source);
        assert!(!compiled.exists());
        fs::write(&source, "x = 1").unwrap();
        bytecode.put_back(&source);
        assert_eq!((fs::read_to_string(&compiled).unwrap().as_str(), date()), ("one", first));
    }
}
