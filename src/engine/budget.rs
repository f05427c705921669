//! The time that a job has.

use std::time::{Duration, Instant};

pub struct Budget {
    pub started: jiff::Timestamp,
    /// A job may move it, to keep time back for what must follow.
    pub deadline: Instant,
    clock: Instant,
}

impl Budget {
    pub fn of(time: Duration) -> Self {
        let clock = Instant::now();
        Self { started: jiff::Timestamp::now(), deadline: clock + time, clock }
    }

    pub fn left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    pub fn spent_millis(&self) -> u64 {
        u64::try_from(self.clock.elapsed().as_millis()).unwrap_or(u64::MAX)
    }
}
