//! Secret, and what each of its types must hold.

use base64::{Engine, engine::general_purpose::STANDARD};

use super::{Cell, Column, Rules, config_map};
use crate::{
    Value, go,
    selector::Selectable,
    validation::{Field, pem},
    value::json,
};

pub(super) static RULES: Rules = Rules {
    defaults,
    validate,
    selectable: &[Selectable::text("type")],
    columns: &[
        Column::NAME,
        Column::string("Type", Cell::Text("type", "")),
        Column::string("Data", Cell::Length("data")),
        Column::AGE,
    ],
    ..Rules::PLAIN
};

fn defaults(secret: &mut Value) {
    let plain = secret.or_set("type", "Opaque").remove("stringData");
    if !plain.is_empty() {
        let encoded = plain.map().iter().map(|(key, text)| (key.clone(), STANDARD.encode(text.str()).into()));
        let data: crate::Map = secret.get("data").map().iter().cloned().chain(encoded).collect();
        secret.set("data", data);
    }
}

fn validate(secret: Field<'_>) {
    let data = config_map::keys(secret.at("data"));
    let needed = |key| data.key(key).missing_if(data.get(key).is_null(), "");
    if config_map::decoded_size(&data) > config_map::MAX_BYTES {
        data.too_long(config_map::MAX_BYTES);
    }
    config_map::sealed(secret, &["data"]);
    match secret.at("type").immutable().str() {
        "kubernetes.io/service-account-token" => {
            secret.at("metadata.annotations").key("kubernetes.io/service-account.name").required();
        }
        "kubernetes.io/dockercfg" => json_object(needed(".dockercfg")),
        "kubernetes.io/dockerconfigjson" => json_object(needed(".dockerconfigjson")),
        "kubernetes.io/basic-auth" if data.get("username").is_null() && data.get("password").is_null() => {
            needed("username");
            needed("password");
        }
        "kubernetes.io/ssh-auth" => _ = data.key("ssh-privatekey").required(),
        "kubernetes.io/tls" => warn_of_key_pair(needed("tls.crt"), needed("tls.key")),
        _ => {}
    }
}

fn json_object(entry: Field<'_>) {
    let Some(bytes) = entry.as_str().and_then(|text| STANDARD.decode(text).ok()) else { return };
    let fault = match json::parse(&bytes) {
        Ok(Value::Map(_) | Value::Null) => return,
        Ok(other) => {
            format!("json: cannot unmarshal {} into Go value of type map[string]interface {{}}", go::json_type(&other))
        }
        Err(error) => go::json_fault(&bytes, &error),
    };
    entry.invalid_as("\"<secret contents redacted>\"", fault);
}

fn warn_of_key_pair(certificate: Field<'_>, key: Field<'_>) {
    let labels = |content: &Value| pem::blocks(content).into_iter().map(|block| block.label).collect::<Vec<_>>();
    let (certificates, keys) = (labels(&certificate), labels(&key));
    let has = |labels: &[String], end: &str| labels.iter().any(|label| label.ends_with(end));
    let fault = match (has(&certificates, "CERTIFICATE"), has(&keys, "PRIVATE KEY")) {
        (false, _) if certificates.is_empty() => "failed to find any PEM data in certificate input",
        (false, _) => {
            "failed to find certificate PEM data in certificate input, but did find a private key; \
             PEM inputs may have been switched"
        }
        (_, false) if keys.is_empty() => "failed to find any PEM data in key input",
        (_, false) => "found a certificate rather than a key in the PEM for the private key",
        _ => return,
    };
    key.warn_plainly(format_args!("tls: {fault}"));
}
