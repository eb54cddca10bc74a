//! The methods that bind variables, such as `all` and `optMap`: their types and their worst cases.

use ::cel::{IdedExpr as Syntax, common::ast};

use super::{
    check::{Checked, Checker, no_overload},
    cost::{Estimate, Part, Size},
    eval::{Expr, Fold, Loop},
    types::Type,
};

impl<'s> Checker<'_, 's> {
    /// Checks a method call, if it is a macro.
    pub(super) fn expand(&mut self, id: u64, name: &str, target: &Syntax, rest: &[Syntax]) -> Option<Checked<'s>> {
        let (fold, names) = match (name, rest.len()) {
            ("optMap" | "optFlatMap", 2) => return Some(self.map_optional(name == "optFlatMap", target, rest)),
            ("all", count @ (2 | 3)) => (Fold::All, count - 1),
            ("exists", count @ (2 | 3)) => (Fold::Exists, count - 1),
            ("exists_one", count @ (2 | 3)) | ("existsOne", count @ 3) => (Fold::ExistsOne, count - 1),
            ("filter", 2) => (Fold::Filter, 1),
            ("map", 2 | 3) => (Fold::List, 1),
            ("transformList", 3 | 4) => (Fold::List, 2),
            ("transformMap", 3 | 4) => (Fold::Map, 2),
            ("transformMapEntry", 3 | 4) => (Fold::Merge, 2),
            _ => return None,
        };
        let (names, steps) = rest.split_at(names);
        let (body, filter) = steps.split_last()?;
        let outer = self.locals.len();
        let checked = self.comprehension(id, fold, target, names, filter.first(), body);
        self.locals.truncate(outer);
        Some(checked)
    }

    fn declare(&mut self, name: &Syntax, ty: Type<'s>, estimate: Estimate<'s>) {
        match &name.expr {
            ast::Expr::Ident(name) => self.locals.push((name.clone(), ty, estimate)),
            _ => drop(self.fault(name.id, "argument must be a simple name".into())),
        }
    }

    fn comprehension(
        &mut self,
        id: u64,
        fold: Fold,
        target: &Syntax,
        names: &[Syntax],
        filter: Option<&Syntax>,
        body: &Syntax,
    ) -> Checked<'s> {
        let range = self.check(target);
        let (key, item) = match &range.ty {
            Type::List(items) => (Type::INT, (**items).clone()),
            Type::Map(keys, values) => ((**keys).clone(), (**values).clone()),
            Type::Dyn | Type::Open => (range.ty.clone(), range.ty.clone()),
            other => {
                let must = "cannot be range of a comprehension (must be list, map, or dynamic)";
                (self.fault(target.id, format!("expression of type '{other}' {must}")).ty, Type::Open)
            }
        };
        let is_over_items = names.len() == 1 && matches!(range.ty, Type::List(_));
        let (first, part) = if is_over_items { (&item, Part::Item) } else { (&key, Part::Key) };
        let each = range.estimate.each(part, self.root).settled(first);
        self.declare(&names[0], first.clone(), each);
        if let Some(second) = names.get(1) {
            self.declare(second, item.clone(), range.estimate.each(Part::Item, self.root));
        }
        let filter = filter.map(|filter| (filter.id, self.check(filter)));
        let step = self.check(body);
        let is_predicate = matches!(fold, Fold::All | Fold::Exists | Fold::ExistsOne | Fold::Filter);
        for (id, condition) in
            filter.iter().map(|(id, filter)| (*id, filter)).chain(is_predicate.then_some((body.id, &step)))
        {
            if condition.ty.join(&Type::BOOL).is_none() {
                self.fault(id, format!("expected type 'bool' but found '{}'", condition.ty));
            }
        }
        let ty = match (fold, &step.ty) {
            (Fold::All | Fold::Exists | Fold::ExistsOne, _) => Type::BOOL,
            (Fold::Filter, _) => Type::List(first.clone().into()),
            (Fold::List, result) => Type::List(result.clone().into()),
            (Fold::Map, result) => Type::Map(key.into(), result.clone().into()),
            (Fold::Merge, Type::Map(..)) => step.ty.clone(),
            (Fold::Merge, Type::Dyn | Type::Open) => Type::Map(Type::Dyn.into(), Type::Dyn.into()),
            (Fold::Merge, other) => self.fault(id, no_overload("cel.@mapInsert", false, &[other])).ty,
        };
        let (once, each_turn) = fold.overhead();
        let turn = step.estimate.cost.saturating_add(each_turn);
        let turn = turn.saturating_add(filter.as_ref().map_or(0, |(_, filter)| filter.estimate.cost));
        let turns = range.estimate.size().max.saturating_mul(turn);
        let mut estimate = Estimate::costing(turns.saturating_add(range.estimate.cost).saturating_add(once));
        estimate.size = (!ty.is("bool")).then_some(range.estimate.size());
        if matches!(fold, Fold::Filter | Fold::List) {
            let built = if fold == Fold::Filter { each.size() } else { step.estimate.size() };
            estimate.entries = Some((Size::exactly(1), built.union(Size::exactly(0))));
        }
        let filter = filter.map(|(_, filter)| filter.expr);
        let looping = Loop { fold, range: range.expr, has_two_variables: names.len() == 2, filter, body: step.expr };
        Checked::new(Expr::Loop(looping.into()), ty, estimate)
    }

    fn map_optional(&mut self, is_flat: bool, target: &Syntax, rest: &[Syntax]) -> Checked<'s> {
        let optional = self.check(target);
        let inner = self.unwrap_optional(target.id, &optional.ty);
        let outer = self.locals.len();
        self.declare(&rest[0], inner, Estimate::costing(1));
        let body = self.check(&rest[1]);
        self.locals.truncate(outer);
        let result = if is_flat { self.unwrap_optional(rest[1].id, &body.ty) } else { body.ty };
        let overhead = if is_flat { 12 } else { 13 };
        let cost = optional.estimate.cost.saturating_mul(2).saturating_add(body.estimate.cost).saturating_add(overhead);
        let expr = Expr::MapOptional { optional: optional.expr.into(), body: body.expr.into(), is_flat };
        Checked::new(expr, Type::Optional(result.into()), Estimate::costing(cost))
    }
}
