//! Reading the object in a request's body.

use std::{collections::HashSet, fmt::Display};

use super::Call;
use crate::{
    ApiError, Body, Media, Result, Value, catalog,
    codec::protobuf,
    go::{self, quote},
    resource::split_api_version,
    schema::{Form, Schema},
    value::{
        json::{self, Parsed, Repeats},
        yaml,
    },
};

/// The request's object, decoded and defaulted. It shares what it can with `stored`, which is null or has the same form.
pub(super) fn object(call: &Call<'_>, form: &Form, stored: &Value) -> Result<Value> {
    let Parsed { value: mut object, duplicates } = document(call, &form.kind, &form.schema, stored)?;
    if let (Body::Bytes(sent), true) = (&call.request.body, form.schema.custom && object.get("kind").is_empty()) {
        return Err(lacks_kind(form, sent));
    }
    check_type(&object, form)?;
    let refuse = |why: String| cannot_handle(&form.kind, &form.api_version, form, why);
    let unknown = form.normalize_patched(&mut object, stored).map_err(refuse)?;
    remark_on_fields(call, duplicates, &unknown).map_err(refuse)?;
    if !form.schema.custom {
        form.stamp(&mut object);
    }
    Ok(object)
}

/// The body as a map, with a remark on each repeated key.
pub(super) fn document(call: &Call<'_>, kind: &str, schema: &Schema, stored: &Value) -> Result<Parsed> {
    let bytes = match &call.request.body {
        Body::Value(value) if value.as_map().is_some() => {
            return Ok(Parsed { value: value.clone(), duplicates: Vec::new() });
        }
        Body::Value(value) => return Err(unrecognized(kind, not_an_object(value), &json::to_vec(value))),
        Body::Bytes(bytes) => bytes,
    };
    let parsed = match call.request.media {
        Media::Json => {
            let repeats = if schema.custom { Repeats::Replace } else { Repeats::Merge };
            parse_json(bytes, repeats, stored)
                .map_err(|why| format!("couldn't get version/kind; json parse error: {why}"))
        }
        Media::Yaml => yaml::parse_request(bytes).map_err(|error| error.to_string()),
        Media::Protobuf if !schema.custom => {
            Ok(Parsed { value: protobuf::decode(bytes, schema)?, duplicates: Vec::new() })
        }
        _ if schema.custom => return Err(unsupported_media(&[Media::Json, Media::Yaml])),
        _ => return Err(unsupported_media(&[Media::Json, Media::Yaml, Media::Protobuf])),
    };
    match parsed.map_err(|why| unrecognized(kind, why, bytes))? {
        Parsed { value: Value::Null, .. } => Ok(Parsed { value: crate::value!({}), duplicates: Vec::new() }),
        parsed if parsed.value.as_map().is_none() => Err(unrecognized(kind, not_an_object(&parsed.value), bytes)),
        parsed => Ok(parsed),
    }
}

/// JSON, with its repeated keys worded as remarks.
pub(super) fn parse_json(bytes: &[u8], repeats: Repeats, stored: &Value) -> Result<Parsed, String> {
    let mut parsed = json::parse_update(bytes, repeats, stored).map_err(|error| go::json_fault(bytes, &error))?;
    parsed.duplicates.iter_mut().for_each(|path| *path = format!("duplicate field {}", quote(path)));
    Ok(parsed)
}

/// Warns of repeated and unknown fields, or refuses them, as `fieldValidation` says.
pub(super) fn remark_on_fields(call: &Call<'_>, mut remarks: Vec<String>, unknown: &[String]) -> Result<(), String> {
    remarks.extend(unknown.iter().map(|path| format!("unknown field {}", quote(path))));
    match call.options.sent.get("fieldValidation").str() {
        "Strict" if !remarks.is_empty() => return Err(format!("strict decoding error: {}", remarks.join(", "))),
        "Ignore" => {}
        _ => remarks.into_iter().for_each(|remark| call.warn(remark)),
    }
    Ok(())
}

pub(super) fn unsupported_media(accepted: &[Media]) -> ApiError {
    let accepted = accepted.iter().map(|media| media.as_str()).collect::<Vec<_>>().join(", ");
    let message =
        format!("the body of the request was in an unknown format - accepted media types include: {accepted}");
    ApiError::new(415, "UnsupportedMediaType", message)
}

fn lacks_kind(form: &Form, body: &[u8]) -> ApiError {
    unrecognized(&form.kind, format!("Object 'Kind' is missing in '{}'", String::from_utf8_lossy(body)), body)
}

/// A built-in object may leave its type out, but not name another.
pub(super) fn check_type(object: &Value, form: &Form) -> Result<()> {
    let sent = |key: &str| Some(object.get(key).str()).filter(|text| !text.is_empty());
    if form.schema.custom {
        return match (sent("kind"), sent("apiVersion").unwrap_or_default()) {
            (None, _) => Err(lacks_kind(form, &json::to_vec(object))),
            (_, found) if found != form.api_version => Err(ApiError::bad_request(format_args!(
                "the API version in the data ({found}) does not match the expected API version ({})",
                form.api_version
            ))),
            _ => Ok(()),
        };
    }
    let (kind, api_version) = (sent("kind").unwrap_or(&form.kind), sent("apiVersion").unwrap_or(&form.api_version));
    // client-go's `Evict` still sends this version, which the real server reads though it no longer serves it.
    let is_old_eviction = (kind, api_version) == ("Eviction", "policy/v1beta1");
    if kind == form.kind && (api_version == form.api_version || is_old_eviction) {
        return Ok(());
    }
    let why = if catalog::kind_schema(api_version, kind).is_none() {
        let scheme = "pkg/api/legacyscheme/scheme.go:30";
        format!("no kind {} is registered for version {} in scheme \"{scheme}\"", quote(kind), quote(api_version))
    } else if kind == form.kind {
        let expected = &form.api_version;
        let message =
            format!("the API version in the data ({api_version}) does not match the expected API version ({expected})");
        return Err(ApiError::bad_request(message));
    } else {
        let package = go_package(split_api_version(&form.api_version).0);
        format!(
            "converting ({}.{kind}) to ({package}.{}): unknown conversion",
            split_api_version(api_version).1,
            form.kind
        )
    };
    Err(cannot_handle(kind, api_version, form, why))
}

/// The Go package that messages name for a group.
pub(crate) fn go_package(group: &str) -> &str {
    group.split('.').next().filter(|first| !first.is_empty()).unwrap_or("core")
}

fn cannot_handle(kind: &str, api_version: &str, form: &Form, why: String) -> ApiError {
    let version = quote(split_api_version(api_version).1);
    ApiError::bad_request(format_args!("{kind} in version {version} cannot be handled as a {}: {why}", form.kind))
}

fn not_an_object(value: &Value) -> String {
    let wanted =
        r#"struct { APIVersion string "json:\"apiVersion,omitempty\""; Kind string "json:\"kind,omitempty\"" }"#;
    let found = go::json_type(value);
    format!(
        "couldn't get version/kind; json parse error: json: cannot unmarshal {found} into Go value of type {wanted}"
    )
}

fn unrecognized(kind: &str, why: impl Display, body: &[u8]) -> ApiError {
    let (start, more) = if body.len() > 30 { (&body[..30], " ...") } else { (body, "") };
    let summary = match start {
        [] => "<empty>".into(),
        [b'{', ..] => String::from_utf8_lossy(start).into_owned(),
        _ => start.iter().map(|byte| format!("{byte:02x}")).collect(),
    };
    ApiError::bad_request(format_args!(
        "the object provided is unrecognized (must be of type {kind}): {why} ({summary}{more})"
    ))
}

/// Gives an object the namespace of the request's path, which it must not contradict.
pub(super) fn place_in_namespace(call: &Call<'_>, object: &mut Value) -> Result<()> {
    match (object.namespace(), call.request.namespace.as_str()) {
        (sent, path) if sent == path => {}
        (_, "") => drop(object.remove("metadata.namespace")),
        ("", _) => drop(object.set("metadata.namespace", &call.request.namespace)),
        _ => {
            let message = "the namespace of the provided object does not match the namespace sent on the request";
            return Err(ApiError::bad_request(message));
        }
    }
    Ok(())
}

/// Checks that an object is the one that the request's path names.
pub(super) fn check_identity(call: &Call<'_>, object: &mut Value) -> Result<()> {
    place_in_namespace(call, object)?;
    match (object.name(), call.request.name.as_str()) {
        (sent, path) if sent == path => Ok(()),
        ("", path) => {
            Err(format!("the name of the object ({path} based on URL) was undeterminable: name must be provided"))
        }
        (sent, path) => Err(format!("the name of the object ({sent}) does not match the name on the URL ({path})")),
    }
    .map_err(ApiError::bad_request)
}

/// Drops the owner references that repeat an earlier one exactly, with a warning.
pub(super) fn drop_repeated_owners(call: &Call<'_>, object: &mut Value) {
    if object.at("metadata.ownerReferences").items().len() < 2 {
        return;
    }
    let (mut seen, mut repeated) = (HashSet::new(), Vec::new());
    object.retain_items("metadata.ownerReferences", |reference| {
        let is_first = seen.insert(reference.to_string());
        repeated.extend((!is_first).then(|| reference.get("uid").to_str()));
        is_first
    });
    if !repeated.is_empty() {
        call.warn(format!(
            ".metadata.ownerReferences contains duplicate entries; API server dedups owner references in 1.20+, and \
             may reject such requests as early as 1.24; please fix your requests; duplicate UID(s) observed: {}",
            repeated.join(", ")
        ));
    }
}
