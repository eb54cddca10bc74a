//! Reactors, with types.

use std::{any::type_name, fmt, panic::Location, sync::Arc, time::Duration};

use futures::{FutureExt, future::ready};
use kubefake_server::control::{self, Decision, Reaction, Rule};
use serde::{Serialize, de::DeserializeOwned};

use super::{Fake, builder::here, object::to_value, watchdog::Watchdog};
use crate::{Action, Fault, Held, call::Call};

impl Fake {
    /// Starts a reactor for the requests of clients that `call` matches.
    ///
    /// A request meets the reactors in the order in which they were added, until one answers it. Otherwise the server
    /// does. No lock is held meanwhile, so a reactor may use a client or the tracker.
    ///
    /// # Panics
    /// If `call` is about the answer, which a reactor cannot know.
    #[track_caller]
    pub fn on(&self, call: Call) -> On {
        assert!(!call.0.is_about_outcome(), "a reactor runs before the answer, so it cannot match `{call}`");
        let rule = Rule {
            matcher: call.0,
            skip: 0,
            times: None,
            first: false,
            label: here().into(),
            reaction: Reaction::Hold,
        };
        On { fake: self.clone(), rule }
    }
}

/// A reactor in the making: say when it fires, if not always, and then what it does.
#[must_use = "a reactor is added by saying what it does, such as `.fail(..)`"]
pub struct On {
    fake: Fake,
    rule: Rule,
}

impl On {
    /// Fires once.
    pub fn once(self) -> On {
        self.times(1)
    }

    /// Fires that many times.
    pub fn times(mut self, count: u64) -> On {
        self.rule.times = Some(count);
        self
    }

    /// Lets that many matching requests by first.
    pub fn skip(mut self, count: u64) -> On {
        self.rule.skip = count;
        self
    }

    /// Fires for the nth matching request alone, counted from 1.
    #[track_caller]
    pub fn nth(self, n: u64) -> On {
        self.skip(n.checked_sub(1).expect("requests are counted from 1")).once()
    }

    /// Goes in front of the reactors that are there already.
    pub fn first(mut self) -> On {
        self.rule.first = true;
        self
    }

    /// Fails the request, which then changes nothing.
    pub fn fail(self, fault: Fault) -> Reactor {
        self.add(Reaction::Fail(fault))
    }

    /// Lets the write be stored and then fails it, as when a reply is lost.
    pub fn fail_after_commit(self, fault: Fault) -> Reactor {
        self.add(Reaction::FailAfterCommit(fault))
    }

    /// Keeps the request waiting, by tokio's clock, before it goes on.
    pub fn delay(self, time: Duration) -> Reactor {
        self.add(Reaction::Delay(time))
    }

    /// Keeps the request waiting until the test lets it go, so that the test can act in between.
    #[must_use = "a held request waits until it is taken from the gate"]
    pub fn hold(self) -> Gate {
        Gate(self.add(Reaction::Hold))
    }

    /// Answers in the server's place, with an object, a list or a fault. Nothing is stored.
    pub fn respond<T: Serialize>(
        self,
        answer: impl Fn(&Action) -> Result<T, Fault> + Send + Sync + 'static,
    ) -> Reactor {
        self.decide(move |action| ready(reply(answer(&action))))
    }

    /// The same, with an answer that may await.
    pub fn respond_async<T: Serialize, F>(self, answer: impl Fn(Action) -> F + Send + Sync + 'static) -> Reactor
    where
        F: Future<Output = Result<T, Fault>> + Send + 'static,
    {
        self.decide(move |action| answer(action).map(|result| reply(result)))
    }

    /// Answers with plain text, as the `log` and `proxy` subresources do.
    pub fn respond_text(self, text: &str) -> Reactor {
        self.add(Reaction::RespondText(text.into()))
    }

    /// Gives no answer: the client gets a transport error, and the request takes no effect.
    pub fn drop_connection(self) -> Reactor {
        self.add(Reaction::DropConnection)
    }

    /// Edits the body, which then goes on to later reactors and the server. For a patch, `T` is `serde_json::Value`.
    pub fn edit<T: Serialize + DeserializeOwned>(self, edit: impl Fn(&mut T) + Send + Sync + 'static) -> Reactor {
        self.decide(move |action| {
            ready(match action.try_body() {
                Ok(mut body) => {
                    edit(&mut body);
                    Decision::Edit(to_value(&body))
                }
                Err(error) => {
                    Decision::Fail(Fault::internal(&format!("a reactor wants a {}: {error}", type_name::<T>())))
                }
            })
        })
    }

    /// Looks at the request, and fails it or lets it go on. This is the way to match on a body or an option.
    pub fn check(self, check: impl Fn(&Action) -> Result<(), Fault> + Send + Sync + 'static) -> Reactor {
        self.check_async(move |action| ready(check(&action)))
    }

    /// The same, with a check that may await.
    pub fn check_async<F>(self, check: impl Fn(Action) -> F + Send + Sync + 'static) -> Reactor
    where
        F: Future<Output = Result<(), Fault>> + Send + 'static,
    {
        self.decide(move |action| check(action).map(|result| result.map_or_else(Decision::Fail, |()| Decision::Pass)))
    }

    /// The general form of the others: a function decides what becomes of each request.
    pub fn decide<F>(self, decide: impl Fn(Action) -> F + Send + Sync + 'static) -> Reactor
    where
        F: Future<Output = Decision> + Send + 'static,
    {
        self.add(Reaction::Custom(Arc::new(move |action| decide(action).boxed())))
    }

    fn add(self, reaction: Reaction) -> Reactor {
        let reactor = self.fake.cluster.control().add_reactor(Rule { reaction, ..self.rule });
        Reactor { fake: self.fake, reactor }
    }
}

fn reply<T: Serialize>(result: Result<T, Fault>) -> Decision {
    result.map_or_else(Decision::Fail, |object| Decision::Respond(to_value(&object)))
}

/// A reactor that has been added. It stays until it is [removed](Reactor::remove), whether or not this is dropped.
#[derive(Clone)]
pub struct Reactor {
    fake: Fake,
    reactor: Arc<control::Reactor>,
}

impl Reactor {
    /// How many times it has fired.
    pub fn fired(&self) -> u64 {
        self.reactor.fired()
    }

    /// Fails, showing the nearest actions, unless it has fired exactly that many times.
    #[track_caller]
    pub fn assert_fired(&self, expected: u64) {
        let (fired, matched) = (self.fired(), self.reactor.matched());
        if fired != expected {
            let nearest = self.fake.actions().nearest(&self.reactor.rule().matcher);
            panic!(
                "{self:?} should have fired {expected}, but fired {fired} for {matched} matching requests\n{nearest}"
            );
        }
    }

    /// Takes it away.
    pub fn remove(&self) {
        self.fake.cluster.control().remove_reactor(&self.reactor);
    }
}

impl fmt::Debug for Reactor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Rule { matcher, label, .. } = self.reactor.rule();
        write!(formatter, "the reactor for `{matcher}` at {label}")
    }
}

/// A [`Reactor`] that holds requests. Removing it releases those that have not been taken.
#[derive(Clone, Debug)]
pub struct Gate(Reactor);

impl Gate {
    /// Waits for the next request to be held, and takes it. It panics if none comes in time.
    #[track_caller]
    pub fn arrived(&self) -> impl Future<Output = Held> + Send + '_ {
        let (caller, Reactor { fake, reactor }) = (Location::caller(), &self.0);
        async move {
            let mut watchdog = Watchdog::new(fake, "arrived()", caller);
            match watchdog.within_timeout(reactor.next_held()).await {
                Ok(held) => held,
                Err(limit) => {
                    let nearest = fake.actions().nearest(&reactor.rule().matcher);
                    watchdog.fail(&format!("no request reached {:?} within {limit:?}\n{nearest}", self.0))
                }
            }
        }
    }
}

impl std::ops::Deref for Gate {
    type Target = Reactor;

    fn deref(&self) -> &Reactor {
        &self.0
    }
}
