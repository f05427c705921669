//! What counts as an annotation or a waiver.

use redress_scan::Annotation::{self, Safe, Unsafe};

use crate::suite::scan;

fn of_file(head: &str) -> Option<Annotation> {
    scan(&[("a.test.js", &format!("{head}\ntest('a', () => fetch('/'));"))]).files[0].annotation
}

#[test]
fn a_comment_in_the_first_twenty_lines_annotates_the_file() {
    for head in [
        "// @prod-safe",
        "/* @prodSafe */",
        "/**\n * @smoke @PROD_SAFE: only reads\n */",
        &format!("{}// @prod-safe", "\n".repeat(19)),
    ] {
        assert_eq!(of_file(head), Some(Safe), "{head}");
    }
    for head in ["// @not-prod-safe", "// @notProdSafe", "// @prod-safe\n// @not_prod_safe"] {
        assert_eq!(of_file(head), Some(Unsafe), "{head}");
    }
    for head in [
        "// not yet @prod-safe",
        "// @prod-safe-later",
        "const a = '// @prod-safe';",
        &format!("{}// @prod-safe", "\n".repeat(20)),
    ] {
        assert_eq!(of_file(head), None, "{head}");
    }
}

#[test]
fn tags_and_markers_annotate_tests() {
    let scan = scan(&[
        (
            "a.spec.js",
            "test.describe('a', { tag: '@prod-safe' }, () => { test('b', () => {}); test('c', { tag: ['@not-prod-safe'] }, () => {}); });
            test('d @prod-safe', () => {}); test('not yet @prod-safe', () => {});",
        ),
        ("b_spec.rb", "describe('a', :prod_safe) { it('b') {}; it('c', not_prod_safe: true) {} }"),
        ("test_c.py", "import pytest\npytestmark = pytest.mark.prod_safe\ndef test_a(): pass\n@pytest.mark.not_prod_safe\ndef test_b(): pass\n"),
    ]);
    let found: Vec<_> = scan.files.iter().flat_map(|file| &file.tests).map(|test| test.annotation).collect();
    let [safe, unsafe_] = [Some(Safe), Some(Unsafe)];
    assert_eq!(found, [safe, unsafe_, safe, None, safe, unsafe_, safe, unsafe_]);
}

#[test]
fn a_waiver_needs_a_reason_and_holds_for_one_call() {
    let scan = scan(&[(
        "a.test.js",
        "const ping = () => fetch('/ping', { method: 'POST' });
        // redress-allow-write: not on a whole test
        test('a', async () => {
          await fetch('/a', { method: 'POST' }); // redress-allow-write: same line
          await fetch('/b', { method: 'POST' });
          // redress-allow-write: line above
          await ping();
          await fetch('/c', { method: 'POST' }); // redress-allow-write:
          // redress-allow-write: not on a block
          await test.step('s', async () => {
            await fetch('/d', { method: 'POST', body: 'redress-allow-write: in a string' });
          });
        });",
    )]);
    let waivers: Vec<_> = scan.files[0].tests[0].hits.iter().map(|hit| hit.waiver.as_deref()).collect();
    assert_eq!(waivers, [Some("same line"), None, Some("line above"), None, None]);
}
