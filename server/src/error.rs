//! Failures, as the `Status` objects that clients receive. Clients match on the wording, so it is upstream's.

use std::{collections::HashSet, fmt};

use crate::{Str, Value, go::quote, value};

/// A result whose failure a client receives as a `Status`.
pub type Result<T, E = ApiError> = std::result::Result<T, E>;

/// A failed request.
///
/// ```
/// let error = kubefake_server::ApiError::bad_request("no name");
/// assert_eq!(error.to_status().get("reason").str(), "BadRequest");
/// ```
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    /// The HTTP status code.
    pub code: u16,
    /// The reason that clients branch on, such as `NotFound`. It may be empty.
    pub reason: Str,
    /// What went wrong, for people.
    pub message: String,
    /// What the failure is about.
    pub details: Option<Box<Details>>,
}

/// The `details` of a `Status`. Empty members are left out.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Details {
    /// The object's API group.
    pub group: Str,
    /// The object's kind or, for most reasons, its resource.
    pub kind: Str,
    /// The object's name.
    pub name: Str,
    /// The single faults.
    pub causes: Vec<Cause>,
    /// How long the client should wait before it tries again.
    pub retry_after_seconds: i64,
}

/// One fault of a failed request.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cause {
    /// Its sort, such as `FieldValueRequired`.
    pub reason: Str,
    /// The path of the field at fault.
    pub field: String,
    /// What is wrong with it.
    pub message: String,
}

/// A resource or a kind with its group, printed as `deployments.apps` or `Deployment.apps`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Qualified<'a> {
    /// The group. The core group is empty.
    pub group: &'a str,
    /// The resource or kind.
    pub name: &'a str,
}

impl fmt::Display for Qualified<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.group {
            "" => formatter.write_str(self.name),
            group => write!(formatter, "{}.{group}", self.name),
        }
    }
}

impl ApiError {
    /// A failure without details.
    pub fn new(code: u16, reason: &str, message: impl fmt::Display) -> ApiError {
        ApiError { code, reason: reason.into(), message: message.to_string(), details: None }
    }

    /// 400.
    pub fn bad_request(message: impl fmt::Display) -> ApiError {
        ApiError::new(400, "BadRequest", message)
    }

    /// 401.
    pub fn unauthorized() -> ApiError {
        ApiError::new(401, "Unauthorized", "Unauthorized")
    }

    /// 403, about one object or, with an empty name, a collection.
    pub fn forbidden(resource: Qualified<'_>, name: &str, why: impl fmt::Display) -> ApiError {
        let message = match (resource.name, name) {
            ("", _) => format!("forbidden: {why}"),
            (_, "") => format!("{resource} is forbidden: {why}"),
            _ => format!("{resource} {} is forbidden: {why}", quote(name)),
        };
        ApiError::new(403, "Forbidden", message).about(resource, name)
    }

    /// 404 for an object.
    pub fn not_found(resource: Qualified<'_>, name: &str) -> ApiError {
        ApiError::new(404, "NotFound", format_args!("{resource} {} not found", quote(name))).about(resource, name)
    }

    /// 404 for a path.
    pub fn no_such_path() -> ApiError {
        ApiError::new(404, "NotFound", "the server could not find the requested resource").with_empty_details()
    }

    /// 405 for a path.
    pub fn method_not_allowed() -> ApiError {
        let message = "the server does not allow this method on the requested resource";
        ApiError::new(405, "MethodNotAllowed", message).with_empty_details()
    }

    /// 405 for a verb that a resource lacks.
    pub fn unsupported_verb(resource: Qualified<'_>, verb: &str) -> ApiError {
        let message = format!("{verb} is not supported on resources of kind \"{resource}\"");
        ApiError::new(405, "MethodNotAllowed", message).about(resource, "")
    }

    /// 409 for a name that is taken.
    pub fn already_exists(resource: Qualified<'_>, name: &str) -> ApiError {
        let message = format!("{resource} {} already exists", quote(name));
        ApiError::new(409, "AlreadyExists", message).about(resource, name)
    }

    /// 409 for a precondition that does not hold.
    pub fn conflict(resource: Qualified<'_>, name: &str, why: impl fmt::Display) -> ApiError {
        let message = format!("Operation cannot be fulfilled on {resource} {}: {why}", quote(name));
        ApiError::new(409, "Conflict", message).about(resource, name)
    }

    /// 409 for a stale resourceVersion.
    pub fn modified(resource: Qualified<'_>, name: &str) -> ApiError {
        let why = "the object has been modified; please apply your changes to the latest version and try again";
        ApiError::conflict(resource, name, why)
    }

    /// 410.
    pub fn expired(message: impl fmt::Display) -> ApiError {
        ApiError::new(410, "Expired", message)
    }

    /// 413.
    pub fn too_large(why: impl fmt::Display) -> ApiError {
        ApiError::new(413, "RequestEntityTooLarge", format_args!("Request entity too large: {why}"))
    }

    /// 422, with every fault of an object.
    pub fn invalid(kind: Qualified<'_>, name: &str, causes: Vec<Cause>) -> ApiError {
        let message = format!("{kind} {} is invalid: {}", quote(name), aggregate(&causes));
        let mut error = ApiError::new(422, "Invalid", message).about(kind, name);
        error.details_mut().causes = causes;
        error
    }

    /// 500 with the reason `InternalError`.
    pub fn internal(why: impl fmt::Display) -> ApiError {
        let cause = Cause { reason: Str::default(), field: String::new(), message: why.to_string() };
        ApiError::new(500, "InternalError", format_args!("Internal error occurred: {why}")).with_cause(cause)
    }

    /// 500 without a reason, which is how the real server reports a plain Go error.
    pub fn plain(message: impl fmt::Display) -> ApiError {
        ApiError::new(500, "", message)
    }

    /// 501, for what the real server does and kubefake does not.
    pub fn unimplemented(feature: impl fmt::Display) -> ApiError {
        ApiError::new(501, "NotImplemented", format_args!("kubefake does not implement {feature}"))
    }

    /// Names the object that the failure is about.
    #[must_use]
    pub fn about(mut self, subject: Qualified<'_>, name: &str) -> ApiError {
        let details = self.details_mut();
        (details.group, details.kind, details.name) = (subject.group.into(), subject.name.into(), name.into());
        self
    }

    /// Adds a cause.
    #[must_use]
    pub fn with_cause(mut self, cause: Cause) -> ApiError {
        self.details_mut().causes.push(cause);
        self
    }

    /// Tells the client when to try again.
    #[must_use]
    pub fn retry_after(mut self, seconds: i64) -> ApiError {
        self.details_mut().retry_after_seconds = seconds;
        self
    }

    pub(crate) fn with_empty_details(mut self) -> ApiError {
        self.details_mut();
        self
    }

    fn details_mut(&mut self) -> &mut Details {
        self.details.get_or_insert_default()
    }

    /// The single faults.
    pub fn causes(&self) -> &[Cause] {
        self.details.as_ref().map_or(&[], |details| &details.causes)
    }

    /// The `Status` object.
    pub fn to_status(&self) -> Value {
        let details = self.details.as_ref().map(|details| {
            let causes = details.causes.iter().map(|Cause { reason, field, message }| {
                without_empty(value!({"reason": reason, "field": field, "message": message}))
            });
            without_empty(value!({
                "group": &details.group,
                "kind": &details.kind,
                "name": &details.name,
                "causes": causes.collect::<Value>(),
                "retryAfterSeconds": details.retry_after_seconds,
            }))
        });
        let mut status = without_empty(value!({
            "apiVersion": "v1",
            "kind": "Status",
            "status": "Failure",
            "code": self.code,
            "reason": &self.reason,
            "message": &self.message,
        }));
        status.set("metadata", value!({})).set("details", details);
        status
    }

    /// Reads a `Status` object, such as a webhook's.
    pub fn from_status(status: &Value) -> ApiError {
        let details = status.get("details");
        let causes = details.get("causes").items().iter().map(|cause| Cause {
            reason: cause.get("reason").to_str(),
            field: cause.get("field").str().into(),
            message: cause.get("message").str().into(),
        });
        let details = details.is_set().then(|| Details {
            group: details.get("group").to_str(),
            kind: details.get("kind").to_str(),
            name: details.get("name").to_str(),
            causes: causes.collect(),
            retry_after_seconds: details.get("retryAfterSeconds").int(),
        });
        ApiError {
            code: u16::try_from(status.get("code").int()).unwrap_or(500),
            reason: status.get("reason").to_str(),
            message: status.get("message").str().into(),
            details: details.map(Box::new),
        }
    }
}

fn without_empty(mut value: Value) -> Value {
    value.map_mut().retain(|_, member| !member.is_empty());
    value
}

/// Several faults as one text, each distinct one once.
pub(crate) fn aggregate(faults: &[impl fmt::Display]) -> String {
    let mut seen = HashSet::new();
    let distinct: Vec<String> =
        faults.iter().map(ToString::to_string).filter(|text| seen.insert(text.clone())).collect();
    if let [only] = distinct.as_slice() { only.clone() } else { format!("[{}]", distinct.join(", ")) }
}

impl Cause {
    /// An object's faults are listed up to this many bytes of them, and validation stops there.
    pub(crate) const MAX_LISTED_BYTES: usize = 4 << 20;

    pub(crate) fn size(&self) -> usize {
        self.field.len() + self.message.len()
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.field, self.message)
    }
}
