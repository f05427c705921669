//! Where a path really leads, also if nothing is there yet.

use std::path::{Component, Path, PathBuf};

/// The kernel's own limit.
const MAX_LINKS: usize = 40;

/// An absolute path with its links and dots resolved.
pub fn resolve(path: &Path) -> PathBuf {
    resolve_for(std::process::id(), path, true)
}

/// The same, as another thread sees it. `follows` says whether a link at the very end is followed.
pub(crate) fn resolve_for(thread: u32, path: &Path, follows: bool) -> PathBuf {
    let parts = |path: &Path| -> Vec<PathBuf> { path.iter().rev().map(PathBuf::from).collect() };
    let (mut resolved, mut left, mut links) = (PathBuf::new(), parts(path), 0);
    while let Some(part) = left.pop() {
        match part.components().next() {
            Some(Component::ParentDir) => drop(resolved.pop()),
            Some(Component::CurDir) | None => {}
            _ if resolved == Path::new("/proc") && matches!(part.to_str(), Some("self" | "thread-self")) => {
                resolved.push(thread.to_string());
            }
            _ => {
                resolved.push(part);
                if let Some(target) = resolved.read_link().ok().filter(|_| follows || !left.is_empty())
                    && links < MAX_LINKS
                {
                    links += 1;
                    resolved.pop();
                    left.extend(parts(&target));
                }
            }
        }
    }
    resolved
}
