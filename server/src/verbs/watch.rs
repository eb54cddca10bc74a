//! Watch.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, timeout_at};

use super::{
    Call, Notes,
    list::{self, Selection},
    views,
};
use crate::{
    ApiError, Cluster, Payload, Reply, Request, Result, Value,
    control::{Flow, Injection, Tap},
    kinds::Kind,
    store::{Change, Ending, Objects, Revision, Stored, Subscription},
    value,
};

const BOOKMARK_INTERVAL: Duration = Duration::from_secs(60);
/// Longer than any test, and short enough to add to an `Instant`.
const NO_TIMEOUT: Duration = Duration::from_secs(1 << 30);
/// A long backlog goes out in parts, so that it is never all encoded at once.
const BYTES_AT_ONCE: usize = 256 << 10;

/// One event of a watch.
#[derive(Clone)]
pub enum Event {
    /// An object is new, or has come to match the selectors.
    Added(Arc<Stored>),
    /// An object has changed.
    Modified(Arc<Stored>),
    /// An object is gone, or no longer matches.
    Deleted(Arc<Stored>),
    /// An object that carries nothing but the resourceVersion that the watch has reached.
    Bookmark(Value),
    /// The watch has failed. Nothing follows.
    Error(ApiError),
}

/// An open watch. Dropping it closes it.
pub struct Watch {
    cluster: Cluster,
    request: Request,
    pub(crate) kind: Arc<Kind>,
    selection: Selection,
    subscription: Arc<Subscription>,
    tap: Arc<Tap>,
    /// The objects to start with, until they have been sent.
    initial: Option<Objects>,
    ready: std::vec::IntoIter<Event>,
    /// Every change up to here has been dealt with.
    reached: Revision,
    deadline: Instant,
    next_bookmark: Instant,
    is_over: bool,
}

pub(super) fn watch(call: &Call<'_>) -> Result<Reply> {
    let query = &call.request.query;
    let selection = Selection::read(call)?;
    let asked = list::asked_revision(call).map_err(ApiError::plain)?;
    let sends_initial = query.flag("sendInitialEvents").unwrap_or(asked.is_none());
    let (filter, form) = (selection.clone(), call.kind.form.clone());
    let subscription = Subscription::new(move |object| {
        filter.may_match(object) && (!form.reads_as(&object.form) || filter.fields.matches(object))
    });

    call.cluster.objects(&call.kind.collection);
    let since = asked.filter(|_| !sends_initial);
    let (objects, current) = call.cluster.store().subscribe(&call.kind.collection, since, &subscription);
    let is_ahead = asked.filter(|asked| sends_initial && *asked > current);
    let timeout = query.int("timeoutSeconds")?.filter(|seconds| *seconds > 0);
    let now = Instant::now();
    let watch = Watch {
        cluster: call.cluster.clone(),
        request: call.request.clone(),
        kind: call.kind.clone(),
        selection,
        tap: call.cluster.control().watches().tap(call.request, &subscription),
        subscription,
        initial: sends_initial.then_some(objects),
        ready: Vec::from_iter(is_ahead.map(|asked| Event::Error(list::too_large(asked, current)))).into_iter(),
        reached: since.unwrap_or(current),
        deadline: now
            + timeout.map_or(NO_TIMEOUT, |seconds| Duration::from_secs(seconds.unsigned_abs()).min(NO_TIMEOUT)),
        next_bookmark: now + BOOKMARK_INTERVAL,
        is_over: is_ahead.is_some(),
    };
    Ok(Reply { code: 200, payload: Payload::Watch(Box::new(watch)) })
}

impl Watch {
    /// Waits for the next events. `None` is the end of the watch.
    pub async fn next(&mut self) -> Option<Vec<Event>> {
        loop {
            match self.tap.flow() {
                Flow::Cut => return None,
                Flow::Stalled => self.subscription.arrival().await,
                Flow::Open if self.ready.len() > 0 || self.is_over => break,
                Flow::Open => {
                    let mut events = Vec::new();
                    if let Err(error) = self.gather(&mut events).await {
                        events.push(Event::Error(error));
                        self.is_over = true;
                    }
                    self.ready = events.into_iter();
                }
            }
        }
        self.cluster.control().beat();
        let (mut events, mut bytes) = (Vec::new(), 0);
        while bytes < BYTES_AT_ONCE
            && let Some(event) = self.ready.next()
        {
            if let Event::Added(object) | Event::Modified(object) | Event::Deleted(object) = &event {
                bytes += object.size();
            }
            events.push(event);
        }
        (!events.is_empty()).then_some(events)
    }

    /// Takes one step: the initial objects, the changes that have arrived, a bookmark, or a wait for any of them.
    async fn gather(&mut self, events: &mut Vec<Event>) -> Result<()> {
        let notes = Notes::default();
        let call = &Call::new(&self.cluster, &self.request, self.kind.clone(), &notes)?;
        let wants_bookmarks = self.request.query.flag("allowWatchBookmarks") == Some(true);
        if let Some(objects) = self.initial.take() {
            events.extend(self.selection.pick(call, &objects, "", usize::MAX).await?.into_iter().map(Event::Added));
            if wants_bookmarks && self.request.query.get("sendInitialEvents").is_some() {
                let mut bookmark = self.bookmark();
                bookmark.set("metadata.annotations", value!({"k8s.io/initial-events-end": "true"}));
                events.push(Event::Bookmark(bookmark));
            }
            return Ok(());
        }

        let now = Instant::now();
        // Read before the backlog is taken, so that a bookmark never runs ahead of a change.
        let bookmark_at =
            (wants_bookmarks && now >= self.next_bookmark.min(self.deadline)).then(|| self.cluster.revision());
        let mut injections = self.tap.take_injections().into_iter().peekable();
        let backlog = self.subscription.take();
        for change in backlog.changes.iter().filter(|change| change.revision > self.reached) {
            while let Some((revision, injection)) = injections.next_if(|(revision, _)| *revision < change.revision) {
                events.extend(self.injected(revision, injection)?);
            }
            if !self.tap.loses(change.revision) {
                events.extend(self.event_for(call, change).await?);
            }
        }
        for (revision, injection) in injections {
            events.extend(self.injected(revision, injection)?);
        }
        self.reached = self.reached.max(backlog.changes.last().map_or(0, |change| change.revision));
        if let Some(Ending::Expired(oldest)) = backlog.ending {
            return Err(ApiError::expired(format_args!("too old resource version: {} ({oldest})", self.reached)));
        }
        self.is_over = backlog.ending.is_some() || now >= self.deadline;
        if let Some(revision) = bookmark_at.filter(|_| backlog.ending.is_none()) {
            (self.reached, self.next_bookmark) = (self.reached.max(revision), now + BOOKMARK_INTERVAL);
            events.push(Event::Bookmark(self.bookmark()));
        }
        if events.is_empty() && !self.is_over {
            let wake = if wants_bookmarks { self.next_bookmark.min(self.deadline) } else { self.deadline };
            let _ = timeout_at(wake, self.subscription.arrival()).await;
        }
        Ok(())
    }

    /// How a change looks through the selectors.
    async fn event_for(&self, call: &Call<'_>, change: &Change) -> Result<Option<Event>> {
        let was_matching = match &change.old {
            Some(old) if self.selection.fields.is_empty() => self.selection.may_match(old),
            Some(old) => self.matching_view(call, old).await?.is_some(),
            None => false,
        };
        let matching = match &change.new {
            Some(new) => self.matching_view(call, new).await?,
            None => None,
        };
        Ok(match (was_matching, matching) {
            (false, new) => new.map(Event::Added),
            (true, Some(new)) => Some(Event::Modified(new)),
            (true, None) => match change.departed() {
                Some(departed) => Some(Event::Deleted(views::read(call, departed).await?)),
                None => None,
            },
        })
    }

    /// An object that has no resourceVersion gets the one at which it was injected, since clients resume from it.
    fn injected(&self, revision: Revision, injection: Injection) -> Result<Option<Event>> {
        let (event, mut object): (fn(_) -> _, _) = match injection {
            Injection::Added(object) => (Event::Added, object),
            Injection::Modified(object) => (Event::Modified, object),
            Injection::Deleted(object) => (Event::Deleted, object),
            Injection::Error(fault) => return Err(fault.to_error(&self.request, "")),
        };
        object.or_set("metadata.resourceVersion", revision.to_string());
        let object = Arc::new(self.kind.encode(object));
        Ok((self.selection.may_match(&object) && self.selection.fields.matches(&object)).then(|| event(object)))
    }

    async fn matching_view(&self, call: &Call<'_>, object: &Arc<Stored>) -> Result<Option<Arc<Stored>>> {
        if !self.selection.may_match(object) {
            return Ok(None);
        }
        Ok(Some(views::read(call, object).await?).filter(|view| self.selection.fields.matches(view)))
    }

    fn bookmark(&self) -> Value {
        let mut bookmark = self.kind.form.empty().clone();
        bookmark.set("metadata.resourceVersion", self.reached.to_string());
        bookmark
    }
}
