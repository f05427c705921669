//! JSON as every command prints it, and as one command reads another's.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use redress_core::pattern;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

const MAX_MEBIBYTES: u64 = 512;

pub fn schema_of<T: JsonSchema>() -> Result<String> {
    let generator = schemars::generate::SchemaSettings::draft2020_12().for_serialize().into_generator();
    encode(&generator.into_root_schema_for::<T>())
}

/// What a terminal, a CI service or a dispatcher would act on is escaped; a JSON reader gets it back whole.
pub fn encode(value: &impl Serialize) -> Result<String> {
    let controls = pattern!(r"()([\x7f-\x9f\u{202a}-\u{202e}\u{2066}-\u{2069}])");
    Ok(super::inert::json(serde_json::to_string_pretty(value)?, controls) + "\n")
}

/// A document that a redress of the same `schema_version` printed. A shell may have saved it as UTF-16.
pub fn decode(file: &Path, schema_version: u32) -> Result<Value> {
    let name = file.display();
    let text = redress_core::text::decode(
        crate::input::read(file, MAX_MEBIBYTES).with_context(|| format!("cannot read {name}"))?,
    );
    let not_ours = || format!("{name} is not what `--format json` prints");
    let document: Value = serde_json::from_str(&text).with_context(not_ours)?;
    let version = document["schema_version"].as_u64().with_context(not_ours)?;
    ensure!(
        version <= schema_version.into(),
        "{name} has schema version {version}, which is newer than this redress. Upgrade redress"
    );
    Ok(document)
}
