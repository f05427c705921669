//! Takes off what uvx, pipx or npx put into the environment, which would pass for the project's own.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::platform;

/// With these, an `npx` of the project's would run redress's package, or download another without asking.
const SET_BY_NPX: [&str; 9] = [
    "INIT_CWD",
    "npm_command",
    "npm_config_call",
    "npm_config_local_prefix",
    "npm_config_package",
    "npm_config_yes",
    "npm_lifecycle_event",
    "npm_lifecycle_script",
    "npm_package_json",
];

/// Starts redress again in this process if there is anything to take off, since changing one's own variables is unsafe.
pub fn shed() {
    let Ok(own) = std::env::current_exe().and_then(|it| it.canonicalize()) else { return };
    let mut command = Command::new(&own);
    if std::env::var_os("npm_lifecycle_event").is_some_and(|it| it == "npx") {
        for name in SET_BY_NPX {
            command.env_remove(name);
        }
    }
    if let Some(bin) = own.parent().filter(|bin| bin.parent().is_some_and(is_only_for_redress)) {
        let mut folders: Vec<PathBuf> =
            std::env::var_os("PATH").iter().flat_map(std::env::split_paths).collect();
        let dropped = folders.extract_if(.., |it| it.canonicalize().is_ok_and(|it| it == bin)).count();
        command.envs(std::env::join_paths(folders).ok().filter(|_| dropped > 0).map(|it| ("PATH", it)));
    }
    if command.get_envs().len() > 0 {
        // If that fails, the job can still be done.
        drop(platform::replace_process(command.args(std::env::args_os().skip(1))));
    }
}

/// Whether this is a virtual environment that nobody activated, and that has no package but ours.
fn is_only_for_redress(folder: &Path) -> bool {
    let active = std::env::var_os("VIRTUAL_ENV").and_then(|it| Path::new(&it).canonicalize().ok());
    let start = glob::Pattern::escape(&folder.to_string_lossy());
    let mut packages =
        glob::glob(&format!("{start}/lib/*/site-packages/*.dist-info")).into_iter().flatten().flatten();
    folder.join("pyvenv.cfg").exists()
        && active.as_deref() != Some(folder)
        && packages
            .all(|it| it.file_name().is_some_and(|name| name.to_string_lossy().starts_with("redress_cli-")))
}
