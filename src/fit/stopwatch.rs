//! Splitting a fit's wall-clock time into its parts.

use std::time::Instant;

use super::Seconds;
use crate::backend::gpu::Gpu;

/// Times the parts of a fit. Shaders compile when first used, and that time is moved to `setup`.
pub struct Stopwatch {
    pub seconds: Seconds,
    started: Instant,
    lap_started: Instant,
    /// With its setup time at the start of the lap.
    gpu: Option<(Gpu, f64)>,
}

impl Stopwatch {
    pub fn start() -> Self {
        Self {
            seconds: Seconds::default(),
            started: Instant::now(),
            lap_started: Instant::now(),
            gpu: None,
        }
    }

    pub fn watch(&mut self, gpu: &Gpu) {
        self.gpu = Some((gpu.clone(), gpu.setup_seconds()));
    }

    /// Adds the time since the last lap to one part.
    pub fn lap(&mut self, part: impl FnOnce(&mut Seconds) -> &mut f64) {
        let mut lap = std::mem::replace(&mut self.lap_started, Instant::now())
            .elapsed()
            .as_secs_f64();
        if let Some((gpu, before)) = &mut self.gpu {
            let now = gpu.setup_seconds();
            let compiling = (now - std::mem::replace(before, now)).min(lap);
            self.seconds.setup += compiling;
            lap -= compiling;
        }
        *part(&mut self.seconds) += lap;
    }

    pub fn read(&self) -> Seconds {
        Seconds {
            total: self.started.elapsed().as_secs_f64(),
            ..self.seconds
        }
    }
}
