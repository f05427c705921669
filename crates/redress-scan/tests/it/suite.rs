//! Files in a temporary folder, scanned.

use redress_scan::{Class, Declared, Scan, Tree};

pub const PLAYWRIGHT: &str = "import { test, expect, request } from '@playwright/test';\n";

pub fn scan_with(files: &[(&str, &str)], declared: &Declared) -> Scan {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let root = folder.path().canonicalize().expect("its real path");
    for (path, text) in files {
        let path = root.join(path);
        std::fs::create_dir_all(path.parent().expect("a folder")).expect("the file's folder");
        std::fs::write(path, text).expect("the file");
    }
    redress_scan::scan(&Tree::walk(&root), &root, &[".".to_owned()], declared).expect("a scan")
}

pub fn scan(files: &[(&str, &str)]) -> Scan {
    scan_with(files, &Declared::default())
}

/// Checks that every test is found, and has the class that its name states: `writes`, `reads` or `unclear`.
#[track_caller]
pub fn expect_with(files: &[(&str, &str)], declared: &Declared) -> Scan {
    let scan = scan_with(files, declared);
    let tests: Vec<_> = scan.files.iter().flat_map(|file| &file.tests).collect();
    let stated = redress_core::pattern!(r#"(?:['"`]|test_)((?:writes|reads|unclear)[\w ]*)"#);
    let names: Vec<_> = files
        .iter()
        .flat_map(|(_, text)| stated.captures_iter(text))
        .map(|found| found[1].to_owned())
        .collect();
    assert!(!names.is_empty(), "no test states its class");
    for name in names {
        let found: Vec<_> = tests
            .iter()
            .filter(|test| {
                test.titles.last().is_some_and(|it| it.trim_start_matches("test_").starts_with(&name))
            })
            .collect();
        assert!(!found.is_empty(), "`{name}` was not found among {:#?}", scan.files);
        let class = if name.starts_with("writes") {
            Class::Unsafe
        } else if name.starts_with("reads") {
            Class::Safe
        } else {
            Class::Ambiguous
        };
        found.iter().for_each(|test| assert_eq!(test.class, class, "{test:#?}"));
    }
    scan
}

#[track_caller]
pub fn expect(files: &[(&str, &str)]) -> Scan {
    expect_with(files, &Declared::default())
}

/// One Playwright file, with a test for each name and body.
#[track_caller]
pub fn expect_of_pages(tests: &[(&str, &str)]) {
    let test = |(name, body): &(&str, &str)| {
        format!("test('{name}', async ({{ page }}) => {{ await page.goto('/'); {body} }});\n")
    };
    expect(&[("a.spec.ts", &(PLAYWRIGHT.to_owned() + &tests.iter().map(test).collect::<String>()))]);
}
