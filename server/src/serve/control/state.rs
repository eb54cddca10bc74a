//! A cluster's objects and clock: loading, resetting, snapshots, Pod rules, and moving time.

use serde::Deserialize;

use super::{Order, check_room, faults, list_of};
use crate::{
    ApiError, PodRule, Qualified, Result, Snapshot, Value, clock,
    serve::clusters::Hosted,
    validation::{formats::length_of_time, names},
    value,
};

const SNAPSHOTS: Qualified<'static> = Qualified { group: "", name: "snapshots" };

pub(super) fn load(order: &Order<'_>) -> Result<Value> {
    let loader = order.site.loader.ok_or_else(|| ApiError::unimplemented("loading fixtures on this endpoint"))?;
    let (objects, warnings) =
        loader(&order.hosted.cluster, &order.body).map_err(|why| ApiError::new(422, "Invalid", why))?;
    Ok(value!({"objects": objects, "warnings": warnings.iter().collect::<Value>()}))
}

/// Back to how it was made, but for its snapshots and its clock.
pub(super) fn reset(hosted: &Hosted) -> Value {
    hosted.cluster.restore(&hosted.start);
    faults::clear(hosted);
    value!({})
}

pub(super) fn snapshots(hosted: &Hosted) -> Value {
    list_of(hosted.controls.lock().snapshots.keys().map(|name| value!({"name": name})))
}

pub(super) fn snapshot(hosted: &Hosted, name: &str) -> Result<Snapshot> {
    hosted.controls.lock().snapshots.get(name).cloned().ok_or_else(|| ApiError::not_found(SNAPSHOTS, name))
}

pub(super) fn take_snapshot(hosted: &Hosted, name: &str) -> Result<Value> {
    if let Some(fault) = names::config_key(name).first() {
        return Err(ApiError::bad_request(format_args!("a snapshot cannot be named {name:?}: {fault}")));
    }
    let snapshot = hosted.cluster.snapshot();
    let snapshots = &mut hosted.controls.lock().snapshots;
    check_room(snapshots.len() - usize::from(snapshots.contains_key(name)), "snapshots")?;
    snapshots.insert(name.into(), snapshot);
    Ok(value!({"name": name}))
}

pub(super) fn forget_snapshot(hosted: &Hosted, name: &str) -> Result<Value> {
    let forgotten = hosted.controls.lock().snapshots.remove(name);
    forgotten.map(|_| value!({})).ok_or_else(|| ApiError::not_found(SNAPSHOTS, name))
}

pub(super) fn restore(hosted: &Hosted, name: &str) -> Result<Value> {
    hosted.cluster.restore(&snapshot(hosted, name)?);
    Ok(value!({}))
}

pub(super) fn clock(hosted: &Hosted) -> Value {
    value!({"now": clock::format_micros(hosted.cluster.now())})
}

/// Other requests are served between the stops, and a client that hangs up ends it.
pub(super) async fn advance(order: &Order<'_>) -> Result<Value> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Wish {
        advance: String,
    }
    let mut time = length_of_time(&order.read::<Wish>()?.advance)?;
    while order.hosted.cluster.advance_one_stop(&mut time) {
        tokio::task::yield_now().await;
    }
    Ok(clock(&order.hosted))
}

pub(super) fn add_pod_rules(order: &Order<'_>) -> Result<Value> {
    let (cluster, rules) = (&order.hosted.cluster, PodRule::parse(&order.body)?);
    check_room((cluster.surroundings(|all| all.pod_rules.len()) + rules.len()).saturating_sub(1), "Pod rules")?;
    cluster.add_pod_rules(rules);
    Ok(value!({}))
}

pub(super) fn clear_pod_rules(hosted: &Hosted) -> Value {
    hosted.cluster.clear_pod_rules();
    value!({})
}
