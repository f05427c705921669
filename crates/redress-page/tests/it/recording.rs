//! Writes a trace of one step as Playwright would, and diagnoses a pair of them.

use redress_core::change::Change;
use redress_core::outcome::Location;
use redress_core::{diff, locator};
use redress_page::{Diagnosis, SourceFacts, Trace};
use scraper::{ElementRef, Html};
use serde_json::{Value, json};

/// The attribute `target` stands for Playwright's mark.
fn snapshot(element: ElementRef<'_>) -> Value {
    let name =
        |name: &str| if name == "target" { "__playwright_target__".to_owned() } else { name.to_owned() };
    let attributes: serde_json::Map<_, _> =
        element.value().attrs().map(|(key, value)| (name(key), json!(value))).collect();
    let children = element.children().filter_map(|child| {
        ElementRef::wrap(child).map(snapshot).or_else(|| Some(json!(**child.value().as_text()?)))
    });
    [json!(element.value().name().to_uppercase()), json!(attributes)].into_iter().chain(children).collect()
}

pub fn read(events: &[Value]) -> Result<Trace, redress_page::Unreadable> {
    let lines = events.iter().map(|event| format!("{event}\n")).collect();
    let stacks = json!({ "files": ["a.spec.ts"], "stacks": [["c", [[0, 3, 1, ""]]]] }).to_string();
    Trace::read(&[("0.trace".to_owned(), lines), ("0.stacks".to_owned(), stacks)], &|path| {
        Some(path.to_owned())
    })
}

/// `step` is a method or an assertion's expression, a space, and the selector.
pub fn events(step: &str, html: &str, error: Option<&str>) -> Vec<Value> {
    let (method, selector) = step.split_once(' ').expect("a method and a selector");
    let given = json!({ "selector": selector, "expression": method });
    let page = |phase| {
        let html = snapshot(Html::parse_document(html).root_element());
        json!({ "type": "frame-snapshot", "snapshot": {
            "callId": "c", "phase": phase, "frameId": "f", "frameUrl": "http://localhost/", "isMainFrame": true, "html": html } })
    };
    vec![
        json!({ "type": "context-options", "version": 10 }),
        json!({ "type": "before", "callId": "c", "method": if method.starts_with("to.") { "expect" } else { method }, "params": given }),
        page("action"),
        json!({ "type": "after", "callId": "c", "error": error }),
        page("after"),
    ]
}

/// The pages are the application's source too. The answer starts with `heal`, `ask`, `bug`, `missing`, `unclear` or `other`.
pub fn verdict_on(failing: &[Value], base: Option<&[Value]>, before: &str, after: &str) -> String {
    let lines = |html: &str| html.replace(" target", "").replace("><", ">\n<");
    let change = Change {
        files: vec![diff::text_file("app/page.html", Some(&lines(before)), Some(&lines(after)))],
        ..Change::default()
    };
    let (failing, base) =
        (read(failing).expect("a trace"), base.map(|events| read(events).expect("a trace")));
    let frames = [Location { path: "a.spec.ts".to_owned(), line: 3 }];
    match redress_page::diagnose(
        &failing,
        base.as_ref(),
        &frames,
        &SourceFacts { change: &change, unchanged: &[] },
    ) {
        Diagnosis::Drift(drift) => {
            let best = drift.options.first().map(|option| locator::chain(option, '\'')).unwrap_or_default();
            drift.doubt.map_or(format!("heal {best}"), |doubt| format!("ask {best}: {doubt}"))
        }
        Diagnosis::WrongPage(why) => format!("bug {why}"),
        Diagnosis::Missing(why) => format!("missing {why}"),
        Diagnosis::Unclear(why) => format!("unclear {why}"),
        Diagnosis::NotALocator => "other".to_owned(),
    }
}

pub fn verdict(step: &str, before: &str, after: &str) -> String {
    verdict_on(&events(step, after, Some("Timeout")), Some(&events(step, before, None)), before, after)
}
