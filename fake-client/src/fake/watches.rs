//! Watch faults, with types.

use std::{fmt, marker::PhantomData};

use kubefake_server::control::{Disruption, Injection};

use super::{Fake, Object, object::Address};
use crate::{
    Fault, Outage,
    call::{self, Call},
};

impl Fake {
    /// The watches of a kind, to disrupt or to send events on.
    pub fn watches<K: Object>(&self) -> Watches<K> {
        Watches { fake: self.clone(), call: call::watch::<K>(), kind: PhantomData }
    }

    /// The watches of every kind.
    pub fn all_watches(&self) -> Watches<()> {
        Watches { fake: self.clone(), call: call::anything(), kind: PhantomData }
    }

    /// Forgets all history, as etcd's compaction does. Open watches go on; one that resumes gets a 410.
    pub fn expire_resource_versions(&self) {
        self.cluster.expire_history();
    }
}

/// Some of a fake's watches. An outage covers those that open while it lasts, too.
#[must_use]
pub struct Watches<K> {
    fake: Fake,
    call: Call,
    kind: PhantomData<fn(K)>,
}

impl<K> Watches<K> {
    /// Only those of the client with this name.
    pub fn by(self, client: &str) -> Watches<K> {
        Watches { call: self.call.by(client), ..self }
    }

    /// Only those that asked for this namespace.
    pub fn namespace(self, namespace: &str) -> Watches<K> {
        Watches { call: self.call.namespace(namespace), ..self }
    }

    /// How many are open.
    pub fn open(&self) -> usize {
        self.fake.cluster.control().watches().count(&self.call.0)
    }

    /// Closes them, and keeps their reconnects waiting until the outage ends.
    pub fn disconnect(&self) -> Outage {
        self.disrupt(Disruption::Disconnect)
    }

    /// Holds their events back until the outage ends, so that caches go stale.
    pub fn lag(&self) -> Outage {
        self.disrupt(Disruption::Lag)
    }

    /// Drops the events of the changes that are made until the outage ends. Only a new list reveals those.
    pub fn lose_events(&self) -> Outage {
        self.disrupt(Disruption::Lose)
    }

    /// Ends them with an `ERROR` event. [`Fault::expired`] makes their watchers list again.
    ///
    /// # Panics
    /// This and the `inject` methods panic if no such watch is open. Call [`settle`](Fake::settle) first.
    #[track_caller]
    pub fn fail(&self, fault: Fault) {
        self.inject(&Injection::Error(fault));
    }

    fn disrupt(&self, disruption: Disruption) -> Outage {
        self.fake.cluster.disrupt_watches(self.call.0.clone(), disruption)
    }

    #[track_caller]
    fn inject(&self, injection: &Injection) {
        let reached = self.fake.cluster.inject_event(&self.call.0, injection);
        assert!(reached > 0, "no open watch matches `{}`: if one is about to open, settle first", self.call);
    }
}

impl<K: Object> Watches<K> {
    /// Sends an `ADDED` event, on the watches whose selectors match, without storing anything.
    #[track_caller]
    pub fn inject_added(&self, object: &K) {
        self.inject(&Injection::Added(Address::with_value(object).1));
    }

    /// Sends a `MODIFIED` event likewise.
    #[track_caller]
    pub fn inject_modified(&self, object: &K) {
        self.inject(&Injection::Modified(Address::with_value(object).1));
    }

    /// Sends a `DELETED` event likewise.
    #[track_caller]
    pub fn inject_deleted(&self, object: &K) {
        self.inject(&Injection::Deleted(Address::with_value(object).1));
    }
}

impl<K> fmt::Debug for Watches<K> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Watches({})", self.call)
    }
}
