//! The crates that read binary formats panic on some damaged files.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{Error, Result};

static GUARDED_CALLS: AtomicUsize = AtomicUsize::new(0);

/// Whether a panic would become an error, so that a panic hook need not print it.
pub fn catches_panics() -> bool {
    GUARDED_CALLS.load(Ordering::SeqCst) > 0
}

/// Gives one message for any failure of `work` on a file of this format.
pub fn guarded<T, E: Display>(
    file: &str,
    format: &str,
    work: impl FnOnce() -> Result<T, E>,
) -> Result<T> {
    GUARDED_CALLS.fetch_add(1, Ordering::SeqCst);
    let outcome = catch_unwind(AssertUnwindSafe(work));
    GUARDED_CALLS.fetch_sub(1, Ordering::SeqCst);
    let cause = match outcome {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(cause)) => cause.to_string(),
        Err(_) => "it is damaged".into(),
    };
    let fault = format!("{file}: the {format} file cannot be read: {cause}");
    Err(Error::Data(fault))
}
