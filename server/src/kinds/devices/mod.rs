//! Dynamic resource allocation: DeviceClass, and the checks that claims and slices share with it.

mod claim;
mod slice;

pub(super) use claim::{CLAIM, TEMPLATE};
pub(super) use slice::SLICE;

use super::{Column, Deletion, Generation, Rules, csi::driver_name, gates};
use crate::{
    cel::{Environment, Type},
    go::quote,
    validation::{Field, names},
};

/// The limit of most lists in this group.
const MAX_ITEMS: usize = 32;
const MAX_TEXT_BYTES: usize = 10 * 1024;
const ANY: Rules = Rules { deletion: Deletion::RETURNS_OBJECT, columns: &[Column::NAME, Column::AGE], ..Rules::PLAIN };

pub(super) static CLASS: Rules = Rules {
    generation: Generation::Tracks(&["spec"]),
    prepare: |class, _, call| {
        gates::drop_disabled(class, call, &["spec.extendedResourceName"]);
        Ok(())
    },
    validate: |class| class.at("spec").twice_on_update(validate_class),
    ..ANY
};

fn validate_class(spec: Field<'_>) {
    selectors(spec.at("selectors"));
    spec.at("config").max_items(MAX_ITEMS).each().for_each(configuration);
}

fn selectors(selectors: Field<'_>) {
    for selector in selectors.max_items(MAX_ITEMS).each().filter_map(|selector| selector.at("cel").stated()) {
        expression(selector.at("expression").max_bytes(MAX_TEXT_BYTES));
    }
}

fn expression(source: Field<'_>) {
    // Selectors alone have the `cel.bind` macro, which the checker lacks.
    if source.str().len() > MAX_TEXT_BYTES || source.str().contains("cel.bind(") {
        return;
    }
    match Environment::of_device().compile(source.str(), &[]) {
        Ok((_, ty)) if matches!(ty, Type::Dyn) || ty.is("bool") => {}
        Ok((_, ty)) => source.invalid(format_args!("must evaluate to bool or the unknown type, not {ty}")),
        Err(fault) => source.invalid(fault),
    }
}

fn configuration(configuration: Field<'_>) {
    if let Some(opaque) = configuration.at("opaque").stated() {
        driver_name(opaque.at("driver"));
        json_object(opaque.at("parameters"));
    }
}

fn json_object(raw: Field<'_>) {
    if raw.is_null() {
        raw.missing("");
    } else if raw.to_string().len() > MAX_TEXT_BYTES {
        raw.too_long(MAX_TEXT_BYTES);
    } else {
        raw.invalid_as_if(raw.as_map().is_none(), "\"<value omitted>\"", "must be a valid JSON object");
    }
}

fn pool_name(name: Field<'_>) {
    if let Some(name) = name.max_bytes(253).required() {
        name.str().split('/').for_each(|part| _ = name.holding(&part.into()).must_be(names::dns_subdomain));
    }
}

/// The name of an attribute or a capacity: an identifier, after an optional domain and a slash.
fn attribute_name(field: Field<'_>, name: &str) {
    if name.is_empty() {
        return field.missing("name required");
    }
    let (domain, identifier) =
        name.split_once('/').map_or((None, name), |(domain, identifier)| (Some(domain), identifier));
    match domain {
        _ if identifier.contains('/') => return,
        Some("") => field.missing("the domain must not be empty"),
        Some(domain) => _ = driver_name(field.holding(&domain.into())),
        None => {}
    }
    field.holding(&identifier.into()).max_bytes(32).needed("the name must not be empty");
    if !identifier.is_empty() && !names::is_c_identifier(identifier) {
        let rule = "a valid C identifier must start with alphabetic character or '_', followed by a string of \
                    alphanumeric characters or '_'";
        let detail = names::pattern_message(rule, "[A-Za-z_][A-Za-z0-9_]*", &["my_name", "MY_NAME", "MyName"]);
        field.invalid_as(quote(identifier), detail);
    }
}
