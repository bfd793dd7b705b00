//! What `fit`, `cv` and `rates` do before and after the fitting itself.

use std::time::Instant;

use gradfit::internal::base::settings::Setting;
use gradfit::internal::design::Training;
use gradfit::{Device, Fit, FitOptions, StopReason};

use crate::args::data::DataArgs;
use crate::args::model::ModelArgs;
use crate::console::{self, Status, usage};
use crate::progress::Bar;

/// The data of a command, read and on their device.
pub struct Input {
    pub training: Training,
    source: String,
    read_seconds: f64,
}

impl Input {
    pub fn load(
        data: &DataArgs,
        model: &ModelArgs,
        group: Option<(&str, Setting)>,
        device: Device,
    ) -> anyhow::Result<Self> {
        let (source, started) = (data.source(), Instant::now());
        let _bar = Bar::start(&format!("reading {source}"));
        let mut training = data.load(model, group)?;
        if model.no_intercept {
            training.warn_of_references_without_intercept();
        }
        training.data = training.data.on(device);
        Ok(Self {
            training,
            source,
            read_seconds: started.elapsed().as_secs_f64(),
        })
    }

    /// For what cannot take several targets.
    pub fn require_one_target(&self, what: &str) -> anyhow::Result<()> {
        match self.training.targets {
            Some(_) => Err(usage(format!("{what} takes one target, not several"))),
            None => Ok(()),
        }
    }

    /// Forgets what was learnt from the rows that these options hold out.
    pub fn set_aside_holdout(&mut self, options: &FitOptions) -> anyhow::Result<()> {
        Ok(options.set_aside_holdout(&mut self.training)?)
    }

    /// Runs `work` under a progress bar. If it fails, the reader's warnings may be the cause, so
    /// they are shown.
    pub fn work<T>(
        &mut self,
        mut work: impl FnMut(&Training, &Bar) -> gradfit::Result<T>,
    ) -> anyhow::Result<T> {
        let bar = Bar::start("starting");
        let outcome = self.training.run(|training| work(training, &bar));
        drop(bar);
        Ok(outcome.inspect_err(|_| console::warn(&self.training.warnings))?)
    }

    /// The lines of a report that say what was read, and what was assumed about it.
    pub fn notes(&self) -> [(&'static str, String); 3] {
        let training = &self.training;
        let chosen = if training.target_is_default {
            " (the last column; --target chooses another)"
        } else {
            ""
        };
        [
            ("Data", self.source.clone()),
            ("Target", format!("{}{chosen}", training.target)),
            (
                "Family",
                format!("{} ({})", training.family, training.family_reason),
            ),
        ]
    }

    /// Adds what only the reader knows to a fit.
    pub fn complete(&self, fit: &mut Fit) {
        fit.report.seconds.read = self.read_seconds;
        fit.report.seconds.total += self.read_seconds;
        fit.complete_from(&self.training);
    }
}

/// With no tolerance, a limit is what the user asked for.
pub fn status(fit: &Fit, has_no_tolerance: bool) -> Status {
    match fit.report.stop_reason {
        StopReason::Converged => Status::Done,
        StopReason::IterationLimit | StopReason::NoProgress if has_no_tolerance => Status::Done,
        _ => Status::NotConverged,
    }
}
