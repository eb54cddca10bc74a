//! The columns of a kind's Table.

use std::{fmt::Display, sync::Arc};

use jiff::Timestamp;

use crate::{LabelSelector, Str, Value, clock};

/// One column. `Cell` says how it is filled.
#[derive(Clone)]
pub(crate) struct Column {
    /// Without one, rows have the cell but the Table does not define it.
    pub name: Str,
    /// Its OpenAPI type, which need not be that of its cells.
    pub type_name: Str,
    pub format: Str,
    pub description: Str,
    /// 0 is always shown, and 1 with `-o wide`.
    pub priority: i64,
    pub cell: Cell,
}

pub(crate) type DeclaredCell = dyn Fn(&Value, Timestamp) -> Value + Send + Sync;

#[derive(Clone)]
pub(crate) enum Cell {
    /// The string at a path, or this text where there is none.
    Text(&'static str, &'static str),
    /// The integer at a path.
    Count(&'static str),
    /// The boolean at a path.
    Flag(&'static str),
    /// How many items or entries there are at a path.
    Length(&'static str),
    /// The strings of the list at a path, or this text where there are none.
    Joined(&'static str, &'static str),
    /// The `LabelSelector` at a path.
    Selector(&'static str),
    /// The time since the timestamp at a path.
    Since(&'static str),
    /// Made from the object and the present time.
    Computed(fn(&Value, Timestamp) -> Value),
    /// A CRD's printer column.
    Declared(Arc<DeclaredCell>),
}

impl Column {
    pub const NAME: Column = Column::new("Name", "string", "name", 0, Cell::Text("metadata.name", ""));
    pub const AGE: Column = Column::string("Age", Cell::Since("metadata.creationTimestamp"));
    pub const CREATED_AT: Column =
        Column::new("Created At", "date", "", 0, Cell::Text("metadata.creationTimestamp", ""));

    pub const fn new(
        name: &'static str,
        type_name: &'static str,
        format: &'static str,
        priority: i64,
        cell: Cell,
    ) -> Column {
        Column {
            name: Str::new_static(name),
            type_name: Str::new_static(type_name),
            format: Str::new_static(format),
            description: Str::new_static(""),
            priority,
            cell,
        }
    }

    pub const fn string(name: &'static str, cell: Cell) -> Column {
        Column::new(name, "string", "", 0, cell)
    }

    pub const fn integer(name: &'static str, cell: Cell) -> Column {
        Column::new(name, "integer", "", 0, cell)
    }

    pub const fn boolean(name: &'static str, path: &'static str) -> Column {
        Column::new(name, "boolean", "", 0, Cell::Flag(path))
    }

    /// A string column that shows with `-o wide`.
    pub const fn wide(name: &'static str, cell: Cell) -> Column {
        Column::new(name, "string", "", 1, cell)
    }

    pub fn fill(&self, object: &Value, now: Timestamp) -> Value {
        match &self.cell {
            Cell::Text(path, absent) => {
                Some(object.at(path).str()).filter(|text| !text.is_empty()).unwrap_or(absent).into()
            }
            Cell::Count(path) => object.at(path).int().into(),
            Cell::Flag(path) => object.at(path).is_true().into(),
            Cell::Length(path) => (object.at(path).items().len() + object.at(path).map().len()).into(),
            Cell::Joined(path, absent) => joined(object.at(path).items().iter().map(Value::str), absent),
            Cell::Selector(path) => joined(LabelSelector::from_object(object.at(path)), "<none>"),
            Cell::Since(path) => age(object.at(path), now).into(),
            Cell::Computed(fill) => fill(object, now),
            Cell::Declared(fill) => fill(object, now),
        }
    }
}

/// Texts with commas between them, or `absent` if that comes to nothing.
pub(crate) fn joined(texts: impl IntoIterator<Item = impl Display>, absent: &str) -> Value {
    let all = texts.into_iter().map(|text| text.to_string()).collect::<Vec<_>>().join(",");
    if all.is_empty() { absent.into() } else { all.into() }
}

/// Like [`joined`], but past the first three it only counts.
pub(crate) fn abridged(mut texts: impl Iterator<Item = impl Display>, absent: &str) -> Value {
    let first = joined(texts.by_ref().take(3), absent);
    match texts.count() {
        0 => first,
        rest => format!("{} + {rest} more...", first.str()).into(),
    }
}

/// The time since a timestamp, as `kubectl get` shows it.
pub(crate) fn age(timestamp: &Value, now: Timestamp) -> String {
    clock::of(timestamp).map_or("<unknown>".into(), |then| short_duration(now.duration_since(then).as_secs()))
}

/// A duration in one or two units, the coarser the longer it is.
pub(crate) fn short_duration(seconds: i64) -> String {
    type Unit = (i64, &'static str);
    const SECOND: Unit = (1, "s");
    const MINUTE: Unit = (60, "m");
    const HOUR: Unit = (60 * MINUTE.0, "h");
    const DAY: Unit = (24 * HOUR.0, "d");
    const YEAR: Unit = (365 * DAY.0, "y");
    const STEPS: [(i64, Unit, Option<Unit>); 8] = [
        (2 * MINUTE.0, SECOND, None),
        (10 * MINUTE.0, MINUTE, Some(SECOND)),
        (3 * HOUR.0, MINUTE, None),
        (8 * HOUR.0, HOUR, Some(MINUTE)),
        (2 * DAY.0, HOUR, None),
        (8 * DAY.0, DAY, Some(HOUR)),
        (2 * YEAR.0, DAY, None),
        (8 * YEAR.0, YEAR, Some(DAY)),
    ];
    if seconds < -1 {
        return "<invalid>".into();
    }
    let (_, major, minor) = STEPS.into_iter().find(|(below, ..)| seconds < *below).unwrap_or((0, YEAR, None));
    let (whole, rest) = (seconds.max(0) / major.0, seconds % major.0);
    match minor {
        Some(minor) if rest >= minor.0 => format!("{whole}{}{}{}", major.1, rest / minor.0, minor.1),
        _ => format!("{whole}{}", major.1),
    }
}
