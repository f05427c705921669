//! The audit: its proof with the real pytest and Vitest, its documents, and the risk file.

use serde_json::Value;

use crate::project::{Project, stderr, stdout};

const RISKS: &str = "redress-risks.toml";
const BLOG: &str = r#"import os

def delete_post(user, post):
    if post["owner"] != user["id"] and not user["is_admin"]:
        raise PermissionError("Not your post")

def publish(user):
    if user["role"] != "editor":
        raise PermissionError("Editors only")

def retry(user):
    while True:
        if user["token"] is False:
            raise PermissionError("Bad token")

def purge(user):
    if user["role"] != "admin":
        raise PermissionError("Admins only")
    os.system("pkill blog")
"#;
const TESTS: &str = r#"import pytest
from blog import delete_post, publish, retry

def test_owner_deletes():
    assert delete_post({"id": 1}, {"owner": 1}) is None

def test_reader_cannot_publish():
    with pytest.raises(PermissionError):
        publish({"role": "reader"})

def test_retry_ends():
    with pytest.raises(PermissionError):
        retry({"token": False})
"#;
pub const FILES: [(&str, &str); 2] = [("blog.py", BLOG), ("test_blog.py", TESTS)];

fn risk<'d>(document: &'d Value, id: &str) -> &'d Value {
    // A group's id ends in a hash.
    let is_it = |risk: &Value| {
        risk["id"] == id || id.contains("-all-") && risk["id"].as_str().is_some_and(|it| it.starts_with(id))
    };
    let found = document["risks"].as_array().and_then(|risks| risks.iter().find(|risk| is_it(risk)));
    found.unwrap_or_else(|| panic!("no {id} in {document:#}"))
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_mutant_is_killed_survives_hangs_or_is_not_run() {
    let project = Project::python(&FILES);
    let before = project.state();
    let document = project.json(1, &["audit", "--prove", "--gate=P0", "--format=json"]);
    assert_eq!(project.state(), before);
    let mutant = |id| &risk(&document, id)["mutants"][0];
    assert_eq!(mutant("permission-publish")["killed_by"], "test_blog.py::test_reader_cannot_publish");
    assert_eq!(mutant("authentication-retry")["outcome"], "timeout");
    assert_eq!(mutant("permission-purge")["outcome"], "not_run");
    assert_eq!(
        risk(&document, "ownership-delete-post")["protection"],
        "the check was removed and all 3 tests still passed; 1 test ran blog.py:4"
    );

    project.write("../mutant.patch", mutant("ownership-delete-post")["patch"].as_str().unwrap());
    project.git(&["apply", "../mutant.patch"]);
    assert!(project.shell("pytest -q").contains("3 passed"));
    project.write("blog.py", BLOG);
    project.append("test_blog.py", "\ndef test_stranger():\n    with pytest.raises(PermissionError):\n        delete_post({'id': 2, 'is_admin': False}, {'owner': 1})\n");
    assert!(
        stdout(&project.redress(&["audit", "--prove", "--risk=permission-delete-post"]))
            .contains("P0 PROTECTED")
    );
    project.append("test_blog.py", "\ndef test_red():\n    assert not 1\n");
    assert!(project.refusal(&["audit", "--prove"]).contains("needs a green suite"));
}

#[test]
#[ignore = "needs Vitest: run tools/test"]
fn a_tenant_filter_in_typescript_is_dropped() {
    let project = Project::node(&[
        ("package.json", r#"{ "type": "module", "devDependencies": { "vitest": "*" } }"#),
        (
            "orders.ts",
            "export const mine = (all: any[], user: any) => all.filter((it) => it.tenantId === user.tenantId);\n",
        ),
        (
            "orders.test.ts",
            "import { expect, test } from 'vitest';\nimport { mine } from './orders';\ntest('lists', () => expect(mine([{ tenantId: 1 }], { tenantId: 1 })).toHaveLength(1));\n",
        ),
    ]);
    let document = project.json(0, &["audit", "--prove", "--format=json"]);
    let said = "the filter was dropped and the one test still passed; the suite ran orders.ts:1";
    assert_eq!(risk(&document, "ownership-mine")["protection"], said);
}

#[test]
fn the_strategy_has_a_section_for_what_is_known_and_cites_the_project() {
    let workflow = "jobs:\n  unit:\n    steps:\n      - run: pytest test_blog.py\n";
    let project = Project::with(&[
        FILES[0],
        FILES[1],
        ("test_slow.py", "def test_slow():\n    pass\n"),
        (".github/workflows/ci.yml", workflow),
    ]);
    project.write("lcov.info", "SF:blog.py\nDA:4,1\nDA:17,0\nend_of_record\n");
    project.append("blog.py", "\n");
    project.commit("Fix deleting posts");
    let strategy = stdout(&project.redress(&["audit", "--format=markdown"]));
    let sections: Vec<&str> = strategy.lines().filter_map(|line| line.strip_prefix("## ")).collect();
    assert_eq!(
        sections.join("; "),
        "Product risk model; Existing suite assessment; Gap matrix; Test architecture; Implementation backlog; Coverage note; Residual untested risk"
    );
    for wanted in [
        "The job `unit` runs",
        "to run 1 test file for pytest. (inferred: `test_slow.py`)",
        "Fix deleting posts",
        "Nothing was found for: Deliberately not tested.",
        "50% of lines ran",
        "`blog.py:17`",
    ] {
        assert!(strategy.contains(wanted), "no {wanted} in {strategy}");
    }
    let sarif = project.json(1, &["audit", "--format=sarif", "--gate=p0"]);
    assert_eq!(sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"]["region"]["startLine"], 17);
}

#[test]
fn only_what_changed_is_audited_on_request() {
    let project = Project::with(&FILES);
    project.edit("blog.py", "Editors only", "Only editors");
    let document = project.json(0, &["audit", "--changed=main", "--format=json"]);
    assert_eq!(document["risks"].as_array().unwrap().len(), 1);
    assert_eq!(risk(&document, "permission-publish")["status"], "reached");
    project.write("focus.test.js", "it.only('adds', () => expect(1 + 1).toBe(2));\n");
    let risks = |scope: &str| project.json(0, &["audit", scope, "--format=json"])["risks"].clone();
    assert_eq!(risks("--changed=main"), risks("."));
    assert!(project.refusal(&["audit", "--gate=P0", "focus.test.js"]).contains("only tests"));
}

#[test]
fn what_people_write_in_the_risk_file_wins_and_stays() {
    let project = Project::with(&FILES);
    project.write(RISKS, include_str!("../stored/risks-1.toml"));
    assert!(project.redress(&["audit", "init"]).status.success());
    let once = project.read(RISKS);
    assert!(
        once.starts_with(include_str!("../stored/risks-1.toml"))
            && once.contains("id = \"permission-publish\"")
    );
    project.redress(&["audit", "init"]);
    assert_eq!(project.read(RISKS), once);

    let document = project.json(0, &["audit", "--format=json"]);
    assert_eq!(risk(&document, "permission-purge")["status"], "not_worth_testing");
    let own = risk(&document, "drafts-stay-private");
    assert_eq!(
        (&own["basis"], &own["tests"][0]["test"]),
        (&"declared".into(), &"test_reader_cannot_publish".into())
    );

    for (text, cause) in [
        ("[[risk]]\nid = 'a'\npriority = 'P9'", "line 3"),
        ("version = 2", "Upgrade"),
        ("[[risk]\n", "line 1"),
    ] {
        project.write(RISKS, text);
        assert!(project.refusal(&["audit", "init"]).contains(cause));
        assert_eq!(project.read(RISKS), text);
    }
}

#[test]
fn a_project_with_nothing_to_go_on_is_told_so() {
    assert!(Project::with(&[("main.c", "")]).refusal(&["audit"]).contains("nothing to audit"));
    let untested = Project::with(&FILES[..1]);
    assert!(stderr(&untested.redress(&["audit"])).contains("no test was found"));
    assert!(untested.refusal(&["audit", "--prove"]).contains("needs tests"));
    assert!(
        untested
            .refusal(&["audit", "--risk=permission-publsh"])
            .contains("Did you mean `permission-publish`")
    );
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn the_gate_passes_only_what_is_proved_protected() {
    let code = "def publish(user):\n    if user['role'] != 'editor':\n        raise PermissionError('Editors only')\n";
    let reaches =
        "from blog import publish\n\ndef test_editor():\n    assert publish({'role': 'editor'}) is None\n";
    let protects = "import pytest, blog\n\ndef test_reader():\n    pytest.raises(PermissionError, blog.publish, {'role': 'a'})\n";
    let project = Project::python(&[("blog.py", code), ("test_a.py", reaches), ("test_b.py", protects)]);
    let gate = |more: &[&str]| project.redress(&[&["audit", "--gate=P3"], more].concat()).status.code();
    assert_eq!((gate(&[]), gate(&["--prove"])), (Some(2), Some(0)));
    project.write("admin.go", "package admin\n");
    assert_eq!(gate(&["--prove", "--changed=main"]), Some(2));
    project.git(&["clean", "--quiet", "--force", "admin.go"]);
    project.git(&["rm", "--quiet", "test_b.py"]);
    assert_eq!(gate(&["--prove", "--changed=main"]), Some(1));

    // It passes the baseline and the rehearsal, and never again.
    let ticks = project.outside.join("ticks");
    project.write("redress.toml", &format!("[disposable]\npaths = [{ticks:?}]\n"));
    std::fs::write(&ticks, "").unwrap();
    let tires = format!(
        "def test_tires():\n    with open({ticks:?}, 'a') as file:\n        file.write('.')\n        assert file.tell() < 3\n"
    );
    project.write("test_c.py", &tires);
    let said = project.refusal(&["audit", "--gate=P3", "--prove"]);
    assert!(said.contains("not only and always"), "{said}");
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_test_that_only_misses_what_a_guard_supplies_does_not_protect_it() {
    let bank = "def admin_required(view):\n    return lambda request: view(request, request['admin'])\n\n\
        @admin_required\ndef refund(request, user):\n    return user\n";
    let tests = "from bank import refund\n\ndef test_admin():\n    assert refund({'admin': 1}) == 1\n";
    let project = Project::python(&[("bank.py", bank), ("test_bank.py", tests)]);
    assert!(project.refusal(&["audit", "--prove", "--gate=P1"]).contains("only crashed without it"));
    project.append(
        "test_bank.py",
        "\ndef test_stranger():\n    import pytest\n    with pytest.raises(KeyError):\n        refund({})\n",
    );
    assert!(project.redress(&["audit", "--prove", "--gate=P1"]).status.success());
}

const SHOP: &str = "def staff_only(view):\n    def wrapper(user):\n        if not user['is_admin']:\n            raise PermissionError('Staff only')\n        return view(user)\n    return wrapper\n\n\
    @staff_only\ndef refund(user):\n    return 1\n\n@staff_only\ndef export(user):\n    return 2\n";

#[test]
#[ignore = "needs pytest: run tools/test"]
fn views_behind_one_decorator_are_one_risk_that_is_protected_only_if_each_is() {
    // No call names the views, so only the run shows what these reach.
    let tests = "import pytest, shop\n\n@pytest.mark.parametrize('name', ['refund'])\ndef test_stranger(name):\n    \
        with pytest.raises(PermissionError):\n        getattr(shop, name)({'is_admin': False})\n\n\
        def test_staff():\n    assert getattr(shop, 'ex' + 'port')({'is_admin': True}) == 2\n";
    let project = Project::python(&[("shop.py", SHOP), ("test_shop.py", tests)]);
    let document = project.json(1, &["audit", "--prove", "--gate=P0", "--format=json"]);
    let family = risk(&document, "permission-all-staff-only");
    assert_eq!((&family["status"], &family["locations"][0]["line"]), (&"unprotected".into(), &12.into()));
    assert_eq!(
        family["recommended_proof"],
        "Call `export` in a way that `staff_only` should stop, and assert the refusal (`raise PermissionError('Staff only')`). \
         Start from `test_shop.py::test_staff`, the nearest test that runs it"
    );
    assert_eq!(document["suite"][0]["text"], "`pytest` collected 2 tests, and 2 passed");
    project.edit("test_shop.py", "['refund']", "['refund', 'export']");
    assert!(project.redress(&["audit", "--prove", "--gate=P0"]).status.success());
}

#[test]
fn an_id_in_the_risk_file_keeps_to_its_own_line() {
    let project = Project::with(&[FILES[0], ("shop.py", SHOP)]);
    let waiver = "not_worth_testing = { reason = 'a', assumption = 'b' }";
    let entries = [
        ("permission-refund", "shop.py:8"),
        ("permission-delete-post", "blog.py:4"),
        ("input-publish", "blog.py:9"),
    ];
    let entries = entries
        .map(|(id, place)| format!("[[risk]]\nid = '{id}'\nfound = true\nlocation = '{place}'\n{waiver}\n"));
    project.write(RISKS, &entries.concat());
    let document = project.json(0, &["audit", "--format=json"]);
    let status = |id| risk(&document, id)["status"].as_str().unwrap();
    assert_eq!(
        [status("permission-refund"), status("permission-all-staff-only")],
        ["not_worth_testing", "unreached"]
    );
    assert_eq!(
        [status("permission-delete-post"), status("permission-publish")],
        ["not_worth_testing", "unreached"]
    );
    assert!(document["warnings"][0].as_str().unwrap().contains("`input-publish`"));
}

#[test]
fn critical_workflows_and_incidents_are_asked_for_and_then_rank_the_risks() {
    let project = Project::with(&[FILES[0], ("mail.py", "def remind(user):\n    send_mail(user)\n")]);
    project.redress(&["audit", "init"]);
    assert!(project.read(RISKS).contains("# [[workflow]]"));
    project.append(RISKS, "\n[[workflow]]\nname = 'Reminders'\ncovers = ['MAIL.py', 'purge']\n[[incident]]\nname = 'A leak'\ncovers = ['retry']\n[[incident]]\nname = 'A fire'\ncovers = ['oven']\n");
    let document = project.json(0, &["audit", "--format=json"]);
    assert_eq!(
        (&document["risks"][0]["id"], &risk(&document, "message-remind")["priority"]),
        (&"permission-purge".into(), &"P1".into())
    );
    assert!(
        risk(&document, "authentication-retry")["likelihood"]["reason"].as_str().unwrap().contains("A leak")
    );
    assert!(document["warnings"].to_string().contains("A fire"));
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_test_that_only_sees_the_check_called_does_not_protect_its_refusal() {
    let code = "def log_in(verify_password):\n    if not verify_password('a'):\n        raise PermissionError('Wrong one')\n";
    let tests = "from door import log_in\n\ndef test_asks():\n    asked = []\n    log_in(lambda it: asked.append(it) or True)\n    assert asked == ['a']\n";
    let project = Project::python(&[("door.py", code), ("test_door.py", tests)]);
    assert_eq!(
        project.json(1, &["audit", "--prove", "--gate=P0", "--format=json"])["risks"][0]["status"],
        "unprotected"
    );
}

#[test]
fn what_is_said_of_a_group_stays_with_it_however_few_of_it_are_read() {
    let code = |message: &str| format!("def drop(n):\n    if n > quota:\n        raise Error('{message}')\n");
    let project = Project::with(&[("ma.py", &code("no more")), ("mb.py", &code("no more"))]);
    let risks = |place: &str| project.json(0, &["audit", place, "--format=json"])["risks"].clone();
    let id = risks(".")[0]["id"].clone();
    project.write(RISKS, &format!("[[risk]]\nid = {id}\nfound = true\npriority = 'P0'\n"));
    ["aa.py", "ab.py"].into_iter().for_each(|path| project.write(path, &code("not here")));
    assert_eq!((&risks("ma.py")[0]["id"], &risks("ma.py")[0]["priority"]), (&id, &"P0".into()));
    assert_eq!(risks("aa.py")[0]["priority"], "P1");
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_test_that_cannot_run_sealed_holds_up_only_the_lines_that_it_runs() {
    let project = Project::python(&FILES[..1]);
    let note = project.outside.join("note");
    let tests = format!(
        "import pytest, blog\n\n@pytest.mark.parametrize('n', range(10))\ndef test_owner(n):\n    assert not blog.delete_post({{'id': n}}, {{'owner': n}})\n\n\
        def test_note():\n    open({note:?}, 'w').close()\n    assert not blog.publish({{'role': 'editor'}})\n"
    );
    project.write("test_blog.py", &tests);
    let document = project.json(
        0,
        &["audit", "--prove", "--risk=ownership-delete-post", "--risk=permission-publish", "--format=json"],
    );
    assert_eq!(risk(&document, "ownership-delete-post")["status"], "unprotected");
    assert_eq!(
        risk(&document, "permission-publish")["mutants"][0]["note"],
        "`test_blog.py::test_note` may notice it, and cannot run sealed"
    );
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn lines_that_no_test_runs_share_one_run_and_a_test_that_the_trace_missed_still_counts() {
    let guard =
        |n| format!("def view_{n}(user):\n    if user != 'a':\n        raise PermissionError('Not {n}')\n\n");
    let project = Project::python(&[
        ("views.py", &String::from_iter((0..8).map(guard))),
        ("test_views.py", "import views\n\ndef test_loads():\n    assert views.__name__\n"),
    ]);
    let audit = || {
        let document = project.json(0, &["audit", "--prove", "--format=json"]);
        let risks = document["risks"].as_array().unwrap().iter();
        let closed = Vec::from_iter(
            risks
                .filter(|it| it["status"] != "unprotected")
                .map(|it| format!("{} {}", it["id"], it["status"])),
        );
        (closed.join(", "), document["proof"]["runs"].as_u64().unwrap())
    };
    assert_eq!(audit(), (String::new(), 3));
    project.append("test_views.py", "\ndef test_in_a_child():\n    import subprocess, sys\n    assert subprocess.call([sys.executable, '-c', 'import views; views.view_5(1)'])\n");
    assert_eq!(audit().0, r#""permission-view-5" "protected""#);
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_mutant_may_write_its_own_entries_in_tmp_and_no_others() {
    let code = "import os\n\ndef drop(user, path):\n    if user != 'admin':\n        raise PermissionError('Admins only')\n    os.remove(path)\n";
    let project = Project::python(&[("store.py", code)]);
    let theirs = tempfile::NamedTempFile::new_in("/tmp").unwrap();
    let own = format!("{}-own", theirs.path().display());
    let tests = format!(
        "import pytest, store\n\ndef test_admin():\n    open({own:?}, 'w').close()\n    assert not store.drop('admin', {own:?})\n\n\
        def test_stranger():\n    open({own:?}, 'w').close()\n    pytest.raises(PermissionError, store.drop, 'a', TARGET)\n    store.drop('admin', {own:?})\n"
    );
    let outcome = |target: &str| {
        project.write("test_store.py", &tests.replace("TARGET", &format!("{target:?}")));
        project.json(0, &["audit", "--prove", "--risk=permission-drop", "--format=json"])["risks"][0]["mutants"][0]["outcome"].clone()
    };
    assert_eq!([outcome(&own), outcome(theirs.path().to_str().unwrap())], ["killed", "not_run"]);
    assert!(theirs.path().exists() && !std::path::Path::new(&own).exists());
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_patch_leaves_out_the_context_that_holds_a_secret() {
    let code = "def enter(user):\n    password = 'hunter2hunter2'\n    print(password)\n    if user != 'a':\n        raise PermissionError('Not you')\n";
    let project = Project::python(&[("door.py", code), ("test_door.py", "def test_a():\n    import door\n")]);
    let document = project.json(0, &["audit", "--prove", "--format=json"]);
    assert!(!document.to_string().contains("hunter2"));
    project.write("../mutant.patch", document["risks"][0]["mutants"][0]["patch"].as_str().unwrap());
    project.git(&["apply", "../mutant.patch"]);
    assert!(project.read("door.py").contains("if False:"));
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_slow_suite_meets_all_mutants_at_once_and_each_is_then_tried_only_on_what_failed() {
    let guard =
        |n| format!("def view_{n}(user):\n    if user != 'a':\n        raise PermissionError('Not {n}')\n\n");
    let passing = |n| format!("def test_{n}():\n    views.view_{n}('a')\n\n");
    let others = "def test_slow():\n    time.sleep(2)\n\n\
        def test_refusal():\n    with pytest.raises(PermissionError):\n        views.view_2('b')\n\n\
        def test_unseen():\n    assert subprocess.call([sys.executable, '-c', 'import views; views.view_5(1)'])\n";
    let project = Project::python(&[
        ("views.py", &String::from_iter((0..16).map(guard))),
        (
            "test_views.py",
            &format!(
                "import pytest, subprocess, sys, time, views\n\n{}{others}",
                String::from_iter((0..16).map(passing))
            ),
        ),
    ]);
    let document = project.json(0, &["audit", "--prove", "--format=json"]);
    let risks = document["risks"].as_array().unwrap().iter().filter(|it| it["status"] != "unprotected");
    let closed = Vec::from_iter(risks.map(|it| format!("{} {}", it["id"], it["status"])));
    assert_eq!(closed, [r#""permission-view-2" "protected""#, r#""permission-view-5" "protected""#]);
    let latest = std::fs::read_dir(project.root.join(".redress/audits"))
        .unwrap()
        .flatten()
        .find(|it| it.path().is_dir());
    let runs =
        redress_run::record::read_evidence(&latest.unwrap().path()).unwrap().suites.swap_remove(0).0.runs;
    let (whole, parts): (Vec<_>, Vec<_>) = runs.iter().partition(|it| it.results.len() == 19);
    assert!(whole.len() == 5 && parts.len() < 16, "{} and {}", whole.len(), parts.len());
}
