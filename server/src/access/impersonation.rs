//! The `Impersonate-*` headers.

use http::HeaderMap;
use percent_encoding::percent_decode_str;

use super::{Access, require};
use crate::{ApiError, Cluster, Map, Result, Str, User, Value, user::split_service_account};

const AUTHENTICATION: &str = "authentication.k8s.io";

/// The user that a request acts as, if it asks to be another and `caller` may be each part of them.
pub(crate) fn impersonate(cluster: &Cluster, caller: &User, headers: &HeaderMap) -> Result<Option<User>> {
    let is_part = |part: &str| matches!(part, "user" | "uid" | "group") || part.starts_with("extra-");
    if !headers.keys().any(|header| header.as_str().strip_prefix("impersonate-").is_some_and(is_part)) {
        return Ok(None);
    }
    let all = |header: &str| -> Vec<Str> {
        headers.get_all(header).iter().map(|value| String::from_utf8_lossy(value.as_bytes()).into()).collect()
    };
    let first = |header: &str| all(header).into_iter().next().unwrap_or_default();
    let may_be = |access: Access<'_>| require(cluster, caller, Access { verb: "impersonate", ..access });
    let (name, uid, mut groups) = (first("impersonate-user"), first("impersonate-uid"), all("impersonate-group"));
    if name.is_empty() {
        return Err(ApiError::internal("requested a group, UID or extra without impersonating a user"));
    }
    let account = split_service_account(&name);
    may_be(match account {
        Some((namespace, name)) => Access { resource: "serviceaccounts", namespace, name, ..Access::default() },
        None => Access { resource: "users", name: &name, ..Access::default() },
    })?;
    groups.iter().try_for_each(|name| may_be(Access { resource: "groups", name, ..Access::default() }))?;
    let mut extra = Map::new();
    for header in headers.keys().map(|header| header.as_str()) {
        let Some(key) = header.strip_prefix("impersonate-extra-") else { continue };
        let (subresource, values) = (&*percent_decode_str(key).decode_utf8_lossy(), all(header));
        let access = Access { group: AUTHENTICATION, resource: "userextras", subresource, ..Access::default() };
        values.iter().try_for_each(|name| may_be(Access { name, ..access }))?;
        extra.insert(subresource, Value::from(values));
    }
    if !uid.is_empty() {
        may_be(Access { group: AUTHENTICATION, resource: "uids", name: &uid, ..Access::default() })?;
    }

    if let Some((namespace, account)) = account.filter(|_| groups.is_empty()) {
        groups = User::service_account(namespace, account).groups.to_vec();
    }
    let implied = if name == User::anonymous().name { "system:unauthenticated" } else { "system:authenticated" };
    if !groups.iter().any(|group| group == implied || group == "system:unauthenticated") {
        groups.push(implied.into());
    }
    Ok(Some(User { name, uid, groups: groups.into(), extra }))
}
