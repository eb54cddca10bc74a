//! Sets of completion indexes, written as `1,3-5`.

use std::ops::RangeInclusive;

use crate::go::quote;

/// The rising ranges of a text whose indexes must be below `completions`, or the real server's complaint.
pub(crate) fn parse(text: &str, completions: i64) -> Result<Vec<RangeInclusive<i64>>, String> {
    let index = |text: &str| match text.parse::<i64>() {
        Ok(index) if index < completions => Ok(index),
        Ok(_) => Err(format!("too large index: {}", quote(text))),
        Err(_) => Err(format!("cannot convert string to integer for index: {}", quote(text))),
    };
    let rising = |previous: i64, current: i64| match previous < current {
        true => Ok(current),
        false => Err(format!("non-increasing order, previous: {previous}, current: {current}")),
    };
    let mut ranges: Vec<RangeInclusive<i64>> = Vec::new();
    for fragment in text.split(',').filter(|_| !text.is_empty()) {
        let range = match fragment.split('-').collect::<Vec<_>>()[..] {
            [only] => index(only)?..=index(only)?,
            [first, last] => index(first)?..=rising(index(first)?, index(last)?)?,
            _ => {
                return Err(format!(
                    "the fragment {} violates the requirement that an index interval can have at most two parts separated by '-'",
                    quote(fragment)
                ));
            }
        };
        rising(ranges.last().map_or(-1, |last| *last.end()), *range.start())?;
        ranges.push(range);
    }
    Ok(ranges)
}

/// The least index that is in both sets.
pub(super) fn first_shared(one: &[RangeInclusive<i64>], other: &[RangeInclusive<i64>]) -> Option<i64> {
    one.iter().find_map(|range| {
        let next = other.get(other.partition_point(|candidate| candidate.end() < range.start()))?;
        (next.start() <= range.end()).then(|| *next.start().max(range.start()))
    })
}
