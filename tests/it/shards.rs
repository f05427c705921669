//! A job on several machines gives what it gives on one.

use serde_json::{Value, json};

use crate::audit::FILES;
use crate::project::{Project, stdout};

const PARTS: [&str; 4] = ["../1.json", "../2.json", "../3.json", "../4.json"];

fn in_shards(project: &Project, job: &[&str]) -> (Vec<Value>, Value) {
    let run = |(file, index): (&&str, usize)| {
        let part = project.json(0, &[job, &["--format=json", &format!("--shard={index}/4")]].concat());
        project.write(file, &part.to_string());
        part
    };
    (PARTS.iter().zip(1..).map(run).collect(), project.json(0, &[&["merge"], &PARTS[..]].concat()))
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn four_shards_of_a_triage_give_the_verdicts_of_one_run() {
    let shop = "SEEN = []\n\ndef total(n):\n    return n * 2\n\ndef label():\n    return 'Checkout now'\n";
    let project = Project::python(&[
        ("shop.py", shop),
        ("test_total.py", "import shop\ndef test_total():\n    assert shop.total(3) == 6\n"),
        ("test_label.py", "import shop\ndef test_label():\n    assert shop.label() == 'Checkout now'\n"),
        (
            "test_order.py",
            "import shop\ndef test_fills():\n    shop.SEEN.append(1)\ndef test_empty():\n    assert not shop.SEEN\n",
        ),
        ("test_mail.py", "import os\ndef test_mail():\n    assert os.environ['SMTP_SERVER']\n"),
    ]);
    project.write("shop.py", &shop.replace('*', "+").replace("Checkout now", "Pay here"));
    project.commit("Rename \"Checkout now\" to \"Pay here\"");
    let verdicts = |run: &Value| {
        let keys = ["test", "verdict", "confidence", "in_scope", "culprit", "polluter", "rationale"];
        run["classifications"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| json!(keys.map(|key| &it[key])))
            .collect::<Vec<_>>()
    };
    let (whole, (parts, merged)) = (project.triage(&[]), in_shards(&project, &["triage"]));
    assert_eq!((verdicts(&merged), &merged["summary"]), (verdicts(&whole.json), &whole.json["summary"]));
    assert_eq!(verdicts(&merged).len(), 4);
    assert!(parts.iter().all(|it| it["suites"][0]["experiments"].as_u64().unwrap() < whole.experiments()));
    assert_eq!(project.redress(&[&["merge", "--gate"], &PARTS[..]].concat()).status.code(), Some(1));
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn four_shards_of_an_audit_give_the_risks_of_one_run() {
    let project =
        Project::python(&[FILES[0], ("test_blog.py", FILES[1].1.split("def test_retry").next().unwrap())]);
    let whole = project.json(0, &["audit", "--prove", "--format=json"]);
    let (parts, merged) = in_shards(&project, &["audit", "--prove"]);
    assert_eq!(merged["risks"], whole["risks"]);
    assert!(parts.iter().all(|it| it["risks"] != whole["risks"]));
    let gated = project.redress(&[&["merge", "--gate=P0", "--format=text"], &PARTS[..]].concat());
    assert!(gated.status.code() == Some(1) && stdout(&gated).contains("P0 UNPROTECTED"));
}

#[test]
fn a_missing_repeated_or_foreign_shard_is_an_error_and_no_failure_is_lost() {
    let project = Project::folder();
    let failure =
        json!({ "test": "a", "verdict": "APPLICATION_BUG", "category": "other", "confidence": "medium" });
    let part = |shard, head, deferred: &[&Value]| {
        json!({ "schema_version": 1, "mode": "OBSERVED", "shard": shard, "head": head, "classifications": [], "deferred": deferred }).to_string()
    };
    project.write("1.json", &part("1/2", "a", &[&failure]));
    project.write("2.json", &part("2/2", "a", &[]));
    project.write("other.json", &part("2/2", "b", &[]));
    assert!(project.refusal(&["merge", "1.json"]).contains("missing: 2/2"));
    assert!(project.refusal(&["merge", "1.json", "1.json"]).contains("both shard 1/2"));
    assert!(project.refusal(&["merge", "1.json", "other.json"]).contains("different runs"));
    let merged = project.json(0, &["merge", "2.json", "1.json"]);
    assert_eq!(
        (&merged["classifications"][0]["verdict"], &merged["classifications"][0]["confidence"]),
        (&"FLAKY_FAILURE".into(), &"low".into())
    );
}
