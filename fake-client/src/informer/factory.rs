//! Hands out informers, one for each kind, namespace and filter.

use std::{any::TypeId, fmt, sync::Arc, time::Duration};

use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, ObjectMeta},
    runtime::watcher::Config,
};
use parking_lot::Mutex;

use super::{
    Informer, Kind, Lister, NotSynced, Scope,
    shared::{self, Core},
};

/// A shared informer factory: everyone who asks for the same kind, namespace and filter shares one watch and cache.
///
/// A clone is a handle. So are the narrower views that [`namespace`](Informers::namespace),
/// [`labels`](Informers::labels), [`fields`](Informers::fields) and [`tweak`](Informers::tweak) give: all are started,
/// synced and shut down together.
#[derive(Clone)]
pub struct Informers {
    client: Client,
    namespace: String,
    config: Config,
    registry: Arc<Mutex<Registry>>,
}

type MetadataTransform = Arc<dyn Fn(&mut ObjectMeta) + Send + Sync>;

#[derive(Default)]
struct Registry {
    informers: Vec<(Identity, Core)>,
    resync: Duration,
    transform: Option<MetadataTransform>,
    shut_down: bool,
}

#[derive(PartialEq)]
struct Identity {
    rust_type: TypeId,
    url: String,
    config: Config,
}

impl Informers {
    /// A factory for all namespaces, with no filter and no resync.
    pub fn new(client: Client) -> Informers {
        Informers { client, namespace: String::new(), config: Config::default(), registry: Arc::default() }
    }

    /// Sets the [resync period](Informer::resync) that the factory's later informers begin with.
    #[must_use]
    pub fn resync(self, period: Duration) -> Informers {
        self.registry.lock().resync = period;
        self
    }

    /// Sets a [transform](Informer::transform) of metadata for the factory's later informers, whatever their kind.
    #[must_use]
    pub fn transform(self, transform: impl Fn(&mut ObjectMeta) + Send + Sync + 'static) -> Informers {
        self.registry.lock().transform = Some(Arc::new(transform));
        self
    }

    /// The view of one namespace. It does not narrow cluster-scoped kinds.
    #[must_use]
    pub fn namespace(&self, namespace: &str) -> Informers {
        Informers { namespace: namespace.to_owned(), ..self.clone() }
    }

    /// The view of the objects that also match a label selector, such as `app=web,tier!=db`.
    #[must_use]
    pub fn labels(&self, selector: &str) -> Informers {
        self.tweak(|config| narrow(&mut config.label_selector, selector))
    }

    /// The view of the objects that also match a field selector, such as `spec.nodeName=n1`.
    #[must_use]
    pub fn fields(&self, selector: &str) -> Informers {
        self.tweak(|config| narrow(&mut config.field_selector, selector))
    }

    /// The view with other list and watch options, such as the page size or streaming lists.
    #[must_use]
    pub fn tweak(&self, tweak: impl FnOnce(&mut Config)) -> Informers {
        let mut view = self.clone();
        tweak(&mut view.config);
        view
    }

    /// The informer of a kind. `of::<PartialObjectMeta<K>>()` watches metadata alone.
    pub fn of<K: Kind<DynamicType: Default>>(&self) -> Informer<K> {
        self.of_with(&K::DynamicType::default())
    }

    /// The informer of a kind that has no Rust type. For a cluster-scoped one, ask a view that has no namespace.
    pub fn dynamic(&self, resource: &ApiResource) -> Informer<DynamicObject> {
        self.of_with(resource)
    }

    /// The informer of any type whose kind is a value.
    pub fn of_with<K: Kind>(&self, kind: &K::DynamicType) -> Informer<K> {
        let api = K::Scope::constrain(Api::all_with(self.client.clone(), kind), &self.namespace);
        let identity =
            Identity { rust_type: TypeId::of::<K>(), url: api.resource_url().to_owned(), config: self.config.clone() };
        let mut registry = self.registry.lock();
        if let Some(core) = registry.find(&identity) {
            return Informer::over(core);
        }
        let mut informer = Informer::new_with(api, self.config.clone(), kind).resync(registry.resync);
        if let Some(transform) = registry.transform.clone() {
            informer = informer.transform(move |object: &mut K| transform(object.meta_mut()));
        }
        registry.add(identity, informer.core.clone());
        informer
    }

    /// The listers of this view's informers.
    pub fn listers(&self) -> Listers {
        Listers(self.clone())
    }

    /// Starts the informers that have been asked for so far. Call it again after asking for more.
    pub fn start(&self) {
        self.all().iter().for_each(Core::start);
    }

    /// Starts them, and waits until each has its first list in its cache. False if one was shut down first.
    pub async fn synced(&self) -> bool {
        shared::all_synced(&self.all()).await
    }

    /// Like [`synced`](Informers::synced), but gives up after `limit` and says which are late and why.
    pub async fn synced_within(&self, limit: Duration) -> Result<(), NotSynced> {
        shared::synced_within(&self.all(), limit).await
    }

    /// Shuts every informer down, and waits until their watches have ended. Later ones never start.
    pub async fn shut_down(&self) {
        self.registry.lock().shut_down = true;
        futures::future::join_all(self.all().iter().map(Core::shut_down)).await;
    }

    fn all(&self) -> Vec<Core> {
        self.registry.lock().informers.iter().map(|(_, core)| core.clone()).collect()
    }
}

impl Registry {
    fn find(&self, identity: &Identity) -> Option<Core> {
        self.informers.iter().find(|(known, _)| known == identity).map(|(_, core)| core.clone())
    }

    fn add(&mut self, identity: Identity, core: Core) {
        if self.shut_down {
            core.stop();
        }
        self.informers.push((identity, core));
    }
}

fn narrow(selector: &mut Option<String>, more: &str) {
    let parts = selector.as_deref().into_iter().chain([more]).filter(|part| !part.is_empty());
    *selector = Some(parts.collect::<Vec<_>>().join(",")).filter(|joined| !joined.is_empty());
}

impl fmt::Debug for Informers {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Informers");
        fields.field("namespace", &self.namespace).field("config", &self.config).finish_non_exhaustive()
    }
}

/// The listers of a factory, for the accessors of [`api_group!`](crate::api_group).
///
/// Asking for a lister asks for its informer, which must then be started like any other.
#[derive(Clone, Debug)]
pub struct Listers(Informers);

impl Listers {
    /// The lister of a kind.
    pub fn of<K: Kind<DynamicType: Default>>(&self) -> Lister<K> {
        self.0.of().lister()
    }
}
