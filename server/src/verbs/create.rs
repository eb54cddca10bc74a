//! Create.

use std::sync::Arc;

use super::{Call, commit, decode};
use crate::{
    ApiError, Reply, Result, Value,
    admission::{self, Attempt, Operation},
    ownership,
    schema::Form,
    store::Stored,
    validation::{Field, metadata, names},
};

/// How often a generated name is drawn before a clash is reported.
const NAME_ATTEMPTS: usize = 8;

pub(super) async fn create(call: &Call<'_>) -> Result<Reply> {
    let object = admit(call, &call.kind.form).await?;
    loop {
        if let Some(created) = insert(call, object.clone()).await? {
            return Ok(Reply::object(201, created));
        }
    }
}

/// The object that was posted, after field ownership and mutating admission.
pub(super) async fn admit(call: &Call<'_>, form: &Form) -> Result<Value> {
    let mut object = decode::object(call, form, &Value::Null)?;
    decode::place_in_namespace(call, &mut object)?;
    // What is posted to a subresource can name its object's UID as a precondition.
    if call.request.subresource.is_empty() {
        clear_server_fields(&mut object);
    }
    decode::drop_repeated_owners(call, &mut object);
    call.as_writer(form, |writer| ownership::record_update(writer, form.empty(), &mut object));
    admission::mutate(&Attempt::new(call, Operation::Create, form, &Value::Null), &mut object).await?;
    Ok(object)
}

/// What was posted to an action, which stores nothing of it, after all of admission.
pub(super) async fn receive(call: &Call<'_>) -> Result<Value> {
    let object = admit(call, &call.form()).await?;
    approve(call, &object).await.map(|()| object)
}

/// The validating admission of what was posted to an action.
pub(super) async fn approve(call: &Call<'_>, object: &Value) -> Result<()> {
    admission::validate(&Attempt::new(call, Operation::Create, &call.form(), &Value::Null), object).await
}

pub(super) fn clear_server_fields(object: &mut Value) {
    let metadata = object.at_mut("metadata");
    for field in ["uid", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "selfLink"] {
        metadata.remove(field);
    }
}

/// What follows mutating admission, also when an update or an apply creates. `None` means a lost race.
pub(super) async fn insert(call: &Call<'_>, mut object: Value) -> Result<Option<Arc<Stored>>> {
    let kind = &call.kind;
    // Again, since a webhook may have moved it.
    decode::place_in_namespace(call, &mut object)?;
    clear_server_fields(&mut object);
    object.set("metadata.uid", call.cluster.new_uid()).set("metadata.creationTimestamp", call.now());
    generate_name(call, &mut object);
    // Read before `prepare`: it opens the collection, whose first objects may hold claims.
    let existing = call.cluster.get(&kind.collection, object.namespace(), object.name());
    prepare(call, &mut object)?;
    validate(call, &object)?;
    admission::validate(&Attempt::new(call, Operation::Create, &kind.form, &Value::Null), &object).await?;

    if object.at("metadata.resourceVersion").str().parse::<u64>().is_ok_and(|version| version > 0)
        && !call.options.dry_run
    {
        return Err(ApiError::plain("resourceVersion should not be set on objects to be created"));
    }
    if !call.options.dry_run {
        object.remove("metadata.resourceVersion");
    }
    match existing {
        None => commit::save(call, None, object).await,
        // An update that set out to create finds the object there after all, and can now update it.
        Some(_) if !call.request.name.is_empty() => Ok(None),
        Some(existing) => {
            let mut error = ApiError::already_exists(kind.group_resource(), object.name());
            if existing.is_terminating {
                error.message.insert_str(0, "object is being deleted: ");
            }
            Err(error)
        }
    }
}

pub(super) fn generate_name(call: &Call<'_>, object: &mut Value) {
    let prefix = object.at("metadata.generateName").to_str();
    if !object.name().is_empty() || prefix.is_empty() {
        return;
    }
    for _ in 0..NAME_ATTEMPTS {
        object.set("metadata.name", call.cluster.draw(|ids| ids.name(&prefix)));
        if call.cluster.get(&call.kind.collection, object.namespace(), object.name()).is_none() {
            break;
        }
    }
}

pub(super) fn prepare(call: &Call<'_>, object: &mut Value) -> Result<()> {
    let kind = &call.kind;
    if !kind.rules.creates_with_status {
        kind.frozen().iter().for_each(|path| drop(object.remove(path)));
    }
    kind.start_generation(object);
    (kind.rules.prepare)(object, &Value::Null, call)?;
    kind.form.tidy(object)
}

pub(super) fn validate(call: &Call<'_>, object: &Value) -> Result<()> {
    let rules = call.kind.rules;
    commit::validate(call, object, &Value::Null, |object| {
        metadata::validate(object.at("metadata"), rules.name, call.kind.namespaced);
        validate_finalizer_domains(object);
        (rules.validate)(object);
        // Whatever a kind allows, its names must fit in a URL.
        if object.fault_count() == 0 {
            object.at("metadata.name").must_be(names::path_segment);
        }
    })
}

pub(super) fn validate_finalizer_domains(object: Field<'_>) {
    if object.call().kind.rules.qualified_finalizers {
        object.at("metadata.finalizers").each().for_each(metadata::qualified_finalizer);
    }
}
