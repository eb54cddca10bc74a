//! `v4.channel.k8s.io` and `v5.channel.k8s.io`: the first byte of each message names its channel.

use std::collections::BTreeMap;

use futures::SinkExt;
use tokio_tungstenite::tungstenite::{Message, Result};

use crate::{
    Output,
    http::websocket::{Socket, receive},
    pod_rules::Port,
    verbs::Streams,
};

const STDIN: u8 = 0;
const STDOUT: u8 = 1;
const STDERR: u8 = 2;
const STATUS: u8 = 3;
/// From version 5 on, a message here closes the channel that it names.
const CLOSE: u8 = 255;
/// Clients limit the size of a message.
const CHUNK_BYTES: usize = 32 << 10;

async fn send(socket: &mut Socket, channel: u8, data: &[u8]) -> Result<()> {
    for chunk in data.chunks(CHUNK_BYTES) {
        socket.send(Message::binary([&[channel], chunk].concat())).await?;
    }
    Ok(())
}

pub(super) async fn process(socket: &mut Socket, output: Output, streams: Streams) -> Result<()> {
    let stdout = streams.stdout.then_some(STDOUT);
    let stderr = if streams.tty { stdout } else { streams.stderr.then_some(STDERR) };
    // A kubelet says that the streams are there with an empty message.
    socket.send(Message::binary(vec![stdout.or(stderr).unwrap_or(STATUS)])).await?;
    for (channel, text) in [(stdout, &output.stdout), (stderr, &output.stderr)] {
        if let Some(channel) = channel {
            send(socket, channel, text.as_bytes()).await?;
        }
    }
    while output.echoes
        && streams.stdin
        && let Some(message) = receive(socket).await
    {
        match &message[..] {
            [STDIN, data @ ..] if streams.stdout => send(socket, STDOUT, data).await?,
            [CLOSE, STDIN] => break,
            _ => {}
        }
    }
    send(socket, STATUS, &super::status(output.exit_code)).await
}

/// Each port is one connection, with an even channel for its data and the next for its error. Both start with the port.
pub(super) async fn forward(socket: &mut Socket, asked: &[u16], listening: &BTreeMap<u16, Port>) -> Result<()> {
    let mut open = BTreeMap::new();
    for (channel, number) in (0..=u8::MAX).step_by(2).zip(asked) {
        send(socket, channel, &number.to_le_bytes()).await?;
        send(socket, channel + 1, &number.to_le_bytes()).await?;
        match listening.get(number) {
            Some(port) => _ = open.insert(channel, port),
            None => send(socket, channel + 1, super::refusal(*number).as_bytes()).await?,
        }
    }
    while !open.is_empty()
        && let Some(message) = receive(socket).await
    {
        let Some((channel, data)) = message.split_first() else { continue };
        match open.get(channel) {
            Some(Port::Echo) => send(socket, *channel, data).await?,
            Some(Port::Reply(text)) => {
                send(socket, *channel, text.as_bytes()).await?;
                open.remove(channel);
            }
            None => {}
        }
    }
    Ok(())
}
