//! A few numbered lines of code, with those in question marked.

use redress_core::text::clip;

#[derive(serde::Serialize)]
pub struct FrameLine {
    /// `>` for the lines in question, `-` for what they replaced.
    pub mark: char,
    pub number: Option<usize>,
    pub text: String,
}

impl std::fmt::Display for FrameLine {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let number = self.number.map(|number| number.to_string()).unwrap_or_default();
        formatter.write_str(format!("{} {number:>4} | {}", self.mark, clip(&self.text, 200)).trim_end())
    }
}
