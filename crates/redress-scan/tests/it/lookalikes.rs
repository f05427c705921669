//! What looks like a write and is none, each beside a near miss that is one.

use redress_core::endpoint::Endpoint;
use redress_scan::{Declared, Names};

use crate::suite::{expect, expect_of_pages, expect_with};

const CREDENTIALS: &str =
    "await page.getByLabel('Email').fill('a'); await page.getByLabel('Password').fill('b');";
const SUBMIT: &str = "await page.locator('button[type=submit]').click();";

#[test]
fn signing_in_is_no_write_and_signing_up_is() {
    expect_of_pages(&[
        (
            "reads by request",
            "await page.request.post(process.env.API + '/auth/' + 'login'); await page.request.post('/auth/validate');",
        ),
        (
            "reads by form",
            &format!(
                "await page.goto('/login'); {CREDENTIALS} {SUBMIT} await page.getByRole('button', {{ name: 'Trust this browser' }}).click();"
            ),
        ),
        ("unclear form", &format!("{CREDENTIALS} {SUBMIT}")),
        ("writes by request", "await page.request.post('/auth/register');"),
        ("writes a key", "await page.request.post('/users/7/tokens');"),
        ("writes by page", &format!("await page.goto('/signup'); {CREDENTIALS} {SUBMIT}")),
        (
            "writes a password",
            &format!("{CREDENTIALS} await page.getByLabel('Confirm password').fill('b'); {SUBMIT}"),
        ),
        (
            "writes in a helper",
            "const login = async () => { await page.request.post('/users'); await page.request.post('/login'); }; await login();",
        ),
    ]);
}

#[test]
fn look_ups_may_be_posted() {
    let graphql =
        |document: &str| format!("await page.request.post('/graphql', {{ data: {{ query: {document} }} }});");
    expect_of_pages(&[
        ("reads a search", "await page.request.post('/branches/search', { form: { zip: '1' } });"),
        ("unclear branch", "await page.request.post('/find-branch', { form: { zip: '1' } });"),
        ("writes a search", "await page.request.post('/search/save');"),
        ("reads a query", &graphql("`query { notes { id } }`")),
        ("reads a token", &graphql("'mutation { login(name: \"a\") { token } }'")),
        ("writes a mutation", &graphql("'mutation Add { addNote { id } }'")),
        ("unclear document", &graphql("process.env.QUERY")),
    ]);
}

#[test]
fn searches_read_and_continue_decides_nothing() {
    let search = "await page.getByPlaceholder('Search').fill('tax');";
    let go_on = "await page.getByLabel('Year').fill('1'); await page.getByRole('button', { name: 'Continue' }).click();";
    expect_of_pages(&[
        ("reads by button", &format!("{search} {SUBMIT}")),
        ("reads by enter", &format!("{search} await page.keyboard.press('Enter');")),
        (
            "writes a search",
            &format!("{search} await page.getByRole('button', {{ name: 'Save search' }}).click();"),
        ),
        ("unclear wizard", go_on),
        (
            "writes by wizard",
            &format!("{go_on} await expect(page.getByText('Application submitted')).toBeVisible();"),
        ),
    ]);
}

#[test]
fn a_form_may_be_opened_and_left() {
    expect_of_pages(&[
        ("reads a page", "await page.goto('/people/create');"),
        ("unclear without a form", "await page.getByRole('button', { name: 'New item' }).click();"),
        (
            "reads a dialog",
            "await page.getByRole('button', { name: 'New item' }).click(); await expect(page.getByRole('dialog')).toBeVisible();",
        ),
        ("reads a link", "await page.getByRole('link', { name: 'Submit data' }).click();"),
        ("reads a button", "await expect(page.getByRole('button', { name: 'Delete' })).toBeVisible();"),
        ("writes by a link", "await page.getByRole('link', { name: 'Delete' }).click();"),
    ]);
}

#[test]
fn a_mock_counts_if_it_comes_first_and_covers_the_request() {
    let send = "await page.goto('/tickets/new'); await page.getByLabel('Title').fill('a'); await page.getByText('Submit').click();";
    let mock =
        |pattern: &str| format!("await page.route({pattern}, (route) => route.fulfill({{ json: {{}} }}));");
    expect_of_pages(&[
        ("unclear in part", &format!("{} {send}", mock("/tickets/"))),
        ("reads aborted", &format!("await page.route('**/*', (route) => route.abort()); {send}")),
        ("reads recorded", &format!("await page.routeFromHAR('a.har'); {send}")),
        ("writes recording", &format!("await page.routeFromHAR('a.har', {{ update: true }}); {send}")),
        ("writes too late", &format!("{send} {}", mock("/tickets/"))),
        ("writes elsewhere", &format!("{} {send}", mock("'**/avatar'"))),
        ("writes unrouted", &format!("{} await page.unrouteAll(); {send}", mock("/tickets/"))),
        ("writes past the page", &format!("{} await page.request.post('/tickets');", mock("'**/*'"))),
    ]);
    expect(&[(
        "a.test.js",
        "const nock = require('nock'); const axios = require('axios');
        test('reads', () => { nock('http://a').post('/notes').reply(201); return axios.post('http://a/notes'); });
        test('writes', () => { nock('http://a').post('/notes').reply(201); return axios.post('http://a/users'); });",
    )]);
}

#[test]
fn local_state_is_no_write() {
    expect_of_pages(&[
        (
            "reads cookies",
            "await page.goto('/cookies'); await page.getByRole('button', { name: 'Save changes' }).click();",
        ),
        ("reads a theme", "await page.getByRole('button', { name: 'Dark theme' }).click();"),
        (
            "reads storage",
            "await page.evaluate(() => localStorage.setItem('a', 'b')); await page.context().storageState({ path: 'a' });",
        ),
    ]);
    expect(&[(
        "a_spec.rb",
        "describe('a') { it('reads') { visit '/'; File.write('a', 'b'); FileUtils.rm_rf('downloads') } }",
    )]);
}

#[test]
fn names_and_prose_decide_nothing() {
    expect(&[
        (
            "helpers.js",
            "export const createHeaders = () => fetch('/login', { method: 'POST' });\nexport const justLook = () => fetch('/a', { method: 'PUT' });",
        ),
        (
            "readonly.test.js",
            "import { createHeaders, justLook } from './helpers';
            // await fetch('/notes', { method: 'POST' })
            test('reads and then deletes a note', () => createHeaders()); test('writes', () => justLook());",
        ),
    ]);
}

#[test]
fn the_suites_own_tags_are_no_proof() {
    let scan = expect(&[(
        "test_a.py",
        "import pytest, requests
@pytest.mark.dont_run_on_prod
def test_reads(): requests.get('/')
@pytest.mark.skipif(False, reason='production only')
def test_writes(): requests.post('/notes')
",
    )]);
    assert!(scan.files[0].awaits_annotation());
}

#[test]
fn a_team_declares_its_own_helpers_urls_and_buttons() {
    let names = |helper: &str, url: &str, button: &str| Names {
        helpers: vec![helper.to_owned()],
        urls: vec![Endpoint::parse(url).unwrap()],
        buttons: vec![button.to_owned()],
        mutations: Vec::new(),
    };
    let declared = Declared {
        reads: names("sdk.warm", "POST /quotes", "Zap"),
        writes: names("peek", "/visit/*", "Show"),
    };
    let text = "import sdk from 'vendor'; const peek = () => {};
        it('reads by helper', () => sdk.warm()); it('reads by url', () => cy.request('POST', '/quotes'));
        it('reads by button', () => cy.contains('button', 'Zap').click()); it('unclear button', () => cy.contains('button', 'Zap all').click());
        it('writes by helper', () => peek()); it('writes by url', () => cy.visit('/visit/7')); it('writes by button', () => cy.contains('Show').click());";
    expect_with(&[("a.cy.js", text)], &declared);
}
