//! Eviction: a delete that a Pod's disruption budget can refuse.

use crate::{
    ApiError, Cause, LabelSelector, Qualified, Reply, Request, Result, Value, Verb,
    kinds::pod,
    value,
    verbs::{Call, commit, delete},
};

/// How many evictions may await the budget's controller.
const MAX_DISRUPTED_PODS: usize = 2000;

pub(super) async fn evict(call: &Call<'_>) -> Result<Reply> {
    let eviction = super::admitted(call).await?;
    let options = eviction.get("deleteOptions");
    let request = Request::new(Verb::Delete, "v1", "pods").within(&call.request.namespace).named(&call.request.name);
    let mut deletion = call.turned_to(&request)?;
    deletion.options.dry_run |= !options.get("dryRun").is_empty();
    deletion.options.sent = options.clone();

    let pod = call.current().ok_or_else(|| call.not_found())?.to_value();
    let is_idle = pod::is_finished(&pod) || pod.at("status.phase") == "Pending" || pod.is_terminating();
    if !is_idle {
        ask_budget(&deletion, &pod).await?;
    }

    delete::check_preconditions(&deletion, &pod)?;
    let mark = |pod: &mut Value| {
        let (reason, message) = ("EvictionByEvictionAPI", "Eviction API: evicting");
        pod.set_condition(
            value!({"type": "DisruptionTarget", "status": "True", "reason": reason, "message": message}),
            &call.now(),
        );
        Ok(())
    };
    commit::rewrite(&deletion, &mark).await?;
    while let Some(current) = call.current().filter(|current| current.uid == pod.uid()) {
        if delete::carry_out(&deletion, &current, current.to_value()).await?.is_some() {
            break;
        }
    }
    Ok(Reply::value(201, Reply::success(201)))
}

/// Gets the leave of the Pod's budget, if it has one, and records that in the budget's status.
async fn ask_budget(call: &Call<'_>, pod: &Value) -> Result<()> {
    while let Some(before) = budget_of(call, pod)? {
        let mut budget = before.clone();
        charge(&mut budget, pod, &call.now())?;
        if call.options.dry_run || budget == before {
            break;
        }
        let request = Request::new(Verb::Update, "policy/v1", "poddisruptionbudgets")
            .within(pod.namespace())
            .named(before.name());
        let request = request.through("status").with("fieldManager", "kube-apiserver").sending(budget);
        match call.forward(&request).await {
            Err(error) if error.code == 409 && budget_of(call, pod)? != Some(before) => {}
            outcome => return outcome.map(drop),
        }
    }
    Ok(())
}

fn budget_of(call: &Call<'_>, pod: &Value) -> Result<Option<Value>> {
    let mut budgets = call.cluster.values("poddisruptionbudgets.policy", pod.namespace());
    let labels = pod.at("metadata.labels").map();
    budgets.retain(|budget| {
        LabelSelector::from_object(budget.at("spec.selector")).is_some_and(|selector| selector.matches(labels))
    });
    match budgets.len() {
        0 | 1 => Ok(budgets.pop()),
        _ => Err(ApiError::plain(
            "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.",
        )),
    }
}

/// Takes one disruption from a budget, unless the Pod can go free of charge.
fn charge(budget: &mut Value, pod: &Value, now: &str) -> Result<()> {
    let count = |name: &str| budget.get("status").get(name).int();
    let (healthy, needed, allowed) = (count("currentHealthy"), count("desiredHealthy"), count("disruptionsAllowed"));
    let spares_the_unready =
        budget.at("spec.unhealthyPodEvictionPolicy") == "AlwaysAllow" || (needed > 0 && healthy >= needed);
    if !pod::is_ready(pod) && spares_the_unready {
        return Ok(());
    }
    let observed = count("observedGeneration");
    if observed < budget.at("metadata.generation").int() {
        return Err(refusal(budget, "is still being processed by the server.").retry_after(10));
    }
    if budget.at("status.disruptedPods").map().len() > MAX_DISRUPTED_PODS {
        let why = "DisruptedPods map too big - too many evictions not confirmed by PDB controller";
        return Err(ApiError::forbidden(
            Qualified { group: "policy", name: "poddisruptionbudget" },
            budget.name(),
            why,
        ));
    }
    if allowed <= 0 {
        return Err(refusal(budget, &format!("needs {needed} healthy pods and has {healthy} currently")));
    }
    budget
        .set("status.disruptionsAllowed", allowed - 1)
        .at_mut("status.disruptedPods")
        .map_mut()
        .insert(pod.name(), now);
    if allowed == 1 {
        let spent = value!({"type": "DisruptionAllowed", "status": "False", "reason": "InsufficientPods", "observedGeneration": observed});
        budget.set_condition(spent, now);
    }
    Ok(())
}

fn refusal(budget: &Value, why: &str) -> ApiError {
    let message = format!("The disruption budget {} {why}", budget.name());
    ApiError::new(429, "TooManyRequests", "Cannot evict pod as it would violate the pod's disruption budget.")
        .with_cause(Cause { reason: "DisruptionBudget".into(), field: String::new(), message })
}
