//! What the tracer knows of a value.

use redress_core::paths::Language;

use super::apis::Api;
use super::heap::Id;
use crate::syntax::source::{Place, Source};
use crate::syntax::{BLOCK, Function};

/// Around the name of an unknown part of a text.
pub const HOLE: [char; 2] = ['‹', '›'];

#[derive(Clone, Copy)]
pub enum Value<'a> {
    /// Certainly null or absent.
    Nothing,
    /// Null when it was last seen.
    Unset,
    /// Some plain data.
    Data,
    Bool(bool),
    Number(f64),
    Text(&'a Text<'a>),
    Object(Id),
    Function(&'a Closure<'a>),
    Foreign(&'a Foreign<'a>),
    Module(usize),
    /// An import that has not been followed yet. Only scopes hold one.
    Link(&'a Link<'a>),
    /// A callback that adds its argument to a list, such as a fixture's `use`.
    Sink(Id),
    Either(&'a [Value<'a>]),
}

#[derive(Clone, Copy)]
pub struct Text<'a> {
    pub text: &'a str,
    /// What it was first assigned to.
    pub name: &'a str,
    /// It can be nothing else, so a condition on it can be decided.
    pub is_exact: bool,
    pub is_regex: bool,
}

#[derive(Clone, Copy)]
pub struct Closure<'a> {
    pub function: &'a Function<'a>,
    pub source: &'a Source<'a>,
    pub scope: Id,
    pub this: Option<Value<'a>>,
    /// The class that declares it.
    pub home: Option<Id>,
    /// The values of its decorators.
    pub marks: &'a [Value<'a>],
    /// Arguments that were given in advance.
    pub given: &'a [Value<'a>],
}

/// A value from outside the project, as the chain of members and calls that led to it.
#[derive(Clone, Copy)]
pub struct Foreign<'a> {
    pub kind: Api,
    pub parent: Option<&'a Foreign<'a>>,
    pub name: &'a str,
    /// Present if this link is a call. Keywords come as one record, after the others.
    pub arguments: Option<&'a [Value<'a>]>,
    /// What it was first assigned to.
    pub alias: &'a str,
    /// It starts a chain, and was imported.
    pub is_a_package: bool,
}

pub struct Link<'a> {
    pub from: &'a Source<'a>,
    pub specifier: &'a str,
    pub member: Option<&'a str>,
}

#[derive(Clone, Copy, Default)]
pub struct Arguments<'a> {
    pub values: &'a [Value<'a>],
    pub keywords: &'a [(&'a str, Value<'a>)],
    /// What any argument that seems to be missing may be, because something unknown was spread.
    pub rest: Option<Value<'a>>,
}

/// A call, with the calls that led to it.
#[derive(Clone, Copy)]
pub struct CallSite<'a> {
    /// From the called name to the end of the call.
    pub place: Place<'a>,
    /// Where the call's whole expression starts.
    pub start: u32,
    pub name: &'a str,
    /// The last name in what it is called on.
    pub receiver: &'a str,
    pub caller: Option<&'a CallSite<'a>>,
}

/// A call that leaves the project's code.
#[derive(Clone, Copy)]
pub struct Step<'a> {
    pub kind: Api,
    pub call: &'a Foreign<'a>,
    pub site: &'a CallSite<'a>,
    /// It is under no condition.
    pub is_certain: bool,
    /// A module makes it as it loads, and only to define a value.
    pub is_defining: bool,
    /// It stands for those of a fixture, which many tests share.
    pub shared: Option<&'a &'a [Step<'a>]>,
}

impl<'a> Value<'a> {
    pub fn alternatives(&self) -> &[Value<'a>] {
        match self {
            Self::Either(all) => all,
            one => std::slice::from_ref(one),
        }
    }

    pub fn text(self) -> Option<&'a str> {
        if let Self::Text(text) = self { Some(text.text) } else { None }
    }

    /// Its text, if no part of that is unknown.
    pub fn literal(self) -> Option<&'a str> {
        self.text().filter(|text| !text.contains(HOLE[0]))
    }

    pub fn foreign(self) -> Option<&'a Foreign<'a>> {
        if let Self::Foreign(foreign) = self { Some(foreign) } else { None }
    }

    pub fn closure(self) -> Option<&'a Closure<'a>> {
        if let Self::Function(closure) = self { Some(closure) } else { None }
    }

    pub fn id(self) -> Option<Id> {
        if let Self::Object(id) = self { Some(id) } else { None }
    }

    pub fn is_absent(self) -> bool {
        matches!(self, Self::Nothing | Self::Unset)
    }

    /// `None` unless it is certain, in every language.
    pub fn truth(self) -> Option<bool> {
        match self {
            Self::Nothing => Some(false),
            Self::Bool(truth) => Some(truth),
            Self::Text(text) if text.is_exact && !text.text.is_empty() => Some(true),
            _ => None,
        }
    }

    pub fn is(self, other: Self) -> bool {
        match (self, other) {
            (Self::Nothing, Self::Nothing) | (Self::Unset, Self::Unset) | (Self::Data, Self::Data) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Number(a), Self::Number(b)) => a == b,
            (Self::Text(a), Self::Text(b)) => a.text == b.text && a.is_exact == b.is_exact,
            (Self::Object(a), Self::Object(b)) | (Self::Sink(a), Self::Sink(b)) => a == b,
            (Self::Function(a), Self::Function(b)) => {
                let is_bound_alike =
                    a.this.zip(b.this).map_or(a.this.is_none() && b.this.is_none(), |(a, b)| a.is(b));
                std::ptr::eq(a.function, b.function)
                    && a.scope == b.scope
                    && is_bound_alike
                    && are_alike(a.given, b.given)
            }
            (Self::Foreign(a), Self::Foreign(b)) => a.is(b),
            (Self::Either(a), Self::Either(b)) => std::ptr::eq(a, b),
            (Self::Module(a), Self::Module(b)) => a == b,
            _ => false,
        }
    }
}

fn are_alike<'a>(a: &[Value<'a>], b: &[Value<'a>]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.is(*b))
}

impl<'a> Foreign<'a> {
    pub fn named(kind: Api, name: &'a str) -> Self {
        Self { kind, parent: None, name, arguments: None, alias: "", is_a_package: false }
    }

    /// It comes from a runner's public plugin, which knows no application.
    pub fn is_from_a_plugin(&'a self) -> bool {
        let is_a_plugin = redress_core::pattern!(
            r"^(playwright-|pytest|xdist|qase|testit|reportportal)|cypress|^(jest|mocha|chai)-"
        );
        self.is_imported() && is_a_plugin.is_match(self.root())
    }

    pub fn is_imported(&'a self) -> bool {
        self.chain().any(|link| link.is_a_package)
    }

    /// It may be any code.
    pub fn is_unseen(&self) -> bool {
        matches!(self.kind, Api::Unknown | Api::Lost)
    }

    /// One member of one thing, or the same call of it. Nothing tells two inert results of one function apart.
    fn is(&self, other: &Self) -> bool {
        let has_same_parent = self.parent.map(std::ptr::from_ref) == other.parent.map(std::ptr::from_ref);
        let is_plain = |it: &Self| it.values().iter().all(|value| value.foreign().is_none());
        std::ptr::eq(self, other)
            || (self.kind, self.name, self.arguments.is_some())
                == (other.kind, other.name, other.arguments.is_some())
                && (self.kind == Api::Inert
                    || has_same_parent && is_plain(self) && are_alike(self.values(), other.values()))
    }

    /// From this link back to the first.
    pub fn chain(&'a self) -> impl Iterator<Item = &'a Foreign<'a>> {
        std::iter::successors(Some(self), |link| link.parent)
    }

    pub fn root(&'a self) -> &'a str {
        self.chain().last().map_or("", |link| link.name)
    }

    pub fn owner(&self) -> &'a str {
        self.parent.map_or("", |parent| parent.name)
    }

    pub fn values(&self) -> &'a [Value<'a>] {
        self.arguments.unwrap_or_default()
    }

    pub fn argument(&self, index: usize) -> Value<'a> {
        self.values().get(index).copied().unwrap_or(Value::Nothing)
    }
}

impl<'a> Arguments<'a> {
    /// Each argument may be this.
    pub fn any(value: Value<'a>) -> Self {
        Self { rest: Some(value), ..Self::default() }
    }

    /// Ruby's.
    pub fn block(&self) -> Value<'a> {
        self.keyword(BLOCK).unwrap_or(Value::Nothing)
    }

    pub fn get(&self, index: usize) -> Value<'a> {
        self.values.get(index).copied().or(self.rest).unwrap_or(Value::Nothing)
    }

    pub fn keyword(&self, name: &str) -> Option<Value<'a>> {
        self.keywords.iter().rfind(|(other, _)| *other == name).map(|(_, value)| *value)
    }

    pub fn after_first(self) -> Self {
        Self { values: self.values.get(1..).unwrap_or_default(), ..self }
    }

    pub fn all(self) -> impl Iterator<Item = Value<'a>> {
        self.values.iter().copied().chain(self.keywords.iter().map(|(_, value)| *value))
    }
}

impl<'a> CallSite<'a> {
    /// `name` is a function's, or `receiver.method`.
    pub fn is_call_of(&self, name: &str) -> bool {
        name.rsplit_once('.').map_or(name == self.name, |parts| parts == (self.receiver, self.name))
    }

    /// The place of the whole expression.
    pub fn whole(&self) -> Place<'a> {
        Place { span: crate::syntax::Span { start: self.start, ..self.place.span }, ..self.place }
    }

    /// From this call outwards.
    pub fn chain(&'a self) -> impl Iterator<Item = &'a CallSite<'a>> {
        std::iter::successors(Some(self), |site| site.caller)
    }
}

impl<'a> Step<'a> {
    /// The calls that lead to it, without those that only run it as a callback which was written inside them.
    pub fn makers(&self) -> impl Iterator<Item = &'a CallSite<'a>> {
        let own = self.site;
        own.chain().filter(move |site| {
            let span = site.place.span;
            let mut inner = own.chain().take_while(|inner| !std::ptr::eq(*inner, *site));
            !inner.any(|it| {
                it.place.is_in(site.place.source) && (span.start..span.end).contains(&it.place.span.start)
            })
        })
    }

    pub fn language(&self) -> Language {
        self.site.place.source.language
    }
}

/// The text without its unknown parts.
pub fn known_parts(text: &str) -> std::vec::IntoIter<&str> {
    text.split(HOLE).step_by(2).collect::<Vec<_>>().into_iter()
}
