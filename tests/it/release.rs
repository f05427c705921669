//! A release of redress on a loopback server, with a tagged repository that has what installs it.

use std::fs::File;
use std::sync::Arc;

use tiny_http::{Response, Server};

use crate::project::{Project, stderr, stdout};

pub const TAG: &str = concat!("v", env!("CARGO_PKG_VERSION"));

pub struct Release {
    pub source: Project,
    pub url: String,
    server: Arc<Server>,
}

/// Runs a script that must succeed, and returns what it printed. In it, `$1` is this repository.
#[track_caller]
pub fn succeed(project: &Project, script: &str) -> String {
    let arguments = ["-ec", script, "sh", env!("CARGO_MANIFEST_DIR"), env!("CARGO_BIN_EXE_redress")];
    let output = project.command("sh").args(arguments).output().expect("a shell");
    assert!(output.status.success(), "{script}\n{}{}", stdout(&output), stderr(&output));
    stdout(&output)
}

impl Release {
    /// Its packages are in `../files` of the source. Their binary is a script that starts the real one, which is too large to pack.
    pub fn publish() -> Self {
        let source = Project::with(&[]);
        let target = format!("{}-unknown-linux-musl", std::env::consts::ARCH);
        let script = format!(
            r#"cp -R "$1/packaging" "$1/action.yml" "$1/Cargo.toml" "$1/.pre-commit-hooks.yaml" .
            printf '#!/bin/sh\nexec "%s" "$@"\n' "$2" > ../binary && chmod +x ../binary
            "$1/tools/package" --binary ../binary --target {target} --tag {TAG} --out ../files"#
        );
        succeed(&source, &script);
        source.commit("Release");
        source.git(&["tag", "--annotate", "--message=Release", TAG]);
        let server = Arc::new(Server::http("127.0.0.1:0").expect("a server"));
        let (serving, files) = (Arc::clone(&server), source.outside.join("files"));
        std::thread::spawn(move || {
            for request in serving.incoming_requests() {
                let name = request.url().strip_prefix(&format!("/redress/releases/download/{TAG}/"));
                match name.and_then(|it| File::open(files.join(it)).ok()) {
                    Some(file) => request.respond(Response::from_file(file)).ok(),
                    None => request.respond(Response::empty(404)).ok(),
                };
            }
        });
        Self { source, url: format!("http://{}/redress", server.server_addr()), server }
    }

    /// The project, with git finding the repository at the URL, and with a cargo that only says that it was asked.
    pub fn within_reach(&self, project: Project) -> Project {
        let settings = format!("[url \"{}\"]\ninsteadOf = {}\n", self.source.root.display(), self.url);
        project.write("../.gitconfig", &settings);
        let file = project.outside.join(".gitconfig").display().to_string();
        project.env("GIT_CONFIG_GLOBAL", &file).program("cargo", "echo \"asked to $1\" >&2; exit 1")
    }
}

impl Drop for Release {
    fn drop(&mut self) {
        self.server.unblock();
    }
}
