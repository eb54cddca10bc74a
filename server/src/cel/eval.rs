//! The evaluator: a walk over a checked expression that pays for each step.

use std::collections::BTreeMap;

use super::{
    CALL_LIMIT,
    cost::Price,
    library::Function,
    val::{Failure, Key, Outcome, Val},
};
use crate::Str;

/// A checked expression.
pub(super) enum Expr {
    Constant(Val<'static>),
    Variable(usize),
    /// A macro's variable, by its depth.
    Local(usize),
    /// `key` is the name as written, for a map, and `property` the name unescaped, for a struct.
    Select {
        operand: Box<Expr>,
        key: Str,
        property: Str,
        access: Access,
    },
    /// The functions whose signatures fit, and the arguments.
    Call(Vec<&'static Function>, Vec<Expr>),
    /// `&&` or `||`: the operand that decides the result, and the operands.
    Junction(bool, Vec<Expr>),
    Conditional(Vec<Expr>),
    /// `or` and `orValue`, which evaluate their argument only when they need it.
    Fallback {
        operands: Vec<Expr>,
        unwraps: bool,
    },
    /// Each item, and whether it is marked `?`.
    List(Vec<(Expr, bool)>),
    Map(Vec<(Expr, Expr, bool)>),
    Loop(Box<Loop>),
    MapOptional {
        optional: Box<Expr>,
        body: Box<Expr>,
        is_flat: bool,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    /// `a.b`
    Get,
    /// `has(a.b)`
    Has,
    /// `a.?b`
    Try,
}

pub(super) struct Loop {
    pub fold: Fold,
    pub range: Expr,
    pub has_two_variables: bool,
    pub filter: Option<Expr>,
    pub body: Expr,
}

/// What a loop makes of the values of its body.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fold {
    All,
    Exists,
    ExistsOne,
    Filter,
    List,
    Map,
    /// The union of maps.
    Merge,
}

impl Fold {
    /// What the loop itself costs at most: once, and at each turn.
    pub fn overhead(self) -> (u64, u64) {
        match self {
            Fold::All => (1, 3),
            Fold::Exists => (1, 4),
            Fold::ExistsOne => (2, 2),
            Fold::Filter => (11, 13),
            Fold::List => (11, 12),
            Fold::Map => (31, 3),
            Fold::Merge => (31, 2),
        }
    }
}

impl Expr {
    pub fn call(functions: Vec<&'static Function>, arguments: Vec<Expr>) -> Expr {
        match functions[0].name {
            "_&&_" => Expr::Junction(false, arguments),
            "_||_" => Expr::Junction(true, arguments),
            "_?_:_" => Expr::Conditional(arguments),
            name @ ("or" | "orValue") => Expr::Fallback { operands: arguments, unwraps: name == "orValue" },
            _ => Expr::Call(functions, arguments),
        }
    }

    /// A list of constants is built once.
    pub fn list(items: Vec<(Expr, bool)>) -> Expr {
        let constants = items.iter().map(|item| match item {
            (Expr::Constant(constant), false) => Some(constant.clone()),
            _ => None,
        });
        let folded = constants.collect::<Option<Vec<_>>>().and_then(|constants| Val::list(constants).ok());
        folded.map_or(Expr::List(items), Expr::Constant)
    }
}

pub(super) struct Evaluation<'e, 'a> {
    pub variable: &'e dyn Fn(usize) -> Outcome<'a>,
    pub locals: Vec<Val<'a>>,
    pub cost: u64,
}

impl<'a> Evaluation<'_, 'a> {
    fn pay(&mut self, cost: u64) -> Result<(), Failure> {
        self.cost = self.cost.saturating_add(cost);
        if self.cost > CALL_LIMIT { Err(Failure::TooCostly) } else { Ok(()) }
    }

    pub fn run(&mut self, expr: &'a Expr) -> Outcome<'a> {
        match expr {
            Expr::Constant(constant) => Ok(constant.clone()),
            Expr::Variable(index) => self.pay(1).and_then(|()| (self.variable)(*index)),
            Expr::Local(slot) => self.pay(1).map(|()| self.locals[*slot].clone()),
            Expr::Select { operand, key, property, access } => self.select(operand, key, property, *access),
            Expr::Call(functions, arguments) => self.call(functions, arguments),
            Expr::Junction(decisive, operands) => self.junction(*decisive, operands),
            Expr::Conditional(operands) => self.conditional(operands),
            Expr::Fallback { operands, unwraps } => self.fallback(operands, *unwraps),
            Expr::List(items) => self.list(items),
            Expr::Map(entries) => self.map(entries),
            Expr::Loop(looping) => self.repeat(looping),
            Expr::MapOptional { optional, body, is_flat } => self.map_optional(optional, body, *is_flat),
        }
    }

    fn test(&mut self, expr: &'a Expr) -> Result<bool, Failure> {
        if let Val::Bool(flag) = self.run(expr)? { Ok(flag) } else { Err(Failure::NoOverload) }
    }

    fn optional(&mut self, expr: &'a Expr, is_optional: bool) -> Result<Option<Val<'a>>, Failure> {
        match self.run(expr)? {
            value if !is_optional => Ok(Some(value)),
            Val::Optional(inner) => Ok(inner.as_deref().cloned()),
            _ => Err(Failure::NoOverload),
        }
    }

    fn select(&mut self, operand: &'a Expr, key: &str, property: &str, access: Access) -> Outcome<'a> {
        let operand = self.run(operand)?;
        self.pay((access != Access::Has).into())?;
        let (container, is_optional) = match &operand {
            Val::Optional(inner) => (inner.as_deref(), true),
            other => (Some(other), false),
        };
        let found = match container {
            Some(Val::Map(map)) => map.field(key, property)?,
            _ => None,
        };
        match access {
            Access::Has => Ok(Val::Bool(found.is_some())),
            Access::Get if !is_optional => found.ok_or_else(|| Failure::Other(format!("no such key: {key}"))),
            Access::Get | Access::Try => Ok(Val::optional(found)),
        }
    }

    fn call(&mut self, functions: &[&'static Function], operands: &'a [Expr]) -> Outcome<'a> {
        let mut arguments = Vec::with_capacity(operands.len());
        for operand in operands {
            arguments.push(self.run(operand)?);
        }
        let size = |index: usize| arguments.get(index).map_or(0, Val::size);
        for function in functions {
            let cost = match function.price {
                // The real server turns a constant list into a set.
                Price::Member if matches!(operands, [_, Expr::Constant(_)]) => 0,
                // It joins lists lazily. Ours are copied, so long ones must not be free.
                Price::Append => 1 + (size(0) + size(1)) / 1000,
                Price::Traverse if matches!(arguments[0], Val::String(_)) => size(0) / 10,
                Price::Validate => size(1) / 10,
                price => price.of(size(0), size(1)),
            };
            // Paying first keeps a costly call from running at all.
            let before = self.cost;
            self.pay(cost)?;
            match (function.run)(&arguments) {
                Err(Failure::NoOverload) => self.cost = before,
                outcome => return outcome,
            }
        }
        Err(Failure::no_overload(functions[0].name, &arguments))
    }

    fn junction(&mut self, decisive: bool, operands: &'a [Expr]) -> Outcome<'a> {
        let mut verdict = Verdict::new(decisive);
        for operand in operands {
            if verdict.is_decided_by(self.test(operand))? {
                return Ok(Val::Bool(decisive));
            }
        }
        verdict.undecided()
    }

    fn conditional(&mut self, operands: &'a [Expr]) -> Outcome<'a> {
        let branch = if self.test(&operands[0])? { 1 } else { 2 };
        self.run(&operands[branch])
    }

    fn fallback(&mut self, operands: &'a [Expr], unwraps: bool) -> Outcome<'a> {
        match self.optional(&operands[0], true)? {
            Some(value) if unwraps => Ok(value),
            Some(value) => Ok(Val::optional(Some(value))),
            None => self.run(&operands[1]),
        }
    }

    fn list(&mut self, items: &'a [(Expr, bool)]) -> Outcome<'a> {
        self.pay(10)?;
        let mut built = Vec::with_capacity(items.len());
        for (item, is_optional) in items {
            built.extend(self.optional(item, *is_optional)?);
        }
        Val::list(built)
    }

    fn map(&mut self, entries: &'a [(Expr, Expr, bool)]) -> Outcome<'a> {
        let is_constant = entries.iter().all(|entry| matches!(entry, (Expr::Constant(_), Expr::Constant(_), _)));
        self.pay(if is_constant { 0 } else { 30 })?;
        let mut built = BTreeMap::new();
        for (key, value, is_optional) in entries {
            let key = self.run(key)?;
            if let Some(value) = self.optional(value, *is_optional)? {
                built.insert(Key::of(&key)?, (key, value));
            }
        }
        Val::map(built)
    }

    fn map_optional(&mut self, optional: &'a Expr, body: &'a Expr, is_flat: bool) -> Outcome<'a> {
        let Some(value) = self.optional(optional, true)? else { return Ok(Val::Optional(None)) };
        self.locals.push(value);
        let mapped = self.optional(body, is_flat);
        self.locals.pop();
        mapped.map(Val::optional)
    }

    fn repeat(&mut self, looping: &'a Loop) -> Outcome<'a> {
        let range = self.run(&looping.range)?;
        let outer = self.locals.len();
        let outcome = self.fold(looping, &range);
        self.locals.truncate(outer);
        outcome
    }

    fn fold(&mut self, looping: &'a Loop, range: &Val<'a>) -> Outcome<'a> {
        let Loop { fold, has_two_variables, filter, body, .. } = looping;
        let outer = self.locals.len();
        let mut verdict = Verdict::new(*fold == Fold::Exists);
        let (mut items, mut entries) = (Vec::new(), BTreeMap::new());
        for entry in range.entries()? {
            let (key, item) = entry?;
            self.locals.truncate(outer);
            match range {
                _ if *has_two_variables => self.locals.extend([key, item]),
                Val::List(_) => self.locals.push(item),
                _ => self.locals.push(key),
            }
            let condition = if matches!(fold, Fold::Filter | Fold::ExistsOne) { Some(body) } else { filter.as_ref() };
            if let Some(condition) = condition
                && !self.test(condition)?
            {
                self.pay(1)?;
                continue;
            }
            self.pay(fold.overhead().1)?;
            match fold {
                Fold::All | Fold::Exists if verdict.is_decided_by(self.test(body))? => {
                    return Ok(Val::Bool(verdict.decisive));
                }
                Fold::All | Fold::Exists => {}
                Fold::Filter | Fold::ExistsOne => items.push(self.locals[outer].clone()),
                Fold::List => items.push(self.run(body)?),
                Fold::Map => insert_new(&mut entries, self.locals[outer].clone(), self.run(body)?)?,
                Fold::Merge => {
                    let more = self.run(body)?;
                    more.entries()?.try_for_each(|pair| pair.and_then(|(k, v)| insert_new(&mut entries, k, v)))?;
                }
            }
        }
        match fold {
            Fold::All | Fold::Exists => verdict.undecided(),
            Fold::ExistsOne => Ok(Val::Bool(items.len() == 1)),
            Fold::Filter | Fold::List => Val::list(items),
            Fold::Map | Fold::Merge => Val::map(entries),
        }
    }
}

fn insert_new<'a>(
    entries: &mut BTreeMap<Key, (Val<'a>, Val<'a>)>,
    key: Val<'a>,
    value: Val<'a>,
) -> Result<(), Failure> {
    match entries.insert(Key::of(&key)?, (key, value)) {
        Some((key, _)) => Err(Failure::Other(format!("insert failed: key {key} already exists"))),
        None => Ok(()),
    }
}

/// The state of `&&`, `||`, `all` or `exists`, where an operand that decides the result hides another's error.
struct Verdict {
    decisive: bool,
    failure: Option<Failure>,
}

impl Verdict {
    fn new(decisive: bool) -> Verdict {
        Verdict { decisive, failure: None }
    }

    fn is_decided_by(&mut self, operand: Result<bool, Failure>) -> Result<bool, Failure> {
        match operand {
            Ok(flag) => Ok(flag == self.decisive),
            Err(Failure::TooCostly) => Err(Failure::TooCostly),
            Err(failure) => {
                self.failure.get_or_insert(failure);
                Ok(false)
            }
        }
    }

    fn undecided<'a>(self) -> Outcome<'a> {
        self.failure.map_or(Ok(Val::Bool(!self.decisive)), Err)
    }
}
