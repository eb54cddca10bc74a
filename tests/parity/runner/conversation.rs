//! One scenario against one server: each step, and the answer that it gets.

use std::{collections::HashMap, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use axum::body::Body;
use http::{HeaderName, Request, Response, header};
use http_body_util::BodyExt;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use ring::digest::{SHA256, digest};
use serde_json::{Value, json};
use tokio::{
    sync::mpsc,
    time::{Instant, sleep, timeout},
};

use crate::{
    scenario::{Scenario, Topic},
    scrubber::Scrubber,
    target::Target,
    template::{Template, Variables, child},
    webhook::Webhooks,
};

const ACTIONS: [&str; 11] =
    ["settle", "hook", "calls", "crd", "watch", "events", "get", "post", "put", "patch", "delete"];

const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/// What a scenario may write plainly in a path, and a URL may not.
const ESCAPED: &AsciiSet = &{
    let (mut set, mut rest) = (CONTROLS.add(b' '), b"\"#$';<>@[\\]^`{|}".as_slice());
    while let [byte, tail @ ..] = rest {
        (set, rest) = (set.add(*byte), tail);
    }
    set
};

const STEP_TIMEOUT: Duration = Duration::from_secs(60);
/// How long, and how often, a real server is asked again for the code of `until`.
const UNTIL_TIMEOUT: Duration = Duration::from_secs(40);
const UNTIL_INTERVAL: Duration = Duration::from_millis(30);
/// How long an expected event may take, and how long to listen for one too many.
const EVENT_TIMEOUT: Duration = Duration::from_secs(4);
const SURPLUS_TIMEOUT: Duration = Duration::from_millis(150);

struct Conversation<'a> {
    target: &'a Target,
    variables: Variables,
    scrubber: Scrubber<'a>,
    watches: HashMap<String, mpsc::UnboundedReceiver<Value>>,
    webhooks: Option<Webhooks>,
    /// Whether the server may call a webhook, and so wait on a socket.
    dials: bool,
}

/// The scrubbed answer to each step.
pub async fn converse(target: &Target, topic: &Topic, scenario: &Scenario) -> Result<Vec<Value>> {
    let hash = digest(&SHA256, format!("{}/{}", topic.name, scenario.name).as_bytes());
    let hex: Vec<_> = hash.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
    let namespace = format!("p{}", &hex.concat()[..9]);
    let creation = json!({"body": {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}});
    let mut conversation = Conversation {
        target,
        variables: Variables { namespace, saved: HashMap::new() },
        scrubber: Scrubber::new(&scenario.source),
        watches: HashMap::new(),
        webhooks: None,
        dials: scenario.source.contains("clientConfig"),
    };
    let created = conversation.request("post", "/api/v1/namespaces", &(&creation).into()).await?;
    ensure!(created["code"] == 201, "cannot create its namespace (is the server fresh?): {created}");

    let mut answers = Vec::new();
    for (index, step) in scenario.steps.iter().enumerate() {
        // A wrong earlier answer can break a later step in any way.
        let answer = conversation.answer(step).await;
        answers.push(answer.unwrap_or_else(|error| json!({"broken": format!("step {}: {error:#}", index + 1)})));
    }
    Ok(answers)
}

/// What a step does, and to what.
pub fn action(step: &Template) -> Option<(&'static str, &Template)> {
    ACTIONS.into_iter().find_map(|action| Some((action, step.get(action)?)))
}

impl Conversation<'_> {
    async fn answer(&mut self, step: &Template) -> Result<Value> {
        let step = self.variables.fill(step)?;
        self.target.clock().set_skipping(!self.dials || step.get("events").is_some());
        let mut answer = timeout(STEP_TIMEOUT, self.perform(&step)).await.context("no answer came")??;
        if let Some(name) = step.text("as").filter(|_| !answer.is_null() && step.get("watch").is_none()) {
            self.variables.saved.insert(name.into(), answer["body"].clone());
        }
        self.scrubber.learn_names(&answer["body"]);
        let succeeded = answer.get("body").is_some() && answer["code"].as_u64().unwrap_or(200) < 300;
        let Some(only) = step.get("only").filter(|_| succeeded) else {
            return Ok(self.scrubber.scrub(answer, "", false));
        };
        let part = |path: &str| {
            let parts: Vec<_> = path.split('.').collect();
            (path.to_owned(), self.scrubber.scrub(select(&answer["body"], &parts), parts[parts.len() - 1], true))
        };
        answer["body"] = only.items().iter().filter_map(Template::as_str).map(part).collect();
        Ok(answer)
    }

    async fn perform(&mut self, step: &Template) -> Result<Value> {
        let (action, subject) = action(step).context("the step does nothing")?;
        let name = subject.as_str().unwrap_or_default();
        let hook_path = format!("/{}/{name}", self.variables.namespace);
        match action {
            // A real server spreads its configuration through caches. The fake is owed no such wait.
            "settle" if self.target.is_real() => {
                sleep(Duration::from_secs_f64(step.number("settle").context("`settle` takes seconds")?)).await;
                Ok(Value::Null)
            }
            "settle" => Ok(Value::Null),
            "hook" => {
                let config = self.webhooks()?.add(&hook_path, step.to_value());
                self.variables.saved.insert(name.into(), config);
                Ok(Value::Null)
            }
            "calls" => Ok(json!({"body": self.webhooks()?.take_calls(&hook_path).context("there is no such hook")?})),
            "crd" => self.install(subject).await,
            "watch" => self.watch(name, step).await,
            "events" => self.events(name, step.number("count").context("`events` needs `count`")? as usize).await,
            method => self.request(method, name, step).await,
        }
    }

    fn webhooks(&mut self) -> Result<&Webhooks> {
        let webhooks = match self.webhooks.take() {
            Some(started) => started,
            None => {
                let started = Webhooks::start(self.target.clock())?;
                self.scrubber.hide(&started.bundle, "<ca>");
                self.scrubber.hide(&started.address, "<hook>");
                started
            }
        };
        Ok(self.webhooks.insert(webhooks))
    }

    async fn request(&self, method: &str, path: &str, step: &Template) -> Result<Value> {
        let deadline = Instant::now() + UNTIL_TIMEOUT;
        loop {
            let answer = read(self.send(method, path, step).await?).await?;
            let awaited = step.number("until").is_none_or(|code| answer["code"].as_f64() == Some(code));
            if awaited || !self.target.is_real() || Instant::now() > deadline {
                return Ok(answer);
            }
            sleep(UNTIL_INTERVAL).await;
        }
    }

    async fn send(&self, method: &str, path: &str, step: &Template) -> Result<Response<Body>> {
        let mut request = Request::builder()
            .method(method.to_uppercase().as_str())
            .uri(utf8_percent_encode(path, ESCAPED).to_string())
            .header(header::USER_AGENT, "parity")
            .header(header::ACCEPT, "application/json");
        if let Some(token) = self.target.token() {
            request = request.header(header::AUTHORIZATION, format!("Bearer {token}"));
        }
        let payload = payload(step)?;
        if payload.is_some() {
            request = request.header(header::CONTENT_TYPE, media_type(method, step)?);
        }
        let mut request = request.body(payload.map_or_else(Body::empty, Body::from))?;
        for (name, value) in step.get("headers").map_or(&[][..], Template::members) {
            match value.as_str() {
                Some(value) => request.headers_mut().insert(HeaderName::try_from(name)?, value.parse()?),
                None => request.headers_mut().remove(name),
            };
        }
        self.target.send(request).await
    }

    /// Creates a CRD and waits until it is served.
    async fn install(&self, definition: &Template) -> Result<Value> {
        let mut step = Template::from(&json!({
            "body": {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"},
        }));
        for (name, member) in definition.members() {
            step.set(&format!("/body/{name}"), member.clone())?;
        }
        let created = self.request("post", CRDS, &step).await?;
        if created["code"] != 201 {
            return Ok(created);
        }
        let spec = &created["body"]["spec"];
        for version in spec["versions"].as_array().into_iter().flatten().filter(|version| version["served"] == true) {
            let parts = [&spec["group"], &version["name"], &spec["names"]["plural"]];
            let path = format!("/apis/{}", parts.map(|part| part.as_str().unwrap_or_default()).join("/"));
            let listed = self.request("get", &path, &(&json!({"until": 200})).into()).await?;
            if listed["code"] != 200 {
                return Ok(listed);
            }
        }
        Ok(json!({"code": 201}))
    }

    async fn watch(&mut self, path: &str, step: &Template) -> Result<Value> {
        let (sender, receiver) = mpsc::unbounded_channel();
        self.watches.insert(step.text("as").context("`watch` needs `as`")?.into(), receiver);
        let response = self.send("get", path, step).await?;
        if response.status() != 200 {
            return read(response).await;
        }
        tokio::spawn(forward_events(response.into_body(), path.contains("sendInitialEvents=true"), sender));
        Ok(json!({"code": 200}))
    }

    /// The next `count` events, and one more or the stream's end if that follows at once.
    async fn events(&mut self, watch: &str, count: usize) -> Result<Value> {
        let stream = self.watches.get_mut(watch).context("there is no such watch")?;
        let mut events = Vec::new();
        for patience in std::iter::repeat_n(EVENT_TIMEOUT, count).chain([SURPLUS_TIMEOUT]) {
            match timeout(patience, stream.recv()).await {
                Ok(Some(event)) => events.push(event),
                Ok(None) | Err(_) => break,
            }
        }
        Ok(json!({"body": events}))
    }
}

async fn forward_events(mut body: Body, streaming_list: bool, events: mpsc::UnboundedSender<Value>) -> Option<()> {
    let mut buffer = Vec::new();
    'stream: while let Some(Ok(frame)) = body.frame().await {
        buffer.extend(frame.into_data().unwrap_or_default());
        while let Some(end) = buffer.iter().position(|byte| *byte == b'\n') {
            let Ok(event) = serde_json::from_slice::<Value>(buffer.drain(..=end).as_slice()) else { break 'stream };
            // Periodic bookmarks depend on timing. Only the one that ends a streaming list is compared.
            if event["type"] != "BOOKMARK" || streaming_list && event["object"]["metadata"]["annotations"].is_object() {
                events.send(event).ok()?;
            }
        }
    }
    events.send("<closed>".into()).ok()
}

fn payload(step: &Template) -> Result<Option<String>> {
    if let Some(raw) = step.text("raw") {
        return Ok(Some(raw.into()));
    }
    let Some(mut body) = step.get("body").filter(|body| !body.is_null()).cloned() else { return Ok(None) };
    for (pointer, value) in step.get("set").map_or(&[][..], Template::members) {
        body.set(pointer, value.clone())?;
    }
    Ok(Some(body.to_json()))
}

fn media_type(method: &str, step: &Template) -> Result<&'static str> {
    Ok(match (method, step.text("type").unwrap_or("merge")) {
        ("patch", "json") => "application/json-patch+json",
        ("patch", "merge") => "application/merge-patch+json",
        ("patch", "strategic") => "application/strategic-merge-patch+json",
        ("patch", "apply") => "application/apply-patch+yaml",
        ("patch", other) => bail!("{other:?} is not a patch type"),
        _ => "application/json",
    })
}

async fn read(response: Response<Body>) -> Result<Value> {
    let (head, body) = response.into_parts();
    let bytes = body.collect().await?.to_bytes();
    let body = serde_json::from_slice(&bytes).unwrap_or_else(|_| Value::from(String::from_utf8_lossy(&bytes)));
    let mut answer = json!({"code": head.status.as_u16(), "body": body});
    let warnings = head.headers.get_all(header::WARNING).into_iter();
    let mut warnings: Vec<_> = warnings.map(|warning| String::from_utf8_lossy(warning.as_bytes())).collect();
    if !warnings.is_empty() {
        warnings.sort();
        answer["warnings"] = warnings.into();
    }
    Ok(answer)
}

/// The part of `value` at `path`, where `*` maps over a list. What is missing is null.
fn select(value: &Value, path: &[&str]) -> Value {
    match (path, value) {
        ([], _) => value.clone(),
        (["*", rest @ ..], Value::Array(items)) => items.iter().map(|item| select(item, rest)).collect(),
        ([part, rest @ ..], _) => child(value, part).map_or(Value::Null, |member| select(member, rest)),
    }
}
