//! One request, as reactors and the log show it.

use std::{
    fmt,
    sync::{Arc, OnceLock},
    time::Duration,
};

use serde::de::DeserializeOwned;

use crate::{
    Answer, ApiError, Body, Media, Payload, Request, Stored, Str, Value, Verb,
    codec::protobuf,
    resource::api_version,
    schema::ANY,
    value,
    value::{json, yaml},
};

/// One request and, once it has been answered, what came of it. A clone is a handle.
///
/// It prints as `#9 +0.4s operator patch sites/status default/blog -> 409 Conflict`.
#[derive(Clone)]
pub struct Action(Arc<Entry>);

struct Entry {
    number: u64,
    at: Duration,
    request: Request,
    name_in_body: OnceLock<Str>,
    outcome: OnceLock<Outcome>,
}

#[derive(Default)]
struct Outcome {
    /// 0 if the caller gave up first.
    code: u16,
    error: Option<ApiError>,
    changed: bool,
    answered_by: Option<Str>,
    written: Option<Arc<Stored>>,
}

impl Action {
    pub(super) fn new(number: u64, at: Duration, request: Request) -> Action {
        Action(Arc::new(Entry { number, at, request, name_in_body: OnceLock::new(), outcome: OnceLock::new() }))
    }

    pub(super) fn conclude(&self, answer: &Answer, answered_by: Option<Str>) {
        let (code, error, payload) = match &answer.result {
            Ok(reply) => (reply.code, None, Some(&reply.payload)),
            Err(error) => (error.code, Some(error.clone()), None),
        };
        let written = match payload {
            Some(Payload::Object(object)) if answer.changed => Some(object.clone()),
            _ => None,
        };
        self.0.outcome.get_or_init(|| Outcome { code, error, changed: answer.changed, answered_by, written });
    }

    pub(super) fn abandon(&self) {
        self.0.outcome.get_or_init(Outcome::default);
    }

    /// Its place in the log, from 1.
    pub fn number(&self) -> u64 {
        self.0.number
    }

    /// When it arrived, by the cluster's clock, counted from the start of the log.
    pub fn at(&self) -> Duration {
        self.0.at
    }

    /// The request as it was sent.
    pub fn request(&self) -> &Request {
        &self.0.request
    }

    /// The client's name or, if it has none, the program in its `User-Agent`.
    pub fn client(&self) -> &str {
        client_name(self.request())
    }

    /// What it does. An apply is a patch.
    pub fn verb(&self) -> Verb {
        self.request().verb
    }

    /// The plural name of the resource.
    pub fn resource(&self) -> &str {
        &self.request().resource
    }

    /// Such as `status`, or empty.
    pub fn subresource(&self) -> &str {
        &self.request().subresource
    }

    /// Empty at cluster scope, and for all namespaces.
    pub fn namespace(&self) -> &str {
        &self.request().namespace
    }

    /// The object's name, which a create has in its body or gets from the server. Empty for a collection.
    pub fn name(&self) -> &str {
        match self.written() {
            _ if self.verb() != Verb::Create || !self.request().name.is_empty() => &self.request().name,
            Some(created) => created.name(),
            None => self.0.name_in_body.get_or_init(|| self.body_value().name().into()),
        }
    }

    /// A parameter of the query, such as `labelSelector` or `fieldManager`. A delete's options are its body.
    pub fn option(&self, name: &str) -> Option<&str> {
        self.request().query.get(name)
    }

    /// The format of the body, which for a patch is its type.
    pub fn media(&self) -> Media {
        self.request().media
    }

    /// The object, patch or delete options that were sent.
    ///
    /// # Panics
    /// If they are not a `T`.
    #[track_caller]
    pub fn body<T: DeserializeOwned>(&self) -> T {
        match self.try_body() {
            Ok(body) => body,
            Err(error) => panic!("the body of {self} is not a {}: {error}", std::any::type_name::<T>()),
        }
    }

    /// The same, or why it is not a `T`.
    pub fn try_body<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_slice(&json::to_vec(&self.body_value()))
    }

    /// The body as a tree. It is null if it is empty or malformed.
    pub fn body_value(&self) -> Value {
        let request = self.request();
        let parsed = match (&request.body, request.media) {
            (Body::Value(value), _) => Some(value.clone()),
            (Body::Bytes(bytes), Media::Protobuf) => protobuf::decode(bytes, &ANY).ok(),
            (Body::Bytes(bytes), _) => {
                json::parse(bytes).ok().or_else(|| yaml::parse_request(bytes).ok().map(|parsed| parsed.value))
            }
        };
        parsed.unwrap_or_default()
    }

    /// Whether it has yet to be answered.
    pub fn is_pending(&self) -> bool {
        self.0.outcome.get().is_none()
    }

    /// The HTTP status code, unless it is pending or its caller gave up on it.
    pub fn code(&self) -> Option<u16> {
        self.0.outcome.get().map(|outcome| outcome.code).filter(|code| *code != 0)
    }

    /// The failure, if that was the answer.
    pub fn error(&self) -> Option<&ApiError> {
        self.0.outcome.get()?.error.as_ref()
    }

    /// Whether it stored or removed anything.
    pub fn changed(&self) -> bool {
        self.0.outcome.get().is_some_and(|outcome| outcome.changed)
    }

    /// The label of the reactor that answered in the server's place, if one did.
    pub fn answered_by(&self) -> Option<&str> {
        self.0.outcome.get()?.answered_by.as_deref()
    }

    /// The object in the reply, if the request changed it.
    pub fn written(&self) -> Option<&Arc<Stored>> {
        self.0.outcome.get()?.written.as_ref()
    }

    /// All of it as a tree. Empty members are left out.
    pub fn to_value(&self) -> Value {
        let request = self.request();
        let options: crate::Map =
            request.query.0.iter().map(|(name, value)| (name.clone(), Value::from(value))).collect();
        let mut action = value!({
            "number": self.number(),
            "atSeconds": self.at().as_secs_f64(),
            "client": self.client(),
            "user": &request.user.name,
            "verb": request.verb.as_str(),
            "apiVersion": api_version(&request.group, &request.version),
            "resource": self.resource(),
            "subresource": self.subresource(),
            "proxyPath": &request.proxy_path,
            "namespace": self.namespace(),
            "name": self.name(),
            "options": options,
            "patchType": (request.verb == Verb::Patch).then(|| request.media.as_str()),
            "body": self.body_value(),
            "code": self.code(),
            "error": self.error().map(ApiError::to_status),
            "changed": self.changed(),
            "answeredBy": self.answered_by(),
        });
        action.map_mut().retain(|_, member| !member.is_empty());
        action
    }

    /// What it is about, such as `sites/status default/blog`.
    pub fn subject(&self) -> String {
        let join =
            |parts: [&str; 2], glue| parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(glue);
        let resource = join([self.resource(), self.subresource()], "/");
        match (self.namespace(), self.name()) {
            (namespace, "") if !namespace.is_empty() => format!("{resource} in {namespace}"),
            (namespace, name) => join([&resource, &join([namespace, name], "/")], " "),
        }
    }

    fn write_outcome(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(code) = self.code() else {
            return formatter.write_str(if self.is_pending() { "pending" } else { "cancelled" });
        };
        write!(formatter, "{code}")?;
        match (self.answered_by(), self.error()) {
            (Some(reactor), _) if self.changed() => write!(formatter, " injected at {reactor}, after the commit"),
            (Some(reactor), _) => write!(formatter, " injected at {reactor}"),
            // These say no more than the line does already.
            (_, Some(error)) if code == 409 || error.message.ends_with("not found") => {
                write!(formatter, " {}", error.reason)
            }
            (_, Some(error)) => write!(formatter, " {:.240}", error.message),
            _ if self.verb().is_write() && !self.changed() => formatter.write_str(" (no change)"),
            _ => Ok(()),
        }
    }
}

pub(super) fn client_name(request: &Request) -> &str {
    if request.client.is_empty() { request.user_agent.split('/').next().unwrap_or_default() } else { &request.client }
}

impl fmt::Display for Action {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if self.media() == Media::Apply { "apply" } else { self.verb().as_str() };
        write!(formatter, "#{} +{:.1}s ", self.number(), self.at().as_secs_f64())?;
        if !self.client().is_empty() {
            write!(formatter, "{} ", self.client())?;
        }
        write!(formatter, "{verb} {} -> ", self.subject())?;
        self.write_outcome(formatter)
    }
}

impl fmt::Debug for Action {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
