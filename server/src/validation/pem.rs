//! PEM, as far as checks of certificates need it. Nothing here verifies a signature.

use base64::{Engine, engine::general_purpose::STANDARD};

use crate::Value;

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
        const SEQUENCE: u8 = 0x30;
        const BIT_STRING: u8 = 0x03;
        let parts = |whole| {
            [SEQUENCE, SEQUENCE, BIT_STRING].into_iter().try_fold(whole, |rest, tag| Some(element(rest, tag)?.1))
        };
        matches!(element(&self.der, SEQUENCE), Some((whole, [])) if parts(whole).is_some())
    }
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
