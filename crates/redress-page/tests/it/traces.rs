//! Traces that are damaged, too new or hostile.

use redress_page::Trace;
use serde_json::json;

use crate::recording::{events, read, verdict_on};

#[test]
fn an_unknown_version_or_a_damaged_log_is_named() {
    let why = |result: Result<Trace, _>| {
        result.err().map(|error: redress_page::Unreadable| error.to_string()).unwrap_or_default()
    };
    assert_eq!(
        why(read(&[json!({ "type": "context-options", "version": 11 })])),
        "its trace has format 11, and this redress reads 7 to 10"
    );
    assert!(why(read(&[])).contains("does not name its format"));
    assert!(
        why(Trace::read(&[("0.trace".to_owned(), "{\"type\":".to_owned())], &|_| None))
            .contains("0.trace: EOF")
    );
}

#[test]
fn references_that_lead_nowhere_or_in_a_circle_give_no_diagnosis() {
    for html in [json!(["HTML", {}, [[0, 0]]]), json!([[9, 0]]), json!(["HTML", {}, [[1, 999]]]), json!(7)] {
        let mut failing = events("click a", "<p>x</p>", Some("Timeout"));
        failing[4]["snapshot"]["html"] = html;
        assert_eq!(verdict_on(&failing, None, "", ""), "other");
    }
}
