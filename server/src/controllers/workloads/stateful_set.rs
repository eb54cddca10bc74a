//! StatefulSets: numbered Pods with their claims, made, updated and removed in order.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use super::{
    PODS,
    claims::CLAIMS,
    facts,
    family::{self, Family},
    revisions::{self, History, POD_LABEL},
};
use crate::{
    Controllers, Result, Value,
    controllers::{Api, Controller, MANAGER},
    store::{Place, Stored},
    value,
};

const FAMILY: Family = Family { collection: "statefulsets.apps", kind: "StatefulSet", children: PODS };
const COMPONENT: &str = "statefulset-controller";

pub(super) static CONTROLLER: Controller = Controller {
    manager: MANAGER,
    level: Controllers::Workloads,
    observe: |cluster, change, due| FAMILY.observe(cluster, change, due),
    reconcile: |api, place| Box::pin(reconcile(api, place)),
};

struct Set<'a> {
    api: &'a Api,
    object: &'a Value,
    ordinals: Range<i64>,
    pods: BTreeMap<i64, &'a Arc<Stored>>,
    availability: &'a (dyn Fn(&Stored) -> bool + Sync),
    /// The revision that the Pods below the partition keep, and the one that the rest move to.
    current: &'a Value,
    updated: &'a Value,
}

async fn reconcile(api: Api, place: Place) -> Result<()> {
    let Some(object) = api.read(&place).filter(|set| !set.is_terminating()) else { return Ok(()) };
    let (first, wanted) = (object.at("spec.ordinals.start").int(), object.at("spec.replicas").int());
    let history = History::update(&api, &object, "controller.kubernetes.io/hash").await?;
    let pods = family::children(&api, &object, PODS).await?;
    let prefix = format!("{}-", object.name());
    let ordinal = |pod: &Stored| pod.name().strip_prefix(&prefix)?.parse().ok();
    let mut set = Set {
        api: &api,
        object: &object,
        ordinals: first..first + wanted,
        pods: pods.iter().filter_map(|pod| Some((ordinal(pod)?, pod))).collect(),
        availability: &family::availability(&api, &object),
        current: history.named(object.at("status.currentRevision").str()).unwrap_or(history.latest()),
        updated: history.latest(),
    };
    family::check_size(&api, COMPONENT, &object, wanted).await?;
    if object.at("status.observedGeneration") != object.at("metadata.generation") {
        set.align_claims().await?;
    }
    let outcome = set.step().await;

    let ready = set.pods.values().filter(|pod| facts::of(pod).is_ready()).count();
    if [set.pods.len(), set.count_at(set.updated), ready].iter().all(|count| *count as i64 == wanted) {
        set.current = set.updated;
        history.trim(&api, &object, &pods).await?;
    }
    let status = value!({
        "replicas": set.pods.len(),
        "readyReplicas": ready,
        "availableReplicas": set.pods.values().filter(|pod| set.is_available(pod)).count(),
        "currentReplicas": set.count_at(set.current),
        "updatedReplicas": set.count_at(set.updated),
        "currentRevision": set.current.name(),
        "updateRevision": set.updated.name(),
        "collisionCount": 0,
    });
    family::report(&api, &place, object.clone(), status).await.and(outcome)
}

fn runs(pod: &Stored, revision: &str) -> bool {
    pod.labels.get(POD_LABEL).is_some_and(|name| name == revision)
}

impl Set<'_> {
    fn count_at(&self, revision: &Value) -> usize {
        let name = revision.name();
        self.pods.values().filter(|pod| !pod.is_terminating && runs(pod, name)).count()
    }

    fn is_available(&self, pod: &Stored) -> bool {
        (self.availability)(pod)
    }

    /// Fills the gaps from the bottom, then removes the surplus from the top, then replaces outdated Pods from the top.
    async fn step(&self) -> Result<()> {
        let is_ordered = self.object.at("spec.podManagementPolicy") != "Parallel";
        let mut is_whole = true;
        for ordinal in self.ordinals.clone() {
            match self.pods.get(&ordinal) {
                Some(pod) if self.is_available(pod) => continue,
                Some(pod) if facts::of(pod).is_finished() && !pod.is_terminating => self.delete(pod).await?,
                Some(_) => {}
                None => self.create(ordinal).await?,
            }
            is_whole = false;
            if is_ordered {
                return Ok(());
            }
        }
        for (ordinal, pod) in self.pods.iter().rev().filter(|(ordinal, _)| !self.ordinals.contains(ordinal)) {
            if !pod.is_terminating {
                self.delete(pod).await?;
                self.drop_claims(*ordinal).await?;
            }
            if is_ordered {
                return Ok(());
            }
        }
        if self.object.at("spec.updateStrategy.type") == "OnDelete" {
            return Ok(());
        }
        let (updated, movable) = (self.updated.name(), self.partition()..self.ordinals.end);
        let mut from_top = self.pods.iter().rev().filter(|(ordinal, _)| movable.contains(ordinal));
        match from_top.find(|(_, pod)| !runs(pod, updated) || !self.is_available(pod)) {
            Some((_, pod)) if !runs(pod, updated) && !pod.is_terminating && (is_whole || !self.is_available(pod)) => {
                self.delete(pod).await
            }
            _ => Ok(()),
        }
    }

    fn partition(&self) -> i64 {
        self.ordinals.start + self.object.at("spec.updateStrategy.rollingUpdate.partition").int()
    }

    async fn create(&self, ordinal: i64) -> Result<()> {
        let name = format!("{}-{ordinal}", self.object.name());
        let revision = if ordinal < self.partition() { self.current } else { self.updated };
        let mut pod = family::child_from(self.object, &revisions::template_of(revision));
        pod.set("metadata.name", &name)
            .set("spec.hostname", &name)
            .set("spec.subdomain", self.object.at("spec.serviceName"));
        family::label(&mut pod, POD_LABEL, revision.name());
        family::label(&mut pod, "statefulset.kubernetes.io/pod-name", &name);
        family::label(&mut pod, "apps.kubernetes.io/pod-index", ordinal.to_string());
        for template in self.object.at("spec.volumeClaimTemplates").items().iter().rev() {
            let claim = self.ensure_claim(template, &name).await?;
            pod.retain_items("spec.volumes", |volume| volume.get("name") != template.name());
            pod.at_mut("spec.volumes")
                .list_mut()
                .insert(0, value!({"name": template.name(), "persistentVolumeClaim": {"claimName": claim}}));
        }
        self.announce("Create", &format!("Pod {name}"), "", self.api.create(PODS, pod).await.map(drop)).await
    }

    async fn ensure_claim(&self, template: &Value, pod: &str) -> Result<String> {
        let name = format!("{}-{pod}", template.name());
        if self.api.get(CLAIMS, self.object.namespace(), &name).is_some() {
            return Ok(name);
        }
        let mut claim = value!({"metadata": template.get("metadata"), "spec": template.get("spec")});
        claim.set("metadata.name", &name).set("metadata.namespace", self.object.namespace());
        for (key, value) in self.object.at("spec.selector.matchLabels").map() {
            family::label(&mut claim, key, value);
        }
        claim.set("metadata.ownerReferences", self.claim_owner().map(|owner| vec![owner]));
        self.announce(
            "Create",
            &format!("Claim {name} Pod {pod}"),
            "success",
            self.api.create(CLAIMS, claim).await.map(drop),
        )
        .await?;
        Ok(name)
    }

    /// The owner that its claims have, if they are to go when it does.
    fn claim_owner(&self) -> Option<Value> {
        let policy = self.object.at("spec.persistentVolumeClaimRetentionPolicy.whenDeleted");
        (policy == "Delete").then(|| family::controller_reference(self.object))
    }

    fn claims_of(&self, ordinal: i64) -> Vec<Arc<Stored>> {
        let name = |template: &Value| format!("{}-{}-{ordinal}", template.name(), self.object.name());
        let templates = self.object.at("spec.volumeClaimTemplates").items().iter();
        templates.filter_map(|template| self.api.get(CLAIMS, self.object.namespace(), &name(template))).collect()
    }

    /// Follows a change of the retention policy. A claim that has another controller is left alone.
    async fn align_claims(&self) -> Result<()> {
        for stored in self.ordinals.clone().flat_map(|ordinal| self.claims_of(ordinal)) {
            let (claim, controller) = (stored.to_value(), &facts::of(&stored).controller);
            let is_ours = |owner: &Value| owner.get("uid") == self.object.uid();
            let is_amiss = if self.claim_owner().is_some() { controller.is_null() } else { is_ours(controller) };
            if is_amiss {
                let others = claim.at("metadata.ownerReferences").items().iter().filter(|owner| !is_ours(owner));
                let owners = others.cloned().chain(self.claim_owner()).collect();
                self.api.set_metadata(&family::place_of(CLAIMS, &stored), &claim, "ownerReferences", owners).await?;
            }
        }
        Ok(())
    }

    async fn drop_claims(&self, ordinal: i64) -> Result<()> {
        if self.object.at("spec.persistentVolumeClaimRetentionPolicy.whenScaled") != "Delete" {
            return Ok(());
        }
        for claim in self.claims_of(ordinal) {
            self.api.delete(&family::place_of(CLAIMS, &claim), &claim.uid, "Background").await?;
        }
        Ok(())
    }

    async fn delete(&self, pod: &Stored) -> Result<()> {
        let outcome = self.api.delete(&family::place_of(PODS, pod), &pod.uid, "Background").await;
        self.announce("Delete", &format!("Pod {}", pod.name()), "", outcome).await
    }

    async fn announce(&self, verb: &str, what: &str, success: &str, outcome: Result<()>) -> Result<()> {
        let (reason, ending) = match &outcome {
            Ok(()) => (format!("Successful{verb}"), if success.is_empty() { "successful" } else { success }.into()),
            Err(error) => (format!("Failed{verb}"), format!("failed error: {error}")),
        };
        let message = format!("{} {what} in StatefulSet {} {ending}", verb.to_lowercase(), self.object.name());
        self.api.record(COMPONENT, self.object, &reason, message).await;
        outcome
    }
}
