//! The last stages of every write: validation, and the commit itself.

use std::sync::Arc;

use super::{Call, views};
use crate::{
    ApiError, Qualified, Result, Value,
    store::{Place, Stored},
    validation::{Field, Validation},
};

/// etcd's default limit, which is the real limit on an object's size.
const MAX_OBJECT_BYTES: usize = 3 << 19;

/// Runs rules over an object of the call's kind. On a create, `old` is null.
pub(super) fn validate(call: &Call<'_>, new: &Value, old: &Value, rules: impl FnOnce(Field<'_>)) -> Result<()> {
    let findings = Validation::run(call, &call.kind.form.schema, new, old, rules);
    if !findings.causes.is_empty() {
        let group = call.kind.rules.stored_as.map_or(call.kind.group.as_str(), |storage| storage.group);
        // A custom object is named by the kind that it claims.
        let name = new.get("kind").as_str().filter(|_| call.kind.is_custom()).unwrap_or(&call.kind.kind);
        return Err(ApiError::invalid(Qualified { group, name }, new.name(), findings.causes));
    }
    findings.warnings.into_iter().for_each(|warning| call.warn(warning));
    Ok(())
}

/// Stores an object in place of `current`, and returns it as the caller sees it. A dry run, and a write that
/// changes nothing, store nothing.
///
/// Returns `None` if another write came first; the caller then starts again from a fresh read.
pub(super) async fn save(call: &Call<'_>, current: Option<&Arc<Stored>>, object: Value) -> Result<Option<Arc<Stored>>> {
    let mut new = views::to_storage(call, object).await?;
    if is_too_large(&new) {
        // Like the real server, give up the managedFields before giving up the write.
        let mut object = new.to_value();
        object.remove("metadata.managedFields");
        new = call.cluster.storage_kind(&call.kind.collection).ok_or_else(ApiError::no_such_path)?.encode(object);
        if is_too_large(&new) {
            return Err(ApiError::plain("etcdserver: request is too large"));
        }
    }
    let saved = match current {
        Some(current) if current.has_content_of(&new) => current.clone(),
        _ if call.options.dry_run => Arc::new(new),
        _ => {
            let Some(change) = call.cluster.store().commit(place(call, &new), current, Some(new)) else {
                return Ok(None);
            };
            call.note_change();
            change.latest().clone()
        }
    };
    views::read(call, &saved).await.map(Some)
}

/// Removes an object, and returns it under the revision of its removal; or `None`, as [`save`] does.
pub(super) fn remove(call: &Call<'_>, current: &Arc<Stored>) -> Option<Arc<Stored>> {
    if call.options.dry_run {
        return Some(current.clone());
    }
    let change = call.cluster.store().commit(place(call, current), Some(current), None)?;
    call.note_change();
    change.departed().cloned()
}

/// Edits the object that the call names, past admission, validation and field ownership, as a binding does.
pub(crate) async fn rewrite(call: &Call<'_>, edit: &(dyn Fn(&mut Value) -> Result<()> + Sync)) -> Result<Arc<Stored>> {
    loop {
        let current = call.current().ok_or_else(|| call.not_found())?;
        let mut object = views::read(call, &current).await?.to_value();
        edit(&mut object)?;
        call.kind.form.tidy(&mut object)?;
        if let Some(saved) = save(call, Some(&current), object).await? {
            return Ok(saved);
        }
    }
}

fn place(call: &Call<'_>, object: &Stored) -> Place {
    Place { collection: call.kind.collection.clone(), key: object.key.clone() }
}

/// The real server stores built-in kinds as protobuf, which is never the longer of the two.
pub(super) fn is_too_large(object: &Stored) -> bool {
    object.size() > MAX_OBJECT_BYTES && (object.form.schema.custom || object.to_protobuf().len() > MAX_OBJECT_BYTES)
}
