//! The names by which code declares tests, groups and hooks to its runner.
//!
//! The syntax tree and the tracer find tests by this table. So does the search of lines here, which needs no parser.

use super::outline::name_after;
use crate::paths::Language;
use crate::pattern;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Declares {
    Test,
    Group,
    Before,
    After,
}

/// The hooks of pytest and unittest, in the order in which they run.
pub const PYTHON_BEFORE: &str = "pytest_configure pytest_sessionstart pytest_runtest_setup setup_module setUpModule \
    setup_function setup_class setUpClass setUpTestData setup_method setUp asyncSetUp setup pytest_runtest_call";
pub const PYTHON_AFTER: &str = "teardown asyncTearDown tearDown teardown_method tearDownClass teardown_class \
    teardown_function tearDownModule teardown_module pytest_runtest_teardown pytest_sessionfinish pytest_unconfigure";

/// `name` is that of the called function, or in Python that of the function or class itself.
pub fn declares(language: Language, name: &str) -> Option<Declares> {
    use Language::{JavaScript, Python, Ruby};
    let is_among = |names: &str| names.split(' ').any(|it| it == name);
    Some(match (language, name) {
        (Python, _) if name.starts_with("test") => Declares::Test,
        (Python, _) if name.starts_with("Test") => Declares::Group,
        (Python, _) if is_among(PYTHON_BEFORE) => Declares::Before,
        (Python, _) if is_among(PYTHON_AFTER) => Declares::After,
        (Python, _) => return None,
        (_, "it" | "fit" | "xit" | "test" | "xtest" | "specify" | "scenario") => Declares::Test,
        (Ruby, "example" | "its" | "xscenario") => Declares::Test,
        // By custom, the name of an extended `test`.
        (JavaScript, _) if name.ends_with("Test") => Declares::Test,
        (_, "describe" | "fdescribe" | "xdescribe" | "context" | "fcontext" | "xcontext" | "feature")
        | (JavaScript, "suite")
        | (Ruby, "example_group") => Declares::Group,
        (_, "before")
        | (JavaScript, "beforeEach" | "beforeAll" | "suiteSetup" | "setup" | "aroundEach" | "aroundAll")
        | (Ruby, "around" | "background" | "prepend_before" | "append_before") => Declares::Before,
        (_, "after")
        | (JavaScript, "afterEach" | "afterAll" | "suiteTeardown" | "teardown")
        | (Ruby, "prepend_after" | "append_after") => Declares::After,
        _ => return None,
    })
}

/// A quick look at JavaScript or Python, which spares parsing the helpers in a folder of tests.
pub fn may_declare_tests(text: &str) -> bool {
    let titled_call_or_function = pattern!(r#"(?m)^\s*(\w+)(?:\.\w+)*\(\s*['"`\[]|^\s*(?:async )?def (\w+)"#);
    titled_call_or_function.captures_iter(text).any(|found| match found.get(1).map(|it| it.as_str()) {
        // Playwright's set-up projects give `test` these names.
        Some("setup" | "teardown") => true,
        Some(called) => {
            matches!(declares(Language::JavaScript, called), Some(Declares::Test | Declares::Group))
        }
        None => declares(Language::Python, &found[2]) == Some(Declares::Test),
    })
}

/// In the languages whose tests are functions.
fn function_on(line: &str) -> Option<&str> {
    name_after(line, &["def", "func", "fn", "fun", "void", "Task"])
}

/// Whether a test may start on the line.
pub fn may_start_a_test(line: &str) -> bool {
    let called = line.trim_start().split(['(', '.', ' ']).next().unwrap_or_default();
    function_on(line).is_some() || declares(Language::JavaScript, called) == Some(Declares::Test)
}

/// The first line, from 1, that has a test's name as a whole string, or declares a function with it.
pub fn line_of_test(text: &str, name: &str) -> Option<usize> {
    let is_quoted =
        |line: &str| ['"', '\'', '`'].iter().any(|quote| line.contains(&format!("{quote}{name}{quote}")));
    let is_it = |line: &str| line.contains(name) && (is_quoted(line) || function_on(line) == Some(name));
    text.lines().position(is_it).filter(|_| !name.is_empty()).map(|index| index + 1)
}
