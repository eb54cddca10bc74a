//! What expressions cost: the price of each function, and the worst case that a schema allows.
//!
//! The estimate decides whether a CRD is accepted, so it keeps the real server's blind spots.

use super::types::{self, Type};
use crate::schema::{Schema, Shape, TextFormat};

/// The size of request that bounds whatever a schema leaves unbounded.
pub(crate) const MAX_REQUEST_BYTES: u64 = 3 << 20;

/// How a function's cost follows from the sizes of its arguments, the receiver first.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Price {
    Fixed(u64),
    /// Reads the argument at this index so many times.
    Scan(usize, u8),
    /// This much, and one reading of the second argument.
    FixedAndScan(u64),
    /// Reads the first argument so many times, and gives something this many times as large.
    Rewrite(u8, u8),
    /// Reads the shorter of two arguments.
    Compare,
    /// Looks for a string in a string.
    Search,
    Match,
    /// A match whose result is part of the text.
    Find,
    /// Looks at each item of the second argument.
    Member,
    /// Looks at each item of the first.
    Traverse,
    /// Compares every pair of items so many times.
    Pairs(u64),
    Concat,
    Append,
    Replace,
    Join,
    Index,
    /// Gives its argument back.
    Identity,
    /// Checks a string against a named format.
    Validate,
}

impl Price {
    pub const UNIT: Price = Price::Fixed(1);

    /// The cost, given the sizes of the first two arguments.
    pub fn of(self, first: u64, second: u64) -> u64 {
        match self {
            Price::Fixed(cost) => cost,
            Price::Scan(index, times) => scan(if index == 0 { first } else { second }, times),
            Price::FixedAndScan(cost) => cost + scan(second, 1),
            Price::Rewrite(times, _) => scan(first, times),
            Price::Compare => scan(first.min(second), 1),
            Price::Search => scan(first, 1).saturating_mul(scan(second, 1)),
            Price::Match | Price::Find => scan(first.saturating_add(1), 1).saturating_mul(second.div_ceil(4)),
            Price::Member => second,
            Price::Traverse | Price::Join => first,
            Price::Pairs(times) => first.saturating_mul(second).saturating_mul(times).saturating_add(1),
            Price::Concat => scan(first.saturating_add(second), 1),
            Price::Replace => scan(first, 2),
            Price::Validate => scan(second, 1).saturating_mul(32),
            Price::Append | Price::Index | Price::Identity => 1,
        }
    }
}

/// Ten bytes cost one unit. The rounding of the float is part of the rule.
fn scan(size: u64, times: u8) -> u64 {
    (size as f64 * (0.1 * f64::from(times))).ceil() as u64
}

/// The least and the most characters, items or entries.
#[derive(Clone, Copy)]
pub(super) struct Size {
    min: u64,
    pub max: u64,
}

impl Size {
    const UNKNOWN: Size = Size::up_to(u64::MAX);

    pub const fn exactly(size: u64) -> Size {
        Size { min: size, max: size }
    }

    const fn up_to(max: u64) -> Size {
        Size { min: 0, max }
    }

    pub fn union(self, other: Size) -> Size {
        Size { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    fn plus(self, other: Size) -> Size {
        Size { min: self.min.saturating_add(other.min), max: self.max.saturating_add(other.max) }
    }
}

/// Where in the schema a value comes from.
#[derive(Clone, Copy, Default)]
pub(super) enum Place<'s> {
    /// It was computed. Its parts are taken to be as large as the first variable.
    #[default]
    Computed,
    At(&'s Schema),
    /// A map's key, which is taken to be empty.
    Key,
    Lost,
}

#[derive(Clone, Copy)]
pub(super) enum Part<'n> {
    Field(&'n str),
    Item,
    Key,
}

impl<'s> Place<'s> {
    pub fn part(self, part: Part<'_>, root: Place<'s>) -> Place<'s> {
        let schema = match self {
            Place::Computed => return root,
            Place::At(schema) => schema,
            Place::Key | Place::Lost => return Place::Lost,
        };
        let found = match part {
            Part::Field(name) => types::field(schema, name),
            Part::Item => schema.items().or(types::map_values(schema)),
            Part::Key if types::map_values(schema).is_some() => return Place::Key,
            Part::Key => None,
        };
        found.map_or(Place::Lost, Place::At)
    }

    fn size(self) -> Option<Size> {
        match self {
            Place::At(schema) => Some(Size::up_to(max_size(schema))),
            Place::Key => Some(Size::exactly(0)),
            Place::Computed | Place::Lost => None,
        }
    }
}

/// The worst case of an expression.
#[derive(Clone, Copy, Default)]
pub(super) struct Estimate<'s> {
    pub cost: u64,
    pub size: Option<Size>,
    /// The sizes of the keys and of the values of a collection that the expression builds.
    pub entries: Option<(Size, Size)>,
    pub place: Place<'s>,
}

impl<'s> Estimate<'s> {
    pub fn costing(cost: u64) -> Estimate<'s> {
        Estimate { cost, ..Estimate::default() }
    }

    pub fn size(&self) -> Size {
        self.size.unwrap_or(Size::UNKNOWN)
    }

    /// Fills in the size from the place or the type.
    pub fn settled(mut self, ty: &Type<'_>) -> Estimate<'s> {
        self.size = self.size.or(self.place.size()).or(ty.is_scalar().then_some(Size::exactly(1)));
        self
    }

    /// A variable that takes each key or each item in turn.
    pub fn each(&self, part: Part<'_>, root: Place<'s>) -> Estimate<'s> {
        let place = self.place.part(part, root);
        let built = self.entries.map(|(keys, values)| if matches!(part, Part::Key) { keys } else { values });
        Estimate { cost: 1, size: place.size().or(built), entries: None, place }
    }

    /// One of two outcomes.
    pub fn either(&self, other: &Estimate<'s>) -> Estimate<'s> {
        let (size, entries) = (Some(self.size().union(other.size())), self.entries_with(other));
        Estimate { size, entries, ..Estimate::costing(self.cost.max(other.cost)) }
    }

    fn entries_with(&self, other: &Estimate<'s>) -> Option<(Size, Size)> {
        self.entries.zip(other.entries).map(|(a, b)| (a.0.union(b.0), a.1.union(b.1)))
    }

    /// One call, apart from the cost of its arguments.
    pub fn call(price: Price, arguments: &[(&Type<'s>, Estimate<'s>)], root: Place<'s>) -> Estimate<'s> {
        let at = |index: usize| arguments.get(index).map(|(_, estimate)| *estimate).unwrap_or_default();
        let (first, second) = (at(0), at(1));
        let (whole, other) = (first.size(), second.size());
        let mut call = Estimate::costing(price.of(whole.max, other.max));
        let item = || match first.place {
            Place::Computed => Size::UNKNOWN,
            place => place.part(Part::Item, root).size().unwrap_or(Size::UNKNOWN),
        };
        match price {
            Price::Rewrite(_, growth) => call.size = Some(Size::up_to(whole.max.saturating_mul(growth.into()))),
            Price::Find => call.size = Some(Size::up_to(whole.max)),
            Price::Concat | Price::Append => {
                (call.size, call.entries) = (Some(whole.plus(other)), first.entries_with(&second));
            }
            Price::Identity => (call.size, call.entries) = (first.size, first.entries),
            Price::Index => {
                call.size = first.entries.map(|(_, values)| values);
                call.place = first.place.part(Part::Item, root);
            }
            Price::Replace => call.size = Some(Size::up_to(replaced(whole.max, other.min, at(2).size().max))),
            Price::Traverse => match arguments.first() {
                Some((Type::List(items), _)) if items.is("string") || items.is("bytes") => {
                    call.cost = whole.max.saturating_mul(scan(item().max, 1).saturating_add(1));
                }
                Some((Type::List(_), _)) => {}
                _ => call.cost = scan(whole.max, 1),
            },
            Price::Join => {
                let gaps = if arguments.len() > 1 { other.max.saturating_mul(whole.max.saturating_sub(1)) } else { 0 };
                let length = whole.max.saturating_mul(item().max).saturating_add(gaps);
                (call.cost, call.size) = (scan(length, 1), Some(Size::up_to(length)));
            }
            _ => {}
        }
        call
    }
}

/// The longest that a text can get when each `old` in it becomes `new`.
fn replaced(text: u64, old: u64, new: u64) -> u64 {
    match old {
        0 => text.saturating_add(1).saturating_mul(new).saturating_add(text),
        _ if new <= old => text,
        _ => text.div_ceil(old).saturating_mul(new),
    }
}

fn max_size(schema: &Schema) -> u64 {
    let room = MAX_REQUEST_BYTES - 2;
    let unbounded = || match (&schema.shape, types::map_values(schema)) {
        (Shape::List(list), _) => room / (min_json_size(&list.items) + 1),
        (_, Some(values)) => room / (min_json_size(values) + 6),
        (Shape::Bool | Shape::Int32 | Shape::Int64 | Shape::Float | Shape::Object(_), _) => 0,
        _ => room,
    };
    match schema.facets.text {
        TextFormat::Date => 12,
        TextFormat::DateTime | TextFormat::Duration => 32,
        TextFormat::Plain | TextFormat::Bytes => schema.facets.max_size.unwrap_or_else(unbounded),
    }
}

/// The fewest bytes that a valid value takes as JSON.
pub(crate) fn min_json_size(schema: &Schema) -> u64 {
    match (&schema.shape, schema.facets.text) {
        (Shape::Bool, _) => 4,
        (Shape::Int32 | Shape::Int64 | Shape::Float | Shape::IntOrString, _) => 1,
        (Shape::Object(object), _) if schema.custom => {
            let needed = object.properties.iter().filter(|property| {
                property.required && property.default.is_none() && Type::of(&property.schema).is_some()
            });
            2 + needed.map(|property| property.name.len() as u64 + 4 + min_json_size(&property.schema)).sum::<u64>()
        }
        (_, TextFormat::Duration) => 3,
        (_, TextFormat::Date) => 12,
        (_, TextFormat::DateTime) => 21,
        _ => 2,
    }
}
