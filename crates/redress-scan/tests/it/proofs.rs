//! What clears a step, each beside a near miss that proves nothing.

use redress_scan::Class;

use crate::suite::{expect, expect_of_pages, scan};

fn click(role: &str, name: &str) -> String {
    format!("await page.getByRole('{role}', {{ name: '{name}' }}).click();")
}

#[test]
fn only_a_whole_label_or_a_role_clears_a_click() {
    let in_row = |role, name| click(role, name).replace("page.", "page.getByRole('row').");
    expect_of_pages(&[
        ("reads a view", &click("button", "View details")),
        ("unclear second step", &click("button", "View & snooze")),
        ("reads a menu", &click("button", "Open user menu")),
        ("unclear dispute", &click("button", "Open dispute")),
        ("reads a search", &click("button", "Search orders")),
        ("unclear index", &click("button", "Hide from search")),
        ("reads on leaving", &click("button", "Sign out")),
        ("writes for others", &click("button", "Sign out everywhere")),
        ("unclear device", &in_row("button", "Sign out")),
        ("reads a link", &in_row("link", "Order 1001").replace("Order", "Invoice")),
        ("unclear link", &click("link", "Snooze")),
        ("reads a tab", &click("tab", "Shipping")),
        ("unclear text", "await page.getByText('Shipping').click();"),
        (
            "reads a place",
            "await page.getByText('Shipping').click(); await expect(page).toHaveURL('/shipping');",
        ),
        ("unclear computed", "await page.getByText(process.env.MENU).click();"),
        ("reads a cancel", &(click("button", "Edit") + &click("button", "Cancel"))),
        ("unclear cancel", &click("button", "Cancel")),
        ("unclear branch", "await page.getByText(/view|snooze/i).click();"),
    ]);
}

#[test]
fn a_field_may_save_unless_a_search_or_a_button_owns_it() {
    let status = "await page.getByLabel('Status').selectOption('Paid');";
    expect_of_pages(&[
        ("unclear select", status),
        ("reads a filter", &format!("{status} {}", click("button", "Apply filters"))),
        (
            "unclear beside a link",
            &format!("{status} {} {}", click("link", "Home"), click("button", "Search")),
        ),
        ("reads an order", "await page.getByLabel('Sort by').selectOption('Price');"),
        (
            "reads a dropped form",
            &format!("await page.getByLabel('Name').fill('a'); {}", click("button", "Cancel")),
        ),
        (
            "unclear keys",
            &format!(
                "await page.getByLabel('Name').pressSequentially(process.env.A); {}",
                click("button", "Cancel")
            ),
        ),
        ("unclear shortcut", "await page.keyboard.press('#');"),
        ("reads a key", "await page.keyboard.press('Escape');"),
    ]);
}

#[test]
fn a_library_is_harmless_only_where_it_is_known() {
    expect_of_pages(&[
        ("reads a script", "await page.evaluate('window.scrollTo(0, document.body.scrollHeight)');"),
        ("unclear script", "await page.evaluate('app.getOrCreateCart()');"),
        ("unclear function", "await page.evaluate(() => window.store.clearCart());"),
        ("unclear method", "await page.frobnicate();"),
    ]);
    expect(&[(
        "test_a.py",
        "import httpx, requests, responses, vendor
def test_unclear_index(): vendor.Client().index(1)
@responses.activate
def test_reads_mocked():
    responses.post('http://a/orders'); requests.post('http://a/orders')
def test_unclear_unstarted():
    responses.post('http://a/orders'); requests.post('http://a/orders')
def test_unclear_client(requests_mock):
    requests_mock.post('http://a/orders'); httpx.post('http://a/orders')
",
    )]);
}

#[test]
fn an_action_may_be_asked_for_away_from_the_request() {
    let follow = |name| {
        format!("await page.goto(await page.getByRole('link', {{ name: '{name}' }}).getAttribute('href'));")
    };
    let ask = |action| {
        format!(
            "const url = new URL('http://a/api'); url.searchParams.set('action', '{action}'); await fetch(url);"
        )
    };
    expect_of_pages(&[
        ("unclear link", &follow("Delete")),
        ("reads a link", &follow("Pricing")),
        ("unclear parameter", &ask("delete")),
        ("reads a parameter", &ask("list")),
        (
            "unclear header",
            "await page.setExtraHTTPHeaders({ 'X-HTTP-Method-Override': 'PUT' }); await page.goto('/a');",
        ),
        ("writes by an icon", "await page.locator('a:has(.fa-trash)').click();"),
    ]);
    expect(&[("a_spec.rb", "describe('a') { it('unclear setting') { visit '/'; Setting.open = true } }")]);
}

#[test]
fn what_the_runner_runs_by_itself_counts() {
    expect(&[
        ("barrel/index.js", "export * from './seed'; export const look = () => fetch('/');"),
        ("barrel/seed.js", "await fetch('/a', { method: 'POST' });"),
        ("barrel/a.test.js", "import { look } from './index'; test('writes by a barrel', look);"),
        ("types/seed.ts", "await fetch('/a', { method: 'POST' }); export class Seed {}"),
        ("types/a.test.ts", "import { Seed } from './seed'; test('reads past a type', (): Seed => fetch('/'));"),
        ("kit/a.spec.ts", "import { test } from '@shop/kit'; test('unclear kit', ({ page }) => page.goto('/'));"),
        ("early/seed.js", "import sdk from 'vendor'; export const client = sdk.createClient(); export const ready = sdk.resetAll();"),
        ("early/a.test.js", "import { ready } from './seed'; test('unclear promise', async () => { await ready; await fetch('/'); });"),
        ("jest/jest.config.js", "module.exports = { setupFiles: ['shop-seeder'] };"),
        ("jest/a.test.js", "test('unclear package', () => fetch('/'));"),
        ("mocha/.mocharc.json", "{}"),
        ("mocha/test/hooks.spec.js", "before(() => fetch('/db', { method: 'DELETE' }));\nit('a', () => {});"),
        ("mocha/test/a.spec.js", "it('writes by a root hook', () => fetch('/'));"),
        ("py/conftest.py", "import vendor\nvendor.warm()\n"),
        ("py/test_a.py", "import requests\ndef test_unclear_conftest(): requests.get('/')\n"),
        ("hook/conftest.py", "import requests\ndef pytest_collection_finish(session): requests.put('/a')\n"),
        ("hook/test_a.py", "def test_writes_by_a_hook(): pass\n"),
        (
            "rb/spec/a_spec.rb",
            "RSpec.shared_context('seeded', :seeded) { before { Faraday.post('/a') } }
            RSpec.describe('a') { it('writes by metadata', :seeded) { visit '/' }; it('reads without') { visit '/' } }",
        ),
    ]);
}

#[test]
fn a_comment_answers_for_one_subject_and_clears_no_write() {
    let helper = "export const press = (page, name) =>
      // redress-reads \"Zap\"
      // redress-writes \"Zip\"
      // redress-reads \"Delete\"
      page.getByRole('button', { name }).click();";
    let test = |(name, label)| format!("test('{name}', ({{ page }}) => press(page, '{label}'));\n");
    let tests = [("reads", "Zap"), ("writes as told", "Zip"), ("unclear", "Zup"), ("writes still", "Delete")];
    expect(&[
        ("press.ts", helper),
        ("a.spec.ts", &("import { press } from './press';".to_owned() + &tests.map(test).concat())),
    ]);
}

#[test]
fn a_bare_annotation_vouches_only_where_no_scan_could_have_written_it() {
    let is_vouched_for = |comment: &str, body: &str| {
        let text =
            format!("// {comment}\nimport sdk from 'vendor'; test('a', async ({{ page }}) => {{ {body} }});");
        let file = scan(&[("a.spec.ts", &text)]).files.remove(0);
        assert_eq!(file.class, Class::Ambiguous);
        file.unvouched(&file.tests[0]).is_none()
    };
    let dispute = click("button", "Open dispute");
    assert!(!is_vouched_for("@prod-safe", &dispute));
    assert!(is_vouched_for("@prod-safe: it only shows the form", &dispute));
    assert!(
        is_vouched_for("@prod-safe", "sdk.warm();") && is_vouched_for("@prod-safe", &click("button", "Zap"))
    );
    assert!(!is_vouched_for("@prod-safe (observed)", "sdk.warm();"));
}
