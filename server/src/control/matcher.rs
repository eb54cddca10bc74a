//! Which requests a reactor, a watch fault or a search of the log is about.

use std::fmt;

use serde::Deserialize;

use super::{Action, action::client_name};
use crate::{Media, Request, Str, Verb};

/// A description of requests. What it leaves unsaid matches anything.
///
/// The last four members are about the answer, so they suit the log and not a reactor.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Matcher {
    /// Any of these.
    pub verbs: Vec<Verb>,
    /// Whether it is a server-side apply.
    pub apply: Option<bool>,
    /// The API group. The core group is empty.
    pub group: Option<Str>,
    /// The plural name of the resource.
    pub resource: Option<Str>,
    /// The subresource. Empty is the resource itself.
    pub subresource: Option<Str>,
    /// The namespace.
    pub namespace: Option<Str>,
    /// The object's name.
    pub name: Option<Str>,
    /// The client's name.
    pub client: Option<Str>,
    /// The HTTP status code.
    pub code: Option<u16>,
    /// Whether it succeeded.
    pub ok: Option<bool>,
    /// Whether it stored or removed anything.
    pub changed: Option<bool>,
    /// Whether a reactor answered it.
    pub injected: Option<bool>,
}

fn differs<T: PartialEq>(wanted: Option<T>, actual: T) -> bool {
    wanted.is_some_and(|wanted| wanted != actual)
}

impl Matcher {
    /// Whether the action fits.
    pub fn matches(&self, action: &Action) -> bool {
        self.mismatches(action).next().is_none()
    }

    /// The respects in which the action does not fit, such as `verb`.
    pub fn mismatches<'a>(&'a self, action: &'a Action) -> impl Iterator<Item = &'static str> + 'a {
        // Apart and last, because a create's name may cost a parse of its body.
        let name = self.name.iter().filter(|name| *name != action.name()).map(|_| "name");
        let succeeded = action.code().map(|code| code < 400);
        let outcome = [
            ("code", differs(self.code.map(Some), action.code()) || differs(self.ok.map(Some), succeeded)),
            ("effect", differs(self.changed, action.changed())),
            ("source of the answer", differs(self.injected, action.answered_by().is_some())),
        ];
        let tests = self.test_head(action.request()).into_iter().chain(outcome);
        tests.filter(|(_, differs)| *differs).map(|(respect, _)| respect).chain(name)
    }

    /// Whether it says anything of the answer.
    pub fn is_about_outcome(&self) -> bool {
        self.code.is_some() || self.ok.or(self.changed).or(self.injected).is_some()
    }

    pub(super) fn matches_watch(&self, request: &Request) -> bool {
        self.test_head(request).iter().all(|(_, differs)| !differs) && !differs(self.name.as_ref(), &request.name)
    }

    fn test_head(&self, request: &Request) -> [(&'static str, bool); 6] {
        let is_other_verb = !self.verbs.is_empty() && !self.verbs.contains(&request.verb);
        [
            ("verb", is_other_verb || differs(self.apply, request.media == Media::Apply)),
            ("resource", differs(self.resource.as_ref(), &request.resource)),
            ("group", differs(self.group.as_ref(), &request.group)),
            ("subresource", differs(self.subresource.as_ref(), &request.subresource)),
            ("namespace", differs(self.namespace.as_ref(), &request.namespace)),
            ("client", differs(self.client.as_deref(), client_name(request))),
        ]
    }
}

/// Such as `patch sites/status in default by operator, 2xx`.
impl fmt::Display for Matcher {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verbs = match (self.apply, self.verbs.as_slice()) {
            (Some(true), _) => "apply".into(),
            (_, []) => "any call to".into(),
            (_, verbs) => verbs.iter().map(|verb| verb.as_str()).collect::<Vec<_>>().join("|"),
        };
        write!(formatter, "{verbs} {}", self.resource.as_deref().unwrap_or("anything"))?;
        let texts =
            [("/", &self.subresource), (" named ", &self.name), (" in ", &self.namespace), (" by ", &self.client)];
        for (lead, text) in texts {
            text.iter().filter(|text| !text.is_empty()).try_for_each(|text| write!(formatter, "{lead}{text}"))?;
        }
        self.code.iter().try_for_each(|code| write!(formatter, ", {code}"))?;
        let flags = [
            (self.ok, "2xx", "failed"),
            (self.changed, "changed", "no change"),
            (self.injected, "injected", "not injected"),
        ];
        flags.into_iter().try_for_each(|(flag, yes, no)| match flag {
            Some(flag) => write!(formatter, ", {}", if flag { yes } else { no }),
            None => Ok(()),
        })
    }
}
