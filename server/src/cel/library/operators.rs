//! Logic, comparison and arithmetic.

use jiff::SignedDuration;

use super::{Function, function};
use crate::cel::{Failure, Outcome, Val, Val::*, cost::Price};

const FREE: Price = Price::Fixed(0);
const TEXTS: &str = "string string bool | bytes bytes bool";
const SCALARS: &str = "N M bool | bool bool bool | duration duration bool | timestamp timestamp bool";
const SAME_NUMBERS: &str = "N N N";

/// An operator that `eval` runs itself, because it does not always evaluate every operand.
const fn lazy(name: &'static str, signatures: &'static str, price: Price) -> Function {
    Function { name, signatures, price, run: |_| Err(Failure::NoOverload) }
}

macro_rules! ordering {
    ($name:literal, $signatures:expr, $price:expr, $test:ident) => {
        function!($name, $signatures, $price, [a, b] => Ok(Bool(a.compare(b)?.$test())))
    };
}

pub(super) const FUNCTIONS: &[Function] = &[
    lazy("_&&_", "bool bool bool", FREE),
    lazy("_||_", "bool bool bool", FREE),
    lazy("_?_:_", "bool T T T", FREE),
    lazy("or", ".optional<T> optional<T> optional<T>", Price::UNIT),
    lazy("orValue", ".optional<T> T T", Price::UNIT),
    function!("!_", "bool bool", Price::UNIT, [Bool(flag)] => Ok(Bool(!flag))),
    function!("_==_", "T T bool", Price::Compare, [a, b] => Ok(Bool(a.equals(b)))),
    function!("_!=_", "T T bool", Price::Compare, [a, b] => Ok(Bool(!a.equals(b)))),
    ordering!("_<_", TEXTS, Price::Compare, is_lt),
    ordering!("_<_", SCALARS, Price::UNIT, is_lt),
    ordering!("_<=_", TEXTS, Price::Compare, is_le),
    ordering!("_<=_", SCALARS, Price::UNIT, is_le),
    ordering!("_>_", TEXTS, Price::Compare, is_gt),
    ordering!("_>_", SCALARS, Price::UNIT, is_gt),
    ordering!("_>=_", TEXTS, Price::Compare, is_ge),
    ordering!("_>=_", SCALARS, Price::UNIT, is_ge),
    function!("-_", "int int | double double", Price::UNIT,
        [Int(number)] => signed(number.checked_neg()),
        [Double(number)] => Ok(Double(-number)),
    ),
    function!("_+_", "S S S | timestamp duration timestamp | duration timestamp timestamp", Price::UNIT,
        [a, b] => add(a, b),
    ),
    function!("_+_", "string string string | bytes bytes bytes", Price::Concat,
        [String(a), String(b)] => Val::text([a.as_str(), b].concat()),
        [Bytes(a), Bytes(b)] => Ok(Bytes([&**a, &**b].concat().into())),
    ),
    function!("_+_", "list<T> list<T> list<T>", Price::Append, [List(a), List(b)] => a.concat(b)),
    function!("_-_", "S S S | timestamp duration timestamp | timestamp timestamp duration", Price::UNIT,
        [Int(a), Int(b)] => signed(a.checked_sub(*b)),
        [Uint(a), Uint(b)] => unsigned(a.checked_sub(*b)),
        [Double(a), Double(b)] => Ok(Double(a - b)),
        [Duration(a), Duration(b)] => a.checked_sub(*b).map(Duration).ok_or_else(overflow),
        [Timestamp(time), Duration(nanos)] => shifted(*time, -SignedDuration::from_nanos(*nanos)),
        [Timestamp(a), Timestamp(b)] => a.duration_since(*b).as_nanos().try_into().map(Duration).map_err(|_| overflow()),
    ),
    function!("_*_", SAME_NUMBERS, Price::UNIT,
        [Int(a), Int(b)] => signed(a.checked_mul(*b)),
        [Uint(a), Uint(b)] => unsigned(a.checked_mul(*b)),
        [Double(a), Double(b)] => Ok(Double(a * b)),
    ),
    function!("_/_", SAME_NUMBERS, Price::UNIT,
        [Int(_), Int(0)] | [Uint(_), Uint(0)] => Err("division by zero".into()),
        [Int(a), Int(b)] => signed(a.checked_div(*b)),
        [Uint(a), Uint(b)] => Ok(Uint(a / b)),
        [Double(a), Double(b)] => Ok(Double(a / b)),
    ),
    function!("_%_", "int int int | uint uint uint", Price::UNIT,
        [Int(_), Int(0)] | [Uint(_), Uint(0)] => Err("modulus by zero".into()),
        [Int(a), Int(b)] => signed(a.checked_rem(*b)),
        [Uint(a), Uint(b)] => Ok(Uint(a % b)),
    ),
];

pub(super) fn add<'a>(a: &Val<'a>, b: &Val<'a>) -> Outcome<'a> {
    match (a, b) {
        (Int(a), Int(b)) => signed(a.checked_add(*b)),
        (Uint(a), Uint(b)) => unsigned(a.checked_add(*b)),
        (Double(a), Double(b)) => Ok(Double(a + b)),
        (Duration(a), Duration(b)) => a.checked_add(*b).map(Duration).ok_or_else(overflow),
        (Timestamp(time), Duration(nanos)) | (Duration(nanos), Timestamp(time)) => {
            shifted(*time, SignedDuration::from_nanos(*nanos))
        }
        _ => Err(Failure::NoOverload),
    }
}

fn overflow() -> Failure {
    "integer overflow".into()
}

pub(super) fn signed<'a>(number: Option<i64>) -> Outcome<'a> {
    number.map(Int).ok_or_else(overflow)
}

pub(super) fn unsigned<'a>(number: Option<u64>) -> Outcome<'a> {
    number.map(Uint).ok_or_else(|| "unsigned integer overflow".into())
}

fn shifted<'a>(time: jiff::Timestamp, by: SignedDuration) -> Outcome<'a> {
    super::time::in_range(time.checked_add(by).ok())
}
