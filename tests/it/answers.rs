//! Whoever knows whether a change was meant says so once.

use std::io::Write;
use std::process::Stdio;

use serde_json::Value;

use crate::advisor::with_an_open_question;
use crate::forge::{Comment, Forge};
use crate::project::{Project, stdout};
use crate::repair::{listed, repair};
use crate::triaged::Triaged;

fn triage(project: &Project, arguments: &[&str]) -> Triaged {
    Triaged::from(&project.triage_report(&[&["--format=json", "--gate"], arguments].concat()))
}

fn id_of(finding: &Value) -> String {
    finding["question"]["id"].as_str().expect("a question").to_owned()
}

#[test]
fn an_answer_is_labelled_and_remembered_until_the_lines_change_and_passes_no_gate() {
    let project = with_an_open_question("");
    let id = id_of(triage(&project, &[]).expect("test_total", "APPLICATION_BUG low cart.py:1"));
    let text = stdout(&project.redress(&["render"]));
    for shown in ["Totals now include the tax", &format!("--answer {id}=yes")] {
        assert!(text.contains(shown), "no {shown} in {text}");
    }
    assert!(!text.to_lowercase().contains("fix the application"), "{text}");

    let answered = triage(&project, &["--answer", &format!("{id}=yes")]);
    let finding = answered.expect("test_total", "TEST_BUG medium cart.py:1");
    assert!(finding["rationale"].to_string().contains("Whoever passed --answer") && answered.code == Some(1));
    project.write("notes.md", "More work\n");
    project.commit("Write it down");
    triage(&project, &[]).expect("test_total", "TEST_BUG medium cart.py:1");
    assert!(stdout(&project.redress(&["render", "--answer", &format!("{id}=no")])).contains("was not meant"));
    triage(&project, &[]).expect("test_total", "APPLICATION_BUG medium cart.py:1");

    project.edit("cart.py", "12", "13");
    triage(&project, &[]).expect("test_total", "APPLICATION_BUG low cart.py:1");
    assert!(
        project.refusal(&["render", "--answer", &format!("{id}=yes")]).contains("no question has the id")
    );
    assert!(project.refusal(&["render", "--answer=yes"]).contains("as in 3fa9c1=yes"));
}

#[test]
fn an_answer_of_format_1_opens_and_a_damaged_one_is_named() {
    let project = with_an_open_question("");
    let file = format!(".redress/answers/{}.json", id_of(triage(&project, &[]).finding("test_total")));
    project.write(&file, include_str!("../stored/answer-1.json"));
    assert!(triage(&project, &[]).mentions("The person at the terminal answered that this was meant"));
    project.write(&file, "{");
    assert!(project.refusal(&["render"]).contains(&file));
}

#[test]
fn a_reply_on_the_pull_request_counts_unless_it_is_a_strangers_or_a_quotation() {
    [Forge::as_github, Forge::as_gitlab].into_iter().for_each(answer_by_reply);
}

fn answer_by_reply(in_forge: fn(&Forge, Project) -> Project) {
    let forge = Forge::start();
    let project = in_forge(&forge, with_an_open_question(""));
    let triaged = triage(&project, &[]);
    project.write("../run.json", &triaged.json.to_string());
    let reply = format!("/redress {} yes", id_of(triaged.finding("test_total")));
    let post = || {
        assert!(project.redress(&["comment", "../run.json", "--pr=7"]).status.success());
        forge.state().comments[0].body.clone()
    };
    let asked = post();
    assert!(asked.split("<details>").next().expect("its start").contains(&reply), "{asked}");
    forge
        .state()
        .comments
        .extend([Comment::by("stranger", &reply), Comment::by("owner", &format!("> {reply}"))]);
    assert!(post().contains("| APPLICATION_BUG |"));
    forge.state().comments.push(Comment::by("owner", &format!("On purpose.\r\n{reply}\r\n")));
    assert!(post().contains("owner, on the pull request, answered that this was meant"));

    triage(&project, &["--pr=7", "--against=main"]).expect("test_total", "TEST_BUG medium cart.py:1");
    triage(&project, &[]).expect("test_total", "TEST_BUG medium cart.py:1");
}

#[test]
#[ignore = "needs script: run tools/test"]
fn a_person_at_the_terminal_is_asked() {
    let project = with_an_open_question("");
    let command =
        format!("'{}' triage --no-run-suite --results=../report.xml", env!("CARGO_BIN_EXE_redress"));
    let mut script = project.command("script");
    let script = script.args(["-qc", &command, "/dev/null"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = script.spawn().unwrap();
    let mut keyboard = child.stdin.take().unwrap();
    keyboard.write_all(b"y\n").unwrap();
    assert!(stdout(&child.wait_with_output().unwrap()).contains("Did the change mean what fails"));
    assert!(triage(&project, &[]).mentions("The person at the terminal answered that this was meant"));
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn one_answer_settles_a_cause_and_lets_repair_propose_but_overrules_no_proof() {
    let tests = "from cart import fee, total\n\ndef test_one():\n    assert total(1) == 20\n    assert total(3) == 60\n\n\
        def test_two():\n    assert f'The order comes to {total(2)} euros' == 'The order comes to 40 euros'\n\ndef test_fee():\n    assert fee() == 5\n";
    let cart = "def total(n):\n    return n * 20\n\n\ndef fee():\n    return 5\n";
    let project = Project::python(&[("cart.py", cart), ("test_cart.py", tests)]);
    project.write("cart.py", &cart.replace("n * 20", "sum([24] * n)").replace("5", "postage()"));
    project.commit("Work");
    let triaged = project.triage(&[]);
    let id = id_of(triaged.finding("test_one"));
    assert!(stdout(&project.redress(&["render"])).contains("Expected:  assert total(1) == 20"));
    assert_eq!(triaged.expect("test_fee", "APPLICATION_BUG medium cart.py:6")["question"], Value::Null);

    let answer = format!("--answer={id}=yes");
    let answered = Triaged::from(&project.redress(&["render", "--format=json", "--by-agent", &answer]));
    for test in ["test_one", "test_two"] {
        assert_eq!(
            answered.expect(test, "TEST_BUG medium cart.py:2")["question"]["answer"]["is_by_agent"],
            true
        );
    }
    let document = repair(&project, 1, &[]);
    assert_eq!(listed(&document, "pending"), ["expected_value: test_one", "expected_value: test_two"]);
    assert!(document["pending"][0]["diff"].to_string().contains("total(1) == 24"), "{document:#}");
    assert_eq!(
        (listed(&document, "bugs"), project.read("test_cart.py")),
        (vec!["test_fee".into()], tests.into())
    );
    let saved = stdout(&project.redress(&["render"]));
    assert!(saved.contains("assert 24 == 20") && !saved.contains("72 == 60"), "{saved}");
}
