//! Fields as they are on the wire, with no schema.

use prost::encoding::{DecodeContext, WireType, decode_key, decode_varint, encode_key, encode_varint, skip_field};

use crate::Str;

/// Why bytes are no message of the type expected.
#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error("provided data does not appear to be a protobuf message, expected prefix [107 56 115 0]")]
    Prefix,
    #[error("unexpected EOF")]
    Truncated,
    #[error("proto: wrong wireType")]
    WireType,
    #[error("proto: illegal tag or varint")]
    Malformed,
    #[error("exceeded max depth")]
    Depth,
    #[error("a time or a number is out of range")]
    Range,
    #[error("an embedded object is not JSON")]
    NotJson,
}

impl From<prost::DecodeError> for Fault {
    fn from(_: prost::DecodeError) -> Fault {
        Fault::Malformed
    }
}

/// A field's payload. An absent one reads as the zero of any type.
#[derive(Clone, Copy)]
pub(super) enum Field<'a> {
    Absent,
    Varint(u64),
    Fixed64(u64),
    Bytes(&'a [u8]),
    /// Of a wire type that no Kubernetes field has.
    Other,
}

impl<'a> Field<'a> {
    pub fn int(self) -> Result<i64, Fault> {
        match self {
            Field::Absent => Ok(0),
            Field::Varint(number) => Ok(number as i64),
            _ => Err(Fault::WireType),
        }
    }

    pub fn bytes(self) -> Result<&'a [u8], Fault> {
        match self {
            Field::Absent => Ok(&[]),
            Field::Bytes(bytes) => Ok(bytes),
            _ => Err(Fault::WireType),
        }
    }

    /// Go takes any bytes as a string, and replaces the invalid ones when it writes JSON.
    pub fn text(self) -> Result<Str, Fault> {
        Ok(Str::new(String::from_utf8_lossy(self.bytes()?)))
    }
}

/// The rest of a message.
pub(super) struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    /// The next field, with its number.
    pub fn next(&mut self) -> Result<Option<(u32, Field<'a>)>, Fault> {
        if self.0.is_empty() {
            return Ok(None);
        }
        let (number, wire_type) = decode_key(&mut self.0)?;
        let field = match wire_type {
            WireType::Varint => Field::Varint(decode_varint(&mut self.0)?),
            WireType::SixtyFourBit => {
                let (bits, rest) = self.0.split_first_chunk().ok_or(Fault::Truncated)?;
                self.0 = rest;
                Field::Fixed64(u64::from_le_bytes(*bits))
            }
            WireType::LengthDelimited => {
                let length = usize::try_from(decode_varint(&mut self.0)?).map_err(|_| Fault::Truncated)?;
                Field::Bytes(self.0.split_off(..length).ok_or(Fault::Truncated)?)
            }
            _ => {
                skip_field(wire_type, number, &mut self.0, DecodeContext::default())?;
                Field::Other
            }
        };
        Ok(Some((number, field)))
    }
}

/// Fields 1 to `N` of a small message that may have come in parts. Of a repeated number, the last counts.
pub(super) fn last_fields<'a, const N: usize>(parts: &[Field<'a>]) -> Result<[Field<'a>; N], Fault> {
    let mut found = [Field::Absent; N];
    for part in parts {
        let mut fields = Fields(part.bytes()?);
        while let Some((number, field)) = fields.next()? {
            if let Some(slot) = found.get_mut(number as usize - 1) {
                *slot = field;
            }
        }
    }
    Ok(found)
}

/// Every field of one number, in a message that may have come in parts.
pub(super) fn all_fields<'a>(parts: &[Field<'a>], wanted: u32) -> Result<Vec<Field<'a>>, Fault> {
    let mut found = Vec::new();
    for part in parts {
        let mut fields = Fields(part.bytes()?);
        while let Some((number, field)) = fields.next()? {
            if number == wanted {
                found.push(field);
            }
        }
    }
    Ok(found)
}

/// A message being written.
pub(crate) struct Writer(pub Vec<u8>);

/// Where an unfinished nested message starts.
#[must_use = "a nested message must be closed"]
pub(crate) struct Opened(usize);

impl Writer {
    pub fn int(&mut self, number: u32, value: i64) {
        self.key(number, WireType::Varint);
        self.varint(value as u64);
    }

    pub fn double(&mut self, number: u32, value: f64) {
        encode_key(number, WireType::SixtyFourBit, &mut self.0);
        self.0.extend_from_slice(&value.to_le_bytes());
    }

    pub fn bytes(&mut self, number: u32, bytes: &[u8]) {
        self.announce(number, bytes.len());
        self.0.extend_from_slice(bytes);
    }

    /// Starts a field whose bytes are yet to follow.
    pub fn announce(&mut self, number: u32, length: usize) {
        self.key(number, WireType::LengthDelimited);
        self.varint(length as u64);
    }

    /// Starts a nested message, with one byte kept for its length.
    pub fn open(&mut self, number: u32) -> Opened {
        self.key(number, WireType::LengthDelimited);
        self.0.push(0);
        Opened(self.0.len())
    }

    pub fn close(&mut self, Opened(start): Opened) {
        let end = self.0.len();
        if end - start < 0x80 {
            self.0[start - 1] = (end - start) as u8;
            return;
        }
        // Write the length behind the message, then turn it to the front over the byte that was kept.
        encode_varint((end - start) as u64, &mut self.0);
        self.0[start - 1] = self.0.remove(end);
        let rest_of_length = self.0.len() - end;
        self.0[start..].rotate_right(rest_of_length);
    }

    fn key(&mut self, number: u32, wire_type: WireType) {
        self.varint(u64::from(number) << 3 | wire_type as u64);
    }

    fn varint(&mut self, value: u64) {
        if value < 0x80 { self.0.push(value as u8) } else { encode_varint(value, &mut self.0) }
    }
}
