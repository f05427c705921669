//! What the output formats of all jobs share.

pub mod console;
mod encoding;
mod frame;
pub mod html;
pub mod inert;
pub mod markup;
pub mod notes;
mod outcome;
pub mod page;

pub use encoding::{decode, encode, schema_of};
pub use frame::FrameLine;
pub use inert::inert;
pub use outcome::CommandOutcome;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// For a command whose result is shown in no other way.
#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum TextOrJson {
    #[default]
    Text,
    Json,
}

/// A path as part of a URL.
pub fn url_path(path: &str) -> String {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(path, ESCAPED).to_string()
}

/// With a capital and a full stop.
pub fn sentence(text: &str) -> String {
    let mut letters = text.trim_end_matches('.').chars();
    letters.next().map_or(String::new(), |first| format!("{}{}.", first.to_uppercase(), letters.as_str()))
}

pub fn suite_name(runner: &str, folder: &str) -> String {
    if folder.is_empty() { runner.to_owned() } else { format!("{runner} in {folder}") }
}
