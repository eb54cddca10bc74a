//! Patch, in its four types.

use super::{Call, decode, update};
use crate::{
    ApiError, Body, Cause, Media, Qualified, Reply, Result, Str, Value,
    go::{self, quote},
    ownership, patch,
    resource::split_api_version,
    schema::{ANY, Form, Schema},
    value::{
        json::{self, Parsed, Repeats},
        yaml,
    },
};

pub(super) async fn patch(call: &Call<'_>) -> Result<Reply> {
    let form = &*call.form();
    let is_apply = call.request.media == Media::Apply;
    let parsed = match call.request.media {
        Media::Apply => read_configuration(call),
        Media::JsonPatch | Media::MergePatch => read_patch(call),
        Media::StrategicPatch if !call.kind.is_custom() => read_patch(call),
        _ if call.kind.is_custom() => {
            return Err(decode::unsupported_media(&[Media::JsonPatch, Media::MergePatch, Media::Apply]));
        }
        _ => return Err(ApiError::new(415, "UnsupportedMediaType", "415: Unsupported Media Type").with_empty_details()),
    };
    // A missing object is reported before a malformed patch.
    let patched = |old: &Value| {
        let parsed = parsed.as_ref().map_err(Clone::clone)?;
        let mut new = if is_apply { apply(call, form, old, parsed)? } else { edit(call, form, old, parsed)? };
        decode::check_identity(call, &mut new)?;
        decode::drop_repeated_owners(call, &mut new);
        Ok(new)
    };
    update::write(call, form, is_apply, &patched).await
}

fn read_patch(call: &Call<'_>) -> Result<Parsed> {
    let media = call.request.media;
    let refuse = |why: String| match media {
        Media::StrategicPatch => ApiError::bad_request(why),
        _ => ApiError::bad_request(format_args!("error decoding patch: {why}")),
    };
    let mut parsed = match &call.request.body {
        Body::Value(value) => Parsed { value: value.clone(), duplicates: Vec::new() },
        Body::Bytes(bytes) => decode::parse_json(bytes, Repeats::Replace, &Value::Null).map_err(refuse)?,
    };
    match (media, &parsed.value) {
        (Media::JsonPatch, operations) => {
            let unknown = patch::json::unknown_fields(operations).map(|path| format!("unknown field {}", quote(&path)));
            parsed.duplicates.extend(unknown);
            parsed.duplicates.iter_mut().for_each(|remark| remark.insert_str(0, "json patch "));
        }
        (Media::MergePatch, Value::Null) => return Err(ApiError::bad_request("Invalid JSON Patch")),
        (_, patch) => expect_map(patch).map_err(refuse)?,
    }
    if media == Media::StrategicPatch {
        make_whole_numbers_integers(&mut parsed.value);
    }
    Ok(parsed)
}

fn expect_map(body: &Value) -> Result<(), String> {
    match body {
        Value::Map(_) | Value::Null => Ok(()),
        _ => Err(format!(
            "json: cannot unmarshal {} into Go value of type map[string]interface {{}}",
            go::json_type(body)
        )),
    }
}

/// Any patch but an apply.
fn edit(call: &Call<'_>, form: &Form, old: &Value, Parsed { value: patch, duplicates }: &Parsed) -> Result<Value> {
    let is_strategic = call.request.media == Media::StrategicPatch;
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
        let shown = if is_strategic {
            go::print(patch)
        } else {
            show_patched(&patched, old, if form.schema.custom { &ANY } else { &form.schema })
        };
        let message = format!("Invalid value: {}: {why}", quote(&shown));
        let cause = Cause { reason: "FieldValueInvalid".into(), field: "patch".into(), message };
        ApiError::invalid(Qualified { group: "", name: "" }, "", vec![cause])
    };
    let mut new = patched.clone();
    if !is_strategic {
        decode::check_type(&new, form).map_err(|error| refuse(error.message))?;
    }
    let unknown = form.normalize_patched(&mut new, old).map_err(refuse)?;
    decode::remark_on_fields(call, duplicates.clone(), &unknown).map_err(refuse)?;
    if !form.schema.custom {
        form.stamp(&mut new);
    }
    call.as_writer(form, |writer| ownership::record_update(writer, old, &mut new));
    Ok(new)
}

/// A patched object as errors quote it: only what the patch left alone keeps the order of its Go struct.
fn show_patched(patched: &Value, old: &Value, schema: &Schema) -> String {
    if patched == old || patched.as_map().is_none() {
        return go::marshal(patched, schema);
    }
    let show = |(key, member): &(Str, Value)| {
        format!("{}:{}", Value::from(key), show_patched(member, old.get(key), schema.child(key).unwrap_or(&ANY)))
    };
    format!("{{{}}}", patched.map().iter().map(show).collect::<Vec<_>>().join(","))
}

fn read_configuration(call: &Call<'_>) -> Result<Parsed> {
    let mut parsed = match &call.request.body {
        Body::Value(value) => Parsed { value: value.clone(), duplicates: Vec::new() },
        // Clients send JSON, which reads the same, and several times faster, as itself.
        Body::Bytes(bytes) => match decode::parse_json(bytes, Repeats::Replace, &Value::Null) {
            Ok(parsed) if parsed.duplicates.is_empty() => parsed,
            _ => yaml::parse_request(bytes).map_err(|why| {
                ApiError::bad_request(format_args!("error decoding YAML: error converting YAML to JSON: {why}"))
            })?,
        },
    };
    expect_map(&parsed.value).map_err(|why| {
        ApiError::bad_request(format_args!("error decoding YAML: error unmarshaling JSON: while decoding JSON: {why}"))
    })?;
    make_whole_numbers_integers(&mut parsed.value);
    Ok(parsed)
}

/// A strategic patch or an apply may give `80.0` for an integer, since the real server decodes them twice.
fn make_whole_numbers_integers(body: &mut Value) {
    fn has_float(value: &Value) -> bool {
        match value {
            Value::List(items) => items.iter().any(has_float),
            Value::Map(members) => members.values().any(has_float),
            scalar => matches!(scalar, Value::Float(_)),
        }
    }
    if has_float(body)
        && let Ok(reread) = json::parse(&json::to_vec(body))
    {
        *body = reread;
    }
}

fn apply(call: &Call<'_>, form: &Form, old: &Value, Parsed { value: applied, duplicates }: &Parsed) -> Result<Value> {
    let (api_version, kind) = (applied.get("apiVersion").str(), applied.get("kind").str());
    if kind != form.kind || split_api_version(api_version) != split_api_version(&form.api_version) {
        return Err(ApiError::bad_request(format_args!("invalid object type: {}", go::type_of(applied))));
    }
    let live = if old.is_set() { old } else { form.empty() };
    let force = call.options.sent.get("force").is_true();
    let mut new = call.as_writer(form, |writer| ownership::apply(writer, live, form.empty(), applied, force))?;
    form.stamp(&mut new);
    form.normalize_applied(&mut new, old).map_err(|why| {
        let (namespace, name, kind) = (applied.namespace(), applied.name(), go::type_of(applied));
        ApiError::plain(format_args!(
            "failed to convert new object ({namespace}/{name}; {kind}) to proper version: \
             unable to convert unstructured object to {kind}: {why}"
        ))
    })?;
    decode::remark_on_fields(call, duplicates.clone(), &[]).map_err(|_| {
        ApiError::bad_request(format_args!(
            "error strict decoding YAML: error converting YAML to JSON: yaml: unmarshal errors:\n  {}",
            duplicates.join("\n  ")
        ))
    })?;
    if old.is_null() && !new.uid().is_empty() {
        let why =
            format!("uid mismatch: the provided object specified uid {}, and no existing object was found", new.uid());
        return Err(ApiError::conflict(call.kind.group_resource(), &call.request.name, why));
    }
    Ok(new)
}
