//! Replies and watch events in the format that the client asked for.

use std::{convert::Infallible, sync::Arc};

use axum::{body::Body, response::Response};
use futures::StreamExt;
use http::header;
use tokio_tungstenite::tungstenite::Message;

use super::{
    accept::{Accepted, Shape},
    listing::{self, Chunks},
    respond,
    table::{Table, metadata_of},
    websocket::{self, Upgrade},
};
use crate::{
    ApiError, Cluster, Event, Media, Page, Payload, Reply, Request, Result, Str, Value, Watch,
    codec::protobuf,
    kinds::{Kind, Rules},
    store::Stored,
    value,
    value::{json, yaml},
    verbs::go_package,
};

pub(super) struct Renderer {
    accepted: Accepted,
    kind: Option<Arc<Kind>>,
    cluster: Cluster,
    include_object: Str,
    is_pretty: bool,
    /// A watch sends a Table's columns with its first event only.
    has_sent_columns: bool,
}

impl Renderer {
    pub fn new(accepted: Accepted, request: &Request, kind: Option<Arc<Kind>>, cluster: &Cluster) -> Renderer {
        let is_read_by_people = || ["curl", "Wget", "Mozilla"].iter().any(|tool| request.user_agent.starts_with(tool));
        Renderer {
            accepted,
            kind,
            cluster: cluster.clone(),
            include_object: request.query.text("includeObject").into(),
            is_pretty: request.query.flag("pretty").unwrap_or_else(is_read_by_people),
            has_sent_columns: false,
        }
    }

    pub fn render(mut self, result: Result<Reply>) -> Response {
        let encoded = match result {
            Ok(Reply { payload: Payload::Http(response), .. }) => return *response,
            Ok(Reply { payload: Payload::Watch(watch), .. }) => return self.stream(watch),
            Ok(Reply { code, payload: Payload::Object(object) }) => self.object(&object).map(|body| (code, body)),
            Ok(Reply { code, payload: Payload::List(page) }) if let Some(format) = self.stored_format() => {
                return respond(code, self.accepted.media.as_str(), listing::body(format(page)));
            }
            Ok(Reply { code, payload: Payload::List(page) }) => self.list(page).map(|body| (code, body)),
            Ok(Reply { code, payload: Payload::Value(value) }) => {
                self.reshape(value).map(|value| (code, self.value(&value)))
            }
            Err(error) => Err(error),
        };
        match encoded {
            Ok((code, body)) => self.finish(code, body),
            Err(error) => with_retry_after(self.finish(error.code, self.value(&error.to_status())), &error),
        }
    }

    fn finish(&self, code: u16, mut body: Vec<u8>) -> Response {
        if self.accepted.media == Media::Json {
            if self.is_pretty
                && let Ok(pretty) = json::parse(&body).and_then(|tree| serde_json::to_vec_pretty(&tree))
            {
                body = pretty;
            }
            body.push(b'\n');
        }
        respond(code, self.accepted.media.as_str(), body)
    }

    /// The usual cases copy bytes that the store has ready.
    fn object(&mut self, object: &Stored) -> Result<Vec<u8>> {
        Ok(match (self.accepted.shape, self.accepted.media) {
            (Shape::Whole, Media::Json) => object.to_json(),
            (Shape::Whole, Media::Protobuf) => {
                protobuf::envelope(&object.form.api_version, &object.form.kind, &object.to_protobuf())
            }
            _ => {
                let reshaped = self.reshape(object.to_value())?;
                self.value(&reshaped)
            }
        })
    }

    /// How to write a list, if the store has its items ready in the format that was asked for.
    fn stored_format(&self) -> Option<fn(Page) -> Chunks> {
        match (self.accepted.shape, self.accepted.media) {
            (Shape::Whole, Media::Json) if !self.is_pretty => Some(listing::json),
            (Shape::Whole, Media::Protobuf) => Some(listing::protobuf),
            _ => None,
        }
    }

    fn list(&self, page: Page) -> Result<Vec<u8>> {
        let (kind, objects) = (&page.kind, page.items.iter().map(|item| item.to_value()));
        let api_version = self.accepted.meta_version;
        Ok(match self.accepted.shape {
            Shape::Whole => {
                self.value(&json::parse(&Vec::from_iter(listing::json(page)).concat()).map_err(ApiError::internal)?)
            }
            Shape::Table => self.value(&self.table().of(objects, plain_list_metadata(&page))?),
            Shape::MetadataList => {
                let items = Some(objects.map(|object| metadata_of(&object, api_version)).collect::<Value>());
                self.value(&value!({
                    "apiVersion": api_version,
                    "kind": "PartialObjectMetadataList",
                    "metadata": plain_list_metadata(&page),
                    "items": items.filter(|items| !items.is_empty()),
                }))
            }
            Shape::Metadata => return Err(self.wrong_shape("PartialObjectMetadata", "a list", &kind.list_kind)),
        })
    }

    /// One object in the shape asked for. A `Status` stays what it is.
    fn reshape(&mut self, object: Value) -> Result<Value> {
        match self.accepted.shape {
            _ if object.get("kind") == "Status" && object.get("apiVersion") == "v1" => Ok(object),
            Shape::Whole => Ok(object),
            Shape::Metadata => Ok(metadata_of(&object, self.accepted.meta_version)),
            Shape::MetadataList => {
                Err(self.wrong_shape("PartialObjectMetadataList", "not a list", object.get("kind").str()))
            }
            Shape::Table => {
                let mut metadata = value!({});
                metadata.copy_from(object.get("metadata"), "resourceVersion");
                let mut table = self.table().of([object].into_iter(), metadata)?;
                if std::mem::replace(&mut self.has_sent_columns, true) {
                    *table.at_mut("columnDefinitions") = Value::Null;
                }
                Ok(table)
            }
        }
    }

    fn table(&self) -> Table<'_> {
        Table {
            api_version: self.accepted.meta_version,
            columns: self.kind.as_ref().map_or(Rules::PLAIN.columns, |kind| &kind.columns),
            row_conditions: self.kind.as_ref().map_or(Rules::PLAIN.row_conditions, |kind| kind.rules.row_conditions),
            include: &self.include_object,
            now: self.cluster.now(),
        }
    }

    fn wrong_shape(&self, asked: &str, found: &str, kind: &str) -> ApiError {
        let package = go_package(self.kind.as_ref().map_or("", |kind| &kind.group));
        ApiError::new(
            406,
            "NotAcceptable",
            format_args!("you requested {asked}, but the requested object is {found} (*{package}.{kind})"),
        )
    }

    fn value(&self, value: &Value) -> Vec<u8> {
        match self.accepted.media {
            Media::Yaml => yaml::to_string(value).into_bytes(),
            Media::Protobuf => protobuf::encode(value).unwrap_or_else(|error| self.value(&error.to_status())),
            _ => json::to_vec(value),
        }
    }

    fn stream(self, watch: Box<Watch>) -> Response {
        let content_type = match self.accepted.media {
            Media::Protobuf => "application/vnd.kubernetes.protobuf;stream=watch",
            media => media.as_str(),
        };
        let frames = futures::stream::unfold((self, watch), async |(mut renderer, mut watch)| {
            let mut frames = Vec::new();
            for event in watch.next().await? {
                renderer.write_event(&mut frames, event);
            }
            Some((Ok::<_, Infallible>(frames), (renderer, watch)))
        });
        respond(200, content_type, Body::from_stream(frames))
    }

    /// Over a WebSocket each event is a message, so protobuf needs no length in front.
    pub fn send(mut self, watch: Box<Watch>, upgrade: Upgrade) -> Response {
        let batches = futures::stream::unfold(watch, async |mut watch| Some((watch.next().await?, watch)));
        let messages = batches.flat_map(futures::stream::iter).map(move |event| {
            let mut frame = Vec::new();
            self.write_event(&mut frame, event);
            match self.accepted.media {
                Media::Protobuf => Message::binary(frame.split_off(size_of::<u32>())),
                _ => Message::text(String::from_utf8_lossy(&frame).into_owned()),
            }
        });
        upgrade.accept(|socket| websocket::send_all(socket, messages))
    }

    fn write_event(&mut self, out: &mut Vec<u8>, event: Event) {
        let (name, encoded) = match event {
            Event::Added(object) => ("ADDED", self.object(&object)),
            Event::Modified(object) => ("MODIFIED", self.object(&object)),
            Event::Deleted(object) => ("DELETED", self.object(&object)),
            Event::Bookmark(bookmark) => ("BOOKMARK", self.reshape(bookmark).map(|bookmark| self.value(&bookmark))),
            Event::Error(error) => ("ERROR", Err(error)),
        };
        let (name, object) =
            encoded.map_or_else(|error| ("ERROR", self.value(&error.to_status())), |object| (name, object));
        match self.accepted.media {
            Media::Protobuf => out.extend_from_slice(&protobuf::watch_frame(name, &object)),
            _ => {
                out.reserve(object.len() + 32);
                for part in [b"{\"type\":\"", name.as_bytes(), b"\",\"object\":", &object, b"}\n"] {
                    out.extend_from_slice(part);
                }
            }
        }
    }
}

/// A custom resource's list has a `continue` even when it is empty, but a typed `ListMeta` has not.
fn plain_list_metadata(page: &Page) -> Value {
    let mut metadata = page.metadata.clone();
    metadata.map_mut().retain(|_, member| !member.is_empty());
    metadata
}

pub(super) fn with_retry_after(mut response: Response, error: &ApiError) -> Response {
    if let Some(seconds @ 1..) = error.details.as_ref().map(|details| details.retry_after_seconds) {
        response.headers_mut().insert(header::RETRY_AFTER, seconds.into());
    }
    response
}
