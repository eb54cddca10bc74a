//! Bearer tokens, and the layer that turns a request's credential into its caller.

use std::{fmt, future::ready, io, str::FromStr, sync::Arc};

use axum::{Router, extract::Request};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use futures::future::Either;
use http::{HeaderMap, header::AUTHORIZATION};
use subtle::ConstantTimeEq;
use tower::{ServiceExt, service_fn};

use super::Handler;
use crate::{Caller, Result, http::logged};

/// A secret that a client sends as `Authorization: Bearer`.
#[derive(Clone)]
pub struct Token(String);

/// A text that cannot travel as a bearer token.
#[derive(Debug, thiserror::Error)]
#[error("a token must be one or more printable ASCII characters, without spaces")]
pub struct InvalidToken;

impl Token {
    /// 192 bits from the operating system.
    pub fn random() -> io::Result<Token> {
        let mut bytes = [0; 24];
        getrandom::fill(&mut bytes).map_err(io::Error::other)?;
        Ok(Token(BASE64_URL_SAFE_NO_PAD.encode(bytes)))
    }

    /// The secret itself.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Compares in a time that does not depend on where the two differ.
    pub fn matches(&self, presented: &str) -> bool {
        self.0.as_bytes().ct_eq(presented.as_bytes()).into()
    }
}

impl FromStr for Token {
    type Err = InvalidToken;

    fn from_str(text: &str) -> Result<Token, InvalidToken> {
        let valid = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic());
        valid.then(|| Token(text.into())).ok_or(InvalidToken)
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Token(..)")
    }
}

/// The bearer token of a request. As on the real server, any other `Authorization` counts as none.
pub fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let mut words = headers.get(AUTHORIZATION)?.to_str().ok()?.trim().split(' ');
    let (scheme, token) = (words.next()?, words.next()?);
    (scheme.eq_ignore_ascii_case("bearer") && !token.is_empty()).then_some(token)
}

/// Puts `identify` in front of `router`: a request is served as the caller that it gives, or fails with its error.
pub fn authenticated(router: Router, identify: impl Fn(&Request) -> Result<Caller> + Send + Sync + 'static) -> Handler {
    let identify = Arc::new(identify);
    Handler::new(service_fn(move |mut request: Request| match identify(&request) {
        Ok(caller) => {
            request.extensions_mut().insert(caller);
            Either::Left(router.clone().oneshot(request))
        }
        Err(error) => Either::Right(ready(Ok(logged(request.method(), request.uri(), Err(error))))),
    }))
}
