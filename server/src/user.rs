//! Who makes a request.

use std::sync::{Arc, LazyLock};

use crate::{Map, Str, validation::names};

/// An authenticated identity. A clone is cheap.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct User {
    /// The user name.
    pub name: Str,
    /// Tells apart users who had one name at different times. It may be empty.
    pub uid: Str,
    /// The groups.
    pub groups: Arc<[Str]>,
    /// What else the authenticator knows: lists of strings, by key.
    pub extra: Map,
}

impl User {
    /// A user in these groups and in `system:authenticated`.
    pub fn new(name: &str, groups: &[&str]) -> User {
        let implied = Some(&"system:authenticated").filter(|group| !groups.contains(group));
        let groups = groups.iter().chain(implied).map(Str::new).collect();
        User { name: name.into(), groups, ..User::default() }
    }

    /// `admin`, in `system:masters`, who may do anything.
    pub fn admin() -> User {
        static ADMIN: LazyLock<User> = LazyLock::new(|| User::new("admin", &["system:masters"]));
        ADMIN.clone()
    }

    /// A service account, in the groups that the real server gives it.
    pub fn service_account(namespace: &str, name: &str) -> User {
        let groups = ["system:serviceaccounts", &format!("system:serviceaccounts:{namespace}")];
        User::new(&service_account_name(namespace, name), &groups)
    }

    /// Whoever sends no credentials.
    pub fn anonymous() -> User {
        User { name: "system:anonymous".into(), groups: [Str::new("system:unauthenticated")].into(), ..User::default() }
    }

    pub(crate) fn is_master(&self) -> bool {
        self.groups.iter().any(|group| group == "system:masters")
    }

    /// The `UserInfo` that reviews carry.
    pub(crate) fn to_value(&self) -> crate::Value {
        let groups: crate::Value = self.groups.iter().collect();
        let mut info =
            crate::value!({"username": &self.name, "uid": &self.uid, "groups": groups, "extra": self.extra.clone()});
        info.map_mut().retain(|_, member| !member.is_empty());
        info
    }
}

const SERVICE_ACCOUNT: &str = "system:serviceaccount:";

pub(crate) fn service_account_name(namespace: &str, name: &str) -> Str {
    [SERVICE_ACCOUNT, namespace, ":", name].concat().into()
}

/// The namespace and the name in a service account's user name.
pub(crate) fn split_service_account(user: &str) -> Option<(&str, &str)> {
    let parts = user.strip_prefix(SERVICE_ACCOUNT)?.split_once(':');
    parts.filter(|(namespace, name)| names::dns_label(namespace).is_empty() && names::dns_subdomain(name).is_empty())
}
