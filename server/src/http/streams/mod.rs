//! The protocols of exec, attach and port-forward. None reaches anything but a script.

mod channels;
mod spdy;

use std::time::Duration;

use axum::response::Response;
use http::{HeaderName, HeaderValue, header, request::Parts};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use spdy::Carrier;

use super::websocket::{self, Upgrade};
use crate::{ApiError, Result, value, value::json, verbs::Session};

const SPDY: &str = "SPDY/3.1";
const SPDY_PROTOCOL: HeaderName = HeaderName::from_static("x-stream-protocol-version");
const V4: &str = "v4.channel.k8s.io";
const V5: &str = "v5.channel.k8s.io";
const TUNNEL: &str = "SPDY/3.1+portforward.k8s.io";
/// Older releases of client-go drop output that arrives before they have set up their streams, and give no sign of being
/// ready. A real process takes long enough to start.
const CLIENT_GO_SET_UP: Duration = Duration::from_millis(25);

/// Upgrades the connection, if the response offers a session and the request asks for an upgrade.
pub(super) fn upgrade(request: &mut Parts, mut response: Response) -> Result<Response> {
    let Some(session) = response.extensions_mut().remove::<Session>() else { return Ok(response) };
    let is_forward = matches!(session, Session::Forward { .. });
    let wants_spdy =
        request.headers.get(header::UPGRADE).is_some_and(|name| name.as_bytes().eq_ignore_ascii_case(SPDY.as_bytes()));
    let (name, protocol);
    if let Some(upgrade) = Upgrade::offered(request) {
        name = header::SEC_WEBSOCKET_PROTOCOL;
        protocol = agree(request, &name, if is_forward { &[V5, V4, TUNNEL] } else { &[V5, V4] })?;
        // Other clients offer older versions too.
        let is_client_go = request.headers.get(&name).is_some_and(|offer| offer == V5);
        response = over_websocket(upgrade, protocol, session, is_client_go)?;
    } else if wants_spdy && let Some(connection) = request.extensions.remove::<OnUpgrade>() {
        name = SPDY_PROTOCOL;
        protocol = agree(request, &name, if is_forward { &["portforward.k8s.io"] } else { &[V4] })?;
        tokio::spawn(async move {
            if let Ok(connection) = connection.await {
                spdy::serve(Carrier::Plain(TokioIo::new(connection)), session).await;
            }
        });
        response = websocket::switch_to(SPDY);
    } else {
        return Ok(response);
    }
    response.headers_mut().insert(name, HeaderValue::from_static(protocol));
    Ok(response)
}

/// The first of the protocols that a header offers that is known.
fn agree(request: &Parts, name: &HeaderName, known: &[&'static str]) -> Result<&'static str> {
    let lists = request.headers.get_all(name).iter().filter_map(|list| list.to_str().ok());
    let found =
        lists.flat_map(|list| list.split(',')).find_map(|offer| known.iter().find(|name| **name == offer.trim()));
    found.copied().ok_or_else(|| ApiError::unimplemented(format_args!("any stream protocol but {}", known.join(", "))))
}

fn over_websocket(upgrade: Upgrade, protocol: &str, session: Session, is_client_go: bool) -> Result<Response> {
    if protocol == TUNNEL {
        return Ok(upgrade.accept(|socket| spdy::serve(Carrier::Tunnel(Box::new(socket)), session)));
    } else if matches!(&session, Session::Forward { asked, .. } if asked.is_empty()) {
        return Err(ApiError::bad_request("at least 1 port is required"));
    }
    Ok(upgrade.accept(async move |mut socket| {
        if is_client_go {
            tokio::time::sleep(CLIENT_GO_SET_UP).await;
        }
        // A failure says no more than that the client has gone.
        _ = match session {
            Session::Process(output, streams) => channels::process(&mut socket, output, streams).await,
            Session::Forward { asked, listening } => channels::forward(&mut socket, &asked, &listening).await,
        };
        websocket::close(socket).await;
    }))
}

/// The last word on a process.
fn status(exit_code: u8) -> Vec<u8> {
    json::to_vec(&match exit_code {
        0 => value!({"metadata": {}, "status": "Success"}),
        _ => value!({
            "metadata": {},
            "status": "Failure",
            "reason": "NonZeroExitCode",
            "message": format!("command terminated with non-zero exit code: {exit_code}"),
            "details": {"causes": [{"reason": "ExitCode", "message": exit_code.to_string()}]},
        }),
    })
}

/// Why a forwarded connection fails.
fn refusal(port: u16) -> String {
    format!("error forwarding port {port}: connection refused: kubefake has no Pod rule for this port")
}
