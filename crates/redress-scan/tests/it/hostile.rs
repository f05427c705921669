//! Files that cannot be understood are never safe, and never bring the scan down.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use redress_scan::Class;

use crate::suite::{expect, scan};

const READS: &str = "test('a', () => fetch('/'));\n";

fn class_of(name: &str, text: &str) -> Class {
    scan(&[(name, text)]).files[0].class
}

#[test]
fn a_file_that_does_not_parse_is_ambiguous_and_so_are_its_users() {
    let scan = expect(&[
        ("a.test.js", &format!("{READS}\nconst = ;")),
        ("a_spec.rb", "describe('a') do\n it('b') { visit '/' }\n"),
        ("helper.js", "export const look = ( => {"),
        (
            "b.test.js",
            "import { look } from './helper'; import { gone } from './gone'; test('unclear a', () => look()); test('unclear b', () => gone());",
        ),
        ("py/conftest.py", "def ("),
        ("py/test_a.py", "import requests\ndef test_unclear_python(): requests.get('/')\n"),
    ]);
    assert!(scan.files.iter().all(|file| file.class == Class::Ambiguous), "{scan:#?}");
    assert_eq!(scan.files[0].problem.as_deref(), Some("it does not parse at line 3"));
}

#[test]
fn an_empty_binary_or_oversized_file_is_ambiguous() {
    for text in ["", "\0\u{1}\u{2}", "test('a', () => expect(1).toBe(1));", &READS.repeat(40_000)] {
        assert_eq!(class_of("a.test.js", text), Class::Ambiguous);
    }
}

#[test]
fn a_minified_file_is_analysed() {
    let noise = "var a=function(e,t){return e+t},b=a(1,2);".repeat(5000);
    assert_eq!(
        class_of(
            "a.test.js",
            &format!(
                "{noise}!function(e){{test(\"a\",async()=>{{await e(\"/n\",{{method:\"POST\"}})}})}}(fetch);"
            )
        ),
        Class::Unsafe
    );
}

#[test]
fn nesting_a_hundred_thousand_deep_is_ambiguous() {
    let nested = |open: &str, close: &str| format!("{}1{}", open.repeat(100_000), close.repeat(100_000));
    for (open, close) in [
        ("(", ")"),
        ("[", "]"),
        ("{a:", "}"),
        ("!", ""),
        ("x=>", ""),
        ("a?1:", ""),
        ("1+", ""),
        ("", " .a"),
        ("<a>", "</a>"),
        ("(\")\"+", ")"),
    ] {
        assert_eq!(
            class_of("a.test.jsx", &format!("{READS}x = {};", nested(open, close))),
            Class::Ambiguous,
            "{open}"
        );
    }
    for (open, close) in [("[", "]"), ("-", ""), ("1+", "")] {
        let deep = nested(open, close);
        assert_eq!(
            class_of("test_a.py", &format!("import requests\nx = {deep}\ndef test_a(): requests.get('/')\n")),
            Class::Ambiguous
        );
        assert_eq!(
            class_of("a_spec.rb", &format!("x = {deep}\ndescribe('a') {{ it('b') {{ visit '/' }} }}")),
            Class::Ambiguous
        );
    }
}

#[test]
fn an_object_that_is_its_own_call_is_ambiguous() {
    let test = "test('unclear', () => { const a = {}; a.__call__ = a; a(); });";
    assert_eq!(class_of("a.test.js", test), Class::Ambiguous);
}

#[test]
fn cycles_and_recursion_are_followed() {
    expect(&[
        (
            "a.js",
            "import { pong } from './b'; export * from './b'; export const ping = (n) => n ? pong(n - 1) : fetch('/a', { method: 'PUT' });",
        ),
        ("b.js", "import { ping } from './a'; export * from './a'; export const pong = (n) => ping(n);"),
        (
            "a.test.js",
            "import { pong, nowhere } from './b'; test('writes', () => pong(3)); test('unclear', () => nowhere());",
        ),
        ("one.py", "import two, requests\ndef send(): requests.post('/a')\n"),
        ("two.py", "from one import *\nimport one\ndef go(): one.send()\n"),
        ("test_a.py", "from two import go\ndef test_writes_in_python(): go()\n"),
    ]);
}

#[test]
fn a_test_that_is_too_large_to_follow_is_ambiguous() {
    let doubling: String =
        (0..40).map(|level| format!("const f{level} = (a) => [f{0}(a), f{0}(a)];\n", level + 1)).collect();
    assert_eq!(
        class_of(
            "a.test.js",
            &format!("{doubling}const f40 = () => 1; test('a', () => {{ fetch('/'); f0(1); }});")
        ),
        Class::Ambiguous
    );
}

const WRITERS: [(&str, &str); 3] = [
    (
        "a.test.ts",
        "class P { constructor(private p) {} get b() { return this.p.locator(`#${'save'}`); } }\nfor (const n of [1, 2]) test(`a ${n}`, async ({ page }) => { await new P(page).b.click(); });",
    ),
    (
        "test_a.py",
        "import pytest, requests\n@pytest.fixture(params=[1])\ndef a(request): yield requests.post(f'/{request.param}')\nclass TestA:\n    def test_a(self, a): assert [x for x in a]\n",
    ),
    (
        "a_spec.rb",
        "module H; def go(*a, **k, &b) = yield(<<~T)\n  Save\nT\nend\ndescribe('a') { include H; let(:x) { 1 }; it('b') { go { |t| click_button t } } }",
    ),
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_writer_that_is_cut_or_shuffled_never_crashes_the_scan(file in 0..3_usize, from in 0..200_usize, length in 0..30_usize, to in 0..200_usize) {
        let (name, text) = WRITERS[file];
        prop_assert_eq!(class_of(name, text), Class::Unsafe);
        let mut text = text.to_owned();
        let from = from % text.len();
        let moved: String = text.drain(from..(from + length).min(text.len())).collect();
        text.insert_str(to % (text.len() + 1), &moved);
        let file = scan(&[(name, &text)]).files.remove(0);
        prop_assert!(file.class != Class::Safe || !file.reads.is_empty());
    }
}
