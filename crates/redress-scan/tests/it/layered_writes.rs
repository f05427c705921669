//! A known write behind random layers is never safe, and the same layers over a read leave it safe.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;
use redress_scan::Class;

use crate::suite::scan;

/// In which `BODY` stands for the code within, and `N` for the layer's number.
type Layer = &'static str;

struct Dialect {
    writes: &'static [&'static str],
    read: &'static str,
    /// Reads that look like writes, and mocks that catch something else. They come first.
    decoys: &'static [&'static str],
    /// Each defines `layerN(page)` in a module of its own.
    helpers: &'static [Layer],
    /// The files by which the runner comes to call `layer0`.
    entries: &'static [&'static [(&'static str, &'static str)]],
    module: fn(usize, &str) -> (String, String),
    call: &'static str,
}

const PLAYWRIGHT: Dialect = Dialect {
    writes: &[
        "await page.request.post('/orders');",
        "await page.request.post('/search/alerts', { data: { query: '{ a }' } });",
        "await page.request.post('/users/7/login-methods');",
        "await page.request.get('/items/3', { params: { _method: 'DELETE' } });",
        "await page.goto('/items/3/delete');",
        "await page.evaluate(() => fetch('/orders', { method: 'PUT' }));",
        "await page.evaluate('app.clearCart()');",
        "await page.getByRole('button', { name: 'View & archive' }).click();",
        "await page.getByRole('button', { name: 'Open ticket' }).click();",
        "await page.getByRole('row').getByText('Cancel').click();",
        "await page.getByText('One more').click();",
        "await page.getByText(process.env.ACTION).click();",
        "await page.getByRole('option', { name: 'Shipped' }).click();",
        "await page.getByLabel('Quantity').fill('3');",
        "await page.getByLabel('Status').selectOption('Paid');",
        "await page.getByRole('switch', { name: 'Safe search' }).click();",
        "await page.keyboard.press('e');",
    ],
    read: "await page.getByRole('link', { name: 'Orders' }).click();",
    decoys: &[
        "await page.route('/', (route) => route.fulfill({ body: '' }));",
        "await page.route('**/api/**', (route) => route.fulfill({ json: {} }));",
        "await page.route('**/*', (route) => route.request().method() === 'GET' ? route.abort() : route.continue());",
        "await (await page.context().newPage()).route('**/*', (route) => route.abort());",
        "await page.request.post('/login', { data: { user: 'a', password: 'b' } });",
        "await page.request.post('/graphql', { data: { query: 'query { orders { id } }' } });",
        "await page.getByRole('searchbox').fill('a'); await page.keyboard.press('Enter');",
        "await page.getByRole('button', { name: 'Show more' }).click();",
    ],
    helpers: &[
        "export async function layerN(page) { BODY }",
        "class Base { async go(page) { BODY } } class Part extends Base {} export const layerN = (page) => new Part().go(page);",
        "class Part { constructor(private page) {} get done() { const { page } = this; return (async () => { BODY })(); } }
        export const layerN = (page) => new Part(page).done;",
        "const all = { async go(page) { BODY } }; export const layerN = (page) => Promise.all(Object.values(all).map((it) => it(page)));",
        "export async function layerN(page) { if (process.env.A) return; try { await page.title(); } finally { BODY } }",
        "export async function layerN(page) { await using it = { async [Symbol.asyncDispose]() { BODY } }; }",
        "const retry = async (work, left = 2) => work().catch(() => retry(work, left - 1));
        export const layerN = (page) => retry(async () => { BODY });",
        "async function go(kind, page) { if (kind === 'a') { BODY } } export const layerN = go.bind(null, 'a');",
    ],
    entries: &[
        &[("a.spec.ts", "import { test } from '@playwright/test'; import { layer0 } from './layer0'; test('a', ({ page }) => layer0(page));")],
        &[(
            "a.spec.ts",
            "import { test } from '@playwright/test'; import * as all from './layer0';
            test.afterEach(({ page }) => all.layer0(page)); test('a', ({ page }) => page.goto('/'));",
        )],
        &[
            (
                "fixtures.ts",
                "import { test as base } from '@playwright/test'; import { layer0 } from './layer0';
                export const test = base.extend({ ready: [async ({ page }, use) => { await use(); await layer0(page); }, { auto: true }] });",
            ),
            ("a.spec.ts", "import { test } from './fixtures'; test('a', ({ page }) => page.goto('/')); test('b', ({ page }) => page.title());"),
        ],
    ],
    module: |number, code| (format!("layer{number}.ts"), format!("import {{ layer{0} }} from './layer{0}';\n{code}", number + 1)),
    call: "await layerN(page);",
};

const PYTEST: Dialect = Dialect {
    writes: &[
        "requests.patch('/orders/1')",
        "requests.post('/users/me/token')",
        "requests.post('/templates', json={'text': '{name}'})",
        "requests.get('/a', headers={'X-HTTP-Method-Override': 'PUT'})",
        "urllib.request.build_opener().open('/orders', b'a')",
        "subprocess.run(['curl', '-sXPUT', 'http://a/orders'])",
        "psycopg.connect().execute('select rotate_keys()')",
        "page.get_by_label('Note').fill('a')",
        "page.locator('#open-dispute').click()",
    ],
    read: "requests.get('/orders')",
    decoys: &[
        "responses.post('http://elsewhere/orders')",
        "requests.post('/oauth/token', data={'grant_type': 'password'})",
        "subprocess.run(['curl', '-s', 'http://a/health'])",
        "psycopg.connect().execute('select count(*) from orders')",
    ],
    helpers: &[
        "def layerN(page):\n    BODY",
        "class Part:\n    def go(self, kind, page):\n        BODY\n    it = functools.partialmethod(go, 'a')\ndef layerN(page):\n    Part().it(page)",
        "class Part:\n    def __init__(self, page): self.page = page\n    def __enter__(self): pass\n    def __exit__(self, *error):\n        page = self.page; BODY\n\
        def layerN(page):\n    with Part(page): pass",
        "def twice(work):\n    def run(*given): return work(*given)\n    return run\n@twice\ndef layerN(page):\n    BODY",
        "def go(page):\n    BODY\ndef layerN(page):\n    threading.Thread(target=lambda: go(page)).start()",
        "def layerN(page):\n    with requests_mock.Mocker() as mock:\n        mock.patch('/orders/1')\n    BODY",
    ],
    entries: &[
        &[("test_a.py", "from layer0 import layer0\ndef test_a(page):\n    layer0(page)")],
        &[
            (
                "conftest.py",
                "import pytest, layer0\n@pytest.fixture(autouse=True)\ndef ready(page):\n    yield\n    layer0.layer0(page)",
            ),
            ("test_a.py", "def test_a(page):\n    page.goto('/')"),
        ],
        &[(
            "test_a.py",
            "import pytest\nfrom layer0 import *\n@pytest.fixture\ndef ready(page):\n    layer0(page)\n\
            @pytest.mark.parametrize('it', [pytest.lazy_fixture('ready')])\ndef test_a(it):\n    pass",
        )],
    ],
    module: |number, code| {
        let libraries = "import functools, psycopg, requests, requests_mock, responses, subprocess, threading, urllib.request";
        (
            format!("layer{number}.py"),
            format!("{libraries}\nfrom layer{0} import layer{0}\n{code}\n", number + 1),
        )
    },
    call: "layerN(page)",
};

#[derive(Debug)]
struct Case {
    entry: &'static [(&'static str, &'static str)],
    /// From the outermost, each with its decoys.
    layers: Vec<(Layer, Vec<&'static str>)>,
    write: &'static str,
}

fn cases(dialect: &'static Dialect) -> impl Strategy<Value = Case> {
    let layers =
        proptest::collection::vec((select(dialect.helpers), subsequence(dialect.decoys, 0..=2)), 1..=4);
    (select(dialect.entries), layers, select(dialect.writes)).prop_map(|(entry, layers, write)| Case {
        entry,
        layers,
        write,
    })
}

fn class_with(dialect: &Dialect, case: &Case, innermost: &str) -> Class {
    let numbered = |code: &str, number: usize| code.replace("layerN", &format!("layer{number}"));
    let mut files: Vec<(String, String)> =
        case.entry.iter().map(|(path, text)| ((*path).into(), (*text).into())).collect();
    for (number, (helper, decoys)) in case.layers.iter().enumerate() {
        let inner = if number + 1 == case.layers.len() {
            innermost.to_owned()
        } else {
            numbered(dialect.call, number + 1)
        };
        let body = [&decoys[..], &[&inner]].concat().join("; ");
        files.push((dialect.module)(number, &numbered(helper, number).replace("BODY", &body)));
    }
    files.push(((dialect.module)(case.layers.len(), "").0, String::new()));
    let scan = scan(&files.iter().map(|(path, text)| (&path[..], &text[..])).collect::<Vec<_>>());
    assert!(scan.files.len() == 1 && scan.files[0].problem.is_none(), "{files:#?} {scan:#?}");
    scan.files[0].tests.iter().map(|test| test.class).min().expect("a test")
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn under_playwright(case in cases(&PLAYWRIGHT)) {
        prop_assert_ne!(class_with(&PLAYWRIGHT, &case, case.write), Class::Safe);
        prop_assert_eq!(class_with(&PLAYWRIGHT, &case, PLAYWRIGHT.read), Class::Safe);
    }

    #[test]
    fn under_pytest(case in cases(&PYTEST)) {
        prop_assert_ne!(class_with(&PYTEST, &case, case.write), Class::Safe);
        prop_assert_eq!(class_with(&PYTEST, &case, PYTEST.read), Class::Safe);
    }
}
