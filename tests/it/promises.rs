//! What was released keeps working: the command line, and each format that users store.
//!
//! The samples in `tests/stored` are never regenerated. The ledger's, the risk file's and the saved run's are opened by
//! their own commands' tests.

use serde_json::json;

use crate::project::{Project, stdout};
use crate::safety::{API, READER, WRITER};

const HELP: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/help.txt");

fn help(project: &Project, command: &[&str]) -> String {
    let text = stdout(&project.redress(&[command, &["--help"]].concat()));
    let listed =
        text.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let below = listed.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help");
    let below: String = below.map(|name| help(project, &[command, &[name]].concat())).collect();
    let own: String = text.lines().map(|line| line.trim_end().to_owned() + "\n").collect();
    format!("$ {} --help\n{own}\n{below}", [&["redress"], command].concat().join(" "))
}

#[test]
fn the_command_line_is_as_it_was() {
    let now = help(&Project::folder(), &[]);
    if std::env::var_os("UPDATE_HELP").is_some() {
        std::fs::write(HELP, &now).unwrap();
    }
    let kept = std::fs::read_to_string(HELP).unwrap();
    let first_change = kept.lines().zip(now.lines()).find(|(kept, now)| kept != now);
    assert!(
        kept == now,
        "{first_change:?}. If nothing that was released breaks, run this again with UPDATE_HELP=1"
    );
}

#[test]
fn settings_of_format_1_open() {
    let project = Project::with(&[
        ("redress.toml", include_str!("../stored/settings-1.toml")),
        ("docs/flakes.md", include_str!("../stored/ledger-1.md")),
        ("seed.test.js", "function seed() {}\ntest('seeds', () => seed());\n"),
    ]);
    project.git(&["branch", "develop"]);
    let plan = stdout(&project.redress(&["triage", "--dry-run"]));
    assert!(plan.contains("from develop") && plan.contains("sh run.sh --quick"), "{plan}");
    assert_eq!(
        project.json(0, &["quarantine", "list", "--all", "--format=json"])["entries"][0]["owner"],
        "the web team"
    );
    assert!(stdout(&project.redress(&["safety", "scan"])).contains("1 not-prod-safe"));
    assert_eq!(project.json(0, &["audit", "--format=json"])["findings"], json!([]));
}

#[test]
fn a_manifest_of_format_1_opens_and_is_kept_whole() {
    let stored = include_str!("../stored/manifest-1.json");
    let project = Project::with(&[
        ("suite-manifest.json", stored),
        ("api.js", API),
        ("look.test.js", &format!("// @prod-safe\n{READER}")),
        ("order.test.js", &format!("// @not-prod-safe\n{WRITER}")),
    ]);
    assert_eq!(project.json(0, &["safety", "manifest", "check"])["valid"], true);
    assert_eq!(project.json(0, &["safety", "check", "--target=https://shop.example"])["gaps"], json!([]));
    assert!(project.redress(&["safety", "manifest", "sync"]).status.success());
    assert_eq!(project.read("suite-manifest.json"), stored);
}
