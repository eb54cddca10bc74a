//! The protocols of exec, attach and port-forward. All run over a WebSocket, and none reaches anything but a script.

mod channels;
mod spdy;
mod tunnel;

use axum::response::Response;
use http::{HeaderValue, header, request::Parts};

use super::websocket::{self, Upgrade};
use crate::{ApiError, Result, verbs::Session};

const CHANNELS: [&str; 2] = ["v5.channel.k8s.io", "v4.channel.k8s.io"];
const TUNNEL: &str = "SPDY/3.1+portforward.k8s.io";

/// Upgrades the connection, if the response offers a session and the request asks for an upgrade.
pub(super) fn upgrade(request: &mut Parts, mut response: Response) -> Result<Response> {
    let Some(session) = response.extensions_mut().remove::<Session>() else { return Ok(response) };
    let Some(upgrade) = Upgrade::offered(request) else {
        return match request.headers.contains_key(header::UPGRADE) {
            true => Err(ApiError::unimplemented("exec, attach or port-forward over anything but a WebSocket")),
            false => Ok(response),
        };
    };
    let known = CHANNELS.into_iter().chain(matches!(session, Session::Forward { .. }).then_some(TUNNEL));
    let lists = request.headers.get_all(header::SEC_WEBSOCKET_PROTOCOL).iter().filter_map(|list| list.to_str().ok());
    let mut offers = lists.flat_map(|list| list.split(','));
    let protocol = offers.find_map(|offer| known.clone().find(|name| *name == offer.trim())).ok_or_else(|| {
        ApiError::unimplemented(format_args!("any WebSocket protocol but {}", known.collect::<Vec<_>>().join(", ")))
    })?;
    if protocol != TUNNEL && matches!(&session, Session::Forward { asked, .. } if asked.is_empty()) {
        return Err(ApiError::bad_request("at least 1 port is required"));
    }
    let mut accepted = upgrade.accept(async move |mut socket| {
        // A failure says no more than that the client has gone.
        _ = match session {
            Session::Process(output, streams) => channels::process(&mut socket, output, streams).await,
            Session::Forward { listening, .. } if protocol == TUNNEL => tunnel::serve(&mut socket, &listening).await,
            Session::Forward { asked, listening } => channels::forward(&mut socket, &asked, &listening).await,
        };
        websocket::close(socket).await;
    });
    accepted.headers_mut().insert(header::SEC_WEBSOCKET_PROTOCOL, HeaderValue::from_static(protocol));
    Ok(accepted)
}

/// Why a forwarded connection fails.
fn refusal(port: u16) -> String {
    format!("error forwarding port {port}: connection refused: kubefake has no Pod rule for this port")
}
