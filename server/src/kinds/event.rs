//! Event: one collection, seen through the core group and, more strictly, through events.k8s.io.

use jiff::Timestamp;

use super::{Cell, Column, Deletion, Dependents, Rules, StoredAs, column::age};
use crate::{
    Value,
    selector::Selectable,
    validation::{Field, metadata, names},
};

/// The fields that events.k8s.io renames: the core name, then its own.
const RENAMED: [(&str, &str); 7] = [
    ("involvedObject", "regarding"),
    ("message", "note"),
    ("reportingComponent", "reportingController"),
    ("source", "deprecatedSource"),
    ("firstTimestamp", "deprecatedFirstTimestamp"),
    ("lastTimestamp", "deprecatedLastTimestamp"),
    ("count", "deprecatedCount"),
];

pub(super) const CORE: Rules = Rules {
    name: names::path_segment,
    qualified_finalizers: false,
    creates_on_update: true,
    validate: |event| validate(event, "reportingComponent"),
    deletion: Deletion { dependents: Dependents::Unsupported, ..Deletion::PLAIN },
    selectable: &[
        Selectable::text("involvedObject.apiVersion"),
        Selectable::text("involvedObject.fieldPath"),
        Selectable::text("involvedObject.kind"),
        Selectable::text("involvedObject.name"),
        Selectable::text("involvedObject.namespace"),
        Selectable::text("involvedObject.resourceVersion"),
        Selectable::text("involvedObject.uid"),
        Selectable::text("reason"),
        Selectable::text("reportingComponent"),
        Selectable::computed("source", |event| component(event).to_str()),
        Selectable::text("type"),
    ],
    columns: &[
        Column::string("Last Seen", Cell::Computed(last_seen)),
        Column::string("Type", Cell::Text("type", "")),
        Column::string("Reason", Cell::Text("reason", "")),
        Column::string("Object", Cell::Computed(|event, _| subject(event))),
        Column::wide(
            "Subobject",
            Cell::Computed(|event, _| read(event, "involvedObject").get("fieldPath").str().into()),
        ),
        Column::wide("Source", Cell::Computed(|event, _| source(event))),
        Column::string("Message", Cell::Computed(|event, _| read(event, "message").str().trim().into())),
        Column::wide("First Seen", Cell::Computed(|event, now| age(first_seen(event), now).into())),
        Column::wide("Count", Cell::Computed(|event, _| count(event))),
        Column::new("Name", "string", "name", 1, Cell::Text("metadata.name", "")),
    ],
    ..Rules::PLAIN
};

pub(super) static EVENTS: Rules = Rules {
    qualified_finalizers: true,
    validate: validate_strictly,
    selectable: &[
        Selectable::text("regarding.apiVersion"),
        Selectable::text("regarding.fieldPath"),
        Selectable::text("regarding.kind"),
        Selectable::text("regarding.name"),
        Selectable::text("regarding.namespace"),
        Selectable::text("regarding.resourceVersion"),
        Selectable::text("regarding.uid"),
        Selectable::text("reason"),
        Selectable::text("reportingController"),
        Selectable::text("type"),
    ],
    stored_as: Some(&StoredAs {
        group: "",
        to_storage: |event| RENAMED.iter().for_each(|(core, own)| rename(event, own, core)),
        from_storage: |event| RENAMED.iter().for_each(|(core, own)| rename(event, core, own)),
    }),
    ..CORE
};

fn rename(event: &mut Value, from: &str, to: &str) {
    let value = event.remove(from);
    event.set(to, value);
}

/// A field of either form, by its core name.
fn read<'a>(event: &'a Value, name: &str) -> &'a Value {
    match (event.get(name), RENAMED.iter().find(|(core, _)| *core == name)) {
        (Value::Null, Some((_, own))) => event.get(own),
        (value, _) => value,
    }
}

/// Like `read`. Faults name a field as the core group does, through either group.
fn field<'a>(event: Field<'a>, name: &'static str) -> Field<'a> {
    event.at(name).holding(read(event.value(), name))
}

/// What both groups ask. An Event with an `eventTime` is of the newer sort, and needs more.
fn validate(event: Field<'_>, reporter: &'static str) {
    let (own, regarded) = (event.namespace(), field(event, "involvedObject").at("namespace"));
    let is_new_sort = event.get("eventTime").is_set();
    let is_misplaced = match regarded.str() {
        "" => own != "default" && !(is_new_sort && own == "kube-system"),
        other => !is_new_sort && other != own,
    };
    regarded.holding(&regarded.to_str().into()).invalid_if(is_misplaced, "does not match event.namespace");
    if !is_new_sort {
        return;
    }
    event.at(reporter).must_be(names::qualified_name).required();
    for (name, limit) in [("reportingInstance", 128), ("action", 128), ("reason", 128), ("message", 1024)] {
        let text = field(event, name);
        text.missing_if(text.is_empty() && name != "message", "");
        text.invalid_as_if(text.str().len() > limit, "\"\"", format_args!("can have at most {limit} characters"));
    }
}

fn validate_strictly(event: Field<'_>) {
    validate(event, "reportingController");
    if let Some(series) = event.at("series").present().filter(|series| series.value() != series.old()) {
        series.at("count").invalid_as_if(series.get("count").int() < 2, "\"\"", "should be at least 2");
        series.at("lastObservedTime").required();
    }
    if event.is_update() {
        let renamed = RENAMED.iter().map(|(core, own)| if *own == "reportingController" { *own } else { *core });
        // The real server blames `reason` twice.
        for name in renamed.chain(["action", "eventTime", "reason", "reason", "related", "reportingInstance", "type"]) {
            if read(&event, name) != read(event.old(), name) {
                let own = RENAMED.iter().find(|(core, _)| *core == name).map_or(name, |(_, own)| own);
                event.at(name).invalid_as(event.at(own).shown(), "field is immutable");
            }
        }
        return;
    }
    metadata::name(event.at("metadata"), names::dns_subdomain);
    event.at("eventTime").required();
    let sort = event.at("type");
    sort.invalid_as_if(
        !matches!(sort.str(), "Normal" | "Warning"),
        "\"\"",
        format_args!("has invalid value: {}", sort.str()),
    );
    for name in ["firstTimestamp", "lastTimestamp", "count", "source"] {
        event.at(name).invalid_as_if(!read(&event, name).is_empty(), "\"\"", "needs to be unset");
    }
}

fn either<'a>(first: &'a Value, second: &'a Value) -> &'a Value {
    if first.is_empty() { second } else { first }
}

fn first_seen(event: &Value) -> &Value {
    either(read(event, "firstTimestamp"), event.get("eventTime"))
}

fn last_seen(event: &Value, now: Timestamp) -> Value {
    match event.get("series") {
        Value::Null => age(either(read(event, "lastTimestamp"), first_seen(event)), now).into(),
        series => age(series.get("lastObservedTime"), now).into(),
    }
}

fn count(event: &Value) -> Value {
    match (event.get("series"), read(event, "count").int()) {
        (Value::Null, 0) => 1.into(),
        (Value::Null, count) => count.into(),
        (series, _) => series.get("count").int().into(),
    }
}

fn subject(event: &Value) -> Value {
    let object = read(event, "involvedObject");
    match (object.get("kind").str().to_lowercase(), object.get("name").str()) {
        (kind, "") => kind.into(),
        (kind, name) => format!("{kind}/{name}").into(),
    }
}

fn component(event: &Value) -> &Value {
    either(read(event, "source").get("component"), read(event, "reportingComponent"))
}

fn source(event: &Value) -> Value {
    match either(read(event, "source").get("host"), event.get("reportingInstance")).str() {
        "" => component(event).str().into(),
        instance => format!("{}, {instance}", component(event).str()).into(),
    }
}
