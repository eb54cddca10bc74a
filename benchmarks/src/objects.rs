//! The objects that every contender is given.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::in_process::SHARD_SIZE;

/// The values of an annotation before and after an update. They are equally long, so protobuf can be edited in place.
pub const STATES: [&str; 2] = ["state-0", "state-1"];

/// A resource, and an object of it.
pub struct Sample {
    pub kind: String,
    /// The collection in the namespace `default`.
    pub path: String,
    object: Value,
}

impl Sample {
    /// About 2 KB, before defaults and managedFields.
    pub fn pod() -> Result<Sample> {
        let object = serde_json::from_str(include_str!("../objects/pod.json"))?;
        Ok(Sample { kind: "Pod".into(), path: "/api/v1/namespaces/default/pods".into(), object })
    }

    /// About 50 KB, most of it in a thousand environment variables.
    pub fn large_pod() -> Result<Sample> {
        let mut sample = Sample { kind: "large Pod".into(), ..Sample::pod()? };
        let variable = |index| json!({"name": format!("SETTING_{index}"), "value": format!("the value {index}")});
        sample.object["spec"]["containers"][0]["env"] = (0..1000).map(variable).collect();
        Ok(sample)
    }

    pub fn deployment() -> Result<Sample> {
        let pod = Sample::pod()?.object;
        let object = json!({
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"labels": {"app": "orders"}},
            "spec": {
                "replicas": 3,
                "selector": {"matchLabels": {"app": "orders"}},
                "template": {"metadata": pod["metadata"], "spec": pod["spec"]},
            },
        });
        Ok(Sample { kind: "Deployment".into(), path: "/apis/apps/v1/namespaces/default/deployments".into(), object })
    }

    /// An object of [`pool_definition`].
    pub fn pool() -> Sample {
        let members: Value = (0..40).map(|index| json!({"name": format!("member-{index}"), "zone": "east"})).collect();
        let spec = json!({"max": 5, "leader": "member-7", "members": members});
        let object = json!({"apiVersion": "bench.example/v1", "kind": "Pool", "spec": spec});
        Sample { kind: "Pool".into(), path: "/apis/bench.example/v1/namespaces/default/pools".into(), object }
    }

    /// The object in a file, of one of these CRDs.
    pub fn custom(file: &Path, definitions: &[Value]) -> Result<Sample> {
        let object: Value = serde_json::from_slice(&fs::read(file)?)?;
        let names = definitions
            .iter()
            .map(|definition| &definition["spec"]["names"])
            .find(|names| names["kind"] == object["kind"]);
        let plural = text(&names.context("no CRD defines the custom object's kind")?["plural"]);
        let path = format!("/apis/{}/namespaces/default/{plural}", text(&object["apiVersion"]));
        Ok(Sample { kind: text(&object["kind"]).into(), path, object })
    }

    /// No two have the same containers, since kubefake stores equal ones once.
    pub fn numbered(&self, number: usize) -> Value {
        let mut object = self.object.clone();
        object["metadata"]["name"] = name(number).into();
        object["metadata"]["namespace"] = "default".into();
        object["metadata"]["labels"]["shard"] = (number / SHARD_SIZE).to_string().into();
        object["metadata"]["annotations"]["state"] = STATES[0].into();
        for spec in ["/spec", "/spec/template/spec"] {
            if let Some(value) = object.pointer_mut(&format!("{spec}/containers/0/env/0/value")) {
                *value = name(number).into();
            }
        }
        object
    }

    /// A YAML file of this many.
    pub fn manifest(&self, count: usize) -> Result<NamedTempFile> {
        let file = NamedTempFile::with_suffix(".yaml")?;
        let documents: Vec<_> = (0..count).map(|number| self.numbered(number)).collect();
        fs::write(&file, serde_saphyr::to_string_multiple(&documents)?)?;
        Ok(file)
    }

    /// What a manager applies to change one annotation of [`Sample::numbered`].
    pub fn applied(&self, number: usize) -> Value {
        let mut object = self.numbered(number);
        object["metadata"]["annotations"]["applied"] = "yes".into();
        object
    }
}

/// All names are equally long.
pub fn name(number: usize) -> String {
    format!("object-{number:07}")
}

/// A merge patch that changes one annotation.
pub fn patch(number: usize) -> Value {
    json!({"metadata": {"annotations": {"patched": number.to_string()}}})
}

/// A CRD with defaults and five CEL rules.
pub fn pool_definition() -> Result<Value> {
    Ok(serde_saphyr::from_str(include_str!("../objects/pools.yaml"))?)
}

/// The CRDs in the YAML files of `folder`, or else [`pool_definition`].
pub fn definitions(folder: Option<&Path>) -> Result<Vec<Value>> {
    let Some(folder) = folder else { return Ok(vec![pool_definition()?]) };
    let mut definitions = Vec::new();
    for entry in fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "yaml") {
            let options = serde_saphyr::options! { budget: None, strict_booleans: true };
            definitions.extend(serde_saphyr::from_multiple_with_options::<Value>(&fs::read_to_string(path)?, options)?);
        }
    }
    definitions.retain(|document| document["kind"] == "CustomResourceDefinition");
    ensure!(!definitions.is_empty(), "{} holds no CRDs", folder.display());
    Ok(definitions)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
