//! Rules that fail, delay, hold, edit or answer the requests that they match.

use std::{
    collections::VecDeque,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
    time::Duration,
};

use futures::future::BoxFuture;
use parking_lot::Mutex;
use serde::{Deserialize, Deserializer};
use tokio::sync::{Notify, oneshot};

use super::{Action, Fault, Matcher};
use crate::{ApiError, Body, Media, Payload, Reply, Request, Result, Str, Value, Verb, http, value::json};

/// What a reactor matches, how often, and what it does.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Rule {
    /// The requests that it is about.
    #[serde(rename = "match")]
    pub matcher: Matcher,
    /// How many of them to let by first.
    #[serde(default)]
    pub skip: u64,
    /// How many to react to after those. Without a number, all.
    pub times: Option<u64>,
    /// Whether it goes in front of the reactors that are there already.
    #[serde(default)]
    pub first: bool,
    /// Names it in the log, as a file and a line do.
    #[serde(default = "unnamed")]
    pub label: Str,
    /// What it does.
    #[serde(rename = "do")]
    pub reaction: Reaction,
}

fn unnamed() -> Str {
    Str::new_static("a reactor")
}

/// What a reactor does. Unless it answers, the request goes on to the next reactor and then to the server.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Reaction {
    /// Answers with a failure.
    Fail(Fault),
    /// Lets the request take effect, and then answers with a failure in place of its success.
    FailAfterCommit(Fault),
    /// Waits.
    #[serde(rename = "delayMillis", deserialize_with = "millis")]
    Delay(Duration),
    /// Waits until the request is taken with [`Reactor::next_held`] and let go, or the reactor is removed.
    Hold,
    /// Answers with this object.
    Respond(Value),
    /// Answers with this text, as a log or a proxy does.
    RespondText(String),
    /// Closes the connection without an answer. With no socket, the reply breaks off instead. The log shows 499.
    DropConnection,
    /// Asks a function, which runs with no lock held and so may call the cluster.
    #[serde(skip)]
    Custom(Arc<dyn Fn(Action) -> BoxFuture<'static, Decision> + Send + Sync>),
}

fn millis<'de, D: Deserializer<'de>>(source: D) -> Result<Duration, D::Error> {
    u64::deserialize(source).map(Duration::from_millis)
}

/// What becomes of a request that a reactor has seen.
pub enum Decision {
    /// It goes on.
    Pass,
    /// It goes on with this body.
    Edit(Value),
    /// It goes on, and then gets this in place of its success.
    FailAfterCommit(Fault),
    /// It fails.
    Fail(Fault),
    /// It is answered with this object.
    Respond(Value),
    /// It is answered with this text.
    RespondText(String),
    /// It gets no answer, and its connection is closed.
    DropConnection,
}

/// A [`Rule`] at work.
pub struct Reactor {
    rule: Rule,
    matched: AtomicU64,
    /// `None` once the reactor has been removed.
    held: Mutex<Option<VecDeque<Held>>>,
    arrival: Notify,
}

impl Reactor {
    pub(super) fn new(rule: Rule) -> Reactor {
        Reactor { rule, matched: AtomicU64::new(0), held: Mutex::new(Some(VecDeque::new())), arrival: Notify::new() }
    }

    /// What it was made from.
    pub fn rule(&self) -> &Rule {
        &self.rule
    }

    /// How many matching requests have reached it.
    pub fn matched(&self) -> u64 {
        self.matched.load(SeqCst)
    }

    /// How many of them it has reacted to.
    pub fn fired(&self) -> u64 {
        self.matched().saturating_sub(self.rule.skip).min(self.rule.times.unwrap_or(u64::MAX))
    }

    /// Takes the request that it has held the longest, waiting for one if need be.
    pub async fn next_held(&self) -> Held {
        loop {
            let arrival = self.arrival.notified();
            let next = self.held.lock().as_mut().and_then(VecDeque::pop_front);
            match next {
                Some(held) if held.action.is_pending() => return held,
                Some(_cancelled) => {}
                None => arrival.await,
            }
        }
    }

    pub(super) fn retire(&self) {
        self.held.lock().take();
    }

    fn takes(&self, action: &Action) -> bool {
        let is_due = |turn: u64| self.rule.times.is_none_or(|times| turn < times);
        self.rule.matcher.matches(action)
            && self.matched.fetch_add(1, SeqCst).checked_sub(self.rule.skip).is_some_and(is_due)
    }

    async fn react(&self, action: &Action) -> Decision {
        match &self.rule.reaction {
            Reaction::Fail(fault) => Decision::Fail(fault.clone()),
            Reaction::FailAfterCommit(fault) => Decision::FailAfterCommit(fault.clone()),
            Reaction::Delay(time) => {
                tokio::time::sleep(*time).await;
                Decision::Pass
            }
            Reaction::Hold => self.hold(action).await.map_or(Decision::Pass, Decision::Fail),
            Reaction::Respond(object) => Decision::Respond(object.clone()),
            Reaction::RespondText(text) => Decision::RespondText(text.clone()),
            Reaction::DropConnection => Decision::DropConnection,
            Reaction::Custom(decide) => decide(action.clone()).await,
        }
    }

    fn hold(&self, action: &Action) -> oneshot::Receiver<Fault> {
        let (failure, released) = oneshot::channel();
        if let Some(held) = &mut *self.held.lock() {
            held.retain(|held| held.action.is_pending());
            held.push_back(Held { action: action.clone(), failure });
        }
        self.arrival.notify_waiters();
        released
    }
}

/// A request that is waiting. It dereferences to its [`Action`], and dropping it releases it.
#[derive(Debug)]
#[must_use = "dropping a held request releases it"]
pub struct Held {
    action: Action,
    failure: oneshot::Sender<Fault>,
}

impl Held {
    /// Lets it go on.
    pub fn release(self) {}

    /// Answers it with a failure.
    pub fn fail(self, fault: Fault) {
        _ = self.failure.send(fault);
    }
}

impl std::ops::Deref for Held {
    type Target = Action;

    fn deref(&self) -> &Action {
        &self.action
    }
}

/// What the reactors made of a request. Answers come with the label of the reactor that gave them.
#[derive(Default)]
pub(super) struct Verdict {
    pub edited: Option<Box<Request>>,
    pub answer: Option<(Str, Result<Reply>)>,
    pub after_commit: Option<(Str, ApiError)>,
}

/// Shows a request to each reactor in turn, until one answers. Each sees the edits of those before it.
pub(super) async fn consult(reactors: &[Arc<Reactor>], original: &Action) -> Verdict {
    let mut verdict = Verdict::default();
    let mut action = original.clone();
    for reactor in reactors {
        if !reactor.takes(&action) {
            continue;
        }
        let label = reactor.rule.label.clone();
        let result = match reactor.react(&action).await {
            Decision::Pass => continue,
            Decision::Edit(body) => {
                let edited = with_body(action.request(), &body);
                verdict.edited = Some(Box::new(edited.clone()));
                action = Action::new(action.number(), action.at(), edited);
                continue;
            }
            Decision::FailAfterCommit(fault) => {
                verdict.after_commit.get_or_insert((label, fault.to_error(action.request(), action.name())));
                continue;
            }
            Decision::Fail(fault) => Err(fault.to_error(action.request(), action.name())),
            Decision::DropConnection => Ok(Reply { code: 499, payload: Payload::Http(Box::new(http::hang_up())) }),
            _ if action.verb() == Verb::Watch => {
                Err(ApiError::unimplemented("responding to a watch: inject events instead"))
            }
            Decision::Respond(object) => {
                Ok(Reply::value(if action.verb() == Verb::Create { 201 } else { 200 }, object))
            }
            Decision::RespondText(text) => {
                Ok(Reply { code: 200, payload: Payload::Http(Box::new(http::respond(200, "text/plain", text))) })
            }
        };
        return Verdict { answer: Some((label, result)), ..Verdict::default() };
    }
    verdict
}

fn with_body(request: &Request, body: &Value) -> Request {
    let media = if request.verb == Verb::Patch { request.media } else { Media::Json };
    Request { media, body: Body::Bytes(json::to_vec(body).into()), ..request.clone() }
}
