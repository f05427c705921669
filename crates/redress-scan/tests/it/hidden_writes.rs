//! The places in which a suite hides a write, each beside a near miss that only reads.

use crate::suite::{expect, expect_of_pages};

#[test]
fn any_receiver_can_be_a_client() {
    expect_of_pages(&[
        ("writes by a context", "const c = await request.newContext(); await c.post('/notes');"),
        ("writes by a verb", "const verb = 'PUT'; await fetch('/notes/1', { method: verb });"),
        ("unclear verb", "await fetch('/notes/1', { method: process.env.VERB });"),
        (
            "reads collections",
            "const api = new Map(); api.delete('a'); new URL('http://a').searchParams.delete('q');",
        ),
    ]);
    expect(&[
        (
            "a.cy.js",
            "it('writes', () => { cy.request('POST', '/notes'); }); it('reads', () => { cy.request('/notes'); });",
        ),
        (
            "test_a.py",
            "import requests\ns = requests.Session()\ndef test_writes_put():\n    s.put('/notes/1')\ndef test_reads_get():\n    s.headers.update(a=1)\n    s.get('/notes')\n",
        ),
    ]);
}

#[test]
fn hooks_seed_and_restore() {
    expect(&[(
        "a.test.js",
        "const makeNote = () => fetch('/notes', { method: 'POST' });
        describe('seeded', () => { beforeEach(() => makeNote()); it('writes before', () => fetch('/notes')); });
        describe('restored', () => { it('writes after', () => fetch('/name')); afterEach(() => fetch('/name', { method: 'PUT' })); });
        it('reads outside', () => fetch('/notes'));",
    )]);
}

#[test]
fn imports_go_through_aliases_barrels_and_workspaces() {
    let scan = expect(&[
        (
            "tsconfig.base.json",
            r#"{ "compilerOptions": { "baseUrl": ".", "paths": { "@factory/*": ["lib/*"] } } } // shared"#,
        ),
        ("e2e/tsconfig.json", r#"{ "extends": "../tsconfig.base.json" }"#),
        ("lib/index.ts", "export * from './note.js'; export { list as all } from './note';"),
        (
            "lib/note.ts",
            "export const list = () => fetch('/notes');\nexport function make() { return fetch('/notes', { method: 'POST' }); }",
        ),
        ("packages/seed/package.json", r#"{ "name": "@shop/seed", "main": "dist/index.js" }"#),
        ("packages/seed/src/index.ts", "export default () => fetch('/all', { method: 'DELETE' });"),
        (
            "e2e/a.spec.ts",
            "import { make, all } from '@factory/index'; import fresh from '@shop/seed';
            test('writes by alias', () => make());
            test('writes by workspace', () => fresh());
            test('reads', () => all());",
        ),
    ]);
    let chain: Vec<String> = scan.files[0].tests[0].hits[0].chain.iter().map(ToString::to_string).collect();
    assert_eq!(chain, ["e2e/a.spec.ts:2", "lib/note.ts:2"]);
}

const MEMBER: (&str, &str) = (
    "member.ts",
    "import { test as base } from '@playwright/test';
    export const test = base.extend({ member: async ({ request }, use) => { await use(await request.post('/users')); } });",
);

#[test]
fn naming_a_fixture_runs_it() {
    expect(&[
        MEMBER,
        (
            "a.spec.ts",
            "import { test } from './member';
            test('writes', ({ page, member }) => { void member; }); test('reads', ({ page }) => page.goto('/'));",
        ),
    ]);
}

#[test]
fn fixtures_depend_on_fixtures() {
    expect(&[
        MEMBER,
        ("team.ts", "import { test } from './member'; export const teamTest = test.extend({ teamId: ({ member }, use) => use(7) });"),
        (
            "cli.ts",
            "import { teamTest } from './team'; import { mergeTests, test } from '@playwright/test';
            const tidy = test.extend({ tidy: async ({ request }, use) => { await use(); await request.delete('/drafts'); } });
            export const cliTest = mergeTests(tidy, teamTest).extend({ cli: ({ teamId }, use) => use({}) });",
        ),
        (
            "a.spec.ts",
            "import { cliTest as check } from './cli';
            check('writes by a chain', ({ cli }) => {}); check('writes after use', ({ tidy }) => {}); check('reads', ({ page }) => page.goto('/'));",
        ),
    ]);
}

#[test]
fn fixtures_that_nobody_names() {
    expect(&[
        (
            "pw/a.spec.ts",
            "import { test } from '@playwright/test';
            const auto = test.extend({ wipe: [async ({ request }, use) => { await request.delete('/db'); await use(); }, { auto: true }] });
            const own = test.extend({ page: async ({ page }, use) => { await page.request.post('/visits'); await use(page); } });
            auto('writes automatically', () => {}); own('writes by its page', ({ page }) => {}); own('reads', ({ request }) => request.get('/'));",
        ),
        ("py/conftest.py", "import pytest, requests\n@pytest.fixture(autouse=True)\ndef wipe():\n    requests.delete('/db')\n"),
        ("py/test_a.py", "def test_writes_in_python():\n    pass\n"),
        ("cy/cypress/support/e2e.js", "beforeEach(() => cy.request('DELETE', '/db'));"),
        ("cy/cypress/e2e/a.cy.js", "it('writes in cypress', () => cy.visit('/'));"),
        ("rb/spec/spec_helper.rb", "RSpec.configure { |config| config.before { DatabaseCleaner.clean } }"),
        ("rb/spec/a_spec.rb", "require 'spec_helper'\nRSpec.describe('a') { it('writes in ruby') { visit '/' } }"),
    ]);
}

#[test]
fn pytest_injects_by_name() {
    expect(&[
        (
            "conftest.py",
            "import pytest, httpx
@pytest.fixture
def project():
    return httpx.post('/projects')
@pytest.fixture(name='make')
def factory():
    return lambda: httpx.post('/projects')
",
        ),
        (
            "tests/test_a.py",
            "import pytest, httpx
def test_writes_by_name(project): pass
@pytest.mark.usefixtures('project')
def test_writes_by_mark(): pass
def test_writes_on_request(request): request.getfixturevalue('project')
def test_writes_by_factory(make): make()
def test_reads_beside_factory(make): httpx.get('/')
def test_unclear_plugin(seeded_database): httpx.get('/')
class TestOwn:
    @pytest.fixture
    def project(self): return httpx.get('/projects/1')
    def test_reads_its_own(self, project): pass
",
        ),
    ]);
}

#[test]
fn page_objects_are_judged_by_the_method_called() {
    expect(&[
        (
            "pages.ts",
            "class Base { constructor(protected page) {} async press(name) { await this.page.getByRole('button', { name }).click(); } }
            class Row extends Base { revoke() { return this.press('Revoke'); } }
            export class Keys extends Base {
              first = new Row(this.page);
              filter() { return this.press('Filter'); }
              async next() { return new Row(this.page); }
            }",
        ),
        (
            "a.spec.ts",
            "import { test } from '@playwright/test'; import { Keys } from './pages';
            let keys; test.beforeEach(({ page }) => { keys = new Keys(page); });
            test('reads', () => keys.filter()); test('writes nested', () => keys.first.revoke());
            test('writes on the next page', async () => (await keys.next()).revoke());",
        ),
    ]);
}

#[test]
fn the_label_is_far_from_the_click() {
    expect(&[
        (
            "pages.py",
            "from selenium.webdriver.common.by import By
class Form:
    go = (By.ID, 'save')
    more = (By.ID, 'show-more')
    DELETE_BUTTON = (By.ID, 'x7')
    def __init__(self, driver): self.driver = driver
    def press(self, where): self.driver.find_element(*where).click()
",
        ),
        (
            "test_a.py",
            "from pages import Form
def test_writes_by_selector(selenium): Form(selenium).press(Form.go)
def test_writes_by_name(selenium): Form(selenium).press(Form.DELETE_BUTTON)
def test_reads(selenium): Form(selenium).press(Form.more)
",
        ),
    ]);
    expect_of_pages(&[
        (
            "writes by text",
            "const safeClick = (it) => it.click(); const b = page.getByText('Delete'); await safeClick(b);",
        ),
        ("unclear selector", "await page.locator('#x7').click();"),
    ]);
}

#[test]
fn cypress_commands_and_tasks_are_found_by_name() {
    expect(&[
        (
            "cypress.config.js",
            "const { Pool } = require('pg');
            module.exports = { e2e: { setupNodeEvents(on) {
              on('task', { log: (text) => console.log(text), fresh: () => new Pool().query('TRUNCATE notes') });
            } } };",
        ),
        ("cypress/support/e2e.js", "import './commands';"),
        ("cypress/support/commands.js", "function note() { cy.request({ method: 'POST', url: '/notes' }); } Cypress.Commands.add('note', note);"),
        (
            "cypress/e2e/a.cy.js",
            "it('writes by command', () => cy.note()); it('writes by task', () => cy.task('fresh'));
            it('reads', () => cy.visit('/').task('log', 'a')); it('unclear', () => cy.visit('/').warmUp());",
        ),
    ]);
}

#[test]
fn tests_are_inherited_or_shared() {
    expect(&[
        (
            "generic.py",
            "import requests\nclass SignUpMixin:\n    def test_writes_inherited(self): requests.post('/users')\n",
        ),
        ("test_join.py", "from generic import SignUpMixin\nclass TestJoin(SignUpMixin): pass\n"),
        (
            "spec/support/shared.rb",
            "RSpec.shared_examples('an upload') { |name| it('writes shared') { attach_file name, 'a.png' } }",
        ),
        ("spec/a_spec.rb", "RSpec.describe('avatars') { it_behaves_like 'an upload', 'Avatar' }"),
    ]);
}

#[test]
fn ruby_helpers_are_never_imported() {
    expect(&[
        (".rspec", "--require spec_helper"),
        (
            "spec/spec_helper.rb",
            "Dir['./spec/helpers/**/*.rb'].each { |file| require file }\nRSpec.configure { |config| config.include Items }",
        ),
        ("spec/helpers/items.rb", "module Items\n  def make_item\n    Faraday.post('/items')\n  end\nend"),
        (
            "spec/a_spec.rb",
            "RSpec.describe 'items' do
              let(:id) { make_item }
              it('writes on first use') { visit \"/items/#{id}\" }
              it('reads') { visit '/items' }
              it('unclear') { warm_up }
            end",
        ),
    ]);
}
