//! Conversions between the simple types.

use super::{
    Function, function,
    operators::{signed, unsigned},
};
use crate::cel::{Failure, Val, Val::*, cost::Price};

pub(super) const FUNCTIONS: &[Function] = &[
    function!("dyn", "T dyn", Price::Identity, [value] => Ok(value.clone())),
    function!("type", "T type", Price::UNIT, [value] => Ok(Type(value.type_name()))),
    function!("bool", "bool bool | string bool", Price::UNIT,
        [Bool(flag)] => Ok(Bool(*flag)),
        [String(text)] => match text.as_str() {
            "1" | "t" | "T" | "true" | "TRUE" | "True" => Ok(Bool(true)),
            "0" | "f" | "F" | "false" | "FALSE" | "False" => Ok(Bool(false)),
            _ => Err(not_a("bool")),
        },
    ),
    function!("int", "N int | string int | timestamp int | duration int", Price::UNIT,
        [Int(number) | Duration(number)] => Ok(Int(*number)),
        [Uint(number)] => signed((*number).try_into().ok()),
        [Double(number)] => signed((number.abs() < i64::MAX as f64).then_some(*number as i64)),
        [String(text)] => text.parse().map(Int).map_err(|_| not_a("int")),
        [Timestamp(time)] => Ok(Int(time.as_second())),
    ),
    function!("uint", "N uint | string uint", Price::UNIT,
        [Uint(number)] => Ok(Uint(*number)),
        [Int(number)] => unsigned((*number).try_into().ok()),
        [Double(number)] => unsigned((0.0..u64::MAX as f64).contains(number).then_some(*number as u64)),
        [String(text)] => text.parse().ok().filter(|_| !text.starts_with('+')).map(Uint).ok_or_else(|| not_a("uint")),
    ),
    function!("double", "N double | string double", Price::UNIT,
        [Double(number)] => Ok(Double(*number)),
        [Int(number)] => Ok(Double(*number as f64)),
        [Uint(number)] => Ok(Double(*number as f64)),
        [String(text)] => text.parse().map(Double).map_err(|_| not_a("double")),
    ),
    function!(
        "string",
        "N string | bool string | string string | timestamp string | duration string | IP string | CIDR string",
        Price::UNIT,
        [value @ (Int(_) | Uint(_) | Double(_) | Bool(_) | String(_) | Timestamp(_) | Duration(_) | Ip(_) | Cidr(_))] => {
            Val::text(value.to_string())
        },
    ),
    function!("string", "bytes string", Price::Rewrite(1, 1),
        [Bytes(bytes)] => Val::text(str::from_utf8(bytes).map_err(|_| "invalid UTF-8 in bytes, cannot convert to string")?),
    ),
    function!("bytes", "bytes bytes", Price::UNIT, [Bytes(bytes)] => Ok(Bytes(bytes.clone()))),
    function!("bytes", "string bytes", Price::Rewrite(1, 4), [String(text)] => Ok(Bytes(text.as_bytes().into()))),
];

pub(super) fn not_a(wanted: &str) -> Failure {
    format!("type conversion error from 'string' to '{wanted}'").into()
}
