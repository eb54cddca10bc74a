//! The Events that controllers record. As on a real cluster, repeats are counted, floods are folded into one, and
//! an hour's silence ends them.

use imbl::{HashMap, OrdSet};
use jiff::Timestamp;

use super::Api;
use crate::{Str, Value, clock, store::Place, value};

const EVENTS: &str = "events";
/// So many different messages on a topic, without a pause between them, get an Event each. The rest share one.
const DISTINCT_MESSAGES: usize = 9;
const PAUSE_SECONDS: i64 = 600;
const LIFETIME_SECONDS: i64 = 3600;

/// An object's UID, and a reason.
type Topic = (Str, Str);
/// An Event and its message. The shared one has none.
type Filed = (Option<Str>, Place);

/// What the controllers remember of their Events, in persistent maps, since a snapshot holds them.
#[derive(Clone, Default)]
pub(crate) struct Journal {
    /// When each topic last came up, and its Events.
    topics: HashMap<Topic, (Timestamp, Vec<Filed>)>,
    by_age: OrdSet<(Timestamp, Place, Topic)>,
}

impl Journal {
    /// The message that this one is filed under, and its Event if it has one yet.
    fn file(&mut self, topic: &Topic, message: &str, now: Timestamp) -> (Option<Str>, Option<Place>) {
        let (last, events) = self.topics.entry(topic.clone()).or_default();
        if clock::add_seconds(std::mem::replace(last, now), PAUSE_SECONDS) < now {
            events.retain(|(known, _)| known.as_deref() == Some(message));
        }
        let is_known = events.iter().any(|(known, _)| known.as_deref() == Some(message));
        let heading = (is_known || events.len() < DISTINCT_MESSAGES).then(|| Str::new(message));
        let found = events.iter().find(|(known, _)| *known == heading).map(|(_, place)| place.clone());
        (heading, found)
    }

    fn pop_older_than(&mut self, time: Timestamp) -> Option<(Place, Topic)> {
        self.by_age.get_min().filter(|(oldest, ..)| *oldest < time)?;
        let (_, place, topic) = self.by_age.remove_min()?;
        if self.topics.get(&topic).is_some_and(|(last, _)| *last < time) {
            self.topics.remove(&topic);
        }
        Some((place, topic))
    }
}

impl Api {
    /// Records an Event about an object. Like the real recorder, it gives up quietly if it is refused.
    pub async fn record(&self, component: &str, object: &Value, reason: &str, message: String) {
        let (now, topic) = (self.now(), (object.uid().into(), reason.into()));
        let (heading, known) = self.edit_surroundings(|all| all.journal.file(&topic, &message, now));
        let message = if heading.is_some() { message } else { format!("(combined from similar events): {message}") };
        if let Some((mut event, place)) = known.and_then(|place| Some((self.read(&place)?, place))) {
            let count = event.get("count").int() + 1;
            event.set("count", count).set("message", message).set("lastTimestamp", clock::format(now));
            _ = self.update(&place, "", event).await;
            return;
        }
        let event = value!({
            "message": message,
            "source": {"component": component},
            "reportingComponent": heading.as_ref().map(|_| component),
            "count": 1,
            "firstTimestamp": clock::format(now),
            "lastTimestamp": clock::format(now),
        });
        let Some(place) = self.publish(object, reason, event).await else { return };
        self.edit_surroundings(|all| {
            let (_, events) = all.journal.topics.entry(topic).or_insert((now, Vec::new()));
            events.retain(|(known, _)| *known != heading);
            events.push((heading, place));
        });
    }

    /// Records an Event in the newer form, which names an action and is not counted.
    pub async fn record_action(&self, component: &str, object: &Value, [action, reason]: [&str; 2], message: String) {
        let event = value!({
            "action": action,
            "message": message,
            "eventTime": clock::format_micros(self.now()),
            "reportingComponent": component,
            "reportingInstance": component,
        });
        self.publish(object, reason, event).await;
    }

    async fn publish(&self, object: &Value, reason: &str, mut event: Value) -> Option<Place> {
        let now = self.now();
        self.expire_events(clock::add_seconds(now, -LIFETIME_SECONDS)).await;
        // The revision tells apart the Events of one instant, and keeps their names in order.
        let suffix = format!(".{:x}", now.as_nanosecond() + i128::from(self.revision()));
        let stem = object.name()[..object.name().len().min(253 - suffix.len())].trim_end_matches(['.', '-']);
        let mut involved = value!({"apiVersion": object.get("apiVersion"), "kind": object.get("kind")});
        for field in ["namespace", "name", "uid", "resourceVersion"] {
            involved.copy_from(object.get("metadata"), field);
        }
        let is_trouble =
            reason != "FailedBinding" && ["Fail", "BackOff", "Exceeded"].iter().any(|word| reason.contains(word));
        event.set("metadata", value!({"name": format!("{stem}{suffix}"), "namespace": object.namespace()}));
        event
            .set("involvedObject", involved)
            .set("reason", reason)
            .set("type", if is_trouble { "Warning" } else { "Normal" });
        let (created, topic) = (self.create(EVENTS, event).await, (object.uid().into(), reason.into()));
        let place = Place::new(EVENTS, object.namespace(), created.as_ref().map_or("", Value::name));
        // Even a refused one, so that its topic is forgotten in time.
        self.edit_surroundings(|all| all.journal.by_age.insert((now, place.clone(), topic)));
        created.is_ok().then_some(place)
    }

    /// Old Events go when new ones come, so that they need no timers.
    async fn expire_events(&self, before: Timestamp) {
        while let Some((place, topic)) = self.edit_surroundings(|all| all.journal.pop_older_than(before)) {
            let Some(event) = self.read(&place) else { continue };
            match clock::of(event.get("lastTimestamp")).filter(|last| *last >= before) {
                Some(last) => _ = self.edit_surroundings(|all| all.journal.by_age.insert((last, place, topic))),
                None => _ = self.delete(&place, event.uid(), "Background").await,
            }
        }
    }
}
