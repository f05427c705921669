//! Unpacks a small shop with a real history, and triages or reviews it like any other project.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use redress_run::git::{BaseChoice, Repository};
use redress_run::process::{Job, find_program};
use redress_run::run_dir::RunDir;

use crate::engine;
use crate::jobs::{review, triage};
use crate::settings::DEFAULT_BUDGET;
use crate::verdicts::report::Report;

const TRUNK: &str = "main";

type Files = &'static [(&'static str, &'static str)];

/// The files of each commit, in one language.
struct Shop {
    runner: &'static str,
    settings: Files,
    start: Files,
    broken_discount: Files,
    renamed_button: Files,
    discount: Files,
    tidying: Files,
}

macro_rules! files {
    ($folder:literal: $($path:literal),+) => {
        &[$(($path, include_str!(concat!("../../demo/", $folder, "/", $path)))),+]
    };
}

const IN_RUST: Shop = Shop {
    runner: "cargo",
    settings: &[
        (".gitignore", "/target\n/Cargo.lock\n"),
        (".cargo/config.toml", "[env]\nRUST_TEST_THREADS = \"1\"\n"),
        (
            "Cargo.toml",
            "[package]\nname = \"shop\"\nedition = \"2021\"\n\n[lib]\ntest = false\ndoctest = false\n\n[workspace]\n",
        ),
    ],
    start: files!("rust/main": "src/lib.rs", "src/cart.rs", "src/page.rs", "tests/shop.rs"),
    broken_discount: files!("rust/change": "src/cart.rs", "tests/shop.rs"),
    renamed_button: files!("rust/change": "src/page.rs"),
    discount: files!("rust/discount": "src/cart.rs", "tests/shop.rs"),
    tidying: files!("rust/tidy": "src/cart.rs", "tests/shop.rs"),
};

const IN_PYTHON: Shop = Shop {
    runner: "unittest",
    settings: &[(".gitignore", "__pycache__\n")],
    start: files!("python/main": "cart.py", "page.py", "test_shop.py"),
    broken_discount: files!("python/change": "cart.py", "test_shop.py"),
    renamed_button: files!("python/change": "page.py"),
    discount: files!("python/discount": "cart.py", "test_shop.py"),
    tidying: files!("python/tidy": "cart.py", "test_shop.py"),
};

struct Commit {
    branch: &'static str,
    message: &'static str,
    files: Files,
}

impl Shop {
    /// The one whose tests can run here.
    fn at_hand() -> Result<Self> {
        match (find_program("cargo"), find_program("python3").or_else(|| find_program("python"))) {
            (Some(_), _) => Ok(IN_RUST),
            (None, Some(_)) => Ok(IN_PYTHON),
            (None, None) => bail!(
                "the demo's shop is written in Rust and in Python, and neither cargo nor python3 is on PATH. Install one, or run \
                 `redress triage` in a project of your own"
            ),
        }
    }

    fn options(&self) -> engine::Options {
        let (base, runner) = (BaseChoice::Against(TRUNK.to_owned()), Some(self.runner.to_owned()));
        let mut options = engine::Options { base, runner, ..Default::default() };
        options.executor.budget = DEFAULT_BUDGET;
        options
    }
}

const DISCOUNT: &str = "Take 10% off ten items or more";

pub fn run(keep: Option<&Path>) -> Result<Report> {
    let (run_dir, shop, branch) = (RunDir::open()?, Shop::at_hand()?, "bulk-discount");
    let history = [
        Commit { branch, message: DISCOUNT, files: shop.broken_discount },
        Commit { branch, message: "Rename the Checkout button to \"Pay now\"", files: shop.renamed_button },
    ];
    let folder = unpack(&run_dir, keep, &shop, history)?;
    triage::run(
        Repository::discover(&folder)?,
        &folder,
        &triage::Options { engine: shop.options(), ..Default::default() },
    )
}

pub fn review(keep: Option<&Path>) -> Result<review::Document> {
    let (run_dir, shop) = (RunDir::open()?, Shop::at_hand()?);
    let history = [
        Commit { branch: TRUNK, message: DISCOUNT, files: shop.discount },
        Commit { branch: "tidy", message: "Refactor the cart, no behaviour change", files: shop.tidying },
    ];
    let folder = unpack(&run_dir, keep, &shop, history)?;
    review::run(
        Repository::discover(&folder)?,
        &folder,
        &review::Options { engine: shop.options(), ..Default::default() },
    )
}

/// `history` follows the commit that opens the shop.
fn unpack(run_dir: &RunDir, keep: Option<&Path>, shop: &Shop, history: [Commit; 2]) -> Result<PathBuf> {
    let folder = match keep {
        None => run_dir.folder("shop")?,
        Some(folder) => {
            let created = std::fs::create_dir(folder).and_then(|()| folder.canonicalize());
            created.with_context(|| format!("cannot create {}", folder.display()))?
        }
    };
    git(&folder, &["init", "--quiet", "--initial-branch", TRUNK])?;
    let opening = Commit { branch: TRUNK, message: "Open the shop", files: shop.start };
    for commit in [opening].into_iter().chain(history) {
        git(&folder, &["checkout", "--quiet", "-B", commit.branch])?;
        for (path, text) in shop.settings.iter().chain(commit.files) {
            let path = folder.join(path);
            let written = std::fs::create_dir_all(path.parent().unwrap_or(&folder))
                .and_then(|()| std::fs::write(&path, text));
            written.with_context(|| format!("cannot write {}", path.display()))?;
        }
        git(&folder, &["add", "--all"])?;
        git(&folder, &["commit", "--quiet", "--message", commit.message])?;
    }
    Ok(folder)
}

/// Without the user's git settings, whose hooks and signing are not meant for this. Fixed dates give fixed commit ids.
fn git(folder: &Path, arguments: &[&str]) -> Result<()> {
    let mut job = Job::new("git", folder, Duration::from_secs(60)).query().args(arguments);
    for role in ["AUTHOR", "COMMITTER"] {
        for (field, value) in
            [("NAME", "redress demo"), ("EMAIL", "demo@example.invalid"), ("DATE", "2026-01-01T00:00:00Z")]
        {
            job = job.env(format!("GIT_{role}_{field}"), value);
        }
    }
    let finished = job.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1").run()?;
    ensure!(finished.succeeded(), "`git {}` failed: {}", arguments[0], finished.last_words());
    Ok(())
}
