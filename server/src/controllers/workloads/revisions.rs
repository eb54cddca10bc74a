//! The ControllerRevisions in which StatefulSets and DaemonSets keep their templates.

use std::sync::Arc;

use super::family;
use crate::{
    Result, Value,
    controllers::Api,
    store::{Place, Stored},
    value,
};

const REVISIONS: &str = "controllerrevisions.apps";
/// The label by which a Pod names its revision.
pub(super) const POD_LABEL: &str = "controller-revision-hash";

/// A workload's revisions, oldest first. The last is that of its present template.
pub(super) struct History(Vec<Value>);

impl History {
    /// Records the present template if it is new, or makes its old revision the latest again.
    pub async fn update(api: &Api, workload: &Value, hash_label: &str) -> Result<History> {
        let owned = family::controlled(api, workload, REVISIONS);
        let mut all: Vec<Value> = owned.iter().map(|revision| revision.to_value()).collect();
        all.sort_by_key(|revision| revision.get("revision").int());
        let next = all.last().map_or(1, |latest| latest.get("revision").int().saturating_add(1));
        let template = workload.at("spec.template");
        match all.iter().rposition(|revision| template_of(revision) == *template) {
            Some(index) if index + 1 == all.len() => {}
            Some(index) => {
                let mut restored = all.remove(index);
                restored.set("revision", next);
                all.push(api.update(&place(&restored), "", restored).await?.to_value());
            }
            None => {
                // A revision of that name may be left from an earlier workload of this name.
                let hashes = (0..).map(|collisions| family::template_hash(template, collisions));
                let name = |hash: &str| format!("{}-{hash}", workload.name());
                let hash = { hashes }
                    .find(|hash| api.get(REVISIONS, workload.namespace(), &name(hash)).is_none())
                    .unwrap_or_default();
                let mut revision = value!({
                    "metadata": {"name": name(&hash), "namespace": workload.namespace(), "ownerReferences": [family::controller_reference(workload)]},
                    "data": {"spec": {"template": template}},
                    "revision": next,
                });
                revision.copy_from(template, "metadata.labels").copy_from(workload, "metadata.annotations");
                revision.set("data.spec.template.$patch", "replace");
                family::label(&mut revision, hash_label, hash);
                all.push(api.create(REVISIONS, revision).await?);
            }
        }
        Ok(History(all))
    }

    pub fn latest(&self) -> &Value {
        &self.0[self.0.len() - 1]
    }

    pub fn named(&self, name: &str) -> Option<&Value> {
        self.0.iter().find(|revision| revision.name() == name)
    }

    /// Deletes the oldest revisions beyond the limit, but none that a Pod still runs.
    pub async fn trim(&self, api: &Api, workload: &Value, pods: &[Arc<Stored>]) -> Result<()> {
        let limit = workload.at("spec.revisionHistoryLimit").int().max(0) as usize;
        let is_used = |revision: &Value| {
            pods.iter().filter_map(|pod| pod.labels.get(POD_LABEL)).any(|hash| revision.name().ends_with(hash.str()))
        };
        for revision in self.0[..self.0.len().saturating_sub(limit + 1)].iter().filter(|revision| !is_used(revision)) {
            api.delete(&place(revision), revision.uid(), "Background").await?;
        }
        Ok(())
    }
}

pub(super) fn template_of(revision: &Value) -> Value {
    let mut template = revision.at("data.spec.template").clone();
    template.remove("$patch");
    template
}

fn place(revision: &Value) -> Place {
    Place::new(REVISIONS, revision.namespace(), revision.name())
}
