//! The Events that are about one object.

use std::ops::Deref;

use k8s_openapi::api::core::v1::Event;
use kube::ResourceExt;

use super::{Fake, Object, object::Address};

impl Fake {
    /// The Events about an object, which need not exist any more, oldest first. Either API group may have made them.
    #[track_caller]
    pub fn events_for<K: Object>(&self, key: &str) -> Events {
        Events::about(Address::of::<K>(key), self.list())
    }
}

/// The Events about one object. It dereferences to a slice of them.
#[derive(Clone, Debug)]
pub struct Events {
    subject: String,
    events: Vec<Event>,
}

impl Events {
    fn about(address: Address, mut events: Vec<Event>) -> Events {
        events.retain(|event| {
            let about = &event.involved_object;
            let found = [&about.kind, &about.namespace, &about.name].map(|text| text.as_deref().unwrap_or_default());
            found == [&address.kind, &address.namespace, &address.name]
        });
        events.sort_by_cached_key(|event| {
            let revision = event.resource_version().and_then(|version| version.parse::<u64>().ok());
            (event.creation_timestamp(), event.event_time.clone(), revision)
        });
        Events { subject: address.to_string(), events }
    }

    /// Their reasons. A recorder that folds repeats into a series leaves one Event for them.
    pub fn reasons(&self) -> Vec<&str> {
        self.iter().map(|event| event.reason.as_deref().unwrap_or_default()).collect()
    }

    /// Fails, showing the Events, unless they have exactly these reasons in this order.
    #[track_caller]
    pub fn assert_reasons<'a>(&self, expected: impl IntoIterator<Item = &'a str>) {
        let (expected, found) = (Vec::from_iter(expected), self.reasons());
        assert!(
            found == expected,
            "the Events of {} should be {expected:?}, but are {found:?}\n{}",
            self.subject,
            self.lines()
        );
    }

    fn lines(&self) -> String {
        let line = |event: &Event| {
            let [type_, reason, message] =
                [&event.type_, &event.reason, &event.message].map(|text| text.as_deref().unwrap_or_default());
            format!("  {type_} {reason}: {message}\n")
        };
        self.iter().map(line).collect()
    }
}

impl Deref for Events {
    type Target = [Event];

    fn deref(&self) -> &[Event] {
        &self.events
    }
}
