//! Projects and changes that only `tools/record` runs. `crates/redress-core/tests` asserts on their evidence.

use crate::cargo::{LIBRARY, TESTS, with_a_slip};
use crate::from_reports::{SLIP, report};
use crate::project::Project;
use crate::{javascript, other_runners, playwright, pytest};

/// Each name is a recording's. Then come the project, and the arguments of its triage.
macro_rules! scenarios {
    ($($name:ident: $project:expr, $arguments:expr;)*) => {
        $(#[test]
        #[ignore = "only makes a recording: run tools/record"]
        fn $name() {
            assert!(!$project.record(stringify!($name), &$arguments).findings().is_empty());
        })*
    };
}

scenarios! {
    cargo: demo(), [];
    maven: other_runners::maven_with_every_fault(), [];
    playwright: playwright::with_every_fault(), [];
    playwright_rewording: reworded(playwright::shop().0, "server.js"), ["--", "--grep", "check out"];
    slip: with_a_slip(), [];
    first_commit: Project::rust(&LIBRARY.replace(">=", ">"), TESTS), [];
    unannounced_rewording: reworded(Project::rust(LIBRARY, TESTS), "src/lib.rs"), [];
    announced_rewording:
        reworded(Project::rust(LIBRARY, TESTS), "src/lib.rs"), ["--intent", "The button now says \"Pay now\""];
    jest_rewording: reworded(javascript::shop("jest"), "src/shop.js"), ["--", "-t", "label"];
    vitest_rewording: reworded(javascript::shop("vitest"), "src/shop.js"), ["--", "-t", "label"];
    compile_error: with_edit(TESTS, "total >= 50", "totl >= 50"), [];
    compile_error_in_a_test: with_a_misspelt_test(), [];
    crash: with_edit(TESTS, "    total >= 50", "    if total == 50 { std::process::abort() }\n    total >= 50"), [];
    new_race: with_a_race(), [];
    new_failure_above_an_old_one:
        with_edit(&TESTS.replace("(50));", "(50));\n    assert!(shop::ships_free(1));"), ">= 50", "> 50"), [];
    new_shared_state: with_new_shared_state(), [];
    wrong_port: with_a_wrong_port(), [];
    upgraded_dependency: with_an_upgraded_dependency(), [];
    only_in_the_report: with_failures_only_in_a_report(), ["--results", "junit.xml"];
    one_failure: pytest::with_a_slip(&[("test_shop.py", pytest::ONE_TEST)]), [];
}

/// The project of `redress demo`.
fn demo() -> Project {
    let mut project = Project::folder();
    project.redress(&["demo", "--keep=shop"]);
    project.root.push("shop");
    project
}

fn reworded(project: Project, source: &str) -> Project {
    project.edit(source, "Checkout", "Pay now");
    project.commit("Work on the cart");
    project
}

fn with_edit(tests: &str, old: &str, new: &str) -> Project {
    let project = Project::rust(LIBRARY, tests);
    project.edit("src/lib.rs", old, new);
    project
}

fn with_a_misspelt_test() -> Project {
    let project = Project::rust(LIBRARY, TESTS);
    project.append("tests/shop.rs", "#[test]\nfn new() {\n    assert!(shop::ships_fre(60));\n}\n");
    project
}

/// A counter outside the tree stands for the scheduler, so that each recording shows the race.
fn with_a_race() -> Project {
    let library = "pub fn stock() -> u64 {\n    1\n}\n";
    let project = Project::rust(library, "#[test]\nfn stock() {\n    assert_eq!(shop::stock(), 1);\n}\n");
    project.edit(
        "src/lib.rs",
        "    1\n",
        "    let path = std::env::temp_dir().join(\"turns\");\n    let turns = std::fs::read(&path).unwrap_or_default().len();\n    \
         std::fs::write(&path, vec![0; turns + 1]).unwrap();\n    u64::from(turns % 3 == 1)\n",
    );
    project
}

fn with_new_shared_state() -> Project {
    let project = Project::rust(LIBRARY, TESTS).env("RUST_TEST_THREADS", "1");
    project.append("src/lib.rs", "static ITEMS: std::sync::Mutex<u32> = std::sync::Mutex::new(0);\npub fn add() -> u32 {\n    let mut items = ITEMS.lock().unwrap();\n    *items += 1;\n    *items\n}\n");
    project.append("tests/shop.rs", "#[test]\nfn cart_a() {\n    assert_eq!(shop::add(), 1);\n}\n#[test]\nfn cart_b() {\n    assert_eq!(shop::add(), 1);\n}\n");
    project
}

fn with_a_wrong_port() -> Project {
    let client = "import socket\n\n\ndef ping(port):\n    socket.create_connection(('127.0.0.1', port)).close()\n    return True\n";
    let test = "import socket, client\n\n\ndef test_ping():\n    server = socket.create_server(('127.0.0.1', 0))\n    assert client.ping(server.getsockname()[1])\n";
    let project = Project::python(&[("client.py", client), ("test_client.py", test)]);
    project.edit("client.py", "', port)", "', 4)");
    project
}

fn with_an_upgraded_dependency() -> Project {
    let project = Project::node(&[
        (
            "package.json",
            "{\n\"scripts\": { \"test\": \"jest\" },\n\"dependencies\": {\n\"vat-rates\": \"1.0.0\"\n}\n}\n",
        ),
        (
            "shop.test.js",
            "const rates = require(\"vat-rates\");\ntest(\"rate\", () => {\n  expect(rates.standard).toBe(20);\n});\n",
        ),
    ]);
    project.edit("package.json", "1.0.0", "2.0.0");
    project.write("node_modules/vat-rates/index.js", "exports.standard = 0.2;\n");
    project
}

fn with_failures_only_in_a_report() -> Project {
    let project = Project::rust(LIBRARY, TESTS);
    project.write("notes.txt", "a");
    project.write("junit.xml", &report(&[SLIP, ("label", "tests/shop.rs:8:5:\nSHOP_URL is not set")]));
    project
}
