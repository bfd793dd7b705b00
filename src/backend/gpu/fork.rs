//! A forked process has its parent's driver but not the driver's threads, so any call may hang.

use std::sync::atomic::{AtomicU32, Ordering};

use crate::{Error, Result};

/// The process that first called the driver, or 0.
static OWNER: AtomicU32 = AtomicU32::new(0);

pub fn is_owner() -> bool {
    let this = std::process::id();
    let claim = OWNER.compare_exchange(0, this, Ordering::Relaxed, Ordering::Relaxed);
    claim.is_ok() || claim == Err(this)
}

/// Comes before any call to the driver, and before any lock that the parent might have held.
pub fn check() -> Result<()> {
    if is_owner() {
        return Ok(());
    }
    Err(Error::Device(
        "this process was forked from one that had used the GPU, and drivers do not survive a \
         fork; start workers with \"spawn\" or \"forkserver\", or use the CPU backend"
            .into(),
    ))
}

/// Device resources that a forked process leaks, since freeing them would call the driver.
#[derive(Default)]
pub struct Held<T: Default>(pub T);

impl<T: Default> Drop for Held<T> {
    fn drop(&mut self) {
        if !is_owner() {
            std::mem::forget(std::mem::take(&mut self.0));
        }
    }
}
