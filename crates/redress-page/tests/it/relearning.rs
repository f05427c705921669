//! Which changes of a page are drift, which need a person, and which are bugs.

use crate::recording::{events, verdict, verdict_on};

const FORM: &str = r#"<h1>Profile</h1><form id="profile"><label for="mail">Email</label><input id="mail" name="mail"><label for="town">Town</label><input id="town" name="town"><button class="save">Save</button><a href="/home">Cancel</a></form><p class="note done">Saved</p><ul><li class="row">Tea</li><li class="row">Milk</li></ul>"#;
const SAVE: &str = r#"internal:role=button[name="Save"i]"#;

/// `marked` is the start of the element that the step finds, and each edit makes the changed page.
#[track_caller]
fn expect(step: &str, marked: &str, edits: &[(&str, &str)], wanted: &str) {
    let (tag, rest) = marked.split_once(' ').unwrap_or((marked, ""));
    let after = edits.iter().fold(FORM.to_owned(), |page, (old, new)| page.replace(old, new));
    let found = verdict(step, &FORM.replace(marked, format!("{tag} target {rest}").trim_end()), &after);
    assert!(found.starts_with(wanted), "{found}");
}

#[test]
fn the_same_element_gets_the_best_locator_that_is_unique() {
    expect(
        "click .save",
        "<button",
        &[("\"save\"", "\"primary\"")],
        "heal getByRole('button', { name: 'Save' })",
    );
    expect("click .save", "<button", &[("class=\"save\"", "data-testid=\"go\"")], "heal getByTestId('go')");
    expect(
        "fill #mail",
        "<input id=\"mail\"",
        &[("for=\"mail\"", "for=\"e\""), ("id=\"mail\"", "id=\"e\"")],
        "heal getByRole('textbox', { name: 'Email' })",
    );
    expect(
        "fill internal:label=\"Town\"i",
        "<input id=\"town\"",
        &[("Town", "City")],
        "heal getByLabel('City')",
    );
    expect(
        "click //form/button",
        "<button",
        &[("<button", "<p><button"), ("</button>", "</button></p>")],
        "heal getByRole('button'",
    );
}

#[test]
fn a_changed_name_or_tag_is_drift() {
    expect(
        &format!("click {SAVE}"),
        "<button",
        &[(">Save<", ">Update profile<")],
        "heal getByRole('button', { name: 'Update profile' })",
    );
    expect(
        &format!("click {SAVE}"),
        "<button",
        &[("<button", "<a href=\"#\""), ("</button>", "</a>")],
        "heal getByRole('link', { name: 'Save' })",
    );
}

#[test]
fn a_wrapper_is_not_the_element_in_it() {
    expect(
        "to.have.text body > h1",
        "<h1",
        &[("<h1>", "<div><h1>"), ("</h1>", "</h1></div>")],
        "heal locator('body h1')",
    );
    expect(
        "to.have.text h1",
        "<h1",
        &[("h1>", "h2>"), ("</ul>", "</ul><h1>Offers</h1>")],
        "heal locator('h2')",
    );
    expect("to.have.text li:first-child", "<li", &[("Tea", "Soda"), ("Milk", "Tea")], "other");
}

#[test]
fn words_that_are_asserted_or_reversed_need_approval() {
    expect("to.be.visible internal:text=\"Saved\"i", "<p", &[("Saved", "Stored")], "ask getByText('Stored')");
    expect(&format!("click {SAVE}"), "<button", &[(">Save<", ">Discard<")], "ask");
    expect(&format!("click {SAVE}"), "<button", &[("\"save\">Save<", "\"other\">Publish<")], "ask");
    expect("fill internal:label=\"Town\"i", "<input id=\"town\"", &[(" for=\"town\"", "")], "ask");
}

#[test]
fn a_filter_is_followed_to_a_control_and_not_to_data() {
    let relabel = [(">Save<", ">Store<")];
    expect(
        "click button >> internal:has-text=\"Save\"i",
        "<button",
        &relabel,
        "heal filter({ hasText: 'Store' })",
    );
    expect("click form >> internal:has=\".save\"", "<form", &[("\"save\"", "\"go\"")], "heal locator('.go')");
    expect("click li >> internal:has-text=\"Tea\"i", "<li", &[("Tea", "Coffee")], "missing");
}

#[test]
fn a_number_or_text_that_the_locator_checks_is_kept() {
    let (before, after) = (
        "<p>Cart</p><button id=\"pay\" target>Pay $10</button>",
        "<p>Cart</p><button id=\"pay\">Pay $0</button>",
    );
    assert!(verdict("click internal:role=button[name=\"Pay $10\"i]", before, after).starts_with("ask"));
    assert_eq!(
        verdict("to.be.visible button:has-text(\"Pay $10\")", before, after),
        "heal ",
        "no locator is offered"
    );
}

#[test]
fn a_wrong_page_is_a_bug() {
    expect(&format!("click {SAVE}"), "<button", &[(">Save<", ">undefined<")], "bug");
    expect(
        "to.be.visible p.done",
        "<p",
        &[("note done", "note")],
        "bug the paragraph \"Saved\" is there, but no longer has `.done`",
    );
    expect(
        "click .save",
        "<button",
        &[("\"save\"", "\"go\""), ("<h1>", "<p role=\"alert\">Something went wrong</p><h1>")],
        "bug the page shows the error",
    );
    expect("click .save", "<button", &[(FORM, "<div></div>")], "missing the page is blank");
    expect(
        "click .save",
        "<button",
        &[(FORM, "<p class=\"spinner\">Loading</p>")],
        "missing the page is still loading",
    );
}

#[test]
fn a_neighbouring_field_is_not_the_one_that_is_gone() {
    expect(
        "fill #mail",
        "<input id=\"mail\"",
        &[(r#"<label for="mail">Email</label><input id="mail" name="mail">"#, "")],
        "missing the textbox \"Email\" is gone",
    );
}

#[test]
fn a_check_for_absence_is_never_healed() {
    expect("to.be.hidden .save", "<button", &[("\"save\"", "\"go\"")], "other");
}

#[test]
fn a_count_goes_on_counting_every_row() {
    expect(
        "to.have.count .row",
        "<li",
        &[("\"row\"", "\"item\""), ("</ul>", "<li class=\"item\">Stray</li></ul>")],
        "heal locator('.item')",
    );
}

#[test]
fn a_second_match_is_narrowed_unless_it_is_a_twin() {
    let (step, before) = (format!("click {SAVE}"), FORM.replace("<button", "<button target"));
    let with = |extra: &str| {
        let after = FORM.replace("<a ", &format!("{extra}<a "));
        verdict_on(
            &events(&step, &after, Some("strict mode violation")),
            Some(&events(&step, &before, None)),
            &before,
            &after,
        )
    };
    assert_eq!(
        with("<button>Save as draft</button>"),
        "heal getByRole('button', { name: 'Save', exact: true })"
    );
    assert!(with("<button class=\"save\">Save</button>").starts_with("bug the page has more than one"));
}

#[test]
fn without_a_base_only_the_diff_can_justify_a_heal() {
    let unaided =
        |step: &str, after: &str| verdict_on(&events(step, after, Some("Timeout")), None, FORM, after);
    assert_eq!(
        unaided("click form .save", &FORM.replace("\"save\"", "\"primary\"")),
        "heal locator('form .primary')"
    );
    assert!(unaided("click .save", &FORM.replace("\"save\">Save", "\"send\">Send")).starts_with("ask"));
    assert!(
        unaided("click .save", &FORM.replace(r#"<button class="save">Save</button>"#, ""))
            .starts_with("missing")
    );
}

#[test]
fn only_a_new_server_error_stops_a_heal() {
    let (before, after) = (FORM.replace("<button", "<button target"), FORM.replace("\"save\"", "\"go\""));
    let error = serde_json::json!({ "type": "resource-snapshot", "snapshot": {
        "request": { "method": "GET", "url": "http://localhost/users/7?x" }, "response": { "status": 503 } } });
    let failing = [events("click .save", &after, Some("Timeout")), vec![error.clone()]].concat();
    let mut base = events("click .save", &before, None);
    assert_eq!(verdict_on(&failing, Some(&base), &before, &after), "bug `GET /users/N` answered 503");
    base.push(error);
    assert!(verdict_on(&failing, Some(&base), &before, &after).starts_with("heal"));
}

#[test]
fn a_slip_in_an_id_or_class_is_not_followed() {
    let mistyped = verdict(
        "click .save",
        &FORM.replace("<button", "<button target"),
        &FORM.replace("\"save\"", "\"svae\""),
    );
    assert!(mistyped.contains("reads as a mistyping"), "{mistyped}");
    let (input, edit) = ("<input id=\"town\"", ("id=\"town\"", "id=\"city\""));
    let dangling = verdict(
        "fill #town",
        &FORM.replace(input, "<input target id=\"town\""),
        &FORM.replace(edit.0, edit.1),
    );
    assert!(dangling.contains("still use"), "{dangling}");
}
