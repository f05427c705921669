//! The edits that repair makes, and the check that none weakens a test.

use redress_core::locator;
use redress_core::outcome::{Failure, Location};
use redress_core::patch::Patch;
use redress_scan::Tree;
use redress_scan::edits::{self, Draft};

pub fn with_draft<T>(files: &[(&str, &str)], work: impl FnOnce(&Draft<'_>) -> T) -> T {
    let folder = tempfile::tempdir().expect("a folder");
    for (path, text) in files {
        let path = folder.path().join(path);
        std::fs::create_dir_all(path.parent().expect("its folder")).expect("the folder");
        std::fs::write(path, text).expect("the file");
    }
    let tree = Tree::walk(&folder.path().canonicalize().expect("its real path"));
    let mut draft = Draft::new(&tree);
    // The runner has loaded the first file.
    draft.prove_test_code(&files.iter().take(1).map(|(path, _)| (*path).to_owned()).collect());
    work(&draft)
}

fn at(path: &str, line: usize) -> Location {
    Location { path: path.to_owned(), line }
}

fn added(patch: &Patch) -> String {
    patch.0.iter().map(|splice| format!("{} {}", splice.at, splice.new.trim())).collect::<Vec<_>>().join("\n")
}

/// The test, in `tests/a.spec.ts`, uses the locator on its line 2.
fn respelt(files: &[(&str, &str)], dead: &str, options: &[&str]) -> String {
    let options: Vec<_> = options.iter().map(|option| locator::parse(option)).collect();
    let found = with_draft(files, |draft| {
        edits::respell(draft, &locator::parse(dead)[0], &options, &[vec![at("tests/a.spec.ts", 2)]])
    });
    found.first().map(|it| added(&it.patch)).unwrap_or_default()
}

const BY_ROLE: &str = r#"internal:role=button[name="Pay"i]"#;

#[test]
fn a_locator_is_edited_where_the_failing_line_gets_it() {
    let page = "export class Cart {\n  login = this.page.locator('.submit');\n  pay = this.page.locator(\".submit\");\n}";
    let files = [
        (
            "tests/a.spec.ts",
            "import { Cart } from '../pages/cart';\ntest('a', ({ page }) => new Cart(page).pay.click());",
        ),
        ("pages/cart.ts", page),
    ];
    assert_eq!(
        respelt(&files, ".submit", &[BY_ROLE]),
        "pages/cart.ts:3 pay = this.page.getByRole(\"button\", { name: \"Pay\" });"
    );
}

#[test]
fn a_constant_a_template_and_a_page_repository_keep_their_form() {
    let constant = [
        ("tests/a.spec.ts", "import { S } from './s';\nawait page.click(S.pay);"),
        ("tests/s.ts", "export const S = {\n  pay: '.submit',\n};"),
    ];
    assert_eq!(respelt(&constant, ".submit", &[BY_ROLE, ".pay"]), "tests/s.ts:2 pay: '.pay',");
    let template = [(
        "tests/a.spec.ts",
        "const row = (id) => page.getByTestId(`row-${id}`);\nawait row('tea').click();",
    )];
    let test_id = |id| format!("internal:testid=[data-testid=\"{id}\"s]");
    assert_eq!(
        respelt(&template, &test_id("row-tea"), &[&test_id("line-tea")]),
        "tests/a.spec.ts:1 const row = (id) => page.getByTestId(`line-${id}`);"
    );
    let repository = "{ \"pages\": [{ \"elements\": [\n{ \"selector\": { \"css\": \".submit\" }, \"elementName\": \"login\" },\n{ \"selector\": { \"css\": \".submit\" }, \"elementName\": \"pay\" }\n]}]}";
    let files = [
        ("tests/a.spec.ts", "load('data/page-repository.json');\nawait steps.click('Cart', 'pay');"),
        ("data/page-repository.json", repository),
    ];
    assert_eq!(
        respelt(&files, ".submit", &[BY_ROLE, ".pay"]),
        "data/page-repository.json:3 { \"selector\": { \"css\": \".pay\" }, \"elementName\": \"pay\" }"
    );
}

#[test]
fn application_code_and_expected_values_are_not_definitions() {
    let files = [
        (
            "tests/a.spec.ts",
            "import { PAY } from '../src/labels';\nawait expect(page.getByRole('button', { name: PAY })).toHaveText('Pay');",
        ),
        ("src/labels.ts", "export const PAY = 'Pay';"),
    ];
    assert_eq!(respelt(&files, BY_ROLE, &[r#"internal:role=button[name="Buy"i]"#]), "");
}

#[test]
fn only_a_promise_that_nothing_waits_for_is_awaited() {
    let test = "test('a', ({ page }) => {\n  const answer = page.waitForResponse('/a');\n  expect(page.title().length).toBe(1);\n  return answer;\n});";
    let found = with_draft(&[("tests/a.spec.ts", test)], |draft| {
        edits::add_awaits(draft, &at("tests/a.spec.ts", 1), true)
    });
    assert_eq!(
        added(&found[0].patch),
        "tests/a.spec.ts:1 test('a', async ({ page }) => {\ntests/a.spec.ts:3 expect((await page.title()).length).toBe(1);"
    );
}

#[test]
fn a_sleep_goes_only_before_a_check_that_waits_for_something() {
    let waited = |check: &str| {
        let test = format!(
            "\u{feff}test('a', async () => {{\r\n  await page.waitForTimeout(9);\r\n  {check};\r\n}});\r\n"
        );
        with_draft(&[("tests/a.spec.ts", &test)], |draft| {
            let patch = edits::wait_for_condition(draft, &at("tests/a.spec.ts", 3)).remove(0).edit.patch;
            assert_eq!(edits::weakening(draft, &patch), None);
            draft.with(&patch).expect("it applies").edited["tests/a.spec.ts"].clone()
        })
    };
    assert_eq!(
        waited("expect(await rows.count()).toBe(2)"),
        "\u{feff}test('a', async () => {\r\n  await expect(rows).toHaveCount(2);\r\n});\r\n"
    );
    assert!(waited("expect(await rows.count()).toBe(0)").contains("waitForTimeout"));
    assert!(
        waited("expect(await rows.count()).toBeGreaterThan(1)")
            .contains("await expect.poll(() => rows.count()).toBeGreaterThan(1)")
    );
}

#[test]
fn every_way_to_weaken_a_test_is_caught() {
    let test = "test('a', async () => {\n  await a.click();\n  await expect(a).toHaveText('x');\n});\n";
    let weakening = |old: &str, new: &str| {
        with_draft(&[("a.spec.ts", test)], |draft| {
            edits::weakening(draft, &Patch::between("a.spec.ts", test, &test.replace(old, new)))
        })
    };
    for (old, new) in [
        ("  await expect(a).toHaveText('x');\n", ""),
        ("toHaveText", "toContainText"),
        ("'x'", "/x/"),
        (").toHave", ").not.toHave"),
        ("await expect", "if (b) await expect"),
        ("await expect(a)", "await expect.soft(a)"),
        ("'x')", "'x').catch(() => {})"),
        ("click()", "click({ force: true })"),
        ("test(", "test.fixme("),
        ("await a.click();", "return;"),
        ("await a.click();", "test.describe.configure({ retries: 2 });"),
        ("});", ""),
    ] {
        assert!(weakening(old, new).is_some(), "{new}");
    }
    assert_eq!(weakening("expect(a)", "expect(page.getByText('skip'))"), None);
    let loosens = |old: &str, new: &str| {
        let [old, new] = [old, new].map(|matcher| format!("test('a', () => expect(a).{matcher});"));
        with_draft(&[("a.spec.ts", &old)], |it| {
            edits::weakening(it, &Patch::between("a.spec.ts", &old, &new)).is_some()
        })
    };
    assert!(loosens("toBe(true)", "toBeTruthy()") && loosens("toBe(b)", "toEqual(b)"));
    assert!(!loosens("toBeTruthy()", "toBe(true)"));
}

#[test]
fn the_flaky_tag_comes_off_as_it_went_on() {
    for (path, text, tagged) in [
        ("a.spec.ts", "test('a', async ({ page }) => {});", "test('a', { tag: '@flaky' }, async"),
        ("a.spec.ts", "test('a', { tag: ['@slow'] }, async ({ page }) => {});", "['@flaky', '@slow']"),
        ("a.test.js", "it(\"a\", () => {});", "it(\"a @flaky\""),
        ("a.test.js", "it('a', () => expect(1).toMatchSnapshot());", "// @flaky\nit('a'"),
        (
            "test_a.py",
            "import pytest\nclass TestA:\n    @other\n    def test_a(self): pass",
            "    @pytest.mark.flaky(reruns=0)\n    @other",
        ),
    ] {
        with_draft(&[(path, text)], |draft| {
            let set = |draft: &Draft<'_>, is_flaky| {
                edits::set_flaky_tag(draft, path, draft.text(path)?.lines().count(), is_flaky)
            };
            let on = draft.with(&set(draft, true).expect("a tag")).expect("it applies");
            assert!(on.edited[path].contains(tagged), "{}", on.edited[path]);
            assert_eq!(set(&on, true), None);
            assert_eq!(
                on.with(&set(&on, false).expect("an untagging")).expect("it applies").edited[path],
                text
            );
        });
    }
}

#[test]
fn a_moved_fixture_is_followed_only_to_its_one_namesake() {
    let failure = Failure {
        message: "ENOENT: no such file or directory, open 'tests/data/a.csv'".to_owned(),
        ..Failure::default()
    };
    let test = ("tests/a.test.js", "read(join(__dirname, 'data/a.csv'));");
    let followed = |files: &[(&str, &str)]| {
        with_draft(files, |draft| edits::follow_move(draft, test.0, &failure, &Default::default()))
    };
    assert_eq!(
        added(&followed(&[test, ("fixtures/a.csv", "")]).expect("a remedy").patch),
        "tests/a.test.js:1 read(join(__dirname, '../fixtures/a.csv'));"
    );
    assert!(followed(&[test, ("fixtures/a.csv", ""), ("old/a.csv", "")]).is_none());
}
