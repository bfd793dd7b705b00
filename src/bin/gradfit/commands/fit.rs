//! `gradfit fit`.

use clap::Args;
use gradfit::FitOptions;
use gradfit::internal::output::{fit_json, fit_summary};

use super::fitting::{self, Input};
use crate::args::data::DataArgs;
use crate::args::device::DeviceArgs;
use crate::args::inference::InferenceArgs;
use crate::args::model::{HoldoutArgs, ModelArgs, PenaltyArgs, SolverArgs};
use crate::args::output::OutputArgs;
use crate::args::questions::QuestionArgs;
use crate::args::restraints::RestraintArgs;
use crate::console::{self, Status};
use crate::plot::{PlotFile, figures};

const EXAMPLES: &str = "\
Examples:
  gradfit fit votes.csv --target vote --std-errors
  gradfit fit votes.csv --target vote --l2 0.01 --holdout 0.2 -o model.json
  gradfit fit claims.csv --target claims --exposure years --table ratios.csv
  gradfit fit large.npy --backend gpu --solver gd --plot loss.svg";

/// Fit a model and report it
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct FitArgs {
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    penalty: PenaltyArgs,
    #[command(flatten)]
    restraints: RestraintArgs,
    /// Of the many best fits of too many or redundant columns, take that of least |w|^2
    #[arg(long)]
    least_norm: bool,
    /// Add Firth's penalty, which keeps a logistic or poisson fit finite under separation
    #[arg(long)]
    firth: bool,
    #[command(flatten)]
    holdout: HoldoutArgs,
    #[command(flatten)]
    inference: InferenceArgs,
    #[command(flatten)]
    questions: QuestionArgs,
    #[command(flatten)]
    output: OutputArgs,
    /// Draw the loss curve, as SVG or PNG
    #[arg(long, value_name = "FILE")]
    plot: Option<PlotFile>,
    /// Print a compact loss curve below the report
    #[arg(long, conflicts_with = "json")]
    curve: bool,
    #[command(flatten)]
    solver: SolverArgs,
    #[command(flatten)]
    device: DeviceArgs,
}

impl FitArgs {
    fn apply(&self, options: FitOptions) -> FitOptions {
        let options = self
            .restraints
            .apply(options)
            .least_norm(self.least_norm)
            .firth(self.firth);
        let options = self
            .holdout
            .apply(self.solver.apply(self.penalty.apply(options)));
        self.questions.apply(self.inference.apply(options))
    }
}

pub fn run(mut args: FitArgs) -> anyhow::Result<Status> {
    args.data.clusters = args.inference.cluster.clone();
    // Whether Firth's penalty applies depends on the family, which the data may have to decide.
    let firth = args.firth && args.model.family.is_some();
    args.apply(args.model.provisional())
        .firth(firth)
        .validate()?;
    args.output.others = args.inference.files().map(Into::into).collect();
    args.output.check(&args.data, &[&args.plot])?;
    let mut input = Input::load(&args.data, &args.model, None, args.device.start()?)?;
    if args.output.plots_data() {
        input.require_one_target("--plot-data")?;
    }
    input.set_aside_holdout(&args.apply(args.model.options_for(&input.training)))?;

    let mut fit = input.work(|training, bar| {
        let options = args
            .apply(args.model.options_for(training))
            .with_design(training.design());
        let observer = |step: &_| bar.observe(step);
        let mut fit = match &training.targets {
            Some(targets) => options.fit_targets_observed(&training.data, targets, observer),
            None => options.fit_observed(&training.data, &training.response, observer),
        }?;
        options.add_effects(&mut fit, training)?;
        Ok(fit)
    })?;
    input.complete(&mut fit);

    args.output.save(&fit, &input.training)?;
    args.inference.save(&fit)?;
    let step = args.solver.step_name();
    if let Some(file) = &args.plot {
        let title = format!("Loss by {}", step.to_lowercase());
        file.save(&figures::loss_chart(&title, &fit, step))?;
    }
    let text = || {
        let mut text = fit_summary(&fit, &input.notes(), &args.output.show(&fit));
        if args.curve {
            text += &format!(
                "\n{}",
                figures::terminal_curve(&fit.report.loss_history, step)
            );
        }
        text
    };
    args.output.print(|| fit_json(&fit), text)?;
    console::warn(&fit.report.warnings);
    Ok(fitting::status(&fit, args.solver.has_no_tolerance()))
}
