//! Was it meant? The signs that are weighed, and the question that is left.

use redress_core::experiment::Code;
use redress_core::finding::{Confidence, Finding, Verdict};
use redress_core::outcome::{Location, TestResult};
use redress_core::{FIX_APPLICATION, Sign, judge};

use crate::simulated::{TEST_FILE, changing, fails, is_base, passes, triage, undoes};

/// The test has this one line. It passes where `shop.py` is reverted, and under any trial edit that brings back its old text.
fn finding([old, new]: [&str; 2], message: &str, line: &str, failure: TestResult) -> Finding {
    let mut change = changing(&[("shop.py", old, new)], message);
    change.context.sources.insert(TEST_FILE.to_owned(), format!("def test_pays():\n    {line}\n"));
    change.suite.allows_trial_edits = true;
    let evidence = triage(change, |it, run| {
        let is_undone =
            matches!(&it.code, Code::Edited(edits) if edits.iter().all(|it| old.contains(&it.after)));
        run.results = vec![if undoes(&it.code, "shop.py") || is_undone { passes() } else { failure.clone() }];
    });
    judge(&evidence).remove(0)
}

fn raised_at(line: usize, error: &str) -> TestResult {
    let mut result = fails(error);
    let frame = Location { path: "shop.py".to_owned(), line };
    result.failure.iter_mut().for_each(|it| it.frames.insert(0, frame.clone()));
    result
}

fn verdict(finding: &Finding) -> (Verdict, Confidence) {
    (finding.verdict, finding.confidence)
}

#[test]
fn undoing_the_announced_word_is_no_sign_of_a_slip() {
    let with = |message| {
        let code = ["url = '/a?d=identicon&s=' + size\n", "url = '/a?d=retro&s=' + size\n"];
        let failure = fails("AssertionError: assert '/a?d=retro&s=9' == '/a?d=identicon&s=9'");
        finding(code, message, "assert avatar(9) == expected", failure)
    };
    let announced = with("Use retro instead of identicon");
    assert_eq!(verdict(&announced), (Verdict::TestBug, Confidence::Medium), "{announced:#?}");

    let is_undone = |message| {
        let code = ["picture = draw(IDENTICON)\n", "picture = draw(RETRO)\n"];
        let found = finding(code, message, "assert size() == 1", fails("AssertionError: assert 2 == 1"));
        found.signs.contains(&Sign::UndoingEdit)
    };
    assert!(is_undone("Work on the cart") && !is_undone("Go retro, as the identicons are dull"));
}

#[test]
fn an_error_that_the_change_raises_on_purpose_is_no_crash() {
    let old = "def pay(amount):\n    return amount\n";
    let refusing = "def pay(amount):\n    if not amount:\n        raise TypeError('an amount is needed')\n    return amount\n";
    let failure = raised_at(3, "TypeError: an amount is needed");
    let meant = finding([old, refusing], "Raise when the amount is missing", "pay(None)", failure);
    assert_eq!(meant.verdict, Verdict::TestBug, "{meant:#?}");
    assert!(!meant.signs.contains(&Sign::ChangedCodeCrashes));

    let misspelt = refusing.replace("TypeError", "TypeEror");
    let failure = raised_at(3, "NameError: name 'TypeEror' is not defined");
    let slip = finding([old, &misspelt], "Raise when the amount is missing", "pay(None)", failure);
    assert!(slip.verdict == Verdict::ApplicationBug && slip.question.is_none(), "{slip:#?}");

    let crashing = "def pay(amount):\n    return round(abs(amount))\n";
    let failure = raised_at(2, "TypeError: bad operand type for abs(): 'NoneType'");
    let crash = finding([old, crashing], "Round what is paid", "pay(None)", failure);
    assert_eq!(verdict(&crash), (Verdict::ApplicationBug, Confidence::Medium), "{crash:#?}");
}

#[test]
fn an_open_question_has_its_evidence_and_no_advice() {
    let ask = |code| {
        finding(code, "Work\n\nMore of it", "assert pay(1) == 2", fails("AssertionError: assert 3 == 2"))
    };
    let open = ask(["a = 1\nb = f(a)\n", "a = 1\nb = sum(g(a), h(a))\n"]);
    let question = open.question.clone().expect("a question");
    assert_eq!((open.confidence, question.expectation.as_str()), (Confidence::Low, "assert pay(1) == 2"));
    assert_eq!(question.words, ["the commit: Work"]);
    assert!(!open.rationale.contains("Fix") && !open.rationale.contains("up to date"), "{}", open.rationale);

    let id = |code| ask(code).question.expect("a question").id;
    assert_eq!(id(["c = 0\na = 1\nb = f(a)\n", "c = 0\na = 1\nb = sum(g(a), h(a))\n"]), question.id);
    assert_ne!(id(["a = 1\nb = f(a)\n", "a = 1\nb = max(g(a), h(a))\n"]), question.id);
}

#[test]
fn a_verdict_that_the_budget_cut_short_advises_no_edit() {
    let change =
        changing(&[("shop.py", "def pay(a):\n    return a\n", "def pay(a):\n    return abs(a)\n")], "Work");
    let mut evidence = triage(change, |it, run| {
        let crash = raised_at(2, "TypeError: bad operand type for abs(): 'NoneType'");
        run.results = vec![if undoes(&it.code, "shop.py") { passes() } else { crash }];
    });
    assert!(judge(&evidence)[0].rationale.ends_with(FIX_APPLICATION));
    evidence.runs.truncate(2);
    let unsure = judge(&evidence).remove(0);
    assert!(unsure.confidence == Confidence::Low && !unsure.rationale.contains("Fix"), "{unsure:#?}");
}

#[test]
fn an_error_that_a_message_only_mentions_is_no_crash() {
    let crashes = |error| {
        let code = ["b = f(a)\n", "b = sum(g(a), h(a))\n"];
        finding(code, "Work", "assert pay(1) == 2", fails(error)).signs.contains(&Sign::Crashes)
    };
    assert!(crashes("AssertionError: assert TypeError('no') is None"));
    assert!(!crashes("AssertionError: assert 3 == 2\n  (showing the details failed: TypeError: no)"));
}

#[test]
fn a_culprit_that_lost_a_line_shows_the_new_one_below_it() {
    let old = "def pay():\n    return first(dates.desc())\n    a = 1\n    b = 2\n    return 0\n";
    let new = "def pay():\n    a = 1\n    b = 2\n    return first(dates)\n";
    let evidence = triage(changing(&[("shop.py", old, new)], "Work"), |it, run| {
        let is_back = matches!(&it.code, Code::Reverted(hunks) if hunks.iter().any(|it| it.new.is_empty()));
        let is_right = is_back || is_base(&it.code);
        run.results = vec![if is_right { passes() } else { fails("AssertionError: assert 3 == 2") }];
    });
    let culprit = judge(&evidence).remove(0).culprit.expect("a culprit");
    assert!(culprit.proved && culprit.end_line == 4, "{culprit:?}");
}

#[test]
fn what_a_change_is_for_counts_unless_it_says_that_it_breaks() {
    let signs = |message| {
        let code = ["b = f(a)\n", "b = sum(g(a), h(a))\n"];
        finding(code, message, "assert pay(1) == 2", fails("AssertionError: assert 3 == 2")).signs
    };
    assert!(signs("perf: sum faster").contains(&Sign::Upkeep) && signs("Fix the sum").contains(&Sign::Mends));
    for message in ["fix!: sum both", "Add a prefix"] {
        assert!(!signs(message).iter().any(|it| [Sign::Upkeep, Sign::Mends].contains(it)), "{message}");
    }
}

#[test]
fn the_authors_words_may_name_the_removed_code_or_the_tests_subject() {
    let signs = |message| {
        let code = ["b = rounded(a)\n", "b = sum(g(a), h(a))\n"];
        finding(code, message, "assert it(1) == 2", fails("AssertionError: assert 3 == 2")).signs
    };
    assert!(signs("Sums are not rounded").contains(&Sign::NamesRemovedCode));
    assert!(signs("Everyone pays twice").contains(&Sign::CoversTheTest));
    assert!(!signs("Work").iter().any(|it| [Sign::NamesRemovedCode, Sign::CoversTheTest].contains(it)));
}

#[test]
fn a_claim_to_refactor_makes_a_bug_sure_only_with_a_crash_in_the_change() {
    let code = ["b = f(a)\n", "b = sum(g(a), h(a))\n"];
    let with = |failure| verdict(&finding(code, "Refactor the sums", "assert it(1) == 2", failure));
    assert_eq!(with(fails("AssertionError: assert None == 2")), (Verdict::ApplicationBug, Confidence::Low));
    assert_eq!(with(raised_at(1, "TypeError: not iterable")), (Verdict::ApplicationBug, Confidence::High));
}

#[test]
fn words_in_common_count_for_nothing_in_a_broad_change() {
    let text = |word: &str| (0..30).map(|n| format!("a{n} = {word}({n})\n\nb = {n}\n\n")).collect::<String>();
    let (old, new) = (text("rounded"), text("exact"));
    let failure = fails("AssertionError: assert 3 == 2");
    let signs = finding([&old, &new], "Sums are not rounded", "assert it(1) == 2", failure).signs;
    assert!(signs.contains(&Sign::BroadChange) && !signs.contains(&Sign::NamesRemovedCode), "{signs:?}");
}
