//! Brings files and installed dependencies into the scratch tree, so that no link leads back to the user's code.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use redress_confine::resolve;
use redress_core::pattern;

use crate::{At, Result, platform};

const MAX_FILES_PER_FOLDER: usize = 50_000;

pub enum Treatment {
    Copy,
    Skip,
    Link,
    Withhold,
}

/// What to do with a file or folder that git ignores.
pub fn treatment(checkout: &Path, path: &Path) -> Treatment {
    let (name, full) = (path.file_name().unwrap_or_default().to_string_lossy(), checkout.join(path));
    let is_cache = pattern!(concat!(
        r"^(\.redress|__pycache__|\..*[-_]cache|\.cache|\.tox|\.nox|\.turbo|\.nx|\.idea|\.vscode|coverage",
        r"|htmlcov|test-results|playwright-report|.*\.(pyc|tsbuildinfo))$"
    ));
    let is_in_package = full.parent().is_some_and(|folder| folder.join("package.json").exists());
    // These tools go by dates and would take the working tree's classes for current.
    let is_beside = |manifest: &str| full.with_file_name(manifest).exists();
    let is_compiled = name == "target" && is_beside("pom.xml")
        || matches!(&*name, "build" | ".gradle")
            && (is_beside("build.gradle") || is_beside("build.gradle.kts"));
    let build_output = pattern!(r"^(dist|build|lib|out|esm?|cjs|\.next|\.nuxt|\.output)$");
    if name == "node_modules"
        || name == ".terraform"
        || path.ends_with("vendor/bundle")
        || full.join("pyvenv.cfg").exists()
    {
        Treatment::Link
    } else if is_compiled
        || is_cache.is_match(&name)
        || full.join("CACHEDIR.TAG").exists()
        || full.join(".git").exists()
    {
        Treatment::Skip
    } else if is_in_package && full.is_dir() && build_output.is_match(&name) {
        Treatment::Withhold
    } else {
        Treatment::Copy
    }
}

/// Settings, installed packages, version numbers and compiled extensions are the same for any version of the code.
pub fn may_be_generated(ignored: &Path) -> bool {
    let same_for_any = pattern!(concat!(
        r"(^|/)(\.[^/]*|_*version\.py|local_settings\.py|[^/]*\.(env|so|pyd|dylib|node|pem|key))$",
        r"|(^|/)([^/]*\.(egg|dist)-info|\.yarn|\.bundle|vendor)/"
    ));
    let path = ignored.to_string_lossy();
    !same_for_any.is_match(&path) && !redress_core::paths::is_lockfile(&path) || path.ends_with(".db")
}

pub fn files_under(checkout: &Path, folder: &Path) -> Vec<PathBuf> {
    let is_wanted = |entry: &walkdir::DirEntry| {
        !matches!(entry.file_name().to_str(), Some(".git" | "__pycache__"))
            && !entry.path().join("CACHEDIR.TAG").exists()
    };
    let entries = walkdir::WalkDir::new(checkout.join(folder)).into_iter().filter_entry(is_wanted).flatten();
    let files = entries.filter(|entry| entry.file_type().is_file() || entry.file_type().is_symlink());
    let relative = files.filter_map(|entry| entry.path().strip_prefix(checkout).ok().map(Path::to_owned));
    relative.take(MAX_FILES_PER_FOLDER).collect()
}

/// Makes a copied link lead where it should: into the scratch tree if it led into the checkout, or into `copy`.
pub fn repoint(checkout: &Path, scratch: &Path, path: &Path, copy: Option<&Path>) -> Result<()> {
    let (original, link) = (checkout.join(path), scratch.join(path));
    let Ok(written) = fs::read_link(&link) else { return Ok(()) };
    let is_same_link = fs::read_link(&original).is_ok_and(|other| written == other);
    // Another version's link, or one to a large file, has no twin in the checkout to go by.
    let is_large_file = written.is_absolute() && written.ends_with(path) && !original.is_symlink();
    let real = match is_same_link {
        true => resolve(&original),
        false if written.is_absolute() && !is_large_file => resolve(&written),
        false => return Ok(()),
    };
    let inside = |place: &Path| {
        Some(scratch.join(place).join(real.strip_prefix(resolve(&checkout.join(place))).ok()?))
    };
    let to = copy.and_then(inside).or_else(|| inside(Path::new(""))).unwrap_or(real.clone());
    fs::remove_file(&link)
        .and_then(|()| platform::symlink(to.components().as_path(), &link))
        .at("link", &link)
}

/// Shares installed packages. A package that is a link to a workspace leads to the scratch tree's copy of it.
/// Returns the links.
pub fn link_dependencies(checkout: &Path, scratch: &Path, path: &Path) -> Result<Vec<PathBuf>> {
    let (source, target) = (checkout.join(path), scratch.join(path));
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    fs::create_dir_all(target.parent().unwrap_or(scratch)).at("create", &target)?;
    if (name == "node_modules" || name.starts_with('@')) && source.is_dir() {
        fs::create_dir_all(&target).at("create", &target)?;
        let mut links = Vec::new();
        for entry in fs::read_dir(&source).at("list", &source)?.flatten() {
            let tool_cache = pattern!(r"^\.(cache|vite.*|tmp)$");
            if !tool_cache.is_match(&entry.file_name().to_string_lossy()) {
                links.extend(link_dependencies(checkout, scratch, &path.join(entry.file_name()))?);
            }
        }
        return Ok(links);
    }
    let real = source.canonicalize().unwrap_or(source.clone());
    let workspace = real.strip_prefix(checkout).ok().filter(|inside| {
        source.is_symlink()
            && !inside.iter().any(|part| part == "node_modules")
            && !real.join("pyvenv.cfg").exists()
    });
    match platform::symlink(workspace.map_or(real.clone(), |inside| scratch.join(inside)), &target) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(Vec::new()),
        linked => linked.at("link", &target).map(|()| vec![target]),
    }
}

/// Node also looks for packages in the folders above a project.
pub fn link_outer_dependencies(checkout: &Path, parent: &Path) -> Result<Option<PathBuf>> {
    let outer =
        checkout.ancestors().skip(1).map(|folder| folder.join("node_modules")).find(|folder| folder.is_dir());
    let link = parent.join("node_modules");
    outer.map(|outer| platform::symlink(outer, &link).at("link", parent).map(|()| link)).transpose()
}
