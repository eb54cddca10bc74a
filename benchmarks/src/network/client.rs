//! One connection to a server. Any answer but success is an error, so that a failure is never what is timed.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use axum::body::Body;
use bytes::Bytes;
use http::{Request, Response, header};
use http_body_util::BodyExt;
use kubefake_tests::{Connection, Protocol, Remote};
use serde_json::Value;

use crate::objects::Sample;

pub const JSON: &str = "application/json";
pub const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";

const PATIENCE: Duration = Duration::from_secs(300);
const POLL_INTERVAL: Duration = Duration::from_millis(5);

pub struct Client {
    connection: Connection,
    authorization: String,
    /// The media type that it asks for, and that [`Client::send`] sends.
    pub media: &'static str,
}

impl Client {
    pub async fn connect(remote: &Remote, protocol: Protocol) -> Result<Client> {
        let authorization = format!("Bearer {}", remote.token.as_deref().unwrap_or_default());
        Ok(Client { connection: remote.connect(protocol).await?, authorization, media: JSON })
    }

    pub fn use_token(&mut self, token: &str) {
        self.authorization = format!("Bearer {token}");
    }

    /// Gives the response as soon as it starts, whatever its status.
    pub async fn open(&mut self, method: &str, path: &str, content_type: &str, body: Bytes) -> Result<Response<Body>> {
        let request = Request::builder()
            .method(method)
            .uri(path)
            .header(header::AUTHORIZATION, &self.authorization)
            .header(header::USER_AGENT, "bench")
            .header(header::ACCEPT, self.media)
            .header(header::CONTENT_TYPE, content_type);
        self.connection.send(request.body(body.into())?).await
    }

    pub async fn send_as(&mut self, method: &str, path: &str, content_type: &str, body: Bytes) -> Result<Bytes> {
        let (head, body) = self.open(method, path, content_type, body).await?.into_parts();
        let body = body.collect().await?.to_bytes();
        ensure!(head.status.is_success(), "{method} {path}: {}: {}", head.status, String::from_utf8_lossy(&body));
        Ok(body)
    }

    pub async fn send(&mut self, method: &str, path: &str, body: Bytes) -> Result<Bytes> {
        self.send_as(method, path, self.media, body).await
    }

    pub async fn get(&mut self, path: &str) -> Result<Bytes> {
        self.send("GET", path, Bytes::new()).await
    }

    pub async fn delete(&mut self, path: &str) -> Result<Bytes> {
        self.send("DELETE", path, Bytes::new()).await
    }

    pub async fn post(&mut self, path: &str, object: &Value) -> Result<Bytes> {
        self.send_as("POST", path, JSON, object.to_string().into()).await
    }

    pub async fn patch(&mut self, path: &str, patch: &Value) -> Result<Bytes> {
        self.send_as("PATCH", path, "application/merge-patch+json", patch.to_string().into()).await
    }

    pub async fn populate(&mut self, sample: &Sample, count: usize) -> Result<()> {
        for number in 0..count {
            self.post(&sample.path, &sample.numbered(number)).await?;
        }
        Ok(())
    }

    /// Asks for `path` until the status code and the body are as `wanted`.
    pub async fn wait_for(&mut self, path: &str, wanted: impl Fn(u16, &[u8]) -> bool) -> Result<()> {
        let started = Instant::now();
        loop {
            let (head, body) = self.open("GET", path, JSON, Bytes::new()).await?.into_parts();
            if wanted(head.status.as_u16(), &body.collect().await?.to_bytes()) {
                return Ok(());
            }
            pause(started, path).await?;
        }
    }

    pub async fn wait_for_code(&mut self, path: &str, wanted: u16) -> Result<()> {
        self.wait_for(path, |code, _| code == wanted).await
    }
}

/// The wait between two polls, or an error once they have gone on for too long.
pub async fn pause(started: Instant, awaited: &str) -> Result<()> {
    ensure!(started.elapsed() < PATIENCE, "gave up waiting for {awaited}");
    tokio::time::sleep(POLL_INTERVAL).await;
    Ok(())
}

pub fn count_items(list: &[u8]) -> Option<usize> {
    Some(serde_json::from_slice::<Value>(list).ok()?["items"].as_array()?.len())
}
