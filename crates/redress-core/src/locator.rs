//! A Playwright locator, as the chain of parts that its internal selector spells out.

use std::fmt;

use crate::pattern;
use crate::text::one_line;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Words {
    Exact(String),
    /// Any part of the text, in any case.
    Loose(String),
    /// A JavaScript regular expression, with its slashes and flags.
    Pattern(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Css(String),
    TestId {
        attribute: String,
        id: Words,
    },
    /// `states` are the other options as they are spelt, such as `[level=1]`.
    Role {
        role: String,
        name: Option<Words>,
        states: String,
    },
    Label(Words),
    Text(Words),
    /// `placeholder`, `alt` or `title`.
    Attribute(String, Words),
    HasText {
        words: Words,
        is_wanted: bool,
    },
    Has {
        inner: Vec<Part>,
        is_wanted: bool,
    },
    Nth(isize),
    Visible(bool),
    EnterFrame,
    /// XPath, and whatever else only a browser can evaluate.
    Other(String),
}

pub type Matcher = Box<dyn Fn(&str) -> bool>;

pub fn parse(selector: &str) -> Vec<Part> {
    split(selector).into_iter().filter(|part| !part.starts_with("internal:describe=")).map(part).collect()
}

/// At each `>>` outside quotes.
fn split(selector: &str) -> Vec<&str> {
    let (mut parts, mut start) = (Vec::new(), 0);
    let tokens = pattern!(r#""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|>>"#).find_iter(selector);
    for separator in tokens.filter(|token| token.as_str() == ">>") {
        parts.push(selector[start..separator.start()].trim());
        start = separator.end();
    }
    parts.push(selector[start..].trim());
    parts
}

fn part(text: &str) -> Part {
    let other = || Part::Other(text.to_owned());
    let Some(found) = pattern!(r"(?s)^([\w:-]+)=(.*)$").captures(text) else {
        let is_css = !text.starts_with(['/', '(', '"', '\'']) && !text.starts_with("..");
        return if is_css { Part::Css(text.to_owned()) } else { other() };
    };
    let (_, [engine, body]) = found.extract();
    let attribute = || {
        let (_, [name, value]) = pattern!(r"(?s)^\[([^=\]]+)=(.*)\]$").captures(body)?.extract();
        Some((name.to_owned(), Words::parse(value)?))
    };
    let is_wanted = !engine.contains("-not");
    let parsed = match engine {
        "css" => Some(Part::Css(body.to_owned())),
        "nth" => body.parse().ok().map(Part::Nth),
        "visible" => Some(Part::Visible(body == "true")),
        "internal:control" if body == "enter-frame" => Some(Part::EnterFrame),
        "internal:testid" => attribute().map(|(attribute, id)| Part::TestId { attribute, id }),
        "internal:attr" => attribute().map(|(name, words)| Part::Attribute(name, words)),
        "internal:label" => Words::parse(body).map(Part::Label),
        "internal:text" => Words::parse(body).map(Part::Text),
        "text" => Some(Part::Text(Words::parse(body).unwrap_or_else(|| Words::Loose(body.to_owned())))),
        "internal:has-text" | "internal:has-not-text" => {
            Words::parse(body).map(|words| Part::HasText { words, is_wanted })
        }
        "internal:has" | "internal:has-not" => serde_json::from_str::<String>(body)
            .ok()
            .map(|inner| Part::Has { inner: parse(&inner), is_wanted }),
        "internal:role" | "role" => {
            let (role, options) = body.split_at(body.find('[').unwrap_or(body.len()));
            let named = pattern!(r#"\[name=("(?:\\.|[^"\\])*"[is]?|/(?:\\.|[^/\\])*/\w*)\]"#);
            let name = named.captures(options).and_then(|found| Words::parse(&found[1]));
            Some(Part::Role { role: role.to_owned(), name, states: named.replace(options, "").into_owned() })
        }
        _ => None,
    };
    parsed.unwrap_or_else(other)
}

impl Words {
    fn parse(text: &str) -> Option<Self> {
        if pattern!(r"(?s)^/.+/[a-z]*$").is_match(text) {
            return Some(Self::Pattern(text.to_owned()));
        }
        let quoted = text.strip_suffix(['i', 's']).unwrap_or(text);
        let words = serde_json::from_str(quoted).ok()?;
        Some(if text.ends_with('i') { Self::Loose(words) } else { Self::Exact(words) })
    }

    pub fn as_str(&self) -> &str {
        let (Self::Exact(text) | Self::Loose(text) | Self::Pattern(text)) = self;
        text
    }

    /// Other words, matched as strictly as these are.
    pub fn reworded(&self, text: &str) -> Self {
        if matches!(self, Self::Exact(_)) {
            Self::Exact(text.to_owned())
        } else {
            Self::Loose(text.to_owned())
        }
    }

    /// A test of texts whose spaces are already single. `None` for a pattern that only JavaScript has.
    pub fn matcher(&self) -> Option<Matcher> {
        let wanted = one_line(self.as_str());
        Some(match self {
            Self::Exact(_) => Box::new(move |text| text == wanted),
            Self::Loose(_) => {
                let wanted = wanted.to_lowercase();
                Box::new(move |text| text.to_lowercase().contains(&wanted))
            }
            Self::Pattern(spelt) => {
                let (source, flags) = spelt.get(1..)?.rsplit_once('/')?;
                let compiled =
                    regex::RegexBuilder::new(source).case_insensitive(flags.contains('i')).build().ok()?;
                Box::new(move |text| compiled.is_match(text))
            }
        })
    }

    fn code(&self, quote: char) -> String {
        if let Self::Pattern(spelt) = self { spelt.clone() } else { literal(self.as_str(), quote) }
    }
}

/// A string literal of JavaScript, Python or JSON.
pub fn literal(text: &str, quote: char) -> String {
    format!("{quote}{}{quote}", escaped(text, quote))
}

pub fn escaped(text: &str, quote: char) -> String {
    let text = text.replace('\\', r"\\").replace(quote, &format!("\\{quote}")).replace('\n', r"\n");
    if quote == '`' { text.replace("${", r"\${") } else { text }
}

impl Part {
    /// The words by which a person sees the element, if the part goes by those.
    pub fn wording(&self) -> Option<&Words> {
        match self {
            Self::Role { name, .. } => name.as_ref(),
            Self::HasText { words, is_wanted: true } => Some(words),
            Self::Label(words) | Self::Text(words) | Self::Attribute(_, words) => Some(words),
            _ => None,
        }
    }

    /// The string in the source that tells this part from others of its kind.
    pub fn key(&self) -> Option<&str> {
        match self {
            Self::Css(text) | Self::Other(text) | Self::Role { role: text, name: None, .. } => Some(text),
            Self::TestId { id, .. } => Some(id.as_str()),
            _ => self.wording().map(Words::as_str),
        }
    }

    /// The same kind of part, with another key.
    pub fn with_key(&self, key: &str) -> Self {
        let mut part = self.clone();
        match &mut part {
            Self::Css(text) | Self::Other(text) | Self::Role { role: text, name: None, .. } => {
                key.clone_into(text)
            }
            Self::TestId { id: words, .. }
            | Self::Role { name: Some(words), .. }
            | Self::HasText { words, .. }
            | Self::Label(words)
            | Self::Text(words)
            | Self::Attribute(_, words) => *words = words.reworded(key),
            _ => {}
        }
        part
    }

    pub fn method(&self) -> &'static str {
        match self {
            Self::Css(_) | Self::Other(_) => "locator",
            Self::TestId { .. } => "getByTestId",
            Self::Role { .. } => "getByRole",
            Self::Label(_) => "getByLabel",
            Self::Text(_) => "getByText",
            Self::Attribute(name, _) if name == "placeholder" => "getByPlaceholder",
            Self::Attribute(name, _) if name == "alt" => "getByAltText",
            Self::Attribute(..) => "getByTitle",
            Self::HasText { .. } | Self::Has { .. } | Self::Visible(_) => "filter",
            Self::Nth(_) => "nth",
            Self::EnterFrame => "contentFrame",
        }
    }

    /// As JavaScript: `getByRole('button', { name: 'Save' })`.
    pub fn call(&self, quote: char) -> String {
        let mut options: Vec<String> = Vec::new();
        let first = match self {
            Self::Css(text) | Self::Other(text) => literal(text, quote),
            Self::TestId { id: words, .. }
            | Self::Label(words)
            | Self::Text(words)
            | Self::Attribute(_, words) => words.code(quote),
            Self::Role { role, name, states } => {
                options.extend(name.iter().map(|name| format!("name: {}", name.code(quote))));
                let state = pattern!(r"\[([\w-]+)=([^\]]*)\]").captures_iter(states);
                options.extend(
                    state.map(|found| format!("{}: {}", found[1].replace("-hidden", "Hidden"), &found[2])),
                );
                literal(role, quote)
            }
            Self::HasText { words, is_wanted } => {
                format!("{{ has{}Text: {} }}", if *is_wanted { "" } else { "Not" }, words.code(quote))
            }
            Self::Has { inner, is_wanted } => {
                format!("{{ has{}: {} }}", if *is_wanted { "" } else { "Not" }, chain(inner, quote))
            }
            Self::Visible(is_visible) => format!("{{ visible: {is_visible} }}"),
            Self::Nth(index) => index.to_string(),
            Self::EnterFrame => String::new(),
        };
        options.extend(matches!(self.wording(), Some(Words::Exact(_))).then(|| "exact: true".to_owned()));
        let options =
            if options.is_empty() { String::new() } else { format!(", {{ {} }}", options.join(", ")) };
        format!("{}({first}{options})", self.method())
    }

    /// As a string that `locator()` takes.
    pub fn selector(&self) -> Option<String> {
        match self {
            Self::Css(text) => Some(text.clone()),
            Self::TestId { attribute, id } => Some(format!("[{attribute}={}]", literal(id.as_str(), '"'))),
            _ => None,
        }
    }
}

pub fn chain(parts: &[Part], quote: char) -> String {
    parts.iter().map(|part| part.call(quote)).collect::<Vec<_>>().join(".")
}

impl fmt::Display for Part {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.call('\''))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_internal_selector_reads_as_its_source() {
        let selector = r#"#f >> internal:control=enter-frame >> internal:has-text=/a b/i >> internal:role=heading[level=2][name="It's >> \"so\""s] >> nth=0"#;
        assert_eq!(
            chain(&parse(selector), '\''),
            r#"locator('#f').contentFrame().filter({ hasText: /a b/i }).getByRole('heading', { name: 'It\'s >> "so"', level: 2, exact: true }).nth(0)"#
        );
        assert_eq!(parse("a[href=x]"), [Part::Css("a[href=x]".to_owned())]);
        assert_eq!(parse("//a"), [Part::Other("//a".to_owned())]);
    }
}
