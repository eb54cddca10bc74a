//! The type checker. One pass over the syntax gives each node its type, its worst case and its runnable form.

use ::cel::{
    IdedExpr as Syntax,
    common::ast::{self, CallExpr, EntryExpr, LiteralValue, SelectExpr},
};

use super::{
    Variable,
    cost::{Estimate, Part, Place, Size},
    eval::{Access, Expr},
    library,
    types::{self, DURATION, TIMESTAMP, Type},
    val::Val,
};
use crate::Str;

pub(super) const MAX_FAULTS: usize = 100;

/// The names that are values of the type `type`.
const TYPE_NAMES: [&str; 15] = [
    "bool",
    "bytes",
    "double",
    "int",
    "list",
    "map",
    "null_type",
    "optional_type",
    "string",
    "type",
    "uint",
    "net.IP",
    "net.CIDR",
    DURATION,
    TIMESTAMP,
];

pub(super) struct Checked<'s> {
    pub expr: Expr,
    pub ty: Type<'s>,
    pub estimate: Estimate<'s>,
}

impl<'s> Checked<'s> {
    pub fn new(expr: Expr, ty: Type<'s>, estimate: Estimate<'s>) -> Checked<'s> {
        Checked { expr, estimate: estimate.settled(&ty), ty }
    }
}

pub(super) struct Checker<'c, 's> {
    variables: &'c [Variable<'s>],
    /// The variables of the macros around the node in hand, outermost first.
    pub locals: Vec<(String, Type<'s>, Estimate<'s>)>,
    /// The place of the first variable.
    pub root: Place<'s>,
    /// The arguments of `format` are the one list whose items may differ in type.
    in_format: bool,
    /// The types of the items of the list that was checked last.
    last_list: Vec<Type<'s>>,
    pub reads: Vec<usize>,
    /// Each with the id of the node at fault.
    pub faults: Vec<(u64, String)>,
}

impl<'c, 's> Checker<'c, 's> {
    pub fn new(variables: &'c [Variable<'s>]) -> Checker<'c, 's> {
        let root = variables.first().and_then(|first| first.schema).map_or(Place::Lost, Place::At);
        Checker {
            variables,
            locals: Vec::new(),
            root,
            in_format: false,
            last_list: Vec::new(),
            reads: Vec::new(),
            faults: Vec::new(),
        }
    }

    /// Notes a fault. What it returns fits anywhere, so that one fault causes no others.
    pub fn fault(&mut self, id: u64, message: String) -> Checked<'s> {
        if self.faults.len() < MAX_FAULTS {
            self.faults.push((id, message));
        }
        Checked::new(Expr::Constant(Val::Null), Type::Open, Estimate::default())
    }

    fn undeclared(&mut self, id: u64, name: &str) -> Checked<'s> {
        self.fault(id, format!("undeclared reference to '{name}' (in container '')"))
    }

    pub fn check(&mut self, syntax: &Syntax) -> Checked<'s> {
        if let Some(found) = dotted_name(syntax).and_then(|name| self.lookup(&name)) {
            return found;
        }
        match &syntax.expr {
            ast::Expr::Literal(literal) => constant(literal),
            ast::Expr::Ident(name) => self.undeclared(syntax.id, name),
            ast::Expr::Select(select) => self.select(syntax.id, &select.operand, &select.field, Access::Get),
            ast::Expr::Call(call) => self.call(syntax.id, call),
            ast::Expr::List(list) => self.list(list),
            ast::Expr::Map(map) => self.map(map),
            ast::Expr::Struct(object) => self.undeclared(syntax.id, &object.type_name),
            ast::Expr::Comprehension(_) | ast::Expr::Unspecified => self.fault(syntax.id, "unexpected syntax".into()),
        }
    }

    fn lookup(&mut self, name: &str) -> Option<Checked<'s>> {
        if let Some(slot) = self.locals.iter().rposition(|(local, ..)| local == name) {
            let (_, ty, estimate) = self.locals[slot].clone();
            return Some(Checked::new(Expr::Local(slot), ty, estimate));
        }
        let name = name.trim_start_matches('.');
        if let Some(index) = self.variables.iter().position(|variable| variable.name == name) {
            let Variable { ty, schema, .. } = self.variables[index].clone();
            self.reads.push(index);
            let place = schema.map_or(Place::Lost, Place::At);
            return Some(Checked::new(Expr::Variable(index), ty, Estimate { place, ..Estimate::costing(1) }));
        }
        let type_name = TYPE_NAMES.into_iter().find(|known| *known == name)?;
        let estimate = Estimate { place: self.root, ..Estimate::costing(1) };
        Some(Checked::new(Expr::Constant(Val::Type(type_name)), Type::Named("type"), estimate))
    }

    fn select(&mut self, id: u64, operand: &Syntax, key: &str, access: Access) -> Checked<'s> {
        let operand = self.check(operand);
        let property = types::unescape(key);
        let (container, is_optional) = match &operand.ty {
            Type::Optional(inner) => (&**inner, true),
            other => (other, false),
        };
        let found = match container {
            Type::Dyn | Type::Open => container.clone(),
            Type::Map(_, values) => (**values).clone(),
            Type::Object(schema) => match types::field(schema, &property).and_then(Type::of) {
                Some(found) => found,
                None => return self.fault(id, format!("undefined field '{key}'")),
            },
            other => return self.fault(id, format!("type '{other}' does not support field selection")),
        };
        let mut estimate = Estimate::costing(operand.estimate.cost);
        let is_priced = matches!(operand.ty, Type::Map(..) | Type::Object(_)) && access == Access::Get;
        estimate.cost = estimate.cost.saturating_add((is_priced || access == Access::Try).into());
        if access == Access::Get {
            estimate.place = operand.estimate.place.part(Part::Field(&property), self.root);
        }
        let ty = match access {
            Access::Has => Type::BOOL,
            Access::Get if !is_optional => found,
            Access::Get | Access::Try => Type::Optional(found.into()),
        };
        let expr = Expr::Select { operand: operand.expr.into(), key: key.into(), property: property.into(), access };
        Checked::new(expr, ty, estimate)
    }

    fn call(&mut self, id: u64, call: &CallExpr) -> Checked<'s> {
        let name = call.func_name.trim_start_matches('.');
        match (name, &call.target, call.args.as_slice()) {
            ("has", None, [argument]) => return self.has(id, argument),
            ("_?._", None, [operand, Syntax { expr: ast::Expr::Literal(LiteralValue::String(key)), id }]) => {
                return self.select(*id, operand, key.inner(), Access::Try);
            }
            (_, Some(target), arguments) => {
                if let Some(expanded) = self.expand(id, name, target, arguments) {
                    return expanded;
                }
            }
            _ => {}
        }
        // `sets.contains(a, b)` parses as a method of `sets`.
        let qualified = call.target.as_deref().and_then(dotted_name).map(|prefix| format!("{prefix}.{name}"));
        let (name, target) = match &qualified {
            Some(qualified) if library::named(qualified).next().is_some() => (qualified.as_str(), None),
            _ => (name, call.target.as_deref()),
        };
        let was_in_format = self.in_format;
        self.in_format |= name == "format";
        let mut arguments: Vec<_> = target.into_iter().chain(&call.args).map(|syntax| self.check(syntax)).collect();
        self.in_format = was_in_format;
        if let ("format", [Checked { expr: Expr::Constant(Val::String(template)), .. }, _]) =
            (name, arguments.as_slice())
            && matches!(&call.args[0].expr, ast::Expr::List(list) if list.optional_indices.is_empty())
            && let Err(failure) = library::check_format(template, &self.last_list)
        {
            self.fault(id, failure.to_string());
        }
        let offset = usize::from(target.is_some());
        for (index, argument) in arguments.iter_mut().enumerate().skip(offset) {
            if let Expr::Constant(literal) = &mut argument.expr
                && let Err(message) = library::prepare_literal(name, index, literal)
            {
                self.fault(call.args[index - offset].id, message);
            }
        }
        self.resolve(id, name, target.is_some(), arguments)
    }

    fn has(&mut self, id: u64, argument: &Syntax) -> Checked<'s> {
        let ast::Expr::Select(SelectExpr { operand, field, .. }) = &argument.expr else {
            return self.fault(argument.id, "invalid argument to has() macro".into());
        };
        if dotted_name(argument).is_some_and(|name| self.lookup(&name).is_some()) {
            return Checked::new(Expr::Constant(Val::Bool(true)), Type::BOOL, Estimate::costing(1));
        }
        self.select(id, operand, field, Access::Has)
    }

    /// Chooses the functions that could take the arguments.
    fn resolve(&mut self, id: u64, name: &str, is_method: bool, arguments: Vec<Checked<'s>>) -> Checked<'s> {
        let types: Vec<_> = arguments.iter().map(|argument| &argument.ty).collect();
        let sized: Vec<_> = arguments.iter().map(|argument| (&argument.ty, argument.estimate)).collect();
        let (mut functions, mut ty, mut estimate) = (Vec::new(), None::<Type<'s>>, Estimate::default());
        for function in library::named(name) {
            let signatures = function.signatures.split(" | ");
            let mut results = signatures.filter_map(|signature| types::apply(signature, is_method, &types)).peekable();
            if results.peek().is_none() {
                continue;
            }
            for result in results {
                ty = Some(ty.map_or(Some(result.clone()), |known| known.join(&result)).unwrap_or(Type::Dyn));
            }
            let call = Estimate::call(function.price, &sized, self.root);
            estimate = if functions.is_empty() || call.cost > estimate.cost { call } else { estimate };
            functions.push(function);
        }
        let Some(ty) = ty else {
            return match library::named(name).next() {
                Some(_) => self.fault(id, no_overload(name, is_method, &types)),
                None => self.undeclared(id, name),
            };
        };
        let cost_of =
            |checked: &[Checked<'s>]| checked.iter().fold(0, |sum, one| one.estimate.cost.saturating_add(sum));
        estimate.cost = estimate.cost.saturating_add(cost_of(&arguments));
        match (name, arguments.as_slice()) {
            ("_?_:_", [condition, then, otherwise]) => {
                estimate = then.estimate.either(&otherwise.estimate);
                estimate.cost = estimate.cost.saturating_add(condition.estimate.cost);
            }
            ("split", [_, _, Checked { expr: Expr::Constant(Val::Int(limit)), .. }]) => {
                estimate.size = Some(Size::exactly(limit.cast_unsigned()));
            }
            ("_==_", [left, _])
                if matches!(left.ty, Type::Named(name) if name.contains('.')) && !left.ty.is_scalar() =>
            {
                estimate.cost = cost_of(&arguments).saturating_add(1);
            }
            _ => {}
        }
        if let [Checked { expr: Expr::Constant(constant), .. }] = arguments.as_slice() {
            match library::convert_constant(&functions, constant) {
                Some(Ok(converted)) => return Checked::new(Expr::Constant(converted), ty, estimate),
                Some(Err(failure)) if self.faults.is_empty() => return self.fault(id, failure.to_string()),
                _ => {}
            }
        }
        Checked::new(Expr::call(functions, arguments.into_iter().map(|argument| argument.expr).collect()), ty, estimate)
    }

    fn list(&mut self, list: &ast::ListExpr) -> Checked<'s> {
        let mut column = Column::default();
        let items = list.elements.iter().enumerate().map(|(index, item)| {
            let is_optional = list.optional_indices.binary_search(&index).is_ok();
            (self.element(&mut column, item, is_optional), is_optional)
        });
        let items: Vec<_> = items.collect();
        self.last_list = std::mem::take(&mut column.each);
        let estimate = Estimate {
            size: Some(Size::exactly(items.len() as u64)),
            entries: Some((Size::exactly(1), column.size())),
            ..Estimate::costing(column.cost.saturating_add(10))
        };
        Checked::new(Expr::list(items), Type::List(column.ty.unwrap_or(Type::Open).into()), estimate)
    }

    fn map(&mut self, map: &ast::MapExpr) -> Checked<'s> {
        let (mut keys, mut values) = (Column::default(), Column::default());
        let mut entries = Vec::new();
        for entry in &map.entries {
            if let EntryExpr::MapEntry(ast::MapEntryExpr { key, value, optional }) = &entry.expr {
                let key = self.element(&mut keys, key, false);
                entries.push((key, self.element(&mut values, value, *optional), *optional));
            }
        }
        let estimate = Estimate {
            size: Some(Size::exactly(entries.len() as u64)),
            entries: Some((keys.size(), values.size())),
            ..Estimate::costing(keys.cost.saturating_add(values.cost).saturating_add(30))
        };
        let ty = Type::Map(keys.ty.unwrap_or(Type::Open).into(), values.ty.unwrap_or(Type::Open).into());
        Checked::new(Expr::Map(entries), ty, estimate)
    }

    /// One item, key or value of a literal. It must have the type of those before it.
    fn element(&mut self, column: &mut Column<'s>, syntax: &Syntax, is_optional: bool) -> Expr {
        let Checked { expr, mut ty, estimate } = self.check(syntax);
        if is_optional {
            ty = self.unwrap_optional(syntax.id, &ty);
        }
        column.cost = column.cost.saturating_add(estimate.cost);
        column.size = Some(column.size.map_or(estimate.size(), |size| size.union(estimate.size())));
        column.each.push(ty.clone());
        let known = column.ty.get_or_insert(Type::Open);
        let is_mixed = matches!(known, Type::Dyn) && !ty.is_dynamic() || matches!(ty, Type::Dyn) && !known.is_dynamic();
        match known.join(&ty).filter(|_| !is_mixed) {
            Some(joined) => *known = joined,
            None if self.in_format => *known = Type::Dyn,
            None => drop(self.fault(syntax.id, format!("expected type '{known}' but found '{ty}'"))),
        }
        expr
    }

    pub fn unwrap_optional(&mut self, id: u64, ty: &Type<'s>) -> Type<'s> {
        match ty {
            Type::Optional(inner) => (**inner).clone(),
            Type::Dyn | Type::Open => ty.clone(),
            _ => self.fault(id, format!("expected type 'optional_type({ty})' but found '{ty}'")).ty,
        }
    }
}

/// What the items, the keys or the values of a literal have in common.
#[derive(Default)]
struct Column<'s> {
    ty: Option<Type<'s>>,
    each: Vec<Type<'s>>,
    size: Option<Size>,
    cost: u64,
}

impl Column<'_> {
    fn size(&self) -> Size {
        self.size.unwrap_or(Size::exactly(0))
    }
}

fn constant<'s>(literal: &LiteralValue) -> Checked<'s> {
    let (value, size) = match literal {
        LiteralValue::Null => (Val::Null, 1),
        LiteralValue::Boolean(flag) => (Val::Bool(**flag), 1),
        LiteralValue::Int(number) => (Val::Int(**number), 1),
        LiteralValue::UInt(number) => (Val::Uint(**number), 1),
        LiteralValue::Double(number) => (Val::Double(**number), 1),
        LiteralValue::String(text) => (Val::String(Str::new(text.inner())), text.inner().chars().count()),
        LiteralValue::Bytes(bytes) => (Val::Bytes(bytes.inner().into()), bytes.inner().len()),
    };
    let estimate = Estimate { size: Some(Size::exactly(size as u64)), ..Estimate::default() };
    let ty = Type::Named(value.type_name());
    Checked::new(Expr::Constant(value), ty, estimate)
}

/// `a.b.c`, if the syntax is no more than that.
fn dotted_name(syntax: &Syntax) -> Option<String> {
    match &syntax.expr {
        ast::Expr::Ident(name) => Some(name.clone()),
        ast::Expr::Select(select) => Some(dotted_name(&select.operand)? + "." + &select.field),
        _ => None,
    }
}

pub(super) fn no_overload(name: &str, is_method: bool, types: &[&Type<'_>]) -> String {
    let mut types = types.iter().map(ToString::to_string);
    let receiver = if is_method { types.next().unwrap_or_default() + "." } else { String::new() };
    format!("found no matching overload for '{name}' applied to '{receiver}({})'", types.collect::<Vec<_>>().join(", "))
}
