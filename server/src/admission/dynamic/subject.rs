//! Whether a webhook or a policy is about a write, and how the write looks to it.

use std::sync::Arc;

use crate::{
    LabelSelector, Map, Result, Value, Verb,
    admission::{Attempt, Operation},
    kinds::Kind,
    resource::split_api_version,
    value,
    verbs::views,
};

/// A write, in the version that a rule names.
#[derive(Clone)]
pub(super) struct Subject<'a> {
    pub attempt: &'a Attempt<'a>,
    kind: Arc<Kind>,
}

impl<'a> Subject<'a> {
    /// The write as these rules see it, if one of them covers it. With `matchPolicy: Equivalent`, a rule for another
    /// version of the resource does too.
    pub fn under(attempt: &'a Attempt<'a>, object: &Value, rules: &Value, match_policy: &Value) -> Option<Subject<'a>> {
        let (call, registry) = (attempt.call, attempt.call.cluster.registry());
        let others =
            registry.versions_of(&call.kind.collection).filter(|kind| kind.is_served && match_policy == "Equivalent");
        let mut versions = std::iter::once(&call.kind).chain(others);
        let kind = versions.find(|kind| rules.items().iter().any(|rule| covers(rule, attempt, object, kind)))?;
        Some(Subject { attempt, kind: kind.clone() })
    }

    /// The write as it was made.
    pub fn as_sent(attempt: &'a Attempt<'a>) -> Subject<'a> {
        Subject { attempt, kind: attempt.call.kind.clone() }
    }

    /// An object of the write in the rule's version.
    pub async fn show(&self, object: &Value) -> Result<Value> {
        self.convert(object, &self.kind).await
    }

    /// The way back from `show`.
    pub async fn take_back(&self, object: &Value) -> Result<Value> {
        self.convert(object, &self.attempt.call.kind).await
    }

    /// A subresource's own type, such as `Scale`, is the same in every version.
    fn is_converted(&self) -> bool {
        let call = self.attempt.call;
        self.attempt.form.kind == call.kind.kind && self.kind.form.api_version != call.kind.form.api_version
    }

    async fn convert(&self, object: &Value, target: &Kind) -> Result<Value> {
        if object.is_null() || !self.is_converted() {
            return Ok(object.clone());
        }
        Ok(views::convert(self.attempt.call, vec![object.clone()], target).await?.pop().unwrap_or_default())
    }

    pub fn form(&self) -> &crate::schema::Form {
        if self.is_converted() { &self.kind.form } else { self.attempt.form }
    }

    /// The `AdmissionRequest`, without its UID and its objects.
    pub fn request(&self, object: &Value) -> Value {
        let (attempt, call) = (self.attempt, self.attempt.call);
        let type_of = |form: &crate::schema::Form| {
            let (group, version) = split_api_version(&form.api_version);
            value!({"group": group, "version": version, "kind": &form.kind})
        };
        let resource_of =
            |kind: &Kind| value!({"group": &kind.group, "version": &kind.version, "resource": &kind.plural});
        let mut request = value!({
            "kind": type_of(self.form()),
            "resource": resource_of(&self.kind),
            "requestKind": type_of(attempt.form),
            "requestResource": resource_of(&call.kind),
            "operation": attempt.operation.as_str(),
            "userInfo": call.request.user.to_value(),
            "dryRun": call.options.dry_run,
            "options": options(attempt),
        });
        let name = [call.request.name.as_str(), object.name()].into_iter().find(|name| !name.is_empty());
        let subresource = Some(call.request.subresource.as_str()).filter(|name| !name.is_empty());
        let namespace = if call.kind.collection == "namespaces" { name } else { Some(call.request.namespace.as_str()) };
        request.set("name", name).set("namespace", namespace.filter(|name| !name.is_empty()));
        request.set("subResource", subresource).set("requestSubResource", subresource);
        request
    }
}

/// A patch is reviewed with the options of the create or the update that it amounts to.
fn options(attempt: &Attempt<'_>) -> Value {
    let mut options = attempt.call.options.sent.clone();
    if attempt.call.request.verb == Verb::Patch {
        options.remove("force");
    }
    if attempt.is(Operation::Delete, "namespaces") {
        options.or_set("preconditions.uid", attempt.old.uid());
    }
    let kind = match attempt.operation {
        Operation::Create => "CreateOptions",
        Operation::Update => "UpdateOptions",
        Operation::Delete => "DeleteOptions",
        Operation::Connect => return Value::Null,
    };
    options.set("apiVersion", "meta.k8s.io/v1").set("kind", kind);
    options
}

fn covers(rule: &Value, attempt: &Attempt<'_>, object: &Value, kind: &Kind) -> bool {
    let request = attempt.call.request;
    let lists = |field: &str, wanted: &str| rule.get(field).contains(wanted) || rule.get(field).contains("*");
    let names_resource = |entry: &Value| {
        let (resource, subresource) = entry.str().split_once('/').unwrap_or((entry.str(), ""));
        ["*", &kind.plural].contains(&resource) && ["*", &request.subresource].contains(&subresource)
    };
    let names = rule.get("resourceNames");
    lists("operations", attempt.operation.as_str())
        && lists("apiGroups", &kind.group)
        && lists("apiVersions", &kind.version)
        && rule.get("resources").items().iter().any(names_resource)
        && ["", "*", if kind.namespaced { "Namespaced" } else { "Cluster" }].contains(&rule.get("scope").str())
        && (names.is_empty() || names.contains(&request.name) || names.contains(object.name()))
}

/// Whether the `namespaceSelector` and the `objectSelector` of a webhook, or of a policy's match, allow a write.
pub(super) fn is_selected(holder: &Value, attempt: &Attempt<'_>, object: &Value) -> bool {
    let matches = |selector: &str, labels: &Map| {
        LabelSelector::from_object(holder.get(selector)).is_none_or(|selector| selector.matches(labels))
    };
    let mut sides =
        [object, attempt.old].into_iter().filter(|side| side.is_set()).map(|side| side.at("metadata.labels").map());
    let call = attempt.call;
    let is_in_namespace = match call.cluster.get("namespaces", "", &call.request.namespace) {
        Some(namespace) => matches("namespaceSelector", &namespace.labels),
        None if call.kind.collection == "namespaces" => {
            sides.clone().next().is_none_or(|own| matches("namespaceSelector", own))
        }
        None => true,
    };
    is_in_namespace && sides.any(|labels| matches("objectSelector", labels))
}
