//! Reads which releases are installed, and which the project locks or allows.

use std::path::Path;

use redress_core::machine::Package;
use redress_core::{pattern, regex};

use crate::text_of;

/// Those in one folder of Python's, once for each module that they bring.
pub(crate) fn of_python(folder: &Path) -> Vec<Package> {
    let mut found = Vec::new();
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let file_name = entry.file_name().to_string_lossy().into_owned();
        let Some((name, version)) = file_name.strip_suffix(".dist-info").and_then(|it| it.split_once('-'))
        else {
            continue;
        };
        // The project itself, or another that was installed from its source.
        if entry.path().join("direct_url.json").exists() {
            continue;
        }
        let record = text_of(entry.path().join("RECORD"));
        let mut modules = Vec::from_iter(
            pattern!(r"(?m)^(\w+)(?:/__init__)?\.py,").captures_iter(&record).map(|it| it[1].to_owned()),
        );
        modules.dedup();
        let package = |module| Package {
            name: name.replace('_', "-").to_lowercase(),
            module,
            installed: version.to_owned(),
            ..Package::default()
        };
        found.extend(modules.into_iter().map(package));
    }
    found
}

/// Those of a folder of Python's whose modules are used, and those that they need.
pub(crate) fn used_in(folder: &Path, is_used: &dyn Fn(&str) -> bool) -> Vec<Package> {
    let mut all = of_python(folder);
    let plain = |name: &str| name.replace(['_', '.'], "-").to_lowercase();
    let used = Vec::from_iter(all.iter().filter(|it| is_used(&it.module) && it.name != "pytest").cloned());
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let name = plain(entry.file_name().to_string_lossy().split('-').next().unwrap_or_default());
        let Some(user) = used.iter().find(|it| plain(&it.name) == name) else { continue };
        for needed in
            pattern!(r"(?m)^Requires-Dist: ([\w.-]+)").captures_iter(&text_of(entry.path().join("METADATA")))
        {
            all.iter_mut()
                .filter(|it| plain(&it.name) == plain(&needed[1]))
                .for_each(|it| it.needed_by.push(user.module.clone()));
        }
    }
    all.retain(|it| is_used(&it.module) || !it.needed_by.is_empty());
    all
}

/// The version of the package in this folder.
pub(crate) fn of_node(folder: &Path) -> Option<String> {
    Some(
        crate::recipes::package::manifest(&text_of(folder.join("package.json")))["version"]
            .as_str()?
            .to_owned(),
    )
}

/// Fills in what the project's manifests and lockfiles say of it.
pub(crate) fn with_declared(mut package: Package, manifests: &str, lockfiles: &str) -> Package {
    let name = regex::escape(&package.name).replace(r"\-", "[-_.]");
    let find = |source: String, text: &str| {
        let found = regex::Regex::new(&source).ok()?.captures(text)?;
        Some(found.iter().skip(1).flatten().next()?.as_str().trim().to_owned())
    };
    let required = format!(
        r#"(?mi)"{name}":\s*"([^"]*)"|^{name} = "([^"]*)"|(?:^|["']){name}(?:\[.*?\])?\s*([<>=~!][^"';#\n\\]*|)\s*(?:$|["';#\\])"#
    );
    package.required = find(required, manifests);
    let locked = format!(
        r#"(?mi)^name = "{name}"\r?\nversion = "([^"]+)"|"node_modules/{name}": \{{\s*"version": "([^"]+)"|^"?{name}@.*\r?\n\s+version:? "?([^"\s]+)|^  '?/?{name}@(\d[^:(']*)"#
    );
    let exact =
        || Some(pattern!(r"^(?:==\s*)?(\d[\w.]*)$").captures(package.required.as_ref()?)?[1].to_owned());
    package.locked = find(locked, lockfiles).or_else(exact);
    package
}

#[cfg(test)]
mod tests {
    use super::*;

    fn declared(name: &str, manifests: &str, lockfiles: &str) -> [String; 2] {
        let it = with_declared(Package { name: name.to_owned(), ..Package::default() }, manifests, lockfiles);
        [it.required, it.locked].map(|it| it.unwrap_or("-".to_owned()))
    }

    #[test]
    fn each_kind_of_file_is_read() {
        assert_eq!(
            declared("tiny-web", "tiny-web-x==9\r\nTiny_Web[cli] >=2,<4  # why\r\n", ""),
            [">=2,<4", "-"]
        );
        assert_eq!(declared("web", "web==1.2.0 \\\n", ""), ["==1.2.0", "1.2.0"]);
        assert_eq!(declared("web", "needs = [\"web\"]", "name = \"web\"\nversion = \"3.1\"\n"), ["", "3.1"]);
        let manifest = r#"{"dependencies": {"@a/web": "^1.0.0"}}"#;
        for lockfile in [
            "\"node_modules/@a/web\": {\n \"version\": \"1.4.0\"",
            "\"@a/web@^1.0.0\":\n  version \"1.4.0\"",
            "  '@a/web@1.4.0':\n",
        ] {
            assert_eq!(declared("@a/web", manifest, lockfile), ["^1.0.0", "1.4.0"], "{lockfile}");
        }
    }
}
