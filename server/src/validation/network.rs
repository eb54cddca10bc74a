//! Addresses, ranges and ports.

use std::{
    fmt,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
};

use super::{Field, names};
use crate::go::quote;

pub(crate) const PROTOCOLS: &[&str] = &["SCTP", "TCP", "UDP"];
const NOT_FOR_LONG: &str = "will be considered invalid in a future Kubernetes release";

/// Reads an address as the older fields do: leading zeros are decimal, and an IPv4-mapped address is IPv4.
pub(crate) fn parse_ip(text: &str) -> Option<IpAddr> {
    parse_as_written(text).map(|address| address.to_canonical())
}

fn parse_as_written(text: &str) -> Option<IpAddr> {
    text.parse().ok().or_else(|| {
        let parts = text.split_inclusive(['.', ':']).map(|part| match part.trim_start_matches('0') {
            rest @ ("" | "." | ":") if rest.len() < part.len() => &part[part.len() - rest.len() - 1..],
            rest => rest,
        });
        parts.collect::<String>().parse().ok()
    })
}

/// The name of an address's family in the API.
pub(crate) fn family(address: IpAddr) -> &'static str {
    if address.is_ipv4() { "IPv4" } else { "IPv6" }
}

/// An address with a prefix length.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Cidr {
    pub address: IpAddr,
    pub length: u32,
}

impl Cidr {
    /// As lenient as [`parse_ip`]. The address may have bits set beyond the prefix.
    pub fn parse(text: &str) -> Option<Cidr> {
        let (address, length) = text.split_once('/').filter(|(_, length)| !length.starts_with('+'))?;
        let written = Cidr { address: parse_as_written(address)?, length: length.parse().ok()? };
        match written.address.to_canonical() {
            _ if written.length > written.width() => None,
            address if address != written.address && written.length >= 96 => {
                Some(Cidr { address, length: written.length - 96 })
            }
            _ => Some(written),
        }
    }

    fn width(self) -> u32 {
        if self.address.is_ipv4() { 32 } else { 128 }
    }

    /// The distance from the first address of the range to the last.
    pub fn span(self) -> u128 {
        u128::MAX.checked_shr(128 - self.width() + self.length).unwrap_or(0)
    }

    /// The address that is `offset` past the first.
    pub fn nth(self, offset: u128) -> IpAddr {
        let (span, offset) = (self.span(), offset & self.span());
        match self.address {
            IpAddr::V4(address) => Ipv4Addr::from_bits(address.to_bits() & !(span as u32) | offset as u32).into(),
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() & !span | offset).into(),
        }
    }

    /// The same range, named by its first address.
    pub fn masked(self) -> Cidr {
        Cidr { address: self.nth(0), ..self }
    }

    pub fn contains(self, address: IpAddr) -> bool {
        (self.nth(0)..=self.nth(self.span())).contains(&address)
    }
}

impl fmt::Display for Cidr {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.address, self.length)
    }
}

/// An address in any form that [`parse_ip`] reads.
pub(crate) fn ip(text: &str) -> Vec<String> {
    names::unless(parse_ip(text).is_some(), "must be a valid IP address, (e.g. 10.9.8.7 or 2001:db8::ffff)")
}

/// An address in its one canonical form, as the newer fields want it.
pub(crate) fn canonical_ip(text: &str) -> Vec<String> {
    match (parse_ip(text), text.parse::<IpAddr>()) {
        (None, _) => ip(text),
        (_, Err(_)) => vec!["must not have leading 0s".into()],
        (Some(plain), Ok(written)) if plain != written => vec!["must not be an IPv4-mapped IPv6 address".into()],
        (Some(plain), _) => canonical(text, plain),
    }
}

/// A range in any form that [`Cidr::parse`] reads.
pub(crate) fn cidr(text: &str) -> Vec<String> {
    names::unless(Cidr::parse(text).is_some(), "must be a valid CIDR value, (e.g. 10.9.8.0/24 or 2001:db8::/64)")
}

/// A range in its one canonical form.
pub(crate) fn canonical_cidr(text: &str) -> Vec<String> {
    let Some(range) = Cidr::parse(text) else { return cidr(text) };
    match strict_address(text) {
        None => vec!["must not have leading 0s in IP or prefix length".into()],
        Some(written) if written != written.to_canonical() => vec!["must not have an IPv4-mapped IPv6 address".into()],
        Some(_) if range != range.masked() => vec!["must not have bits set beyond the prefix length".into()],
        Some(_) => canonical(text, range),
    }
}

/// An interface's address and prefix length, in canonical form.
pub(crate) fn interface_address(text: &str) -> Vec<String> {
    match Cidr::parse(text) {
        Some(address) => canonical(text, address),
        None => vec!["must be a valid address in CIDR form, (e.g. 10.9.8.7/24 or 2001:db8::1/64)".into()],
    }
}

/// The address of a range that has no leading zeros.
fn strict_address(cidr: &str) -> Option<IpAddr> {
    cidr.split_once('/').filter(|(_, length)| *length == "0" || !length.starts_with('0'))?.0.parse().ok()
}

fn canonical(text: &str, parsed: impl fmt::Display) -> Vec<String> {
    names::unless(parsed.to_string() == text, format_args!("must be in canonical form (\"{parsed}\")"))
}

/// Warns of an address that is valid but not canonical.
pub(crate) fn warn_of_odd_ip(field: Field<'_>) {
    let Some(address) = parse_ip(field.str()).filter(|address| address.to_string() != field.str()) else { return };
    let text = quote(field.str());
    if field.str().parse() == Ok(address) {
        field.warn(format_args!("IPv6 address {text} should be in RFC 5952 canonical format (\"{address}\")"));
    } else {
        field.warn(format_args!("non-standard IP address {text} {NOT_FOR_LONG}: use \"{address}\""));
    }
}

/// Warns of a range that is valid but not canonical.
pub(crate) fn warn_of_odd_cidr(field: Field<'_>, text: &str) {
    let Some(written) = Cidr::parse(text) else { return };
    let (range, is_standard) = (written.masked(), strict_address(text) == Some(written.address));
    if range != written {
        let single = Cidr { length: written.width(), ..written };
        field.warn(format_args!(
            "CIDR value {text:?} is ambiguous in this context (should be \"{range}\" or \"{single}\"?)"
        ));
    }
    if !is_standard {
        field.warn(format_args!("non-standard CIDR value {text:?} {NOT_FOR_LONG}: use \"{range}\""));
    } else if range == written && range.to_string() != text {
        field.warn(format_args!("IPv6 CIDR value {text:?} should be in RFC 5952 canonical format (\"{range}\")"));
    }
}

/// A port's name, as IANA has them.
pub(crate) fn port_name(text: &str) -> Vec<String> {
    let is_allowed = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-');
    let rules = [
        (text.len() <= 15, "must be no more than 15 characters"),
        (
            !text.is_empty() && text.bytes().all(is_allowed),
            "must contain only alpha-numeric characters (a-z, 0-9), and hyphens (-)",
        ),
        (text.bytes().any(|byte| byte.is_ascii_lowercase()), "must contain at least one letter (a-z)"),
        (!text.contains("--"), "must not contain consecutive hyphens"),
        (!text.starts_with('-') && !text.ends_with('-'), "must not begin or end with a hyphen"),
    ];
    rules.iter().filter(|(holds, _)| !holds).map(|(_, fault)| fault.to_string()).collect()
}

/// A port's number, even an absent one.
pub(crate) fn port_number(port: Field<'_>) {
    port.between(1, 65535);
}

/// An `IntOrString` that numbers or names a port.
pub(crate) fn port_number_or_name(port: Field<'_>) {
    match port.as_str() {
        Some(_) => drop(port.must_be(port_name)),
        None => port_number(port),
    }
}
