//! Remembers Ctrl-C, so that work stops in good order.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use crate::{Error, Result, platform};

static RAISED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// From now on, a request to stop is noted instead of ending the process.
pub fn listen() -> std::io::Result<()> {
    platform::flag_on_stop(&RAISED)
}

pub fn check() -> Result<()> {
    if RAISED.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
}
