//! A Service's node ports, the one for health checks included.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{Spec, check, pick};
use crate::{ApiError, Result, Str, Value, verbs::Call};

const FIRST: i64 = 30000;
const LAST: i64 = 32767;
/// How many of the lowest are left to callers who ask for them.
const RESERVED: i64 = 86;

pub(super) fn token(port: i64) -> Str {
    smol_str::format_smolstr!("port/{port}")
}

/// Keeps the node ports that an update leaves out, checks those that are asked for, and picks the rest.
pub(super) fn assign(service: &mut Value, old: &Value, call: &Call<'_>) -> Result<()> {
    let (sent, before) = (service.clone(), Spec::of(old));
    let spec = Spec::of(&sent);
    if !spec.has_node_ports() {
        return Ok(());
    }
    let mut pool = Pool { call, granted: BTreeSet::new(), asked: spec.node_ports().collect() };
    let held: BTreeSet<_> = before.node_ports().collect();
    let (carried, mut seen) = (carried_over(spec, before, &pool.asked), HashSet::new());
    let mut sharers = HashSet::new();
    for (index, port) in service.items_mut("spec.ports").iter_mut().enumerate() {
        let Some(number) = port.get("nodePort").as_int().or(carried.get(&key(port, before)).copied()) else { continue };
        let protocol = port.set("nodePort", number).get("protocol").to_str();
        if old.is_set() && !seen.insert((protocol.clone(), number)) {
            return Err(ApiError::plain(format_args!("duplicate nodePort: {{{protocol} {number}}}")));
        }
        // On a create, only ports with the same number may share a node port.
        let is_shared = !sharers.insert((number, old.is_null().then(|| port.get("port").int())));
        if !held.contains(&number)
            && !is_shared
            && let Err(why) = pool.take(number)
        {
            check(&sent, old, call, |spec| spec.at("ports").index(index).at("nodePort").invalid_as(number, why))?;
        }
    }
    if spec.wants_node_ports() {
        let mut picked = HashMap::new();
        for port in service.items_mut("spec.ports").iter_mut().filter(|port| port.get("nodePort").is_null()) {
            let key = key(port, before);
            let number = picked.get(&key).copied().map_or_else(|| pool.next_free(), Ok)?;
            picked.insert(key, number);
            port.set("nodePort", number);
        }
    }
    if spec.has_health_check() {
        let number = match spec.0.get("healthCheckNodePort").as_int() {
            asked if before.has_health_check() => asked.unwrap_or(before.0.get("healthCheckNodePort").int()),
            None => pool.next_free()?,
            Some(asked) => pool.take(asked).map(|()| asked).map_err(|why| {
                ApiError::internal(format_args!("failed to allocate requested HealthCheck NodePort {asked}: {why}"))
            })?,
        };
        service.set("spec.healthCheckNodePort", number);
    }
    Ok(())
}

/// Ports with the same key get the same node port. A create goes by number, so that TCP and UDP can share one, and
/// an update by name.
fn key(port: &Value, before: Spec<'_>) -> String {
    port.get(if before.0.is_set() { "name" } else { "port" }).to_string()
}

/// By key, the node port of a port that asks for none.
fn carried_over(spec: Spec<'_>, before: Spec<'_>, asked: &BTreeSet<i64>) -> HashMap<String, i64> {
    let is_update = before.0.is_set();
    if !spec.wants_node_ports() || is_update && !before.wants_node_ports() {
        return HashMap::new();
    }
    let ports = if is_update { before } else { spec }.0.get("ports").items().iter().rev();
    let numbered = ports.filter_map(|port| Some((key(port, before), port.get("nodePort").as_int()?)));
    numbered.filter(|(_, number)| !is_update || !asked.contains(number)).collect()
}

/// The cluster's node ports, as one write draws on them.
struct Pool<'a> {
    call: &'a Call<'a>,
    granted: BTreeSet<i64>,
    asked: BTreeSet<i64>,
}

impl Pool<'_> {
    fn is_free(&self, port: i64) -> bool {
        !self.granted.contains(&port) && !self.call.cluster.is_indexed(&token(port))
    }

    fn take(&mut self, port: i64) -> Result<(), String> {
        if !self.call.options.dry_run && !(FIRST..=LAST).contains(&port) {
            return Err(format!("provided port is not in the valid range. The range of valid ports is {FIRST}-{LAST}"));
        }
        if !self.is_free(port) {
            return Err("provided port is already allocated".into());
        }
        self.granted.insert(port);
        Ok(())
    }

    fn next_free(&mut self) -> Result<i64> {
        let is_free = |port| self.is_free(port) && !self.asked.contains(&port);
        let port = match self.call.options.dry_run {
            // A dry run shows stand-ins from past the end of the range.
            true => Some(self.granted.last().unwrap_or(&(LAST + 1)) + 1),
            false => pick(self.call, FIRST, LAST, RESERVED, is_free),
        };
        let port = port.ok_or_else(|| ApiError::internal("failed to allocate a nodePort: range is full"))?;
        self.granted.insert(port);
        Ok(port)
    }
}
