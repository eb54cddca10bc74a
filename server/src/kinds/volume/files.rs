//! Volumes whose files come from the API: Secrets, ConfigMaps, the downward API, and projections of those.

use std::collections::BTreeSet;

use super::relative_path;
use crate::{
    Value,
    go::quote,
    kinds::pod::{downward_field, downward_resource},
    validation::Field,
};

const FILE_FIELDS: &[&str] =
    &["metadata.annotations", "metadata.labels", "metadata.name", "metadata.namespace", "metadata.uid"];
/// How many clashing paths one file is warned of, which keeps the answer to a hostile spec small.
const MAX_OVERLAPS: usize = 16;

pub(super) fn defaults(source: &mut Value) {
    let versioned = |holder: &mut Value| {
        for file in holder.items_mut("items") {
            file.existing("fieldRef").map(|reference| reference.or_set("apiVersion", "v1"));
        }
    };
    versioned(source.or_set("defaultMode", 0o644));
    for part in source.items_mut("sources") {
        if let Some(downward) = part.existing("downwardAPI") {
            versioned(downward);
        }
        part.existing("serviceAccountToken").map(|token| token.or_set("expirationSeconds", 3600));
    }
}

fn mode(mode: Field<'_>) {
    mode.invalid_if(!(0..=0o777).contains(&mode.int()), "must be a number between 0 and 0777 (octal), both inclusive");
}

/// Names that start with two dots are the kubelet's own.
fn file_path(path: &str) -> Vec<String> {
    let mut faults = relative_path(path);
    if path.starts_with("..") && !path.starts_with("../") {
        faults.push("must not start with '..'".into());
    }
    faults
}

fn file(file: Field<'_>) -> Field<'_> {
    file.at("path").required_as(file_path);
    file.with("mode", mode)
}

/// The files of a Secret or a ConfigMap.
pub(super) fn keyed(source: Field<'_>) {
    source.with("defaultMode", mode).with_each("items", |item| file(item.requires(&["key"])));
}

pub(super) fn downward(source: Field<'_>) {
    source.with("defaultMode", mode);
    for item in source.value().get("items").items() {
        // The real server leaves `items` and the index out of these paths.
        let item = file(source.holding(item));
        match (item.given("fieldRef"), item.given("resourceFieldRef")) {
            (Some(reference), other) => {
                downward_field(reference, FILE_FIELDS);
                if other.is_some() {
                    item.invalid_as(
                        "\"resource\"",
                        "fieldRef and resourceFieldRef can not be specified simultaneously",
                    );
                }
            }
            (None, Some(reference)) if reference.get("containerName").is_null() => {
                reference.at("containerName").missing("")
            }
            (None, Some(reference)) => downward_resource(reference),
            (None, None) => item.missing("one of fieldRef and resourceFieldRef is required"),
        }
    }
}

pub(super) fn projected<'a>(volume: Field<'a>) {
    let mut paths = BTreeSet::new();
    let mut claim_paths = |source: Field<'a>| {
        for path in source.value().get("items").items().iter().map(|item| item.get("path").str()) {
            if !path.is_empty() && !paths.insert(path) {
                volume.invalid_as(quote(source.get("name").as_str().unwrap_or(path)), "conflicting duplicate paths");
            }
        }
    };
    volume.with("defaultMode", mode).with_each("sources", |part| {
        for source in part.those_given(&["secret", "configMap"]) {
            keyed(source.requires(&["name"]));
            claim_paths(source);
        }
        part.with("downwardAPI", downward).with("downwardAPI", &mut claim_paths);
        part.with("serviceAccountToken", |token| {
            let seconds = token.at("expirationSeconds");
            seconds.invalid_if(seconds.int() < 600, "may not specify a duration less than 10 minutes");
            seconds.invalid_if(seconds.int() > 1 << 32, "may not specify a duration larger than 2^32 seconds");
            volume.holding(token.value()).at("path").required_as(file_path);
        });
        part.forbidden_if(part.map().len() > 1, "may not specify more than 1 volume type per source");
    });
}

/// Warns where one file's path is another's, or a folder of another's.
pub(super) fn warn_of_overlaps(volume: Field<'_>) {
    let warn = |text: &str| volume.warn_plainly(format_args!("volume {} {text}", quote(volume.get("name").str())));
    for (sort, source) in volume.map() {
        let mut files: Vec<(&str, Option<(&str, &Value)>)> = paths(source).map(|path| (path, None)).collect();
        for part in source.get("sources").items() {
            if part.is_empty() {
                warn("(Projected) has no sources provided");
            }
            for (sort, source) in part.map() {
                files.extend(paths(source).map(|path| (path, Some((sort.as_str(), source)))));
            }
        }
        if files.len() < 2 || sort == "hostPath" {
            continue;
        }
        let shown = |index: usize| match files[index] {
            (path, Some((sort, source))) => format!("{} ({})", quote(path), describe(sort, source)),
            (path, None) => quote(path),
        };
        for (later, earlier) in overlaps(files.iter().map(|(path, _)| *path)) {
            warn(&format!("({}): overlapping paths: {} with {}", describe(sort, source), shown(later), shown(earlier)));
        }
    }
}

fn paths(source: &Value) -> impl Iterator<Item = &str> {
    source.get("items").items().iter().chain([source]).filter_map(|file| file.get("path").as_str())
}

fn describe(sort: &str, source: &Value) -> String {
    let title = sort[..1].to_uppercase() + &sort[1..];
    source
        .get("name")
        .as_str()
        .or(source.get("secretName").as_str())
        .map_or(title.clone(), |name| format!("{title} {}", quote(name)))
}

/// The indexes of paths that overlap, the later one first.
fn overlaps<'a>(paths: impl Iterator<Item = &'a str>) -> Vec<(usize, usize)> {
    let mut sorted: Vec<(String, usize)> =
        paths.map(|path| format!("{}/", path.trim_end_matches('/'))).zip(0..).collect();
    sorted.sort();
    let mut pairs = Vec::new();
    for (place, (folder, one)) in sorted.iter().enumerate() {
        let within = sorted[place + 1..].iter().take(MAX_OVERLAPS).take_while(|(path, _)| path.starts_with(folder));
        pairs.extend(within.map(|(_, other)| (*one.max(other), *one.min(other))));
    }
    pairs.sort_unstable();
    pairs
}
