//! JSON as every command prints it, and as one command reads another's.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use redress_core::pattern;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

const MAX_BYTES: u64 = 512 << 20;

pub fn schema_of<T: JsonSchema>() -> Result<String> {
    let generator = schemars::generate::SchemaSettings::draft2020_12().for_serialize().into_generator();
    encode(&generator.into_root_schema_for::<T>())
}

/// What a terminal, a CI service or a dispatcher would act on is escaped; a JSON reader gets it back whole.
pub fn encode(value: &impl Serialize) -> Result<String> {
    let active = pattern!(
        r"(#)(#(?:vso|teamcity)?\[)|(A)(I_(?:REVIEW_RESULT|CLASSIFIER_JSON))|([\x7f-\x9f\u{202a}-\u{202e}\u{2066}-\u{2069}])()"
    );
    let escape = |found: &redress_core::regex::Captures<'_>| {
        let (_, [first, rest]) = found.extract();
        format!("\\u{:04x}{rest}", first.chars().next().map_or(0, u32::from))
    };
    Ok(active.replace_all(&serde_json::to_string_pretty(value)?, escape).into_owned() + "\n")
}

/// A document that a redress of the same `schema_version` printed. A shell may have saved it as UTF-16.
pub fn decode(file: &Path, schema_version: u32) -> Result<Value> {
    let name = file.display();
    let length = file.metadata().with_context(|| format!("cannot read {name}"))?.len();
    ensure!(length <= MAX_BYTES, "{name} is larger than the limit of 512 MiB");
    let text =
        redress_core::text::decode(std::fs::read(file).with_context(|| format!("cannot read {name}"))?);
    let not_ours = || format!("{name} is not what `--format json` prints");
    let document: Value = serde_json::from_str(&text).with_context(not_ours)?;
    let version = document["schema_version"].as_u64().with_context(not_ours)?;
    ensure!(
        version <= schema_version.into(),
        "{name} has schema version {version}, which is newer than this redress. Upgrade redress"
    );
    Ok(document)
}
