//! Measuring how near a method gets to the optimum, and how soon.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use anyhow::Context;
use gradfit::{Dataset, Device, Family, Features, Fit, FitOptions, Response, Stage};
use ndarray::Array2;
use serde::Serialize;

pub const REPEATS: usize = 3;
/// A fit that takes this long is not repeated, since noise is a small part of it.
const PATIENCE: Duration = Duration::from_millis(250);

#[derive(Serialize)]
pub struct Point {
    pub passes: f64,
    /// `None` within the first epoch, where recording the loss after each update would be timed.
    pub seconds: Option<f64>,
    pub excess_loss: f64,
}

/// One data set, with its optimum.
pub struct Course {
    data: Dataset<'static>,
    on_cpu: Dataset<'static>,
    response: Response<'static>,
    pub optimum: Fit,
}

impl Course {
    pub fn new(
        generated: &Features<'_>,
        response: Response<'static>,
        device: &Device,
    ) -> anyhow::Result<Self> {
        // Stored rows, so that generating them again is no part of any timing.
        let values = (0..generated.rows())
            .filter_map(|row| generated.row(row))
            .flatten();
        let values = values.map(|value| value as f32).collect();
        let rows = Array2::from_shape_vec((generated.rows(), generated.columns()), values)?;
        let data = Dataset::new(rows).on(device.clone());
        let optimum = FitOptions::new(Family::Logistic)
            .tol(1e-10)
            .fit(&data, &response)?;
        Ok(Self {
            on_cpu: data.clone().on(Device::cpu()),
            data,
            response,
            optimum,
        })
    }

    /// A fit that is known to make this many passes.
    pub fn untimed(&self, options: FitOptions, passes: f64) -> anyhow::Result<Point> {
        let fit = options.fit(&self.data, &self.response)?;
        Ok(Point {
            passes,
            seconds: None,
            excess_loss: self.excess(&fit)?,
        })
    }

    fn excess(&self, fit: &Fit) -> anyhow::Result<f64> {
        let loss = fit.model.score(&self.on_cpu, &self.response)?.log_loss;
        Ok(loss.context("a logistic model has no log loss")? - self.optimum.report.objective)
    }

    pub fn timed(&self, options: FitOptions) -> anyhow::Result<Point> {
        let started = Instant::now();
        let (fit, mut seconds) = self.fit_and_time(&options)?;
        for _ in (1..REPEATS).take_while(|_| started.elapsed() < PATIENCE) {
            seconds = seconds.min(self.fit_and_time(&options)?.1);
        }
        Ok(Point {
            passes: fit.report.iterations as f64,
            seconds: Some(seconds),
            excess_loss: self.excess(&fit)?,
        })
    }

    /// Times the iterations alone. Choosing a rate, which comes first, is no part of the methods.
    fn fit_and_time(&self, options: &FitOptions) -> gradfit::Result<(Fit, f64)> {
        let (mut prepared, mut lead_in) = (Instant::now(), None);
        let fit = options.fit_observed(&self.data, &self.response, |progress| {
            match progress.stage {
                Stage::Prepare => prepared = Instant::now(),
                Stage::Solve => _ = lead_in.get_or_insert_with(|| prepared.elapsed()),
                _ => {}
            }
            ControlFlow::Continue(())
        })?;
        let seconds = fit.report.seconds.solve - lead_in.unwrap_or_default().as_secs_f64();
        Ok((fit, seconds))
    }
}
