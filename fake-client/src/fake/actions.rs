//! The action log, and assertions on it that explain their failures.

use std::{collections::HashSet, fmt, ops::Deref};

use kubefake_server::{
    Verb,
    control::{Matcher, smallest_roles},
    value::yaml,
};

use super::Fake;
use crate::{
    Action,
    call::{Call, anything},
};

/// How many actions a failure prints.
const SHOWN: usize = 15;

impl Fake {
    /// The requests that clients have made so far, in their order of arrival, failures included.
    pub fn actions(&self) -> Actions {
        let log = self.cluster.control().log();
        let (all, forgotten) = (log.after(0), log.forgotten());
        let end = all.last().map_or_else(|| log.latest(), Action::number);
        let mut watching = HashSet::new();
        let (reconnects, actions) = all.into_iter().partition(|action| is_reconnect(action, &mut watching));
        Actions { actions, reconnects, end, forgotten }
    }

    /// Empties the log.
    pub fn clear_actions(&self) {
        self.cluster.control().log().clear();
    }

    /// The end of a failure's message.
    pub(super) fn recent_actions(&self) -> String {
        let actions = self.actions();
        let (earlier, recent) = actions.split_at(actions.len().saturating_sub(SHOWN));
        let waiting = earlier.iter().filter(|action| action.is_pending());
        match actions.is_empty() {
            true => "No client has made a request.\n".into(),
            false => format!("Recent actions:\n{}", lines(waiting.chain(recent))),
        }
    }
}

/// Whether this resumes a watch that its client has opened since it last listed.
fn is_reconnect(action: &Action, watching: &mut HashSet<String>) -> bool {
    let selectors = ["labelSelector", "fieldSelector"].map(|name| action.option(name));
    let stream = || format!("{} {} {selectors:?}", action.client(), action.subject());
    match action.verb() {
        Verb::List => _ = watching.remove(&stream()),
        Verb::Watch if action.error().is_none() => {
            return !watching.insert(stream()) && !matches!(action.option("resourceVersion"), None | Some("" | "0"));
        }
        _ => {}
    }
    false
}

/// A point in the log. See [`Actions::since`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark(u64);

/// A copy of the log, or a part of it. It dereferences to a slice of [`Action`]s, and prints one to a line.
///
/// Each assertion panics at its caller's line, with the actions that came nearest to matching.
#[derive(Clone)]
#[must_use]
pub struct Actions {
    actions: Vec<Action>,
    reconnects: Vec<Action>,
    /// The number of the last action of the whole log.
    end: u64,
    /// The number of the last action that should be here and that the log had no room for, or 0.
    forgotten: u64,
}

impl Actions {
    /// The end of the log when this copy was made.
    pub fn mark(&self) -> Mark {
        Mark(self.end)
    }

    /// Those that came after a mark.
    pub fn since(&self, Mark(mark): Mark) -> Actions {
        let forgotten = if self.forgotten > mark { self.forgotten } else { 0 };
        Actions { forgotten, ..self.filter(|action| action.number() > mark) }
    }

    /// Those of the client with this name.
    pub fn by(&self, client: &str) -> Actions {
        self.matching(anything().by(client))
    }

    /// Those that `call` matches.
    pub fn matching(&self, call: Call) -> Actions {
        self.filter(|action| call.matches(action))
    }

    /// Those that `keep` accepts.
    pub fn filter(&self, keep: impl Fn(&Action) -> bool) -> Actions {
        let [actions, reconnects] =
            [&self.actions, &self.reconnects].map(|list| list.iter().filter(|action| keep(action)).cloned().collect());
        Actions { actions, reconnects, ..*self }
    }

    /// These, and the reconnects of watches, which are otherwise hidden because they come at any time.
    pub fn with_reconnects(&self) -> Actions {
        let mut actions = [self.actions.as_slice(), &self.reconnects].concat();
        actions.sort_by_key(Action::number);
        Actions { actions, reconnects: Vec::new(), ..*self }
    }

    /// The least that RBAC must allow for these actions, as YAML: a ClusterRole with this name for what they ask at
    /// cluster scope or of all namespaces, and a Role for each namespace in which they ask for more.
    #[track_caller]
    pub fn smallest_roles(&self, name: &str) -> String {
        self.assert_complete();
        smallest_roles(name, self).iter().map(yaml::to_string).collect::<Vec<_>>().join("---\n")
    }

    /// The only action that `call` matches, for a look at its body or options.
    #[track_caller]
    pub fn one(&self, call: Call) -> Action {
        self.assert_count(call.clone(), 1).matching(call)[0].clone()
    }

    /// Fails unless `call` matches at least one.
    #[track_caller]
    pub fn assert_any(&self, call: Call) -> &Actions {
        assert!(
            self.iter().any(|action| call.matches(action)),
            "no action matches `{call}`\n{}",
            self.nearest(&call.0)
        );
        self
    }

    /// Fails if `call` matches any.
    #[track_caller]
    pub fn assert_none(&self, call: Call) -> &Actions {
        self.assert_count(call, 0)
    }

    /// Fails unless `call` matches exactly that many.
    #[track_caller]
    pub fn assert_count(&self, call: Call, expected: usize) -> &Actions {
        self.assert_complete();
        let found = self.iter().filter(|action| call.matches(action)).count();
        let evidence = || if found > expected { lines(&*self.matching(call.clone())) } else { self.nearest(&call.0) };
        assert!(found == expected, "`{call}` should match {expected}, but matches {found}\n{}", evidence());
        self
    }

    /// Fails if any action stored or removed anything. Writes that change nothing are fine.
    #[track_caller]
    pub fn assert_no_changes(&self) -> &Actions {
        self.assert_complete();
        let changes = self.matching(anything().changed());
        assert!(changes.is_empty(), "nothing should have changed, but these made changes:\n{}", lines(&*changes));
        self
    }

    /// Fails unless the steps match actions in this order. Other actions may come between them.
    #[track_caller]
    pub fn assert_in_order(&self, steps: impl IntoIterator<Item = Call>) -> &Actions {
        let mut matched: Vec<&Action> = Vec::new();
        let mut rest = self.iter();
        for (step, call) in (1..).zip(steps) {
            let Some(action) = rest.find(|action| call.matches(action)) else {
                let after = matched.last().map(|action| format!(", after #{}", action.number())).unwrap_or_default();
                panic!("step {step} not found: `{call}`{after}\n{}", self.nearest_besides(&call.0, &matched));
            };
            matched.push(action);
        }
        self
    }

    /// Fails unless the steps match the actions one for one.
    #[track_caller]
    pub fn assert_exactly(&self, steps: impl IntoIterator<Item = Call>) -> &Actions {
        self.assert_complete();
        let steps: Vec<Call> = steps.into_iter().collect();
        let agreed = steps.iter().zip(self.iter()).take_while(|(call, action)| call.matches(action)).count();
        let problem = match (steps.get(agreed), self.get(agreed)) {
            (None, None) => return self,
            (None, Some(action)) => format!("#{} comes after the last step", action.number()),
            (Some(call), None) => format!("step {} is `{call}`, but there are no more actions", agreed + 1),
            (Some(call), Some(action)) => {
                format!(
                    "step {} is `{call}`, but #{} has {}",
                    agreed + 1,
                    action.number(),
                    differences(&call.0, action)
                )
            }
        };
        panic!("{problem}\n{}", lines(&self[agreed.saturating_sub(SHOWN / 2)..]));
    }

    #[track_caller]
    fn assert_complete(&self) {
        let last = self.forgotten;
        assert!(
            last == 0,
            "the log was full and dropped the actions up to #{last}: assert on those since a later mark"
        );
    }

    pub(super) fn nearest(&self, wanted: &Matcher) -> String {
        self.nearest_besides(wanted, &[])
    }

    /// The actions that earlier steps matched and those most like `wanted`, each with a word on how it fares.
    fn nearest_besides(&self, wanted: &Matcher, steps: &[&Action]) -> String {
        if self.is_empty() {
            return "There are no actions.\n".into();
        }
        let step_of = |action: &Action| steps.iter().position(|step| step.number() == action.number());
        let mut nearest: Vec<&Action> = self.iter().rev().collect();
        nearest.sort_by_cached_key(|action| (step_of(action).is_none(), wanted.mismatches(action).count()));
        nearest.truncate(steps.len() + SHOWN / 2);
        nearest.sort_by_key(|action| action.number());
        let width = nearest.iter().map(|action| action.to_string().len()).max().unwrap_or(0).min(90);
        let line = |action: &Action| {
            let remark = match step_of(action) {
                Some(step) => format!("matched step {}", step + 1),
                None if !wanted.matches(action) => differences(wanted, action),
                None if steps.is_empty() => "matches".into(),
                None => "too early".into(),
            };
            format!("  {:width$}  ({remark})\n", action.to_string())
        };
        format!("Nearest:\n{}", nearest.into_iter().map(line).collect::<String>())
    }
}

fn differences(wanted: &Matcher, action: &Action) -> String {
    format!("another {}", wanted.mismatches(action).collect::<Vec<_>>().join(", "))
}

/// One to a line, and no more than a screenful.
pub(super) fn lines<'a>(actions: impl IntoIterator<Item = &'a Action>) -> String {
    let mut actions = actions.into_iter();
    let text: String = actions.by_ref().take(2 * SHOWN).map(|action| format!("  {action}\n")).collect();
    match actions.count() {
        0 => text,
        more => format!("{text}  and {more} more\n"),
    }
}

impl Deref for Actions {
    type Target = [Action];

    fn deref(&self) -> &[Action] {
        &self.actions
    }
}

impl IntoIterator for Actions {
    type Item = Action;
    type IntoIter = std::vec::IntoIter<Action>;

    fn into_iter(self) -> Self::IntoIter {
        self.actions.into_iter()
    }
}

impl fmt::Display for Actions {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.iter().try_for_each(|action| writeln!(formatter, "{action}"))
    }
}

impl fmt::Debug for Actions {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
