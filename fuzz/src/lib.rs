//! What must hold of each parser, whatever its input. `tools/fuzz` looks for an input where it does not.

mod diffs;
mod frames;
mod ledger;
mod locators;
mod reports;
mod traces;

/// The targets are named as the folders of `seeds/`.
pub fn check(target: &str, input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    match target {
        "diffs" => diffs::check(&text),
        "frames" => frames::check(&text),
        "ledger" => ledger::check(&text),
        "locators" => locators::check(&text),
        "reports" => reports::check(input),
        "traces" => traces::check(&text),
        _ => panic!("there is no target `{target}`"),
    }
}

#[test]
fn every_seed_passes_its_targets_checks() -> std::io::Result<()> {
    for target in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/seeds"))? {
        let target = target?;
        for seed in std::fs::read_dir(target.path())? {
            check(&target.file_name().to_string_lossy(), &std::fs::read(seed?.path())?);
        }
    }
    Ok(())
}
