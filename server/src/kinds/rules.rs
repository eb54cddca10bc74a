//! How one kind differs from a plain one. The verbs read these values, and never branch on a kind's name.

use super::Column;
use crate::{
    Cluster, Result, Str, Value,
    selector::Selectable,
    validation::{Field, names},
    verbs::Call,
};

/// Sets what the server decides. It gets the new object and the stored one, which is null on a create.
///
/// It runs after mutating admission and field ownership, and before validation, so the object may be invalid. It
/// runs again if the write loses a race, so it must change nothing but the object. Empty values that it leaves
/// behind are tidied away.
pub(crate) type Prepare = fn(&mut Value, &Value, &Call<'_>) -> Result<()>;

/// A kind's differences. Write one as `Rules { .., ..Rules::PLAIN }`.
pub(crate) struct Rules {
    /// The form of its names.
    pub name: names::Check,
    /// Whether a finalizer needs a domain.
    pub qualified_finalizers: bool,
    /// Whether a PUT of a missing object creates it.
    pub creates_on_update: bool,
    /// Whether a PUT needs a resourceVersion.
    pub update_needs_version: bool,
    /// Whether a create keeps the status that it was sent, in spite of a status subresource.
    pub creates_with_status: bool,
    /// Paths that nobody comes to own through the main resource, where that is more than its status.
    pub unowned: Option<&'static [&'static str]>,
    pub generation: Generation,
    /// The warning that every request gets, unless it is empty.
    pub deprecation: &'static str,

    /// Runs on every object that is decoded, before field ownership, so a client owns the defaults of its create.
    /// Strings and numbers that Go leaves out when zero are absent by then, so `or_set` covers both.
    pub defaults: fn(&mut Value),
    /// Like `defaults`, and before them, for a large `spec`. A write that leaves that alone then need not parse it.
    pub spec_defaults: Option<fn(&mut Value)>,
    /// For creates and updates of the main resource. Status has been reset by then.
    pub prepare: Prepare,
    /// For creates and updates of the main resource, `metadata` apart. `Field::old` gives the stored values.
    pub validate: fn(Field<'_>),
    /// Applies if the resource has a status subresource.
    pub status: Part,
    /// The other subresources that update the object itself, such as `finalize` and `resize`.
    pub parts: &'static [Part],
    pub scale: Option<&'static ScalePaths>,
    pub deletion: Deletion,

    pub selectable: &'static [Selectable],
    /// Every column, the name included.
    pub columns: &'static [Column],
    /// The `conditions` of an object's row in a Table, or null.
    pub row_conditions: fn(&Value) -> Value,
    /// Set where this version is a view of objects that another one stores.
    pub stored_as: Option<&'static StoredAs>,
    /// Tokens under which `Cluster::indexed` finds an object, such as `node/worker-1`.
    pub index: fn(&Value) -> Vec<Str>,
    /// Like `index`, for tokens that one object alone may hold, such as `ip/10.0.0.7`. A write that loses the race
    /// for one starts again, so `prepare` can pick a free token or blame a taken one by asking `Cluster::indexed`.
    pub claims: fn(&Value) -> Vec<Str>,
    /// The objects that a fresh server holds, status included. They are made when the kind is first used.
    pub bootstrap: fn(&Cluster) -> Vec<Value>,
}

impl Rules {
    pub const PLAIN: Rules = Rules {
        name: names::dns_subdomain,
        qualified_finalizers: true,
        creates_on_update: false,
        update_needs_version: false,
        creates_with_status: false,
        unowned: None,
        generation: Generation::None,
        deprecation: "",
        defaults: |_| {},
        spec_defaults: None,
        prepare: |_, _, _| Ok(()),
        validate: |_| {},
        status: Part::STATUS,
        parts: &[],
        scale: None,
        deletion: Deletion::PLAIN,
        selectable: &[],
        columns: &[Column::NAME, Column::CREATED_AT],
        row_conditions: |_| Value::Null,
        stored_as: None,
        index: |_| Vec::new(),
        claims: |_| Vec::new(),
        bootstrap: |_| Vec::new(),
    };

    /// Gives an object all its defaults.
    pub fn fill_in(&self, object: &mut Value, stored: &Value) {
        if let Some(defaults) = self.spec_defaults.filter(|_| !object.get("spec").is_shared_with(stored.get("spec"))) {
            defaults(object.at_mut("spec"));
        }
        (self.defaults)(object);
    }
}

/// What raises `metadata.generation`, which then starts at 1.
pub(crate) enum Generation {
    None,
    /// A change at one of these paths.
    Tracks(&'static [&'static str]),
    /// Any change outside `metadata`.
    Content,
}

/// A subresource through which part of an object is updated.
pub(crate) struct Part {
    pub name: &'static str,
    /// Paths that keep their stored values, and that nobody comes to own through this subresource.
    pub frozen: &'static [&'static str],
    /// If not empty, nothing but these paths and the managedFields is taken from the request.
    pub only: &'static [&'static str],
    /// Whether `Rules::generation` applies to these writes too.
    pub raises_generation: bool,
    pub prepare: Prepare,
    pub validate: fn(Field<'_>),
}

impl Part {
    pub const STATUS: Part = Part {
        name: "status",
        frozen: &["spec"],
        only: &[],
        raises_generation: false,
        prepare: |_, _, _| Ok(()),
        validate: |_| {},
    };
    /// For the newer kinds, whose status writes leave the metadata as it was too.
    pub const STATUS_ALONE: Part = Part {
        frozen: &["spec", "metadata.annotations", "metadata.finalizers", "metadata.labels", "metadata.ownerReferences"],
        ..Part::STATUS
    };
}

/// The dotted paths that the scale subresource reads and writes.
#[derive(Clone)]
pub(crate) struct ScalePaths {
    pub wanted: Str,
    pub observed: Str,
    /// Of a `LabelSelector`, a map of labels or the text of a selector. It may be empty.
    pub selector: Str,
}

impl ScalePaths {
    pub const WORKLOAD: ScalePaths = ScalePaths {
        wanted: Str::new_static("spec.replicas"),
        observed: Str::new_static("status.replicas"),
        selector: Str::new_static("spec.selector"),
    };
}

pub(crate) struct Deletion {
    /// Whether a delete answers with the object rather than with a Status.
    pub returns_object: bool,
    /// What becomes of dependents when the request does not say.
    pub dependents: Dependents,
    /// The warning for a request that does not say, unless it is empty.
    pub warning_without_policy: &'static str,
    /// Makes deletion graceful: the seconds that an object gets, given those that the request asks for.
    pub grace_period: Option<fn(&Value, Option<i64>) -> i64>,
    /// Makes the first delete do no more than set the deletionTimestamp and call this.
    pub terminate: Option<fn(&mut Value, &Call<'_>)>,
    /// The path of a second list of finalizers.
    pub also_held_by: Option<&'static str>,
}

impl Deletion {
    pub const PLAIN: Deletion = Deletion {
        returns_object: false,
        dependents: Dependents::Deleted,
        warning_without_policy: "",
        grace_period: None,
        terminate: None,
        also_held_by: None,
    };
    pub const RETURNS_OBJECT: Deletion = Deletion { returns_object: true, ..Deletion::PLAIN };
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Dependents {
    Deleted,
    Orphaned,
    /// The kind cannot own anything, and ignores the propagation policy.
    Unsupported,
}

/// Where a kind's objects are really kept, and the way there and back. The verbs set `apiVersion` and tidy up.
pub(crate) struct StoredAs {
    pub group: &'static str,
    pub to_storage: fn(&mut Value),
    pub from_storage: fn(&mut Value),
}
