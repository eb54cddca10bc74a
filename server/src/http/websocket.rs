//! WebSocket upgrades, and watches over them, which is how browsers and fabric8 watch.

use axum::{body::Body, response::Response};
use futures::{SinkExt, Stream, StreamExt};
use http::{HeaderValue, StatusCode, header, request::Parts};
use hyper::upgrade::{OnUpgrade, Upgraded};
use hyper_util::rt::TokioIo;
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        Message,
        handshake::derive_accept_key,
        protocol::{CloseFrame, Role, WebSocketConfig, frame::coding::CloseCode},
    },
};

/// What a client may send in one message, which is as much as a request's body.
const MAX_MESSAGE_BYTES: usize = super::MAX_BODY_BYTES;
/// How long a client has to answer a goodbye.
pub(super) const FAREWELL: std::time::Duration = std::time::Duration::from_secs(10);

pub(crate) type Socket = WebSocketStream<TokioIo<Upgraded>>;

/// A request's offer to go on as a WebSocket.
pub(crate) struct Upgrade {
    key: HeaderValue,
    connection: OnUpgrade,
}

impl Upgrade {
    pub fn offered(request: &mut Parts) -> Option<Upgrade> {
        request.headers.get(header::UPGRADE).filter(|name| name.as_bytes().eq_ignore_ascii_case(b"websocket"))?;
        let key = request.headers.get(header::SEC_WEBSOCKET_KEY)?.clone();
        Some(Upgrade { key, connection: request.extensions.remove()? })
    }

    /// The response that accepts it. `converse` runs once that has been sent.
    pub fn accept<F: Future<Output = ()> + Send>(
        self,
        converse: impl FnOnce(Socket) -> F + Send + 'static,
    ) -> Response {
        let mut response = switch_to("websocket");
        let proof = HeaderValue::try_from(derive_accept_key(self.key.as_bytes()));
        response.headers_mut().extend(proof.map(|proof| (header::SEC_WEBSOCKET_ACCEPT, proof)));
        tokio::spawn(async move {
            if let Ok(connection) = self.connection.await {
                let limit = Some(MAX_MESSAGE_BYTES);
                let config = WebSocketConfig::default().max_message_size(limit).max_frame_size(limit);
                converse(Socket::from_raw_socket(TokioIo::new(connection), Role::Server, Some(config)).await).await;
            }
        });
        response
    }
}

/// The response that agrees to an upgrade.
pub(super) fn switch_to(protocol: &'static str) -> Response {
    let mut response = Response::new(Body::empty());
    *response.status_mut() = StatusCode::SWITCHING_PROTOCOLS;
    response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("Upgrade"));
    response.headers_mut().insert(header::UPGRADE, HeaderValue::from_static(protocol));
    response
}

/// Sends `messages` until they end or the client leaves. Reading meanwhile answers its pings.
pub(super) async fn send_all(socket: Socket, messages: impl Stream<Item = Message>) {
    let (mut sink, incoming) = socket.split();
    let client_left = incoming.any(async |message| message.is_err());
    let sent = async {
        sink.send_all(&mut std::pin::pin!(messages.map(Ok))).await?;
        sink.close().await
    };
    tokio::select! {
        _ = sent => {}
        _ = client_left => {}
    }
}

/// The next message that has data, or nothing once the client has left.
pub(super) async fn receive(socket: &mut Socket) -> Option<bytes::Bytes> {
    loop {
        match socket.next().await?.ok()? {
            Message::Close(_) => return None,
            message @ (Message::Binary(_) | Message::Text(_)) => return Some(message.into_data()),
            _ => {}
        }
    }
}

/// Says goodbye, and reads on until the client does too: closing with unread input could lose what was sent.
pub(super) async fn close(mut socket: Socket) {
    _ = socket.close(Some(CloseFrame { code: CloseCode::Normal, reason: Default::default() })).await;
    _ = tokio::time::timeout(FAREWELL, async { while receive(&mut socket).await.is_some() {} }).await;
}
