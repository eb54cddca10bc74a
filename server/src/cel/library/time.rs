//! Timestamps and durations.

use jiff::{
    civil::DateTime,
    tz::{Offset, TimeZone},
};

use super::{Function, conversions::not_a, function};
use crate::{
    cel::{Failure, Outcome, Val, Val::*, cost::Price, types},
    validation::formats,
};

const OF_DATE: &str = ".timestamp int | .timestamp string int";
const OF_TIME: &str = ".timestamp int | .timestamp string int | .duration int";

/// The first second of year 1.
const EARLIEST: i64 = -62_135_596_800;

/// A getter of a timestamp's part and, given the nanoseconds in its unit, of a duration's length.
macro_rules! getter {
    ($name:literal, $signatures:expr, $part:expr $(, $unit:expr)?) => {
        function!($name, $signatures, Price::UNIT,
            [Timestamp(time), zone @ ..] => local(*time, zone).map($part).map(|part| Int(part.into())),
            $([Duration(nanos)] => Ok(Int(nanos / $unit)),)?
        )
    };
}

pub(super) const FUNCTIONS: &[Function] = &[
    function!("duration", "string duration | duration duration", Price::UNIT,
        [String(text)] => duration(text),
        [Duration(nanos)] => Ok(Duration(*nanos)),
    ),
    function!("timestamp", "string timestamp | int timestamp | timestamp timestamp", Price::UNIT,
        [String(text)] => timestamp(text),
        [Int(seconds)] => in_range(jiff::Timestamp::from_second(*seconds).ok()),
        [Timestamp(time)] => Ok(Timestamp(*time)),
    ),
    getter!("getFullYear", OF_DATE, DateTime::year),
    getter!("getMonth", OF_DATE, |time| time.month() - 1),
    getter!("getDayOfYear", OF_DATE, |time| time.day_of_year() - 1),
    getter!("getDayOfMonth", OF_DATE, |time| time.day() - 1),
    getter!("getDate", OF_DATE, DateTime::day),
    getter!("getDayOfWeek", OF_DATE, |time| time.weekday().to_sunday_zero_offset()),
    getter!("getHours", OF_TIME, DateTime::hour, 3_600_000_000_000),
    getter!("getMinutes", OF_TIME, DateTime::minute, 60_000_000_000),
    getter!("getSeconds", OF_TIME, DateTime::second, 1_000_000_000),
    getter!("getMilliseconds", OF_TIME, DateTime::millisecond, 1_000_000),
];

pub(super) fn duration<'a>(text: &str) -> Outcome<'a> {
    formats::go_duration(text).map(Duration).ok_or_else(|| not_a(types::DURATION))
}

pub(super) fn timestamp<'a>(text: &str) -> Outcome<'a> {
    in_range(Some(formats::date_time(text).ok_or_else(|| not_a(types::TIMESTAMP))?))
}

pub(super) fn in_range<'a>(time: Option<jiff::Timestamp>) -> Outcome<'a> {
    time.filter(|time| time.as_second() >= EARLIEST).map(Timestamp).ok_or_else(|| "timestamp overflow".into())
}

/// The time on the clocks of a zone, which is UTC unless an argument names one or gives an offset such as `-08:00`.
fn local(time: jiff::Timestamp, zone: &[Val<'_>]) -> Result<DateTime, Failure> {
    let name = match zone {
        [] => "UTC",
        [String(name)] => name,
        _ => return Err(Failure::NoOverload),
    };
    let zone = match name.split_once(':') {
        None if matches!(name, "" | "UTC") => Some(TimeZone::UTC),
        None => named_zone(name),
        Some((hours, minutes)) => hours.parse::<i8>().ok().zip(minutes.parse::<u8>().ok()).and_then(|(h, m)| {
            let minutes = i32::from(m) * if hours.starts_with('-') { -1 } else { 1 };
            Offset::from_seconds(i32::from(h) * 3600 + minutes * 60).ok().map(TimeZone::fixed)
        }),
    };
    Ok(zone.ok_or_else(|| format!("unknown time zone {name}"))?.to_datetime(time))
}

/// Reads the system's database, as the real server does. Without dots, a name cannot leave that folder.
fn named_zone(name: &str) -> Option<TimeZone> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/_+-".contains(&byte));
    let rules = is_plain.then(|| std::fs::read(format!("/usr/share/zoneinfo/{name}")))?.ok()?;
    TimeZone::tzif(name, &rules).ok()
}
