//! The options of a write, read from its query or, for a delete, its body.

use super::{Call, decode};
use crate::{
    ApiError, Body, Media, Qualified, Query, Result, Str, Value, Verb, catalog, go,
    schema::{self, ANY},
    validation::{Field, Validation, metadata},
    value,
};

const MAX_MANAGER_BYTES: usize = 128;

#[derive(Default)]
pub(crate) struct WriteOptions {
    pub dry_run: bool,
    pub field_manager: Str,
    /// The `CreateOptions`, `UpdateOptions`, `PatchOptions` or `DeleteOptions` as they were sent, without their type.
    pub sent: Value,
}

impl WriteOptions {
    pub(super) fn read(call: &Call<'_>) -> Result<WriteOptions> {
        let request = call.request;
        let (kind, sent) = match request.verb {
            Verb::Create => ("CreateOptions", write_options(&request.query, false)),
            Verb::Update => ("UpdateOptions", write_options(&request.query, false)),
            Verb::Patch => ("PatchOptions", write_options(&request.query, true)),
            _ => ("DeleteOptions", delete_options(call)?),
        };
        if !sent.is_empty() || request.media == Media::Apply {
            check(call, kind, &sent, validate)?;
        }
        let field_manager = match sent.get("fieldManager").str() {
            "" => manager_of(&request.user_agent),
            named => named.into(),
        };
        Ok(WriteOptions { dry_run: !sent.get("dryRun").is_empty(), field_manager, sent })
    }
}

/// Validates options of any sort, such as `ListOptions`.
pub(super) fn check(call: &Call<'_>, kind: &str, options: &Value, rules: fn(Field<'_>)) -> Result<()> {
    match Validation::run(call, &ANY, options, &Value::Null, rules).causes {
        causes if causes.is_empty() => Ok(()),
        causes => Err(ApiError::invalid(Qualified { group: "meta.k8s.io", name: kind }, "", causes)),
    }
}

fn write_options(query: &Query, is_patch: bool) -> Value {
    let mut options = dry_run(query);
    for name in ["fieldManager", "fieldValidation"] {
        options.set(name, query.get(name).filter(|text| !text.is_empty()));
    }
    options.set("force", query.flag("force").filter(|_| is_patch));
    options
}

fn dry_run(query: &Query) -> Value {
    let mut options = value!({});
    for stage in query.all("dryRun") {
        options.push("dryRun", stage);
    }
    options
}

/// A body, if there is one, takes the place of the query.
fn delete_options(call: &Call<'_>) -> Result<Value> {
    let query = &call.request.query;
    if matches!(&call.request.body, Body::Bytes(bytes) if bytes.is_empty()) {
        let mut options = dry_run(query);
        options.set("gracePeriodSeconds", query.int("gracePeriodSeconds")?);
        options.set("orphanDependents", query.flag("orphanDependents"));
        options.set("propagationPolicy", query.get("propagationPolicy"));
        options.set("preconditions.uid", query.get("uid"));
        options.set(
            "preconditions.resourceVersion",
            query.get("resourceVersion").filter(|_| call.request.verb == Verb::Delete),
        );
        return Ok(options);
    }
    let schema = catalog::schema("io.k8s.apimachinery.pkg.apis.meta.v1.DeleteOptions").unwrap_or(&ANY);
    // Unlike a bad object, bad options are reported as the server's own failure.
    let as_failure = |error: ApiError| if error.code == 400 { ApiError::plain(error.message) } else { error };
    let mut options = decode::document(call, "DeleteOptions", schema, &Value::Null).map_err(as_failure)?.value;
    schema::conform(&mut options, schema, call.version()).map_err(ApiError::plain)?;
    options.remove("apiVersion");
    match options.remove("kind").str() {
        "" | "DeleteOptions" => Ok(options),
        kind => Err(ApiError::plain(format_args!("no kind {} is registered for version \"v1\"", go::quote(kind)))),
    }
}

fn validate(options: Field<'_>) {
    let request = options.call().request;
    match (request.media, options.at("force").present()) {
        (Media::Apply, _) if request.verb == Verb::Patch && options.get("fieldManager").is_empty() => {
            options.at("fieldManager").missing("is required for apply patch");
        }
        (Media::Apply, _) | (_, None) => {}
        (_, Some(force)) => force.forbidden("may not be specified for non-apply patch"),
    }
    metadata::field_manager(options.at("fieldManager"));
    if let Some(policy) = options.at("propagationPolicy").present() {
        if options.get("orphanDependents").is_set() {
            policy.invalid("orphanDependents and deletionPropagation cannot be both set");
        }
        if !["Foreground", "Background", "Orphan"].contains(&policy.str()) {
            policy.unsupported(&["Foreground", "Background", "Orphan", "nil"]);
        }
    }
    if options.get("dryRun").items().iter().any(|stage| stage != "All") {
        options.at("dryRun").unsupported(&["All"]);
    }
    options.at("fieldValidation").one_of(&["", "Ignore", "Strict", "Warn"]);
}

/// A client that names no manager goes by its User-Agent, up to the first slash.
fn manager_of(user_agent: &str) -> Str {
    let product = user_agent.split('/').next().unwrap_or_default();
    let printable: Str = product.chars().filter(|character| go::is_printable(*character)).collect();
    if printable.is_empty() {
        return Str::new_static("unknown");
    }
    printable[..printable.floor_char_boundary(MAX_MANAGER_BYTES)].into()
}
