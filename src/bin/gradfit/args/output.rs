//! The options that say what to write.

use std::path::{Path, PathBuf};

use clap::Args;
use gradfit::internal::design::Training;
use gradfit::{Fit, Show};

use super::data::DataArgs;
use super::show::ShowArgs;
use crate::console::{self, usage};
use crate::files;
use crate::plot::{PlotFile, figures};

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
    /// The tables that the command itself will write.
    #[arg(skip)]
    pub others: Vec<PathBuf>,
    #[command(flatten)]
    show: ShowArgs,
}

impl OutputArgs {
    /// Checks these files and the command's own `plots`, before any data are read.
    pub fn check(&self, data: &DataArgs, plots: &[&Option<PlotFile>]) -> anyhow::Result<()> {
        if usize::from(self.json) + self.files_on_stdout() > 1 {
            return Err(usage(
                "only one of --json, -o and the tables can have standard output",
            ));
        }
        let plots = plots.iter().copied().chain([&self.plot_data]).flatten();
        files::check_outputs(data.paths(), self.files().chain(plots.map(PlotFile::path)))
    }

    /// A name that the model lacks does not cost the fit its report.
    pub fn show(&self, fit: &Fit) -> Show {
        let show = self.show.choice();
        show.check(&[&fit.model])
            .map(|()| show)
            .unwrap_or_else(|fault| {
                console::say("warning", &fault.to_string());
                Show::Main
            })
    }

    pub fn plots_data(&self) -> bool {
        self.plot_data.is_some()
    }

    fn files(&self) -> impl Iterator<Item = &Path> {
        [&self.output, &self.table]
            .into_iter()
            .flatten()
            .chain(&self.others)
            .map(PathBuf::as_path)
    }

    fn files_on_stdout(&self) -> usize {
        self.files().filter(|path| *path == Path::new("-")).count()
    }

    pub fn save(&self, fit: &Fit, training: &Training) -> anyhow::Result<()> {
        if let Some(path) = &self.output {
            files::writing(|| fit.model.save(path))?;
        }
        if let Some(path) = &self.table {
            files::write(path, fit.coefficients_csv())?;
        }
        if let Some(file) = &self.plot_data {
            let Training { data, response, .. } = training;
            file.save(&figures::data_chart(&fit.model, data.features(), response)?)?;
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
