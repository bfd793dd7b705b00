//! What was measured, and the speed-ups that follow from it.

use gradfit::{Family, Solver, StopReason};
use serde::Serialize;

use super::Task;

pub struct Results {
    pub groups: Vec<Group>,
    pub notes: Vec<String>,
    pub repeats: usize,
}

/// The runs of one task on one data set.
pub struct Group {
    pub task: Task,
    /// What sets the work apart from a plain fit.
    pub detail: Option<String>,
    pub source: String,
    pub family: Family,
    pub rows: usize,
    pub columns: usize,
    pub runs: Vec<Run>,
}

/// One solver on one backend.
pub struct Run {
    pub solver: Solver,
    pub on_adapter: bool,
    /// From rows on the host and an unopened device, to verified coefficients.
    pub cold: Timing,
    pub cold_parts: Parts,
    pub upload: Timing,
    pub verify: Timing,
    /// The solver alone, on rows that are already on the device.
    pub warm: Timing,
    /// The reads of the data in a warm solve.
    pub passes: f64,
    /// The speed of those reads and the device's limit, in bytes a second.
    pub speed: f64,
    pub ceiling: f64,
    pub error: Option<f64>,
    pub stop_reason: StopReason,
}

/// The seconds of a cold fit, with nothing left out.
#[derive(Clone, Copy, Serialize)]
pub struct Parts {
    pub setup: f64,
    pub upload: f64,
    pub solve: f64,
    pub verify: f64,
}

/// The CPU's time over the adapter's.
#[derive(Clone, Copy, Serialize)]
pub struct SpeedUp {
    pub cold: f64,
    /// Of a verified refit, since the CPU's answer needs no check.
    pub warm: f64,
}

/// Seconds, over the repeats.
#[derive(Clone, Copy, Serialize)]
pub struct Timing {
    pub median: f64,
    pub min: f64,
    pub max: f64,
}

impl Timing {
    /// There must be at least one value.
    pub fn of(seconds: impl IntoIterator<Item = f64>) -> Self {
        let mut sorted: Vec<f64> = seconds.into_iter().collect();
        sorted.sort_by(f64::total_cmp);
        let last = sorted.len() - 1;
        Self {
            median: sorted[last / 2].midpoint(sorted[last.div_ceil(2)]),
            min: sorted[0],
            max: sorted[last],
        }
    }
}

impl Parts {
    pub fn total(&self) -> f64 {
        self.setup + self.upload + self.solve + self.verify
    }

    /// Those of the median fit, of at least one. The medians of the parts would not add up.
    pub fn of_median(fits: &[Self]) -> Self {
        let mut sorted = fits.to_vec();
        sorted.sort_by(|a, b| a.total().total_cmp(&b.total()));
        let last = sorted.len() - 1;
        let (low, high) = (sorted[last / 2], sorted[last.div_ceil(2)]);
        Self {
            setup: low.setup.midpoint(high.setup),
            upload: low.upload.midpoint(high.upload),
            solve: low.solve.midpoint(high.solve),
            verify: low.verify.midpoint(high.verify),
        }
    }
}

impl Run {
    fn verified_refit(&self) -> f64 {
        self.warm.median
            + if self.on_adapter {
                self.verify.median
            } else {
                0.0
            }
    }
}

impl Group {
    /// Of a run on the adapter, over the same solver on the CPU.
    pub fn speed_up(&self, run: &Run) -> Option<SpeedUp> {
        let same_solver = |other: &Run| other.solver == run.solver;
        self.compare(same_solver).filter(|_| run.on_adapter)
    }

    /// With each backend's fastest solver, of those that reach an answer.
    pub fn best_speed_up(&self) -> Option<SpeedUp> {
        self.compare(|run| run.stop_reason == StopReason::Converged)
    }

    fn compare(&self, counts: impl Fn(&Run) -> bool) -> Option<SpeedUp> {
        let ratio = |time: fn(&Run) -> f64| {
            let [cpu, adapter] = [false, true].map(|on_adapter| {
                let runs = self.runs.iter().filter(|run| run.on_adapter == on_adapter);
                runs.filter(|run| counts(run)).map(time).reduce(f64::min)
            });
            Some(cpu? / adapter?)
        };
        Some(SpeedUp {
            cold: ratio(|run| run.cold.median)?,
            warm: ratio(Run::verified_refit)?,
        })
    }
}
