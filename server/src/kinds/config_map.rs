//! ConfigMap, and what Secret shares with it.

use super::{Cell, Column, Rules};
use crate::{
    Value,
    go::quote,
    validation::{Field, names},
};

pub(super) const MAX_BYTES: usize = 1024 * 1024;

pub(super) static RULES: Rules = Rules {
    validate,
    columns: &[
        Column::NAME,
        Column::string(
            "Data",
            Cell::Computed(|map, _| (map.get("data").map().len() + map.get("binaryData").map().len()).into()),
        ),
        Column::AGE,
    ],
    ..Rules::PLAIN
};

fn validate(map: Field<'_>) {
    let (data, binary) = (keys(map.at("data")), keys(map.at("binaryData")));
    for key in binary.map().keys().filter(|key| data.map().contains_key(key)) {
        data.key(key).invalid_as(quote(key), "duplicate of key present in binaryData");
    }
    if data.map().values().map(|text| text.str().len()).sum::<usize>() + decoded_size(&binary) > MAX_BYTES {
        map.key("").too_long(MAX_BYTES);
    }
    sealed(map, &["data", "binaryData"]);
}

/// Checks the keys of a map, which must do as names of files.
pub(super) fn keys(data: Field<'_>) -> Field<'_> {
    for key in data.map().keys() {
        names::config_key(key).iter().for_each(|fault| data.key(key).invalid_as(quote(key), fault));
    }
    data
}

/// The bytes that a map of canonical base64 stands for.
pub(super) fn decoded_size(data: &Value) -> usize {
    data.map().values().map(|text| text.str().trim_end_matches('=').len() * 3 / 4).sum()
}

/// Once `immutable` is set, neither it nor the content can change.
pub(super) fn sealed(object: Field<'_>, content: &[&'static str]) {
    if object.old().get("immutable").is_true() {
        for path in ["immutable"].iter().chain(content) {
            object.at(path).unchanged("field is immutable when `immutable` is set");
        }
    }
}
