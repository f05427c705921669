//! The ids of risks, which outlive edits around their code.

use std::collections::{HashMap, HashSet};

use redress_core::pattern;
use redress_scan::audit::{Form, Model, RiskKind, RiskSite};

pub struct Ids {
    pub of_sites: Vec<String>,
    taken: HashSet<String>,
}

fn slug(text: &str) -> String {
    pattern!(r"[^a-z\d]+").replace_all(&text.to_lowercase(), "-").trim_matches('-').to_owned()
}

/// Where names clash, the code tells them apart.
fn with_hash(site: &RiskSite) -> String {
    let hash = sha1_smol::Sha1::from(format!("{} {}", site.at.path, site.code)).digest();
    format!("{}-{:.4}", slug(&site.label), hash.to_string())
}

impl Ids {
    pub fn new(model: &Model) -> Self {
        let (mut ids, mut namesakes) =
            (Self { of_sites: Vec::new(), taken: HashSet::new() }, HashMap::<_, usize>::new());
        model
            .sites
            .iter()
            .for_each(|site| *namesakes.entry((site.kind, slug(&site.label))).or_default() += 1);
        for site in &model.sites {
            let name = slug(&site.label);
            let id = ids.take(
                site.kind,
                if namesakes[&(site.kind, name.clone())] > 1 { with_hash(site) } else { name },
            );
            ids.of_sites.push(id);
        }
        ids
    }

    fn take(&mut self, kind: RiskKind, name: String) -> String {
        let numbered = |n: usize| {
            format!("{}-{name}{}", kind.name(), if n > 1 { format!("-{n}") } else { String::new() })
        };
        (1..).map(numbered).find(|id| self.taken.insert(id.clone())).unwrap_or_default()
    }

    /// It is none of its sites' ids, so that what was said of one site is not taken for all.
    pub fn of_family(&mut self, sites: &[usize], model: &Model) -> String {
        let all = || sites.iter().map(|it| &model.sites[*it]);
        let site = all().find(|it| it.form == Form::Declared).unwrap_or(&model.sites[sites[0]]);
        match site.form {
            _ if sites.len() == 1 => self.of_sites[sites[0]].clone(),
            Form::Effect => self.take(site.kind, format!("all-in-{}", slug(&site.label))),
            _ => {
                self.take(site.kind, format!("all-{}", slug(&site.code.chars().take(40).collect::<String>())))
            }
        }
    }

    /// Gives a site an id that was written down before it gained a namesake, lost one, or was taken for another kind.
    /// `is_meant` goes by what else was written. In doubt, no site gets it.
    pub fn restore(&mut self, id: &str, model: &Model, is_meant: impl Fn(usize, &RiskSite) -> bool) {
        let Some((kind, name)) = id.split_once('-').filter(|(kind, _)| RiskKind::NAMES.contains(kind)) else {
            return;
        };
        let fits = |(position, site): &(usize, &RiskSite)| {
            let own = slug(&site.label);
            name.starts_with(&own) && (name == with_hash(site) || name == own && is_meant(*position, site))
        };
        let mut found: Vec<_> = model.sites.iter().enumerate().filter(fits).collect();
        if found.len() > 1 {
            found.retain(|(_, site)| site.kind.name() == kind);
        }
        if let [(position, _)] = found[..]
            && self.taken.insert(id.to_owned())
        {
            id.clone_into(&mut self.of_sites[position]);
        }
    }
}
