//! Showing stored objects in the version that a request asks for, and the way back.

use std::sync::Arc;

use super::Call;
use crate::{ApiError, Result, Value, kinds::Kind, store::Stored};

/// An object in the form of the call's kind.
pub(crate) async fn read(call: &Call<'_>, object: &Arc<Stored>) -> Result<Arc<Stored>> {
    let mut objects = [object.clone()];
    if !call.kind.form.reads_as(&object.form) {
        Box::pin(read_all(call, &mut objects)).await?;
    }
    let [view] = objects;
    Ok(view)
}

/// Replaces each object by its view. Each is converted once for all readers, and all of them in one batch.
pub(crate) async fn read_all(call: &Call<'_>, objects: &mut [Arc<Stored>]) -> Result<()> {
    let kind = &call.kind;
    let mut unconverted = Vec::new();
    for object in objects.iter_mut().filter(|object| !kind.form.reads_as(&object.form)) {
        match object.known_view(&kind.form) {
            Some(view) => *object = view,
            None => unconverted.push(object),
        }
    }
    if unconverted.is_empty() {
        return Ok(());
    }
    let converted = convert(call, unconverted.iter().map(|object| object.to_value()).collect(), kind).await?;
    for (object, converted) in unconverted.into_iter().zip(converted) {
        let view = Arc::new(kind.encode(converted));
        object.keep_view(&view);
        *object = view;
    }
    Ok(())
}

/// Encodes an object of the call's kind in the version that is stored.
pub(crate) async fn to_storage(call: &Call<'_>, object: Value) -> Result<Stored> {
    // A custom object gets its stored version's defaults on every read. Giving them now keeps reads a copy.
    let encode = |kind: &Kind, mut object: Value| {
        if kind.is_custom() && (object.get("status").is_null() || !call.kind.is_storage) {
            let defaulted = if call.kind.is_storage { object.clone() } else { Value::Null };
            (kind.form.defaults)(&mut object, &defaulted);
        }
        kind.encode(object)
    };
    // Without its webhook, an object would lose the fields that the stored version lacks.
    if call.kind.is_storage || crate::crd::conversion::is_inert(call.cluster, &call.kind) {
        return Ok(encode(&call.kind, object));
    }
    let storage = call.cluster.storage_kind(&call.kind.collection).ok_or_else(ApiError::no_such_path)?;
    let converted = Box::pin(convert(call, vec![object], &storage)).await?;
    Ok(encode(&storage, converted.into_iter().next().unwrap_or_default()))
}

/// Converts objects of the call's collection, each from the version that it names.
pub(crate) async fn convert(call: &Call<'_>, objects: Vec<Value>, target: &Kind) -> Result<Vec<Value>> {
    if target.is_custom() {
        return crate::crd::conversion::convert(call, objects, target).await;
    }
    let registry = call.cluster.registry();
    let one = |object: Value| {
        let source = registry
            .versions_of(&target.collection)
            .find(|kind| object.get("apiVersion").str() == kind.form.api_version);
        convert_built_in(object, source.map(|kind| &**kind), target)
    };
    objects.into_iter().map(one).collect()
}

/// Converts by way of the stored version. Versions without a `stored_as` differ in `apiVersion` alone.
pub(super) fn convert_built_in(mut object: Value, source: Option<&Kind>, target: &Kind) -> Result<Value> {
    if source.is_none_or(|source| source.form.api_version != target.form.api_version) {
        if let Some(storage) = source.and_then(|source| source.rules.stored_as) {
            (storage.to_storage)(&mut object);
        }
        if let Some(storage) = target.rules.stored_as {
            (storage.from_storage)(&mut object);
        }
    }
    target.form.stamp(&mut object);
    target.form.normalize(&mut object).map_err(ApiError::internal)?;
    target.form.tidy(&mut object)?;
    Ok(object)
}
