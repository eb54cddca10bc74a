//! Kubernetes' protobuf encoding, for every built-in kind, driven by the catalog's field numbers.

mod decode;
mod encode;
#[cfg(test)]
mod tests;
pub(crate) mod wire;

use prost::length_delimiter_len;

use self::wire::{Fault, Fields, Writer};
use crate::{ApiError, Result, Str, Value, catalog, resource::split_api_version, schema::Schema, value::MAX_DEPTH};

/// What every enveloped object starts with.
const MAGIC: &[u8] = b"k8s\0";
/// Fields 3 and 4, the content's encoding and type, which Go writes even though they are empty.
pub(crate) const ENVELOPE_END: &[u8] = b"\x1a\x00\x22\x00";

/// Reads an enveloped object into what its JSON would have given.
///
/// The envelope names the type. `fallback` is the type that the request expects, used where it names none that is known.
pub(crate) fn decode(body: &[u8], fallback: &Schema) -> Result<Value> {
    let expected = fallback.name.rsplit('.').next().unwrap_or_default();
    let (api_version, kind, message) = open_envelope(body).map_err(|fault| {
        ApiError::bad_request(format_args!("the object provided is unrecognized (must be of type {expected}): {fault}"))
    })?;
    let schema = catalog::kind_schema(&api_version, &kind).unwrap_or(fallback);
    let decoded = decode::message(message, schema);
    let bounded =
        decoded.and_then(|object| if object.is_deeper_than(MAX_DEPTH) { Err(Fault::Depth) } else { Ok(object) });
    let mut object = bounded.map_err(|fault| {
        let version = split_api_version(&api_version).1;
        ApiError::bad_request(format_args!("{kind} in version {version:?} cannot be handled as a {expected}: {fault}"))
    })?;
    for (key, text) in [("apiVersion", api_version), ("kind", kind)] {
        if !text.is_empty() {
            object.map_mut().insert(key, text);
        }
    }
    Ok(object)
}

fn open_envelope(body: &[u8]) -> Result<(Str, Str, &[u8]), Fault> {
    let (mut api_version, mut kind, mut message) = Default::default();
    let mut fields = Fields(body.strip_prefix(MAGIC).ok_or(Fault::Prefix)?);
    while let Some((number, field)) = fields.next()? {
        match number {
            1 => {
                let [named_version, named_kind] = wire::last_fields(&[field])?;
                api_version = named_version.text()?;
                kind = named_kind.text()?;
            }
            2 => message = field.bytes()?,
            _ => {}
        }
    }
    Ok((api_version, kind, message))
}

/// Any built-in object or list that names its own type, enveloped.
pub(crate) fn encode(object: &Value) -> Result<Vec<u8>> {
    let (api_version, kind) = (object.get("apiVersion").str(), object.get("kind").str());
    let item_schema = || catalog::kind_schema(api_version, kind.strip_suffix("List")?);
    if let Some(schema) = catalog::kind_schema(api_version, kind) {
        Ok(envelope(api_version, kind, &encode_message(object, schema)))
    } else if let Some(schema) = item_schema() {
        let items: Vec<_> = object.get("items").items().iter().map(|item| encode_message(item, schema)).collect();
        let mut out = list_start(api_version, kind, object.get("metadata"), items.iter().map(Vec::len));
        items.iter().for_each(|item| write_item(&mut out, item));
        out.extend_from_slice(ENVELOPE_END);
        Ok(out)
    } else {
        Err(ApiError::new(406, "NotAcceptable", format_args!("{api_version} {kind} has no protobuf form")))
    }
}

/// An object's message, with no envelope.
pub(crate) fn encode_message(object: &Value, schema: &Schema) -> Vec<u8> {
    let mut writer = Writer(Vec::with_capacity(1024));
    encode::message(&mut writer, object, schema);
    writer.0
}

/// Wraps a message with the name of its type, as every reply and watched object is.
pub(crate) fn envelope(api_version: &str, kind: &str, message: &[u8]) -> Vec<u8> {
    let mut out = envelope_start(api_version, kind, message.len());
    out.reserve_exact(message.len() + ENVELOPE_END.len());
    out.extend_from_slice(message);
    out.extend_from_slice(ENVELOPE_END);
    out
}

fn envelope_start(api_version: &str, kind: &str, message_length: usize) -> Vec<u8> {
    let mut writer = Writer(Vec::with_capacity(api_version.len() + kind.len() + 24));
    writer.0.extend_from_slice(MAGIC);
    let type_meta = writer.open(1);
    writer.bytes(1, api_version.as_bytes());
    writer.bytes(2, kind.as_bytes());
    writer.close(type_meta);
    writer.announce(2, message_length);
    writer.0
}

/// An enveloped list of any kind, up to its items, whose messages have these lengths.
pub(crate) fn list_start(
    api_version: &str,
    kind: &str,
    metadata: &Value,
    lengths: impl Iterator<Item = usize>,
) -> Vec<u8> {
    let schema = catalog::schema("io.k8s.apimachinery.pkg.apis.meta.v1.ListMeta").expect("the catalog has ListMeta");
    let metadata = encode_message(metadata, schema);
    let length = lengths.chain([metadata.len()]).map(|length| 1 + length_delimiter_len(length) + length).sum();
    let mut writer = Writer(envelope_start(api_version, kind, length));
    writer.bytes(1, &metadata);
    writer.0
}

/// Appends an item's message to a list.
pub(crate) fn write_item(out: &mut Vec<u8>, message: &[u8]) {
    let mut writer = Writer(std::mem::take(out));
    writer.bytes(2, message);
    *out = writer.0;
}

/// One event of a watch stream, behind its length.
pub(crate) fn watch_frame(event_type: &str, enveloped: &[u8]) -> Vec<u8> {
    let mut writer = Writer(Vec::with_capacity(enveloped.len() + 32));
    writer.0.extend_from_slice(&[0; 4]);
    writer.bytes(1, event_type.as_bytes());
    let object = writer.open(2);
    writer.bytes(1, enveloped);
    writer.close(object);
    let mut frame = writer.0;
    let length = (frame.len() - 4) as u32;
    frame[..4].copy_from_slice(&length.to_be_bytes());
    frame
}
