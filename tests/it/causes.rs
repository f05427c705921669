//! Causes beyond the change's lines, with the real runners: the surroundings, other tests, earlier commits and packages.

use serde_json::Value;

use crate::project::{Project, stdout};
use crate::triaged::Triaged;

/// Checks the factor's kind, and returns the finding.
#[track_caller]
fn expect<'t>(triaged: &'t Triaged, test: &str, verdict: &str, kind: &str) -> &'t Value {
    let finding = triaged.expect(test, verdict);
    assert_eq!(finding["factor"]["kind"], kind, "{finding:#}");
    finding
}

const OF_THE_MACHINE: &str = "ENVIRONMENT_ISSUE medium pre-existing";

fn python(tests: &[(&str, &str)]) -> Project {
    changed(Project::python(&[&[("pytest.ini", "[pytest]\npythonpath = .\n")], tests].concat()))
}

/// With a change that no test has to do with.
fn changed(project: Project) -> Project {
    project.write("NOTES.md", "Open on Sundays.\n");
    project
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn pytest_failures_of_this_machine_get_their_factors() {
    let tests = r#"import datetime, os, time


def test_zone():
    assert time.strftime("%H:%M", time.localtime(0)) == "00:00"


def test_expiry():
    assert datetime.date.today() <= datetime.date(2020, 5, 4)


def test_variable():
    is_set = bool(os.environ.get("SHOP_MODE"))
    assert not is_set


def test_folder():
    assert open("prices.txt").read() == "3"


def test_local_settings():
    assert not os.path.exists(os.path.join(os.path.dirname(__file__), ".local"))


def test_wrong():
    assert 2 + 2 == 5
"#;
    let project =
        python(&[("tests/test_shop.py", tests), ("tests/prices.txt", "3"), (".gitignore", ".local\n")])
            .env("TZ", "Asia/Tokyo")
            .env("SHOP_MODE", "sale");
    project.write("tests/.local", "");
    let triaged = project.triage(&["--against=main"]);
    let zone = expect(&triaged, "zone", OF_THE_MACHINE, "time_zone");
    assert!(zone["reproduce"].as_str().is_some_and(|it| it.starts_with("TZ=Asia/Tokyo ")), "{zone:#}");
    expect(&triaged, "expiry", OF_THE_MACHINE, "clock");
    expect(&triaged, "variable", OF_THE_MACHINE, "variable");
    expect(&triaged, "folder", OF_THE_MACHINE, "working_folder");
    expect(&triaged, "local_settings", OF_THE_MACHINE, "uncommitted_file");
    let wrong = triaged.expect("wrong", "APPLICATION_BUG low pre-existing");
    assert!(wrong["factor"].is_null() && triaged.mentions("nothing that was varied decides it"), "{wrong:#}");
    assert!(!triaged.mentions("sale"), "a variable's value is shown");
}

/// Runs pytest in a clone, after these shell commands, and triages its report here.
fn triage_from_ci(project: &Project, set_up: &str) -> Triaged {
    project.shell(&format!(
        "git clone -q . ../ci && cd ../ci && {set_up} python -m pytest --junitxml=../ci.xml"
    ));
    project.triage(&["--against=main", "--results=../ci.xml"])
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_failure_that_only_ci_has_is_reproduced_and_compared_with_the_base() {
    let tests = r#"import os, shop


def test_encoding():
    assert open("tests/menu.txt").read().startswith("caf")


def test_line_ends():
    assert open("tests/hours.txt", newline="").read() == "9\n"


def test_banner():
    assert shop.banner() == "open"


def test_sample():
    assert open("tests/sample.log").read() == "x"
"#;
    let project = python(&[
        ("tests/test_shop.py", &tests[..tests.find("\n\ndef test_sample").expect("the last test")]),
        ("tests/menu.txt", "café"),
        ("tests/hours.txt", "9\n"),
        ("shop.py", "import os\n\n\ndef banner():\n    return 'open'\n"),
        (".gitignore", "*.log\n"),
    ]);
    project.write("tests/test_shop.py", tests);
    project.write("tests/sample.log", "x");
    project.edit("shop.py", "'open'", "'' if os.environ.get('CI') else 'open'");
    project.commit("Add a sample");
    let triaged = triage_from_ci(&project, r"printf '9\r\n' > tests/hours.txt && CI=1 LC_ALL=C PYTHONUTF8=0");
    for finding in [
        expect(&triaged, "encoding", OF_THE_MACHINE, "encoding"),
        expect(&triaged, "line_ends", OF_THE_MACHINE, "line_ends"),
        expect(&triaged, "banner", "APPLICATION_BUG medium shop.py:5", "variable"),
        expect(&triaged, "sample", "TEST_BUG medium", "uncommitted_file"),
    ] {
        assert!(project.reproduce(finding).contains("1 failed"), "{finding:#}");
    }
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn no_gate_opens_on_surroundings_that_the_change_made_or_on_another_failure() {
    let test =
        "import os, shop\n\n\ndef test_region():\n    assert os.environ.get('SHOP_REGION', 'none') == 'uk'\n";
    for (path, old, reported) in
        [(".github/workflows/ci.yml", "env:\n  SHOP_REGION: uk\n", "none"), ("shop.py", "A = 1\n", "UK")]
    {
        let project = python(&[("test_a.py", test), ("shop.py", ""), (path, old)]).env("SHOP_REGION", "uk");
        project.write(path, "\n");
        project.report_failing(&[(
            "test_a.py::test_region",
            format!("AssertionError: assert '{reported}' == 'uk'"),
        )]);
        let triaged = project.triage(&["--against=main", "--results=../report.xml", "--gate"]);
        let finding = expect(&triaged, "region", "ENVIRONMENT_ISSUE medium", "variable");
        assert!(finding["reproduce"].as_str().is_some_and(|it| it.contains("mktemp")), "{finding:#}");
        assert_eq!(triaged.code, Some(1));
    }
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_reports_time_and_a_closed_network_are_tried() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").expect("a port");
    let tests = format!(
        "import datetime, socket\n\n\ndef test_year():\n    assert datetime.datetime.now().year != 2021\n\n\n\
         def test_calls():\n    socket.create_connection(('127.0.0.1', {})).close()\n",
        server.local_addr().expect("its address").port()
    );
    let project = python(&[("test_a.py", &tests)]);
    let case = |name, error| {
        format!(r#"<testcase classname="test_a" name="{name}"><failure message="{error}"/></testcase>"#)
    };
    let cases = case("test_year", "assert 2021 != 2021")
        + &case("test_calls", "OSError: [Errno 101] Network is unreachable");
    project.write(
        "../ci.xml",
        &format!(r#"<testsuite name="pytest" timestamp="2021-07-01T10:00:00">{cases}</testsuite>"#),
    );
    let triaged = project.triage(&["--against=main", "--results=../ci.xml"]);
    let year = expect(&triaged, "year", OF_THE_MACHINE, "clock");
    assert!(project.reproduce(year).contains("1 failed"), "{year:#}");
    expect(&triaged, "calls", OF_THE_MACHINE, "network");
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_flake_gets_the_seed_with_which_it_always_fails() {
    let tests = r#"import random


def test_hash():
    assert list({"tea", "jam"}) == ["tea", "jam"]


def test_dice():
    assert random.random() < 0.5
"#;
    let project = python(&[("test_a.py", tests)]);
    project.report_failing(&[
        ("test_a.py::test_hash", "AssertionError"),
        ("test_a.py::test_dice", "AssertionError"),
    ]);
    let triaged = project.triage(&["--against=main", "--results=../report.xml"]);
    for (test, kind) in [("hash", "hash_seed"), ("dice", "random_seed")] {
        let finding = triaged.finding(test);
        assert_eq!(
            (&finding["verdict"], &finding["factor"]["kind"]),
            (&"FLAKY_FAILURE".into(), &kind.into()),
            "{finding:#}"
        );
        (0..3).for_each(|_| drop(project.reproduce(finding)));
    }
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn another_files_import_and_a_shared_teardown_are_named() {
    let project = python(&[
        ("test_b.py", "import os\n\n\ndef test_plain():\n    assert 'MIRROR' not in os.environ\n"),
        ("test_d.py", "def test_last():\n    pass\n"),
    ]);
    project.write("test_c.py", "import os, pytest\n\nos.environ['MIRROR'] = '1'\n\n\n@pytest.mark.skip\ndef test_slow():\n    pass\n");
    let fixture = "import pytest\n\n\n@pytest.fixture(scope='session')\ndef outbox():\n    yield\n    raise OSError('not empty')\n";
    project.write("test_a.py", &format!("{fixture}\n\ndef test_sends(outbox):\n    pass\n"));
    let triaged = project.triage(&["--against=main"]);
    let leak = expect(&triaged, "plain", "TEST_BUG medium", "import");
    assert!(leak["rationale"].as_str().is_some_and(|it| it.contains("test_c.py")), "{leak:#}");
    assert_eq!(expect(&triaged, "last", "TEST_BUG high", "teardown")["factor"]["detail"], "outbox");
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_test_that_runs_at_the_same_time_is_named() {
    // Each waits a while for the other, so that their overlap does not depend on this machine's speed.
    let test = |own: &str, other: &str, check: &str| {
        format!(
            "import os, time\n\n\ndef test_{own}():\n    open('{own}.lock', 'w').close()\n    \
             met = any(os.path.exists('{other}.lock') or time.sleep(0.05) for _ in range(14))\n    \
             time.sleep(0.2 * met)\n    os.remove('{own}.lock')\n    {check}\n"
        )
    };
    let settings = "[pytest]\naddopts = -p xdist.plugin -n 2 --dist loadfile\n";
    let project = Project::python(&[
        ("pytest.ini", settings),
        ("test_a.py", &test("poster", "ticket", "assert not met")),
    ]);
    project.write("test_b.py", &test("ticket", "poster", "pass"));
    let triaged = project.triage(&["--against=main"]);
    assert_eq!(
        expect(&triaged, "poster", "FLAKY_FAILURE high", "parallel")["polluter"],
        "test_b.py::test_ticket"
    );
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn an_old_failure_gets_its_commit_and_hunk_and_a_clash_its_merge() {
    let shop = "def fee():\n    return 5\n\n\ndef member():\n    return {'level': 1}\n";
    let project = python(&[
        ("shop.py", shop),
        ("test_fee.py", "import shop\n\n\ndef test_fee():\n    assert shop.fee() == 5\n"),
    ]);
    project.git(&["checkout", "--quiet", "-b", "badges"]);
    project.write(
        "test_badge.py",
        "import shop\n\n\ndef test_badge():\n    assert shop.member().get('level') == 1\n",
    );
    project.commit("Test the badge");
    project.git(&["checkout", "--quiet", "main"]);
    project.edit("shop.py", "return 5", "return 6");
    project.append("shop.py", "\n\nHOURS = 8\n");
    project.commit("Raise the fee");
    project.edit("shop.py", "level", "role");
    project.commit("Call it a role");
    project.git(&["merge", "--quiet", "--no-ff", "--message=Land the badges", "badges"]);
    project.edit("shop.py", "def fee", "# Prices\ndef fee");
    project.commit("Add a heading");
    project.git(&["checkout", "--quiet", "-B", "change"]);
    project.write("rooms.py", "ROOMS = 1\n");
    let triaged = project.triage(&["--against=main", "--gate"]);
    expect(&triaged, "test_fee", "APPLICATION_BUG low shop.py:3 pre-existing", "commit");
    expect(&triaged, "badge", "APPLICATION_BUG low shop.py:7 pre-existing", "commit");
    assert!(triaged.mentions("Raise the fee") && triaged.mentions("neither of the two branches"));
    assert_eq!(triaged.code, Some(0));
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_missing_program_or_variable_is_seen_behind_the_projects_own_error() {
    let shop = "import os, shutil\n\n\nclass ShopError(Exception):\n    pass\n\n\n\
        def export():\n    if not shutil.which('no-such-converter'):\n        raise ShopError('cannot export')\n\n\n\
        def pay():\n    try:\n        return os.environ['SHOP_REGION']\n    except KeyError as error:\n        raise ShopError('cannot pay') from error\n\n\n\
        def refuse(count):\n    if not count:\n        raise ShopError('an item is required')\n";
    let tests = "import shop\n\n\ndef test_export():\n    shop.export()\n\n\ndef test_pay():\n    shop.pay()\n\n\ndef test_refuse():\n    shop.refuse(0)\n";
    let triaged = python(&[("shop.py", shop), ("test_shop.py", tests)]).triage(&["--against=main"]);
    triaged.expect("export", "ENVIRONMENT_ISSUE medium pre-existing");
    triaged.expect("pay", "ENVIRONMENT_ISSUE medium pre-existing");
    triaged.expect("refuse", "APPLICATION_BUG low pre-existing");
    assert!(triaged.mentions("`no-such-converter`") && triaged.mentions("`SHOP_REGION`"));
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_host_or_program_whose_lack_is_swallowed_is_named() {
    let port = crate::playwright::free_port();
    let tests = format!(
        "import contextlib, socket, subprocess\n\n\n\
        def test_script():\n    assert subprocess.run(['sh', 'check.sh'], capture_output=True).stdout == b'ok'\n\n\n\
        def test_rates():\n    with contextlib.suppress(OSError):\n        return socket.create_connection(('127.0.0.1', {port})).close()\n    assert not 'no rates'\n"
    );
    let triaged =
        python(&[("test_a.py", &tests), ("check.sh", "no-such-checker data 2>/dev/null && printf ok\n")])
            .triage(&["--against=main"]);
    let lacking = "ENVIRONMENT_ISSUE low pre-existing";
    assert_eq!(expect(&triaged, "script", lacking, "program")["factor"]["detail"], "no-such-checker");
    expect(&triaged, "rates", lacking, "network");
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_new_release_is_suspected_and_with_install_proved() {
    let test = "import tinyweb\n\n\ndef test_client():\n    tinyweb.client(app=1)\n";
    let project =
        python(&[("requirements.txt", "tinyweb>=1\n"), ("test_a.py", test), (".gitignore", ".venv\n")]);
    let wheel = "import sys, zipfile\nfor version, takes in (('1.4', 'app'), ('2.0', '')):\n    \
        with zipfile.ZipFile(f'../tinyweb-{version}-py3-none-any.whl', 'w') as wheel:\n        \
        wheel.writestr('tinyweb.py', f'def client({takes}): pass')\n        \
        wheel.writestr(f'tinyweb-{version}.dist-info/METADATA', f'Metadata-Version: 2.1\\nName: tinyweb\\nVersion: {version}\\n')\n        \
        wheel.writestr(f'tinyweb-{version}.dist-info/WHEEL', 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n')\n        \
        wheel.writestr(f'tinyweb-{version}.dist-info/RECORD', 'tinyweb.py,,\\n')\n";
    project.write("../wheels.py", wheel);
    let (outside, environment) =
        (project.outside.display().to_string(), project.root.join(".venv").display().to_string());
    // It borrows pytest and pip from the tools' environment.
    project.shell(
        "python ../wheels.py && python -m venv --without-pip .venv && \
         echo $VIRTUAL_ENV/lib/*/site-packages > $(echo .venv/lib/*/site-packages)/tools.pth",
    );
    let project =
        project.env("VIRTUAL_ENV", &environment).env("PIP_NO_INDEX", "1").env("PIP_FIND_LINKS", &outside);
    let project = project.env("UV_OFFLINE", "1").env("UV_FIND_LINKS", &outside);
    project.shell("python -m pip install tinyweb");
    let suspected = project.triage(&["--against=main"]);
    assert_eq!(
        expect(&suspected, "client", "ENVIRONMENT_ISSUE low pre-existing", "dependency")["factor"]["proved"],
        false
    );
    let proved = project.triage(&["--against=main", "--install"]);
    expect(&proved, "client", "ENVIRONMENT_ISSUE high pre-existing", "dependency");
    assert!(proved.mentions("passes with tinyweb 1.4"));
    assert!(project.shell("python -m pip list").contains("2.0"));
}

/// `heading` declares `test`.
fn javascript(runner: &str, heading: &str) {
    let tests = r#"
test("zone", () => assert.equal(new Date(0).toTimeString().slice(0, 5), "00:00"));
test("locale", () => assert.equal((12500).toLocaleString(), "12,500"));
test("expiry", () => assert.ok(new Date() <= new Date("2020-05-05T00:00Z") && Date.now() < 1.6e12));
test("folder", () => assert.equal(fs.readFileSync("prices.txt", "utf8"), "3"));
"#;
    let manifest = format!(r#"{{"scripts": {{"test": "{runner}"}}}}"#);
    let project = Project::node(&[
        ("package.json", &manifest),
        ("test/shop.test.js", &[heading, tests].concat()),
        ("test/prices.txt", "3"),
    ]);
    let triaged =
        changed(project).env("TZ", "Asia/Tokyo").env("LANG", "de_DE.UTF-8").triage(&["--against=main"]);
    for (test, kind) in
        [("zone", "time_zone"), ("locale", "locale"), ("expiry", "clock"), ("folder", "working_folder")]
    {
        expect(&triaged, test, OF_THE_MACHINE, kind);
    }
}

const REQUIRES: &str = "const assert = require('node:assert');\nconst fs = require('node:fs');\n";

#[test]
#[ignore = "needs Node.js: run tools/test"]
fn node_has_its_surroundings_varied() {
    javascript("node --test", &format!("{REQUIRES}const test = require('node:test');"));
}

#[test]
#[ignore = "needs Mocha: run tools/test"]
fn mocha_has_its_surroundings_varied() {
    javascript("mocha", &format!("{REQUIRES}const test = it;"));
}

#[test]
#[ignore = "needs Jest: run tools/test"]
fn jest_has_its_surroundings_varied() {
    javascript("jest", REQUIRES);
}

#[test]
#[ignore = "needs Vitest: run tools/test"]
fn vitest_has_its_surroundings_varied() {
    javascript(
        "vitest run",
        "import assert from 'node:assert';\nimport fs from 'node:fs';\nimport { test } from 'vitest';",
    );
}

#[test]
#[ignore = "needs Node.js: run tools/test"]
fn a_command_runs_under_another_clock_seed_and_load() {
    let (project, script) = (Project::folder(), "console.log(new Date().getUTCFullYear(), Math.random())");
    let run = |seed| {
        stdout(&project.redress(&[
            "under",
            "--clock=2021-06-01T00:00Z",
            seed,
            "--load",
            "--",
            "node",
            "-e",
            script,
        ]))
    };
    assert!(
        run("--seed=1").starts_with("2021 0.")
            && run("--seed=1") == run("--seed=1")
            && run("--seed=1") != run("--seed=2")
    );
    assert_eq!(project.redress(&["under", "--", "false"]).status.code(), Some(1));
}

#[test]
#[ignore = "needs Go: run tools/test"]
fn go_has_its_zone_varied_and_its_race_is_the_applications() {
    let code = "package shop\n\nimport \"time\"\n\nvar Last int\n\nfunc Count() {\n\tLast++\n\ttime.Sleep(50 * time.Millisecond)\n}\n";
    let tests = "package shop\n\nimport (\n\t\"testing\"\n\t\"time\"\n)\n\nfunc TestCount(t *testing.T) {\n\tCount()\n}\n\n\
        func TestZone(t *testing.T) {\n\tif got := time.Unix(0, 0).Format(\"15:04\"); got != \"00:00\" {\n\t\tt.Fatalf(\"got %s, want 00:00\", got)\n\t}\n}\n";
    let project = Project::with(&[
        ("go.mod", "module example.com/shop\n\ngo 1.19\n"),
        ("shop.go", code),
        ("shop_test.go", tests),
    ]);
    project.edit("shop.go", "\tLast++", "\tgo func() { Last++ }()\n\tLast++");
    project.shell("TZ=Asia/Tokyo go test -race -json ./... > ../ci.json");
    let triaged = project.triage(&["--against=main", "--results=../ci.json"]);
    expect(&triaged, "Zone", OF_THE_MACHINE, "time_zone");
    let race = expect(&triaged, "Count", "APPLICATION_BUG high shop.go:8", "data_race");
    assert!(project.reproduce(race).contains("DATA RACE"), "{race:#}");
}

#[test]
fn cargo_has_its_variables_varied_and_says_that_its_clock_cannot_be() {
    let tests = "#[test]\nfn mode() {\n    assert!(std::env::var(\"SHOP_MODE\").is_err());\n}\n#[test]\nfn wrong() {\n    assert_eq!(2 + 2, 5);\n}\n";
    let triaged = changed(Project::rust("", tests)).env("SHOP_MODE", "sale").triage(&["--against=main"]);
    expect(&triaged, "mode", OF_THE_MACHINE, "variable");
    assert!(triaged.mentions("cannot be varied under cargo here: clock, random seed"));
}
