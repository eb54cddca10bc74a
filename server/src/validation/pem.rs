//! PEM, as far as checks of certificates need it. Nothing here verifies a signature.

use base64::{Engine, engine::general_purpose::STANDARD};

use crate::Value;

const INTEGER: u8 = 0x02;
const BIT_STRING: u8 = 0x03;
const IDENTIFIER: u8 = 0x06;
const SEQUENCE: u8 = 0x30;
const SET: u8 = 0x31;

pub(crate) struct Block {
    pub label: String,
    pub has_headers: bool,
    pub der: Vec<u8>,
}

/// The well-formed blocks in a field of bytes. Text around them is ignored.
pub(crate) fn blocks(field: &Value) -> Vec<Block> {
    let bytes = STANDARD.decode(field.str()).unwrap_or_default();
    String::from_utf8_lossy(&bytes).split("-----BEGIN ").skip(1).filter_map(block).collect()
}

fn block(text: &str) -> Option<Block> {
    let (label, rest) = text.split_once("-----")?;
    let (body, _) = rest.split_once(&format!("-----END {label}-----"))?;
    let (headers, lines): (Vec<&str>, Vec<&str>) = body.lines().map(str::trim).partition(|line| line.contains(':'));
    Some(Block { label: label.into(), has_headers: !headers.is_empty(), der: STANDARD.decode(lines.concat()).ok()? })
}

impl Block {
    /// Whether it has the outline of a certificate or a request: content, an algorithm and a signature.
    pub fn is_signed_structure(&self) -> bool {
        let parts = |whole| {
            [SEQUENCE, SEQUENCE, BIT_STRING].into_iter().try_fold(whole, |rest, tag| Some(element(rest, tag)?.1))
        };
        matches!(element(&self.der, SEQUENCE), Some((whole, [])) if parts(whole).is_some())
    }
}

/// Whom a certificate or a request is for.
#[derive(Default)]
pub(crate) struct Subject<'a> {
    pub common_name: Option<&'a str>,
    pub organizations: Vec<&'a str>,
}

impl<'a> Subject<'a> {
    /// In a certificate it follows the version, the serial number, the algorithm, the issuer and the validity.
    #[cfg(feature = "tls")]
    pub fn of_certificate(der: &'a [u8]) -> Option<Subject<'a>> {
        const VERSION: u8 = 0xa0;
        Subject::after(der, &[VERSION, INTEGER, SEQUENCE, SEQUENCE, SEQUENCE])
    }

    /// In a request it follows the version alone.
    pub fn of_request(der: &'a [u8]) -> Option<Subject<'a>> {
        Subject::after(der, &[INTEGER])
    }

    fn after(der: &'a [u8], earlier: &[u8]) -> Option<Subject<'a>> {
        let content = element(element(der, SEQUENCE)?.0, SEQUENCE)?.0;
        let rest = earlier.iter().try_fold(content, |rest, tag| Some(element(rest, *tag)?.1))?;
        let mut subject = Subject::default();
        // Go puts all the organizations in one set.
        for attribute in elements(element(rest, SEQUENCE)?.0, SET).flat_map(|set| elements(set, SEQUENCE)) {
            let (identifier, value) = element(attribute, IDENTIFIER)?;
            let text = str::from_utf8(element(value, *value.first()?)?.0).ok();
            match identifier {
                [0x55, 4, 3] => subject.common_name = text.filter(|name| !name.is_empty()),
                [0x55, 4, 10] => subject.organizations.extend(text),
                _ => {}
            }
        }
        Some(subject)
    }
}

fn elements(der: &[u8], tag: u8) -> impl Iterator<Item = &[u8]> {
    std::iter::successors(element(der, tag), move |(_, rest)| element(rest, tag)).map(|(content, _)| content)
}

/// The content of the first DER element, if it has this tag, and what follows it.
fn element(der: &[u8], tag: u8) -> Option<(&[u8], &[u8])> {
    match der.strip_prefix(&[tag])? {
        [length @ ..=0x7f, rest @ ..] => rest.split_at_checked(usize::from(*length)),
        [size @ 0x80..=0x83, rest @ ..] => {
            let (length, rest) = rest.split_at_checked(usize::from(size & 0x7f))?;
            rest.split_at_checked(length.iter().fold(0, |sum, byte| sum << 8 | usize::from(*byte)))
        }
        _ => None,
    }
}
