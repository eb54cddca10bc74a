//! Setting a fake up.

use std::{panic::Location, path::PathBuf, time::Duration};

use k8s_openapi::{jiff::Timestamp, k8s_match};
use kube::{CustomResourceExt, Resource, api::ApiResource, discovery::Scope as DiscoveredScope};
use kubefake_fixtures::{Fault, Faults, Fixtures};
use kubefake_server::{Cluster, Controllers, KubernetesVersion, Options, PodRule, Value, control::Logging, value};
use serde::Serialize;

use super::{Fake, Settings, object::to_value};
use crate::informer::Scope;

/// Collects a fake's kinds, objects and settings. Their order does not matter.
///
/// Seeded objects are validated and defaulted. They keep their status, UIDs and timestamps, may be terminating, and
/// get the namespaces that they need; one without a namespace goes in `default`.
#[must_use = "a builder does nothing until `build`"]
#[derive(Clone)]
pub struct Builder {
    pub(super) options: Options,
    pub(super) fixtures: Fixtures,
    pub(super) pod_rules: Vec<PodRule>,
    settings: Settings,
    /// Each with the place where it was given. They are kept apart, so that the versions of one can be joined.
    crds: Vec<(String, Value)>,
    is_seeded: bool,
}

impl Default for Builder {
    fn default() -> Builder {
        Builder {
            options: Options { version: version_of_the_types(), seed: Some(0), ..Options::default() },
            fixtures: Fixtures::new(),
            pod_rules: Vec::new(),
            settings: Settings { logging: Logging::Clients, timeout: None, hot_loop_limit: 100 },
            crds: Vec::new(),
            is_seeded: false,
        }
    }
}

impl Builder {
    /// Serves a derived kind with its scope, schema, CEL rules and subresources.
    ///
    /// Several versions of one kind may be given. The first is the one that is stored.
    #[track_caller]
    pub fn crd<K: CustomResourceExt>(self) -> Builder {
        self.define(to_value(&K::crd()))
    }

    /// Serves any kind without a schema. It keeps whatever fields it is sent, and has a status subresource.
    #[track_caller]
    pub fn register<K: Resource<DynamicType = (), Scope: Scope>>(self) -> Builder {
        let scope = if K::Scope::NAMESPACED { DiscoveredScope::Namespaced } else { DiscoveredScope::Cluster };
        self.register_dynamic(&ApiResource::erase::<K>(&()), scope)
    }

    /// The same for a kind that has no Rust type.
    #[track_caller]
    pub fn register_dynamic(self, resource: &ApiResource, scope: DiscoveredScope) -> Builder {
        let ApiResource { group, version, kind, plural, .. } = resource;
        self.define(value!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.{group}")},
            "spec": {
                "group": group,
                "names": {"kind": kind, "plural": plural},
                "scope": if scope == DiscoveredScope::Cluster { "Cluster" } else { "Namespaced" },
                "versions": [{"name": version, "served": true, "storage": true, "subresources": {"status": {}}}],
            },
        }))
    }

    /// Seeds an object or a list: typed, dynamic, or `serde_json::json!`.
    #[track_caller]
    pub fn object(mut self, object: impl Serialize) -> Builder {
        self.seeds().object(here(), to_value(&object));
        self
    }

    /// Seeds each of them.
    #[track_caller]
    pub fn objects(mut self, objects: impl IntoIterator<Item: Serialize>) -> Builder {
        for object in objects {
            self = self.object(object);
        }
        self
    }

    /// Seeds an empty namespace.
    #[track_caller]
    pub fn namespace(self, name: &str) -> Builder {
        self.object(value!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}))
    }

    /// Seeds the documents of a YAML or JSON text, CRDs included. It may be indented as a whole.
    #[track_caller]
    pub fn yaml(mut self, text: &str) -> Builder {
        self.seeds().text(format!("the YAML at {}", here()), dedent(text));
        self
    }

    /// Seeds the documents of a file.
    pub fn yaml_file(mut self, path: impl Into<PathBuf>) -> Builder {
        self.seeds().path(path);
        self
    }

    /// Seeds every `.yaml`, `.yml` and `.json` file in and below a folder.
    pub fn yaml_dir(self, path: impl Into<PathBuf>) -> Builder {
        self.yaml_file(path)
    }

    /// Chooses the controllers that run. The default is [`Controllers::Core`].
    pub fn controllers(self, level: Controllers) -> Builder {
        self.options(|options| options.controllers = level)
    }

    /// Sets the version that is reported and whose kinds are served. The default is that of your k8s-openapi feature.
    pub fn kubernetes_version(self, version: KubernetesVersion) -> Builder {
        self.options(|options| options.version = version)
    }

    /// Sets the seed of UIDs, generated names and addresses. It is fixed by default, so a test repeats exactly.
    pub fn seed(self, seed: u64) -> Builder {
        self.options(|options| options.seed = Some(seed))
    }

    /// Sets the time at the start. The default is the wall clock's.
    pub fn epoch(self, epoch: Timestamp) -> Builder {
        self.options(|options| options.epoch = Some(epoch))
    }

    /// Sets any other option of the server.
    pub fn options(mut self, edit: impl FnOnce(&mut Options)) -> Builder {
        edit(&mut self.options);
        self
    }

    /// Logs the writes of the cluster's own controllers too, such as the garbage collector's.
    pub fn log_controllers(mut self) -> Builder {
        self.settings.logging = Logging::ClientsAndControllers;
        self
    }

    /// Sets how long a wait may take by tokio's clock: by default, 15 minutes if it is paused and 10 seconds if not.
    pub fn timeout(mut self, timeout: Duration) -> Builder {
        self.settings.timeout = Some(timeout);
        self
    }

    /// Sets how many writes to one object [`settle`](Fake::settle) takes for a hot loop. The default is 100.
    pub fn hot_loop_limit(mut self, writes: usize) -> Builder {
        self.settings.hot_loop_limit = writes;
        self
    }

    /// Makes the fake.
    ///
    /// # Panics
    /// If a seed is invalid, with the file, line and field of each fault.
    #[track_caller]
    pub fn build(self) -> Fake {
        match self.try_build() {
            Ok(fake) => fake,
            Err(faults) => panic!("the fake cannot be seeded:\n{faults}"),
        }
    }

    /// Makes the fake, or lists every fault of its seeds.
    pub fn try_build(mut self) -> Result<Fake, Faults> {
        for (origin, crd) in std::mem::take(&mut self.crds) {
            self.seeds().object(origin, crd);
        }
        let cluster = Cluster::new(self.options);
        cluster.add_pod_rules(self.pod_rules);
        if self.is_seeded {
            load(&self.fixtures, &cluster)?;
        }
        Ok(Fake::over(cluster, self.settings))
    }

    fn seeds(&mut self) -> &mut Fixtures {
        self.is_seeded = true;
        &mut self.fixtures
    }

    #[track_caller]
    fn define(mut self, mut crd: Value) -> Builder {
        complete(&mut crd);
        let Some((_, known)) = self.crds.iter_mut().find(|(_, known)| known.name() == crd.name()) else {
            self.crds.push((here(), crd));
            return self;
        };
        for version in crd.items_mut("spec.versions") {
            if known.at("spec.versions").find("name", version.get("name").str()).is_null() {
                known.push("spec.versions", &*version.set("storage", false));
            }
        }
        self
    }
}

/// Adds what a server demands and a derived CRD may lack.
fn complete(crd: &mut Value) {
    for version in crd.items_mut("spec.versions") {
        version
            .or_set("schema.openAPIV3Schema", value!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}));
    }
    let group = format!(".{}", crd.at("spec.group").str());
    if group.ends_with(".k8s.io") || group.ends_with(".kubernetes.io") {
        let approval = crd.at_mut("metadata.annotations").map_mut().entry("api-approved.kubernetes.io");
        if approval.is_null() {
            *approval = "unapproved, for tests".into();
        }
    }
}

pub(super) fn load(fixtures: &Fixtures, cluster: &Cluster) -> Result<(), Faults> {
    fixtures.load(cluster).map(|loaded| show(&loaded.warnings))
}

/// Prints warnings where the test harness shows them beside a failure.
pub(super) fn show(warnings: &[Fault]) {
    warnings.iter().for_each(|warning| eprintln!("kubefake: {warning}"));
}

/// The file and line of the test's call.
#[track_caller]
pub(super) fn here() -> String {
    let caller = Location::caller();
    format!("{}:{}", caller.file(), caller.line())
}

/// Takes away the indentation that all lines share, since `---` counts only at the start of a line.
fn dedent(text: &str) -> String {
    let indent = |line: &str| line.bytes().take_while(|byte| *byte == b' ').count();
    let shared = text.lines().filter(|line| !line.trim().is_empty()).map(indent).min().unwrap_or(0);
    text.split_inclusive('\n').map(|line| &line[indent(line).min(shared)..]).collect()
}

fn version_of_the_types() -> KubernetesVersion {
    let minor = k8s_match!((), {
        k8s_if_le_1_33!(() => 33),
        k8s_if_1_34!(() => 34),
        k8s_if_1_35!(() => 35),
        k8s_if_1_36!(() => 36),
        k8s_if_ge_1_37!(() => 37),
    });
    KubernetesVersion::from_minor(minor).expect("the catalog covers every version of k8s-openapi")
}
