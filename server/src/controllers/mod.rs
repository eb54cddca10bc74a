//! The cluster's own controllers. They read the store, and write through the verbs like any client.

mod agenda;
mod aggregation;
mod api;
mod events;
mod garbage;
mod ip_address;
mod namespace;
mod protection;
mod registration;
mod timers;
pub(crate) mod workloads;

pub(crate) use agenda::{Agenda, FollowUp};
pub(crate) use api::Api;
pub(crate) use events::Journal;
use futures::future::BoxFuture;
pub(crate) use timers::Timers;

use crate::{
    Cluster, Controllers, Result,
    store::{Change, Place},
};

pub(crate) struct Controller {
    /// The field manager of its writes.
    pub manager: &'static str,
    /// The lowest level at which it runs.
    pub level: Controllers,
    /// Names the objects that need a look after a commit. It sees every commit, so it must dismiss most at a glance.
    pub observe: fn(&Cluster, &Change, &mut Vec<Place>),
    /// Brings one object, which may be gone, a step closer to what it should be. After a conflict it runs
    /// again at once, and after any other failure later.
    pub reconcile: fn(Api, Place) -> BoxFuture<'static, Result<()>>,
}

/// The field manager that the real controllers share.
const MANAGER: &str = "kube-controller-manager";

/// Every controller. Its place in this order identifies it.
fn all() -> impl Iterator<Item = &'static Controller> {
    CONTROLLERS.iter().chain(workloads::CONTROLLERS).chain(workloads::SUMMARIES).copied()
}

/// Whether the controller at this place only reports on Pods, and changes none.
fn is_summary(index: usize) -> bool {
    index >= CONTROLLERS.len() + workloads::CONTROLLERS.len()
}

static CONTROLLERS: &[&Controller] = &[
    &crate::crd::controller::CONTROLLER,
    &garbage::CONTROLLER,
    &namespace::CONTROLLER,
    &protection::CONTROLLER,
    &aggregation::CONTROLLER,
    &ip_address::CONTROLLER,
    &registration::CONTROLLER,
];
