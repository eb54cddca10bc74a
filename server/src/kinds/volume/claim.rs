//! PersistentVolumeClaim, and the claim templates of Pods and StatefulSets.

use crate::{
    Result, Value,
    kinds::{Cell, Column, Deletion, Part, Rules, gates},
    quantity::Quantity,
    validation::{Field, changes, labels, names, resources},
    verbs::Call,
};

/// The forerunner of `storageClassName`, which still wins over it.
const CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";
const REQUEST: &str = "resources.requests.storage";
const ACCESS_MODES: &[&str] = &["ReadOnlyMany", "ReadWriteMany", "ReadWriteOnce", "ReadWriteOncePod"];
const RESIZE_STATES: &[&str] = &[
    "ControllerResizeInProgress",
    "ControllerResizeInfeasible",
    "NodeResizeInProgress",
    "NodeResizeInfeasible",
    "NodeResizePending",
];

pub(super) const PHASE: Column = Column::string(
    "Status",
    Cell::Computed(|object, _| {
        if object.is_terminating() { "Terminating" } else { object.at("status.phase").str() }.into()
    }),
);
pub(super) const CLASS: Column =
    Column::string("StorageClass", Cell::Computed(|object, _| storage_class(object).into()));
pub(super) const ATTRIBUTES_CLASS: Column =
    Column::string("VolumeAttributesClass", Cell::Text("spec.volumeAttributesClassName", "<unset>"));
pub(super) const VOLUME_MODE: Column = Column::wide("VolumeMode", Cell::Text("spec.volumeMode", "<unset>"));

pub(in crate::kinds) const RULES: Rules = Rules {
    defaults: defaults_with_status,
    prepare,
    validate,
    status: Part { validate: validate_status, ..Part::STATUS },
    deletion: Deletion::RETURNS_OBJECT,
    columns: &[
        Column::NAME,
        PHASE,
        Column::string("Volume", Cell::Text("spec.volumeName", "")),
        Column::string(
            "Capacity",
            Cell::Computed(|claim, _| once_bound(claim, claim.at("status.capacity.storage").as_str().unwrap_or("0"))),
        ),
        Column::string(
            "Access Modes",
            Cell::Computed(|claim, _| once_bound(claim, &short_modes(claim.at("status.accessModes")))),
        ),
        CLASS,
        ATTRIBUTES_CLASS,
        Column::AGE,
        VOLUME_MODE,
    ],
    ..Rules::PLAIN
};

/// The class of a claim or a PersistentVolume.
pub(crate) fn storage_class(object: &Value) -> &str {
    object.at("metadata.annotations").get(CLASS_ANNOTATION).as_str().unwrap_or(object.at("spec.storageClassName").str())
}

fn once_bound(claim: &Value, text: &str) -> Value {
    if claim.at("spec.volumeName").is_set() { text } else { "" }.into()
}

pub(super) fn short_modes(modes: &Value) -> String {
    let all =
        [("ReadWriteOnce", "RWO"), ("ReadOnlyMany", "ROX"), ("ReadWriteMany", "RWX"), ("ReadWriteOncePod", "RWOP")];
    all.iter().filter(|(mode, _)| modes.contains(mode)).map(|(_, short)| *short).collect::<Vec<_>>().join(",")
}

/// Takes anything that has a claim's `spec`.
pub(super) fn defaults(claim: &mut Value) {
    claim.or_set("spec.volumeMode", "Filesystem");
}

pub(in crate::kinds) fn defaults_with_status(claim: &mut Value) {
    defaults(claim.or_set("status.phase", "Pending"));
}

/// Keeps the old and the new way to name a data source in step.
fn prepare(claim: &mut Value, old: &Value, call: &Call<'_>) -> Result<()> {
    let spec = claim.or_set("status.phase", "Pending").at_mut("spec");
    if spec.at("dataSourceRef.namespace").as_str().is_some_and(|namespace| !namespace.is_empty()) {
        gates::drop_disabled(spec, call, &["dataSourceRef"]);
    }
    let source = spec.get("dataSource");
    let is_known = matches!(
        (source.get("apiGroup").str(), source.get("kind").str()),
        ("", "PersistentVolumeClaim") | ("snapshot.storage.k8s.io", "VolumeSnapshot")
    );
    if !is_known && spec.get("dataSourceRef").is_null() && old.at("spec.dataSource").is_null() {
        spec.remove("dataSource");
    }
    spec.or_set("dataSourceRef", spec.get("dataSource").clone());
    if spec.at("dataSourceRef.namespace").is_empty() {
        spec.or_set("dataSource", changes::without(spec.get("dataSourceRef"), &["namespace"]));
    }
    Ok(())
}

fn validate(claim: Field<'_>) {
    claim.at("spec").twice_on_update(validate_spec);
    if claim.is_update() {
        validate_update(claim);
    }
    warn_of_class_annotation(claim);
    warn_of_spec(claim.at("spec"));
}

pub(super) fn warn_of_class_annotation(object: Field<'_>) {
    let class = object.at("metadata.annotations").key(CLASS_ANNOTATION);
    class.warn_if(class.is_set(), "deprecated since v1.8; use \"storageClassName\" attribute instead");
}

pub(in crate::kinds) fn warn_of_spec(spec: Field<'_>) {
    resources::warn_of_fractional_bytes(spec.at("resources"), &["storage"]);
}

pub(in crate::kinds) fn validate_spec(spec: Field<'_>) {
    if let Some(modes) = spec.at("accessModes").needed("at least 1 access mode is required") {
        access_modes(modes);
    }
    spec.with("selector", labels::selector);
    let request = spec.at("resources").key("storage").holding(spec.value().at(REQUEST));
    if let Some(amount) = request.required() {
        resources::positive(amount, "must be greater than zero");
    }
    for class in spec.those_given(&["storageClassName", "volumeAttributesClassName"]).filter_map(Field::non_empty) {
        class.must_be(names::dns_subdomain);
    }
    spec.with("volumeMode", Field::enumerated).with("dataSource", data_source).with("dataSourceRef", data_source);
    let (source, reference) = (spec.get("dataSource"), spec.get("dataSourceRef"));
    if source.is_set() && !reference.get("namespace").is_empty() {
        spec.invalid_as("{}", "may not be specified when dataSourceRef.namespace is specified");
    } else if source.is_set() && reference.is_set() && *source != changes::without(reference, &["namespace"]) {
        spec.invalid_as("{}", "must match dataSourceRef");
    }
}

pub(super) fn access_modes(modes: Field<'_>) {
    for mode in modes.value().items() {
        modes.holding(mode).one_of(ACCESS_MODES);
    }
    let has_others = ACCESS_MODES[..3].iter().any(|mode| modes.contains(mode));
    modes.forbidden_if(
        has_others && modes.contains("ReadWriteOncePod"),
        "may not use ReadWriteOncePod with other access modes",
    );
}

fn data_source(source: Field<'_>) {
    source.requires(&["name", "kind"]);
    match source.at("apiGroup").non_empty() {
        Some(group) => group.must_be(names::dns_subdomain),
        None => source.holding(source.value().get("kind")).invalid_if(
            source.get("kind") != "PersistentVolumeClaim",
            "must be 'PersistentVolumeClaim' when referencing the default apiGroup",
        ),
    };
    source.at("namespace").non_empty().map(|namespace| namespace.must_be(names::dns_label));
}

fn validate_update(claim: Field<'_>) {
    let (spec, old) = (claim.at("spec"), claim.old());
    let annotation = claim.at("metadata.annotations").child(CLASS_ANNOTATION);
    let (class, had_class) = (spec.get("storageClassName"), old.at("spec.storageClassName").is_set());
    let takes_over = !had_class && class.is_set() && class == annotation.old();
    if !(takes_over && annotation.is_null()) && annotation.str() != annotation.old().str() {
        annotation.invalid_as(crate::go::quote(annotation.str()), "field is immutable");
    }

    let is_bound = claim.value().at("status.phase") == "Bound";
    let open = [
        (old.at("spec.volumeName").is_null(), "volumeName"),
        (takes_over || (!had_class && annotation.old().is_null()), "storageClassName"),
        (is_bound, REQUEST),
        (is_bound, "volumeAttributesClassName"),
    ];
    let open: Vec<&str> = open.iter().filter(|(is_open, _)| *is_open).map(|(_, path)| *path).collect();
    spec.forbid_changes(
        spec.old(),
        &changes::reverted(&spec, spec.old(), &open),
        "spec is immutable after creation except resources.requests and volumeAttributesClassName for bound claims",
    );

    let request = spec.at(REQUEST);
    let size = Quantity::of(&request);
    let undercuts = size < Quantity::of(request.old()) && size <= Quantity::of(old.at("status.capacity.storage"));
    request.forbidden_if(undercuts, "field can not be less than status.capacity");
    claim
        .root()
        .at("volumeMode")
        .holding(spec.value().get("volumeMode"))
        .invalid_if(spec.at("volumeMode").is_changed(), "field is immutable");

    let attributes = spec.at("volumeAttributesClassName");
    if attributes.is_changed() && attributes.is_empty() && old.at("status.currentVolumeAttributesClassName").is_set() {
        let emptied = if attributes.is_null() { "nil" } else { "empty string" };
        attributes.forbidden(format_args!(
            "update to {emptied} is forbidden when status.currentVolumeAttributesClassName is not nil"
        ));
    }
}

fn validate_status(claim: Field<'_>) {
    let status = claim.at("status");
    for (_, amount) in status.at("capacity").entries() {
        resources::valid_quantity(amount, &amount);
    }
    let (states, allocated) = (status.at("allocatedResourceStatuses"), status.at("allocatedResources"));
    for (name, state) in states.entries() {
        if storage_resource(states, name) && !RESIZE_STATES.contains(&state.str()) {
            states.holding(&name.into()).unsupported(RESIZE_STATES);
        }
    }
    for (_, amount) in allocated.entries().filter(|(name, _)| storage_resource(allocated, name)) {
        resources::valid_quantity(amount, &amount);
    }
}

/// Checks a key of a map of resources, and says whether it is good.
fn storage_resource(map: Field<'_>, name: &str) -> bool {
    let (key, faults_before) = (Value::from(name), map.fault_count());
    let key = map.holding(&key).must_be(names::qualified_name);
    if map.fault_count() == faults_before && resources::is_native(name) {
        key.one_of(&["storage"]);
    }
    map.fault_count() == faults_before
}
