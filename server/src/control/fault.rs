//! A failure to inject.

use serde::Deserialize;

use crate::{ApiError, Qualified, Request};

/// A failure for a reactor or a watch to give. It reaches the client as the `Status` that a real server would send.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Fault {
    code: ErrorCode,
    /// If empty, the usual one for the code.
    #[serde(default)]
    reason: String,
    /// If empty, the usual one for the reason.
    #[serde(default)]
    message: String,
    #[serde(default)]
    retry_after_seconds: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "u16")]
struct ErrorCode(u16);

impl TryFrom<u16> for ErrorCode {
    type Error = String;

    fn try_from(code: u16) -> Result<ErrorCode, String> {
        (400..600)
            .contains(&code)
            .then_some(ErrorCode(code))
            .ok_or_else(|| format!("a fault's code is 400 to 599, not {code}"))
    }
}

const USUAL_REASONS: [(u16, &str); 15] = [
    (400, "BadRequest"),
    (401, "Unauthorized"),
    (403, "Forbidden"),
    (404, "NotFound"),
    (405, "MethodNotAllowed"),
    (406, "NotAcceptable"),
    (409, "Conflict"),
    (410, "Expired"),
    (413, "RequestEntityTooLarge"),
    (415, "UnsupportedMediaType"),
    (422, "Invalid"),
    (429, "TooManyRequests"),
    (500, "InternalError"),
    (503, "ServiceUnavailable"),
    (504, "Timeout"),
];

impl Fault {
    /// Any status code, with its usual reason.
    ///
    /// # Panics
    /// Unless the code is 400 to 599.
    #[track_caller]
    pub fn code(code: u16) -> Fault {
        let code = ErrorCode::try_from(code).expect("not a failure");
        Fault { code, reason: String::new(), message: String::new(), retry_after_seconds: 0 }
    }

    /// 500.
    pub fn internal(why: &str) -> Fault {
        Fault::code(500).message(&ApiError::internal(why).message)
    }

    /// 403.
    pub fn forbidden() -> Fault {
        Fault::code(403)
    }

    /// 404, about the object that the request names.
    pub fn not_found() -> Fault {
        Fault::code(404)
    }

    /// 409, as for a stale resourceVersion.
    pub fn conflict() -> Fault {
        Fault::code(409)
    }

    /// 409, as for a name that is taken.
    pub fn already_exists() -> Fault {
        Fault::code(409).reason("AlreadyExists")
    }

    /// 410, which tells a watcher to list again.
    pub fn expired() -> Fault {
        Fault::code(410)
    }

    /// 429, with a `Retry-After` of that many seconds.
    pub fn too_many_requests(retry_after_seconds: u32) -> Fault {
        Fault { retry_after_seconds, ..Fault::code(429) }
    }

    /// 503.
    pub fn unavailable() -> Fault {
        Fault::code(503)
    }

    /// 504.
    pub fn timeout() -> Fault {
        Fault::code(504)
    }

    /// Sets the reason that clients branch on.
    #[must_use]
    pub fn reason(self, reason: &str) -> Fault {
        Fault { reason: reason.into(), ..self }
    }

    /// Sets the message.
    #[must_use]
    pub fn message(self, message: &str) -> Fault {
        Fault { message: message.into(), ..self }
    }

    pub(crate) fn to_error(&self, request: &Request, name: &str) -> ApiError {
        let ErrorCode(code) = self.code;
        let usual = USUAL_REASONS.iter().find(|(known, _)| *known == code).map_or("", |(_, reason)| reason);
        let resource = Qualified { group: &request.group, name: &request.resource };
        let mut error = match if self.reason.is_empty() { usual } else { &self.reason } {
            "NotFound" => ApiError::not_found(resource, name),
            "Conflict" => ApiError::modified(resource, name),
            "AlreadyExists" => ApiError::already_exists(resource, name),
            "Forbidden" => ApiError::forbidden(resource, name, "injected by kubefake"),
            reason => ApiError::new(code, reason, "injected by kubefake"),
        };
        error.code = code;
        if !self.message.is_empty() {
            error.message.clone_from(&self.message);
        }
        if self.retry_after_seconds > 0 { error.retry_after(self.retry_after_seconds.into()) } else { error }
    }
}
