//! RuntimeClass.

use super::{Cell, Column, Rules};
use crate::validation::{Field, labels, names, resources, scheduling};

pub(super) const RULES: Rules = Rules {
    qualified_finalizers: false,
    creates_on_update: true,
    update_needs_version: true,
    validate,
    columns: &[Column::NAME, Column::string("Handler", Cell::Text("handler", "")), Column::AGE],
    ..Rules::PLAIN
};

fn validate(class: Field<'_>) {
    class.at("handler").must_be(names::dns_label).immutable();
    class.with("overhead", |overhead| resources::overhead(overhead, overhead.get("podFixed")));
    let (selector, tolerations) = (class.at("scheduling.nodeSelector"), class.at("scheduling.tolerations"));
    labels::labels(selector);
    // The real server names the list twice in these paths.
    tolerations.at("tolerations").holding(&tolerations).each().for_each(scheduling::toleration);
    let mut seen = std::collections::BTreeSet::new();
    tolerations
        .each()
        .filter(|one| !seen.insert(scheduling::toleration_identity(one.value())))
        .for_each(Field::duplicate);
    selector.map().keys().filter_map(|key| scheduling::label_deprecation(key)).for_each(|advice| selector.warn(advice));
}
