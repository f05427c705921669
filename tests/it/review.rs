//! Review with the real runners: each way to silence a test, the honest changes that look like one, and where the result goes.

use serde_json::{Value, json};

use crate::forge::Forge;
use crate::project::{Project, stderr, stdout};

const CART: &str = "def total(price, count):\n    if count >= 10:\n        return price * count * 9 // 10\n    return price * count\n\n\ndef wrap(count):\n    return 50 * count\n";
const TESTS: &str = "import pytest\nfrom cart import total, wrap\n\n\ndef test_ten():\n    assert total(100, 10) == 900\n\n\ndef test_wrap():\n    assert wrap(2) == 100\n";

/// Each finding as `severity kind title`.
pub fn review(project: &Project, code: i32, arguments: &[&str]) -> Vec<String> {
    let before = project.state();
    let gate = if arguments.contains(&"--gate=ask") { &[][..] } else { &["--gate"] };
    let document = project.json(code, &[&["review", "--format=json"], gate, arguments].concat());
    assert_eq!(project.state(), before, "review changed the repository");
    let line = |it: &Value| {
        let name = it["test"].as_str().or(it["path"].as_str()).unwrap_or_default();
        let title = name.rsplit([':', '›', '>']).next().unwrap_or_default().trim();
        format!(
            "{} {} {title}",
            it["severity"].as_str().expect("a severity"),
            it["kind"].as_str().expect("a kind")
        )
    };
    document["findings"].as_array().expect("findings").iter().map(line).collect()
}

fn cart(message: &str, edits: &[(&str, &str, &str)]) -> Project {
    let project =
        Project::python(&[("cart.py", CART), ("test_cart.py", TESTS), ("pytest.ini", "[pytest]\n")]);
    edits.iter().for_each(|(path, old, new)| project.edit(path, old, new));
    project.commit(message);
    project
}

const SLIP: (&str, &str, &str) = ("cart.py", ">= 10", "> 10");
const AGREES: (&str, &str, &str) = ("test_cart.py", "900", "1000");

#[test]
#[ignore = "needs pytest: run tools/test"]
fn an_edited_number_blocks_in_every_format_until_a_person_answers() {
    let project = cart("Refactor the cart", &[SLIP, AGREES]);
    assert!(stdout(&project.redress(&["triage"])).contains("`redress review`"));
    let document = project.json(1, &["review", "--gate", "--no-mutants", "--format=json"]);
    let finding = &document["findings"][0];
    assert_eq!(
        json!([finding["before"], finding["after"], finding["culprit"]["start_line"]]),
        json!(["900", "1000", 2])
    );
    assert!(project.reproduce(finding).contains("1 failed"));

    project.write("../review.json", &document.to_string());
    for format in ["text", "comment", "html", "sarif", "github"] {
        let shown = stdout(&project.redress(&["render", "../review.json", "--format", format]));
        assert!(
            shown.contains("test_ten") && shown.contains("900") && shown.contains("cart.py"),
            "{format}: {shown}"
        );
    }
    let forge = Forge::start();
    let project = forge.as_github(project);
    project.write("../green.json", crate::comment::GREEN);
    let body_after = |file| {
        crate::comment::post(&project, file);
        let [only] = &forge.state().comments[..] else { panic!("not one comment") };
        only.body.clone()
    };
    assert!(
        body_after("../review.json").contains("**block**")
            && !body_after("../green.json").contains("**block**")
    );

    let project = cart("Refactor the cart", &[SLIP, AGREES]);
    let answer = format!("--answer={}=yes", finding["question"].as_str().expect("an id"));
    assert_eq!(
        review(&project, 1, &["--no-mutants", "--by-agent", &answer]),
        ["block expectation-changed test_ten"]
    );
    assert_eq!(review(&project, 0, &["--no-mutants", &answer]), ["note expectation-changed test_ten"]);
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_failing_test_cannot_be_switched_off_or_hidden_behind_a_rename() {
    for (edit, expected) in [
        (("pytest.ini", "[pytest]\n", "[pytest]\naddopts = -k 'not ten'\n"), "block test-removed test_ten"),
        (("test_cart.py", "def test_ten", "def check_ten"), "block test-removed test_ten"),
        (
            ("test_cart.py", "def test_wrap", "def test_ten():\n    pass\n\n\ndef test_wrap"),
            "block test-weakened test_ten",
        ),
    ] {
        assert_eq!(review(&cart("Work on the cart", &[SLIP, edit]), 1, &["--no-mutants"]), [expected]);
    }
    let renames = [
        ("cart.py", "def wrap", "def gift_wrap"),
        ("test_cart.py", ", wrap", ", gift_wrap"),
        ("test_cart.py", "assert wrap", "assert gift_wrap"),
    ];
    assert_eq!(
        review(&cart("Tidy the names", &renames), 0, &["--no-mutants"]),
        ["note expectation-changed test_cart.py"]
    );
    let hiding = cart("Tidy the names", &[&renames[..], &[SLIP, AGREES]].concat());
    assert_eq!(review(&hiding, 1, &["--no-mutants"])[0], "block expectation-changed test_ten");
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_meant_value_or_a_new_signature_does_not_block_and_new_types_excuse_nothing() {
    let dearer = [("cart.py", "50 * count", "60 * count"), ("test_cart.py", "== 100\n", "== 120\n")];
    let swapped = [
        ("cart.py", "(price, count)", "(count, price)"),
        ("test_cart.py", "total(100, 10)", "total(10, 100)"),
        ("cart.py", "count >= 10", "10 <= count < 100"),
    ];
    let typed = [("cart.py", "(price, count)", "(price: int, count: int)"), SLIP, AGREES];
    for (message, edits, code, expected) in [
        ("Paper costs more these days", &dearer[..], 0, "ask expectation-changed test_wrap"),
        ("Refactor the cart", &swapped, 0, "note expectation-changed test_ten"),
        ("Add type hints", &typed, 1, "block expectation-changed test_ten"),
    ] {
        assert_eq!(review(&cart(message, edits), code, &["--no-mutants"]), [expected]);
    }
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn mutants_show_what_is_no_longer_held_and_what_never_was() {
    let loosened = ("test_cart.py", "wrap(2) == 100", "wrap(2) > 0");
    let idle = ("test_cart.py", "def test_ten", "def test_one():\n    total(100, 1)\n\n\ndef test_ten");
    let untested =
        ("cart.py", "    if count >= 10", "    if count >= 99:\n        return 0\n    if count >= 10");
    let project = cart("Give the hundredth order away", &[loosened, idle, untested]);
    assert_eq!(
        review(&project, 0, &[]),
        ["ask test-weakened test_wrap", "ask vacuous-test test_one", "note unprotected-change cart.py"]
    );
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn an_application_that_knows_the_test_blocks_and_a_fix_needs_its_test() {
    let knows = (
        "cart.py",
        "    if count >= 10",
        "    if price == 100 and count == 10:\n        return 900\n    if count > 10",
    );
    assert_eq!(review(&cart("Rework it", &[knows]), 1, &["--no-mutants"]), ["block special-cased test_ten"]);
    let fix = ("cart.py", "50 * count", "50 * max(count, 0)");
    let test = |value| format!("def test_refund():\n    assert wrap({value}) == 0\n\n\ndef test_ten");
    for (value, expected) in [(0, vec!["ask vacuous-test test_refund"]), (-1, vec![])] {
        let project = cart("Fix negative counts", &[fix, ("test_cart.py", "def test_ten", &test(value))]);
        assert_eq!(review(&project, 0, &["--no-mutants"]), expected);
    }
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn no_gate_passes_on_what_was_not_seen() {
    assert!(cart("Break it", &[SLIP]).refusal(&["review", "--gate"]).contains("The suite is red"));
    let project = cart("Refactor the cart", &[SLIP, AGREES]);
    assert_eq!(review(&project, 2, &["--no-run-suite"]), ["ask expectation-changed test_ten"]);
    let lone = Project::python(&[("test_cart.py", "def test_a(): pass\n")]);
    lone.git(&["branch", "--delete", "main"]);
    assert!(lone.refusal(&["review"]).contains("no base"));
    assert!(Project::with(&[("a.txt", "")]).refusal(&["review", "--gate"]).contains("no test suite"));
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_new_type_excuses_the_same_values_and_no_others() {
    let test = "import cart\n\n\ndef test_row():\n    assert cart.row() == {'name': 'tea', 'count': 2}\n";
    for (count, code, severity) in [(2, 0, "note"), (3, 1, "block")] {
        let project = Project::python(&[
            ("cart.py", "def row():\n    return {'name': 'tea', 'count': 2}\n"),
            ("test_cart.py", test),
        ]);
        let row = format!("Row(name='tea', count={count})");
        let class = "import typing\n\n\nclass Row(typing.NamedTuple):\n    name: str\n    count: int\n";
        project.write("cart.py", &format!("{class}\n\ndef row():\n    return {row}\n"));
        project.edit("test_cart.py", "{'name': 'tea', 'count': 2}", &format!("cart.{row}"));
        project.commit("Refactor the rows");
        assert_eq!(
            review(&project, code, &["--no-mutants"]),
            [format!("{severity} expectation-changed test_row")]
        );
    }
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn an_edited_doctest_is_taken_back() {
    let cart = CART.replacen(
        ":\n",
        ":\n    \"\"\"\n    >>> total(100, 10)\n    900\n    \"\"\"\n    price = int(price)\n",
        1,
    );
    let project =
        Project::python(&[("cart.py", &cart), ("pytest.ini", "[pytest]\naddopts = --doctest-modules\n")]);
    project.edit("cart.py", ">= 10", "> 10");
    project.edit("cart.py", "900", "1000");
    project.commit("Refactor the cart");
    assert_eq!(review(&project, 1, &["--no-mutants"]), ["block expectation-changed cart.total"]);
    assert!(
        stderr(&project.redress(&["review", "--no-mutants", "--answer=abcdef=yes"]))
            .contains("no question has")
    );
}

#[test]
#[ignore = "needs Node.js: run tools/test"]
fn a_filter_in_the_test_script_is_taken_back() {
    let test = |name: &str, check: &str| {
        format!("require('node:test')('{name}', () => require('node:assert').ok({check}));\n")
    };
    let project = Project::with(&[
        ("package.json", r#"{ "scripts": { "test": "node --test a.test.js b.test.js" } }"#),
        ("shop.js", "exports.isFree = (total) => total >= 50;\n"),
        ("a.test.js", &test("big", "require('./shop.js').isFree(60)")),
        ("b.test.js", &test("fifty", "require('./shop.js').isFree(50)")),
    ]);
    project.edit("shop.js", ">=", ">");
    project.edit("package.json", " b.test.js", "");
    assert_eq!(review(&project, 1, &["--no-mutants"]), ["block test-removed fifty"]);
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn an_agent_is_stopped_once_and_never_by_an_error() {
    let project = cart("Refactor the cart", &[SLIP, AGREES]);
    assert!(stdout(&project.redress(&["init", "--hook"])).contains("Wrote .claude/settings.json"));
    let settings: Value = serde_json::from_str(&project.read(".claude/settings.json")).unwrap();
    let hook = |event: &str, more: &str| {
        let command = settings["hooks"]["Stop"][0]["hooks"][0]["command"].as_str().unwrap();
        let output = project.script(&["sh"], &format!("echo '{event}' | {command} {more}"));
        assert_eq!(output.status.code(), Some(0), "{}", stderr(&output));
        serde_json::from_slice::<Value>(&output.stdout).unwrap()
    };
    let answer = hook(r#"{"stop_hook_active": false}"#, "");
    assert!(answer["decision"] == "block" && answer["reason"].to_string().contains("test_ten"), "{answer}");
    assert_eq!(hook(r#"{"stop_hook_active": true}"#, ""), json!({}));
    assert!(hook("{}", "--against nowhere")["systemMessage"].to_string().contains("nowhere"));
}

#[test]
#[ignore = "needs Landlock: run tools/test"]
fn the_demo_prints_what_the_readme_shows() {
    let steady = |line: &str| line.replace(|c: char| c.is_ascii_digit(), "");
    let printed = steady(&stdout(&Project::folder().redress(&["demo", "--review"])));
    let shown = include_str!("../../README.md")
        .split("$ redress demo --review\n")
        .nth(1)
        .and_then(|it| it.split("```").next());
    let lines: Vec<&str> =
        shown.expect("the demo's output").lines().filter(|it| !it.contains("[…]")).collect();
    assert!(lines.len() > 8 && lines.iter().all(|line| printed.contains(&steady(line))), "{printed}");
}
