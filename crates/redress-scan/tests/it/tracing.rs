//! Values that change or travel must not make a write look like a read.

use crate::suite::{expect, expect_of_pages, scan};

#[test]
fn a_condition_is_decided_only_if_it_is_certain() {
    let post = "await page.request.post('/notes');";
    expect_of_pages(&[
        (
            "reads when switched off",
            &format!(
                "const go = async ({{ save = true }}) => {{ if (save) {post} }}; await go({{ save: false }});"
            ),
        ),
        (
            "writes by default",
            &format!("const go = async ({{ save = true }}) => {{ if (save) {post} }}; await go({{}});"),
        ),
        (
            "writes in a later round",
            &format!("let ready = false; while (process.env.A) {{ if (ready) {post} ready = true; }}"),
        ),
        (
            "writes past a default",
            &format!("const go = async (dry) => {{ if (dry ?? true) return; {post} }}; await go(false);"),
        ),
        (
            "writes past a maybe",
            &format!("const skip = () => {{ if (process.env.A) return true; }}; if (!skip()) {post}"),
        ),
        (
            "writes by falling through",
            &format!("switch ('a') {{ case 'a': console.log(1); case 'b': {post} }}"),
        ),
        (
            "writes before a change",
            "const it = { method: 'POST' }; await fetch('/a', it); it.method = 'GET'; await fetch('/a', it);",
        ),
    ]);
}

#[test]
fn a_client_is_followed_through_containers() {
    expect_of_pages(&[
        (
            "writes from a map",
            "const all = new Map(); all.set('a', page.request); await all.get('a').delete('/a');",
        ),
        (
            "writes from a promise",
            "const [api] = await Promise.all([request.newContext()]); await api.patch('/a');",
        ),
        (
            "writes by a prototype",
            "function Api() {} Api.prototype.go = () => page.request.put('/a'); await new Api().go();",
        ),
        ("writes from a global", "globalThis.api = page.request; await api.delete('/a');"),
        ("writes by a computed name", "for (const verb of ['get', 'put']) await page.request[verb]('/a');"),
        ("unclear computed name", "await page.request[process.env.VERB]('/a');"),
        (
            "writes for what others left",
            "const ids = []; for (const id of ids) await page.request.delete(`/a/${id}`);",
        ),
    ]);
}

#[test]
fn a_file_gets_the_same_verdict_whatever_was_scanned_before() {
    let shared = ("options.js", "export const options = { method: 'POST' };");
    let first = (
        "a.test.js",
        "import { options } from './options'; options.method = 'GET'; test('reads', () => fetch('/a', options));",
    );
    expect(&[
        shared,
        first,
        ("b.test.js", "import { options } from './options'; test('writes', () => fetch('/a', options));"),
    ]);
}

#[test]
fn what_a_module_does_as_it_loads_counts_for_each_file_that_uses_it() {
    let user = |name: &str| {
        format!("import {{ id }} from './seed'; test('writes {name}', () => fetch('/a/' + id));")
    };
    let (first, second) = (user("first"), user("second"));
    let seed = ("seed.js", "await fetch('/a', { method: 'POST' }); export const id = 1;");
    let scan = expect(&[seed, ("a.test.js", &first), ("b.test.js", &second)]);
    assert_eq!(scan.files[1].uses, ["seed.js"]);
}

#[test]
fn a_title_with_holes_matches_what_it_may_become() {
    let test =
        scan(&[("a.test.js", "describe('cart', () => test(`has ${process.env.N} items`, () => {}));")])
            .files
            .remove(0)
            .tests
            .remove(0);
    assert!(
        test.could_be(&["cart".into(), "has 3 items".into()])
            && !test.could_be(&["cart".into(), "has 3 coupons".into()])
    );
}
