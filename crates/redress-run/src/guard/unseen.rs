//! What the guard cannot see into: other protocols, programs without its hooks, and browsers that it does not drive.

use redress_core::pattern;
use redress_core::target::{Standing, testing_line};
use redress_core::traffic::{Level, Request, Verdict};

use super::warden::{Place, State, Warden, why};
use crate::sent::{Action, Caller, Sent};

impl Warden {
    /// A browser's driver takes its commands as requests, and what that browser then sends is out of the hooks' sight.
    pub fn judge_driver(
        &self,
        state: &mut State,
        request: &Request,
        place: &dyn Fn() -> Place,
    ) -> Option<Verdict> {
        let (path, driver) = (request.path(), request.destination().entry());
        let is_web_socket = request.opens_web_socket();
        let any_session = pattern!("/session(/|$)");
        let session_with_id = pattern!(r"/session/[\w-]{32,}");
        let capabilities = pattern!(r#""(desiredC|c)apabilities"\s*:"#);
        let devtools_path = pattern!(r"^/devtools/(browser|page)\b");
        let what = if state.drivers.contains(&driver) && (is_web_socket || any_session.is_match(path))
            || is_web_socket && !state.drivers.is_empty() && session_with_id.is_match(path)
        {
            return Some(Verdict::Send);
        } else if path.ends_with("/session") && capabilities.is_match(&request.body) {
            "webdriver"
        } else if is_web_socket
            && (devtools_path.is_match(path) || request.header("user-agent").starts_with("Playwright/"))
        {
            "a browser driven over a WebSocket"
        } else {
            return None;
        };
        // The system shows the connections of a browser that the run started, but not those of another's.
        let place = place();
        let refusal = if self.standing(&place) == Standing::Ours || state.terms.level.records() {
            self.refuse_unguarded(state, what, true)
        } else if self.is_named(&place) || self.rules.policy.accepts_unguarded {
            None
        } else {
            let advice = format!(
                "If its browser writes to no production host, add `connections = [\"{driver}\"]` under [safety.reads] in redress.toml"
            );
            let sent = Sent::new(
                Action::Blocked,
                &request.method,
                request.address(),
                &Caller::default(),
                &state.terms.root,
            );
            state.log.sent.push(Sent { advice: Some(advice), ..sent });
            Some(format!("redress refused {what}: the guard cannot stop its writes"))
        };
        state.drivers.extend(refusal.is_none().then_some(driver));
        Some(refusal.map_or(Verdict::Send, Verdict::Block))
    }

    /// The error for something whose requests no hook sees, unless it may go on.
    /// `connects_itself` says that the system will still show where they go.
    pub fn refuse_unguarded(&self, state: &mut State, what: &str, connects_itself: bool) -> Option<String> {
        let is_watched = super::can_watch().is_ok() || self.rules.hosts.production.is_empty();
        let is_seen = is_watched && (connects_itself || !state.has_met_others);
        let policy = &self.rules.policy;
        if policy.accepts_unguarded
            || policy.programs.iter().any(|name| name == what)
            || !state.terms.level.records() && is_seen
        {
            return None;
        }
        state.log.unguarded.push(what.to_owned());
        Some(format!("redress refused {what}: the guard cannot stop its writes"))
    }

    fn is_named(&self, place: &Place) -> bool {
        match place {
            Place::Host(to) => self.rules.policy.connections.has(to, &|name| self.lookup(name)),
            Place::Socket { path, .. } => self.rules.policy.sockets.contains(path),
        }
    }

    /// Of a connection that the guard cannot see into.
    fn standing_unseen(&self, place: &Place) -> Standing {
        match (self.standing(place), place) {
            (Standing::Local, Place::Host(to)) if self.proxies.has(to, &|name| self.lookup(name)) => {
                if self.rules.hosts.production.is_empty() {
                    Standing::Unlisted
                } else {
                    Standing::MaybeProduction
                }
            }
            (standing, _) => standing,
        }
    }

    /// Whether a connection that the guard cannot see into must be stopped.
    pub fn stops_unseen(&self, level: Level, place: &Place, program: Option<&String>) -> bool {
        let (standing, policy) = (self.standing_unseen(place), &self.rules.policy);
        let is_vouched_for = || {
            self.is_named(place)
                || program.is_some_and(|name| policy.programs.contains(name))
                || policy.accepts_unguarded && (level == Level::Guarded || standing != Standing::Production)
        };
        standing != Standing::Ours
            && level.protects(standing)
            && (level == Level::Sealed || !is_vouched_for())
    }

    /// Judges such a connection, and logs it. `program` opened it, unless a hooked one did.
    pub fn judge_unseen(
        &self,
        state: &mut State,
        place: &Place,
        program: Option<String>,
        caller: &Caller,
    ) -> Verdict {
        let (level, standing, entry) = (state.terms.level, self.standing_unseen(place), place.entry());
        let action = match self.stops_unseen(level, place, program.as_ref()) {
            // The application that a rehearsal starts needs its database, and would not be started for production.
            true if state.terms.is_rehearsal && standing == Standing::Local && !caller.is_a_test() => {
                Action::Allowed
            }
            true => Action::Blocked,
            false if !level.records() || standing == Standing::Ours => return Verdict::Send,
            false if level == Level::Guarded => Action::Allowed,
            false => Action::Observed,
        };
        let by_name =
            program.as_ref().map(|name| format!("`programs = [\"{name}\"]` or ")).unwrap_or_default();
        let advice = match (level, standing, place) {
            (Level::Sealed, Standing::Production, _) => None,
            (Level::Sealed, ..) => Some(format!(
                "If what it holds may be lost, add `servers = [\"{entry}\"]` under [disposable] in redress.toml"
            )),
            (
                Level::Usual | Level::Listed | Level::Observed,
                Standing::Unlisted | Standing::MaybeProduction,
                Place::Host(to),
            ) => Some(testing_line(to)),
            _ => Some(format!(
                "{}If it only reads, add {by_name}`connections = [\"{entry}\"]` under [safety.reads] in redress.toml",
                why(level, standing)
            )),
        };
        let url = match place {
            Place::Host(to) if to.name.is_some() && !entry.contains(':') => format!("{entry}:{}", to.port),
            _ => entry,
        };
        let refusal =
            format!("redress blocked a connection to {url}: the guard cannot see whether it writes");
        let mut sent = Sent::new(action, "CONNECT", url, caller, &state.terms.root);
        (sent.program, sent.advice) = (program, advice.filter(|_| action == Action::Blocked));
        // A client may try again without end.
        if state.log.sent.last().is_none_or(|last| {
            (&last.url, &last.program) != (&sent.url, &sent.program) || !last.has_sender_of(&sent)
        }) {
            state.log.sent.push(sent);
        }
        if action == Action::Blocked { Verdict::Block(refusal) } else { Verdict::Send }
    }
}
