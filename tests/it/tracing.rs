//! Which changed lines a new test runs, with the real runners of JavaScript, Go and Rust.
//!
//! Each change adds three functions that neither the tests nor their failures name, so only a trace can tell them apart.

use crate::project::Project;

#[track_caller]
fn blames(project: &Project, expected: &str) {
    // A trial edit might find the line too.
    project.write("redress.toml", "[triage]\ntrial-edits = false\n");
    let triaged = project.triage(&[]);
    assert_eq!(triaged.findings().len(), 1, "{:#}", triaged.json);
    let culprit = &triaged.findings()[0]["culprit"];
    assert_eq!(format!("{}:{}", culprit["path"].as_str().unwrap_or("none"), culprit["start_line"]), expected);
}

const SCRIPT: &str = "function unused(a) {\n  return a;\n}\nfunction shared(a) {\n  return a * 2;\n}\n\
    function faulty(a) {\n  return shared(a) + 9;\n}\nconst steps = [unused, shared, faulty];\n";

fn javascript(command: &str, prelude: &str, export: &str) {
    let manifest = format!(r#"{{ "scripts": {{ "test": "{command}" }} }}"#);
    let project = Project::node(&[("package.json", &manifest)]);
    project.write("src/lib.js", &format!("{SCRIPT}{export}\n"));
    let tests = "it(\"one\", () => assert.equal(lib.all[1](1), 2));\nit(\"two\", () => assert.equal(lib.all[2](1), 3));\n";
    project.write("test/a.test.js", &format!("{prelude}\n{tests}"));
    blames(&project, "src/lib.js:7");
}

const REQUIRES: &str = r#"const assert = require("node:assert"), lib = require("../src/lib.js");"#;

#[test]
#[ignore = "needs Jest: run tools/test"]
fn under_jest() {
    javascript("jest", REQUIRES, "exports.all = steps;");
}

#[test]
#[ignore = "needs Vitest: run tools/test"]
fn under_vitest() {
    let imports = r#"import assert from "node:assert"; import * as lib from "../src/lib.js";"#;
    javascript("vitest --globals", imports, "export const all = steps;");
}

#[test]
#[ignore = "needs Mocha: run tools/test"]
fn under_mocha() {
    javascript("mocha", REQUIRES, "exports.all = steps;");
}

#[test]
#[ignore = "needs Node.js: run tools/test"]
fn under_node() {
    javascript(
        "node --test",
        &format!(r#"{REQUIRES} const {{ it }} = require("node:test");"#),
        "exports.all = steps;",
    );
}

#[test]
#[ignore = "needs Go: run tools/test"]
fn under_go() {
    let project =
        Project::with(&[("go.mod", "module example.com/lib\n\ngo 1.19\n"), ("doc.go", "package lib\n")]);
    let source = "package lib\n\nfunc unused(a int) int {\n\treturn a\n}\n\nfunc shared(a int) int {\n\treturn a * 2\n}\n\n\
        func faulty(a int) int {\n\treturn shared(a) + 9\n}\n\nvar steps = []func(int) int{unused, shared, faulty}\n";
    let test = |name: &str, at: u8| {
        format!(
            "\nfunc Test{name}(t *testing.T) {{\n\tif steps[{at}](1) != {at}+1 {{\n\t\tt.Fatal(\"no\")\n\t}}\n}}\n"
        )
    };
    project.write("lib.go", source);
    project.write(
        "a_test.go",
        &format!("package lib\n\nimport \"testing\"\n{}{}", test("One", 1), test("Two", 2)),
    );
    blames(&project, "lib.go:11");
}

#[test]
fn under_cargo() {
    let head = "#![no_std]\n#![deny(warnings)]\n";
    let project = Project::rust(head, "");
    let source = "fn unused(a: u8) -> u8 {\n    a\n}\nfn shared(a: u8) -> u8 {\n    a * 2\n}\n\
        fn faulty(a: u8) -> u8 {\n    shared(a) + 9\n}\npub static ALL: [fn(u8) -> u8; 3] = [unused, shared, faulty];\n";
    let tests = "#[test]\nfn one() {\n    assert_eq!(shop::ALL[1](1), 2);\n}\n\
        #[test]\nfn two() {\n    assert_eq!(shop::ALL[2](1), 3);\n}\n";
    project.append("src/lib.rs", source);
    project.write("tests/shop.rs", tests);
    blames(&project, "src/lib.rs:9");
}
