//! LimitRanger: the defaults and the bounds that a namespace's LimitRanges put on Pods and claims.

use super::{Attempt, Operation, Plugin};
use crate::{Result, Value, error::aggregate, kinds::pod, quantity::Quantity, validation::resources::fill, value};

pub(super) const PLUGIN: Plugin = Plugin { mutate, validate, ..Plugin::named("LimitRanger") };

const CLAIMS: &str = "persistentvolumeclaims";

/// The LimitRanges that apply. A Pod's resources change only when it is made or resized.
fn ranges(attempt: &Attempt<'_>) -> Vec<Value> {
    let applies = attempt.is(Operation::Create, "pods")
        || attempt.is_through("pods", "resize")
        || attempt.is(Operation::Create, CLAIMS)
        || attempt.is(Operation::Update, CLAIMS);
    if applies && !attempt.old.is_terminating() { attempt.neighbours("limitranges") } else { Vec::new() }
}

fn mutate(attempt: &Attempt<'_>, pod: &mut Value) -> Result<()> {
    for range in ranges(attempt) {
        let (defaults, mut notes) = (range.at("spec.limits").find("type", "Container"), Vec::new());
        for (list, noun) in [("spec.containers", "container"), ("spec.initContainers", "init container")] {
            for container in pod.items_mut(list) {
                for (source, side, word) in [("defaultRequest", "requests", "request"), ("default", "limits", "limit")]
                {
                    let (offered, given) = (defaults.get(source).map(), container.get("resources").get(side).map());
                    let lacking: Vec<&str> =
                        offered.keys().map(|name| name.as_str()).filter(|name| !given.contains_key(name)).collect();
                    if !lacking.is_empty() {
                        notes.push(format!("{} {word} for {noun} {}", lacking.join(", "), container.get("name").str()));
                        fill(container.at_mut("resources"), side, offered.clone());
                    }
                }
            }
        }
        if !notes.is_empty() {
            let note = format!("LimitRanger plugin set: {}", notes.join("; "));
            pod.at_mut("metadata.annotations").map_mut().insert("kubernetes.io/limit-ranger", note);
        }
    }
    Ok(())
}

fn validate(attempt: &Attempt<'_>, object: &Value) -> Result<()> {
    for range in ranges(attempt) {
        let faults: Vec<String> =
            range.at("spec.limits").items().iter().flat_map(|item| faults(item, object)).collect();
        if !faults.is_empty() {
            return Err(attempt.forbid(object, aggregate(&faults)));
        }
    }
    Ok(())
}

fn faults(item: &Value, object: &Value) -> Vec<String> {
    let (sort, spec) = (item.get("type").str(), object.get("spec"));
    let bounded: Vec<Value> = match (sort, object.get("kind").str()) {
        ("Container", "Pod") => {
            let containers = spec.get("containers").items().iter().chain(spec.get("initContainers").items());
            containers.map(|container| container.get("resources").clone()).collect()
        }
        ("Pod", "Pod") => {
            let whole = |side| pod::needs(spec, side).into_iter().collect::<crate::Map>();
            vec![value!({"requests": whole("requests"), "limits": whole("limits")})]
        }
        ("PersistentVolumeClaim", "PersistentVolumeClaim") => vec![value!({"requests": spec.at("resources.requests")})],
        _ => Vec::new(),
    };
    let mut faults = Vec::new();
    for resources in &bounded {
        for (list, check) in [("min", below as Check), ("max", above), ("maxLimitRequestRatio", too_elastic)] {
            faults.extend(item.get(list).map().iter().filter_map(|(name, bound)| {
                let [request, limit] =
                    ["requests", "limits"].map(|side| resources.get(side).get(name).str().parse().ok());
                check(&Usage { sort, name, request, limit }, Quantity::of(bound))
            }));
        }
    }
    faults
}

/// What a container, a Pod or a claim asks of one resource.
struct Usage<'a> {
    sort: &'a str,
    name: &'a str,
    request: Option<Quantity>,
    limit: Option<Quantity>,
}

type Check = fn(&Usage<'_>, Quantity) -> Option<String>;

impl Usage<'_> {
    /// The first side is needed, and neither may be beyond the bound.
    fn beyond(
        &self,
        edge: &str,
        bound: Quantity,
        sides: [&str; 2],
        is_beyond: impl Fn(Quantity) -> bool,
    ) -> Option<String> {
        let amount = |side: &str| if side == "request" { self.request } else { self.limit };
        let excess = |side: &str| {
            amount(side).filter(|amount| is_beyond(*amount)).map(|amount| format!(", but {side} is {amount}"))
        };
        let how = match amount(sides[0]) {
            None => format!(".  No {} is specified", sides[0]),
            Some(_) => sides.into_iter().find_map(excess)?,
        };
        Some(format!("{edge} {} usage per {} is {bound}{how}", self.name, self.sort))
    }
}

fn below(usage: &Usage<'_>, least: Quantity) -> Option<String> {
    usage.beyond("minimum", least, ["request", "limit"], |amount| amount < least)
}

fn above(usage: &Usage<'_>, most: Quantity) -> Option<String> {
    let needed = if usage.sort == "PersistentVolumeClaim" { "request" } else { "limit" };
    usage.beyond("maximum", most, [needed, "request"], |amount| amount > most)
}

fn too_elastic(usage: &Usage<'_>, most: Quantity) -> Option<String> {
    let [request, limit] = [usage.request, usage.limit].map(|side| side.unwrap_or_default().millis() as f64);
    let how = match (request, limit) {
        _ if usage.sort == "PersistentVolumeClaim" => return None,
        (0.0, _) => "no request is specified or request is 0".into(),
        (_, 0.0) => "no limit is specified or limit is 0".into(),
        _ if limit / request * 1000.0 > most.millis() as f64 => format!("provided ratio is {:.6}", limit / request),
        _ => return None,
    };
    Some(format!("{} max limit to request ratio per {} is {most}, but {how}", usage.name, usage.sort))
}
