//! Strings with a meaning to Kubernetes: quantities, semantic versions and named formats.

use std::{cmp::Ordering, string::String as Text, sync::Arc};

use super::{Function, function, strings::texts};
use crate::{
    Str,
    cel::{Failure, Outcome, Val, Val::*, cost::Price},
    quantity,
    url::Url,
    validation::{formats, names},
};

const PARSES: Price = Price::Scan(0, 1);
const COMPARISON: &str = ".Quantity Quantity bool | .Semver Semver bool";
const SUM: &str = ".Quantity Quantity Quantity | .Quantity int Quantity";

macro_rules! named_format {
    ($name:literal) => {
        function!(concat!("format.", $name), "Format", Price::UNIT, [] => Ok(Format($name)))
    };
}

pub(super) const FUNCTIONS: &[Function] = &[
    function!("isQuantity", "string bool", PARSES, [String(text)] => Ok(Bool(amount(text).is_ok()))),
    function!("quantity", "string Quantity", PARSES, [String(text)] => Ok(Quantity(Arc::new(amount(text)?)))),
    function!("sign", "Quantity int", Price::UNIT, [Quantity(amount)] => Ok(Int(amount.nanos().signum() as i64))),
    function!("isInteger", ".Quantity bool", Price::UNIT, [Quantity(amount)] => Ok(Bool(amount.as_int().is_some()))),
    function!("asInteger", ".Quantity int", Price::UNIT,
        [Quantity(amount)] => amount.as_int().map(Int).ok_or_else(|| "cannot convert value to integer".into()),
    ),
    function!("asApproximateFloat", ".Quantity double", Price::UNIT,
        [Quantity(amount)] => Ok(Double(amount.nanos() as f64 / 1e9)),
    ),
    function!("add", SUM, Price::UNIT, [Quantity(amount), more] => plus(amount, more, 1)),
    function!("sub", SUM, Price::UNIT, [Quantity(amount), less] => plus(amount, less, -1)),
    function!("isGreaterThan", COMPARISON, Price::UNIT, [a, b] => Ok(Bool(order(a, b)?.is_gt()))),
    function!("isLessThan", COMPARISON, Price::UNIT, [a, b] => Ok(Bool(order(a, b)?.is_lt()))),
    function!("compareTo", ".Quantity Quantity int | .Semver Semver int", Price::UNIT, [a, b] => Ok(Int(order(a, b)? as i64))),
    function!("isSemver", "string bool | string bool bool", PARSES,
        [String(text), rest @ ..] => Ok(Bool(Semver::parse(text, matches!(rest, [Bool(true)])).is_ok())),
    ),
    function!("semver", "string Semver | string bool Semver", PARSES,
        [String(text), rest @ ..] => Ok(Val::Semver(Arc::new(Semver::parse(text, matches!(rest, [Bool(true)]))?))),
    ),
    function!("major", ".Semver int", Price::UNIT, [Val::Semver(version)] => Ok(Int(version.numbers[0].cast_signed()))),
    function!("minor", ".Semver int", Price::UNIT, [Val::Semver(version)] => Ok(Int(version.numbers[1].cast_signed()))),
    function!("patch", ".Semver int", Price::UNIT, [Val::Semver(version)] => Ok(Int(version.numbers[2].cast_signed()))),
    function!("format.named", "string optional<Format>", Price::UNIT,
        [String(name)] => Ok(Val::optional(FORMATS.iter().find(|(known, _)| known == name).map(|(name, _)| Format(name)))),
    ),
    function!("validate", ".Format string optional<list<string>>", Price::Validate, [Format(name), String(text)] => {
        let faults: Vec<_> = FORMATS.iter().filter(|(known, _)| known == name).flat_map(|(_, check)| check(text)).collect();
        (!faults.is_empty()).then(|| texts(faults)).transpose().map(Val::optional)
    }),
    named_format!("dns1123Label"),
    named_format!("dns1123Subdomain"),
    named_format!("dns1035Label"),
    named_format!("dns1123LabelPrefix"),
    named_format!("dns1123SubdomainPrefix"),
    named_format!("dns1035LabelPrefix"),
    named_format!("qualifiedName"),
    named_format!("labelValue"),
    named_format!("uri"),
    named_format!("uuid"),
    named_format!("byte"),
    named_format!("date"),
    named_format!("datetime"),
];

const FORMATS: [(&str, names::Check); 13] = [
    ("dns1123Label", names::dns_label),
    ("dns1123Subdomain", names::dns_subdomain),
    ("dns1035Label", names::dns_1035_label),
    ("dns1123LabelPrefix", |text| names::dns_label(&completed(text))),
    ("dns1123SubdomainPrefix", |text| names::dns_subdomain(&completed(text))),
    ("dns1035LabelPrefix", |text| names::dns_1035_label(&completed(text))),
    ("qualifiedName", names::qualified_name),
    ("labelValue", names::label_value),
    ("uri", |text| Url::parse_request(text).err().into_iter().collect()),
    ("uuid", |text| unless(formats::is_uuid(text), "does not match the UUID format")),
    ("byte", |text| unless(formats::is_base64(text), "invalid base64")),
    ("date", |text| unless(formats::is_date(text), "invalid date")),
    ("datetime", |text| unless(formats::is_date_time(text), "invalid datetime")),
];

fn unless(is_valid: bool, fault: &str) -> Vec<Text> {
    if is_valid { Vec::new() } else { vec![fault.into()] }
}

/// A prefix may end in a dash.
fn completed(prefix: &str) -> Text {
    prefix.strip_suffix('-').filter(|stem| !stem.is_empty()).map_or(prefix.into(), |stem| format!("{stem}a"))
}

fn amount(text: &str) -> Result<quantity::Quantity, Failure> {
    text.parse().map_err(|why: quantity::QuantityError| why.to_string().into())
}

fn plus<'a>(amount: &quantity::Quantity, other: &Val<'a>, sign: i128) -> Outcome<'a> {
    let other = match other {
        Quantity(other) => **other,
        Int(units) => (*units).into(),
        _ => return Err(Failure::NoOverload),
    };
    Ok(Quantity(Arc::new(amount.plus(other, sign))))
}

fn order(a: &Val<'_>, b: &Val<'_>) -> Result<Ordering, Failure> {
    match (a, b) {
        (Quantity(a), Quantity(b)) => Ok(a.cmp(b)),
        (Val::Semver(a), Val::Semver(b)) => Ok(a.cmp(b)),
        _ => Err(Failure::NoOverload),
    }
}

/// A semantic version without its build, with fields in the order of their precedence.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Semver {
    numbers: [u64; 3],
    is_release: bool,
    /// `Ok` sorts first, as numbers do.
    pre_release: Vec<Result<u64, Str>>,
}

impl Semver {
    /// Leniently, it takes a leading `v`, leading zeros and missing numbers.
    fn parse(text: &str, is_lenient: bool) -> Result<Semver, Failure> {
        let text = if is_lenient { text.strip_prefix('v').unwrap_or(text) } else { text };
        let (version, build) = text.split_once('+').map_or((text, None), |(version, build)| (version, Some(build)));
        let (core, pre) = version.split_once('-').map_or((version, None), |(core, pre)| (core, Some(pre)));
        let mut parts: Vec<_> = core.splitn(3, '.').collect();
        if is_lenient && core == text {
            parts.resize(3, "0");
        }
        let [major, minor, patch] = parts[..] else {
            return Err(
                if text.is_empty() { "Version string empty" } else { "No Major.Minor.Patch elements found" }.into()
            );
        };
        let number = |digits: &str, place: &str, may_pad: bool| match digits.parse::<u64>() {
            Ok(number) if may_pad || digits == "0" || !digits.starts_with('0') => Ok(number),
            Ok(_) => Err(format!("{place} number must not contain leading zeroes {digits:?}")),
            Err(_) => Err(format!("Invalid character(s) found in {} number {digits:?}", place.to_lowercase())),
        };
        let numbers = [
            number(major, "Major", is_lenient)?,
            number(minor, "Minor", is_lenient)?,
            number(patch, "Patch", is_lenient)?,
        ];
        let is_word =
            |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        if let Some(odd) = pre.into_iter().chain(build).flat_map(|parts| parts.split('.')).find(|part| !is_word(part)) {
            return Err(format!("Invalid character(s) found in prerelease or build {odd:?}").into());
        }
        let mut pre_release = Vec::new();
        for part in pre.into_iter().flat_map(|parts| parts.split('.')) {
            let is_numeric = part.bytes().all(|byte| byte.is_ascii_digit());
            pre_release.push(if is_numeric { Ok(number(part, "Prerelease", false)?) } else { Err(part.into()) });
        }
        Ok(Semver { numbers, is_release: pre.is_none(), pre_release })
    }
}
