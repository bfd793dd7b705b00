//! `gradfit rates`.

mod trials;

use clap::Args;
use gradfit::internal::output::{count, describe_device, facts};
use gradfit::{FitOptions, Solver};
use serde_json::json;
pub use trials::Trials;

use crate::args::data::DataArgs;
use crate::args::device::DeviceArgs;
use crate::args::model::{ModelArgs, PenaltyArgs, set};
use crate::commands::fitting::Input;
use crate::console::{self, Status};
use crate::files;
use crate::plot::PlotFile;

const EXAMPLES: &str = "\
Examples:
  gradfit rates houses.csv --target price --plot rates.svg
  gradfit rates houses.csv --learning-rates 0.1,0.5,1 --max-iter 200";

/// Try gradient descent at several learning rates, side by side
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct RatesArgs {
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    descent: DescentArgs,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    penalty: PenaltyArgs,
    /// Print the result as one JSON document
    #[arg(long, help_heading = "Output")]
    json: bool,
    /// Draw a loss curve for each rate, as SVG or PNG
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    plot: Option<PlotFile>,
    #[command(flatten)]
    device: DeviceArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Descent")]
struct DescentArgs {
    /// The rates, which apply to z-scored features
    #[arg(
        long,
        value_name = "X,Y",
        value_delimiter = ',',
        default_value = "0.01,0.03,0.1,0.3,1,3",
        allow_negative_numbers = true
    )]
    learning_rates: Vec<f64>,
    /// The most iterations at each rate
    #[arg(long, value_name = "N", default_value_t = 50)]
    max_iter: usize,
    /// The error at which a rate has converged; 0 goes on to the limit [default: 1e-6]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    tol: Option<f64>,
}

impl RatesArgs {
    fn apply(&self, options: FitOptions) -> FitOptions {
        let options = self.penalty.apply(options).solver(Solver::Gd);
        set(options, self.descent.tol, FitOptions::tol).max_iter(self.descent.max_iter)
    }
}

pub fn run(args: RatesArgs) -> anyhow::Result<Status> {
    let rates = &args.descent.learning_rates;
    for &rate in rates {
        args.apply(args.model.provisional())
            .learning_rate(rate)
            .validate()?;
    }
    files::check_outputs(args.data.paths(), args.plot.iter().map(PlotFile::path))?;
    let mut input = Input::load(&args.data, &args.model, None, args.device.start()?)?;
    input.require_one_target("rates")?;

    let mut trials = input.work(|training, bar| {
        let options = args.apply(args.model.options_for(training));
        Trials::run(&options, &training.data, &training.response, rates, bar)
    })?;
    input.complete(&mut trials.start);
    let report = &trials.start.report;

    if let Some(file) = &args.plot {
        file.save(&trials.chart("Gradient descent by learning rate"))?;
    }
    if args.json {
        let mut document = trials.json();
        document["warnings"] = json!(report.warnings);
        console::print_json(document)?;
    } else {
        let mut lines = input.notes().to_vec();
        lines.push(("Rows", format!("{} used", count(report.rows_used))));
        lines.push(("Device", describe_device(report.device.as_ref())));
        console::print(&format!(
            "Gradient descent by learning rate\n\n{}\n{}\n{}\n",
            facts(&lines),
            trials.table().render(),
            trials.stability()
        ))?;
    }
    console::warn(&report.warnings);
    Ok(Status::Done)
}
