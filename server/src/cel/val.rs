//! Run-time values. An object is borrowed beside its schema, and only the parts that a rule reads are wrapped.

use std::{
    cmp::Ordering,
    collections::{BTreeMap, HashMap},
    fmt,
    net::IpAddr,
    sync::Arc,
};

use base64::{Engine, engine::general_purpose::STANDARD};
use jiff::Timestamp;

use super::{
    library::{self, Authorize, Semver},
    types::{self, DURATION, TIMESTAMP},
};
use crate::{
    Map, Str, Value,
    pattern::Pattern,
    quantity::Quantity,
    schema::{ANY, ListType, Schema, Shape, TextFormat},
    url::Url,
    validation::{formats, network::Cidr},
};

/// The most bytes that a computed string may hold, and the most values that a computed collection may hold at any
/// depth. Prices alone do not bound them: doubling a list costs 1.
pub(super) const MAX_WEIGHT: usize = 16 << 20;

pub(crate) type Outcome<'a> = Result<Val<'a>, Failure>;

/// Why an evaluation has no result.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("operation cancelled: actual cost limit exceeded")]
    TooCostly,
    #[error("no such overload")]
    NoOverload,
    #[error("{0}")]
    Other(String),
}

impl Failure {
    pub(super) fn no_overload(function: &str, arguments: &[Val<'_>]) -> Failure {
        if !function.starts_with(char::is_alphabetic) || function == "matches" {
            return Failure::NoOverload;
        }
        let types: Vec<_> = arguments.iter().map(Val::type_name).collect();
        Failure::Other(format!("no such overload: {function}({})", types.join(", ")))
    }
}

impl From<String> for Failure {
    fn from(message: String) -> Failure {
        Failure::Other(message)
    }
}

impl From<&str> for Failure {
    fn from(message: &str) -> Failure {
        Failure::Other(message.into())
    }
}

#[derive(Clone)]
pub(crate) enum Val<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    String(Str),
    Bytes(Arc<[u8]>),
    /// Nanoseconds.
    Duration(i64),
    Timestamp(Timestamp),
    List(List<'a>),
    Map(Dictionary<'a>),
    Optional(Option<Arc<Val<'a>>>),
    Type(&'static str),
    /// A constant string that is used as a regular expression.
    Pattern(Arc<Pattern>),
    Url(Arc<Url>),
    Quantity(Arc<Quantity>),
    Ip(IpAddr),
    Cidr(Arc<Cidr>),
    Format(&'static str),
    Semver(Arc<Semver>),
    /// An authorizer, with the `spec` of the SubjectAccessReview that has been built so far.
    Check(&'a Authorize<'a>, Value),
    /// The `status` of a SubjectAccessReview.
    Decision(Value),
}

#[derive(Clone)]
pub(crate) enum List<'a> {
    /// With the schema of the list.
    Json(&'a [Value], &'a Schema),
    Built(Arc<Built<Vec<Val<'a>>>>, &'a ListType),
}

#[derive(Clone)]
pub(crate) enum Dictionary<'a> {
    Json(&'a Map, &'a Schema),
    Built(Arc<Built<BTreeMap<Key, (Val<'a>, Val<'a>)>>>),
}

pub(crate) struct Built<T> {
    parts: T,
    weight: usize,
}

/// What a computed map is ordered by. Equal numbers are one key.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Key {
    Bool(bool),
    Number(i128),
    String(Str),
}

impl Key {
    pub(super) fn of(value: &Val<'_>) -> Result<Key, Failure> {
        Ok(match value {
            Val::Bool(flag) => Key::Bool(*flag),
            Val::Int(number) => Key::Number((*number).into()),
            Val::Uint(number) => Key::Number((*number).into()),
            Val::Double(number) if number.fract() == 0.0 => Key::Number(*number as i128),
            Val::String(text) => Key::String(text.clone()),
            other => return Err(format!("unsupported key type: {}", other.type_name()).into()),
        })
    }
}

type Entries<'v, 'a> = Box<dyn Iterator<Item = Result<(Val<'a>, Val<'a>), Failure>> + 'v>;

static ATOMIC: ListType = ListType::Atomic;

impl<'a> Val<'a> {
    /// Wraps a value. With the schema [`ANY`] it is dynamic.
    pub fn of(value: &'a Value, schema: &'a Schema) -> Outcome<'a> {
        Ok(match (value, &schema.shape) {
            (Value::Null, _) => Val::Null,
            (Value::Bool(flag), _) => Val::Bool(*flag),
            (Value::Int(number), Shape::Float) => Val::Double(*number as f64),
            (Value::Int(number), _) => Val::Int(*number),
            (Value::Float(number), Shape::Int32 | Shape::Int64 | Shape::IntOrString) => Val::Int(*number as i64),
            (Value::Float(number), _) => Val::Double(*number),
            (Value::String(text), _) => return Val::formatted(text, types::text_format(schema)),
            (Value::List(items), _) => Val::List(List::Json(items, schema)),
            (Value::Map(map), _) => Val::Map(Dictionary::Json(map, schema)),
        })
    }

    fn formatted(text: &Str, format: TextFormat) -> Outcome<'a> {
        let (parsed, name) = match format {
            TextFormat::Plain => return Ok(Val::String(text.clone())),
            TextFormat::Bytes => (STANDARD.decode(text.as_bytes()).ok().map(|bytes| Val::Bytes(bytes.into())), "byte"),
            TextFormat::Date => (formats::date(text).map(Val::Timestamp), "date"),
            TextFormat::DateTime => (formats::date_time(text).map(Val::Timestamp), "date-time"),
            TextFormat::Duration => (formats::duration(text).map(Val::Duration), "duration"),
        };
        parsed.ok_or_else(|| format!("Invalid {name} formatted string {text}").into())
    }

    pub fn optional(value: Option<Val<'a>>) -> Val<'a> {
        Val::Optional(value.map(Arc::new))
    }

    pub(super) fn text(text: impl Into<Str>) -> Outcome<'a> {
        let text = text.into();
        if text.len() > MAX_WEIGHT { Err(Failure::TooCostly) } else { Ok(Val::String(text)) }
    }

    pub(super) fn list(items: Vec<Val<'a>>) -> Outcome<'a> {
        Val::typed_list(items, &ATOMIC)
    }

    pub(super) fn typed_list(items: Vec<Val<'a>>, list_type: &'a ListType) -> Outcome<'a> {
        let weight = total_weight(items.iter())?;
        Ok(Val::List(List::Built(Arc::new(Built { parts: items, weight }), list_type)))
    }

    pub(super) fn map(entries: BTreeMap<Key, (Val<'a>, Val<'a>)>) -> Outcome<'a> {
        let weight = total_weight(entries.values().map(|(_, value)| value))?;
        Ok(Val::Map(Dictionary::Built(Arc::new(Built { parts: entries, weight }))))
    }

    fn weight(&self) -> usize {
        match self {
            Val::List(List::Built(built, _)) => built.weight,
            Val::Map(Dictionary::Built(built)) => built.weight,
            Val::Optional(Some(inner)) => inner.weight(),
            _ => 1 + self.size() as usize / 16,
        }
    }

    /// What prices are reckoned by.
    pub(super) fn size(&self) -> u64 {
        (match self {
            Val::String(text) => text.len(),
            Val::Pattern(pattern) => pattern.source().len(),
            Val::Bytes(bytes) => bytes.len(),
            Val::List(list) => list.len(),
            Val::Map(Dictionary::Json(map, _)) => map.len(),
            Val::Map(Dictionary::Built(built)) => built.parts.len(),
            _ => 1,
        }) as u64
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Val::Null => "null_type",
            Val::Bool(_) => "bool",
            Val::Int(_) => "int",
            Val::Uint(_) => "uint",
            Val::Double(_) => "double",
            Val::String(_) | Val::Pattern(_) => "string",
            Val::Bytes(_) => "bytes",
            Val::Duration(_) => DURATION,
            Val::Timestamp(_) => TIMESTAMP,
            Val::List(_) => "list",
            Val::Map(_) => "map",
            Val::Optional(_) => "optional_type",
            Val::Type(_) => "type",
            Val::Url(_) => "kubernetes.URL",
            Val::Quantity(_) => "kubernetes.Quantity",
            Val::Ip(_) => "net.IP",
            Val::Cidr(_) => "net.CIDR",
            Val::Format(_) => "kubernetes.NamedFormat",
            Val::Semver(_) => "kubernetes.Semver",
            Val::Check(..) => "kubernetes.authorization.Authorizer",
            Val::Decision(_) => "kubernetes.authorization.Decision",
        }
    }

    /// A map's keys and values, or a list's indexes and items.
    pub(super) fn entries(&self) -> Result<Entries<'_, 'a>, Failure> {
        Ok(match self {
            Val::List(list) => Box::new((0..).zip(list.iter()).map(|(index, item)| Ok((Val::Int(index), item?)))),
            Val::Map(Dictionary::Built(built)) => Box::new(built.parts.values().cloned().map(Ok)),
            Val::Map(Dictionary::Json(map, schema)) => Box::new(map.iter().map(|(key, value)| {
                Ok((Val::String(key.clone()), Val::of(value, schema.child(key).unwrap_or(&ANY))?))
            })),
            other => return Err(format!("got '{}', expected iterable type", other.type_name()).into()),
        })
    }

    /// The order of two values, where they have one.
    pub(super) fn compare(&self, other: &Val<'_>) -> Result<Ordering, Failure> {
        let unordered = || Failure::from("NaN values cannot be ordered");
        Ok(match (self, other) {
            (Val::Int(a), Val::Int(b)) | (Val::Duration(a), Val::Duration(b)) => a.cmp(b),
            (Val::Uint(a), Val::Uint(b)) => a.cmp(b),
            (Val::Int(a), Val::Uint(b)) => i128::from(*a).cmp(&i128::from(*b)),
            (Val::Double(a), Val::Double(b)) => a.partial_cmp(b).ok_or_else(unordered)?,
            (Val::Double(a), Val::Int(b)) => a.partial_cmp(&(*b as f64)).ok_or_else(unordered)?,
            (Val::Double(a), Val::Uint(b)) => a.partial_cmp(&(*b as f64)).ok_or_else(unordered)?,
            (Val::Uint(_), Val::Int(_)) | (Val::Int(_) | Val::Uint(_), Val::Double(_)) => {
                other.compare(self)?.reverse()
            }
            (Val::Bool(a), Val::Bool(b)) => a.cmp(b),
            (Val::String(a), Val::String(b)) => a.cmp(b),
            (Val::Bytes(a), Val::Bytes(b)) => a.cmp(b),
            (Val::Timestamp(a), Val::Timestamp(b)) => a.cmp(b),
            _ => return Err(Failure::NoOverload),
        })
    }

    pub(super) fn equals(&self, other: &Val<'a>) -> bool {
        match (self, other) {
            (Val::String(a), Val::String(b)) => a == b,
            (Val::List(a), Val::List(b)) => a.equals(b),
            (Val::Map(a), Val::Map(b)) => a.equals(b),
            (Val::Null, Val::Null) | (Val::Optional(None), Val::Optional(None)) => true,
            (Val::Optional(Some(a)), Val::Optional(Some(b))) => a.equals(b),
            (Val::Type(a), Val::Type(b)) | (Val::Format(a), Val::Format(b)) => a == b,
            (Val::Url(a), Val::Url(b)) => a == b,
            (Val::Quantity(a), Val::Quantity(b)) => a == b,
            (Val::Ip(a), Val::Ip(b)) => a == b,
            (Val::Cidr(a), Val::Cidr(b)) => a == b,
            (Val::Semver(a), Val::Semver(b)) => a == b,
            _ => self.compare(other).is_ok_and(Ordering::is_eq),
        }
    }
}

fn total_weight<'v>(values: impl Iterator<Item = &'v Val<'v>>) -> Result<usize, Failure> {
    let weight = values.fold(1, |sum, value| value.weight().saturating_add(sum));
    if weight > MAX_WEIGHT { Err(Failure::TooCostly) } else { Ok(weight) }
}

/// As `%s` prints it.
impl fmt::Display for Val<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&library::describe(self))
    }
}

impl<'a> List<'a> {
    pub fn len(&self) -> usize {
        match self {
            List::Json(items, _) => items.len(),
            List::Built(built, _) => built.parts.len(),
        }
    }

    /// The item at an index below `len`.
    pub fn item(&self, index: usize) -> Outcome<'a> {
        match self {
            List::Json(items, schema) => Val::of(&items[index], schema.items().unwrap_or(&ANY)),
            List::Built(built, _) => Ok(built.parts[index].clone()),
        }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Outcome<'a>> + ExactSizeIterator {
        (0..self.len()).map(|index| self.item(index))
    }

    pub fn contains(&self, wanted: &Val<'a>) -> bool {
        self.iter().flatten().any(|item| wanted.equals(&item))
    }

    fn list_type(&self) -> &'a ListType {
        match self {
            List::Json(_, Schema { shape: Shape::List(list), .. }) => &list.list_type,
            List::Json(..) => &ATOMIC,
            List::Built(_, list_type) => list_type,
        }
    }

    /// What tells an item from the others in a set or a map list.
    fn identity(&self, item: &Val<'a>) -> String {
        match (self.list_type(), item) {
            (ListType::Map(keys), Val::Map(fields)) => {
                let values = keys.iter().map(|key| fields.field(key, key).ok().flatten().map(|key| key.to_string()));
                format!("{:?}", values.collect::<Vec<_>>())
            }
            _ => item.to_string(),
        }
    }

    /// A set or a map list on the left makes the order not matter.
    fn equals(&self, other: &List<'a>) -> bool {
        if self.len() != other.len() {
            return false;
        }
        if let (List::Json(a, _), List::Json(b, _)) = (self, other)
            && a == b
        {
            return true;
        }
        if *self.list_type() == ListType::Atomic {
            return self.iter().zip(other.iter()).all(|pair| matches!(pair, (Ok(a), Ok(b)) if a.equals(&b)));
        }
        let ours: HashMap<_, _> = self.iter().flatten().map(|item| (self.identity(&item), item)).collect();
        other.iter().all(|item| item.is_ok_and(|item| ours.get(&self.identity(&item)).is_some_and(|a| a.equals(&item))))
    }

    /// In a set or a map list, an item replaces the one with its identity.
    pub(super) fn concat(&self, other: &List<'a>) -> Outcome<'a> {
        let mut items = self.iter().collect::<Result<Vec<_>, _>>()?;
        let is_keyed = *self.list_type() != ListType::Atomic;
        let keyed = if is_keyed { items.as_slice() } else { &[] };
        let mut places: HashMap<_, _> = keyed.iter().map(|item| self.identity(item)).zip(0..).collect();
        for item in other.iter() {
            let item = item?;
            let place = if is_keyed { *places.entry(self.identity(&item)).or_insert(items.len()) } else { items.len() };
            match items.get_mut(place) {
                Some(known) => *known = item,
                None => items.push(item),
            }
        }
        Val::typed_list(items, self.list_type())
    }
}

impl<'a> Dictionary<'a> {
    /// A map's value under `key`, or a struct's `property`. A null property counts as absent.
    pub(super) fn field(&self, key: &str, property: &str) -> Result<Option<Val<'a>>, Failure> {
        let (map, schema) = match self {
            Dictionary::Built(_) => return self.get(&Val::String(key.into())),
            Dictionary::Json(map, schema) => (*map, *schema),
        };
        let found = match (types::map_values(schema), &schema.shape) {
            (None, Shape::Object(_)) => {
                map.get(property).filter(|value| value.is_set()).zip(types::field(schema, property))
            }
            (values, _) => map.get(key).zip(Some(values.unwrap_or(&ANY))),
        };
        found.map(|(value, schema)| Val::of(value, schema)).transpose()
    }

    pub(super) fn get(&self, key: &Val<'_>) -> Result<Option<Val<'a>>, Failure> {
        match (self, key) {
            (Dictionary::Json(..), Val::String(key)) => self.field(key, key),
            (Dictionary::Json(..), _) => Ok(None),
            (Dictionary::Built(built), _) => {
                Ok(Key::of(key).ok().and_then(|key| built.parts.get(&key)).map(|(_, value)| value.clone()))
            }
        }
    }

    fn equals(&self, other: &Dictionary<'a>) -> bool {
        if let (Dictionary::Json(a, schema), Dictionary::Json(b, _)) = (self, other) {
            // Without a schema there is nothing that could make different JSON equal.
            let Shape::Object(_) = schema.shape else { return a == b };
            return a.join(b).all(|(key, a, b)| {
                let (Some(a), Some(b)) = (a, b) else { return false };
                let schema = types::field(schema, key).or(types::map_values(schema)).unwrap_or(&ANY);
                a == b || matches!((Val::of(a, schema), Val::of(b, schema)), (Ok(a), Ok(b)) if a.equals(&b))
            });
        }
        let (ours, theirs) = (Val::Map(self.clone()), Val::Map(other.clone()));
        let is_shared = |(key, a): (Val<'a>, Val<'a>)| matches!(other.get(&key), Ok(Some(b)) if a.equals(&b));
        ours.size() == theirs.size() && ours.entries().is_ok_and(|mut all| all.all(|entry| entry.is_ok_and(is_shared)))
    }
}
