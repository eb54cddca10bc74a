//! An ordinary kube controller. Nothing in it knows of kubefake.

use std::{sync::Arc, time::Duration};

use futures::StreamExt;
use k8s_openapi::api::apps::v1::Deployment;
use kube::{
    Api, Client, Resource, ResourceExt,
    api::{Patch, PatchParams},
    runtime::{
        Controller,
        controller::Action,
        events::{Event, EventType, Recorder},
        finalizer::{self, finalizer},
        watcher,
    },
};
use serde_json::json;

use crate::site::{Site, SiteStatus};

pub const NAME: &str = "site-operator";
pub const FINALIZER: &str = "example.com/site";
pub const RETRY: Duration = Duration::from_secs(5);
pub const RECHECK: Duration = Duration::from_secs(600);

struct Context {
    client: Client,
    recorder: Recorder,
}

pub async fn run(client: Client) {
    let context = Context { recorder: Recorder::new(client.clone(), NAME.into()), client: client.clone() };
    Controller::new(Api::<Site>::all(client.clone()), watcher::Config::default())
        .owns(Api::<Deployment>::all(client), watcher::Config::default())
        .run(reconcile, |_, _, _| Action::requeue(RETRY), Arc::new(context))
        .for_each(|_| async {})
        .await;
}

async fn reconcile(site: Arc<Site>, context: Arc<Context>) -> Result<Action, finalizer::Error<kube::Error>> {
    finalizer(&context.api::<Site>(&site), FINALIZER, site, |event| async {
        match event {
            finalizer::Event::Apply(site) => context.apply(&site).await,
            finalizer::Event::Cleanup(site) => {
                context.announce(&site, "Deleted").await.map(|()| Action::await_change())
            }
        }
    })
    .await
}

impl Context {
    async fn apply(&self, site: &Site) -> kube::Result<Action> {
        let name = site.name_any();
        let wanted = Patch::Apply(deployment(site));
        let deployment = self.api::<Deployment>(site).patch(&name, &PatchParams::apply(NAME).force(), &wanted).await?;

        let ready_replicas = deployment.status.and_then(|status| status.ready_replicas).unwrap_or(0);
        let status = SiteStatus { observed_generation: site.metadata.generation, ready_replicas };
        if site.status.as_ref() != Some(&status) {
            // With the resourceVersion, a status that was worked out from an old spec is refused.
            let patch = json!({"metadata": {"resourceVersion": site.resource_version()}, "status": status});
            self.api::<Site>(site).patch_status(&name, &PatchParams::default(), &Patch::Merge(patch)).await?;
        }
        if site.status.as_ref().and_then(|status| status.observed_generation) != site.metadata.generation {
            self.announce(site, "Applied").await?;
        }
        Ok(Action::requeue(RECHECK))
    }

    async fn announce(&self, site: &Site, reason: &str) -> kube::Result<()> {
        let event = Event {
            type_: EventType::Normal,
            reason: reason.into(),
            note: None,
            action: "Reconcile".into(),
            secondary: None,
        };
        self.recorder.publish(&event, &site.object_ref(&())).await
    }

    fn api<K: Resource<Scope = kube::core::NamespaceResourceScope, DynamicType = ()>>(&self, site: &Site) -> Api<K> {
        Api::namespaced(self.client.clone(), &site.namespace().unwrap_or_default())
    }
}

fn deployment(site: &Site) -> serde_json::Value {
    let labels = json!({"site": site.name_any()});
    json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": site.name_any(), "ownerReferences": [site.controller_owner_ref(&())]},
        "spec": {
            "replicas": site.spec.replicas,
            "selector": {"matchLabels": labels},
            "template": {
                "metadata": {"labels": labels},
                "spec": {"containers": [{"name": "web", "image": site.spec.image}]},
            },
        },
    })
}
