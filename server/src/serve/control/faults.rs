//! Reactors, watch faults and the action log. They are those of [`crate::control`], with numbers for handles.

use std::{collections::BTreeMap, sync::Arc};

use futures::FutureExt;
use serde::Deserialize;

use super::{Order, check_room, list_of};
use crate::{
    ApiError, Qualified, Query, Result, Value,
    control::{Action, Disruption, Fault, Held, Injection, Logging, Matcher, Outage, Reactor, Rule},
    serve::clusters::Hosted,
    validation::formats::length_of_time,
    value,
};

const REACTORS: Qualified<'static> = Qualified { group: "", name: "reactors" };
const WATCH_FAULTS: Qualified<'static> = Qualified { group: "", name: "watch-faults" };

/// The reactors and watch faults that the control API has added to one cluster, by id.
#[derive(Default)]
pub(super) struct Faults {
    latest_id: u64,
    reactors: BTreeMap<u64, Added>,
    outages: BTreeMap<u64, (Value, Outage)>,
}

struct Added {
    reactor: Arc<Reactor>,
    /// The held requests that `wait` has reported. The reactor keeps the others.
    reported: Vec<Held>,
}

impl Faults {
    fn next_id(&mut self) -> u64 {
        self.latest_id += 1;
        self.latest_id
    }

    fn reactor(&mut self, id: &str) -> Result<(u64, &mut Added)> {
        let found = id.parse().ok().and_then(|id| Some((id, self.reactors.get_mut(&id)?)));
        found.ok_or_else(|| ApiError::not_found(REACTORS, id))
    }
}

fn describe(id: u64, reactor: &Reactor) -> Value {
    let Rule { label, matcher, .. } = reactor.rule();
    value!({"id": id, "label": label, "about": matcher.to_string(), "matched": reactor.matched(), "fired": reactor.fired()})
}

/// Takes away every reactor and watch fault, and empties the log.
pub(super) fn clear(hosted: &Hosted) {
    let (control, faults) = (hosted.cluster.control(), &mut hosted.controls.lock().faults);
    std::mem::take(&mut faults.reactors).values().for_each(|added| control.remove_reactor(&added.reactor));
    faults.outages.clear();
    control.log().clear();
}

pub(super) fn add_reactor(order: &Order<'_>) -> Result<Value> {
    let rule: Rule = order.read()?;
    check_is_about_requests(&rule.matcher)?;
    let faults = &mut order.hosted.controls.lock().faults;
    check_room(faults.reactors.len(), "reactors")?;
    let (id, reactor) = (faults.next_id(), order.hosted.cluster.control().add_reactor(rule));
    let description = describe(id, &reactor);
    faults.reactors.insert(id, Added { reactor, reported: Vec::new() });
    Ok(description)
}

pub(super) fn reactors(hosted: &Hosted) -> Value {
    list_of(hosted.controls.lock().faults.reactors.iter().map(|(id, added)| describe(*id, &added.reactor)))
}

pub(super) fn reactor(hosted: &Hosted, id: &str) -> Result<Value> {
    hosted.controls.lock().faults.reactor(id).map(|(id, added)| describe(id, &added.reactor))
}

pub(super) fn remove_reactor(hosted: &Hosted, id: &str) -> Result<Value> {
    let faults = &mut hosted.controls.lock().faults;
    let (id, added) = faults.reactor(id)?;
    hosted.cluster.control().remove_reactor(&added.reactor);
    let description = describe(id, &added.reactor);
    faults.reactors.remove(&id);
    Ok(description)
}

/// Answers with the next request that the reactor holds, which stays held.
pub(super) async fn wait(order: &Order<'_>, id: &str) -> Result<Value> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Wish {
        timeout: Option<String>,
    }
    let patience = length_of_time(order.read::<Wish>()?.timeout.as_deref().unwrap_or("30s"))?;
    let reactor = order.hosted.controls.lock().faults.reactor(id)?.1.reactor.clone();
    let held = tokio::time::timeout(patience, reactor.next_held()).await;
    let held = held.map_err(|_| ApiError::new(408, "Timeout", format_args!("reactor {id} held no request in time")))?;
    let action = held.to_value();
    order.hosted.controls.lock().faults.reactor(id)?.1.reported.push(held);
    Ok(action)
}

/// Lets go of every request that the reactor holds now, or fails them.
pub(super) fn release(order: &Order<'_>, id: &str) -> Result<Value> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Wish {
        fail: Option<Fault>,
    }
    let Wish { fail } = order.read()?;
    let faults = &mut order.hosted.controls.lock().faults;
    let (_, Added { reactor, reported }) = faults.reactor(id)?;
    reported.extend(std::iter::from_fn(|| reactor.next_held().now_or_never()));
    let released = reported.len();
    for held in reported.drain(..) {
        match &fail {
            Some(fault) => held.fail(fault.clone()),
            None => held.release(),
        }
    }
    Ok(value!({"released": released}))
}

pub(super) fn disrupt_watches(order: &Order<'_>) -> Result<Value> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Wish {
        r#match: Matcher,
        r#do: Disruption,
    }
    let Wish { r#match: matcher, r#do: disruption } = order.read()?;
    check_is_about_requests(&matcher)?;
    let faults = &mut order.hosted.controls.lock().faults;
    check_room(faults.outages.len(), "watch faults")?;
    let id = faults.next_id();
    let description = value!({"id": id, "about": matcher.to_string(), "do": format!("{disruption:?}").to_lowercase()});
    faults.outages.insert(id, (description.clone(), order.hosted.cluster.disrupt_watches(matcher, disruption)));
    Ok(description)
}

pub(super) fn watch_faults(hosted: &Hosted) -> Value {
    list_of(hosted.controls.lock().faults.outages.values().map(|(description, _)| description.clone()))
}

pub(super) fn end_watch_fault(hosted: &Hosted, id: &str) -> Result<Value> {
    let ended = id.parse().ok().and_then(|id| hosted.controls.lock().faults.outages.remove(&id));
    ended.map(|(description, _)| description).ok_or_else(|| ApiError::not_found(WATCH_FAULTS, id))
}

pub(super) fn inject_event(order: &Order<'_>) -> Result<Value> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Wish {
        r#match: Matcher,
        event: Injection,
    }
    let Wish { r#match: matcher, event } = order.read()?;
    check_is_about_requests(&matcher)?;
    Ok(value!({"watches": order.hosted.cluster.inject_event(&matcher, &event)}))
}

pub(super) fn expire_history(hosted: &Hosted) -> Value {
    hosted.cluster.expire_history();
    value!({})
}

pub(super) fn actions(order: &Order<'_>) -> Result<Value> {
    let after = Query::parse(order.head.uri.query().unwrap_or_default()).int("after")?;
    let log = order.hosted.cluster.control().log();
    let actions = log.after(after.unwrap_or(0).try_into().map_err(|_| ApiError::bad_request("after is negative"))?);
    let mut list = list_of(actions.iter().map(Action::to_value));
    list.set("forgotten", log.forgotten());
    Ok(list)
}

pub(super) fn set_logging(order: &Order<'_>) -> Result<Value> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Wish {
        logging: Logging,
    }
    let cluster = &order.hosted.cluster;
    cluster.control().log().start(order.read::<Wish>()?.logging, cluster.now());
    Ok(value!({}))
}

pub(super) fn clear_actions(hosted: &Hosted) -> Value {
    hosted.cluster.control().log().clear();
    value!({})
}

fn check_is_about_requests(matcher: &Matcher) -> Result<()> {
    let refusal = || ApiError::bad_request("code, ok, changed and injected describe an answer, which is not there yet");
    if matcher.is_about_outcome() { Err(refusal()) } else { Ok(()) }
}
