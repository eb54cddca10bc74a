//! Get and list.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};

use super::{Call, options, scale, views};
use crate::{
    ApiError, Cause, LabelSelector, Payload, Reply, Result, Str, Value, Verb,
    go::{self, quote},
    kinds::Kind,
    selector::FieldSelector,
    store::{self, Objects, Revision, Stored, Unavailable},
    validation::Field,
    value,
    value::json,
};

/// A list, or one page of it.
pub struct Page {
    pub(crate) kind: Arc<Kind>,
    /// The `ListMeta`.
    pub metadata: Value,
    /// The objects, by namespace and name.
    pub items: Vec<Arc<Stored>>,
}

impl Page {
    /// The list as a tree. Unlike the JSON of a built-in list, its items name their type.
    pub fn to_value(&self) -> Value {
        let items: Value = self.items.iter().map(|item| item.to_value()).collect();
        value!({"apiVersion": &self.kind.form.api_version, "kind": &self.kind.list_kind, "metadata": &self.metadata, "items": items})
    }
}

/// Which objects a list or a watch is about.
#[derive(Clone)]
pub(super) struct Selection {
    pub namespace: Str,
    pub labels: LabelSelector,
    pub fields: FieldSelector,
}

impl Selection {
    /// Reads and checks all the `ListOptions`.
    pub fn read(call: &Call<'_>) -> Result<Selection> {
        let (request, query) = (call.request, &call.request.query);
        let labels = query.text("labelSelector").parse()?;
        let mut fields = FieldSelector::parse(query.text("fieldSelector"), &call.kind)?;
        if !request.name.is_empty() {
            if !fields.is_empty() && fields.required_name() != Some(&request.name) {
                return Err(ApiError::bad_request("fieldSelector metadata.name doesn't match requested name"));
            }
            fields.require_name(&request.name);
        }
        query.int("limit").and(query.int("timeoutSeconds"))?;
        if query.get("resourceVersionMatch").or(query.get("sendInitialEvents")).is_some() {
            let sent = value!({"resourceVersionMatch": query.text("resourceVersionMatch")});
            options::check(call, "ListOptions", &sent, validate_versioning)?;
        }
        Ok(Selection { namespace: request.namespace.clone(), labels, fields })
    }

    /// What can be judged of an object in any version. A conversion may change labels, but hardly ever does.
    pub fn may_match(&self, object: &Stored) -> bool {
        (self.namespace.is_empty() || object.namespace() == self.namespace) && self.labels.matches(&object.labels)
    }

    /// The matching objects after a key, as the call's kind shows them. It stops after `enough`.
    pub async fn pick(
        &self,
        call: &Call<'_>,
        objects: &Objects,
        after: &str,
        enough: usize,
    ) -> Result<Vec<Arc<Stored>>> {
        let form = &call.kind.form;
        let is_candidate = |object: &&Arc<Stored>| {
            self.fields.is_empty() || !form.reads_as(&object.form) || self.fields.matches(object)
        };
        let named = self.fields.required_name().filter(|_| self.namespace.is_empty() != call.kind.namespaced);
        let mut candidates: Box<dyn Iterator<Item = _> + Send> = match named {
            Some(name) => Box::new(
                objects
                    .get(&store::key(&self.namespace, name))
                    .into_iter()
                    .filter(|only| only.key.as_str() > after && self.labels.matches(&only.labels))
                    .filter(is_candidate),
            ),
            None => Box::new(objects.matching(&self.namespace, after, &self.labels).filter(is_candidate)),
        };
        let mut picked = Vec::new();
        while picked.len() < enough {
            let mut batch: Vec<_> = candidates.by_ref().take(enough - picked.len()).cloned().collect();
            if batch.is_empty() {
                break;
            }
            views::read_all(call, &mut batch).await?;
            picked.extend(batch.into_iter().filter(|view| self.fields.matches(view)));
        }
        Ok(picked)
    }
}

fn validate_versioning(options: Field<'_>) {
    let request = options.call().request;
    let (query, matching) = (&request.query, options.at("resourceVersionMatch"));
    let (has_match, streams) = (!matching.is_empty(), query.get("sendInitialEvents").is_some());
    let forbid_if = |holds: bool, why: &str| holds.then(|| matching.forbidden(why));
    forbid_if(
        has_match && !query.text("continue").is_empty(),
        "resourceVersionMatch is forbidden when continue is provided",
    );
    if request.verb == Verb::Watch {
        forbid_if(
            streams && matching.str() != "NotOlderThan",
            "sendInitialEvents requires setting resourceVersionMatch to NotOlderThan",
        );
        forbid_if(
            has_match && !streams,
            "resourceVersionMatch is forbidden for watch unless sendInitialEvents is provided",
        );
        matching.non_empty().map(|matching| matching.one_of(&["NotOlderThan"]));
        return;
    }
    let version = query.text("resourceVersion");
    forbid_if(has_match && version.is_empty(), "resourceVersionMatch is forbidden unless resourceVersion is provided");
    forbid_if(
        matching.str() == "Exact" && version == "0",
        "resourceVersionMatch \"exact\" is forbidden for resourceVersion \"0\"",
    );
    matching.one_of(&["Exact", "NotOlderThan", ""]);
    if streams {
        options.at("sendInitialEvents").forbidden("sendInitialEvents is forbidden for list");
    }
}

/// The request's resourceVersion. None, and `0`, give `None`.
pub(super) fn asked_revision(call: &Call<'_>) -> Result<Option<Revision>, String> {
    match call.request.query.text("resourceVersion") {
        "" => Ok(None),
        text => text.parse().map(|revision| (revision > 0).then_some(revision)).map_err(|error| {
            format!("resourceVersion: Invalid value: {}: {}", quote(text), go::number_fault("ParseUint", text, &error))
        }),
    }
}

/// The real server waits a few seconds for such a revision. Here no write is ever still on its way.
pub(super) fn too_large(asked: Revision, current: Revision) -> ApiError {
    let cause = Cause {
        reason: "ResourceVersionTooLarge".into(),
        field: String::new(),
        message: "Too large resource version".into(),
    };
    let message = format!("Timeout: Too large resource version: {asked}, current: {current}");
    ApiError::new(504, "Timeout", message).with_cause(cause).retry_after(1)
}

fn check_reached(call: &Call<'_>, asked: Option<Revision>) -> Result<()> {
    match asked.map(|asked| (asked, call.cluster.revision())) {
        Some((asked, current)) if asked > current => Err(too_large(asked, current)),
        _ => Ok(()),
    }
}

pub(super) async fn get(call: &Call<'_>) -> Result<Reply> {
    if call.request.query.flag("export") == Some(true) {
        return Err(ApiError::bad_request("the export parameter, deprecated since v1.14, is no longer supported"));
    }
    check_reached(call, asked_revision(call).map_err(ApiError::plain)?)?;
    let object = views::read(call, &call.current().ok_or_else(|| call.not_found())?).await?;
    match &call.kind.scale {
        Some(paths) if call.request.subresource == "scale" => {
            Ok(Reply::value(200, scale::show(paths, &object.to_value())?))
        }
        _ => Ok(Reply::object(200, object)),
    }
}

pub(super) async fn list(call: &Call<'_>) -> Result<Reply> {
    Ok(Reply { code: 200, payload: Payload::List(page(call).await?) })
}

pub(super) async fn page(call: &Call<'_>) -> Result<Page> {
    let (kind, query) = (&call.kind, &call.request.query);
    let selection = Selection::read(call)?;
    let Position { revision, after, left } = Position::read(call)?;
    // A list at resourceVersion 0 comes from the real server's cache, which does not page.
    let is_from_cache = query.text("resourceVersion") == "0" && after.is_empty();
    let limit =
        query.int("limit")?.filter(|limit| *limit > 0 && !is_from_cache).map_or(usize::MAX, |limit| limit as usize);

    call.cluster.objects_for(&kind.collection, &selection.labels);
    let (objects, revision) = call.cluster.store().objects_at(&kind.collection, revision).map_err(|why| match why {
        Unavailable::Future { current } => too_large(revision.unwrap_or_default(), current),
        Unavailable::Expired if after.is_empty() => {
            ApiError::expired("The resourceVersion for the provided list is too old.")
        }
        Unavailable::Expired => ApiError::expired(CONTINUE_EXPIRED),
    })?;
    let items = selection.pick(call, &objects, &after, limit).await?;

    let mut metadata = value!({"resourceVersion": revision.to_string()});
    metadata.set("continue", kind.is_custom().then_some(""));
    if let Some(last) = items.last().filter(|_| items.len() == limit && selection.fields.required_name().is_none()) {
        let mut rest = objects.after(&selection.namespace, &last.key).peekable();
        if rest.peek().is_some() {
            let is_whole = selection.labels.is_empty() && selection.fields.is_empty();
            let left = is_whole.then(|| left.map_or_else(|| rest.count(), |left| left.saturating_sub(limit)));
            metadata.set("continue", Position::token(call, revision, &last.key, left)).set("remainingItemCount", left);
        }
    }
    Ok(Page { kind: kind.clone(), metadata, items })
}

const CONTINUE_EXPIRED: &str = "The provided continue parameter is too old to display a consistent list result. You can \
    start a new list without the continue parameter, or use the continue token in this response to retrieve the \
    remainder of the results. Continuing with the provided token results in an inconsistent list - objects that were \
    created, modified, or deleted between the time the first chunk was returned and now may show up in the list.";

/// Where a page starts: at which revision, or else the latest, and after which key.
struct Position {
    revision: Option<Revision>,
    after: Str,
    /// How many objects follow, if an earlier page counted them. Counting for each page would be quadratic.
    left: Option<usize>,
}

impl Position {
    fn read(call: &Call<'_>) -> Result<Position> {
        let query = &call.request.query;
        let asked = asked_revision(call)
            .map_err(|why| ApiError::bad_request(format_args!("invalid resource version: {why}")))?;
        if let token @ [_, ..] = query.text("continue").as_bytes() {
            let position = Position::decode(call, token)
                .map_err(|why| format!("invalid continue token: continue key is not valid: {why}"));
            let conflict = asked.map(|_| "specifying resource version is not allowed when using continue".into());
            return position.and_then(|position| conflict.map_or(Ok(position), Err)).map_err(ApiError::bad_request);
        }
        check_reached(call, asked)?;
        let is_exact = match query.text("resourceVersionMatch") {
            "" => query.int("limit")?.is_some_and(|limit| limit > 0),
            matching => matching == "Exact",
        };
        Ok(Position { revision: asked.filter(|_| is_exact), after: Str::default(), left: None })
    }

    fn decode(call: &Call<'_>, token: &[u8]) -> Result<Position, String> {
        let text = BASE64_URL_SAFE_NO_PAD.decode(token).map_err(|_| "illegal base64 data at input byte 0")?;
        let token = json::parse(&text).map_err(|error| go::json_fault(&text, &error))?;
        match (token.get("v").str(), token.get("rv").int(), token.get("start").str()) {
            ("meta.k8s.io/v1", revision @ 1.., after) if !after.is_empty() => {
                let left = token.get("left").as_int().filter(|_| token.get("of").str() == scope(call));
                let left = left.and_then(|left| left.try_into().ok());
                Ok(Position { revision: Some(revision.unsigned_abs()), after: after.into(), left })
            }
            _ => Err("incorrect encoded start".into()),
        }
    }

    fn token(call: &Call<'_>, revision: Revision, after: &str, left: Option<usize>) -> String {
        let token = value!({"v": "meta.k8s.io/v1", "rv": revision, "start": after, "left": left, "of": scope(call)});
        BASE64_URL_SAFE_NO_PAD.encode(json::to_vec(&token))
    }
}

fn scope(call: &Call<'_>) -> Str {
    store::key(&call.request.namespace, &call.kind.collection)
}
