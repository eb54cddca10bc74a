//! Update, and the loop that every change to an existing object goes through.

use super::{Call, commit, create, decode, scale, views};
use crate::{
    ApiError, Cause, Reply, Result, Value,
    admission::{self, Attempt, Operation},
    go,
    kinds::Part,
    ownership,
    schema::Form,
    store::{self, Stored},
    validation::{metadata, names},
};
use std::sync::Arc;

/// Makes the object that a request wants, field ownership included, from the one that is there, which may be null.
pub(super) type Edit<'a> = &'a (dyn Fn(&Value) -> Result<Value> + Sync);

pub(super) async fn update(call: &Call<'_>) -> Result<Reply> {
    let form = &*call.form();
    let stored = call.current().filter(|current| std::ptr::eq(form, &*current.form));
    let mut sent = decode::object(call, form, &stored.map(|stored| stored.to_value()).unwrap_or_default())?;
    decode::check_identity(call, &mut sent)?;
    decode::drop_repeated_owners(call, &mut sent);
    let replace = |old: &Value| {
        if !sent.uid().is_empty() && sent.uid() != old.uid() {
            return Err(failed_precondition(call, "UID", sent.uid(), old.uid()));
        }
        let mut new = sent.clone();
        new.share_members_with(old);
        call.as_writer(form, |writer| {
            ownership::record_update(writer, if old.is_set() { old } else { form.empty() }, &mut new)
        });
        Ok(new)
    };
    write(call, form, call.kind.rules.creates_on_update, &replace).await
}

/// Reads, edits and commits, again and again until no other write comes between.
pub(super) async fn write(call: &Call<'_>, form: &Form, may_create: bool, edit: Edit<'_>) -> Result<Reply> {
    let scale = call.kind.scale.as_ref().filter(|_| call.request.subresource == "scale");
    loop {
        let Some(current) = call.current() else {
            if !may_create || !call.request.subresource.is_empty() {
                return Err(call.not_found());
            }
            let mut new = edit(&Value::Null)?;
            crate::access::authorize(call.cluster, call.request, crate::Verb::Create)?;
            new.remove("metadata.resourceVersion");
            admission::mutate(&Attempt::new(call, Operation::Create, form, &Value::Null), &mut new).await?;
            match create::insert(call, new).await? {
                Some(created) => return Ok(Reply::object(201, created)),
                None => continue,
            }
        };
        let old = views::read(call, &current).await?.to_value();
        let shown = scale.map_or_else(|| old.clone(), |paths| scale::with_owners(paths, &old));
        let attempt = Attempt::new(call, Operation::Update, form, &shown);

        let mut edited = edit(&shown);
        while call.restated.is_incomplete() {
            Box::pin(call.restated.complete(call)).await;
            edited = edit(&shown);
        }
        let mut new = edited?;
        admission::mutate(&attempt, &mut new).await?;
        if let Some(paths) = scale {
            new = scale::absorb(call, paths, &old, &new)?;
        }
        check_version(call, &mut new, &old)?;
        prepare(call, &mut new, &old)?;
        validate(call, &new, &old)?;
        admission::validate(&attempt, &scale.map_or_else(|| Ok(new.clone()), |paths| scale::show(paths, &new))?)
            .await?;

        match (finish(call, &current, new, &old).await?, scale) {
            (Some(saved), Some(paths)) => return Ok(Reply::value(200, scale::show(paths, &saved.to_value())?)),
            (Some(saved), None) => return Ok(Reply::object(200, saved)),
            (None, _) => {}
        }
    }
}

/// Stores the object or, if this write lets go of a deleted object's last finalizer, removes it.
async fn finish(call: &Call<'_>, current: &Arc<Stored>, mut new: Value, old: &Value) -> Result<Option<Arc<Stored>>> {
    let is_due = current.is_terminating && old.at("metadata.deletionGracePeriodSeconds").int() == 0;
    if is_due && !super::delete::is_held(call, &new) {
        return Ok(commit::remove(call, current).map(|_| Arc::new(call.kind.encode(new))));
    }
    ownership::keep_times_if_unchanged(old, &mut new);
    commit::save(call, Some(current), new).await
}

fn check_version(call: &Call<'_>, new: &mut Value, old: &Value) -> Result<()> {
    const PATH: &str = "metadata.resourceVersion";
    let revision = |object: &Value| match object.at(PATH).str() {
        "" => Ok(0),
        text => text.parse::<u64>().map_err(|error| ApiError::plain(go::number_fault("ParseUint", text, &error))),
    };
    match revision(new)? {
        0 if call.kind.rules.update_needs_version && call.request.subresource != "scale" => {
            let message = "Invalid value: 0: must be specified for an update".into();
            let cause = Cause { reason: "FieldValueInvalid".into(), field: PATH.into(), message };
            return Err(ApiError::invalid(call.kind.group_resource(), &call.request.name, vec![cause]));
        }
        0 => {}
        sent if sent == revision(old)? => {}
        _ => return Err(ApiError::modified(call.kind.group_resource(), &call.request.name)),
    }
    keep(new, old, PATH);
    Ok(())
}

/// Like `Value::copy_from`, but it leaves the tree shared where there is nothing to do.
fn keep(new: &mut Value, old: &Value, path: &str) {
    if new.at(path) != old.at(path) {
        new.copy_from(old, path);
    }
}

fn part(call: &Call<'_>) -> Option<&'static Part> {
    call.kind.part(&call.request.subresource)
}

fn prepare(call: &Call<'_>, new: &mut Value, old: &Value) -> Result<()> {
    let (kind, part) = (&call.kind, part(call));
    if let Some(part) = part.filter(|part| !part.only.is_empty()) {
        let sent = std::mem::replace(new, old.clone());
        part.only.iter().chain(&["metadata.managedFields"]).for_each(|path| keep(new, &sent, path));
    }
    call.frozen().iter().for_each(|path| keep(new, old, path));
    keep_server_fields(new, old);
    part.map_or(kind.rules.prepare, |part| part.prepare)(new, old, call)?;
    kind.form.tidy_changed(new, old)?;
    if part.is_none_or(|part| part.raises_generation) {
        kind.raise_generation(new, old);
    }
    Ok(())
}

fn keep_server_fields(new: &mut Value, old: &Value) {
    keep(new, old, "metadata.generation");
    keep(new, old, "metadata.creationTimestamp");
    keep(new, old, "metadata.selfLink");
    if old.is_terminating() {
        keep(new, old, "metadata.deletionTimestamp");
    }
    // Changing one of these is refused, but leaving it out is not.
    for path in ["metadata.uid", "metadata.deletionGracePeriodSeconds"] {
        if new.at(path).is_null() {
            keep(new, old, path);
        }
    }
}

fn validate(call: &Call<'_>, new: &Value, old: &Value) -> Result<()> {
    commit::validate(call, new, old, |object| {
        metadata::validate(object.at("metadata"), names::path_segment, call.kind.namespaced);
        object.at("metadata").twice_on_update(metadata::validate_update);
        if object.value().at("metadata.finalizers") != old.at("metadata.finalizers") {
            create::validate_finalizer_domains(object);
        }
        part(call).map_or(call.kind.rules.validate, |part| part.validate)(object);
    })
}

/// The storage layer's complaint about a UID or a resourceVersion, which clients see as it is.
pub(super) fn failed_precondition(call: &Call<'_>, field: &str, wanted: &str, found: &str) -> ApiError {
    let (kind, request) = (&call.kind, call.request);
    let folder = if kind.is_custom() { format!("{}/{}", kind.group, kind.plural) } else { kind.plural.to_string() };
    let why = format!(
        "StorageError: invalid object, Code: 4, Key: /registry/{folder}/{}, ResourceVersion: 0, AdditionalErrorMsg: \
         Precondition failed: {field} in precondition: {wanted}, {field} in object meta: {found}",
        store::key(&request.namespace, &request.name)
    );
    ApiError::conflict(kind.group_resource(), &request.name, why)
}
