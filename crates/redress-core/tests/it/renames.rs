//! A slip is not a rename, and an announced change excuses only itself.

use redress_core::evidence::{Evidence, Remnant};
use redress_core::finding::{Confidence, Finding, Verdict};
use redress_core::judge;
use redress_core::outcome::Location;

use crate::simulated::{changing, fails, passes, triage, undoes};

/// The test passes once every changed file is reverted.
fn finding(change: Evidence, error: &str) -> Finding {
    let paths: Vec<String> = change.change.files.iter().map(|it| it.path.clone()).collect();
    let evidence = triage(change, |it, run| {
        run.results =
            vec![if paths.iter().all(|path| undoes(&it.code, path)) { passes() } else { fails(error) }];
    });
    judge(&evidence).remove(0)
}

fn with_remnant(mut change: Evidence, name: &str, text: &str) -> Evidence {
    let remnant = Remnant { at: Location { path: "other.py".to_owned(), line: 3 }, text: text.to_owned() };
    change.context.remnants.insert(name.to_owned(), vec![remnant]);
    change
}

fn verdict(finding: &Finding) -> (Verdict, Confidence) {
    (finding.verdict, finding.confidence)
}

#[test]
fn a_name_is_renamed_only_if_nothing_still_asks_for_it_and_the_new_one_is_no_typo() {
    let error = "AttributeError: module 'cart' has no attribute 'subtotal'";
    let renamed = |new: &str, message| {
        changing(&[("cart.py", "def subtotal(a):\n", &format!("def {new}(a):\n"))], message)
    };
    let clean = || renamed("net_sum", "Rename subtotal to net_sum");
    assert_eq!(verdict(&finding(clean(), error)), (Verdict::TestBug, Confidence::High));
    let used = finding(with_remnant(clean(), "subtotal", "return cart.subtotal(prices)"), error);
    assert_eq!(verdict(&used), (Verdict::ApplicationBug, Confidence::Medium));
    let perhaps = finding(with_remnant(clean(), "subtotal", "return basket.subtotal(prices)"), error);
    assert_eq!(verdict(&perhaps), (Verdict::TestBug, Confidence::Low));
    assert_eq!(
        finding(renamed("subtotl", "Replace the subtotal loop"), error).verdict,
        Verdict::ApplicationBug
    );
    assert_eq!(finding(renamed("sub_totl", "Rename subtotal to sub_totl"), error).verdict, Verdict::TestBug);
}

#[test]
fn a_value_that_the_application_still_compares_with_is_not_renamed() {
    let change =
        || changing(&[("order.py", "status = 'paid'\n", "status = 'settled'\n")], "Rename paid to settled");
    let error = "AssertionError: assert 'settled' == 'paid'";
    assert_eq!(finding(change(), error).verdict, Verdict::TestBug);
    assert_eq!(
        finding(with_remnant(change(), "paid", "if status == 'paid':"), error).verdict,
        Verdict::ApplicationBug
    );
}

#[test]
fn each_of_two_causes_is_judged_and_named() {
    let heading = ("page.py", "title = 'Your receipt'\n", "title = 'Order summary'\n");
    let message = "Rename the \"Your receipt\" heading to \"Order summary\"";
    let error = "AssertionError: assert 'Order summary 4 Sum due' == 'Your receipt 0 Total'";
    let both =
        finding(changing(&[heading, ("post.py", "free = a >= 50\n", "free = a > 50\n")], message), error);
    assert_eq!((both.verdict, both.culprit.unwrap().path.as_str()), (Verdict::ApplicationBug, "post.py"));
    assert_eq!(both.other_culprits[0].path, "page.py");
    let about_the_test = "Rename the \"Your receipt\" heading of who pays to \"Order summary\"";
    let slip = ("post.py", "free = a >= 50\n", "free = a > 50\n");
    assert_eq!(finding(changing(&[heading, slip], about_the_test), error).verdict, Verdict::ApplicationBug);
    let unannounced =
        finding(changing(&[heading, ("sum.py", "label = 'Total'\n", "label = 'Sum due'\n")], message), error);
    assert_eq!(verdict(&unannounced), (Verdict::TestBug, Confidence::Low));
}
