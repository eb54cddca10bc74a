//! A list of stored objects, written in chunks so that a long one is never all in memory.

use std::convert::Infallible;

use axum::body::Body;

use crate::{Page, codec::protobuf, store::write_type, value::json};

/// Most lists are one chunk. Small ones cost more, since the allocator gives their pages back and faults them in again.
const CHUNK_BYTES: usize = if cfg!(test) { 1 << 10 } else { 16 << 20 };

pub(super) type Chunks = Box<dyn Iterator<Item = Vec<u8>> + Send>;

pub(super) fn json(Page { kind, metadata, items }: Page) -> Chunks {
    let mut start = vec![b'{'];
    write_type(&mut start, &kind.form.api_version, &kind.list_kind);
    start.extend_from_slice(b"\"metadata\":");
    json::write(&mut start, &metadata);
    start.extend_from_slice(b",\"items\":[");
    let items = items.into_iter().enumerate().map(|(index, item)| (item.size(), (index, item)));
    chunks(start, items.collect(), b"]}\n", move |out, (index, item)| {
        if *index > 0 {
            out.push(b',');
        }
        item.write_json(out, kind.is_custom());
    })
}

pub(super) fn protobuf(Page { kind, metadata, items }: Page) -> Chunks {
    let items: Vec<_> = items.iter().map(|item| item.to_protobuf()).map(|item| (item.len(), item)).collect();
    let lengths = items.iter().map(|(length, _)| *length);
    let start = protobuf::list_start(&kind.form.api_version, &kind.list_kind, &metadata, lengths);
    chunks(start, items, protobuf::ENVELOPE_END, |out, item| protobuf::write_item(out, item))
}

/// Each item comes with about its size.
fn chunks<T: Send + 'static>(
    mut start: Vec<u8>,
    items: Vec<(usize, T)>,
    end: &'static [u8],
    write: impl Fn(&mut Vec<u8>, &T) + Send + 'static,
) -> Chunks {
    let mut next = Some(0);
    Box::new(std::iter::from_fn(move || {
        let (first, mut bytes) = (next?, 0);
        let fits = |(size, _): &&(usize, T)| (bytes < CHUNK_BYTES).then(|| bytes += size + 8).is_some();
        let after = first + items[first..].iter().take_while(fits).count();
        let mut out = std::mem::take(&mut start);
        out.reserve_exact(bytes + end.len());
        items[first..after].iter().for_each(|(_, item)| write(&mut out, item));
        next = (after < items.len()).then_some(after);
        if next.is_none() {
            out.extend_from_slice(end);
        }
        Some(out)
    }))
}

/// A short list goes out with its length.
pub(super) fn body(chunks: Chunks) -> Body {
    let mut chunks = chunks.peekable();
    let first = chunks.next().unwrap_or_default();
    match chunks.peek() {
        None => first.into(),
        Some(_) => Body::from_stream(futures::stream::iter([first].into_iter().chain(chunks).map(Ok::<_, Infallible>))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Cluster, Payload, Request, Verb, value};

    /// Every field of an envelope and of a list is length-delimited.
    fn fields_numbered_two(mut message: &[u8]) -> Vec<&[u8]> {
        let mut found = Vec::new();
        while let Ok((number, _)) = prost::encoding::decode_key(&mut message) {
            let length = prost::decode_length_delimiter(&mut message).unwrap();
            found.extend(message.split_off(..length).filter(|_| number == 2));
        }
        found
    }

    #[test]
    fn the_chunks_of_a_list_of_any_length_join_up() {
        let (cluster, maps) = (Cluster::default(), |verb| Request::new(verb, "v1", "configmaps").within("default"));
        let page = || match cluster.handle_now(maps(Verb::List)).unwrap().payload {
            Payload::List(page) => page,
            _ => panic!("a list was asked for"),
        };
        for count in 0..12 {
            let items = page().items;
            let chunks: Vec<_> = json(page()).collect();
            assert!(chunks.len() > count / 3);
            let list = json::parse(&chunks.concat()).unwrap();
            assert!(list.get("items").items().iter().map(|item| item.name()).eq(items.iter().map(|item| item.name())));

            let enveloped = Vec::from_iter(protobuf(page())).concat();
            let messages = fields_numbered_two(fields_numbered_two(&enveloped[4..])[0]);
            assert!(messages.into_iter().eq(items.iter().map(|item| item.to_protobuf())));

            let map = value!({"metadata": {"generateName": "a"}, "data": {"k": "x".repeat(count * 50)}});
            cluster.handle_now(maps(Verb::Create).sending(map)).unwrap();
        }
    }
}
