//! Alpha and beta kinds, which are served only on request.

use super::{Kind, Rules, rules_of};
use crate::{
    KubernetesVersion, Str,
    catalog::{self, Listing},
    resource::api_version,
    schema::{Schema, Shape},
};

/// The resources that `names` enables.
pub(super) fn enabled(names: &[Str], version: KubernetesVersion) -> Vec<Listing> {
    let listings = if names.is_empty() { Vec::new() } else { catalog::optional_listings(version) };
    listings.into_iter().filter(|listing| is_named(listing, names)).collect()
}

/// The kind of an enabled resource, which is stored as `storage` if a more stable version is served.
pub(super) fn kind(listing: Listing, storage: Option<&Kind>, version: KubernetesVersion) -> Option<Kind> {
    let resource = listing.resource();
    let is_like = |other: &Schema| has_same_fields(&resource.schema, other, version);
    // Without a conversion, an object would lose the fields that the two versions spell differently.
    if storage.is_some_and(|storage| !is_like(&storage.schema)) {
        return None;
    }
    let rules = match catalog::kind_schema(&api_version(&resource.group, "v1"), &resource.kind) {
        Some(stable) if is_like(stable) => rules_of(&resource.group, "v1", &resource.plural),
        _ => &Rules::PLAIN,
    };
    Some(Kind { is_storage: storage.is_none(), ..Kind::new(resource, rules, version) })
}

/// Reads names as kube-apiserver's `--runtime-config` does.
fn is_named(Listing { api_version, plural, .. }: &Listing, enabled: &[Str]) -> bool {
    let stage = if api_version.contains("alpha") { "api/alpha" } else { "api/beta" };
    let names = ["api/all", stage, api_version, &format!("{api_version}/{plural}")];
    enabled.iter().any(|name| names.contains(&name.as_str()))
}

fn has_same_fields(a: &Schema, b: &Schema, version: KubernetesVersion) -> bool {
    match (&a.shape, &b.shape) {
        _ if std::ptr::eq(a, b) => true,
        (Shape::List(a), Shape::List(b)) => has_same_fields(&a.items, &b.items, version),
        (Shape::Object(a), Shape::Object(b)) => {
            let [a, b] = [a, b].map(|object| {
                let fields = object.properties.iter().filter(|field| field.versions.contains(version));
                let fields = fields.map(|field| (field.name.as_str(), &*field.schema));
                fields.chain(object.additional.as_deref().map(|values| ("", values))).collect::<Vec<_>>()
            });
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.0 == b.0 && has_same_fields(a.1, b.1, version))
        }
        (a, b) => std::mem::discriminant(a) == std::mem::discriminant(b),
    }
}

#[cfg(test)]
mod tests {
    use crate::{Cluster, Options, Request, Verb, value};

    #[test]
    fn an_enabled_version_shows_the_stable_ones_objects_if_it_has_the_same_fields() {
        let classes = |verb, version| Request::new(verb, &format!("resource.k8s.io/{version}"), "deviceclasses");
        let claims = Request::new(Verb::List, "resource.k8s.io/v1beta1", "resourceclaims");
        assert_eq!(Cluster::default().handle_now(classes(Verb::List, "v1beta2")).err().unwrap().code, 404);

        let cluster = Cluster::new(Options { enabled_apis: vec!["api/beta".into()], ..Options::default() });
        cluster.handle_now(classes(Verb::Create, "v1beta2").sending(value!({"metadata": {"name": "gpu"}}))).unwrap();
        let stable = cluster.handle_now(classes(Verb::Get, "v1").named("gpu")).unwrap().to_value();
        assert_eq!(stable.get("apiVersion"), "resource.k8s.io/v1");
        assert_eq!(cluster.handle_now(claims).err().unwrap().code, 404);
    }
}
