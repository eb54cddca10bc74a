//! The `authorizer` of admission expressions. Its methods fill in a SubjectAccessReview, and `check` asks.

use super::{Function, function};
use crate::{
    Value,
    cel::{Outcome, Val, Val::*, cost::Price},
    value,
};

/// Answers the `spec` of a SubjectAccessReview with its `status`. A spec without a `user` is about the caller.
pub(crate) type Authorize<'a> = dyn Fn(&Value) -> Value + Sync + 'a;

const REFINES: &str = ".ResourceCheck string ResourceCheck";

/// A method that sets one field of the review.
macro_rules! setter {
    ($name:literal, $signatures:expr, $path:literal) => {
        function!($name, $signatures, Price::UNIT, [check @ Check(..), String(text)] => with(check, $path, text))
    };
}

pub(super) const FUNCTIONS: &[Function] = &[
    setter!("path", ".Authorizer string PathCheck", "nonResourceAttributes.path"),
    setter!("group", ".Authorizer string GroupCheck", "resourceAttributes.group"),
    setter!("resource", ".GroupCheck string ResourceCheck", "resourceAttributes.resource"),
    setter!("subresource", REFINES, "resourceAttributes.subresource"),
    setter!("namespace", REFINES, "resourceAttributes.namespace"),
    setter!("name", REFINES, "resourceAttributes.name"),
    setter!("fieldSelector", REFINES, "resourceAttributes.fieldSelector.rawSelector"),
    setter!("labelSelector", REFINES, "resourceAttributes.labelSelector.rawSelector"),
    function!("serviceAccount", ".Authorizer string string Authorizer", Price::UNIT,
        [Check(authorize, _), String(namespace), String(name)] => Ok(Check(*authorize, value!({
            "user": format!("system:serviceaccount:{namespace}:{name}"),
            "groups": ["system:serviceaccounts", format!("system:serviceaccounts:{namespace}")],
        }))),
    ),
    function!("check", ".PathCheck string Decision | .ResourceCheck string Decision", Price::Fixed(350_000),
        [Check(authorize, spec), String(verb)] => {
            let is_path = spec.get("nonResourceAttributes").is_set();
            let path = if is_path { "nonResourceAttributes.verb" } else { "resourceAttributes.verb" };
            Ok(Decision(authorize(spec.clone().set(path, verb))))
        },
    ),
    function!("allowed", ".Decision bool", Price::UNIT, [Decision(status)] => Ok(Bool(status.get("allowed").is_true()))),
    function!("reason", ".Decision string", Price::UNIT, [Decision(status)] => Val::text(status.get("reason").to_str())),
    function!("errored", ".Decision bool", Price::UNIT,
        [Decision(status)] => Ok(Bool(!status.get("evaluationError").is_empty())),
    ),
    function!("error", ".Decision string", Price::UNIT,
        [Decision(status)] => Val::text(status.get("evaluationError").to_str()),
    ),
];

fn with<'a>(check: &Val<'a>, path: &str, text: &str) -> Outcome<'a> {
    let mut check = check.clone();
    if let Check(_, spec) = &mut check {
        spec.set(path, text);
    }
    Ok(check)
}
