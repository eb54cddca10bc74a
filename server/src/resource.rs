//! What discovery says of a resource. The catalog lists the built-in ones, and each CRD adds its own.

use crate::{Qualified, Str, schema::SchemaRef};

/// One resource in one version of one group.
#[derive(Clone)]
pub(crate) struct Resource {
    pub group: Str,
    pub version: Str,
    /// Such as `Deployment`.
    pub kind: Str,
    pub list_kind: Str,
    pub plural: Str,
    pub singular: Str,
    pub short_names: Vec<Str>,
    pub categories: Vec<Str>,
    pub namespaced: bool,
    /// In discovery's order.
    pub verbs: Vec<Verb>,
    pub subresources: Vec<Subresource>,
    pub schema: SchemaRef,
}

#[derive(Clone)]
pub(crate) struct Subresource {
    pub name: Str,
    /// The `apiVersion` of the objects that it takes and gives, such as `autoscaling/v1`.
    pub api_version: Str,
    /// Their kind, such as `Scale`.
    pub kind: Str,
    pub verbs: Vec<Verb>,
    pub schema: SchemaRef,
}

/// What a request does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verb {
    /// POST.
    Create,
    /// DELETE of one object.
    Delete,
    /// DELETE of a collection.
    DeleteCollection,
    /// GET of one object.
    Get,
    /// GET of a collection.
    List,
    /// PATCH of any type, apply included.
    Patch,
    /// PUT.
    Update,
    /// GET of a collection's changes.
    Watch,
}

impl Verb {
    /// Every verb, by name.
    pub const ALL: [Verb; 8] = {
        use Verb::*;
        [Create, Delete, DeleteCollection, Get, List, Patch, Update, Watch]
    };

    /// The name that discovery and RBAC use.
    pub fn as_str(self) -> &'static str {
        ["create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"][self as usize]
    }

    /// The verb of that name.
    pub fn named(name: &str) -> Option<Verb> {
        Verb::ALL.into_iter().find(|verb| verb.as_str() == name)
    }

    /// Whether it may change the cluster.
    pub fn is_write(self) -> bool {
        !matches!(self, Verb::Get | Verb::List | Verb::Watch)
    }
}

impl Resource {
    /// Such as `deployments.apps`.
    pub fn group_resource(&self) -> Qualified<'_> {
        Qualified { group: &self.group, name: &self.plural }
    }

    /// Such as `Deployment.apps`.
    pub fn group_kind(&self) -> Qualified<'_> {
        Qualified { group: &self.group, name: &self.kind }
    }

    pub fn subresource(&self, name: &str) -> Option<&Subresource> {
        self.subresources.iter().find(|subresource| subresource.name == name)
    }
}

/// Joins a group and a version, as in `apps/v1` and `v1`.
pub(crate) fn api_version(group: &str, version: &str) -> Str {
    if group.is_empty() { version.into() } else { smol_str::format_smolstr!("{group}/{version}") }
}

/// The group and the version of an `apiVersion`.
pub(crate) fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

/// Stable versions outrank betas, and those alphas; then the higher numbers win. Any other name ranks lowest.
pub(crate) fn version_rank(version: &str) -> Option<(u8, u64, u64)> {
    let number = |text: &str| text.parse().ok().filter(|_| !text.starts_with('+'));
    let numbers = version.strip_prefix('v')?;
    let unstable = |stage, rank| numbers.split_once(stage).map(|(major, minor)| (rank, major, minor));
    let (rank, major, minor) = unstable("alpha", 0).or(unstable("beta", 1)).unwrap_or((2, numbers, "0"));
    Some((rank, number(major)?, number(minor)?))
}
