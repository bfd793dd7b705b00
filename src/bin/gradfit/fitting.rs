//! What `fit`, `cv` and `rates` do before and after the fitting itself.

use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Args;
use gradfit::{Device, Fit, StopReason};

use crate::console::{self, Status, usage};
use crate::data_args::{DataArgs, Training};
use crate::fit_args::ModelArgs;
use crate::plot::PlotFile;
use crate::progress::Bar;
use crate::{figures, files};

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
        group: Option<&str>,
        device: Device,
    ) -> anyhow::Result<Self> {
        let (source, started) = (data.source(), Instant::now());
        let _bar = Bar::start(&format!("reading {source}"));
        let mut training = data.load(model.family, group)?;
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
        let report = &mut fit.report;

        report.seconds.read = self.read_seconds;
        report.seconds.total += self.read_seconds;
        report.warnings.splice(..0, self.training.warnings.clone());
        self.training.attach(&mut fit.model);
    }
}

/// Where a fitted model and its report go.
#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// Print the report as one JSON document
    #[arg(long)]
    json: bool,
    /// Save the model as JSON, for `predict` and `score`
    #[arg(short, long, value_name = "MODEL")]
    output: Option<PathBuf>,
    /// Save the coefficient table as CSV, with odds or rate ratios
    #[arg(long, value_name = "FILE")]
    table: Option<PathBuf>,
    /// Draw the data with the fitted line or decision boundary, as SVG or PNG
    #[arg(long, value_name = "FILE")]
    plot_data: Option<PlotFile>,
}

impl OutputArgs {
    /// Checks these files and the command's own `plots`, before any data are read.
    pub fn check(&self, data: &DataArgs, plots: &[&Option<PlotFile>]) -> anyhow::Result<()> {
        if usize::from(self.json) + self.files_on_stdout() > 1 {
            return Err(usage(
                "only one of --json, -o and --table can have standard output",
            ));
        }
        let plots = plots.iter().copied().chain([&self.plot_data]).flatten();
        files::check_outputs(data.paths(), self.files().chain(plots.map(PlotFile::path)))
    }

    fn files(&self) -> impl Iterator<Item = &Path> {
        [&self.output, &self.table]
            .into_iter()
            .flatten()
            .map(PathBuf::as_path)
    }

    fn files_on_stdout(&self) -> usize {
        self.files().filter(|path| *path == Path::new("-")).count()
    }

    pub fn save(&self, fit: &Fit, input: &Input) -> anyhow::Result<()> {
        if let Some(path) = &self.output {
            fit.model.save(path)?;
        }
        if let Some(path) = &self.table {
            files::write(path, fit.coefficients_csv())?;
        }
        if let Some(file) = &self.plot_data {
            let Training { data, response, .. } = &input.training;
            figures::data_chart(&fit.model, data.features(), response)?.save(file)?;
        }
        Ok(())
    }

    /// Prints the report in the form that was asked for, unless a file has taken its place.
    pub fn print(
        &self,
        json: impl FnOnce() -> serde_json::Value,
        text: impl FnOnce() -> String,
    ) -> anyhow::Result<()> {
        if self.json {
            console::print_json(json())
        } else if self.files_on_stdout() == 0 {
            console::print(&text())
        } else {
            Ok(())
        }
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
