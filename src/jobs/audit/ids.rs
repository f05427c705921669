//! The ids of risks, which outlive edits around their code.

use std::collections::{BTreeSet, HashMap, HashSet};

use redress_core::pattern;
use redress_scan::audit::{Form, Model, RiskKind, RiskSite};

pub struct Ids<'n> {
    pub of_sites: Vec<String>,
    taken: HashSet<String>,
    /// Those that the risk file or the command has.
    pub named: BTreeSet<&'n str>,
    named_by_end: HashMap<&'n str, &'n str>,
    /// The sites of each function, by its slug.
    namesakes: HashMap<String, Vec<usize>>,
}

fn slug(text: &str) -> String {
    pattern!(r"[^a-z\d]+").replace_all(&text.to_lowercase(), "-").trim_matches('-').to_owned()
}

fn hash(text: &str, length: usize) -> String {
    format!("{:.length$}", sha1_smol::Sha1::from(text).digest().to_string())
}

/// Where names clash, the code tells them apart.
fn with_hash(site: &RiskSite) -> String {
    format!("{}-{}", slug(&site.label), hash(&format!("{} {}", site.at.path, site.code), 4))
}

impl<'n> Ids<'n> {
    pub fn new(model: &Model, named: BTreeSet<&'n str>) -> Self {
        let named_by_end = named.iter().rev().filter_map(|id| Some((id.rsplit_once('-')?.1, *id))).collect();
        let mut ids = Self {
            of_sites: Vec::new(),
            taken: HashSet::new(),
            named,
            named_by_end,
            namesakes: HashMap::new(),
        };
        let mut counts = HashMap::<_, usize>::new();
        model.sites.iter().for_each(|it| *counts.entry((it.kind, it.label.to_lowercase())).or_default() += 1);
        for (position, site) in model.sites.iter().enumerate() {
            let is_alone = counts[&(site.kind, site.label.to_lowercase())] == 1;
            let id = format!(
                "{}-{}",
                site.kind.name(),
                if is_alone { slug(&site.label) } else { with_hash(site) }
            );
            let mut numbered = (1..).map(|n| if n > 1 { format!("{id}-{n}") } else { id.clone() });
            ids.of_sites.extend(numbered.find(|id| ids.taken.insert(id.clone())));
            ids.namesakes.entry(slug(&site.label)).or_default().push(position);
        }
        ids
    }

    /// It is none of its sites' ids, so that what was said of one is not taken for all, and it ends in a hash of what they share.
    pub fn of_family(&self, sites: &[usize], likeness: &str, model: &Model) -> String {
        let (all, end) = (|| sites.iter().map(|it| &model.sites[*it]), format!("-{}", hash(likeness, 6)));
        let site = all().find(|it| it.form == Form::Declared).unwrap_or(&model.sites[sites[0]]);
        let name = if site.form == Form::Effect { &site.label } else { &site.code };
        match self.named_by_end.get(&end[1..]) {
            Some(id) => (*id).to_owned(),
            None if sites.len() == 1 => self.of_sites[sites[0]].clone(),
            None => format!("{}-all-{}{end}", site.kind.name(), slug(&format!("{name:.32}"))),
        }
    }

    /// Gives a site an id that was written down before it gained a namesake, lost one, or was taken for another kind.
    /// `is_meant` goes by what else was written. In doubt, no site gets it.
    pub fn restore(&mut self, id: &str, model: &Model, is_meant: impl Fn(&RiskSite) -> bool) -> Option<()> {
        let (kind, name) = id
            .split_once('-')
            .filter(|(kind, _)| RiskKind::NAMES.contains(kind) && !self.taken.contains(id))?;
        let names = [name, name.rsplit_once('-').map_or("", |it| it.0)];
        let near = names
            .iter()
            .filter_map(|it| self.namesakes.get(*it))
            .flatten()
            .map(|it| (*it, &model.sites[*it]));
        let fits = |(position, site): &(usize, &RiskSite)| {
            !self.named.contains(self.of_sites[*position].as_str())
                && (name == with_hash(site) || name == slug(&site.label) && is_meant(site))
        };
        let mut found = Vec::from_iter(near.filter(fits));
        if found.len() > 1 {
            found.retain(|(_, site)| site.kind.name() == kind);
        }
        let [(position, _)] = found[..] else { return None };
        self.taken.insert(id.to_owned()).then(|| id.clone_into(&mut self.of_sites[position]))
    }
}
