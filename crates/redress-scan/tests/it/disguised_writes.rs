//! Writes that do not look like one, each beside a near miss that only reads.

use redress_scan::Class;

use crate::suite::{expect, expect_of_pages};

#[test]
fn a_library_or_shell_is_never_a_read() {
    expect(&[
        (
            "test_a.py",
            "import subprocess, vendor, boto3
def test_writes_by_name(): vendor.Client().deposit(1)
def test_writes_to_a_bucket(): boto3.client('s3').put_object(Key='a')
def test_reads_a_bucket(): boto3.client('s3').list_objects()
def test_unclear_library(): vendor.frobnicate()
def test_unclear_shell(): subprocess.run(['./tool', 'go'])
",
        ),
        (
            "a_spec.rb",
            "describe('a') do\n it('writes by factory') { Fabricate(:user) }\n it('writes by shell') { `scp a host:b` }\nend",
        ),
    ]);
}

#[test]
fn uploads_have_many_spellings() {
    expect_of_pages(&[
        ("writes by input", "await page.locator('input').setInputFiles('a.png');"),
        ("writes by chooser", "await (await page.waitForEvent('filechooser')).setFiles('a.png');"),
    ]);
    expect(&[
        ("a.cy.js", "it('writes in cypress', () => cy.get('input').selectFile('a.png'));"),
        ("a_spec.rb", "describe('a') { it('writes in ruby') { attach_file 'Photo', 'a.png' } }"),
        (
            "test_a.py",
            "import os\ndef test_writes_keys(selenium):\n    selenium.find_element('id', 'x').send_keys(os.path.abspath('a.png'))\n",
        ),
    ]);
}

#[test]
fn buttons_commit_in_the_products_own_words() {
    let saved = "await expect(page.getByText('Your changes have been saved')).toBeVisible();";
    expect_of_pages(&[
        ("writes by verb", "await page.getByRole('button', { name: 'Claim' }).click();"),
        ("writes by object", "await page.getByRole('button', { name: 'Close Account' }).click();"),
        ("reads by closing", "await page.getByRole('button', { name: 'Close dialog' }).click();"),
        (
            "writes by notice",
            &format!(
                "await page.getByLabel('Name').fill('a'); await page.getByRole('button', {{ name: 'Zap' }}).click(); {saved}"
            ),
        ),
        ("unclear button", "await page.getByRole('button', { name: 'Zap' }).click();"),
        (
            "writes by enter",
            "const it = page.getByPlaceholder('New note'); await it.fill('a'); await it.press('Enter');",
        ),
        ("writes by toggle", &format!("await page.getByLabel('Newsletter').check(); {saved}")),
        ("unclear toggle", "await page.getByRole('switch', { name: 'Newsletter' }).click();"),
        ("unclear drag", "await page.getByText('a').dragTo(page.getByText('b'));"),
    ]);
}

#[test]
fn a_get_can_write() {
    expect_of_pages(&[
        ("writes by path", "await page.goto(`/items/${7}/delete`);"),
        ("unclear draft", "await page.goto('/submit?into=7');"),
        (
            "unclear mail",
            "const confirmationLink = await page.locator('a').getAttribute('href'); await page.goto(confirmationLink);",
        ),
        ("reads", "await page.goto('/help/how-to-delete-an-item');"),
    ]);
}

#[test]
fn one_branch_is_enough() {
    expect(&[(
        "test_a.py",
        "import os, requests
def project():
    if os.getenv('PRESET'):
        return requests.get('/projects/1')
    return requests.post('/projects')
def call(method):
    if method == 'GET':
        return requests.get('/a')
    return requests.post('/a')
def test_writes_unless_preset(): project()
def test_writes_by_argument(): call('POST')
def test_reads_by_argument(): call('GET')
",
    )]);
}

#[test]
fn callbacks_are_followed() {
    expect_of_pages(&[
        ("writes in a step", "await test.step('a', () => page.request.post('/notes'));"),
        ("writes in a retry", "await expect(async () => { await page.request.post('/notes'); }).toPass();"),
        ("writes in a promise", "await page.title().then(() => page.request.post('/notes'));"),
        ("writes in the page", "await page.evaluate(() => fetch('/notes', { method: 'POST' }));"),
    ]);
    expect(&[
        (
            "a.test.js",
            "for (const method of ['GET', 'DELETE']) test(method === 'GET' ? 'reads' : 'writes in a loop', () => fetch('/a', { method }));",
        ),
        ("a_spec.rb", "describe('a') { it('writes within') { within('form') { click_button 'Save' } } }"),
    ]);
}

#[test]
fn a_set_up_is_reported_apart() {
    let scan = expect(&[
        (
            "playwright.config.ts",
            "import { defineConfig } from '@playwright/test';
            export default defineConfig({ globalSetup: require.resolve('./global'), projects: [
              { name: 'seed', testMatch: /seed\\.ts/ }, { name: 'ui', dependencies: ['seed'] }] });",
        ),
        ("global.ts", "export default async function () { await fetch('/health'); }"),
        (
            "seed.ts",
            "import { test as setup } from '@playwright/test'; setup('seed', ({ request }) => request.post('/notes'));",
        ),
        (
            "a.spec.ts",
            "import { test } from '@playwright/test'; test('reads', ({ page }) => page.goto('/'));",
        ),
    ]);
    let set_ups: Vec<_> = scan.set_ups.iter().map(|it| (it.path.as_str(), it.class)).collect();
    assert_eq!(set_ups, [("global.ts", Class::Safe), ("seed.ts", Class::Unsafe)]);
}

#[test]
fn a_route_is_not_always_a_mock() {
    expect_of_pages(&[(
        "writes",
        "await page.route('**/*', (route) => route.continue()); await page.getByText('Save').click();",
    )]);
    expect(&[(
        "a.cy.js",
        "it('writes', () => { cy.intercept('POST', '/api/files').as('up'); cy.get('.menu').click(); cy.wait('@up'); });
        it('reads', () => { cy.intercept('GET', '/api/files').as('list'); cy.get('.menu').click(); cy.wait('@list'); });",
    )]);
}
