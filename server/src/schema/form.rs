//! One version of one kind, as a body or a stored object has it.

use std::sync::OnceLock;

use super::{
    SchemaRef,
    conform::{Purpose, walk},
    zero,
};
use crate::{KubernetesVersion, Str, Value};

/// Gives an object its defaults. What it shares with the second, a stored one, has them already.
pub(crate) type Defaults = Box<dyn Fn(&mut Value, &Value) + Send + Sync>;

pub(crate) struct Form {
    pub api_version: Str,
    pub kind: Str,
    pub schema: SchemaRef,
    pub defaults: Defaults,
    pub version: KubernetesVersion,
    /// Changes whenever the bytes of a stored object would read differently, as after an edit of its CRD.
    pub fingerprint: u64,
    empty: OnceLock<Value>,
}

impl Form {
    pub fn new(api_version: Str, kind: Str, schema: SchemaRef, version: KubernetesVersion) -> Form {
        Form {
            api_version,
            kind,
            schema,
            defaults: Box::new(|_, _| {}),
            version,
            fingerprint: 0,
            empty: OnceLock::new(),
        }
    }

    /// Whether an object in the other form needs no conversion to be in this one.
    pub fn reads_as(&self, other: &Form) -> bool {
        std::ptr::eq(self, other) || (self.fingerprint == other.fingerprint && self.api_version == other.api_version)
    }

    /// The object with nothing set, which a create is compared with.
    pub fn empty(&self) -> &Value {
        self.empty.get_or_init(|| {
            let mut empty = zero(&self.schema, self.version);
            self.stamp(&mut empty);
            empty
        })
    }

    /// Sets `apiVersion` and `kind`.
    pub fn stamp(&self, object: &mut Value) {
        for (key, value) in [("apiVersion", &self.api_version), ("kind", &self.kind)] {
            if object.get(key).str() != value {
                object.set(key, value);
            }
        }
    }

    /// Decodes and defaults an object. Returns the paths of its unknown fields, or Go's complaint.
    pub fn normalize(&self, object: &mut Value) -> Result<Vec<String>, String> {
        self.normalize_patched(object, &Value::Null)
    }

    /// Like `normalize`, for what a patch or an update made of a stored object.
    pub fn normalize_patched(&self, object: &mut Value, stored: &Value) -> Result<Vec<String>, String> {
        // An empty list clears the managedFields and an absent one keeps them, so it must outlast decoding.
        let clears_owners = matches!(object.at("metadata.managedFields"), Value::List(entries) if entries.is_empty());
        let unknown = self.decode(object, stored, Purpose::Decode)?;
        if clears_owners {
            object.at_mut("metadata.managedFields").list_mut();
        }
        Ok(unknown)
    }

    /// Like `normalize`, for what an apply made of a stored object.
    pub fn normalize_applied(&self, object: &mut Value, stored: &Value) -> Result<(), String> {
        self.decode(object, stored, Purpose::DecodeApplied).map(drop)
    }

    fn decode(&self, object: &mut Value, stored: &Value, purpose: Purpose) -> Result<Vec<String>, String> {
        let unknown = walk(object, stored, &self.schema, self.version, purpose)?;
        (self.defaults)(object, stored);
        object.share_members_with(stored);
        Ok(unknown)
    }

    /// Brings an object that rules have edited back to its stored form.
    pub fn tidy(&self, object: &mut Value) -> crate::Result<()> {
        self.tidy_changed(object, &Value::Null)
    }

    /// Like `tidy`, for a change to a stored object.
    pub fn tidy_changed(&self, object: &mut Value, stored: &Value) -> crate::Result<()> {
        walk(object, stored, &self.schema, self.version, Purpose::Tidy).map(drop).map_err(crate::ApiError::internal)
    }
}
