//! Lease.

use super::{Cell, Column, Rules, gates};
use crate::validation::Field;

pub(super) static RULES: Rules = Rules {
    qualified_finalizers: false,
    creates_on_update: true,
    update_needs_version: true,
    prepare: |lease, _, call| {
        gates::drop_disabled(lease, call, &["spec.strategy", "spec.preferredHolder"]);
        Ok(())
    },
    validate,
    columns: &[Column::NAME, Column::string("Holder", Cell::Text("spec.holderIdentity", "")), Column::AGE],
    ..Rules::PLAIN
};

fn validate(lease: Field<'_>) {
    let duration = lease.at("spec.leaseDurationSeconds");
    duration.invalid_if(duration.is_set() && duration.int() <= 0, "must be greater than 0");
    lease.at("spec.leaseTransitions").non_negative();
}
