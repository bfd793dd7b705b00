//! Proving that a device computes correctly, and timing its kernels against its own ceilings.

mod cases;
mod trial;

use serde::Serialize;

use super::Precision;
use super::gpu::Gpu;
use crate::{DeviceKind, Result};
use cases::{Call, Case};
use trial::Trial;

/// The error allowed, as a share of the largest value in a result.
const ALLOWED: f64 = 2e-5;
const ALLOWED_IN_HALF: f64 = 1e-3;
/// The values that results are compared on.
const CHECKED_VALUES: usize = 1 << 19;
/// A timing reads for about this long, up to a size that no cache holds, or computes for this long.
const READ_SECONDS: f64 = 1e-3;
const MOST_BYTES: f64 = 2.048e9;
const MULTIPLY_SECONDS: f64 = 0.02;

/// What no kernel can beat on a device.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Ceilings {
    pub bytes_per_second: f64,
    /// Float32 multiply-adds.
    pub multiplies_per_second: f64,
}

/// The outcome for one kernel at one shape.
#[derive(Clone, Debug, Serialize)]
pub struct Check {
    pub kernel: &'static str,
    pub shape: String,
    /// `None` where there was no result, or it was not finite.
    pub error: Option<f64>,
    pub passed: bool,
    /// Why there was no result.
    pub failure: Option<String>,
    /// The rows that were timed, and the time of one read of them.
    pub rows: usize,
    pub cols: usize,
    pub seconds: Option<f64>,
    /// The least time that the ceilings allow, over that time.
    pub share: Option<f64>,
    /// Which of them that is: `bandwidth` or `arithmetic`.
    pub bound: Option<&'static str>,
}

impl Ceilings {
    pub fn measure(gpu: &Gpu) -> Result<Self> {
        Ok(Self {
            bytes_per_second: gpu.read_bandwidth()?,
            multiplies_per_second: gpu.multiply_rate()?,
        })
    }

    /// The least seconds for a row, by each ceiling.
    fn floors(&self, case: &Case, entries: f64) -> [f64; 2] {
        [
            case.row_bytes(entries) / self.bytes_per_second,
            case.multiplies() / self.multiplies_per_second,
        ]
    }

    fn timed_rows(&self, gpu: &Gpu, case: &Case) -> usize {
        let ([reading, multiplying], info) = (self.floors(case, case.row_entries()), gpu.info());
        let room = info
            .memory_bytes
            .map_or(MOST_BYTES, |bytes| bytes as f64 / 8.0);
        let rows = (READ_SECONDS / reading).min(MULTIPLY_SECONDS / multiplying);
        match info.kind {
            DeviceKind::Software => 0,
            // A response takes host memory, and an answer for each row a readback.
            _ => rows.min(room.min(MOST_BYTES) / case.row_bytes(case.row_entries().max(16.0)))
                as usize,
        }
    }
}

/// Runs every kernel. `starting` is told each one's name, its number and the number of all.
pub fn all(
    gpu: &Gpu,
    ceilings: Option<Ceilings>,
    mut starting: impl FnMut(&str, usize, usize),
) -> Vec<Check> {
    let cases = cases::all(gpu);
    let run = |(index, case): (usize, &Case)| {
        starting(case.kernel, index, cases.len());
        let mut check = Check {
            kernel: case.kernel,
            shape: case.shape(),
            error: None,
            passed: false,
            failure: None,
            rows: 0,
            cols: case.columns,
            seconds: None,
            share: None,
            bound: None,
        };
        if let Err(error) = check.fill(gpu, case, ceilings) {
            (check.passed, check.failure) = (false, Some(error.to_string()));
        }
        check
    };
    cases.iter().enumerate().map(run).collect()
}

impl Check {
    fn fill(&mut self, gpu: &Gpu, case: &Case, ceilings: Option<Ceilings>) -> Result<()> {
        // An odd number, so that the last rows fill no workgroup.
        let checked_rows =
            (CHECKED_VALUES / case.row_entries() as usize / case.outputs).clamp(200, 20_000) | 1;
        let error = Trial::new(case, checked_rows)?.error(gpu)?;
        let is_half = matches!(
            case.call,
            Call::Hessian(Precision::Half) | Call::Product(Precision::Half)
        );
        self.error = Some(error).filter(|error| error.is_finite());
        self.passed = error <= if is_half { ALLOWED_IN_HALF } else { ALLOWED };

        let timed_rows = ceilings.map_or(0, |ceilings| ceilings.timed_rows(gpu, case));
        let timed = Trial::new(case, timed_rows.max(checked_rows))?;
        let (rows, seconds) = timed.time(gpu)?;
        (self.rows, self.seconds) = (rows, Some(seconds));
        if let Some([reading, multiplying]) =
            ceilings.map(|ceilings| ceilings.floors(case, timed.row_entries()))
        {
            self.share = Some(rows as f64 * reading.max(multiplying) / seconds);
            self.bound = Some(if reading >= multiplying {
                "bandwidth"
            } else {
                "arithmetic"
            });
        }
        Ok(())
    }
}
