//! Checking an object against its schema. What an update leaves unchanged is not checked again, which is both the
//! fast way and the real server's ratcheting.

use std::collections::{HashMap, HashSet};

use super::{
    Node,
    faults::{Faults, Path},
    identity,
    keywords::{Blame, Keywords},
    rule::Judge,
};
use crate::{Cause, Map, Value, go::quote, schema::ListType};

/// What the schema's keywords and list types have to say of a value.
#[derive(Default)]
pub(in crate::crd) struct Report<'v> {
    faults: Faults,
    duplicates: Faults,
    /// The embedded resources, by path. Their metadata has yet to be checked.
    pub embedded: Vec<(String, &'v Value)>,
    /// How many values were looked at. Of several failed branches, the one that got furthest is reported.
    visits: usize,
}

impl<'v> Report<'v> {
    /// Checks an object, or only its status. On a create, `old` is null.
    pub fn on_object(root: &Node, new: &'v Value, old: &Value, only_status: bool) -> Report<'v> {
        let mut report = Report::default();
        let status = root.property("status").zip(new.map().get("status"));
        match (only_status, status) {
            (false, _) => report.changed(root, new, Some(old), &Path::Root("")),
            (true, Some((node, status))) => report.visit(node, status, old.map().get("status"), &Path::Root("status")),
            (true, None) => {}
        }
        // An object that has a duplicate anywhere may gain more.
        if !report.duplicates.is_empty()
            && old.is_set()
            && !Report::on_object(root, old, &Value::Null, false).duplicates.is_empty()
        {
            report.duplicates.causes.clear();
        }
        report
    }

    /// The faults of a default, which must pass its node's rules too.
    pub(super) fn on_default(node: &Node, default: &Value, path: &str) -> Vec<Cause> {
        let mut report = Report::default();
        report.changed(node, default, None, &Path::Root(path));
        let mut faults = report.faults.causes;
        for old in [Some(default), None] {
            if faults.is_empty() {
                faults = Judge::run(node, default, old, path, false).0;
            }
        }
        faults
    }

    pub fn take_causes(&mut self) -> Vec<Cause> {
        let mut causes = std::mem::take(&mut self.faults.causes);
        let mut seen = HashSet::new();
        causes.retain(|cause| seen.insert(cause.clone()));
        causes.append(&mut self.duplicates.causes);
        causes
    }

    fn visit(&mut self, node: &Node, value: &'v Value, old: Option<&Value>, path: &Path<'_>) {
        if old != Some(value) && !self.faults.are_enough() {
            self.changed(node, value, old, path);
        }
    }

    fn changed(&mut self, node: &Node, value: &'v Value, old: Option<&Value>, path: &Path<'_>) {
        self.visits += 1;
        node.check_type(value, Blame { path, faults: &mut self.faults });
        if let Some(keywords) = &node.keywords {
            if value.is_set() {
                self.branches(keywords, value, path);
            }
            keywords.check(value, Blame { path, faults: &mut self.faults });
        }
        match value {
            Value::Map(map) => {
                self.check_object(node, value, map, path);
                self.members(node, map, old.map(Value::map), path);
            }
            Value::List(items) => self.items(node, items, old, path),
            _ => {}
        }
    }

    #[inline(never)]
    fn check_object(&mut self, node: &Node, value: &'v Value, map: &Map, path: &Path<'_>) {
        for name in node.required.iter().filter(|name| !map.contains_key(name)) {
            let field = Blame { path: &path.at(name), faults: &mut self.faults }.field();
            self.faults.missing(&field, "");
        }
        if node.is_embedded && !matches!(path, Path::Root(_)) {
            self.embedded.push((path.spelled(), value));
        }
    }

    fn members(&mut self, node: &Node, map: &'v Map, old: Option<&Map>, path: &Path<'_>) {
        for (key, member) in map {
            let (node, path) = match (node.property(key), &node.element) {
                (Some(property), _) => (property, path.at(key)),
                (None, Some(values)) => (&**values, path.key(key)),
                (None, None) => continue,
            };
            self.visit(node, member, old.and_then(|old| old.get(key)), &path);
        }
    }

    fn items(&mut self, node: &Node, items: &'v [Value], old: Option<&Value>, path: &Path<'_>) {
        let Some(element) = &node.element else { return };
        let old = node.old_items(items, old);
        for (index, item) in items.iter().enumerate() {
            self.visit(element, item, old.get(index).copied().flatten(), &path.index(index));
        }
        if items.len() > 1 && *node.list_type() != ListType::Atomic {
            self.find_duplicates(node.list_type(), items, path);
        }
    }

    /// Blames the second of each group of like items.
    #[inline(never)]
    fn find_duplicates(&mut self, list_type: &ListType, items: &[Value], path: &Path<'_>) {
        let mut counts = HashMap::with_capacity(items.len());
        for (index, item) in items.iter().enumerate() {
            let name = match (list_type, item) {
                (ListType::Map(keys), Value::Map(_) | Value::Null) => identity(item, keys),
                (ListType::Map(_), _) => {
                    return self.duplicates.invalid(
                        &path.index(index),
                        item,
                        "must be an object for an array of list-type map",
                    );
                }
                _ => item.clone(),
            };
            if *counts.entry(name.to_string()).and_modify(|count| *count += 1).or_insert(1) == 2 {
                self.duplicates.duplicate(&path.index(index), &name);
            }
        }
    }

    fn branches(&mut self, keywords: &Keywords, value: &Value, path: &Path<'_>) {
        let all = [&keywords.any_of, &keywords.one_of, &keywords.all_of, &keywords.not];
        for (junctor, nodes) in [Junctor::Any, Junctor::One, Junctor::All, Junctor::Not].into_iter().zip(all) {
            let mut outcomes = Vec::new();
            for node in nodes {
                let mut report = Report::default();
                // Ratcheting does not reach into a branch.
                report.changed(node, value, None, path);
                let is_settled = junctor == Junctor::Any && report.faults.is_empty();
                outcomes.push((report.visits, report.faults));
                if is_settled {
                    break;
                }
            }
            self.conclude(junctor, outcomes, path);
        }
    }

    #[inline(never)]
    fn conclude(&mut self, junctor: Junctor, outcomes: Vec<(usize, Faults)>, path: &Path<'_>) {
        let passed = outcomes.iter().filter(|(_, faults)| faults.is_empty()).count();
        let must = match (junctor, passed) {
            _ if outcomes.is_empty() => return,
            (Junctor::Any, 0) => "validate at least one schema (anyOf)".into(),
            (Junctor::One, 0) => "validate one and only one schema (oneOf). Found none valid".into(),
            (Junctor::One, 2..) => {
                format!("validate one and only one schema (oneOf). Found {passed} valid alternatives")
            }
            (Junctor::All, 0) => "validate all the schemas (allOf). None validated".into(),
            (Junctor::All, _) if passed < outcomes.len() => "validate all the schemas (allOf)".into(),
            (Junctor::Not, 1) => "not validate the schema (not)".into(),
            _ => return,
        };
        self.faults.invalid_as(&path.root(), "\"\"", &format!("{} must {must}", quote(&path.in_body())));
        if junctor == Junctor::All {
            self.faults.causes.extend(outcomes.into_iter().flat_map(|(_, faults)| faults.causes));
        } else if passed == 0 {
            let furthest = outcomes.into_iter().rev().max_by_key(|(visits, _)| *visits);
            self.faults.causes.extend(furthest.into_iter().flat_map(|(_, faults)| faults.causes));
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Junctor {
    Any,
    One,
    All,
    Not,
}

impl Node {
    /// Runs the CEL rules over an object. Returns their faults, and as warnings those that ratcheting forgives.
    pub fn run_rules(&self, new: &Value, old: &Value) -> (Vec<Cause>, Vec<Cause>) {
        Judge::run(self, new, Some(old).filter(|old| old.is_set()), "", true)
    }

    pub fn has_rules(&self) -> bool {
        self.has_rules
    }
}
