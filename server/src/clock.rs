//! A cluster's time, and timestamps as the API writes them.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::{Str, Value};

/// An epoch, plus the time that tokio has seen pass, plus what was skipped.
pub(crate) struct Clock {
    started: Instant,
    reading: Mutex<Reading>,
}

struct Reading {
    epoch: Timestamp,
    /// The most seen so far. A thread outside a paused runtime sees less, and time must not fall.
    elapsed: Duration,
}

impl Clock {
    pub fn starting_at(epoch: Timestamp) -> Clock {
        Clock { started: Instant::now(), reading: Mutex::new(Reading { epoch, elapsed: Duration::ZERO }) }
    }

    pub fn now(&self) -> Timestamp {
        let mut reading = self.reading.lock();
        reading.elapsed = reading.elapsed.max(self.started.elapsed());
        reading.epoch.checked_add(reading.elapsed).unwrap_or(Timestamp::MAX)
    }

    pub fn skip(&self, time: Duration) {
        let mut reading = self.reading.lock();
        reading.epoch = reading.epoch.checked_add(time).unwrap_or(Timestamp::MAX);
    }
}

/// A `Time`: RFC 3339, in whole seconds.
pub(crate) fn format(time: Timestamp) -> Str {
    smol_str::format_smolstr!("{time:.0}")
}

/// A `MicroTime`.
pub(crate) fn format_micros(time: Timestamp) -> Str {
    smol_str::format_smolstr!("{time:.6}")
}

/// Reads RFC 3339 as strictly as Go does: jiff alone would also take other forms of ISO 8601.
pub(crate) fn parse(text: &str) -> Option<Timestamp> {
    let bytes = text.as_bytes();
    let has_zone = matches!(bytes, [.., b'Z'] | [.., b'+' | b'-', _, _, b':', _, _]);
    let has_shape = bytes.len() >= 20 && (bytes[4], bytes[10], bytes[16]) == (b'-', b'T', b':') && bytes[17] < b'6';
    (has_zone && has_shape).then(|| text.parse().ok()).flatten()
}

/// The time in a decoded object.
pub(crate) fn of(value: &Value) -> Option<Timestamp> {
    parse(value.str())
}

pub(crate) fn add_seconds(time: Timestamp, seconds: i64) -> Timestamp {
    let limit = if seconds < 0 { Timestamp::MIN } else { Timestamp::MAX };
    time.checked_add(SignedDuration::from_secs(seconds)).unwrap_or(limit)
}

pub(crate) fn after(time: Timestamp, wait: Duration) -> Timestamp {
    time.checked_add(wait).unwrap_or(Timestamp::MAX)
}

/// How long it is until a time, which may be never.
pub(crate) fn until(time: Option<Timestamp>, now: Timestamp) -> Duration {
    time.map_or(Duration::MAX, |time| time.duration_since(now).try_into().unwrap_or_default())
}
