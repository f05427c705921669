//! Which tests get to each site: by the calls in the code, until a run shows better.

use std::collections::HashSet;

use redress_core::experiment::{Lines, Run};
use redress_core::outcome::TestResult;
use redress_core::text::count;
use redress_core::{paths, words};
use redress_scan::audit::{Form, Level, Model, RiskSite};

use super::document::{Reach, Risk, Status};
use super::risks;

const MAX_TESTS: usize = 20;
const NEAR_LINES: usize = 200;

#[derive(Default)]
pub struct Visits {
    pub tests: Vec<Reach>,
    /// Whether a traced run ran the site's line.
    has_run: Option<bool>,
    /// `tests` are those that did.
    pub is_exact: bool,
}

/// For each of the model's sites.
pub struct Reaching(pub Vec<Visits>);

impl Reaching {
    pub fn inferred(model: &Model) -> Self {
        let of = |site: &RiskSite| {
            let real =
                site.reached_by.iter().filter(|it| !model.tests[it.test].is_skipped && !it.is_replaced);
            let tests = real.map(|it| {
                let (test, boundary) =
                    (&model.tests[it.test], if it.is_by_request { "request" } else { "call" });
                let (path, line) = (test.at.path.clone(), test.at.line);
                Reach {
                    test: test.title.clone(),
                    path,
                    line,
                    boundary: boundary.to_owned(),
                    mocked: it.mocked.clone(),
                }
            });
            Visits { tests: tests.collect(), ..Visits::default() }
        };
        Self(model.sites.iter().map(of).collect())
    }

    pub fn lines_to_trace(model: &Model) -> Lines {
        let mut lines = Lines::new();
        model
            .sites
            .iter()
            .for_each(|it| lines.entry(it.at.path.clone()).or_default().extend(it.telling_line));
        lines
    }

    /// Unless `is_by_test`, the run was traced as a whole, and only in the files that it has lines of.
    pub fn learn(&mut self, run: &Run, is_by_test: bool, model: &Model) {
        for (site, visits) in model.sites.iter().zip(&mut self.0) {
            let is_near = |path: &String| {
                *path == site.at.path || is_by_test && paths::language(path) == paths::language(&site.at.path)
            };
            let is_traced = run.coverage.values().any(|lines| lines.keys().any(is_near));
            let Some(line) = site.telling_line.filter(|_| is_traced) else { continue };
            let ran = run
                .coverage
                .iter()
                .filter(|(_, lines)| lines.get(&site.at.path).is_some_and(|it| it.contains(&line)));
            let ran = ran.filter_map(|(id, _)| run.result(id)).map(|it| {
                let known =
                    visits.tests.iter().find(|test| test.path == it.path && Some(test.line) == it.line);
                let (boundary, mocked) =
                    known.map_or(("run".to_owned(), None), |it| (it.boundary.clone(), it.mocked.clone()));
                Reach {
                    test: it.id.to_string(),
                    path: it.path.clone(),
                    line: it.line.unwrap_or(1),
                    boundary,
                    mocked,
                }
            });
            let ran: Vec<Reach> = ran.collect();
            visits.has_run = visits.has_run.max(Some(!ran.is_empty()));
            // A request that a decorator refuses runs none of the handler.
            if is_by_test && (!ran.is_empty() || site.form != Form::Declared) {
                (visits.tests, visits.is_exact) = (ran, true);
            } else if ran.is_empty() {
                visits.tests.retain(|it| it.boundary == "request" && site.form == Form::Declared);
            }
        }
    }

    pub fn is_reached(&self, site: usize, model: &Model) -> bool {
        let Visits { tests, has_run, .. } = &self.0[site];
        has_run.filter(|it| *it || model.sites[site].form != Form::Declared).unwrap_or(!tests.is_empty())
    }

    /// Says whether a test reaches a site, or stands in a file with one that may.
    pub fn is_near<'r>(&'r self, site: usize, model: &Model) -> impl Fn(&TestResult) -> bool + use<'r> {
        // The tests that a decorator turns away run none of its function, and mostly stand beside those that do.
        let is_exact = self.0[site].is_exact && model.sites[site].form != Form::Declared;
        let near: HashSet<&str> =
            self.0[site].tests.iter().map(|it| if is_exact { &*it.test } else { &*it.path }).collect();
        move |it| near.contains(&*it.id.0) || near.contains(&*it.path)
    }

    /// Puts each risk's worst site first, and says what is known of it.
    pub fn settle(&self, risks: &mut [Risk], model: &Model) {
        for risk in risks.iter_mut().filter(|it| !it.sites.is_empty()) {
            let survivor = risk.survivor().map(|it| it.site);
            let unreached =
                Vec::from_iter(risk.sites.iter().copied().filter(|it| !self.is_reached(*it, model)));
            let worst = survivor.or(unreached.first().copied()).unwrap_or(risk.sites[0]);
            let (site, visits) = (&model.sites[worst], &self.0[worst]);
            risk.locations.sort_by_key(|it| (&it.path, it.line) != (&site.at.path, site.at.line));
            risk.tests = visits
                .tests
                .iter()
                .filter(|_| self.is_reached(worst, model))
                .take(MAX_TESTS)
                .cloned()
                .collect();
            let told = self.tell(worst, model);
            match risk.status {
                Status::Unprotected if visits.has_run.is_some() => risk.protection += &format!("; {told}"),
                Status::Unreached | Status::Reached | Status::NotWorthTesting => {
                    let share = format!(
                        " (the same for {} more of its {} places)",
                        unreached.len().max(1) - 1,
                        risk.sites.len()
                    );
                    risk.protection = told + if unreached.len() > 1 { &share } else { "" };
                    risk.status = risk.status.max(if unreached.is_empty() {
                        Status::Reached
                    } else {
                        Status::Unreached
                    });
                }
                _ => {}
            }
            risks::aim(risk, site, model);
            risk.nearest_test =
                self.nearest(worst, model).filter(|_| risk.status < Status::Protected).cloned();
            if let Some(it) = &risk.nearest_test {
                let place = if it.test.contains(&it.path) {
                    String::new()
                } else {
                    format!(" ({}:{})", it.path, it.line)
                };
                risk.recommended_proof += &format!(". Start from `{}`{place}", it.test);
                risk.recommended_proof += if visits.is_exact && !visits.tests.is_empty() {
                    ", the nearest test that runs it"
                } else {
                    ""
                };
            }
        }
    }

    /// Of those that ran the site, or the lines around it, the one whose name has most in common with it.
    fn nearest(&self, position: usize, model: &Model) -> Option<&Reach> {
        let (site, own) = (&model.sites[position], &self.0[position]);
        let about = words::split(&format!("{} {}", site.function, site.claim));
        let about: HashSet<&str> = about.split(' ').filter(|it| it.len() > 3).collect();
        let likeness = |test: &Reach| {
            let name = words::split(&format!("{} {}", paths::file_name(&test.path), test.test));
            about.iter().filter(|it| name.contains(**it)).count()
        };
        let is_sure = own.is_exact && !own.tests.is_empty();
        let lines = site.at.line.saturating_sub(NEAR_LINES)..=site.at.line + NEAR_LINES;
        // Without a run, a test of the code beside it is a guess upon a guess.
        let beside = self.0[model.beside(site, &lines)]
            .iter()
            .filter(|it| own.tests.is_empty() && it.has_run.is_some());
        let all = own.tests.iter().chain(beside.flat_map(|it| it.tests.iter().take(MAX_TESTS)));
        let is_fit =
            |it: &&Reach| is_sure || site.is_in_handler && it.boundary == "request" || likeness(it) > 0;
        all.filter(is_fit).min_by_key(|it| std::cmp::Reverse(likeness(it)))
    }

    fn tell(&self, position: usize, model: &Model) -> String {
        let (site, visits) = (&model.sites[position], &self.0[position]);
        let place =
            if site.form == Form::Declared { format!("`{}`", site.function) } else { site.at.to_string() };
        let (tests, in_browser) =
            (count(visits.tests.len(), "test"), model.tests.iter().any(|it| it.level == Level::EndToEnd));
        match (visits.has_run, visits.tests.first(), site.reached_by.iter().find(|it| it.is_replaced)) {
            (Some(true), ..) if visits.is_exact => format!("{tests} ran {place}"),
            (Some(true), ..) => format!("the suite ran {place}"),
            (Some(false), ..) => format!("the trace saw no test run {place}"),
            (_, Some(first), _) => {
                let mocked =
                    first.mocked.as_ref().filter(|_| visits.tests.iter().all(|it| it.mocked.is_some()));
                let mocked = mocked.map_or(String::new(), |it| format!(", with `{it}` mocked"));
                format!("going by names, tests may get to `{}`{mocked}", site.function)
            }
            (.., Some(it)) => format!(
                "the tests found to get to `{}` mock it, as at {}",
                site.function, model.tests[it.test].at
            ),
            _ => format!(
                "without a run, no test could be followed to `{}`{}",
                site.function,
                if in_browser { " (clicks are not followed)" } else { "" }
            ),
        }
    }
}
