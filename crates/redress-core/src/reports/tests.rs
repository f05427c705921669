//! Reports that were written for these tests, one for each rule of counting.

use proptest::prelude::*;

use super::*;

const JUNIT: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<testsuites><testsuite name="shop" tests="99" timestamp="2026-01-31T10:00:00">
<testcase classname="shop.Cart" name="café" time="0,25"/>
<testcase classname="shop.Cart" name="sums"><failure type="AssertionError" message="expected:&lt;1&gt; but was:&lt;2&gt;">
	at shop.Cart.sum(Cart.java:9)</failure></testcase>
</testsuite></testsuites>"#;

const JEST: &str = r#"{"numTotalTests": 2, "testResults": [{"name": "/ci/a.test.js", "status": "failed", "assertionResults": [
{"ancestorTitles": ["café"], "title": "sums", "status": "failed", "failureMessages": ["Error: no\n    at /ci/a.js:1:1"]},
{"ancestorTitles": [], "title": "loads", "status": "passed", "failureMessages": []}]}]}"#;

const TAP: &str = "TAP version 13\nok 1 - café\nnot ok 2 - sums\n  ---\n  error: 'no'\n  expected: 1\n  actual: 2\n  ...\n1..2";

const GO: &str = r#"{"Action":"run","Package":"shop","Test":"TestCafé"}
{"Action":"output","Package":"shop","Test":"TestCafé","Output":"    a_test.go:3: no\n"}
{"Action":"fail","Package":"shop","Test":"TestCafé"}
{"Action":"fail","Package":"shop"}"#;

fn records(bytes: impl AsRef<[u8]>) -> Result<Vec<Record>, Error> {
    let mut records = Vec::new();
    read(&mut bytes.as_ref(), &mut |record| records.push(record)).map(|_| records)
}

/// Each record as `id Status attempts`.
#[track_caller]
fn outline(report: &str) -> Vec<String> {
    records(report)
        .unwrap()
        .iter()
        .map(|record| format!("{} {:?} {}", record.id, record.status, record.attempts.len()))
        .collect()
}

#[test]
fn a_go_test_that_is_run_again_is_one_test() {
    let again = GO.replace("fail", "pass");
    assert_eq!(outline(&format!("{GO}\n{again}")), ["shop.TestCafé Flaky 2"]);
    assert_eq!(outline(&format!("{GO}\n{GO}")), ["shop.TestCafé Failed 2"]);
}

#[test]
fn a_go_test_whose_result_is_swallowed_passes_with_its_package() {
    let without_result: Vec<&str> =
        GO.lines().filter(|it| !it.contains(r#""fail","Package":"shop","#)).collect();
    assert_eq!(outline(&without_result.join("\n").replace("fail", "pass")), ["shop.TestCafé Passed 0"]);
}

#[test]
fn one_failure_of_go_hides_no_other() {
    assert_eq!(
        outline(&format!("# shop/cmd\ncmd/main.go:5:2: undefined: Mul\n{GO}")),
        ["shop.TestCafé Failed 1", "shop/cmd Failed 1"]
    );
    let twice = GO.replace("no\\n", "no\\n    a_test.go:4: price is -5\\n");
    assert_eq!(records(twice).unwrap()[0].problems().last().unwrap().message, "price is -5");
}

#[test]
fn a_directive_of_tap_follows_a_space() {
    let report = "1..3\nnot ok 1 - Range#skipWhile drops\nok 2 - sums # SKIP slow\nok 3 # skip\n";
    assert_eq!(outline(report), ["Range#skipWhile drops Failed 1", "sums Skipped 0", "test 3 Skipped 0"]);
}

#[test]
fn a_red_trx_run_has_a_failure_in_any_language() {
    let run = |notes: &str| {
        outline(&format!(
            r#"<TestRun><ResultSummary outcome="Failed"><RunInfos>{notes}</RunInfos></ResultSummary></TestRun>"#
        ))
    };
    assert_eq!(
        run(r#"<RunInfo outcome="Error"><Text>Der Testlauf wurde abgebrochen.</Text></RunInfo>"#),
        ["test run Failed 1"]
    );
    assert_eq!(run(""), ["test run Failed 1"]);
    let after_a_failure = |code| {
        outline(&format!(
            r#"<TestRun><Results><UnitTestResult testName="a" outcome="Failed"/></Results><ResultSummary outcome="Failed"><RunInfos>
            <RunInfo outcome="Error"><Text>'{code}', see aka.ms/testingplatform/exitcodes</Text></RunInfo></RunInfos></ResultSummary></TestRun>"#
        ))
    };
    assert_eq!((after_a_failure(2).len(), after_a_failure(7).len()), (1, 2));
}

#[test]
fn any_line_end_in_xml_is_one() {
    let report = JUNIT.replace("expected:", "first\nexpected:");
    let problem = |report: &str| format!("{:?}", records(report).unwrap()[1].problem());
    assert!(["\r", "\r\n"].iter().all(|end| problem(&report.replace('\n', end)) == problem(&report)));
}

#[test]
fn a_record_keeps_its_details() {
    let read = records(JUNIT).unwrap();
    assert_eq!((read[0].id.as_str(), read[0].seconds), ("shop.Cart.café", Some(0.25)));
    let problem = read[1].problem().unwrap();
    assert_eq!(problem.expected_and_actual(), Some(("1".into(), "2".into())));
    assert_eq!(signature(problem), "AssertionError: expected:<#> but was:<#> at shop/Cart.java:9");
    assert_eq!(
        records(TAP).unwrap()[1].problem().unwrap().expected_and_actual(),
        Some(("1".into(), "2".into()))
    );
    assert_eq!(
        ["2,503.1", "1.000,5", "00:01:02.5", "NaN"].map(record::seconds),
        [Some(2503.1), Some(1000.5), Some(62.5), None]
    );
}

#[test]
fn reports_as_people_save_them_read_like_clean_ones() {
    for report in [JUNIT, JEST, TAP, GO] {
        let wide =
            |unit: fn(u16) -> [u8; 2], text: &str| text.encode_utf16().flat_map(unit).collect::<Vec<u8>>();
        let variants = [
            format!("\u{feff}{report}").into_bytes(),
            wide(u16::to_le_bytes, &format!("\u{feff}{report}")),
            wide(u16::to_be_bytes, &format!("\u{feff}{report}")),
            report.replace('\n', "\r\n").into_bytes(),
            format!("\x1b[1;32m{}\x1b[0m", report.replace('\n', "\x1b[0m\n\x1b[32m")).into_bytes(),
            format!(
                "\n> shop@1 test\n> run {{\n[12:00] up\n{{\"level\": 30, \"failures\": 1}}\n[]\n{{ a: \
                1 }}\n{report}\nnpm error code 1\n"
            )
            .into_bytes(),
        ];
        for (index, variant) in variants.iter().enumerate() {
            assert_eq!(records(variant).unwrap(), records(report).unwrap(), "variant {index} of {report}");
        }
    }
}

#[test]
fn xml_is_read_as_it_declares_and_a_stray_byte_loses_no_test() {
    let name = |encoding: &str, name: &[u8]| {
        let start = format!("<?xml version='1.0' encoding='{encoding}'?><testsuite><testcase name='");
        records([start.as_bytes(), name, b"'/></testsuite>"].concat()).unwrap().remove(0).name
    };
    assert_eq!(name("ISO-8859-1", b"caf\xe9"), "café");
    assert_eq!(name("utf-16", "café".as_bytes()), "café");
    assert_eq!(name("UTF-8", b"caf\xe9"), "caf\u{fffd}");
}

#[test]
fn a_suite_that_did_not_load_is_a_failure_whatever_its_counts_say() {
    assert_eq!(
        outline(
            r#"<testsuites tests="0"><testsuite name="a" tests="0"><error message="no"/></testsuite></testsuites>"#
        ),
        ["a Failed 1"]
    );
}

#[test]
fn counting_passes_changes_no_status() {
    let cases = r#"<testcase name="a"/><testcase name="a"/><testcase status="notrun"/>
        <testcase result="fail"/><testcase><error/></testcase>"#;
    for suite in ["pytest", "other"] {
        let statuses = |passes| {
            let (report, mut all) = (format!(r#"<testsuite name="{suite}">{cases}</testsuite>"#), Vec::new());
            read_with(&mut report.as_bytes(), passes, &mut |record| all.push(record.status)).unwrap();
            all
        };
        assert_eq!(statuses(Passes::Counted), statuses(Passes::Named));
    }
}

#[test]
fn a_bare_or_nested_suite_keeps_its_failures() {
    let case = r#"<testcase name="a"><failure/><error/></testcase>"#;
    assert_eq!(
        outline(&format!(
            "<testsuite>{case}<testsuite><testsuite>{case}</testsuite></testsuite></testsuite>"
        )),
        ["a Failed 1"; 2]
    );
}

#[test]
fn characters_that_xml_forbids_lose_nothing() {
    let report = "<testsuite><testcase name=\"a\"><failure message=\"&#27;[31mred\0 & \
        #x1B[0mso&#0;\">\x1b[3</failure></testcase></testsuite>";
    assert_eq!(records(report).unwrap()[0].problem().unwrap().message, "red & so");
}

#[test]
fn entities_are_never_expanded() {
    let report = r#"<!DOCTYPE t [<!ENTITY a "boom"><!ENTITY b "&a;&a;">]><testsuite><testcase name="&b;"/></testsuite>"#;
    assert_eq!(outline(report), ["&b; Passed 0"]);
}

#[test]
fn the_empty_cases_of_pytest_reruns_are_not_passes() {
    let case = |inside: &str| {
        format!(r#"<testcase classname="tests.test_a.TestCart" name="test_b">{inside}</testcase>"#)
    };
    let merged = |cases: &[&str]| {
        outline(&format!(
            r#"<testsuite name="pytest">{}</testsuite>"#,
            cases.iter().map(|inside| case(inside)).collect::<String>()
        ))
    };
    let (failure, teardown) = ("<failure/>", r#"<error message="failed on teardown with x"/>"#);
    assert_eq!(merged(&["", "", failure]), ["tests/test_a.py::TestCart::test_b Failed 3"]);
    assert_eq!(merged(&[failure, teardown]), ["tests/test_a.py::TestCart::test_b Failed 1"]);
    assert_eq!(merged(&[teardown, ""]), ["tests/test_a.py::TestCart::test_b Flaky 2"]);
}

#[test]
fn surefire_keeps_each_attempts_message() {
    let report = r#"<testsuite><testcase name="a"><flakyFailure message="1"/><flakyError message="2"/></testcase>
        <testcase name="b"><failure message="3"/><rerunFailure message="4"/><rerunError message="5"/></testcase></testsuite>"#;
    assert_eq!(outline(report), ["a Flaky 3", "b Failed 3"]);
    let attempts = records(report).unwrap().into_iter().flat_map(|record| record.attempts);
    assert_eq!(
        attempts.filter_map(|attempt| attempt.problem).map(|problem| problem.message).collect::<String>(),
        "12345"
    );
}

#[test]
fn failures_outside_any_test_count() {
    let nunit = r#"<test-run><test-suite fullname="Shop" result="Failed"><test-suite fullname="Shop.Cart" result="Failed">
        <failure><message>teardown</message></failure>
        <test-case fullname="Shop.Cart.A" result="Passed"/></test-suite></test-suite></test-run>"#;
    assert_eq!(outline(nunit), ["Shop.Cart.A Passed 0", "Shop.Cart Failed 1"]);
    let xunit = r#"<assemblies><assembly><errors><error type="fatal"><failure><message>no</message>
        </failure></error></errors></assembly></assemblies>"#;
    assert_eq!(outline(xunit), ["fatal Failed 1"]);
    assert_eq!(
        outline(
            r#"{"testResults": [{"name": "a.js", "status": "failed", "message": "no", "assertionResults": []}]}"#
        ),
        ["a.js Failed 1"]
    );
    let rspec = r#"{"messages": ["An error occurred while loading ./spec/a.rb.\n"], "examples": [],
        "summary": {"errors_outside_of_examples_count": 2}}"#;
    assert_eq!(outline(rspec), ["spec/a.rb Failed 1", "rspec set-up Failed 1"]);
    let exited = r#"{"examples": [{"full_description": "a", "status": "", "file_path": "./spec/a.rb"}]}"#;
    assert_eq!(outline(exited), ["spec/a.rb Failed 1"]);
    let vitest = r#"{"testResults": [{"name": "a.js", "status": "failed", "message": "leak",
        "assertionResults": [{"title": "b", "status": "failed", "meta": {}}]}]}"#;
    assert_eq!(outline(vitest), ["a.js > b Failed 1", "a.js Failed 1"]);
    assert_eq!(outline("1..3\nok 1 - a\nBail out! no database\n"), ["a Passed 0", "Bail out! Failed 1"]);
    assert_eq!(
        outline(r#"{"config": {}, "suites": [], "errors": [{"message": "no"}]}"#),
        ["playwright set-up Failed 1"]
    );
    assert_eq!(
        outline(&format!("{GO}\n# cart\ncart/a.go:1:2: undefined: x\nFAIL\tcart [build failed]\n"))[1],
        "cart Failed 1"
    );
    assert_eq!(
        records(format!("# cart\na.go:1:2: undefined: x\nFAIL\tcart [build failed]\n{GO}")).unwrap()[1]
            .problem()
            .unwrap()
            .message,
        "undefined: x"
    );
    let trx = r#"<TestRun><ResultSummary><RunInfos><RunInfo outcome="Error">
        <Text>The run was aborted.</Text></RunInfo></RunInfos></ResultSummary></TestRun>"#;
    assert_eq!(outline(trx), ["test run Failed 1"]);
}

#[test]
fn marked_retries_are_one_test() {
    let method = |status: &str, hash: &str| {
        format!(
            r#"<test-method name="a" {status}><params><param><value>Cart@{hash}</value></param></params></test-method>"#
        )
    };
    let methods = method(r#"status="PASS""#, "2b") + &method(r#"status="SKIP" retried="true""#, "1a");
    let testng = format!(
        r#"<testng-results><suite><test><class name="T">{methods}</class></test></suite></testng-results>"#
    );
    assert_eq!(outline(&testng), ["T.a[Cart@2b] Flaky 2"]);
    assert_eq!(
        outline(&JEST.replace(r#""passed","#, r#""passed", "invocations": 3,"#))[1],
        "/ci/a.test.js › loads Flaky 3"
    );
    assert_eq!(outline(r#"{"passes": [{"fullTitle": "a", "currentRetry": 1}], "stats": {}}"#), ["a Flaky 2"]);
    assert_eq!(
        outline(r#"{"results": {"tests": [{"name": "a", "status": "passed", "flaky": true}]}}"#),
        ["a Flaky 2"]
    );
}

#[test]
fn a_cucumber_background_fails_the_scenario_after_it() {
    let element = |kind: &str, status: &str| {
        format!(
            r#"{{"type": "{kind}", "name": "{kind}", "steps": [{{"result": {{"status": "{status}"}}}}]}}"#
        )
    };
    let elements =
        [element("background", "failed"), element("scenario", "skipped"), element("scenario", "undefined")]
            .join(",");
    assert_eq!(
        outline(&format!(r#"[{{"uri": "a", "elements": [{elements}]}}]"#)),
        ["a › scenario Failed 1", "a › scenario Skipped 0"]
    );
}

#[test]
fn half_a_surrogate_pair_is_no_reason_to_refuse() {
    assert_eq!(
        outline(&JEST.replace("sums", r"\ud83d\\ud83d"))[0],
        "/ci/a.test.js › café › \u{fffd}\\ud83d Failed 1"
    );
}

#[test]
fn what_is_no_report_is_refused() {
    let deep = format!("<testsuite>{}", "<a>".repeat(100_000));
    for (text, cause) in [
        (" \n", "empty"),
        ("ok  \tshop\t0.1s\n", "not a test report"),
        ("{\"a\": 1}", "no format"),
        ("<?xml version=\"1.0\"?><coverage/>", "<coverage>"),
        (&deep, "limit"),
    ] {
        assert!(records(text).unwrap_err().to_string().contains(cause), "{cause}");
    }
}

#[test]
fn a_report_that_is_cut_off_anywhere_is_refused() {
    for report in [JUNIT, JEST, GO, TAP] {
        for length in 0..report.len() {
            assert!(
                records(&report.as_bytes()[..length]).is_err(),
                "{}",
                String::from_utf8_lossy(&report.as_bytes()[..length])
            );
        }
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn damage_never_panics(
        report in prop::sample::select(vec![JUNIT, JEST, TAP, GO]),
        edits in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..6),
    ) {
        let mut bytes = report.as_bytes().to_vec();
        edits.into_iter().for_each(|(index, byte)| *index.get_mut(&mut bytes) = byte);
        for record in records(bytes).unwrap_or_default() {
            prop_assert!(record.problem().is_none_or(|problem| !signature(problem).is_empty()));
        }
    }

    #[test]
    fn a_block_may_end_anywhere(padding in 0_usize..400) {
        let coloured = JUNIT.replace("café", "caf\x1b[1;31mé");
        prop_assert_eq!(records(format!("{}\n{coloured}", "x".repeat((1 << 16) - padding))).unwrap(), records(JUNIT).unwrap());
    }
}
