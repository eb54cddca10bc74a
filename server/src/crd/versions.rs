//! Checks of a CRD's `spec.versions`.
//!
//! The real server moves a setting that all versions share up into `spec` before it validates, so its faults are
//! reported once, and under that older path.

use std::collections::HashSet;

use super::schema;
use crate::{
    Value, go,
    schema::ANY,
    validation::{Field, names},
};

const MAX_SELECTABLE: usize = 8;
const MAX_WARNING_BYTES: usize = 256;

/// The keywords that may stand at the root when there is a status subresource.
const ROOT_KEYWORDS: &str = "description type format title maximum exclusiveMaximum minimum exclusiveMinimum maxLength \
                             minLength pattern maxItems minItems uniqueItems multipleOf required items properties \
                             externalDocs example x-kubernetes-preserve-unknown-fields x-kubernetes-validations";

pub(super) fn validate(spec: Field<'_>) {
    let versions = spec.at("versions");
    for version in versions.each() {
        let faults = names::dns_1035_label(version.get("name").str()).join(",");
        version.at("name").invalid_if(!faults.is_empty(), &faults);
        if !faults.is_empty() && !version.get("name").is_empty() && std::ptr::eq(version.value(), &versions.items()[0])
        {
            spec.at("version").holding(version.value().get("name")).invalid(&faults);
        }
        version.at("deprecationWarning").present().inspect(|warning| deprecation(*warning, &version));
        version.at("schema.openAPIV3Schema").missing_if(version.value().at("schema.openAPIV3Schema").is_null(), "");
    }
    let has_status = |version: &Value| version.at("subresources.status").is_set();
    each_setting(spec, "schema", "validation", |setting, versions| {
        setting.at("openAPIV3Schema").present().inspect(|root| root_schema(*root, versions.iter().any(has_status)));
    });
    each_setting(spec, "subresources", "subresources", |setting, _| scale(setting.at("scale")));
    each_setting(spec, "additionalPrinterColumns", "additionalPrinterColumns", |columns, _| {
        columns.each().for_each(column)
    });
    each_setting(spec, "selectableFields", "selectableFields", |fields, versions| {
        selectable_fields(fields, versions[0].at("schema.openAPIV3Schema"));
    });

    let all = versions.items();
    if all.iter().map(|version| version.get("name").str()).collect::<HashSet<_>>().len() < all.len() {
        versions.invalid_as(shown(all), "must contain unique version names");
    }
    if all.iter().filter(|version| version.get("storage").is_true()).count() != 1 {
        versions.invalid_as(shown(all), "must have exactly one version marked as storage version");
    }
}

fn is_shared(versions: &[Value], setting: &str) -> bool {
    versions.windows(2).all(|pair| pair[0].get(setting) == pair[1].get(setting))
}

/// Checks a setting once if the versions share it, and else once for each. `check` gets the versions that have it.
fn each_setting(spec: Field<'_>, name: &'static str, shared_name: &'static str, check: impl Fn(Field<'_>, &[Value])) {
    match spec.value().get("versions").items() {
        all @ [first, ..] if is_shared(all, name) => check(spec.at(shared_name).holding(first.get(name)), all),
        _ => spec.at("versions").each().for_each(|version| check(version.at(name), std::slice::from_ref(&version))),
    }
}

/// The versions as the server's internal type has them.
fn shown(versions: &[Value]) -> String {
    let fields = "name served storage deprecated deprecationWarning schema subresources additionalPrinterColumns selectableFields";
    let one = |version: &Value| {
        let members = fields.split(' ').enumerate().map(|(index, field)| {
            let value = match version.get(field) {
                Value::Null if field == "deprecated" => "false".into(),
                _ if index > 4 && is_shared(versions, field) => "null".into(),
                value => go::marshal(value, &ANY),
            };
            format!("\"{}{}\":{value}", field[..1].to_uppercase(), &field[1..])
        });
        format!("{{{}}}", members.collect::<Vec<_>>().join(","))
    };
    if versions.is_empty() {
        "null".into()
    } else {
        format!("[{}]", versions.iter().map(one).collect::<Vec<_>>().join(","))
    }
}

fn deprecation(warning: Field<'_>, version: &Value) {
    if !version.get("deprecated").is_true() {
        return warning.invalid("can only be set for deprecated versions");
    }
    warning.invalid_if(warning.str().len() > MAX_WARNING_BYTES, "must be <= 256 characters long");
    warning.invalid_if(warning.str().is_empty(), "must not be an empty string");
    if let Some(index) = warning.str().find(|character| !go::is_printable(character)) {
        warning.invalid(format_args!(
            "must only contain printable UTF-8 characters; non-printable character found at index {index}"
        ));
    }
}

fn root_schema(root: Field<'_>, has_status: bool) {
    const WHEN: &str = "at the root of the schema if the status subresource is enabled";
    let is_allowed = |keyword: &str| ROOT_KEYWORDS.split(' ').any(|allowed| allowed == keyword);
    if has_status && root.get("type").is_set() && root.get("type") != "object" {
        root.at("type").invalid(format_args!("only \"object\" is allowed as the type {WHEN}"));
    } else if has_status && !root.map().keys().all(|keyword| is_allowed(keyword)) {
        let capitalized = |word: &str| word[..1].to_uppercase() + &word[1..];
        let in_go = |keyword: &str| keyword.replace("kubernetes-", "").split('-').map(capitalized).collect::<String>();
        let allowed = ROOT_KEYWORDS.split(' ').map(in_go).collect::<Vec<_>>().join(" ");
        root.invalid(format_args!("only [{allowed}] fields are allowed {WHEN}"));
    }
    let (compiled, faults) = schema::compiled(&root, &root.path());
    faults.into_iter().for_each(|fault| root.report(fault));
    for format in &compiled.unknown_formats {
        let mut before = root.root().old().at("spec.versions").items().iter();
        if !before.any(|old| schema::compiled(old.at("schema.openAPIV3Schema"), "").0.unknown_formats.contains(format))
        {
            root.warn_plainly(format_args!("unrecognized format {}", go::quote(format)));
        }
    }
}

/// Whether a path starts with a dot, as it must.
fn simple_path(path: Field<'_>) -> bool {
    path.invalid_if(!path.str().starts_with('.'), "must be a simple json path starting with .");
    path.str().starts_with('.')
}

fn scale(scale: Field<'_>) {
    if scale.is_null() {
        return;
    }
    let paths = [
        (scale.at("specReplicasPath").required(), &[".spec."][..], ".spec"),
        (scale.at("statusReplicasPath").required(), &[".status."], ".status"),
        (scale.at("labelSelectorPath").non_empty(), &[".spec.", ".status."], "either .spec or .status"),
    ];
    for (path, prefixes, place) in paths {
        if let Some(path) = path.filter(|path| simple_path(*path)) {
            let is_placed = prefixes.iter().any(|prefix| path.str().starts_with(prefix));
            path.invalid_if(!is_placed, format_args!("should be a json path under {place}"));
        }
    }
}

fn column(column: Field<'_>) {
    const TYPES: &str = "boolean,date,integer,number,string";
    const FORMATS: &str = "byte,date,date-time,double,float,int32,int64,password";
    let one_of = |field: Field<'_>, choices: &str| {
        field.invalid_if(
            !choices.split(',').any(|choice| choice == field.str()),
            format_args!("must be one of {choices}"),
        );
    };
    column.at("name").required();
    column.at("type").needed(format_args!("must be one of {TYPES}")).inspect(|name| one_of(*name, TYPES));
    column.at("format").non_empty().inspect(|name| one_of(*name, FORMATS));
    column.at("JSONPath").holding(column.value().get("jsonPath")).required().map(simple_path);
}

fn selectable_fields(fields: Field<'_>, root: &Value) {
    let mut seen = HashSet::new();
    for path in fields.each().filter_map(|field| field.at("jsonPath").required()) {
        match schema::resolve_field_path(path.str(), root, false) {
            Err(why) => path.invalid(format_args!("is an invalid path: {why}")),
            Ok((spelled, found)) => {
                path.invalid_if(spelled.split('.').next() == Some("metadata"), "must not point to fields in metadata");
                path.invalid_if(
                    !matches!(found.get("type").str(), "string" | "boolean" | "integer"),
                    "must point to a field of type string, boolean or integer. Enum string fields and strings with formats are allowed.",
                );
                if !seen.insert(spelled) {
                    path.duplicate();
                }
            }
        }
    }
    if seen.len() > MAX_SELECTABLE {
        fields.too_many(seen.len(), MAX_SELECTABLE);
    }
}
