//! Patch, in its four types.

use super::{Call, decode, update};
use crate::{
    ApiError, Body, Cause, Media, Qualified, Reply, Result, Value,
    go::{self, quote},
    ownership, patch,
    schema::{ANY, Form},
    value::{json::Parsed, yaml},
};

pub(super) async fn patch(call: &Call<'_>) -> Result<Reply> {
    let form = &*call.form();
    match call.request.media {
        Media::Apply => {
            let applied = read_configuration(call);
            update::write(call, form, true, &|old| apply(call, form, old, applied.as_ref().map_err(Clone::clone)?))
                .await
        }
        Media::StrategicPatch if !call.kind.is_custom() => merge(call, form).await,
        Media::JsonPatch | Media::MergePatch => merge(call, form).await,
        _ if call.kind.is_custom() => {
            Err(decode::unsupported_media(&[Media::JsonPatch, Media::MergePatch, Media::Apply]))
        }
        _ => Err(ApiError::new(415, "UnsupportedMediaType", "415: Unsupported Media Type").with_empty_details()),
    }
}

/// Any patch but an apply. A missing object is reported before a malformed patch.
async fn merge(call: &Call<'_>, form: &Form) -> Result<Reply> {
    let parsed = read_patch(call);
    let edit = |old: &Value| {
        let Parsed { value: patch, duplicates } = parsed.as_ref().map_err(Clone::clone)?;
        let patched = match call.request.media {
            Media::JsonPatch => patch::json::apply(old, patch)?,
            Media::StrategicPatch => patch::strategic::apply(old, patch, &form.schema)?,
            _ => {
                let mut patched = old.clone();
                patch::merge::apply(&mut patched, patch);
                patched
            }
        };
        let refuse = |why: String| {
            let shown =
                if call.request.media == Media::StrategicPatch { go::print(patch) } else { patched.to_string() };
            let message = format!("Invalid value: {}: {why}", quote(&shown));
            let cause = Cause { reason: "FieldValueInvalid".into(), field: "patch".into(), message };
            ApiError::invalid(Qualified { group: "", name: "" }, "", vec![cause])
        };
        let mut new = patched.clone();
        decode::check_type(&new, form).map_err(|error| refuse(error.message))?;
        let unknown = form.normalize(&mut new).map_err(refuse)?;
        decode::remark_on_fields(call, duplicates.clone(), &unknown).map_err(refuse)?;
        if !form.schema.custom {
            form.stamp(&mut new);
        }
        call.as_writer(form, |writer| ownership::record_update(writer, old, &mut new));
        decode::check_identity(call, &mut new)?;
        decode::drop_repeated_owners(call, &mut new);
        Ok(new)
    };
    update::write(call, form, false, &edit).await
}

fn read_patch(call: &Call<'_>) -> Result<Parsed> {
    let media = call.request.media;
    let refuse = |why: String| match media {
        Media::StrategicPatch => ApiError::bad_request(why),
        _ => ApiError::bad_request(format_args!("error decoding patch: {why}")),
    };
    let parsed = match &call.request.body {
        Body::Value(value) => Parsed { value: value.clone(), duplicates: Vec::new() },
        Body::Bytes(bytes) => decode::parse_json(bytes, &ANY).map_err(refuse)?,
    };
    if media != Media::JsonPatch && parsed.value.as_map().is_none() {
        let found = go::json_type(&parsed.value);
        return Err(refuse(format!("json: cannot unmarshal {found} into Go value of type map[string]interface {{}}")));
    }
    Ok(parsed)
}

fn read_configuration(call: &Call<'_>) -> Result<Value> {
    let bytes = match &call.request.body {
        Body::Value(value) => return Ok(value.clone()),
        Body::Bytes(bytes) => bytes,
    };
    // Clients send JSON, which reads the same, and several times faster, as itself.
    if let Ok(Parsed { value, duplicates }) = decode::parse_json(bytes, &ANY)
        && duplicates.is_empty()
    {
        return Ok(value);
    }
    let refuse = |how: &str, why: String| {
        ApiError::bad_request(format_args!("error {how} YAML: error converting YAML to JSON: {why}"))
    };
    let Parsed { value, duplicates } =
        yaml::parse_request(bytes).map_err(|error| refuse("decoding", error.to_string()))?;
    let listed = format!("yaml: unmarshal errors:\n  {}", duplicates.join("\n  "));
    decode::remark_on_fields(call, duplicates, &[]).map_err(|_| refuse("strict decoding", listed))?;
    Ok(value)
}

fn apply(call: &Call<'_>, form: &Form, old: &Value, applied: &Value) -> Result<Value> {
    let live = if old.is_set() { old } else { form.empty() };
    let force = call.options.sent.get("force").is_true();
    let mut new = call.as_writer(form, |writer| ownership::apply(writer, live, applied, force))?;
    form.normalize(&mut new)
        .map_err(|why| ApiError::plain(format_args!("failed to convert to proper version: {why}")))?;
    if old.is_null() && !new.uid().is_empty() {
        let why =
            format!("uid mismatch: the provided object specified uid {}, and no existing object was found", new.uid());
        return Err(ApiError::conflict(call.kind.group_resource(), &call.request.name, why));
    }
    decode::check_identity(call, &mut new)?;
    Ok(new)
}
