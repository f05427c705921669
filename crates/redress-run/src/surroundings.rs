//! Puts a command in other surroundings, and says the same as a shell command.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use redress_core::machine::Sought;
use redress_core::redact::{Material, Redactor};
use redress_core::variation::Variation;

use crate::process::{Job, quote};
use crate::{At, Result, platform, text_of};

const PYTHON_HOOK: &str = include_str!("../embedded/python/redress_surroundings.py");
const NODE_HOOK: &str = include_str!("../embedded/node/surroundings.cjs");
pub(crate) const PYTHON_START: &str = include_str!("../embedded/python/sitecustomize.py");
/// A line for each host or program that a watched run looked for in vain.
const SOUGHT: &str = "sought.txt";
const MAX_SOUGHT: usize = 10;
const BUSY_THREADS_A_CORE: usize = 8;

#[derive(Clone, Default)]
pub struct Surroundings {
    variations: Vec<Variation>,
    /// It holds the hooks, and the empty home.
    folder: PathBuf,
    /// Searched first for Python's packages.
    pub(crate) packages: Option<PathBuf>,
}

impl Surroundings {
    /// `folder` is one of redress's own.
    pub(crate) fn new(variations: &[Variation], folder: &Path) -> Result<Self> {
        std::fs::remove_dir_all(folder.join("home")).ok();
        std::fs::remove_file(folder.join(SOUGHT)).ok();
        std::fs::create_dir_all(folder.join("home")).at("create", folder)?;
        for (name, text) in [("redress_surroundings.py", PYTHON_HOOK), ("surroundings.cjs", NODE_HOOK)] {
            std::fs::write(folder.join(name), text).at("write in", folder)?;
        }
        Ok(Self { variations: variations.to_vec(), folder: folder.to_owned(), packages: None })
    }

    /// For a command that no runner of ours starts, and that so has no start-up file yet.
    pub fn for_any_command(variations: &[Variation], folder: &Path) -> Result<Self> {
        std::fs::write(folder.join("sitecustomize.py"), PYTHON_START).at("write in", folder)?;
        Self::new(variations, folder)
    }

    /// In a watched run, each of these notes that it was called, and fails as it would have. A shell tells nobody.
    pub(crate) fn stand_in_for(&self, programs: &[String]) -> Result<()> {
        let folder = self.folder.join("programs");
        for name in programs.iter().filter(|_| self.has(&Variation::Watched)) {
            let script = format!("#!/bin/sh\necho program {} >>\"$REDRESS_SOUGHT\"\nexit 127\n", quote(name));
            std::fs::create_dir_all(&folder)
                .and_then(|()| platform::write_program(&folder.join(name), &script))
                .at("write in", &folder)?;
        }
        Ok(())
    }

    pub(crate) fn sought(&self, redactor: &mut Redactor) -> Vec<Sought> {
        let notes = redactor.redact(&text_of(self.folder.join(SOUGHT)), Material::Output);
        // Whoever starts a server knocks until it is up.
        let reached =
            HashSet::<&str>::from_iter(notes.lines().filter_map(|line| line.strip_prefix("reached :")));
        let note = |line: &str| match line.split_once(' ')? {
            ("reached", _) => None,
            (_, name) if name.rsplit_once(':').is_some_and(|(_, port)| reached.contains(port)) => None,
            ("program", name) => Some(Sought::Program(name.to_owned())),
            (_, name) => Some(Sought::Host(name.to_owned())),
        };
        notes.lines().filter_map(note).take(MAX_SOUGHT).collect()
    }

    pub(crate) fn variations(&self) -> &[Variation] {
        &self.variations
    }

    pub(crate) fn has(&self, variation: &Variation) -> bool {
        self.variations.contains(variation)
    }

    /// `root` is the tree in which it runs.
    pub fn around(&self, mut job: Job, root: &Path) -> Job {
        let mut is_hooked = self.packages.is_some();
        for variation in &self.variations {
            is_hooked |=
                matches!(variation, Variation::Clock(_) | Variation::RandomSeed(_) | Variation::Watched);
            job = match variation {
                Variation::Clock(moment) => {
                    let offset = moment.parse().map(|it| jiff::Timestamp::now().duration_until(it));
                    job.env("REDRESS_CLOCK_OFFSET", offset.unwrap_or_default().as_secs().to_string())
                }
                Variation::RandomSeed(seed) => job.env("REDRESS_SEED", seed.to_string()),
                Variation::Folder(folder) => job.env("REDRESS_FOLDER", root.join(folder)),
                Variation::EmptyHome => {
                    job.env("HOME", self.folder.join("home")).env_remove("XDG_CONFIG_HOME")
                }
                Variation::Watched => job
                    .env("REDRESS_SOUGHT", self.folder.join(SOUGHT))
                    .prepend("PATH", [self.folder.join("programs")]),
                Variation::RaceDetector => job.add_options("GOFLAGS", "-race"),
                _ => variation.variables().into_iter().fold(job, |job, (name, value)| match value {
                    Some(value) => job.env(name, value),
                    None => job.env_remove(&name),
                }),
            };
        }
        if let Some(packages) = &self.packages {
            job = job
                .prepend("PYTHONPATH", [packages.join("alone")])
                .env("REDRESS_SPARE_PACKAGES", packages.join("whole"));
        }
        if is_hooked {
            job = job.env("REDRESS_IS_HOOKED", "1").prepend("PYTHONPATH", [self.folder.clone()]);
            job = job.preload(&self.folder.join("surroundings.cjs"));
        }
        job
    }

    /// Keeps every CPU busy meanwhile, if that is among them.
    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        struct Stop<'f>(&'f AtomicBool);
        impl Drop for Stop<'_> {
            fn drop(&mut self) {
                self.0.store(true, Ordering::Relaxed);
            }
        }
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let (threads, is_done) =
            (usize::from(self.has(&Variation::Load)) * cores * BUSY_THREADS_A_CORE, AtomicBool::new(false));
        std::thread::scope(|scope| {
            let _stop = Stop(&is_done);
            for _ in 0..threads {
                scope.spawn(|| {
                    while !is_done.load(Ordering::Relaxed) {
                        std::hint::spin_loop()
                    }
                });
            }
            work()
        })
    }
}

/// The shell command that runs `command`, from the repository's root, with these.
/// If they are not this machine's own, and could turn a test on other data, it runs in a copy.
pub(crate) fn command(command: String, variations: &[Variation], is_foreign: bool) -> String {
    let (mut unset, mut set, mut under, mut steps) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for variation in variations {
        match variation {
            Variation::Clock(moment) => under.push(format!("--clock {moment}")),
            Variation::RandomSeed(seed) => under.push(format!("--seed {seed}")),
            Variation::Load => under.push("--load".to_owned()),
            Variation::EmptyHome => set.push(r#"HOME="$(mktemp -d)""#.to_owned()),
            Variation::Without(path) => steps.push(format!("rm -r {}", quote(&format!("./{path}")))),
            Variation::Crlf(is_crlf) => {
                let setting = if *is_crlf { "true" } else { "input" };
                steps.push(format!(
                    "git ls-files -z | xargs -0 rm -f && git -c core.autocrlf={setting} checkout-index -a"
                ));
            }
            _ => {}
        }
        for (name, value) in variation.variables() {
            match value {
                Some(value) => set.push(format!("{name}={}", quote(&value))),
                None => unset.push(format!("-u {name}")),
            }
        }
    }
    let mut before =
        Vec::from_iter((!under.is_empty()).then(|| format!("redress under {} --", under.join(" "))));
    before.extend(variations.contains(&Variation::Offline).then(|| "unshare -rn".to_owned()));
    let needs_env = !before.is_empty() || !unset.is_empty();
    before.extend(needs_env.then(|| "env".to_owned()).into_iter().chain(unset).chain(set));
    let line = match before.join(" ") {
        before if before.is_empty() => command,
        before if command.contains(['&', ';']) => format!("{before} sh -c {}", quote(&command)),
        before => format!("{before} {command}"),
    };
    let is_risky = is_foreign && variations.iter().any(|it| it.is_sealed() && *it != Variation::Offline);
    if steps.is_empty() && !is_risky {
        return line;
    }
    steps.push(line);
    let caution = if is_risky { " # Not sealed: check which database it would use" } else { "" };
    format!(r#"(d=$(mktemp -d) && cp -a . "$d" && cd "$d" && {}){caution}"#, steps.join(" && "))
}
