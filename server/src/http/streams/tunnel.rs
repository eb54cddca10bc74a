//! Port-forward as kubectl speaks it: SPDY inside a WebSocket, with two streams for each connection.

use std::collections::BTreeMap;

use futures::SinkExt;
use tokio_tungstenite::tungstenite::{Message, Result};

use super::spdy::{Frame, Framer, StreamId};
use crate::{
    Str, Value,
    http::websocket::{Socket, receive},
    pod_rules::Port,
};

/// A client that has more streams open than this is hung up on.
const MAX_STREAMS: usize = 10_000;

struct Tunnel<'a> {
    framer: Framer,
    listening: &'a BTreeMap<u16, Port>,
    /// The error streams whose data streams are yet to come, by the ID of their request.
    unpaired: BTreeMap<Str, StreamId>,
    /// For each data stream, its error stream and its port.
    connections: BTreeMap<StreamId, (StreamId, &'a Port)>,
}

pub(super) async fn serve(socket: &mut Socket, listening: &BTreeMap<u16, Port>) -> Result<()> {
    let mut tunnel =
        Tunnel { framer: Framer::new(), listening, unpaired: BTreeMap::new(), connections: BTreeMap::new() };
    while let Some(message) = receive(socket).await {
        tunnel.framer.feed(&message);
        while let Some(frame) = tunnel.framer.next_frame() {
            match frame {
                Frame::Open(stream, headers) if tunnel.has_room() => tunnel.open(stream, &headers),
                Frame::Data { stream, data, is_last } => tunnel.answer(stream, &data, is_last),
                Frame::Reset(stream) => tunnel.close(stream),
                Frame::Other => {}
                Frame::Open(..) | Frame::End => return Ok(()),
            }
        }
        if let Some(output) = tunnel.framer.take_output() {
            socket.send(Message::Binary(output)).await?;
        }
    }
    Ok(())
}

impl Tunnel<'_> {
    fn has_room(&self) -> bool {
        self.unpaired.len() + self.connections.len() < MAX_STREAMS
    }

    fn open(&mut self, stream: StreamId, headers: &Value) {
        self.framer.accept(stream);
        let request = headers.get("requestid").to_str();
        if headers.get("streamtype") == "error" {
            self.unpaired.insert(request, stream);
            return;
        }
        let Some(errors) = self.unpaired.remove(&request) else { return self.framer.finish(stream) };
        let number = headers.get("port").str().parse().unwrap_or_default();
        match self.listening.get(&number) {
            Some(port) => _ = self.connections.insert(stream, (errors, port)),
            None => {
                self.framer.write(errors, super::refusal(number).as_bytes());
                [stream, errors].into_iter().for_each(|stream| self.framer.finish(stream));
            }
        }
    }

    fn answer(&mut self, stream: StreamId, data: &[u8], is_last: bool) {
        let Some((_, port)) = self.connections.get(&stream).copied() else { return };
        match port {
            Port::Echo => self.framer.write(stream, data),
            Port::Reply(text) => self.framer.write(stream, text.as_bytes()),
        }
        if is_last || matches!(port, Port::Reply(_)) {
            self.close(stream);
        }
    }

    fn close(&mut self, stream: StreamId) {
        if let Some((errors, _)) = self.connections.remove(&stream) {
            [stream, errors].into_iter().for_each(|stream| self.framer.finish(stream));
        }
    }
}
