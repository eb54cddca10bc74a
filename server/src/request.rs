//! What the verbs take and give, whoever calls them.

use std::sync::Arc;

use bytes::Bytes;

use crate::{
    Result, Str, User, Value, Verb,
    resource::split_api_version,
    store::Stored,
    value,
    verbs::{Page, Watch},
};

/// One request to one resource.
///
/// ```
/// use kubefake_server::{Cluster, Request, Verb, value};
///
/// let cluster = Cluster::default();
/// let create = Request::new(Verb::Create, "v1", "configmaps").within("default");
/// let made = cluster.handle_now(create.sending(value!({"metadata": {"generateName": "a-"}}))).unwrap();
/// assert!(made.to_value().name().starts_with("a-"));
/// ```
#[derive(Clone, Debug)]
pub struct Request {
    /// What to do.
    pub verb: Verb,
    /// The API group. The core group is empty.
    pub group: Str,
    /// The API version, such as `v1`.
    pub version: Str,
    /// The plural name of the resource.
    pub resource: Str,
    /// Such as `status`, or empty.
    pub subresource: Str,
    /// What follows the `proxy` subresource in the URL, without the leading slash.
    pub proxy_path: Str,
    /// Empty for a cluster-scoped resource, and for all namespaces.
    pub namespace: Str,
    /// Empty for a collection.
    pub name: Str,
    /// The options, as a URL's query gives them.
    pub query: Query,
    /// The format of the body.
    pub media: Media,
    /// The object, patch or delete options.
    pub body: Body,
    /// Who asks.
    pub user: User,
    /// The name by which reactors and the action log know the client.
    pub client: Str,
    /// Names the field manager when the query does not.
    pub user_agent: Str,
    /// Where the request comes from.
    pub origin: Origin,
}

/// Where a request comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The code under test.
    Client,
    /// The test itself. Such a request meets no reactor, is not logged, and never waits, so it fails where it would
    /// need a webhook.
    Direct,
    /// One of the cluster's own controllers.
    Controller,
}

/// The format of a request's body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Media {
    /// An object as JSON.
    Json,
    /// An object as YAML.
    Yaml,
    /// An object as protobuf.
    Protobuf,
    /// A JSON Patch.
    JsonPatch,
    /// A JSON merge patch.
    MergePatch,
    /// A strategic merge patch.
    StrategicPatch,
    /// A configuration for server-side apply.
    Apply,
    /// Anything else.
    Unknown,
}

impl Media {
    const NAMES: [(Media, &str); 7] = [
        (Media::Json, "application/json"),
        (Media::Yaml, "application/yaml"),
        (Media::Protobuf, "application/vnd.kubernetes.protobuf"),
        (Media::JsonPatch, "application/json-patch+json"),
        (Media::MergePatch, "application/merge-patch+json"),
        (Media::StrategicPatch, "application/strategic-merge-patch+json"),
        (Media::Apply, "application/apply-patch+yaml"),
    ];

    /// The format that a `Content-Type` names.
    pub fn named(content_type: &str) -> Media {
        let name = content_type.split(';').next().unwrap_or_default().trim();
        Media::NAMES.iter().find(|(_, known)| known.eq_ignore_ascii_case(name)).map_or(Media::Unknown, |found| found.0)
    }

    /// Its media type.
    pub fn as_str(self) -> &'static str {
        Media::NAMES.get(self as usize).map_or("application/octet-stream", |found| found.1)
    }
}

/// The body of a request.
#[derive(Clone, Debug)]
pub enum Body {
    /// As it was sent. It may be empty.
    Bytes(Bytes),
    /// Already parsed.
    Value(Value),
}

/// The parameters of a request, in their order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Query(pub Vec<(Str, Str)>);

impl Query {
    /// Reads what follows the `?` of a URL.
    pub fn parse(text: &str) -> Query {
        Query(form_urlencoded::parse(text.as_bytes()).map(|(name, value)| (name.into(), value.into())).collect())
    }

    /// Every value of a parameter.
    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(candidate, _)| candidate == name).map(|(_, value)| value.as_str())
    }

    /// The first value of a parameter.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    /// The first value of a parameter, or `""`.
    pub fn text(&self, name: &str) -> &str {
        self.get(name).unwrap_or_default()
    }

    /// A boolean parameter. As on the real server, anything but `0` and `false` is true.
    pub fn flag(&self, name: &str) -> Option<bool> {
        self.get(name).map(|value| value != "0" && !value.eq_ignore_ascii_case("false"))
    }

    /// An integer parameter.
    pub fn int(&self, name: &str) -> Result<Option<i64>> {
        let parse = |text: &str| text.parse().map_err(|error| crate::go::number_fault("ParseInt", text, &error));
        self.get(name).map(parse).transpose().map_err(crate::ApiError::bad_request)
    }
}

impl Request {
    /// A request by the administrator for a collection, such as `deployments` in `apps/v1`.
    pub fn new(verb: Verb, api_version: &str, resource: &str) -> Request {
        let (group, version) = split_api_version(api_version);
        Request {
            verb,
            group: group.into(),
            version: version.into(),
            resource: resource.into(),
            subresource: Str::default(),
            proxy_path: Str::default(),
            namespace: Str::default(),
            name: Str::default(),
            query: Query::default(),
            media: if verb == Verb::Patch { Media::MergePatch } else { Media::Json },
            body: Body::Bytes(Bytes::new()),
            user: User::admin(),
            client: Str::default(),
            user_agent: Str::new_static("kubefake"),
            origin: Origin::Client,
        }
    }

    /// Sets the namespace.
    #[must_use]
    pub fn within(self, namespace: &str) -> Request {
        Request { namespace: namespace.into(), ..self }
    }

    /// Sets the name.
    #[must_use]
    pub fn named(self, name: &str) -> Request {
        Request { name: name.into(), ..self }
    }

    /// Sets the subresource.
    #[must_use]
    pub fn through(self, subresource: &str) -> Request {
        Request { subresource: subresource.into(), ..self }
    }

    /// Adds a parameter.
    #[must_use]
    pub fn with(mut self, name: &str, value: &str) -> Request {
        self.query.0.push((name.into(), value.into()));
        self
    }

    /// Sets the body. A patch is a merge patch unless `media` says otherwise.
    #[must_use]
    pub fn sending(self, body: Value) -> Request {
        Request { body: Body::Value(body), ..self }
    }
}

/// All that comes of a request.
pub struct Answer {
    /// The reply or the failure.
    pub result: Result<Reply>,
    /// The texts of the `Warning` headers, which go with a failure too.
    pub warnings: Vec<String>,
    /// Whether the request stored or removed anything.
    pub changed: bool,
}

/// A request's success.
pub struct Reply {
    /// The HTTP status code.
    pub code: u16,
    /// The body.
    pub payload: Payload,
}

/// The body of a reply, not yet in any format.
pub enum Payload {
    /// An object of the resource, in the version asked for.
    Object(Arc<Stored>),
    /// A list of them.
    List(Page),
    /// Their changes.
    Watch(Box<Watch>),
    /// Anything that is not stored: a `Status`, a `Scale`, a review.
    Value(Value),
    /// What is no API object, such as a log.
    Http(Box<axum::response::Response>),
}

impl Reply {
    /// A reply that is not a stored object.
    pub fn value(code: u16, value: Value) -> Reply {
        Reply { code, payload: Payload::Value(value) }
    }

    pub(crate) fn object(code: u16, object: Arc<Stored>) -> Reply {
        Reply { code, payload: Payload::Object(object) }
    }

    /// A `Status` that says `Success`.
    pub(crate) fn success(code: u16) -> Value {
        let mut status = value!({"apiVersion": "v1", "kind": "Status", "metadata": {}, "status": "Success"});
        status.set("code", (code != 200).then_some(code));
        status
    }

    /// The body as a tree. A stream gives null.
    pub fn to_value(&self) -> Value {
        match &self.payload {
            Payload::Object(object) => object.to_value(),
            Payload::List(page) => page.to_value(),
            Payload::Value(value) => value.clone(),
            Payload::Watch(_) | Payload::Http(_) => Value::Null,
        }
    }
}
