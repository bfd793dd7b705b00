//! An open device as its users hold it, with their limit on its memory.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::memory::Budget;
use super::shared::Shared;
use crate::Result;
use crate::backend::gpu::adapter::{Adapter, DeviceInfo};
use crate::backend::gpu::fork;
use crate::backend::gpu::kernels::shape::{Capacity, Tuning};
use crate::base::sync::lock;

/// An open device. Cloning shares it.
#[derive(Clone)]
pub struct Gpu {
    pub(in crate::backend::gpu) context: Arc<Shared>,
    pub(in crate::backend::gpu) memory_limit: Option<u64>,
    tuning: Tuning,
}

impl Gpu {
    /// Every adapter, the best first.
    pub fn adapters() -> Vec<DeviceInfo> {
        let all = Adapter::all().unwrap_or_default();
        all.iter().map(|adapter| adapter.info.clone()).collect()
    }

    /// The adapter that [`Self::open`] would open.
    pub fn find(name: Option<&str>) -> Result<&'static DeviceInfo> {
        Adapter::choose(name).map(|adapter| &adapter.info)
    }

    /// Opens the best adapter, or the one that `name` gives the index or part of the name of.
    pub fn open(name: Option<&str>) -> Result<Self> {
        Shared::open(name, true).map(Self::new)
    }

    fn new(context: Arc<Shared>) -> Self {
        Self {
            context,
            memory_limit: None,
            tuning: Tuning::default(),
        }
    }

    /// Caps the device memory that a data set uses. Rows that do not fit stream through.
    pub fn with_memory_limit(mut self, bytes: u64) -> Self {
        self.memory_limit = Some(bytes);
        self
    }

    /// The adapter behind this device.
    pub fn info(&self) -> &DeviceInfo {
        &self.context.info
    }

    /// The seconds that it took to open.
    pub fn opening_seconds(&self) -> f64 {
        self.context.opening.as_secs_f64()
    }

    /// Whether it runs the kernels that need many registers.
    pub fn is_roomy(&self) -> bool {
        self.capacity().is_roomy
    }

    /// Whether both are one open device. One that was lost is replaced by another.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.context, &other.context)
    }

    pub(in crate::backend::gpu) fn capacity(&self) -> Capacity {
        Capacity {
            fragment: self.context.fragment.filter(|_| !self.tuning.portable),
            always_tensor: self.tuning.always_tensor,
            ..Capacity::new(self.info(), &self.tuning)
        }
    }

    /// The shares of `limit`, or of the device's memory less a margin for the driver and display.
    pub(in crate::backend::gpu) fn budget(&self, limit: Option<u64>) -> Budget {
        let info = self.info();
        let usable = info
            .memory_bytes
            .map_or(u64::MAX, |bytes| bytes - bytes / 8);
        // Large enough that the pause between dispatches does not show, even at terabytes a second.
        let chunk = self.tuning.chunk_bytes.unwrap_or(1 << 30);
        Budget::new(limit, usable, chunk.min(info.max_binding_bytes))
    }
}

/// For tests.
impl Gpu {
    /// Changes how work is cut up, which changes only the rounding of the results.
    pub fn tuned(mut self, tuning: Tuning) -> Self {
        self.tuning = tuning;
        self
    }

    /// Opens a device that nothing else in the process shares, so that it can be broken.
    pub fn open_unshared() -> Result<Self> {
        Shared::open(None, false).map(Self::new)
    }

    /// Makes allocations fail once the device's buffers would hold more than this.
    pub fn pretend_size(&self, bytes: u64) {
        (self.context.ledger.pretended_size).store(bytes, Ordering::Relaxed);
    }

    /// The most bytes that the device's buffers have held.
    pub fn peak_bytes(&self) -> u64 {
        self.context.ledger.peak.load(Ordering::Relaxed)
    }

    /// Replaces text in the shaders that are compiled from now on.
    pub fn plant_fault(&self, right: &str, wrong: &str) {
        lock(&self.context.pipelines.faults).push((right.into(), wrong.into()));
    }

    /// Loses the device, as a driver reset would.
    pub fn destroy(&self) {
        self.context.device.destroy();
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        // Closing a device waits for its driver's threads, which a forked process lacks.
        if !fork::is_owner() {
            std::mem::forget(self.context.clone());
        }
    }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Gpu({:?})", self.info().name)
    }
}
