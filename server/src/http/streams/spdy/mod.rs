//! Exec, attach and port-forward over SPDY, on a connection of its own or, as kubectl forwards ports, in a WebSocket.

mod forward;
mod framer;
mod process;

use bytes::BytesMut;
use framer::{Frame, Framer};
use futures::SinkExt;
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_tungstenite::tungstenite::Message;

use crate::{
    http::websocket::{self, FAREWELL, Socket},
    verbs::Session,
};

const READ_BYTES: usize = 16 << 10;

pub(super) enum Carrier {
    Plain(TokioIo<Upgraded>),
    Tunnel(Box<Socket>),
}

struct Link {
    carrier: Carrier,
    framer: Framer,
}

pub(super) async fn serve(carrier: Carrier, session: Session) {
    let mut link = Link { carrier, framer: Framer::new() };
    match session {
        Session::Forward { listening, .. } => forward::serve(&mut link, &listening).await,
        Session::Process(output, streams) => {
            if process::serve(&mut link, &output, streams).await.is_some() {
                // The client hangs up once it has read everything.
                _ = tokio::time::timeout(FAREWELL, async { while link.next().await.is_some() {} }).await;
            }
        }
    }
}

impl Link {
    /// The client's next frame, or nothing once it has left. Before it waits, it sends all that has been written.
    async fn next(&mut self) -> Option<Frame> {
        loop {
            match self.framer.next_frame() {
                Some(Frame::End) => return None,
                Some(frame) => return Some(frame),
                None => {
                    self.flush().await?;
                    self.fill().await?;
                }
            }
        }
    }

    async fn flush(&mut self) -> Option<()> {
        match (self.framer.take_output(), &mut self.carrier) {
            (None, _) => Some(()),
            (Some(bytes), Carrier::Tunnel(socket)) => socket.send(Message::Binary(bytes)).await.ok(),
            (Some(bytes), Carrier::Plain(stream)) => stream.write_all(&bytes).await.and(stream.flush().await).ok(),
        }
    }

    async fn fill(&mut self) -> Option<()> {
        let bytes = match &mut self.carrier {
            Carrier::Tunnel(socket) => websocket::receive(socket).await?,
            Carrier::Plain(stream) => {
                let mut bytes = BytesMut::with_capacity(READ_BYTES);
                stream.read_buf(&mut bytes).await.ok().filter(|count| *count > 0)?;
                bytes.freeze()
            }
        };
        self.framer.feed(&bytes);
        Some(())
    }
}
