//! A loopback server, over HTTP and HTTPS, that logs each write which reaches it.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use serde_json::Value;

use crate::project::Project;

pub struct Server {
    pub http: String,
    pub https: String,
    log: PathBuf,
    process: Child,
}

pub fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/guard")
}

impl Server {
    pub fn start(project: &Project) -> Self {
        let log = project.outside.join("arrivals.jsonl");
        let mut command = project.command("node");
        let mut process = command
            .arg(fixtures().join("server.cjs"))
            .arg(&log)
            .stdout(Stdio::piped())
            .spawn()
            .expect("node");
        let mut line = String::new();
        BufReader::new(process.stdout.take().expect("its output"))
            .read_line(&mut line)
            .expect("its addresses");
        let urls: Value = serde_json::from_str(&line).expect("JSON");
        let url = |scheme: &str| urls[scheme].as_str().expect("a URL").to_owned();
        Self { http: url("http"), https: url("https"), log, process }
    }

    /// The paths that were written to since the last call.
    pub fn take_arrivals(&self) -> BTreeSet<String> {
        let text = std::fs::read_to_string(&self.log).expect("the log");
        std::fs::write(&self.log, "").expect("an empty log");
        let path = |line: &str| {
            serde_json::from_str::<Value>(line).expect("JSON")["path"].as_str().expect("a path").to_owned()
        };
        text.lines().map(path).collect()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}
