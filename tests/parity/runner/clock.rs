//! Time that skips ahead whenever nothing but a timer is left to wait for.

use std::sync::Arc;

use parking_lot::Mutex;

/// The switch for tokio's paused time. Time must flow while a socket is awaited, or every timeout fires at once.
#[derive(Clone)]
pub struct Clock {
    /// Whether it is skipping. A real server's clock has no such switch.
    skipping: Option<Arc<Mutex<bool>>>,
}

impl Clock {
    pub const REAL: Clock = Clock { skipping: None };

    pub fn skippable() -> Clock {
        Clock { skipping: Some(Arc::default()) }
    }

    pub fn set_skipping(&self, skip: bool) {
        match self.skipping.as_ref().map(|skipping| std::mem::replace(&mut *skipping.lock(), skip)) {
            Some(false) if skip => tokio::time::pause(),
            Some(true) if !skip => tokio::time::resume(),
            _ => {}
        }
    }
}
