//! JSON text in pieces: the larger maps of a document are cut out of it, and shared by all that hold the same.
//!
//! A write then parses and encodes only the pieces that it touches, revisions of one object share what did not change,
//! and objects of one shape share their `fieldsV1`.

use std::{
    borrow::Cow,
    cell::RefCell,
    sync::{Arc, Weak},
};

use super::{Map, Value, json};

/// A shorter map costs less to parse and to copy than a piece costs to keep.
const MIN_BYTES: usize = 320;

/// How deep pieces nest. That reaches a Pod's containers, a template's spec and the top of a `fieldsV1`.
pub(crate) const LEVELS: u8 = 3;

/// What stands in a text for a piece that was cut out of it.
const GAP: &[u8] = b"{}";

/// Some JSON. A clone shares it.
#[derive(Clone)]
pub(crate) struct Piece(Arc<Content>);

struct Content {
    text: Box<[u8]>,
    parts: Box<[Part]>,
    /// With the parts in place of their gaps.
    len: usize,
}

/// A piece within another.
#[derive(Clone)]
pub(super) struct Part {
    /// Where its gap is.
    offset: usize,
    /// How many empty maps and gaps precede that, which is how a parser finds it.
    pub ordinal: usize,
    pub piece: Piece,
}

impl Content {
    fn is_made_of(&self, text: &[u8], parts: &[Part], is_same: fn(&Piece, &Piece) -> bool) -> bool {
        let is_same =
            |(ours, theirs): (&Part, &Part)| ours.offset == theirs.offset && is_same(&ours.piece, &theirs.piece);
        *self.text == *text && self.parts.len() == parts.len() && self.parts.iter().zip(parts).all(is_same)
    }
}

impl Piece {
    /// Finds a piece with this content among those that were made lately, or makes one.
    fn of(text: &[u8], parts: &[Part]) -> Piece {
        const SLOTS: usize = 512;
        thread_local!(static RECENT: RefCell<[Weak<Content>; SLOTS]> = const { RefCell::new([const { Weak::new() }; SLOTS]) });

        // A few bytes tell most pieces apart, and a clash costs only the sharing.
        let hash = text
            .iter()
            .step_by(text.len().div_ceil(8))
            .fold(text.len(), |hash, byte| hash.wrapping_mul(31) ^ usize::from(*byte));
        RECENT.with_borrow_mut(|recent| {
            let slot = &mut recent[hash % SLOTS];
            let known = slot.upgrade().filter(|known| known.is_made_of(text, parts, Piece::is_shared_with));
            known.map(Piece).unwrap_or_else(|| {
                let piece = Piece::new(text, parts);
                *slot = Arc::downgrade(&piece.0);
                piece
            })
        })
    }

    fn new(text: &[u8], parts: &[Part]) -> Piece {
        let len = parts.iter().fold(text.len(), |len, part| len + part.piece.len() - GAP.len());
        Piece(Arc::new(Content { text: text.into(), parts: parts.into(), len }))
    }

    pub fn len(&self) -> usize {
        self.0.len
    }

    pub fn starts_with(&self, byte: u8) -> bool {
        self.0.text.first() == Some(&byte)
    }

    /// Appends the JSON, whole.
    pub fn write(&self, out: &mut Vec<u8>) {
        let mut start = 0;
        for part in &self.0.parts {
            out.extend_from_slice(&self.0.text[start..part.offset]);
            part.piece.write(out);
            start = part.offset + GAP.len();
        }
        out.extend_from_slice(&self.0.text[start..]);
    }

    /// Whether the JSON, whole, is this text.
    pub(super) fn spells(&self, text: &[u8]) -> bool {
        self.len() == text.len() && self.to_vec() == text
    }

    fn to_vec(&self) -> Vec<u8> {
        let mut out = Vec::with_capacity(self.len());
        self.write(&mut out);
        out
    }

    /// Parses the JSON, which follows `head`. Each part is parsed when it is first looked into.
    pub fn open_after(&self, head: &[u8]) -> Value {
        let text = if head.is_empty() { Cow::Borrowed(&*self.0.text) } else { [head, &self.0.text].concat().into() };
        json::parse_around(&text, &self.0.parts).expect("a piece holds only JSON that we wrote")
    }

    pub(super) fn is_shared_with(&self, other: &Piece) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Whether it has at most this many levels, its own included.
    fn fits(&self, levels: u8) -> bool {
        levels > 0 && self.0.parts.iter().all(|part| part.piece.fits(levels - 1))
    }
}

/// Pieces are equal if their JSON is, however they were cut.
impl PartialEq for Piece {
    fn eq(&self, other: &Piece) -> bool {
        let (ours, theirs) = (&self.0, &other.0);
        let is_cut_alike = || ours.is_made_of(&theirs.text, &theirs.parts, Piece::eq);
        self.is_shared_with(other) || (ours.len == theirs.len && (is_cut_alike() || self.spells(&other.to_vec())))
    }
}

/// Writes compact JSON, and cuts pieces out of it.
pub(crate) struct Cutter {
    pub text: Vec<u8>,
    parts: Vec<Part>,
    /// The empty maps and gaps in `text`.
    gaps: usize,
}

impl Cutter {
    pub fn new() -> Cutter {
        Cutter { text: Vec::with_capacity(4096), parts: Vec::new(), gaps: 0 }
    }

    /// What was written, as a piece that no other is likely to equal.
    pub fn finish(self) -> Piece {
        Piece::new(&self.text, &self.parts)
    }

    /// Appends `"key":`.
    pub fn key(&mut self, key: &str) {
        json::write_text(&mut self.text, key);
        self.text.push(b':');
    }

    /// Like `value`. A map that becomes a piece remembers that, and need not be encoded again.
    pub fn seal(&mut self, value: &mut Value, levels: u8) {
        let start = self.text.len();
        self.value(value, levels);
        if let (Value::Map(map), Some(part)) = (value, self.parts.last().filter(|part| part.offset == start)) {
            map.seal(&part.piece);
        }
    }

    /// Appends a value, in pieces that nest `levels` deep at most.
    pub fn value(&mut self, value: &Value, levels: u8) {
        match value {
            Value::String(text) => json::write_text(&mut self.text, text),
            Value::Map(map) => match map.piece() {
                Some(piece) if piece.fits(levels) => self.leave_gap(piece.clone()),
                _ => self.map(map, levels),
            },
            Value::List(items) => {
                let mut separator = b'[';
                for item in items.as_slice() {
                    self.text.push(std::mem::replace(&mut separator, b','));
                    self.value(item, levels);
                }
                self.text.extend_from_slice(if items.is_empty() { b"[]" } else { b"]" });
            }
            scalar => json::write(&mut self.text, scalar),
        }
    }

    fn map(&mut self, map: &Map, levels: u8) {
        if map.is_empty() {
            self.gaps += 1;
            return self.text.extend_from_slice(GAP);
        }
        let (start, first_part, gaps) = (self.text.len(), self.parts.len(), self.gaps);
        let mut separator = b'{';
        for (key, member) in map.entries() {
            self.text.push(separator);
            separator = b',';
            self.key(key);
            self.value(member, levels.saturating_sub(1));
        }
        self.text.push(b'}');
        if levels > 0 && (self.text.len() - start >= MIN_BYTES || self.parts.len() > first_part) {
            for part in &mut self.parts[first_part..] {
                (part.offset, part.ordinal) = (part.offset - start, part.ordinal - gaps);
            }
            let piece = Piece::of(&self.text[start..], &self.parts[first_part..]);
            self.text.truncate(start);
            self.parts.truncate(first_part);
            self.gaps = gaps;
            self.leave_gap(piece);
        }
    }

    fn leave_gap(&mut self, piece: Piece) {
        self.parts.push(Part { offset: self.text.len(), ordinal: self.gaps, piece });
        self.gaps += 1;
        self.text.extend_from_slice(GAP);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::json::Repeats;

    /// Empty maps, and strings that look like them, lie between the maps that are long enough to be cut out.
    fn random(rng: &mut fastrand::Rng, depth: u8) -> Value {
        match rng.u8(..if depth == 0 { 4 } else { 8 }) {
            0 => Map::new().into(),
            1 => rng.choice(["{}", "\"{}\\", "\n", "é"]).into(),
            2 => rng.i64(..).into(),
            3 => "x".repeat(rng.usize(..MIN_BYTES)).into(),
            4 => (0..rng.u8(..4)).map(|_| random(rng, depth - 1)).collect(),
            _ => Map::from_iter((0..rng.u8(..6)).map(|key| (format!("{key}\"{{}}"), random(rng, depth - 1)))).into(),
        }
    }

    fn cut(value: &Value, levels: u8) -> Piece {
        let mut cutter = Cutter::new();
        cutter.value(value, levels);
        cutter.finish()
    }

    #[test]
    fn any_value_reads_and_writes_the_same_in_pieces() {
        let mut with_parts = 0;
        for seed in 0..300 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let (value, other) = (random(rng, 6), random(rng, 6));
            let piece = cut(&value, LEVELS);
            with_parts += usize::from(!piece.0.parts.is_empty());
            assert!(piece.spells(&json::to_vec(&value)), "seed {seed}");
            assert!(piece == cut(&value, 1), "seed {seed}");
            assert_eq!(piece == cut(&other, LEVELS), value == other, "seed {seed}");

            let stored = piece.open_after(b"");
            let moved = cut(&crate::value!({"deeper": [{}, &stored]}), LEVELS);
            assert!(moved.fits(LEVELS + 1), "seed {seed}");
            assert_eq!(moved.open_after(b"").get("deeper").items()[1], value, "seed {seed}");
            for sent in [&value, &other] {
                assert_eq!(json::parse_update(&json::to_vec(sent), Repeats::Merge, &stored).unwrap().value, *sent);
            }
        }
        assert!(with_parts > 50);
    }

    #[test]
    fn an_update_shares_what_it_sends_back_and_nothing_else() {
        let object =
            |letter: &str| crate::value!({"a": {"k": "a".repeat(MIN_BYTES)}, "b": {"k": letter.repeat(MIN_BYTES)}});
        let stored = cut(&object("b"), LEVELS).open_after(b"");
        let sent = json::parse_update(&json::to_vec(&object("c")), Repeats::Merge, &stored).unwrap().value;
        assert!(sent.get("a").is_shared_with(stored.get("a")));
        assert_eq!(sent, object("c"));
    }
}
