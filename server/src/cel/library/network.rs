//! URLs, IP addresses and CIDR ranges.

use std::{collections::BTreeMap, net::IpAddr, sync::Arc};

use super::{Function, function, strings::texts};
use crate::{
    Str,
    cel::{Failure, Outcome, Val, Val::*, cost::Price, val::Key},
    go::quote,
    url,
    validation::network,
};

const PARSES: Price = Price::Scan(0, 1);
const URL_PART: &str = ".URL string";
const IP_TEST: &str = ".IP bool";

pub(super) const FUNCTIONS: &[Function] = &[
    function!("isURL", "string bool", Price::UNIT, [String(text)] => Ok(Bool(url::Url::parse_request(text).is_ok()))),
    function!("url", "string URL", Price::Rewrite(1, 1), [String(text)] => {
        let parsed = url::Url::parse_request(text).and_then(|_| url::Url::parse(text));
        Ok(Url(Arc::new(parsed.map_err(|why| format!("URL parse error during conversion from string: {why}"))?)))
    }),
    function!("getScheme", URL_PART, Price::UNIT, [Url(url)] => Val::text(&url.scheme)),
    function!("getHost", URL_PART, Price::UNIT, [Url(url)] => Val::text(&url.host)),
    function!("getHostname", URL_PART, Price::UNIT, [Url(url)] => Val::text(url.hostname_and_port().0)),
    function!("getPort", URL_PART, Price::UNIT, [Url(url)] => Val::text(url.hostname_and_port().1)),
    function!("getEscapedPath", URL_PART, Price::UNIT, [Url(url)] => Val::text(url.escaped_path())),
    function!("getQuery", ".URL map<string,list<string>>", Price::UNIT, [Url(url)] => query(&url.query)),
    function!("isIP", "string bool", PARSES, [String(text)] => Ok(Bool(address(text).is_ok()))),
    function!("ip", "string IP", PARSES, [String(text)] => address(text).map(Ip)),
    function!("ip", ".CIDR IP", Price::UNIT, [Cidr(range)] => Ok(Ip(range.address))),
    function!("ip.isCanonical", "string bool", Price::Scan(0, 2),
        [String(text)] => Ok(Bool(address(text)?.to_string() == **text)),
    ),
    function!("family", ".IP int", Price::UNIT, [Ip(ip)] => Ok(Int(if ip.is_ipv4() { 4 } else { 6 }))),
    function!("isUnspecified", IP_TEST, Price::UNIT, [Ip(ip)] => Ok(Bool(ip.is_unspecified()))),
    function!("isLoopback", IP_TEST, Price::UNIT, [Ip(ip)] => Ok(Bool(ip.is_loopback()))),
    function!("isLinkLocalUnicast", IP_TEST, Price::UNIT, [Ip(ip)] => Ok(Bool(is_link_local(*ip)))),
    function!("isLinkLocalMulticast", IP_TEST, Price::UNIT,
        [Ip(IpAddr::V4(ip))] => Ok(Bool(matches!(ip.octets(), [224, 0, 0, _]))),
        [Ip(IpAddr::V6(ip))] => Ok(Bool(ip.segments()[0] & 0xff0f == 0xff02)),
    ),
    function!("isGlobalUnicast", IP_TEST, Price::UNIT, [Ip(ip)] => {
        let is_broadcast = matches!(ip, IpAddr::V4(ip) if ip.is_broadcast());
        Ok(Bool(!(ip.is_unspecified() || ip.is_loopback() || ip.is_multicast() || is_link_local(*ip) || is_broadcast)))
    }),
    function!("isCIDR", "string bool", PARSES, [String(text)] => Ok(Bool(prefix(text).is_ok()))),
    function!("cidr", "string CIDR", PARSES, [String(text)] => Ok(Cidr(Arc::new(prefix(text)?)))),
    function!("masked", ".CIDR CIDR", Price::UNIT, [Cidr(range)] => Ok(Cidr(Arc::new(range.masked())))),
    function!("prefixLength", ".CIDR int", Price::UNIT, [Cidr(range)] => Ok(Int(range.length.into()))),
    function!("containsIP", ".CIDR IP bool", Price::Fixed(4), [Cidr(range), Ip(ip)] => Ok(Bool(range.contains(*ip)))),
    function!("containsIP", ".CIDR string bool", Price::FixedAndScan(4),
        [Cidr(range), String(text)] => Ok(Bool(range.contains(address(text)?))),
    ),
    function!("containsCIDR", ".CIDR CIDR bool", Price::Fixed(7), [Cidr(outer), Cidr(inner)] => covers(outer, inner)),
    function!("containsCIDR", ".CIDR string bool", Price::FixedAndScan(7),
        [Cidr(outer), String(text)] => covers(outer, &prefix(text)?),
    ),
];

fn query<'a>(query: &str) -> Outcome<'a> {
    let mut values = BTreeMap::<Str, Vec<_>>::new();
    for (key, value) in form_urlencoded::parse(query.as_bytes()) {
        values.entry(key.into()).or_default().push(value);
    }
    let entries = values.into_iter().map(|(key, all)| Ok((Key::String(key.clone()), (String(key), texts(all)?))));
    Val::map(entries.collect::<Result<_, Failure>>()?)
}

/// Reads an address that has no leading zeros, no zone and is not IPv4-mapped.
fn address(text: &str) -> Result<IpAddr, Failure> {
    let quoted = || quote(text);
    match text.parse::<IpAddr>() {
        Ok(ip) if ip == ip.to_canonical() => Ok(ip),
        Ok(_) => Err(format!("IPv4-mapped IPv6 address {} is not allowed", quoted()).into()),
        Err(_) if text.split_once('%').is_some_and(|(ip, _)| ip.parse::<std::net::Ipv6Addr>().is_ok()) => {
            Err(format!("IP address {} with zone value is not allowed", quoted()).into())
        }
        Err(_) => {
            let why = format!("ParseAddr({}): {}", quoted(), flaw(text));
            Err(format!("IP Address {} parse error during conversion from string: {why}", quoted()).into())
        }
    }
}

/// Go's words for the commonest mistakes in an address.
fn flaw(text: &str) -> &'static str {
    let Ok(fields) = text.split('.').map(str::parse::<u32>).collect::<Result<Vec<_>, _>>() else {
        return "unable to parse IP";
    };
    match fields.len() {
        1 => "unable to parse IP",
        _ if text.split('.').any(|field| field.len() > 1 && field.starts_with('0')) => {
            "IPv4 field has octet with leading zero"
        }
        _ if fields.iter().any(|field| *field > 255) => "IPv4 field has value >255",
        ..4 => "IPv4 address too short",
        _ => "IPv4 address too long",
    }
}

fn prefix(text: &str) -> Result<network::Cidr, Failure> {
    let (ip, bits) = text.split_once('/').unwrap_or_default();
    let is_strict = address(ip).is_ok() && (bits == "0" || !bits.starts_with('0'));
    network::Cidr::parse(text).filter(|_| is_strict).ok_or_else(|| {
        let fault = "network address parse error during conversion from string";
        let why = match address(ip) {
            _ if !text.contains('/') => "no '/'".into(),
            Ok(_) => "prefix length out of range".into(),
            Err(_) => format!("ParseAddr({}): {}", quote(ip), flaw(ip)),
        };
        format!("{fault}: {fault}: netip.ParsePrefix({}): {why}", quote(text)).into()
    })
}

fn is_link_local(ip: IpAddr) -> bool {
    match ip {
        IpAddr::V4(ip) => ip.is_link_local(),
        IpAddr::V6(ip) => ip.is_unicast_link_local(),
    }
}

fn covers<'a>(outer: &network::Cidr, inner: &network::Cidr) -> Outcome<'a> {
    Ok(Bool(outer.length <= inner.length && outer.contains(inner.address)))
}
