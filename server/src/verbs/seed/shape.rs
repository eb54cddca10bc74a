//! Bringing one seed to the form in which it is stored.

use futures::FutureExt;

use super::batch::{Batch, Entry};
use crate::{
    ApiError, KubernetesVersion, Origin, Request, Result, Value, Verb, crd, go, ownership,
    schema::{self, Schema},
    store::Stored,
    validation::{metadata, names},
    value::MAX_DEPTH,
    verbs::{Call, Notes, commit, create, views},
};

/// A dump's managedFields repeat its shape this many levels down.
const MANAGED_DEPTH: usize = 4;

impl Batch<'_> {
    /// Decodes and validates an object that takes the place of `current`.
    pub(super) fn shape(&mut self, entry: &Entry, current: Option<&Stored>) -> Option<Stored> {
        self.as_call(entry, |batch, call| {
            let (mut object, mistyped) = batch.decode(entry)?;
            keep_identity(call, &mut object, current);
            let outcome = match entry.is_dump {
                true => batch.check_dump(call, entry, &object),
                false => complete(call, &mut object, entry.seed.object.get("status")),
            };
            match outcome {
                Ok(()) => batch.encode(call, entry, object),
                Err(error) => batch.blame(entry, &error, &mistyped),
            }
        })
    }

    /// Decodes a recorded change, which its own server has validated.
    pub(super) fn shape_change(&mut self, entry: &Entry, current: Option<&Stored>) -> Option<Stored> {
        self.as_call(entry, |batch, call| {
            let (mut object, _) = batch.decode(entry).filter(|(_, mistyped)| mistyped.is_empty())?;
            keep_identity(call, &mut object, current);
            match check_metadata(call, &object) {
                Ok(()) => batch.encode(call, entry, object),
                Err(error) => batch.blame(entry, &error, &[]),
            }
        })
    }

    fn as_call(&mut self, entry: &Entry, work: impl FnOnce(&mut Self, &Call<'_>) -> Option<Stored>) -> Option<Stored> {
        let request = Request::new(Verb::Create, &entry.kind.form.api_version, &entry.kind.plural);
        let request = Request { origin: Origin::Direct, ..request.within(entry.seed.object.namespace()) };
        match Call::new(self.cluster, &request, entry.kind.clone(), &Notes::default()) {
            Ok(call) => work(self, &call),
            Err(error) => self.blame(entry, &error, &[]),
        }
    }

    /// Returns the object with its defaults, and the paths that were blamed for their types and left out.
    fn decode(&mut self, entry: &Entry) -> Option<(Value, Vec<String>)> {
        let (form, mut object, mut mistyped) = (&entry.kind.form, entry.seed.object.clone(), Vec::new());
        if object.is_deeper_than(MAX_DEPTH + if entry.is_dump { MANAGED_DEPTH } else { 0 }) {
            self.fault(entry.index, "", format_args!("nests deeper than {MAX_DEPTH} levels"));
            return None;
        }
        let unknown = form.normalize(&mut object).or_else(|_| {
            clear_mistyped(&mut object, &form.schema, form.version, "", &mut mistyped);
            form.normalize(&mut object)
        });
        mistyped.iter().for_each(|(path, why)| self.fault(entry.index, path, why));
        for path in unknown.map_err(|why| self.fault(entry.index, "", why)).ok()? {
            match entry.is_dump {
                true => self.warn(entry, &path, "unknown field, left out of every object of this kind"),
                false => self.fault(entry.index, &path, "unknown field"),
            }
        }
        object.remove("metadata.resourceVersion");
        Some((object, mistyped.into_iter().map(|(path, _)| path).collect()))
    }

    /// Another server has accepted a dump, perhaps under other rules, so its content draws warnings at most.
    fn check_dump(&mut self, call: &Call<'_>, entry: &Entry, object: &Value) -> Result<()> {
        if let Err(error) = commit::validate(call, object, object, call.kind.rules.validate) {
            for cause in error.causes() {
                self.warn(entry, &cause.field, format_args!("stored although invalid: {}", cause.message));
            }
        }
        check_metadata(call, object)
    }

    fn encode(&mut self, call: &Call<'_>, entry: &Entry, object: Value) -> Option<Stored> {
        // A custom object stays in its version, as after a change of the storage version, so no webhook is needed.
        let stored = match call.kind.is_custom() {
            true => Ok(call.kind.encode(object)),
            false => views::to_storage(call, object).now_or_never().expect("built-in kinds convert without waiting"),
        };
        match stored {
            Ok(stored) if entry.is_dump || !commit::is_too_large(&stored) => Some(stored),
            Ok(_) => self.blame(entry, &ApiError::too_large("an object may have 1.5 MiB"), &[]),
            Err(error) => self.blame(entry, &error, &[]),
        }
    }

    fn blame(&mut self, entry: &Entry, error: &ApiError, blamed: &[String]) -> Option<Stored> {
        if error.causes().is_empty() {
            self.fault(entry.index, "", error);
        }
        for cause in error.causes().iter().filter(|cause| !blamed.iter().any(|path| cause.field.starts_with(path))) {
            self.fault(entry.index, &cause.field, &cause.message);
        }
        None
    }
}

/// What a seed does not state comes from the object that it replaces, or is new.
fn keep_identity(call: &Call<'_>, object: &mut Value, current: Option<&Stored>) {
    if object.uid().is_empty() {
        object.set("metadata.uid", current.map_or_else(|| call.cluster.new_uid(), |current| current.uid.clone()));
    }
    if object.at("metadata.creationTimestamp").is_null() {
        let earlier = current.map(|current| current.to_value().at("metadata.creationTimestamp").to_str());
        object.set("metadata.creationTimestamp", earlier.unwrap_or_else(|| call.now()));
    }
}

/// The stages of a create, around what the seed states of its status and its metadata.
fn complete(call: &Call<'_>, object: &mut Value, stated_status: &Value) -> Result<()> {
    let (form, stated) = (&call.kind.form, object.clone());
    if object.at("metadata.managedFields").is_empty() {
        call.as_writer(form, |writer| ownership::record_update(writer, form.empty(), object));
    }
    create::generate_name(call, object);
    create::prepare(call, object)?;
    if let Some(terminate) = call.kind.rules.deletion.terminate.filter(|_| object.is_terminating()) {
        terminate(object, call);
    }
    if stated.at("metadata.generation").is_set() {
        object.copy_from(&stated, "metadata.generation");
    }
    // Generated CRDs carry an empty status, which states nothing.
    if call.kind.collection != crd::COLLECTION && !stated_status.is_empty() {
        let members = stated.get("status").map().iter();
        members.for_each(|(key, member)| object.at_mut("status").map_mut().insert(key, member));
    }
    create::validate(call, object)
}

fn check_metadata(call: &Call<'_>, object: &Value) -> Result<()> {
    commit::validate(call, object, object, |object| {
        metadata::validate(object.at("metadata"), names::path_segment, call.kind.namespaced);
    })
}

/// Decoding stops at the first value of a wrong type. This finds each one, and makes it null.
fn clear_mistyped(
    value: &mut Value,
    schema: &Schema,
    version: KubernetesVersion,
    path: &str,
    found: &mut Vec<(String, String)>,
) {
    let Err(complaint) = schema::conform(&mut value.clone(), schema, version) else { return };
    let found_before = found.len();
    match (&mut *value, schema.items()) {
        (Value::List(items), Some(item_schema)) => {
            for (index, item) in items.make_mut().iter_mut().enumerate() {
                clear_mistyped(item, item_schema, version, &format!("{path}[{index}]"), found);
            }
        }
        (Value::Map(map), _) => {
            for (key, member, child) in
                map.iter_mut().filter_map(|(key, member)| Some((key, member, schema.child(key)?)))
            {
                clear_mistyped(member, child, version, format!("{path}.{key}").trim_start_matches('.'), found);
            }
        }
        _ => {}
    }
    if found.len() == found_before {
        let given = match std::mem::take(value) {
            scalar @ (Value::Bool(_) | Value::Int(_) | Value::Float(_)) => {
                format!("the {} {scalar}", go::json_type(&scalar))
            }
            other => go::json_type(&other).into(),
        };
        let why =
            complaint.rsplit_once(" of type ").map(|(_, wanted)| format!("must be of type {wanted}, not {given}"));
        found.push((path.into(), why.unwrap_or(complaint)));
    }
}
