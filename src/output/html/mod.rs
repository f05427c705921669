//! One HTML page for any job: a list that can be filtered and searched, whose entries unfold.
//!
//! A job says what to show. Only the template makes markup, and it escapes every value.

mod block;

use anyhow::Result;
pub use block::Block;
use minijinja::value::Serde;
use minijinja::{Environment, context};
use serde::Serialize;

#[derive(Default, Serialize)]
pub struct HtmlReport {
    pub job: &'static str,
    pub title: String,
    pub advice: String,
    pub facts: Vec<String>,
    pub warnings: Vec<String>,
    /// The kinds of entry, with their counts. Each is a filter.
    pub tiles: Vec<Tile>,
    /// A second filter: its name, and the tags to choose from.
    pub tags: (&'static str, Vec<&'static str>),
    pub map: Vec<Region>,
    /// The heading of the entries' names, then those of their runs.
    pub columns: Vec<&'static str>,
    pub entries: Vec<Entry>,
}

#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Tone {
    Red,
    Amber,
    Violet,
    Blue,
    Green,
    #[default]
    Grey,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Kind {
    pub label: &'static str,
    pub tone: Tone,
}

#[derive(Serialize)]
pub struct Tile {
    pub kind: Kind,
    pub count: usize,
}

/// A row of the map, with a square for each entry in it.
#[derive(Serialize)]
pub struct Region {
    pub name: String,
    /// Positions among the entries.
    pub entries: Vec<usize>,
}

#[derive(Default, Serialize)]
pub struct Entry {
    pub kind: Kind,
    pub title: String,
    pub subtitle: String,
    pub tags: Vec<String>,
    /// For each column, whether each run passed.
    pub runs: Vec<Vec<bool>>,
    pub blocks: Vec<Block>,
}

pub fn render(report: &HtmlReport) -> Result<String> {
    let mut templates = Environment::new();
    templates.add_template("page.html", include_str!("page.html"))?;
    let (style, script) = (include_str!("page.css"), include_str!("page.js"));
    let page =
        templates.get_template("page.html")?.render(context! { sheet => Serde(report), style, script })?;
    Ok(super::inert::html(&page) + "\n")
}
