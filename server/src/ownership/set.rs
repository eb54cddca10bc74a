//! Sets of field paths, kept as the fieldsV1 tree that objects store.
//!
//! A node is a map from steps to nodes. Its own path is in the set if it is empty or has the key `.`.

use super::{
    layout::Layout,
    step::{self, Rank, Spelling},
};
use crate::value::{Map, Str, Value, field_sets};

const SELF: Str = Str::new_inline(".");

/// A subtree of a set, or `None` if the set has nothing there.
pub(super) type Node = Option<Map>;

/// The node of a path that is in the set, with nothing below it.
pub(super) const LEAF: Node = Some(Map::new());

/// Makes a node from children whose steps rise.
pub(super) fn node(included: bool, mut children: Vec<(Str, Value)>) -> Node {
    match (included, children.is_empty()) {
        (false, true) => None,
        (true, true) => LEAF,
        (false, false) => Some(Map::from_sorted(children)),
        (true, false) => {
            children.insert(0, self_marker());
            Some(Map::from_sorted(children))
        }
    }
}

pub(super) fn self_marker() -> (Str, Value) {
    (SELF, Value::Map(Map::new()))
}

/// Whether the node's own path is in the set.
pub(super) fn is_included(node: &Map) -> bool {
    node.entries().first().is_none_or(|(step, _)| step == ".")
}

pub(super) fn children(node: &Map) -> &[(Str, Value)] {
    match node.entries() {
        [(step, _), rest @ ..] if step == "." => rest,
        all => all,
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Operator {
    Union,
    Difference,
    Intersection,
}

impl Operator {
    fn keeps(self, in_left: bool, in_right: bool) -> bool {
        match self {
            Operator::Union => in_left || in_right,
            Operator::Difference => in_left && !in_right,
            Operator::Intersection => in_left && in_right,
        }
    }

    fn combine(self, left: &Map, right: &Map) -> Node {
        if left.is_shared_with(right) {
            return self.keeps(true, true).then(|| left.clone());
        }
        let included = self.keeps(is_included(left), is_included(right));
        let (mut children, mut is_left) = (Vec::new(), included == is_included(left));
        for (step, left, right) in left.join(right) {
            let child = match (left, right) {
                _ if step == "." => continue,
                (Some(left), Some(right)) => self.combine(left.map(), right.map()).map(Value::Map),
                _ if self.keeps(left.is_some(), right.is_some()) => left.or(right).cloned(),
                _ => None,
            };
            is_left &= child.as_ref().zip(left).map_or(child.is_none() && left.is_none(), |(a, b)| a.is_shared_with(b));
            if let Some(child) = child {
                children.push((step.clone(), child));
            }
        }
        // Whatever stays shared need not be encoded or compared again.
        if is_left { Some(left.clone()) } else { node(included, children) }
    }
}

/// A set of paths into an object. A clone shares the tree.
#[derive(Clone, Default, PartialEq)]
pub(super) struct FieldSet(pub Node);

impl FieldSet {
    /// Takes a tree that this module wrote.
    pub fn stored(tree: &Value) -> FieldSet {
        FieldSet(tree.as_map().filter(|root| !root.is_empty()).cloned())
    }

    /// Reads a tree that a client wrote.
    pub fn parse(tree: &Value) -> Option<FieldSet> {
        if tree.get(".").is_null() && is_canonical(tree) {
            return Some(FieldSet::stored(tree));
        }
        Some(FieldSet(node(false, parse_children(tree)?)))
    }

    /// The set of one path through maps.
    pub fn single(path: &[&str]) -> FieldSet {
        let wrap = |child: Node, name: &&str| node(false, vec![(step::member(name), child.into())]);
        FieldSet(path.iter().rev().fold(LEAF, wrap))
    }

    /// The same set, encoded, so that comparing it with a stored one parses neither.
    pub fn sealed(self) -> FieldSet {
        let mut tree = self.to_tree();
        field_sets::seal(&mut tree);
        FieldSet::stored(&tree)
    }

    pub fn to_tree(&self) -> Value {
        self.0.clone().unwrap_or_default().into()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn union(&self, other: &FieldSet) -> FieldSet {
        self.combine(Operator::Union, other)
    }

    pub fn difference(&self, other: &FieldSet) -> FieldSet {
        self.combine(Operator::Difference, other)
    }

    pub fn intersection(&self, other: &FieldSet) -> FieldSet {
        self.combine(Operator::Intersection, other)
    }

    pub fn overlaps(&self, other: &FieldSet) -> bool {
        !self.intersection(other).is_empty()
    }

    fn combine(&self, operator: Operator, other: &FieldSet) -> FieldSet {
        FieldSet(match (&self.0, &other.0) {
            (Some(left), Some(right)) => operator.combine(left, right),
            (left, right) if operator.keeps(left.is_some(), right.is_some()) => left.clone().or_else(|| right.clone()),
            _ => None,
        })
    }

    /// Takes out each of these dotted paths, with all that is below it.
    pub fn without_subtrees(mut self, paths: &[&str]) -> FieldSet {
        for path in paths {
            self.0 = self.0.and_then(|root| cut(root, path));
        }
        self
    }

    /// Makes whoever owns a part of an atomic value own all of it, for a schema may have changed.
    pub fn fitted_to(&self, layout: Layout<'_>) -> FieldSet {
        FieldSet(self.0.as_ref().map(|root| coarsen(root, layout).unwrap_or_else(|| root.clone())))
    }

    /// Every path, as messages show and order them.
    pub fn paths(&self) -> Vec<String> {
        let mut paths = Vec::new();
        if let Some(root) = &self.0 {
            list_paths(root, "", &mut paths);
        }
        paths
    }
}

/// Whether a tree is just as this module would write it, as those are that clients have read and send back.
fn is_canonical(tree: &Value) -> bool {
    let Value::Map(parent) = tree else { return false };
    let below = children(parent);
    let is_marked_well = below.len() == parent.len() || (!below.is_empty() && parent.entries()[0] == self_marker());
    is_marked_well && below.iter().all(|(step, child)| step::is_canonical(step) && is_canonical(child))
}

fn parse_children(tree: &Value) -> Option<Vec<(Str, Value)>> {
    if !matches!(tree, Value::Map(_) | Value::Null) {
        return None;
    }
    let mut children = Vec::new();
    for (step, child) in tree.map().iter().filter(|(step, _)| step != ".") {
        let step = match step::respell(step) {
            Spelling::Canonical(step) => step,
            Spelling::Unknown => continue,
            Spelling::Malformed => return None,
        };
        let below = parse_children(child)?;
        children.push((step, Value::from(node(below.is_empty() || child.map().contains_key("."), below))));
    }
    Some(Map::from_iter(children).entries().to_vec())
}

fn cut(mut parent: Map, path: &str) -> Node {
    let (name, rest) = path.split_once('.').map_or((path, None), |(name, rest)| (name, Some(rest)));
    let step = step::member(name);
    let Some(child) = parent.get(&step) else { return Some(parent) };
    if let Some(child) = rest.and_then(|rest| cut(child.map().clone(), rest)) {
        parent.insert(&step, child);
        return Some(parent);
    }
    node(is_included(&parent), children(&parent).iter().filter(|(other, _)| *other != step).cloned().collect())
}

/// `None` if the node fits as it is.
fn coarsen(parent: &Map, layout: Layout<'_>) -> Option<Map> {
    let mut fitted: Option<Map> = None;
    for (step, child) in children(parent) {
        let layout = match (layout, step.strip_prefix("f:")) {
            (Layout::Whole, _) => return LEAF,
            _ if child.is_empty() => continue,
            (Layout::Members(object), Some(name)) => Layout::member(object, name),
            (Layout::Items(list), None) => Layout::item(list),
            _ => continue,
        };
        if let Some(child) = coarsen(child.map(), layout) {
            fitted.get_or_insert_with(|| parent.clone()).insert(step, child);
        }
    }
    fitted
}

fn list_paths(parent: &Map, prefix: &str, paths: &mut Vec<String>) {
    let describe = |(step, _): &(Str, Value)| (Rank::of(step), format!("{prefix}{}", step::print(step)));
    let mut steps: Vec<_> = children(parent).iter().map(|child| (describe(child), child.1.map())).collect();
    steps.sort_by(|((a, _), _), ((b, _), _)| a.compare(b));
    paths.extend(steps.iter().filter(|(_, child)| is_included(child)).map(|((_, path), _)| path.clone()));
    for ((_, path), child) in steps {
        list_paths(child, &path, paths);
    }
}
