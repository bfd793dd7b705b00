//! Splitting a fit's wall-clock time into its parts.

use std::sync::Arc;
use std::time::Instant;

use super::Seconds;
use super::report::Fit;
use crate::base::work::Meter;

/// Times the parts of a fit. Waiting for the driver or a compiler counts as `setup` in all of them.
pub struct Stopwatch {
    /// Whoever works for this fit adds to it.
    pub meter: Arc<Meter>,
    seconds: Seconds,
    started: Instant,
    lap_started: Instant,
}

impl Stopwatch {
    pub fn start() -> Self {
        Self {
            meter: Arc::default(),
            seconds: Seconds::default(),
            started: Instant::now(),
            lap_started: Instant::now(),
        }
    }

    /// Adds the time since the last lap to one part.
    pub fn lap(&mut self, part: impl FnOnce(&mut Seconds) -> &mut f64) {
        let lap = std::mem::replace(&mut self.lap_started, Instant::now()).elapsed();
        let before = std::mem::replace(&mut self.seconds.setup, self.meter.setup.seconds());
        let own = lap.as_secs_f64() - (self.seconds.setup - before);
        *part(&mut self.seconds) += own.max(0.0);
    }

    pub fn read(&self) -> Seconds {
        Seconds {
            waiting: self.meter.waiting.seconds(),
            total: self.started.elapsed().as_secs_f64(),
            ..self.seconds
        }
    }

    /// Gives a finished fit its times, its counts in units of `rows`, and its model's statistics.
    pub fn stamp(&self, fit: &mut Fit, rows: usize) {
        fit.keep_statistics();
        (fit.report.work, fit.report.seconds) = (self.meter.work(rows), self.read());
    }
}
