//! Delete and deletecollection: preconditions, grace periods, finalizers and propagation.

use std::sync::Arc;

use super::{Call, commit, list, views};
use crate::{
    ApiError, Payload, Reply, Result, Value,
    admission::{self, Attempt, Operation},
    clock,
    kinds::Dependents,
    store::Stored,
    validation::metadata::{FOREGROUND_DELETION, ORPHAN},
    value,
};

/// What a delete does to an object.
enum Plan {
    /// Nothing: it is on its way already.
    Wait,
    /// Store it marked, to go when its finalizers or its grace period end.
    Mark(Value),
    /// A Pod without a grace period: watchers see it marked, and then gone.
    MarkAndRemove(Value),
    Remove,
}

pub(super) async fn delete(call: &Call<'_>) -> Result<Reply> {
    let kind = &call.kind;
    let (object, is_gone) = delete_named(call, &call.request.name).await?.ok_or_else(|| call.not_found())?;
    let names_policy =
        ["propagationPolicy", "orphanDependents"].iter().any(|name| call.options.sent.get(name).is_set());
    if !names_policy && !kind.rules.deletion.warning_without_policy.is_empty() {
        call.warn(kind.rules.deletion.warning_without_policy.into());
    }
    if is_gone && !kind.rules.deletion.returns_object {
        let mut status = Reply::success(200);
        status.set("details", value!({"name": object.name(), "kind": &kind.plural, "uid": &object.uid}));
        status.set("details.group", (!kind.group.is_empty()).then_some(&kind.group));
        return Ok(Reply::value(200, status));
    }
    let is_cascading = call.options.sent.get("orphanDependents").as_bool() == Some(false);
    Ok(Reply::object(if is_cascading && !is_gone { 202 } else { 200 }, views::read(call, &object).await?))
}

pub(super) async fn delete_collection(call: &Call<'_>) -> Result<Reply> {
    let page = list::page(call).await?;
    for object in &page.items {
        delete_named(call, object.name()).await?;
    }
    Ok(Reply { code: 200, payload: Payload::List(page) })
}

/// Returns the object as it was left, and whether it is gone; or `None` if there is none.
async fn delete_named(call: &Call<'_>, name: &str) -> Result<Option<(Arc<Stored>, bool)>> {
    let get = || call.cluster.get(&call.kind.collection, &call.request.namespace, name);
    while let Some(current) = get() {
        let old = views::read(call, &current).await?.to_value();
        check_preconditions(call, &old)?;
        let attempt = Attempt::new(call, Operation::Delete, &call.kind.form, &old);
        admission::mutate(&attempt, &mut Value::Null).await?;
        admission::validate(&attempt, &Value::Null).await?;
        if let Some(outcome) = carry_out(call, &current, old).await? {
            return Ok(Some(outcome));
        }
    }
    Ok(None)
}

/// Deletes `current`, which reads as `old`, past admission. Returns `None` if another write came first.
pub(super) async fn carry_out(
    call: &Call<'_>,
    current: &Arc<Stored>,
    old: Value,
) -> Result<Option<(Arc<Stored>, bool)>> {
    Ok(match plan(call, old) {
        Plan::Wait => Some((current.clone(), false)),
        Plan::Remove => commit::remove(call, current).map(|removed| (removed, true)),
        Plan::Mark(marked) => commit::save(call, Some(current), marked).await?.map(|saved| (saved, false)),
        Plan::MarkAndRemove(marked) => match commit::save(call, Some(current), marked).await? {
            Some(saved) => commit::remove(call, &saved).map(|removed| (removed, true)),
            None => None,
        },
    })
}

pub(super) fn check_preconditions(call: &Call<'_>, object: &Value) -> Result<()> {
    let checks = [("uid", "UID", "deleted and then recreated"), ("resourceVersion", "ResourceVersion", "modified")];
    for (field, title, fate) in checks {
        let found = object.get("metadata").get(field).str();
        if let Some(wanted) =
            call.options.sent.get("preconditions").get(field).as_str().filter(|wanted| *wanted != found)
        {
            // A kind that terminates in its own way also checks, and words, this in its own way.
            if call.kind.rules.deletion.terminate.is_some() {
                let why =
                    format!("Precondition failed: {title} in precondition: {wanted}, {title} in object meta: {found}");
                return Err(ApiError::conflict(call.kind.group_resource(), object.name(), why));
            }
            let why = format!(
                "the {title} in the precondition ({wanted}) does not match the {title} in record ({found}). \
                 The object might have been {fate}"
            );
            return Err(ApiError::conflict(call.kind.group_kind(), object.name(), why));
        }
    }
    Ok(())
}

/// Whether any finalizer holds an object.
pub(super) fn is_held(call: &Call<'_>, object: &Value) -> bool {
    !object.at("metadata.finalizers").is_empty() || is_held_by_kind(call, object)
}

fn is_held_by_kind(call: &Call<'_>, object: &Value) -> bool {
    call.kind.rules.deletion.also_held_by.is_some_and(|path| !object.at(path).is_empty())
}

fn plan(call: &Call<'_>, mut object: Value) -> Plan {
    let deletion = &call.kind.rules.deletion;
    if let Some(terminate) = deletion.terminate.filter(|_| !object.is_terminating()) {
        object.set("metadata.deletionTimestamp", call.now());
        set_collector_finalizers(call, &mut object);
        terminate(&mut object, call);
        return Plan::Mark(object);
    }
    if is_held_by_kind(call, &object) {
        return Plan::Wait;
    }
    // Once a grace period has come down to zero, a graceful kind is deleted like any other.
    let running = object.at("metadata.deletionGracePeriodSeconds").int();
    let asked =
        call.options.sent.get("gracePeriodSeconds").as_int().map(|seconds| if seconds < 0 { 1 } else { seconds });
    let grace = match (deletion.grace_period, object.is_terminating()) {
        (Some(grace_period), false) => Some(grace_period(&object, asked)),
        (Some(_), true) if running > 0 && asked.is_none_or(|asked| asked >= running) => return Plan::Wait,
        (Some(_), true) if running > 0 => asked,
        _ => None,
    };
    set_collector_finalizers(call, &mut object);
    match (grace, is_held(call, &object)) {
        (None, false) => Plan::Remove,
        (Some(0), false) => Plan::MarkAndRemove(mark(call, object, 0)),
        (grace, _) => Plan::Mark(mark(call, object, grace.unwrap_or(0))),
    }
}

/// Sets when the object is due to go. A shorter grace period counts from the first delete.
fn mark(call: &Call<'_>, mut object: Value, grace: i64) -> Value {
    let now = call.cluster.now();
    let metadata = object.at_mut("metadata");
    let (due, grace) =
        match (clock::of(metadata.get("deletionTimestamp")), metadata.get("deletionGracePeriodSeconds").int()) {
            (None, _) => {
                if let generation @ 1.. = metadata.get("generation").int() {
                    metadata.set("generation", generation.saturating_add(1));
                }
                (clock::add_seconds(now, grace), grace)
            }
            (Some(due), 0) => (due.min(now), 0),
            (Some(due), running) => match clock::add_seconds(due, grace.saturating_sub(running)) {
                overdue if overdue < now => (now, grace.min(1)),
                due => (due, grace),
            },
        };
    metadata.set("deletionTimestamp", clock::format(due)).set("deletionGracePeriodSeconds", grace);
    object
}

/// Leaves the finalizer, if any, that tells the garbage collector what to do with the dependents.
fn set_collector_finalizers(call: &Call<'_>, object: &mut Value) {
    const PATH: &str = "metadata.finalizers";
    let (options, default) = (&call.options.sent, call.kind.rules.deletion.dependents);
    let present = [ORPHAN, FOREGROUND_DELETION].into_iter().find(|finalizer| object.at(PATH).contains(finalizer));
    let wanted = match (options.get("orphanDependents").as_bool(), options.get("propagationPolicy").str()) {
        _ if default == Dependents::Unsupported => return,
        (Some(true), _) | (_, "Orphan") => Some(ORPHAN),
        (_, "Foreground") => Some(FOREGROUND_DELETION),
        (Some(false), _) | (_, "Background") => None,
        _ => present.or((default == Dependents::Orphaned).then_some(ORPHAN)),
    };
    if wanted != present {
        object.retain_items(PATH, |finalizer| finalizer.as_str() != present);
        if let Some(finalizer) = wanted {
            object.push(PATH, finalizer);
        }
    }
}
