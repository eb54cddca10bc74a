//! The string formats of OpenAPI that the server checks in custom resources.

use std::sync::LazyLock;

use jiff::{Timestamp, civil::Date, tz::TimeZone};

use super::network::{Cidr, parse_ip};
use crate::{clock, pattern::Pattern, url::Url};

/// Tells whether a text has a format.
pub(crate) type Format = fn(&str) -> bool;

/// The format of that name. Dashes in it do not count, and the server ignores a name that it does not know.
pub(crate) fn named(name: &str) -> Option<Format> {
    Some(match name.replace('-', "").as_str() {
        "bsonobjectid" => |text| text.len() == 24 && is_hex(text),
        "byte" => is_base64,
        "cidr" => |text| Cidr::parse(text).is_some(),
        "creditcard" => is_credit_card,
        "date" => is_date,
        "datetime" => is_date_time,
        "duration" => |text| duration(text).is_some(),
        "email" => is_email,
        "hexcolor" => is_hex_color,
        "hostname" => is_hostname,
        "ipv4" => |text| text.contains('.') && parse_ip(text).is_some(),
        "ipv6" => |text| text.parse::<std::net::Ipv6Addr>().is_ok(),
        "isbn" => |text| is_isbn(text, 10) || is_isbn(text, 13),
        "isbn10" => |text| is_isbn(text, 10),
        "isbn13" => |text| is_isbn(text, 13),
        "mac" => is_mac,
        "password" => |_| true,
        "rgbcolor" => is_rgb_color,
        "ssn" => |text| fits(&text.replace(' ', "-"), "ddd-dd-dddd"),
        "uri" => |text| Url::parse_request(text).is_ok(),
        "uuid" => is_uuid,
        "uuid3" => |text| is_uuid_of(text, Some(b'3')),
        "uuid4" => |text| is_uuid_of(text, Some(b'4')),
        "uuid5" => |text| is_uuid_of(text, Some(b'5')),
        _ => return None,
    })
}

/// Whether a text looks like a template in which `d` is any digit.
fn fits(text: &str, template: &str) -> bool {
    let same = |(byte, wanted): (u8, u8)| if wanted == b'd' { byte.is_ascii_digit() } else { byte == wanted };
    text.len() == template.len() && text.bytes().zip(template.bytes()).all(same)
}

fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub(crate) fn is_base64(text: &str) -> bool {
    let digits = text.trim_end_matches('=');
    let is_padded = !text.is_empty() && text.len().is_multiple_of(4) && text.len() - digits.len() <= 2;
    is_padded && digits.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/'))
}

fn civil_date(text: &str) -> Option<Date> {
    fits(text, "dddd-dd-dd").then(|| text.parse().ok())?
}

pub(crate) fn is_date(text: &str) -> bool {
    civil_date(text).is_some()
}

/// The start of a day in UTC.
pub(crate) fn date(text: &str) -> Option<Timestamp> {
    Some(TimeZone::UTC.to_timestamp(civil_date(text)?.into()).unwrap_or(Timestamp::MAX))
}

pub(crate) fn is_date_time(text: &str) -> bool {
    let Some((day, time)) = text.split_once(['T', 't']) else { return false };
    let Some((clock, rest)) = time.split_at_checked(8).filter(|(clock, _)| fits(clock, "dd:dd:dd")) else {
        return false;
    };
    let is_zone = |zone: &str| matches!(zone, "Z" | "z") || fits(zone, "+dd:dd") || fits(zone, "-dd:dd");
    let fraction = rest.get(1..).unwrap_or_default();
    let after_fraction = fraction.trim_start_matches(|digit: char| digit.is_ascii_digit());
    let has_zone = is_zone(rest) || after_fraction.len() < fraction.len() && is_zone(after_fraction);
    has_zone && is_date(day) && &clock[..2] <= "23" && &clock[3..5] <= "59" && &clock[6..] <= "59"
}

/// The last day of year 9999, which people use for "never", lies beyond `Timestamp::MAX` and reads as that.
pub(crate) fn date_time(text: &str) -> Option<Timestamp> {
    clock::parse(text).or_else(|| (text.starts_with("9999-12-3") && is_date_time(text)).then_some(Timestamp::MAX))
}

const SECOND: i64 = 1_000_000_000;

/// The nanoseconds of a duration such as `1h30m` or `-1.5s`.
pub(crate) fn go_duration(text: &str) -> Option<i64> {
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    if matches!(rest, "" | "0") {
        return (rest == "0").then_some(0);
    }
    let mut total = 0_i64;
    while !rest.is_empty() {
        let is_numeric = |character: char| character.is_ascii_digit() || character == '.';
        let (number, after) = rest.split_at(rest.find(|character| !is_numeric(character))?);
        let unit;
        (unit, rest) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let unit = match unit {
            "ns" => 1,
            "us" | "µs" | "μs" => 1000,
            "ms" => 1_000_000,
            "s" => SECOND,
            "m" => 60 * SECOND,
            "h" => 3600 * SECOND,
            _ => return None,
        };
        let (whole, fraction) = number.split_at(number.find('.').unwrap_or(number.len()));
        let whole = if whole.is_empty() && fraction.len() > 1 { 0 } else { whole.parse::<i64>().ok()? };
        let fraction = format!("0{fraction}").parse::<f64>().ok()? * unit as f64;
        total = total.checked_add(whole.checked_mul(unit)?)?.checked_add(fraction.round() as i64)?;
    }
    Some(if text.starts_with('-') { -total } else { total })
}

/// The nanoseconds of a Go duration, or of any text in which a number stands before a unit, such as `3 days`.
pub(crate) fn duration(text: &str) -> Option<i64> {
    const UNITS: [(&[&str], &str, i64); 8] = [
        (&["ns"], "nano", 1),
        (&["us", "µs"], "micro", 1000),
        (&["ms"], "milli", 1_000_000),
        (&["s"], "sec", SECOND),
        (&["m"], "min", 60 * SECOND),
        (&["h", "hr"], "hour", 3600 * SECOND),
        (&["d"], "day", 86_400 * SECOND),
        (&["w", "wk"], "week", 604_800 * SECOND),
    ];
    go_duration(text).or_else(|| {
        let (mut rest, mut total) = (text, None);
        while let Some(start) = rest.find(|character: char| character.is_ascii_digit()) {
            let digits = rest[start..].bytes().take_while(u8::is_ascii_digit).count();
            let number = rest[start..start + digits].parse::<i64>().ok()?;
            rest = rest[start + digits..].trim_start();
            let word = rest.split(|letter: char| !letter.is_ascii_alphabetic() && letter != 'µ').next()?.to_lowercase();
            if let Some((.., unit)) =
                UNITS.iter().find(|(short, stem, _)| short.contains(&&*word) || word.starts_with(stem))
            {
                total = Some(number.wrapping_mul(*unit).wrapping_add(total.unwrap_or(0)));
            }
        }
        total
    })
}

pub(crate) fn is_uuid(text: &str) -> bool {
    is_uuid_of(text, None)
}

/// Each dash may be left out.
fn is_uuid_of(text: &str, version: Option<u8>) -> bool {
    let (mut rest, mut firsts) = (text, [0; 5]);
    for (index, length) in [8, 4, 4, 4, 12].into_iter().enumerate() {
        let undashed = rest.strip_prefix('-').filter(|_| index > 0).unwrap_or(rest);
        let Some((group, after)) = undashed.split_at_checked(length).filter(|(group, _)| is_hex(group)) else {
            return false;
        };
        (firsts[index], rest) = (group.as_bytes()[0], after);
    }
    let has_version = |version| firsts[2] == version && (version == b'3' || b"89abAB".contains(&firsts[3]));
    rest.is_empty() && version.is_none_or(has_version)
}

/// `local@domain`, alone or in angle brackets after a name.
fn is_email(text: &str) -> bool {
    let text = text.trim();
    let bracketed = text.strip_suffix('>').and_then(|text| text.rsplit_once('<'));
    let uncommented =
        text.strip_suffix(')').and_then(|text| text.split_once('(')).map_or(text, |(text, _)| text.trim());
    let address = bracketed.map_or(uncommented, |(_, address)| address);
    let is_atom =
        |atom: &str| !atom.is_empty() && !atom.contains(|one: char| one <= ' ' || "()<>[]:;@\\,\"".contains(one));
    let is_enclosed = |part: &str, open, close| part.len() > 2 && part.starts_with(open) && part.ends_with(close);
    address.rsplit_once('@').is_some_and(|(local, domain)| {
        (local.split('.').all(is_atom) || is_enclosed(local, '"', '"'))
            && (domain.split('.').all(is_atom) || is_enclosed(domain, '[', ']'))
    })
}

/// One label may have a dash only after its first character. The last of several is letters alone.
fn is_hostname(text: &str) -> bool {
    let is_word = |part: &str| {
        part.chars().all(|one| one.is_ascii_alphanumeric() || "$+<=>^`|~".contains(one) || !one.is_ascii())
    };
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.split('-').all(is_word)
            && !label.starts_with('-')
            && !label.ends_with('-')
    };
    match text.rsplit_once('.') {
        Some((labels, last)) => {
            let is_top_level = (2..=63).contains(&last.len()) && last.chars().all(char::is_alphabetic);
            text.len() <= 255 && is_top_level && labels.split('.').all(is_label)
        }
        None => {
            let (first, rest) = text.split_at(text.chars().next().map_or(0, char::len_utf8));
            (1..=63).contains(&text.len()) && is_word(first) && is_word(rest.strip_prefix('-').unwrap_or(rest))
        }
    }
}

fn is_mac(text: &str) -> bool {
    [(':', 2), ('-', 2), ('.', 4)].into_iter().any(|(separator, width)| {
        let groups = || text.split(separator);
        [12, 16, 40].contains(&(groups().count() * width))
            && groups().all(|group| group.len() == width && is_hex(group))
    })
}

fn is_hex_color(text: &str) -> bool {
    let digits = text.strip_prefix('#').unwrap_or(text);
    matches!(digits.len(), 3 | 6) && is_hex(digits)
}

fn is_rgb_color(text: &str) -> bool {
    let is_channel =
        |channel: &str| channel.trim().parse::<u8>().is_ok_and(|level| level.to_string() == channel.trim());
    let channels = text.strip_prefix("rgb(").and_then(|text| text.strip_suffix(')'));
    channels.is_some_and(|channels| channels.split(',').count() == 3 && channels.split(',').all(is_channel))
}

fn is_isbn(text: &str, length: usize) -> bool {
    let symbols = text.chars().filter(|symbol| *symbol != '-' && !symbol.is_whitespace()).enumerate();
    let digits = symbols
        .map(|(index, symbol)| if (symbol, index, length) == ('X', 9, 10) { Some(10) } else { symbol.to_digit(10) });
    let Some(digits) = digits.collect::<Option<Vec<_>>>().filter(|digits| digits.len() == length) else { return false };
    match length {
        10 => digits.iter().zip(1..).map(|(digit, weight)| digit * weight).sum::<u32>() % 11 == 0,
        _ => digits.iter().zip([1, 3].into_iter().cycle()).map(|(digit, weight)| digit * weight).sum::<u32>() % 10 == 0,
    }
}

/// A number of a known issuer that passes Luhn's check. What is no digit is ignored.
fn is_credit_card(text: &str) -> bool {
    static ISSUERS: LazyLock<Result<Pattern, String>> = LazyLock::new(|| {
        Pattern::new(
            r"^(4\d{12}(\d{3})?|5[1-5]\d{14}|6(011|5\d\d)\d{12}|3[47]\d{13}|3(0[0-5]|[68]\d)\d{11}|(2131|1800|35\d{3})\d{11})$",
        )
    });
    let digits: String = text.chars().filter(char::is_ascii_digit).collect();
    let weighted =
        digits.bytes().rev().zip([1, 2].into_iter().cycle()).map(|(digit, weight)| u32::from(digit - b'0') * weight);
    ISSUERS.as_ref().is_ok_and(|issuers| issuers.is_match(&digits))
        && weighted.map(|n| n / 10 + n % 10).sum::<u32>() % 10 == 0
}

/// A length of time that a test gives, written as in Go.
pub(crate) fn length_of_time(text: &str) -> crate::Result<std::time::Duration> {
    let nanoseconds = go_duration(text).and_then(|signed| u64::try_from(signed).ok());
    let refusal = || crate::ApiError::bad_request(format_args!("{text:?} is not a duration such as 250ms or 1h30m"));
    nanoseconds.map(std::time::Duration::from_nanos).ok_or_else(refusal)
}
