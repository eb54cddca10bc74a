//! The HTTPS endpoints of `hook` steps, which answer admission and conversion reviews as they are told to.

use std::{collections::HashMap, net::TcpListener, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use axum::{
    Router,
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use http::{StatusCode, Uri, header::CONTENT_TYPE};
use kubefake_server::serve::{Authority, Listener};
use parking_lot::Mutex;
use serde_json::{Map, Value, json};

use crate::clock::Clock;

pub struct Webhooks {
    /// The host and port.
    pub address: String,
    /// The certificate to trust, as a `caBundle`.
    pub bundle: String,
    hooks: Arc<Hooks>,
    _listener: Listener,
}

/// By path.
type Hooks = Mutex<HashMap<String, Hook>>;

struct Hook {
    step: Value,
    calls: Vec<Value>,
}

impl Webhooks {
    pub fn start(clock: Clock) -> Result<Webhooks> {
        let hooks = Arc::<Hooks>::default();
        let served = hooks.clone();
        let router = Router::new().fallback(async move |uri: Uri, body: Bytes| {
            let answer = answer(&served, &clock, uri.path(), &body).await;
            answer.map_err(|error| (StatusCode::BAD_REQUEST, error.to_string()))
        });
        let authority = Authority::generate()?;
        let listener = Listener::start(TcpListener::bind("127.0.0.1:0")?, Some(authority.tls()?), router)?;
        let (address, bundle) = (listener.address().to_string(), BASE64_STANDARD.encode(authority.pem()));
        Ok(Webhooks { address, bundle, hooks, _listener: listener })
    }

    /// Serves `path` as `step` says, and gives the `clientConfig` that leads there.
    pub fn add(&self, path: &str, step: Value) -> Value {
        self.hooks.lock().insert(path.into(), Hook { step, calls: Vec::new() });
        json!({"url": format!("https://{}{path}", self.address), "caBundle": self.bundle})
    }

    /// The requests that `path` got since it was last asked.
    pub fn take_calls(&self, path: &str) -> Option<Vec<Value>> {
        self.hooks.lock().get_mut(path).map(|hook| std::mem::take(&mut hook.calls))
    }
}

async fn answer(hooks: &Hooks, clock: &Clock, path: &str, body: &[u8]) -> Result<Response> {
    let mut review: Map<String, Value> = serde_json::from_slice(body)?;
    let request = review.remove("request").context("the review has no request")?;
    let step = {
        let mut hooks = hooks.lock();
        let hook = hooks.get_mut(path).context("there is no such hook")?;
        hook.calls.push(request.clone());
        hook.step.clone()
    };
    let mut response = match step.get("reply") {
        Some(reply) => reply.clone(),
        None if request.get("desiredAPIVersion").is_some() => convert(&request, &step["rename"]),
        None => json!({"allowed": true}),
    };
    response["uid"] = request["uid"].clone();
    if let Some(patch) = response.get("patch") {
        response["patch"] = BASE64_STANDARD.encode(patch.to_string()).into();
        response["patchType"] = "JSONPatch".into();
    }
    review.insert("response".into(), response);
    if let Some(seconds) = step["delay"].as_f64() {
        clock.set_skipping(true);
        tokio::time::sleep(Duration::from_secs_f64(seconds)).await;
        clock.set_skipping(false);
    }
    let code = StatusCode::from_u16(step["code"].as_u64().unwrap_or(200).try_into()?)?;
    Ok((code, [(CONTENT_TYPE, "application/json")], Value::from(review).to_string()).into_response())
}

fn convert(request: &Value, renames_by_version: &Value) -> Value {
    let desired = request["desiredAPIVersion"].as_str().unwrap_or_default();
    let renames = &renames_by_version[desired.rsplit('/').next().unwrap_or_default()];
    let mut objects = request["objects"].as_array().cloned().unwrap_or_default();
    for object in &mut objects {
        object["apiVersion"] = desired.into();
        if let Some(spec) = object["spec"].as_object() {
            object["spec"] =
                spec.iter().map(|(name, value)| (renames[name].as_str().unwrap_or(name), value.clone())).collect();
        }
    }
    json!({"result": {"status": "Success"}, "convertedObjects": objects})
}
