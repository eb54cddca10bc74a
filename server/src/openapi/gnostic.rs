//! A version 2 document in the protobuf form that client-go asks for, which is gnostic's `openapi.v2.Document`.

use crate::{Value, codec::protobuf::wire::Writer, value::json};

/// How a JSON object maps to a message.
struct Message {
    /// Each key, with the numbers of the messages that wrap its field and then the field's own. A list repeats them.
    fields: &'static [(&'static str, &'static [u32], Form)],
    /// The field that holds the `x-` keys.
    extensions: u32,
}

enum Form {
    /// A string, a boolean or an integer.
    Scalar,
    Double,
    /// Any value, as YAML text.
    Yaml,
    Nested(&'static Message),
    /// A map, as a repeated field of this number with names and values. The numbers lead from a pair to its value.
    Named(u32, &'static [u32], &'static Message),
    /// One of several messages, by where the parameter goes.
    Parameter,
    SchemaOrBool,
}

use Form::{Double, Named, Nested, Parameter, Scalar, SchemaOrBool, Yaml};

static DOCUMENT: Message = Message {
    fields: &[
        ("swagger", &[1], Scalar),
        ("info", &[2], Nested(&INFO)),
        ("paths", &[8], Named(2, &[2], &PATH_ITEM)),
        ("definitions", &[9], Named(1, &[2], &SCHEMA)),
    ],
    extensions: 16,
};

static INFO: Message = Message { fields: &[("title", &[1], Scalar), ("version", &[2], Scalar)], extensions: 7 };

static PATH_ITEM: Message = Message {
    fields: &[
        ("get", &[2], Nested(&OPERATION)),
        ("put", &[3], Nested(&OPERATION)),
        ("post", &[4], Nested(&OPERATION)),
        ("delete", &[5], Nested(&OPERATION)),
        ("patch", &[8], Nested(&OPERATION)),
        ("parameters", &[9, 1], Parameter),
    ],
    extensions: 10,
};

static OPERATION: Message = Message {
    fields: &[
        ("operationId", &[5], Scalar),
        ("produces", &[6], Scalar),
        ("consumes", &[7], Scalar),
        ("parameters", &[8, 1], Parameter),
        ("responses", &[9], Named(1, &[2, 1], &RESPONSE)),
    ],
    extensions: 13,
};

static RESPONSE: Message =
    Message { fields: &[("description", &[1], Scalar), ("schema", &[2, 1], Nested(&SCHEMA))], extensions: 5 };

static IN_BODY: Message = Message {
    fields: &[
        ("name", &[2], Scalar),
        ("in", &[3], Scalar),
        ("required", &[4], Scalar),
        ("schema", &[5], Nested(&SCHEMA)),
    ],
    extensions: 6,
};

static IN_QUERY: Message =
    Message { fields: &[("in", &[2], Scalar), ("name", &[4], Scalar), ("type", &[6], Scalar)], extensions: 23 };

static IN_PATH: Message = Message {
    fields: &[("required", &[1], Scalar), ("in", &[2], Scalar), ("name", &[4], Scalar), ("type", &[5], Scalar)],
    extensions: 22,
};

static SCHEMA: Message = Message {
    fields: &[
        ("$ref", &[1], Scalar),
        ("format", &[2], Scalar),
        ("title", &[3], Scalar),
        ("description", &[4], Scalar),
        ("multipleOf", &[6], Double),
        ("maximum", &[7], Double),
        ("exclusiveMaximum", &[8], Scalar),
        ("minimum", &[9], Double),
        ("exclusiveMinimum", &[10], Scalar),
        ("maxLength", &[11], Scalar),
        ("minLength", &[12], Scalar),
        ("pattern", &[13], Scalar),
        ("maxItems", &[14], Scalar),
        ("minItems", &[15], Scalar),
        ("uniqueItems", &[16], Scalar),
        ("maxProperties", &[17], Scalar),
        ("minProperties", &[18], Scalar),
        ("required", &[19], Scalar),
        ("enum", &[20], Yaml),
        ("additionalProperties", &[21], SchemaOrBool),
        ("type", &[22, 1], Scalar),
        ("items", &[23, 1], Nested(&SCHEMA)),
        ("properties", &[25], Named(1, &[2], &SCHEMA)),
    ],
    extensions: 31,
};

pub(super) fn encode(document: &Value) -> Vec<u8> {
    let mut writer = Writer(Vec::new());
    message(&mut writer, document, &DOCUMENT);
    writer.0
}

fn message(writer: &mut Writer, object: &Value, layout: &Message) {
    for (key, value) in object.map() {
        if let Some((_, numbers, form)) = layout.fields.iter().find(|(name, ..)| name == key) {
            let items = if let Value::List(items) = value { items } else { std::slice::from_ref(value) };
            for item in items {
                field(writer, numbers, item, form);
            }
        } else if key.starts_with("x-") {
            pair(writer, layout.extensions, key, &[2], value, &Yaml);
        }
    }
}

fn pair(writer: &mut Writer, number: u32, name: &str, value_numbers: &[u32], value: &Value, form: &Form) {
    let opened = writer.open(number);
    writer.bytes(1, name.as_bytes());
    field(writer, value_numbers, value, form);
    writer.close(opened);
}

fn field(writer: &mut Writer, numbers: &[u32], value: &Value, form: &Form) {
    let [number, inner @ ..] = numbers else { return contents(writer, value, form) };
    match (inner, form, value) {
        ([], Double, _) => writer.double(*number, value.as_float().unwrap_or(0.0)),
        ([], Scalar, Value::String(text)) => writer.bytes(*number, text.as_bytes()),
        ([], Scalar, Value::Bool(flag)) => writer.int(*number, (*flag).into()),
        ([], Scalar, _) => writer.int(*number, value.int()),
        _ => {
            let opened = writer.open(*number);
            field(writer, inner, value, form);
            writer.close(opened);
        }
    }
}

/// The inside of a field that is a message.
fn contents(writer: &mut Writer, value: &Value, form: &Form) {
    match form {
        Nested(layout) => message(writer, value, layout),
        Named(number, value_numbers, layout) => {
            for (name, value) in value.map() {
                pair(writer, *number, name, value_numbers, value, &Nested(layout));
            }
        }
        Parameter => match value.get("in").str() {
            "body" => field(writer, &[1], value, &Nested(&IN_BODY)),
            "query" => field(writer, &[2, 3], value, &Nested(&IN_QUERY)),
            _ => field(writer, &[2, 4], value, &Nested(&IN_PATH)),
        },
        SchemaOrBool if value.as_bool().is_some() => field(writer, &[2], value, &Scalar),
        SchemaOrBool => field(writer, &[1], value, &Nested(&SCHEMA)),
        // JSON is YAML.
        Yaml | Scalar | Double => writer.bytes(2, &json::to_vec(value)),
    }
}
