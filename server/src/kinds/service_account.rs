//! ServiceAccount.

use super::{Cell, Column, Deletion, Rules};
use crate::{validation::Field, value};

pub(super) static RULES: Rules = Rules {
    prepare: |account, _, _| {
        account.items_mut("secrets").iter_mut().for_each(|secret| *secret = value!({"name": secret.get("name")}));
        // The real server gives up tracking owners over a list item that has no key.
        if account.get("secrets").items().iter().any(|secret| secret.get("name").is_null()) {
            account.remove("metadata.managedFields");
        }
        Ok(())
    },
    validate,
    deletion: Deletion::RETURNS_OBJECT,
    columns: &[Column::NAME, Column::string("Secrets", Cell::Length("secrets")), Column::AGE],
    ..Rules::PLAIN
};

fn validate(account: Field<'_>) {
    let enforcement = account.at("metadata.annotations").key("kubernetes.io/enforce-mountable-secrets");
    enforcement.warn_if(
        enforcement.is_set() && enforcement.old().is_null(),
        "deprecated in v1.32+; prefer separate namespaces to isolate access to mounted secrets",
    );
}
