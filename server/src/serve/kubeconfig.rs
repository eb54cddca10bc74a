//! The kubeconfig that leads a client to a served cluster.

use std::fmt;

use base64::{Engine, prelude::BASE64_STANDARD};

use super::Token;

/// Where a cluster is and how to be its administrator. It prints as the YAML of a kubeconfig file.
#[derive(Clone, Debug)]
pub struct Kubeconfig {
    /// Such as `https://127.0.0.1:6443`.
    pub server: String,
    /// The certificate to trust, in PEM. Plain HTTP has none.
    pub authority: Option<String>,
    /// The administrator's bearer token, if one is needed.
    pub token: Option<Token>,
}

impl Kubeconfig {
    /// The name of its cluster, its user and its context, and of the extension that marks the cluster as ours.
    pub const NAME: &str = "kubefake";
}

impl fmt::Display for Kubeconfig {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A JSON string is a YAML scalar whatever it holds.
        let scalar = |text: &str| serde_json::Value::from(text);
        let (name, server) = (Kubeconfig::NAME, scalar(&self.server));
        let authority = self
            .authority
            .as_ref()
            .map_or(String::new(), |pem| format!("\n    certificate-authority-data: {}", BASE64_STANDARD.encode(pem)));
        let user = self.token.as_ref().map_or(" {}".into(), |token| format!("\n    token: {}", scalar(token.as_str())));
        write!(
            formatter,
            "\
apiVersion: v1
kind: Config
current-context: {name}
contexts:
- name: {name}
  context:
    cluster: {name}
    user: {name}
clusters:
- name: {name}
  cluster:
    server: {server}{authority}
    extensions:
    - name: {name}
      extension:
        generated: true
users:
- name: {name}
  user:{user}
"
        )
    }
}
