//! What the expressions of policies, match conditions and device selectors may read.

use std::sync::LazyLock;

use super::{Program, Type, Variable, compile};
use crate::{
    catalog,
    schema::{ObjectShape, Property, Schema, Shape},
};

/// The variables that an expression is compiled against. A program asks for them by their index in `variables`.
pub(crate) struct Environment<'s> {
    pub variables: Vec<Variable<'s>>,
}

/// A struct whose fields are declared as variables with dotted names, so that any other field is undefined.
static NAMESPACE: LazyLock<Schema> = LazyLock::new(|| record(Vec::new()));

static REQUEST: LazyLock<Schema> = LazyLock::new(|| {
    let text = |name: &str| Property::new(name, Schema::of(Shape::String));
    let versioned = |name: &str, last: &str| Property::new(name, record(["group", "version", last].map(text).into()));
    let user = catalog::schema("io.k8s.api.authentication.v1.UserInfo").unwrap_or(&crate::schema::ANY);
    let others = [
        versioned("kind", "kind"),
        versioned("requestKind", "kind"),
        versioned("resource", "resource"),
        versioned("requestResource", "resource"),
        Property::new("userInfo", crate::schema::SchemaRef::Static(user)),
        Property::new("dryRun", Schema::of(Shape::Bool)),
        Property::new("options", Schema::of(Shape::Any)),
    ];
    record(
        ["name", "namespace", "operation", "subResource", "requestSubResource"]
            .map(text)
            .into_iter()
            .chain(others)
            .collect(),
    )
});

fn record(mut properties: Vec<Property>) -> Schema {
    properties.sort_by(|a, b| a.name.cmp(&b.name));
    Schema::of(Shape::Object(ObjectShape { properties, ..ObjectShape::default() }))
}

impl<'s> Environment<'s> {
    /// For a webhook's or a policy's expressions.
    pub fn of_admission(has_parameters: bool) -> Environment<'s> {
        let namespace = catalog::schema("io.k8s.api.core.v1.Namespace").map_or(Type::Dyn, Type::Object);
        let environment = Environment { variables: Vec::new() }
            .with("object", Type::Dyn)
            .with("oldObject", Type::Dyn)
            .with("request", Type::Object(&REQUEST))
            .with("namespaceObject", namespace);
        if has_parameters { environment.with("params", Type::Dyn) } else { environment }
    }

    /// For a device selector.
    pub fn of_device() -> Environment<'s> {
        let by_name = |values: Type<'s>| Type::Map(Type::STRING.into(), values.into());
        Environment { variables: Vec::new() }
            .with("device", Type::Object(&NAMESPACE))
            .with("device.driver", Type::STRING)
            .with("device.attributes", by_name(by_name(Type::Dyn)))
            .with("device.capacity", by_name(by_name(Type::Named("kubernetes.Quantity"))))
    }

    /// Every expression but a `messageExpression` has this too.
    pub fn with_authorizer(self) -> Environment<'s> {
        self.with("authorizer", Type::AUTHORIZER).with("authorizer.requestResource", Type::RESOURCE_CHECK)
    }

    /// Adds one of a policy's variables, under its whole name, such as `variables.replicas`.
    pub fn with_composed(self, name: &'s str, ty: Type<'s>) -> Environment<'s> {
        let ty = if matches!(ty, Type::Object(_)) { Type::Dyn } else { ty };
        let is_first = self.variables.iter().all(|variable| variable.name != "variables");
        if is_first { self.with("variables", Type::Object(&NAMESPACE)) } else { self }.with(name, ty)
    }

    fn with(mut self, name: &'s str, ty: Type<'s>) -> Environment<'s> {
        self.variables.push(Variable { name, ty, schema: None });
        self
    }

    /// Compiles an expression of one of the types in `results`, if any. The error is a fault's detail.
    pub fn compile(&self, source: &str, results: &[&str]) -> Result<(Program, Type<'s>), String> {
        let (program, ty) =
            compile(source, &self.variables).map_err(|listing| format!("compilation failed: {listing}"))?;
        match results {
            _ if results.is_empty() || results.iter().any(|name| ty.is(name)) => Ok((program, ty)),
            [only] => Err(format!("must evaluate to {only} but got {ty}")),
            several => Err(format!("must evaluate to one of [{}] but got {ty}", several.join(" "))),
        }
    }
}
