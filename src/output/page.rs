//! Text for a terminal, built a line at a time.

use anstyle::Style;
use redress_core::text::one_line;

use super::inert;

const WIDTH: usize = 100;
pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();

/// Every line passes through here, so no untrusted text reaches the terminal as it came.
#[derive(Default)]
pub struct Page(String);

impl Page {
    pub fn line(&mut self, style: Style, text: &str) {
        self.0 += &format!("{style}{}{style:#}\n", inert(&text.replace('\n', " ")));
    }

    pub fn gap(&mut self) {
        self.0.push('\n');
    }

    /// Prose after a label, wrapped under its first word.
    pub fn paragraph(&mut self, label: &str, text: &str) {
        let indent = " ".repeat(label.chars().count());
        let options = textwrap::Options::new(WIDTH).initial_indent(label).subsequent_indent(&indent);
        let options = options
            .break_words(false)
            .word_separator(textwrap::WordSeparator::AsciiSpace)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        textwrap::wrap(&one_line(text), options).iter().for_each(|line| self.line(PLAIN, line));
    }
}

impl From<Page> for String {
    fn from(page: Page) -> Self {
        page.0
    }
}
