//! Making values from Rust's own types.

use super::{List, Map, Str, Value};

/// Builds a [`Value`](crate::Value) from JSON-like syntax. Any expression that converts into one may be a leaf.
///
/// ```
/// let replicas = 3;
/// let spec = kubefake_server::value!({"replicas": replicas + 1, "ports": [{"port": 80}], "paused": null});
/// assert_eq!(spec.to_string(), r#"{"paused":null,"ports":[{"port":80}],"replicas":4}"#);
/// ```
#[macro_export]
macro_rules! value {
    (@map [$($done:expr,)*]) => { $crate::Value::Map([$($done),*].into_iter().collect()) };
    (@map [$($done:expr,)*] $key:tt : $one:tt $(, $($rest:tt)*)?) => {
        $crate::value!(@map [$($done,)* ($crate::Str::new($key), $crate::value!($one)),] $($($rest)*)?)
    };
    (@map [$($done:expr,)*] $key:tt : $leaf:expr $(, $($rest:tt)*)?) => {
        $crate::value!(@map [$($done,)* ($crate::Str::new($key), $crate::Value::from($leaf)),] $($($rest)*)?)
    };
    (@list [$($done:expr,)*]) => { $crate::Value::List([$($done),*].into()) };
    (@list [$($done:expr,)*] $one:tt $(, $($rest:tt)*)?) => {
        $crate::value!(@list [$($done,)* $crate::value!($one),] $($($rest)*)?)
    };
    (@list [$($done:expr,)*] $leaf:expr $(, $($rest:tt)*)?) => {
        $crate::value!(@list [$($done,)* $crate::Value::from($leaf),] $($($rest)*)?)
    };
    (null) => { $crate::Value::Null };
    ({}) => { $crate::Value::Map($crate::Map::new()) };
    ({ $($entries:tt)+ }) => { $crate::value!(@map [] $($entries)+) };
    ([ $($items:tt)* ]) => { $crate::value!(@list [] $($items)*) };
    ($leaf:expr) => { $crate::Value::from($leaf) };
}

macro_rules! conversions {
    ($($source:ty => |$name:ident| $value:expr,)*) => {$(
        impl From<$source> for Value {
            fn from($name: $source) -> Value {
                $value
            }
        }
    )*};
}

conversions! {
    bool => |flag| Value::Bool(flag),
    i32 => |number| Value::Int(number.into()),
    u16 => |number| Value::Int(number.into()),
    i64 => |number| Value::Int(number),
    usize => |number| i64::try_from(number).map_or(Value::Float(number as f64), Value::Int),
    u64 => |number| i64::try_from(number).map_or(Value::Float(number as f64), Value::Int),
    f64 => |number| Value::Float(number),
    &str => |text| Value::String(Str::new(text)),
    String => |text| Value::String(text.into()),
    &String => |text| Value::String(text.into()),
    Str => |text| Value::String(text),
    &Str => |text| Value::String(text.clone()),
    List => |items| Value::List(items),
    Map => |map| Value::Map(map),
    &Value => |value| value.clone(),
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Value {
        value.map_or(Value::Null, Into::into)
    }
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Value {
        items.into_iter().collect()
    }
}

/// Collects a list.
impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Value {
        Value::List(items.into_iter().map(Into::into).collect::<Vec<_>>().into())
    }
}
