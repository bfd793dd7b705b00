//! `gradfit cv`.

use std::collections::HashMap;

use clap::Args;
use gradfit::internal::base::settings::{FOLD_COLUMN, GROUP};
use gradfit::internal::design::Training;
use gradfit::internal::output::{cv_json, cv_summary};
use gradfit::{CrossValidation, FitOptions, Metric};

use super::fitting::{self, Input};
use crate::args::data::DataArgs;
use crate::args::device::DeviceArgs;
use crate::args::model::{HoldoutArgs, ModelArgs, SolverArgs, set};
use crate::args::output::OutputArgs;
use crate::args::restraints::RestraintArgs;
use crate::console::{self, Status, usage};
use crate::plot::{PlotFile, figures};

const EXAMPLES: &str = "\
Examples:
  gradfit cv votes.csv --target vote --standardize -o model.json
  gradfit cv votes.csv --target vote --l1-ratio 1 --plot score.svg --plot-path path.svg
  gradfit cv visits.csv --target cost --group patient --penalties 0.001,0.01,0.1";

/// Choose the penalty by cross-validation, and refit the best
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct CvArgs {
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    path: PathArgs,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    restraints: RestraintArgs,
    #[command(flatten)]
    holdout: HoldoutArgs,
    #[command(flatten)]
    output: OutputArgs,
    /// Draw the metric against the penalty, as SVG or PNG
    #[arg(long, value_name = "FILE")]
    plot: Option<PlotFile>,
    /// Draw the coefficients against the penalty, as SVG or PNG
    #[arg(long, value_name = "FILE")]
    plot_path: Option<PlotFile>,
    #[command(flatten)]
    solver: SolverArgs,
    #[command(flatten)]
    device: DeviceArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Cross-validation")]
struct PathArgs {
    /// The number of seeded, stratified folds
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = parse_folds)]
    folds: usize,
    /// Rows with the same value in this column share a fold
    #[arg(long, value_name = "COL")]
    group: Option<String>,
    /// Test each fold on later rows than it is fitted to, in the order of the file
    #[arg(long, conflicts_with_all = ["group", "holdout"])]
    time_splits: bool,
    /// Your own folds: each value in this column is one
    #[arg(long, value_name = "COL", conflicts_with_all = ["folds", "group", "time_splits"])]
    fold_column: Option<String>,
    /// A fold for each row, which for a ridge on wide data costs no more than five
    #[arg(long, conflicts_with_all = ["folds", "group", "time_splits", "fold_column"])]
    leave_one_out: bool,
    /// The lasso's share of the penalty: 0 is ridge, 1 is lasso
    #[arg(
        long,
        value_name = "X",
        default_value_t = 0.0,
        allow_negative_numbers = true
    )]
    l1_ratio: f64,
    /// The penalties to try [default: a path derived from the data]
    #[arg(
        long,
        value_name = "X,Y",
        value_delimiter = ',',
        allow_negative_numbers = true
    )]
    penalties: Option<Vec<f64>>,
    /// The number of penalties on the default path [default: 20]
    #[arg(long, value_name = "N", conflicts_with = "penalties")]
    path_length: Option<usize>,
    /// rmse, mae, r2, log_loss, accuracy, auc or deviance [default: the family's loss]
    #[arg(long)]
    metric: Option<Metric>,
    /// Known only so that its refusal can say what to use.
    #[arg(long = "l2", alias = "l1", hide = true)]
    fixed_penalty: Option<f64>,
}

impl CvArgs {
    fn apply(&self, options: FitOptions) -> FitOptions {
        self.holdout
            .apply(self.solver.apply(self.restraints.apply(options)))
    }

    fn plan(&self, options: FitOptions) -> CrossValidation {
        let path = &self.path;
        let plan = CrossValidation::new(self.apply(options));
        let plan = match path.leave_one_out {
            true => plan.leave_one_out(),
            false => plan.folds(path.folds),
        };
        let plan = plan.l1_ratio(path.l1_ratio);
        let plan = set(plan, path.penalties.clone(), CrossValidation::penalties);
        set(plan, path.path_length, CrossValidation::path_length)
    }
}

pub fn run(args: CvArgs) -> anyhow::Result<Status> {
    if args.path.fixed_penalty.is_some() {
        return Err(usage(
            "cv chooses the penalty itself; in place of --l1 and --l2, give --l1-ratio and --penalties",
        ));
    }
    // Whether a metric applies depends on the family, which the data may have to decide.
    let known_metric = args.model.family.and(args.path.metric);
    set(
        args.plan(args.model.provisional()),
        known_metric,
        CrossValidation::metric,
    )
    .validate()?;
    args.output
        .check(&args.data, &[&args.plot, &args.plot_path])?;
    let by_group = args.path.group.as_deref().map(|name| (name, GROUP));
    let group = by_group.or(args
        .path
        .fold_column
        .as_deref()
        .map(|name| (name, FOLD_COLUMN)));
    let mut input = Input::load(&args.data, &args.model, group, args.device.start()?)?;
    input.require_one_target("cv")?;
    input.set_aside_holdout(&args.apply(args.model.options_for(&input.training)))?;

    let mut cv = input.work(|training, bar| {
        let plan = args.plan(args.model.options_for(training));
        let plan = set(plan, args.path.metric, CrossValidation::metric);
        let plan = match args.path.fold_column {
            Some(_) => plan.fold_of_each_row(folds_by_group(training)),
            None => set(plan, training.groups.clone(), CrossValidation::groups),
        };
        let splits = (args.path.time_splits).then(|| splits_in_time(training, args.path.folds));
        let plan = set(plan, splits.transpose()?, CrossValidation::splits);
        let (data, response, observer) = (&training.data, &training.response, |step: &_| {
            bar.observe(step)
        });
        match training.has_imputed_means() {
            true => plan.fit_relearning(
                data,
                response,
                |weights| training.with_means_of(weights),
                observer,
            ),
            false => plan.fit_observed(data, response, observer),
        }
    })?;
    input.complete(&mut cv.fit);

    args.output.save(&cv.fit, &input.training)?;
    if let Some(file) = &args.plot {
        file.save(&figures::score_chart(&cv))?;
    }
    if let Some(file) = &args.plot_path {
        file.save(&figures::coefficient_paths(&cv))?;
    }
    args.output.print(
        || cv_json(&cv),
        || cv_summary(&cv, &input.notes(), &args.output.show(&cv.fit)),
    )?;
    console::warn(&cv.fit.report.warnings);
    Ok(fitting::status(&cv.fit, args.solver.has_no_tolerance()))
}

/// A fold for each group that has a row to fit, in the order in which they first appear.
fn folds_by_group(training: &Training) -> Vec<u32> {
    let mut folds = HashMap::new();
    let fold = |(row, &group): (usize, &u64)| {
        let next = folds.len() as u32;
        match training.response.weight(row) > 0.0 {
            true => *folds.entry(group).or_insert(next),
            false => 0,
        }
    };
    training
        .groups
        .iter()
        .flatten()
        .enumerate()
        .map(fold)
        .collect()
}

/// As scikit-learn's `TimeSeriesSplit`: the last rows in equal tests, each fitted to all before it.
fn splits_in_time(
    training: &Training,
    folds: usize,
) -> gradfit::Result<Vec<(Vec<usize>, Vec<usize>)>> {
    let mut rows = Vec::from_iter(0..training.data.features().rows());
    rows.retain(|&row| training.response.weight(row) > 0.0);
    let size = rows.len() / folds.saturating_add(1);
    if size == 0 {
        let fault = format!("{} rows are too few for {folds} splits in time", rows.len());
        return Err(gradfit::Error::Data(fault));
    }
    let starts = (1..=folds).rev().map(|left| rows.len() - left * size);
    Ok(starts
        .map(|start| (rows[..start].to_vec(), rows[start..start + size].to_vec()))
        .collect())
}

fn parse_folds(text: &str) -> Result<usize, &'static str> {
    let folds = text.parse().ok().filter(|&folds| folds >= 2);
    folds.ok_or("give 2 folds or more")
}
