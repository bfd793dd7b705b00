//! Counting a fit's work where it is done. Unlike times, counts are the same on every card.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use serde::{Deserialize, Serialize};

/// What a fit did. Reads are in whole data sets, with fractions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Work {
    /// Reads of the features on the host: for moments, uploads, sums, verification and metrics.
    pub host_reads: f64,
    /// Reads of the features by kernels.
    pub device_reads: f64,
    /// The times that the host waited for an answer from the device.
    pub round_trips: u64,
    /// The kernels that were run.
    pub dispatches: u64,
    /// The kernels that were compiled, not having been used in this process before.
    pub pipelines: u64,
    /// Those of them that were not foreseen, and so were compiled after the upload.
    pub late_pipelines: u64,
    /// The bytes of features and responses that were copied to the device.
    pub uploaded_bytes: u64,
}

/// A count that any thread can add to.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Counter(AtomicU64);

impl Counter {
    pub fn add(&self, count: usize) {
        self.0.fetch_add(count as u64, Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    /// Adds the nanoseconds that `work` takes.
    pub fn timing<T>(&self, work: impl FnOnce() -> T) -> T {
        let (start, value) = (Instant::now(), work());
        self.0.fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
        value
    }

    pub fn seconds(&self) -> f64 {
        self.get() as f64 * 1e-9
    }
}

/// The running counts of one fit.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Meter {
    pub host_rows: Counter,
    pub device_rows: Counter,
    pub round_trips: Counter,
    pub dispatches: Counter,
    pub pipelines: Counter,
    pub late_pipelines: Counter,
    pub uploaded_bytes: Counter,
    /// The time blocked on the device.
    pub waiting: Counter,
    /// The time blocked on opening it, and on compilers.
    pub setup: Counter,
}

impl Meter {
    /// Adds the counts of other rows. Times are left out, as they may have passed side by side.
    pub fn merge(&self, other: &Self) {
        let counts: [fn(&Self) -> &Counter; _] = [
            |meter| &meter.host_rows,
            |meter| &meter.device_rows,
            |meter| &meter.round_trips,
            |meter| &meter.dispatches,
            |meter| &meter.pipelines,
            |meter| &meter.late_pipelines,
            |meter| &meter.uploaded_bytes,
        ];
        for count in counts {
            count(self).add(count(other).get() as usize);
        }
    }

    /// The counts so far, for data of this many rows.
    pub fn work(&self, rows: usize) -> Work {
        let reads = |counted: &Counter| counted.get() as f64 / rows.max(1) as f64;
        Work {
            host_reads: reads(&self.host_rows),
            device_reads: reads(&self.device_rows),
            round_trips: self.round_trips.get(),
            dispatches: self.dispatches.get(),
            pipelines: self.pipelines.get(),
            late_pipelines: self.late_pipelines.get(),
            uploaded_bytes: self.uploaded_bytes.get(),
        }
    }
}
