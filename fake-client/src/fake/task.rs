//! Background tasks whose panics fail the test.

use std::{
    any::Any,
    panic::{self, AssertUnwindSafe},
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
};

use futures::FutureExt;
use parking_lot::Mutex;
use tokio::{sync::Notify, task::JoinHandle};

use super::Fake;

impl Fake {
    /// Runs the code under test in the background, until the [`Task`] is dropped.
    ///
    /// If it panics, so does the test: in the fake's current or next wait, or when the task is awaited or dropped.
    pub fn spawn<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) -> Task<T> {
        let panics = self.panics.clone();
        let guarded =
            AssertUnwindSafe(work).catch_unwind().map(move |result| result.map_err(|panic| panics.keep(panic)).ok());
        Task { handle: tokio::spawn(guarded), panics: self.panics.clone() }
    }
}

/// The first panic of a fake's tasks that the test has not seen yet.
#[derive(Debug, Default)]
pub(super) struct Panics {
    first: Mutex<Option<Box<dyn Any + Send>>>,
    pub arrival: Notify,
}

impl Panics {
    fn keep(&self, panic: Box<dyn Any + Send>) {
        self.first.lock().get_or_insert(panic);
        self.arrival.notify_waiters();
    }

    pub fn resume(&self) {
        let first = self.first.lock().take();
        if let Some(panic) = first {
            panic::resume_unwind(panic);
        }
    }
}

/// A task of [`Fake::spawn`]. Awaiting it gives its result, and dropping it aborts it.
#[derive(Debug)]
#[must_use = "the task is aborted when this is dropped, so bind it to a name such as `_operator`"]
pub struct Task<T> {
    handle: JoinHandle<Option<T>>,
    panics: Arc<Panics>,
}

impl<T> Task<T> {
    /// Whether it has ended.
    pub fn is_finished(&self) -> bool {
        self.handle.is_finished()
    }
}

impl<T> Future for Task<T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<T> {
        let output = ready!(self.handle.poll_unpin(context)).ok().flatten();
        self.panics.resume();
        Poll::Ready(output.expect("the task panicked, or its runtime has shut down"))
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        self.handle.abort();
        if !std::thread::panicking() {
            self.panics.resume();
        }
    }
}
