//! The table of built-in resources.

use super::{Parts, cut, parts, types, version_range};
use crate::{
    KubernetesVersion, Str, Verb,
    resource::{Resource, Subresource, split_api_version},
};

static TABLE: &str = include_str!("resources.txt");

/// A resource's place in the table, with what it is looked up by. Few are ever used, so the rest is read on demand.
#[derive(Clone, Copy)]
pub(crate) struct Listing {
    pub api_version: &'static str,
    pub group: &'static str,
    pub plural: &'static str,
    /// The table from its type's name on.
    text: &'static str,
}

/// What a real server of this version serves by default, in the order of its discovery.
pub(crate) fn listings(version: KubernetesVersion) -> Vec<Listing> {
    read(version, false)
}

/// The alpha and beta resources of this version, which a real server serves only when told to.
pub(crate) fn optional_listings(version: KubernetesVersion) -> Vec<Listing> {
    read(version, true)
}

/// The `groupPriorityMinimum` and `versionPriority` of a group version that the reference server has an APIService for.
pub(crate) fn priorities(api_version: &str) -> Option<(i64, i64)> {
    let (group, version) = cut(facts_of(api_version, None)?, b' ');
    Some((group.parse().ok()?, version.parse().ok()?))
}

/// What discovery gives as a built-in resource's `storageVersionHash`.
pub(crate) fn storage_version_hash(api_version: &str, plural: &str) -> Option<&'static str> {
    parts(facts_of(api_version, Some(plural))?, b' ').find_map(|word| word.strip_prefix("hash="))
}

/// The rest of a group version's line, or of the line of one of its resources.
fn facts_of(api_version: &str, plural: Option<&str>) -> Option<&'static str> {
    let mut lines = parts(TABLE, b'\n').map(|line| cut(line, b' '));
    let (_, facts) = lines.find(|(heading, _)| *heading == api_version)?;
    let Some(plural) = plural else { return Some(facts) };
    let mut resources = lines.take_while(|(heading, _)| heading.is_empty()).map(|(_, line)| cut(line, b' '));
    resources.find(|(name, _)| *name == plural).map(|(_, facts)| facts)
}

/// Whether any covered version of Kubernetes has this API group without a CRD or an extension server.
pub fn is_built_in_group(group: &str) -> bool {
    parts(TABLE, b'\n').any(|line| !line.starts_with(' ') && split_api_version(line).0 == group)
}

fn read(version: KubernetesVersion, optional: bool) -> Vec<Listing> {
    let (mut listings, mut api_version, mut group) = (Vec::new(), "", "");
    let mut rest = TABLE;
    while !rest.is_empty() {
        let (line, later) = cut(rest, b'\n');
        match line.as_bytes() {
            [b' ', b'/', ..] => {}
            [b' ', ..] => {
                let (facts, versions) = cut(line, b'@');
                if facts.trim_ascii_end().ends_with(" optional") == optional
                    && (versions.is_empty() || version_range(versions).contains(version))
                {
                    let (plural, text) = cut(&rest[1..], b' ');
                    listings.push(Listing { api_version, group, plural, text });
                }
            }
            _ => {
                api_version = cut(line, b' ').0;
                group = split_api_version(api_version).0;
            }
        }
        rest = later;
    }
    listings
}

impl Listing {
    pub fn kind(&self) -> &'static str {
        kind_of(cut(self.text, b' ').0)
    }

    pub fn resource(&self) -> Resource {
        let mut lines = parts(self.text, b'\n');
        let mut resource = resource(self.api_version, self.plural, parts(lines.word(), b' '));
        let subresources = lines.map_while(|line| line.strip_prefix(" /"));
        resource.subresources = subresources.map(|line| subresource(self.api_version, parts(line, b' '))).collect();
        resource
    }
}

fn resource(api_version: &'static str, plural: &'static str, mut words: Parts) -> Resource {
    let (group, version) = split_api_version(api_version);
    let type_name = words.word();
    let kind = kind_of(type_name);
    let mut resource = Resource {
        group: Str::new_static(group),
        version: Str::new_static(version),
        kind: Str::new_static(kind),
        list_kind: [kind, "List"].concat().into(),
        plural: Str::new_static(plural),
        singular: kind.to_ascii_lowercase().into(),
        short_names: Vec::new(),
        categories: Vec::new(),
        verbs: verbs(words.word()),
        namespaced: words.word() == "namespaced",
        subresources: Vec::new(),
        schema: types::link(type_name),
    };
    for word in words {
        match cut(word, b'=') {
            ("short", names) => resource.short_names = parts(names, b',').map(Str::new_static).collect(),
            ("categories", names) => resource.categories = parts(names, b',').map(Str::new_static).collect(),
            _ => {}
        }
    }
    resource
}

fn subresource(parent_api_version: &'static str, mut words: Parts) -> Subresource {
    let (name, type_name) = (words.word(), words.word());
    Subresource {
        name: Str::new_static(name),
        kind: Str::new_static(kind_of(type_name)),
        verbs: verbs(words.word()),
        api_version: Str::new_static(words.next().unwrap_or(parent_api_version)),
        schema: types::link(type_name),
    }
}

fn kind_of(type_name: &str) -> &str {
    cut(cut(type_name, b'.').1, b'.').1
}

fn verbs(list: &'static str) -> Vec<Verb> {
    match list {
        "*" => Verb::ALL.to_vec(),
        "get,patch,update" => vec![Verb::Get, Verb::Patch, Verb::Update],
        _ => parts(list, b',').filter_map(Verb::named).collect(),
    }
}
