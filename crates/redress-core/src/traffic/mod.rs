//! The guard's decisions: whether a request writes, and where a run may write.

mod graphql;
mod request;
mod sign_in;
mod wire;

pub use request::{OVERRIDE_HEADERS, Request};
pub use wire::{Cleared, Message, Verdict, Wire, answer_headers};

use crate::endpoint::Endpoint;
use crate::graphql::{Kind, Operation};
use crate::target::{HostList, Standing};

/// What the user has declared of requests.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// Requests that only read.
    pub reads: Vec<Endpoint>,
    /// Writes, whatever else says otherwise.
    pub writes: Vec<Endpoint>,
    /// Not sent, and no failure.
    pub telemetry: Vec<Endpoint>,
    /// The root fields of GraphQL mutations that only read.
    pub mutations: Vec<String>,
    pub allows_sign_in: bool,
    /// Programs that only read, though the guard cannot see into them.
    pub programs: Vec<String>,
    /// Servers that are only read from, though not over HTTP.
    pub connections: HostList,
    /// The same, by their sockets' files.
    pub sockets: Vec<std::path::PathBuf>,
    /// A runner or browser that the guard cannot cover may run all the same.
    pub accepts_unguarded: bool,
}

/// How far a run is trusted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Level {
    /// The user's own first run, which writes where it always does, except to production.
    #[default]
    Usual,
    /// It writes only to hosts that are local or listed.
    Listed,
    /// Code that nobody wrote. It reaches only servers that are its own or disposable.
    Sealed,
    /// It writes nowhere.
    Guarded,
    /// As `Listed`, and each write is recorded.
    Observed,
    /// The manifest lets it write to production, and each write is recorded.
    Excepted,
}

impl Level {
    /// Whether the run must not write there.
    pub fn protects(self, standing: Standing) -> bool {
        match (self, standing) {
            (Self::Excepted, _) => false,
            (Self::Guarded, _) | (_, Standing::Production | Standing::MaybeProduction) => true,
            (Self::Sealed, _) => !matches!(standing, Standing::Ours | Standing::Disposable),
            (Self::Listed | Self::Observed, _) => standing == Standing::Unlisted,
            (Self::Usual, _) => false,
        }
    }

    /// Whether each write is of interest, wherever it goes.
    pub fn records(self) -> bool {
        matches!(self, Self::Guarded | Self::Observed | Self::Excepted)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It looks like a write, and is known to be none.
    Harmless,
    Telemetry,
    Writes,
    /// The user says that it writes.
    DeclaredWrite,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assessment {
    pub effect: Effect,
    /// The one that the server will go by.
    pub method: String,
    /// GraphQL's.
    pub operation: Option<String>,
    /// The root fields of a mutation that is not known to be harmless.
    pub mutations: Vec<String>,
}

impl Policy {
    /// `None` for a plain read.
    pub fn assess(&self, request: &Request) -> Option<Assessment> {
        let (writes, in_url) = (request.write_methods(), graphql::mutations_in_url(request));
        let methods = if writes.is_empty() { vec![request.method.clone()] } else { writes.clone() };
        let is_declared = request.may_be_any(&self.writes, &methods);
        if writes.is_empty() && in_url.is_empty() && !is_declared {
            return None;
        }
        let is_post = !writes.is_empty() && writes.iter().all(|method| method == "POST");
        let in_body = if is_post { graphql::operations_in_body(request) } else { Vec::new() };
        let is_only_graphql = writes.is_empty() || !in_body.is_empty();
        let operations = [in_url, in_body].concat();
        let harmful = operations.iter().find(|operation| !self.is_harmless(operation));
        let is_among = |list: &[Endpoint]| methods.iter().all(|method| request.is_surely_any(list, method));
        let effect = if is_declared {
            Effect::DeclaredWrite
        } else if is_among(&self.telemetry) {
            Effect::Telemetry
        } else if is_among(&self.reads)
            || harmful.is_none()
                && (is_only_graphql
                    || self.allows_sign_in && methods.iter().all(|it| sign_in::is_request(request, it)))
        {
            Effect::Harmless
        } else {
            Effect::Writes
        };
        let operation = harmful.or(operations.first()).map(Operation::to_string);
        let mutations = harmful.map(|it| it.fields.clone()).unwrap_or_default();
        Some(Assessment { effect, method: methods[0].clone(), operation, mutations })
    }

    fn is_harmless(&self, operation: &Operation) -> bool {
        let only_reads = |field: &String| {
            self.mutations.iter().any(|name| name.eq_ignore_ascii_case(field))
                || self.allows_sign_in && sign_in::is_mutation(field, operation.arguments.iter())
        };
        match operation.kind {
            Kind::Query => true,
            Kind::Subscription => false,
            Kind::Mutation | Kind::Persisted => operation.fields.iter().all(only_reads),
        }
    }
}

#[cfg(test)]
mod tests;
