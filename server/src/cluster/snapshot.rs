//! Copies of a cluster, made in constant time.

use std::sync::{Arc, atomic::AtomicU64};

use jiff::Timestamp;
use parking_lot::{Mutex, RwLock};

use super::{Cluster, Controllers, Options, Parts, Surroundings};
use crate::{
    access::Tokens,
    clock::Clock,
    control::Control,
    controllers::Agenda,
    ids::Ids,
    kinds::Registry,
    store::{Contents, Revision, Store},
};

/// The revision of a fresh cluster. The objects that it starts with have lower ones.
pub(super) const FIRST_REVISION: Revision = 200;

/// A cluster's objects and kinds at one moment. It holds nothing of a runtime, so it can live in a static.
#[derive(Clone)]
pub struct Snapshot {
    options: Options,
    contents: Contents,
    surroundings: Surroundings,
    ids: Ids,
    time: Timestamp,
}

impl Snapshot {
    pub(super) fn fresh(options: Options) -> Snapshot {
        let born = options.epoch.unwrap_or_else(Timestamp::now);
        let registry = Registry::built_in(options.version, &options.enabled_apis);
        Snapshot {
            contents: Contents::at(FIRST_REVISION),
            surroundings: Surroundings {
                registry,
                timers: Default::default(),
                ledger: Default::default(),
                journal: Default::default(),
                evicting: Default::default(),
                pod_rules: Arc::default(),
                root_certificate: options.root_certificate.clone(),
                born,
                presumed_owners: imbl::HashSet::new(),
                inert_webhooks: imbl::HashMap::new(),
                webhook_routes: imbl::HashMap::new(),
            },
            ids: Ids::new(options.seed),
            time: born,
            options,
        }
    }

    /// A new cluster with these objects and resourceVersions, and no history or watches.
    pub fn fork(&self) -> Cluster {
        let time = if self.options.epoch.is_some() { self.time } else { self.time.max(Timestamp::now()) };
        Cluster::start(Snapshot { time, ..self.clone() }, self.contents.revision)
    }
}

impl Cluster {
    pub(super) fn start(
        Snapshot { options, contents, surroundings, ids, time }: Snapshot,
        horizon: Revision,
    ) -> Cluster {
        Cluster(Arc::new(Parts {
            options,
            store: Store::new(contents, horizon),
            clock: Clock::starting_at(time),
            surroundings: RwLock::new(surroundings),
            ids: Mutex::new(ids),
            agenda: Agenda::default(),
            control: Control::default(),
            requests: AtomicU64::new(0),
            tokens: Tokens::default(),
        }))
    }

    /// The cluster as it is now.
    pub fn snapshot(&self) -> Snapshot {
        self.agenda().between_rounds(self, || Snapshot {
            options: self.options().clone(),
            contents: self.store().read(Contents::clone),
            surroundings: self.surroundings(Surroundings::clone),
            ids: self.draw(|ids| ids.clone()),
            time: self.now(),
        })
    }

    /// A new cluster that starts as a copy of this one.
    pub fn fork(&self) -> Cluster {
        self.snapshot().fork()
    }

    /// A copy in which no controller runs but the API server's own.
    pub(crate) fn draft(&self) -> Cluster {
        let mut snapshot = self.snapshot();
        snapshot.options.controllers = Controllers::None;
        Cluster::start(snapshot, 0)
    }

    /// Goes back to the objects and kinds of a snapshot. Every watch ends with a 410; resourceVersions and the
    /// clock do not go back.
    pub fn restore(&self, snapshot: &Snapshot) {
        self.agenda().between_rounds(self, || {
            self.store().restore(snapshot.contents.clone());
            self.edit_surroundings(|all| {
                let (webhook_routes, root_certificate) = (all.webhook_routes.clone(), all.root_certificate.clone());
                *all = Surroundings { webhook_routes, root_certificate, ..snapshot.surroundings.clone() };
            });
        });
        self.control().beat();
    }

    /// Goes back to what a fresh server holds, as [`Cluster::restore`] does.
    pub fn reset(&self) {
        self.restore(&Snapshot::fresh(Options { epoch: Some(self.now()), ..self.options().clone() }));
    }
}
