//! CEL as Kubernetes offers it: typed by schemas, with its libraries, a cost estimate and a run-time budget.
//!
//! The `cel` crate parses. Checking and evaluation are ours, because the crate's evaluator counts only iterations,
//! where the API server prices every step, and because its values know nothing of list types or formats.

mod admission;
mod check;
mod cost;
mod eval;
mod library;
mod macros;
mod types;
mod val;

pub(crate) use admission::Environment;
pub(crate) use cost::{MAX_REQUEST_BYTES, min_json_size};
pub(crate) use types::{RESERVED, Type};
pub(crate) use val::{Failure, Outcome, Val};

/// The most that one evaluation may cost.
pub(crate) const CALL_LIMIT: u64 = 1_000_000;

/// The most that all the evaluations for one object may cost.
pub(crate) const OBJECT_BUDGET: u64 = 10_000_000;

const MAX_SOURCE_CHARS: usize = 100_000;

/// A fault in a longer line does not show it.
const MAX_EXCERPT_BYTES: usize = 16_384;
/// The deepest nesting of an expression. It bounds the recursion of the checker and of the evaluator.
const MAX_NESTING: u16 = 128;

/// Unoptimised, the parser takes about 200 KiB of stack for each level, so it gets a thread of its own.
const PARSER_STACK_BYTES: usize = 64 << 20;

/// A name that an expression may read. The name may hold dots, as `variables.replicas` does.
#[derive(Clone)]
pub(crate) struct Variable<'s> {
    pub name: &'s str,
    /// [`Type::Dyn`], or [`Type::of`] a schema, or the type of another program's result.
    pub ty: Type<'s>,
    /// The schema that bounds its size, for the cost estimate.
    pub schema: Option<&'s crate::schema::Schema>,
}

/// A checked expression.
pub(crate) struct Program {
    root: eval::Expr,
    /// The indexes of the variables that it reads.
    reads: Vec<usize>,
    /// The most that one evaluation can cost, as the real server estimates it.
    pub max_cost: u64,
}

/// Parses and checks an expression, and tells the type of its result. The error is the real server's listing.
pub(crate) fn compile<'s>(source: &str, variables: &[Variable<'s>]) -> Result<(Program, Type<'s>), String> {
    let size = source.chars().count();
    if size > MAX_SOURCE_CHARS {
        let fault = format!("expression code point size exceeds limit: size: {size}, limit {MAX_SOURCE_CHARS}");
        return Err(format!("ERROR: <input>:-1:0: {fault}"));
    }
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().name("kubefake-cel".into()).stack_size(PARSER_STACK_BYTES);
        let parsing = thread.spawn_scoped(scope, || parse_and_check(source, variables));
        let parsing = parsing.map_err(|error| format!("kubefake could not start its CEL parser: {error}"))?;
        parsing.join().unwrap_or_else(|_| Err("kubefake's CEL parser failed on this expression".into()))
    })
}

fn parse_and_check<'s>(source: &str, variables: &[Variable<'s>]) -> Result<(Program, Type<'s>), String> {
    // An empty environment expands no macro, so all of them reach the checker as plain calls.
    let parser = ::cel::Env::default().with_optional_support(true).parser().max_recursion_depth(MAX_NESTING);
    let (syntax, places) = parser.parse_with_source_info(source).map_err(|failure| {
        listing(source, failure.errors.into_iter().map(|error| (error.pos.0, error.pos.1, error.msg)).collect())
    })?;
    let mut checker = check::Checker::new(variables);
    let checked = checker.check(&syntax);
    if checker.faults.is_empty() {
        return Ok((Program { root: checked.expr, reads: checker.reads, max_cost: checked.estimate.cost }, checked.ty));
    }
    let faults = checker.faults.into_iter().map(|(id, message)| {
        let before = places.offset_for(id).and_then(|(start, _)| source.get(..start as usize)).unwrap_or_default();
        let line = before.rsplit('\n').next().unwrap_or_default();
        (before.split('\n').count() as isize, line.chars().count() as isize + 1, message)
    });
    Err(listing(source, faults.collect()))
}

/// Each fault, by line and column, over the line that it points into.
fn listing(source: &str, mut faults: Vec<(isize, isize, String)>) -> String {
    faults.sort_by_key(|(line, column, _)| (*line, *column));
    let entries = faults.iter().take(check::MAX_FAULTS).map(|(line, column, message)| {
        let text = usize::try_from(line - 1).ok().and_then(|index| source.split('\n').nth(index));
        let dots = ".".repeat(usize::try_from(column - 1).unwrap_or(0));
        let excerpt = text
            .filter(|text| text.len() <= MAX_EXCERPT_BYTES)
            .map(|text| format!("\n | {}\n | {dots}^", text.replace('\t', " ")));
        format!("ERROR: <input>:{line}:{column}: {message}{}", excerpt.unwrap_or_default())
    });
    entries.collect::<Vec<_>>().join("\n")
}

impl Program {
    /// Whether it reads the variable that was declared at this index.
    pub fn reads(&self, variable: usize) -> bool {
        self.reads.contains(&variable)
    }

    /// The result, and what it cost. `variable` is asked at each read for the variable declared at an index:
    /// [`Val::of`] wraps an object without converting it.
    pub fn evaluate<'a>(&'a self, variable: &dyn Fn(usize) -> Outcome<'a>) -> (Outcome<'a>, u64) {
        let mut evaluation = eval::Evaluation { variable, locals: Vec::new(), cost: 0 };
        (evaluation.run(&self.root), evaluation.cost)
    }
}
