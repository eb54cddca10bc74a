//! Static types: those that schemas give, and those that function signatures ask for.

use std::{fmt, sync::Arc};

use crate::schema::{Schema, Shape, TextFormat};

/// The type of an expression.
#[derive(Clone)]
pub(crate) enum Type<'s> {
    /// Known only at run time.
    Dyn,
    /// Not known yet, as the items of `[]` are. It takes the type of whatever it meets.
    Open,
    /// A type without parts, such as `int` or `net.IP`.
    Named(&'static str),
    List(Arc<Type<'s>>),
    Map(Arc<Type<'s>>, Arc<Type<'s>>),
    Optional(Arc<Type<'s>>),
    /// A struct. Each schema is a type of its own.
    Object(&'s Schema),
}

pub(super) const DURATION: &str = "google.protobuf.Duration";
pub(super) const TIMESTAMP: &str = "google.protobuf.Timestamp";

const NUMBERS: [&str; 3] = ["int", "uint", "double"];
pub(crate) const RESERVED: [&str; 21] = [
    "true",
    "false",
    "null",
    "in",
    "as",
    "break",
    "const",
    "continue",
    "else",
    "for",
    "function",
    "if",
    "import",
    "let",
    "loop",
    "package",
    "namespace",
    "return",
    "var",
    "void",
    "while",
];

impl<'s> Type<'s> {
    pub const BOOL: Type<'s> = Type::Named("bool");
    pub const INT: Type<'s> = Type::Named("int");
    pub const STRING: Type<'s> = Type::Named("string");
    /// The type of `authorizer`, whose value is a `Val::Check`.
    pub const AUTHORIZER: Type<'s> = Type::Named("kubernetes.authorization.Authorizer");
    /// The type of `authorizer.requestResource`: a `Val::Check` with its `resourceAttributes` filled in.
    pub const RESOURCE_CHECK: Type<'s> = Type::Named("kubernetes.authorization.ResourceCheck");

    /// The type of a schema's values. A custom field that declares no type has none, and is hidden from rules.
    pub fn of(schema: &'s Schema) -> Option<Type<'s>> {
        Some(match &schema.shape {
            Shape::Any if schema.custom => return None,
            Shape::Any | Shape::Raw | Shape::Either(_) | Shape::IntOrString | Shape::Quantity => Type::Dyn,
            Shape::Bool => Type::BOOL,
            Shape::Int32 | Shape::Int64 => Type::INT,
            Shape::Float => Type::Named("double"),
            Shape::List(list) => Type::List(Type::of(&list.items)?.into()),
            Shape::Object(_) => match map_values(schema) {
                Some(values) => Type::Map(Type::STRING.into(), Type::of(values)?.into()),
                None => Type::Object(schema),
            },
            _ => Type::Named(match text_format(schema) {
                TextFormat::Plain => "string",
                TextFormat::Bytes => "bytes",
                TextFormat::Date | TextFormat::DateTime => TIMESTAMP,
                TextFormat::Duration => DURATION,
            }),
        })
    }

    /// Whether this is the type of that name.
    pub fn is(&self, name: &str) -> bool {
        matches!(self, Type::Named(own) if *own == name)
    }

    pub(super) fn is_dynamic(&self) -> bool {
        matches!(self, Type::Dyn | Type::Open)
    }

    /// Whether its values all have the size 1.
    pub(super) fn is_scalar(&self) -> bool {
        match self {
            Type::Named(name) => NUMBERS.contains(name) || ["bool", DURATION, TIMESTAMP].contains(name),
            Type::Optional(inner) => inner.is_scalar(),
            _ => false,
        }
    }

    /// The type that covers both, if one may stand where the other is expected.
    pub(super) fn join(&self, other: &Type<'s>) -> Option<Type<'s>> {
        Some(match (self, other) {
            (Type::Open, known) | (known, Type::Open) => known.clone(),
            (Type::Dyn, _) | (_, Type::Dyn) => Type::Dyn,
            (Type::Named(a), Type::Named(b)) if a == b => self.clone(),
            (Type::Object(a), Type::Object(b)) if std::ptr::eq(*a, *b) => self.clone(),
            (Type::List(a), Type::List(b)) => Type::List(a.join(b)?.into()),
            (Type::Optional(a), Type::Optional(b)) => Type::Optional(a.join(b)?.into()),
            (Type::Map(a, x), Type::Map(b, y)) => Type::Map(a.join(b)?.into(), x.join(y)?.into()),
            (Type::Named("null_type"), known) | (known, Type::Named("null_type")) if known.may_be_null() => {
                known.clone()
            }
            _ => return None,
        })
    }

    fn may_be_null(&self) -> bool {
        // Every type of a library has a qualified name.
        matches!(self, Type::Object(_) | Type::Optional(_)) || matches!(self, Type::Named(name) if name.contains('.'))
    }
}

impl fmt::Display for Type<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Dyn | Type::Open => formatter.write_str("dyn"),
            Type::Named("null_type") => formatter.write_str("null"),
            Type::Named(DURATION) => formatter.write_str("duration"),
            Type::Named(TIMESTAMP) => formatter.write_str("timestamp"),
            Type::Named(name) => formatter.write_str(name),
            Type::List(items) => write!(formatter, "list({items})"),
            Type::Map(keys, values) => write!(formatter, "map({keys}, {values})"),
            Type::Optional(inner) => write!(formatter, "optional_type({inner})"),
            Type::Object(schema) => formatter.write_str(if schema.name.is_empty() { "object" } else { &schema.name }),
        }
    }
}

/// The schema of a map's values. A struct has none, even one that keeps unknown fields.
pub(super) fn map_values(schema: &Schema) -> Option<&Schema> {
    let Shape::Object(object) = &schema.shape else { return None };
    object.additional.as_deref().filter(|values| values.custom || !schema.custom)
}

/// The schema of a struct's field, as rules see it.
pub(super) fn field<'s>(schema: &'s Schema, name: &str) -> Option<&'s Schema> {
    match &schema.facets.metadata {
        Some(metadata) if name == "metadata" => Some(metadata),
        _ => schema.property(name).map(|property| &*property.schema),
    }
}

pub(super) fn text_format(schema: &Schema) -> TextFormat {
    match schema.shape {
        Shape::Bytes => TextFormat::Bytes,
        Shape::Time | Shape::MicroTime => TextFormat::DateTime,
        _ => schema.facets.text,
    }
}

/// The property that an identifier such as `max__dash__size` stands for.
pub(super) fn unescape(identifier: &str) -> String {
    let keyword = identifier.strip_prefix("__").and_then(|rest| rest.strip_suffix("__"));
    if let Some(keyword) = keyword.filter(|keyword| RESERVED.contains(keyword)) {
        return keyword.into();
    }
    const ESCAPES: [(&str, &str); 4] =
        [("__underscores__", "__"), ("__dot__", "."), ("__dash__", "-"), ("__slash__", "/")];
    let (mut name, mut rest) = (String::new(), identifier);
    while let Some(first) = rest.chars().next() {
        let plain = &rest[..first.len_utf8()];
        let (read, meant) = ESCAPES.into_iter().find(|(escape, _)| rest.starts_with(escape)).unwrap_or((plain, plain));
        name += meant;
        rest = &rest[read.len()..];
    }
    name
}

/// The result of a call, if `signature` takes these arguments.
///
/// A signature lists the parameters and then the result, as in `.list<T> T int`. A leading dot makes the first
/// parameter the receiver. `T` and `K` stand for any type, `N` and `M` for numbers, `S` for what can be summed, and
/// `O` for what is ordered.
pub(super) fn apply<'s>(signature: &'static str, is_method: bool, arguments: &[&Type<'s>]) -> Option<Type<'s>> {
    let (parameters, result) = signature.rsplit_once(' ').unwrap_or(("", signature));
    if parameters.starts_with('.') != is_method {
        return None;
    }
    let mut parameters = parameters.trim_start_matches('.').split_terminator(' ');
    let mut bound = Bindings(Vec::new());
    let fits = arguments.iter().all(|argument| parameters.next().is_some_and(|wanted| bound.accept(wanted, argument)));
    (fits && parameters.next().is_none()).then(|| bound.instance(result))
}

/// What the letters of a signature have come to stand for.
struct Bindings<'s>(Vec<(&'static str, Type<'s>)>);

impl<'s> Bindings<'s> {
    fn accept(&mut self, wanted: &'static str, found: &Type<'s>) -> bool {
        if wanted.len() == 1 {
            return self.bind(wanted, found);
        }
        let (name, parts) = split_generic(wanted);
        let (keys, values) = parts.split_once(',').unwrap_or_default();
        match (name, found) {
            ("list", Type::List(inner)) | ("optional", Type::Optional(inner)) => self.accept(parts, inner),
            ("map", Type::Map(key, value)) => self.accept(keys, key) && self.accept(values, value),
            ("list" | "optional", Type::Dyn | Type::Open) => self.accept(parts, found),
            ("map", Type::Dyn | Type::Open) => self.accept(keys, found) && self.accept(values, found),
            ("dyn", _) | (_, Type::Dyn | Type::Open) => true,
            _ => found.is(full_name(name)),
        }
    }

    fn bind(&mut self, letter: &'static str, found: &Type<'s>) -> bool {
        let is_number = NUMBERS.iter().any(|name| found.is(name));
        let in_class = match letter {
            "T" | "K" => true,
            // A class stands for one overload a member, and a dynamic argument does not choose among them.
            _ if found.is_dynamic() => return true,
            "N" | "M" => is_number,
            "S" => is_number || found.is(DURATION),
            _ => is_number || ["bool", "string", "bytes", DURATION, TIMESTAMP].iter().any(|name| found.is(name)),
        };
        match self.0.iter_mut().find(|(name, _)| *name == letter) {
            Some((_, known)) => known.join(found).map(|joined| *known = joined).is_some() && in_class,
            None => {
                self.0.push((letter, found.clone()));
                in_class
            }
        }
    }

    fn instance(&self, text: &'static str) -> Type<'s> {
        if let Some((_, known)) = self.0.iter().find(|(letter, _)| *letter == text) {
            return known.clone();
        }
        let (name, parts) = split_generic(text);
        let (keys, values) = parts.split_once(',').unwrap_or_default();
        match name {
            "T" | "K" => Type::Open,
            "dyn" | "N" | "S" | "O" => Type::Dyn,
            "list" => Type::List(self.instance(parts).into()),
            "optional" => Type::Optional(self.instance(parts).into()),
            "map" => Type::Map(self.instance(keys).into(), self.instance(values).into()),
            _ => Type::Named(full_name(name)),
        }
    }
}

fn split_generic(text: &'static str) -> (&'static str, &'static str) {
    text.strip_suffix('>').and_then(|text| text.split_once('<')).unwrap_or((text, ""))
}

/// Signatures use short names for the types of libraries.
fn full_name(name: &'static str) -> &'static str {
    match name {
        "duration" => DURATION,
        "timestamp" => TIMESTAMP,
        "IP" => "net.IP",
        "CIDR" => "net.CIDR",
        "URL" => "kubernetes.URL",
        "Quantity" => "kubernetes.Quantity",
        "Semver" => "kubernetes.Semver",
        "Format" => "kubernetes.NamedFormat",
        "Authorizer" => "kubernetes.authorization.Authorizer",
        "PathCheck" => "kubernetes.authorization.PathCheck",
        "GroupCheck" => "kubernetes.authorization.GroupCheck",
        "ResourceCheck" => "kubernetes.authorization.ResourceCheck",
        "Decision" => "kubernetes.authorization.Decision",
        _ => name,
    }
}
