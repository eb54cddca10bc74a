//! URLs as Go's `net/url` reads them. It is more lenient than the WHATWG parsers, and changes nothing.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use crate::go::quote;

/// What a path may not hold as it is.
const UNSAFE_IN_PATH: &AsciiSet = &{
    let (mut set, mut safe) = (NON_ALPHANUMERIC.complement().complement(), b"-_.~$&+,/:;=@".as_slice());
    while let [first, rest @ ..] = safe {
        (set, safe) = (set.remove(*first), rest);
    }
    set
};

/// The parts of a URL, still escaped.
#[derive(Default, PartialEq)]
pub(crate) struct Url {
    pub scheme: String,
    pub user: Option<String>,
    /// With the port, if there is one.
    pub host: String,
    pub path: String,
    pub query: String,
    pub fragment: String,
}

impl Url {
    /// Reads any URL, even a relative one. The error is Go's.
    pub fn parse(text: &str) -> Result<Url, String> {
        let (before, fragment) = text.split_once('#').unwrap_or((text, ""));
        let url = Url::read(before, false).map_err(|why| format!("parse {}: {why}", quote(before)))?;
        Ok(Url { fragment: fragment.into(), ..url })
    }

    /// Reads an absolute URL or an absolute path.
    pub fn parse_request(text: &str) -> Result<Url, String> {
        Url::read(text, true).map_err(|why| format!("parse {}: {why}", quote(text)))
    }

    fn read(text: &str, is_request: bool) -> Result<Url, String> {
        match text {
            _ if text.contains(|character: char| character.is_ascii_control()) => {
                return Err("net/url: invalid control character in URL".into());
            }
            "" if is_request => return Err("empty url".into()),
            "*" => return Ok(Url { path: text.into(), ..Url::default() }),
            _ if text.starts_with(':') => return Err("missing protocol scheme".into()),
            _ => {}
        }
        let (scheme, rest) = text.split_once(':').filter(|(scheme, _)| is_scheme(scheme)).unwrap_or(("", text));
        let (mut path, query) = rest.split_once('?').unwrap_or((rest, ""));
        let mut url = Url { scheme: scheme.to_ascii_lowercase(), query: query.into(), ..Url::default() };
        match (path.starts_with('/'), scheme) {
            (true, _) => {}
            (false, "") if is_request => return Err("invalid URI for request".into()),
            (false, "") if path.split('/').next().is_some_and(|first| first.contains(':')) => {
                return Err("first path segment in URL cannot contain colon".into());
            }
            (false, "") => {}
            // What follows the scheme is opaque, as in `mailto:`.
            (false, _) => return Ok(url),
        }
        if let Some(after) = path.strip_prefix("//").filter(|_| !(scheme.is_empty() && is_request)) {
            let authority;
            (authority, path) = after.split_at(after.find('/').unwrap_or(after.len()));
            url.read_authority(authority)?;
        }
        check_escapes(path)?;
        Ok(Url { path: path.into(), ..url })
    }

    fn read_authority(&mut self, authority: &str) -> Result<(), String> {
        let (user, host) = authority.rsplit_once('@').map_or((None, authority), |(user, host)| (Some(user), host));
        let port = match host.starts_with('[') {
            true => host.rsplit_once(']').ok_or("missing ']' in host")?.1,
            false => host.rfind(':').map_or("", |colon| &host[colon..]),
        };
        if !port.is_empty()
            && !port.strip_prefix(':').is_some_and(|port| port.bytes().all(|byte| byte.is_ascii_digit()))
        {
            return Err(format!("invalid port {} after host", quote(port)));
        }
        let is_plain = |character: char| character.is_ascii_alphanumeric() || "-_.~!$&'()*+,;=:%".contains(character);
        if let Some(odd) = host.chars().find(|one| one.is_ascii() && !is_plain(*one) && !"[]<>\"".contains(*one)) {
            return Err(format!("invalid character {} in host name", quote(&odd.to_string())));
        }
        if user.is_some_and(|user| !user.chars().all(|one| is_plain(one) || one == '@')) {
            return Err("net/url: invalid userinfo".into());
        }
        check_escapes(authority)?;
        (self.user, self.host) = (user.map(Into::into), host.into());
        Ok(())
    }

    /// The host without brackets, and the port or `""`.
    pub fn hostname_and_port(&self) -> (&str, &str) {
        let split = self.host.rsplit_once(':').filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()));
        let (host, port) = split.unwrap_or((&self.host, ""));
        (host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host), port)
    }

    pub fn escaped_path(&self) -> String {
        if self.path.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.~$&+,/:;=@!'()*[]%".contains(&byte)) {
            return self.path.clone();
        }
        percent_encode(&percent_decode_str(&self.path).collect::<Vec<_>>(), UNSAFE_IN_PATH).to_string()
    }
}

fn is_scheme(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
}

fn check_escapes(text: &str) -> Result<(), String> {
    let is_hex = |rest: &&str| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    let odd = text.match_indices('%').map(|(at, _)| &text[at + 1..]).find(|rest| !is_hex(rest));
    odd.map_or(Ok(()), |rest| Err(format!("invalid URL escape {}", quote(&format!("%{rest:.2}")))))
}
