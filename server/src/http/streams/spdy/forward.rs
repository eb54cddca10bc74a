//! Port-forward over SPDY, with two streams for each connection.

use std::collections::BTreeMap;

use super::{
    Link,
    framer::{Frame, StreamId},
};
use crate::{Str, Value, http::streams::refusal, pod_rules::Port};

/// A client that has more streams open than this is hung up on.
const MAX_STREAMS: usize = 10_000;

struct Forwarder<'a> {
    link: &'a mut Link,
    listening: &'a BTreeMap<u16, Port>,
    /// The error streams whose data streams are yet to come, by the ID of their request.
    unpaired: BTreeMap<Str, StreamId>,
    /// For each data stream, its error stream and its port.
    connections: BTreeMap<StreamId, (StreamId, &'a Port)>,
}

pub(super) async fn serve(link: &mut Link, listening: &BTreeMap<u16, Port>) {
    let mut forwarder = Forwarder { link, listening, unpaired: BTreeMap::new(), connections: BTreeMap::new() };
    while forwarder.has_room()
        && let Some(frame) = forwarder.link.next().await
    {
        match frame {
            Frame::Open(stream, headers) => forwarder.open(stream, &headers),
            Frame::Data { stream, data, is_last } => forwarder.answer(stream, &data, is_last),
            Frame::Reset(stream) => forwarder.close(stream),
            Frame::Other | Frame::End => {}
        }
    }
}

impl Forwarder<'_> {
    fn has_room(&self) -> bool {
        self.unpaired.len() + self.connections.len() < MAX_STREAMS
    }

    fn open(&mut self, stream: StreamId, headers: &Value) {
        self.link.framer.accept(stream);
        let request = headers.get("requestid").to_str();
        if headers.get("streamtype") == "error" {
            self.unpaired.insert(request, stream);
            return;
        }
        let Some(errors) = self.unpaired.remove(&request) else { return self.link.framer.finish(stream) };
        let number = headers.get("port").str().parse().unwrap_or_default();
        match self.listening.get(&number) {
            Some(port) => _ = self.connections.insert(stream, (errors, port)),
            None => {
                self.link.framer.write(errors, refusal(number).as_bytes());
                [stream, errors].into_iter().for_each(|stream| self.link.framer.finish(stream));
            }
        }
    }

    fn answer(&mut self, stream: StreamId, data: &[u8], is_last: bool) {
        let Some((_, port)) = self.connections.get(&stream).copied() else { return };
        match port {
            Port::Echo => self.link.framer.write(stream, data),
            Port::Reply(text) => self.link.framer.write(stream, text.as_bytes()),
        }
        if is_last || matches!(port, Port::Reply(_)) {
            self.close(stream);
        }
    }

    fn close(&mut self, stream: StreamId) {
        if let Some((errors, _)) = self.connections.remove(&stream) {
            [stream, errors].into_iter().for_each(|stream| self.link.framer.finish(stream));
        }
    }
}
