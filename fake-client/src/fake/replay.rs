//! Playing a recording of a real cluster into a fake.

use std::path::Path;

use kubefake_fixtures::{Faults, Fixtures, Recording, Replay};

use super::Fake;

impl Fake {
    /// Loads the starting state of a file from `kubefake record`. Its changes wait for [`Replay::step`] or
    /// [`Replay::play`], so start the code under test in between.
    ///
    /// Recorded changes meet no reactor or controller, are not logged, and replace what the test has written. To map
    /// webhooks or to read from anything but a file, give [`Fake::cluster`] to [`Fixtures::replay`].
    ///
    /// ```
    /// use k8s_openapi::api::core::v1::Pod;
    /// use kubefake::{fixtures::Speed, prelude::*};
    ///
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() {
    /// let fake = Fake::new();
    /// let mut replay = fake.replay("../fixtures/tests/samples/rollout-v1.jsonl");
    /// let informers = Informers::new(fake.client());
    /// let mut pods = informers.of::<Pod>().subscribe();
    /// informers.synced().await;
    ///
    /// replay.play(Speed::RECORDED).await.unwrap();
    /// fake.settle().await;
    /// assert!(matches!(pods.next_ready(), Some(Change::Added(_))));
    /// # }
    /// ```
    ///
    /// # Panics
    /// If the file is damaged or its starting state cannot be loaded, with the line of each fault.
    #[track_caller]
    #[must_use = "no change is played until `step` or `play`"]
    pub fn replay(&self, path: impl AsRef<Path>) -> Replay {
        let recording = Recording::open(path).map_err(Faults::from);
        let mut replay = match recording.and_then(|recording| Fixtures::new().replay(&self.cluster, recording)) {
            Ok(replay) => replay,
            Err(faults) => panic!("the recording cannot be replayed:\n{faults}"),
        };
        super::builder::show(&replay.take_warnings());
        replay
    }
}
