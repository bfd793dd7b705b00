//! A data set to time fits on, and its optimum.

use gradfit::internal::backend::cpu;
use gradfit::ndarray::{Array2, ArrayView1, Axis};
use gradfit::{Dataset, Device, Family, Fit, FitOptions};

use super::CompareArgs;
use super::task::{FOLDS, PENALTIES, Task, Wanted};
use crate::console::{self, usage};

/// Larger synthetic data are generated as they are read.
const MOST_STORED_VALUES: usize = 1 << 30;
/// Far below any error that is worth reporting, and within reach of float64.
pub const OPTIMUM_TOL: f64 = 1e-10;

pub struct Workload {
    pub task: Task,
    pub source: String,
    pub family: Family,
    pub data: Dataset<'static>,
    pub response: Wanted,
    /// The CPU's best fit.
    pub optimum: Fit,
}

impl Workload {
    /// The file's rows, for each of the tasks.
    pub fn read(args: &CompareArgs, tasks: &[Task]) -> anyhow::Result<Vec<Self>> {
        let mut training = args.data.load(&args.model, None)?;
        if training.targets.is_some() {
            return Err(usage(
                "compare takes one target of DATA; --workload targets makes its own",
            ));
        }
        if training.has_intercept() == args.model.no_intercept {
            return Err(usage(
                "to compare fits without an intercept, add --no-intercept",
            ));
        }
        let (family, mut workloads) = (training.family, Vec::new());
        for &task in tasks {
            let problem = args.problem(task, family);
            let optimum = training.run(|now| {
                optimum(
                    task,
                    &problem,
                    &now.data,
                    &Wanted::One(now.response.clone()),
                )
            })?;
            workloads.push(Self {
                task,
                source: args.data.source(),
                family,
                data: training.data.clone(),
                response: Wanted::One(training.response.clone()),
                optimum,
            });
        }
        console::warn(&training.warnings);
        Ok(workloads)
    }

    pub fn draw(
        args: &CompareArgs,
        task: Task,
        (rows, columns): (usize, usize),
    ) -> anyhow::Result<Self> {
        let (recipe, family) = (args.recipe(task, rows, columns)?, args.family(task));
        let is_sparse = args.synthetic.recipe.is_sparse();
        let is_generated =
            args.synthetic.generate || rows.saturating_mul(columns) > MOST_STORED_VALUES;
        let (data, response) = match (is_generated || is_sparse, task == Task::Targets) {
            (true, false) => recipe.generate().map(|(x, y)| (x.into(), Wanted::One(y)))?,
            (true, true) => recipe
                .generate_targets()
                .map(|(x, y)| (x.into(), Wanted::Several(y)))?,
            (false, has_several) => {
                let (x, y) = recipe.blocks()?.read(0..rows);
                let wanted = match has_several {
                    true => {
                        Wanted::Several(Array2::from_shape_vec((rows, y.len() / rows), y)?.into())
                    }
                    false => Wanted::One(y.into()),
                };
                (Dataset::new(x), wanted)
            }
        };
        let source = if is_sparse {
            "synthetic, sparse"
        } else if is_generated {
            "synthetic, generated as read"
        } else {
            "synthetic"
        };
        Ok(Self {
            task,
            source: source.into(),
            family,
            optimum: optimum(task, &args.problem(task, family), &data, &response)?,
            data,
            response,
        })
    }

    /// What sets the work apart from a plain fit.
    pub fn detail(&self) -> Option<String> {
        match self.task {
            Task::Fit => None,
            Task::Cv => Some(format!("{FOLDS} folds x {PENALTIES} penalties")),
            Task::Targets => Some(format!("{} targets", self.optimum.model.targets().len())),
            Task::Classes => Some(format!("{} classes", self.optimum.model.classes()?.len())),
        }
    }

    /// A fit's distance from the optimum, measured as `--tol` is. `None` where there is no optimum.
    pub fn error(&self, fit: &Fit) -> Option<f64> {
        let report = &self.optimum.report;
        let certain = report.verification?.estimated_error? < 100.0 * OPTIMUM_TOL;
        let (center, scale) = self.target_units();
        let mut best = report.standardized.clone();
        let gap = largest(&(&fit.report.standardized - &best));
        best[[0, 0]] -= center;
        // Cross-validation may choose a neighbouring penalty, whose optimum is another.
        (certain && fit.report.l2 == report.l2).then(|| gap / largest(&best).max(scale))
    }

    /// What z-scores a linear target.
    fn target_units(&self) -> (f64, f64) {
        // Several targets are synthetic, with a mean near 0 and a spread a little over 1.
        let (Wanted::One(response), true) = (&self.response, self.family.loss().is_quadratic())
        else {
            return (0.0, 1.0);
        };
        let target = ArrayView1::from(response.target()).insert_axis(Axis(1));
        let weights: Vec<f64> = (0..target.len()).map(|i| response.weight(i)).collect();
        let moments = cpu::moments(&target.into(), Some(&weights));
        let spread = moments.population_sd(0);
        (moments.mean[0], if spread > 0.0 { spread } else { 1.0 })
    }
}

fn optimum(
    task: Task,
    problem: &FitOptions,
    data: &Dataset<'_>,
    target: &Wanted,
) -> gradfit::Result<Fit> {
    let data = data.clone().on(Device::cpu());
    let mut options = problem.clone().tol(OPTIMUM_TOL);
    if task == Task::Cv {
        options = options.l2(task.run(problem, &data, target)?.report.l2);
    }
    Task::Fit.run(&options, &data, target)
}

fn largest(values: &Array2<f64>) -> f64 {
    values.fold(0.0, |most, value| value.abs().max(most))
}
