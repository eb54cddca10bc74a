//! The bearer tokens that a cluster accepts.
//!
//! A service account's token has the shape and the claims of the real server's, for clients that read them, but
//! where the signature would be it has a secret from the operating system. The cluster remembers what it issued, so a
//! test compiles no cryptography, and a token is good for one cluster alone: not even for a fork.

use std::collections::HashMap;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use jiff::Timestamp;
use parking_lot::Mutex;

use crate::{ApiError, Cluster, Result, Str, User, Value, clock, value, value::json};

/// How long a token outlives the deletionTimestamp of what it is bound to.
const LEEWAY_SECONDS: i64 = 60;
const INVALID: &str = "invalid bearer token";

#[derive(Default)]
pub(crate) struct Tokens(Mutex<HashMap<String, Holder>>);

#[derive(Clone)]
enum Holder {
    User(User),
    Account(Box<Claims>),
}

/// What a service account's token says.
#[derive(Clone)]
pub(crate) struct Claims {
    pub id: Str,
    pub namespace: Str,
    pub audiences: Vec<Str>,
    pub expiry: Timestamp,
    /// `serviceaccount`, and whichever of `pod`, `secret` and `node` it is bound to, each with `name` and `uid`.
    pub objects: Value,
}

impl Claims {
    fn user(&self) -> User {
        let account = self.objects.get("serviceaccount");
        let mut user = User {
            uid: account.get("uid").to_str(),
            ..User::service_account(&self.namespace, account.get("name").str())
        };
        user.extra.insert("authentication.kubernetes.io/credential-id", value!([format!("JTI={}", self.id)]));
        for object in ["pod", "node"] {
            for (field, value) in self.objects.get(object).map() {
                user.extra.insert(&format!("authentication.kubernetes.io/{object}-{field}"), value!([value]));
            }
        }
        user
    }

    /// Whether the objects are still the ones that the token was made for. A Pod's node is only informative.
    fn is_bound(&self, cluster: &Cluster) -> bool {
        let is_checked = |(kind, _): &&(Str, Value)| kind != "node" || self.objects.get("pod").is_null();
        self.objects.map().iter().filter(is_checked).all(|(kind, bound)| {
            let namespace = if kind == "node" { "" } else { &self.namespace };
            let object = cluster.value(&format!("{kind}s"), namespace, bound.get("name").str());
            let deleted = clock::of(object.at("metadata.deletionTimestamp"));
            bound.get("uid") == object.uid()
                && deleted.is_none_or(|deleted| clock::add_seconds(deleted, LEEWAY_SECONDS) >= cluster.now())
        })
    }
}

impl Cluster {
    /// Accepts a token of the caller's choosing as a user's, in requests and in TokenReviews.
    pub fn accept_token(&self, token: &str, user: User) {
        self.tokens().0.lock().insert(token.into(), Holder::User(user));
    }

    /// The user whose token this is, if it is still good.
    pub fn authenticate(&self, token: &str) -> Option<User> {
        self.review_token(token, &[]).ok().map(|(user, _)| user)
    }

    /// Returns the user and those of the audiences that the token is for. No audiences means the server's own.
    pub(crate) fn review_token(&self, token: &str, audiences: &[Str]) -> Result<(User, Vec<Str>), String> {
        let own = std::slice::from_ref(&self.options().token_issuer);
        let wanted = if audiences.is_empty() { own } else { audiences };
        let holder = self.tokens().0.lock().get(token).cloned();
        let (user, offered) = match &holder.ok_or(INVALID)? {
            Holder::User(user) => (user.clone(), own.to_vec()),
            Holder::Account(claims) if claims.expiry < self.now() => {
                return Err(format!("[{INVALID}, service account token has expired]"));
            }
            Holder::Account(claims) if !claims.is_bound(self) => {
                return Err(format!("[{INVALID}, service account token has been invalidated]"));
            }
            Holder::Account(claims) => (claims.user(), claims.audiences.clone()),
        };
        match wanted.iter().filter(|audience| offered.contains(audience)).cloned().collect::<Vec<_>>() {
            shared if shared.is_empty() => {
                Err(format!("[{INVALID}, token audiences {offered:?} is invalid for the target audiences {wanted:?}]"))
            }
            shared => Ok((user, shared)),
        }
    }

    pub(crate) fn issue_token(&self, claims: Claims) -> Result<String> {
        let now = self.now();
        let mut private = claims.objects.clone();
        private.set("namespace", &claims.namespace);
        let payload = value!({
            "aud": claims.audiences.clone(),
            "exp": claims.expiry.as_second(),
            "iat": now.as_second(),
            "iss": &self.options().token_issuer,
            "jti": &claims.id,
            "kubernetes.io": private,
            "nbf": now.as_second(),
            "sub": claims.user().name,
        });
        let mut secret = [0; 32];
        getrandom::fill(&mut secret).map_err(ApiError::internal)?;
        let parts = [&br#"{"alg":"HS256"}"#[..], &json::to_vec(&payload), &secret]
            .map(|part| BASE64_URL_SAFE_NO_PAD.encode(part));
        let token = parts.join(".");
        let mut tokens = self.tokens().0.lock();
        if tokens.len() == tokens.capacity() {
            tokens.retain(|_, holder| !matches!(holder, Holder::Account(claims) if claims.expiry < now));
        }
        tokens.insert(token.clone(), Holder::Account(Box::new(claims)));
        Ok(token)
    }
}
