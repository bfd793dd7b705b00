//! `gradfit compare`: the CPU against the GPU, solver by solver.

mod chart;
mod hardware;
mod json;
mod measure;
mod results;
mod task;
mod text;
mod workload;

use std::num::NonZeroUsize;

use anyhow::bail;
use clap::builder::ArgPredicate::IsPresent;
use clap::{Arg, Args, Command};
use gradfit::{Family, FitOptions, Solver, Synthetic};

use crate::args::data::DataArgs;
use crate::args::device::DeviceArgs;
use crate::args::model::{ModelArgs, PenaltyArgs, set};
use crate::commands::synth::{RecipeArgs, parse_count};
use crate::console::{self, Status, usage};
use crate::files::check_outputs;
use crate::plot::PlotFile;
use crate::progress::Bar;
use hardware::Hardware;
use measure::Bench;
use task::Task;
use workload::Workload;

const DEFAULT_COLUMNS: usize = 64;
const MANY_CLASSES: usize = 20;
const MANY_TARGETS: usize = 50;

/// Time the CPU against the GPU, solver by solver, on synthetic data or on your own
#[derive(Args)]
#[command(mut_args(make_data_optional), mut_arg("backend", explain_backend))]
#[command(mut_arg("l2", penalise_sparse_data))]
pub struct CompareArgs {
    /// The work to time [default: all but targets; only fit with DATA, --rows, --cols or --family]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    workload: Vec<Task>,
    /// The solvers to time, of auto, gd, sgd, newton and lbfgs [default: auto,newton,lbfgs; only
    /// auto for other work]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    solver: Vec<Solver>,
    /// How often to time each fit
    #[arg(long, value_name = "N", default_value = "3")]
    repeats: NonZeroUsize,
    /// The error allowed in the coefficients [default: 1e-6]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    tol: Option<f64>,
    /// The most iterations, which are epochs for sgd
    #[arg(long, value_name = "N")]
    max_iter: Option<usize>,
    /// Draw time against rows, as SVG or PNG
    #[arg(long, value_name = "FILE")]
    plot: Option<PlotFile>,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    synthetic: SyntheticArgs,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    penalty: PenaltyArgs,
    #[command(flatten)]
    device: DeviceArgs,
    #[command(flatten)]
    data: DataArgs,
}

/// DATA excludes the options of synthetic data, and the options of a file need it.
fn make_data_optional(arg: Arg) -> Arg {
    let of_data = DataArgs::augment_args(Command::new(""));
    let synthetic = [
        "rows",
        "cols",
        "generate",
        "correlation",
        "messy",
        "classes",
        "targets",
        "informative",
        "embedding",
        "nonzeros",
        "factors",
    ];
    if arg.get_id() == "data" {
        arg.required(false).conflicts_with_all(synthetic)
    } else if of_data
        .get_arguments()
        .any(|other| other.get_id() == arg.get_id())
    {
        // clap forgives a missing DATA wherever something that excludes it is given.
        arg.requires("data").conflicts_with_all(synthetic)
    } else {
        arg
    }
}

/// A rare word or level separates its rows, which leaves a plain fit without an optimum.
fn penalise_sparse_data(arg: Arg) -> Arg {
    (arg.default_value_ifs(["nonzeros", "factors"].map(|given| (given, IsPresent, "1e-4"))))
        .help("The ridge penalty, X/2 * |w|^2, added to the mean loss. Words and factors take 1e-4 by default")
}

fn explain_backend(arg: Arg) -> Arg {
    arg.help("Time only this backend. auto times both")
}

#[derive(Args)]
#[command(next_help_heading = "Synthetic data")]
struct SyntheticArgs {
    /// Numbers of rows [default: 10k,100k,1M, and fewer on a software adapter]
    #[arg(long, value_name = "N,N", value_delimiter = ',', value_parser = parse_count)]
    rows: Vec<usize>,
    /// Numbers of features [default: 64; 50k words; none with --factors]
    #[arg(long, value_name = "N,N", value_delimiter = ',', value_parser = parse_count)]
    cols: Vec<usize>,
    /// Generate the rows wherever they are read, with no copy on the host [default: above 4 GiB]
    #[arg(long, conflicts_with_all = ["nonzeros", "factors"])]
    generate: bool,
    #[command(flatten)]
    recipe: RecipeArgs,
}

impl CompareArgs {
    fn tasks(&self) -> Vec<Task> {
        let SyntheticArgs { rows, cols, .. } = &self.synthetic;
        let has_own_problem = self.data.data.is_some()
            || self.model.family.is_some()
            || self.synthetic.recipe.is_sparse()
            || !(rows.is_empty() && cols.is_empty());
        let mut tasks = match &self.workload[..] {
            [] if self.synthetic.recipe.targets.is_some() => vec![Task::Targets],
            [] if has_own_problem => vec![Task::Fit],
            [] => vec![Task::Fit, Task::Cv, Task::Classes],
            given => given.to_vec(),
        };
        tasks.sort();
        tasks.dedup();
        tasks
    }

    fn solvers(&self, task: Task) -> &[Solver] {
        match &self.solver[..] {
            // Sparse rows are usually too wide for a Hessian at every step.
            [] if task == Task::Fit && self.synthetic.recipe.is_sparse() => &[Solver::Auto],
            [] if task == Task::Fit => &[Solver::Auto, Solver::Newton, Solver::Lbfgs],
            [] => &[Solver::Auto],
            given => given,
        }
    }

    /// The family of synthetic data.
    fn family(&self, task: Task) -> Family {
        match task {
            Task::Classes => Family::Multinomial,
            Task::Targets => Family::Linear,
            Task::Fit | Task::Cv => {
                let mut recipe = self.synthetic.recipe.clone();
                recipe.targets = None;
                self.model.family.unwrap_or(recipe.family())
            }
        }
    }

    fn recipe(&self, task: Task, rows: usize, columns: usize) -> anyhow::Result<Synthetic> {
        let mut recipe = self.synthetic.recipe.clone();
        recipe.targets = (task == Task::Targets).then(|| recipe.targets.unwrap_or(MANY_TARGETS));
        if task == Task::Classes {
            recipe.classes = recipe.classes.or(Some(MANY_CLASSES));
        } else if self.tasks().contains(&Task::Classes) && !self.family(task).loss().is_softmax() {
            recipe.classes = None;
        }
        recipe.recipe(rows, columns, self.family(task))
    }

    /// The problem that every solver is given.
    fn problem(&self, task: Task, family: Family) -> FitOptions {
        let options = match task {
            Task::Cv => self.model.options(family),
            Task::Fit | Task::Classes | Task::Targets => {
                self.penalty.apply(self.model.options(family))
            }
        };
        options.seed(self.synthetic.recipe.seed).metrics(false)
    }

    fn options(&self, task: Task, family: Family, solver: Solver) -> FitOptions {
        let options = set(self.problem(task, family), self.tol, FitOptions::tol);
        set(options, self.max_iter, FitOptions::max_iter).solver(solver)
    }

    /// The shapes of the synthetic data, narrowest and then shortest first.
    fn shapes(&self, task: Task, hardware: &Hardware) -> Vec<(usize, usize)> {
        let rows: &[usize] = match (&self.synthetic.rows[..], task, hardware.is_software()) {
            ([], Task::Fit, false) => &[10_000, 100_000, 1_000_000],
            ([], Task::Fit, true) => &[2_000, 6_000, 20_000],
            ([], _, false) => &[100_000],
            ([], _, true) => &[2_000],
            (given, ..) => given,
        };
        let usual = |dense| vec![self.synthetic.recipe.usual_columns(dense)];
        let columns = match &self.synthetic.cols[..] {
            // The Hessian grows with the square of classes times columns.
            [] if task == Task::Classes && hardware.is_software() => usual(DEFAULT_COLUMNS / 8),
            [] => usual(DEFAULT_COLUMNS),
            given => given.to_vec(),
        };
        let mut shapes: Vec<_> = (columns.iter())
            .flat_map(|&columns| rows.iter().map(move |&rows| (rows, columns)))
            .collect();
        shapes.sort_by_key(|&(rows, columns)| (columns, rows));
        shapes.dedup();
        shapes
    }
}

pub fn run(args: CompareArgs) -> anyhow::Result<Status> {
    let tasks = args.tasks();
    let is_synthetic = |task: &&Task| matches!(task, Task::Classes | Task::Targets);
    if let Some(task) = tasks
        .iter()
        .find(is_synthetic)
        .filter(|_| args.data.data.is_some())
    {
        return Err(usage(format!(
            "--workload {task} makes its own data; for DATA, use --workload fit"
        )));
    }
    for &task in &tasks {
        for &solver in args.solvers(task) {
            args.options(task, args.family(task), solver).validate()?;
        }
    }
    let plot = args.plot.as_ref();
    check_outputs(args.data.data.as_deref(), plot.map(PlotFile::path))?;
    args.device.start()?;

    let bar = Bar::start("reading");
    let file = (args.data.data.is_some()).then(|| Workload::read(&args, &tasks));
    let file = file.transpose()?;
    bar.show("measuring the read bandwidth", 0, None);
    let hardware = Hardware::measure(&args.device)?;
    let mut bench = Bench::new(&args, &hardware, &bar);
    if let Some(workloads) = file {
        workloads.iter().for_each(|workload| bench.run(workload));
    } else {
        let mut planned = Vec::new();
        for &task in &tasks {
            for (rows, columns) in args.shapes(task, &hardware) {
                args.recipe(task, rows, columns)?.parts()?;
                planned.push((task, (rows, columns)));
            }
        }
        for (task, shape) in planned {
            bar.show("generating data", 0, None);
            bench.run(&Workload::draw(&args, task, shape)?);
        }
    }
    let results = bench.finish();
    drop(bar);

    for note in &results.notes {
        console::say("warning", note);
    }
    if results.groups.iter().all(|group| group.runs.is_empty()) {
        bail!("no solver could fit these data");
    }
    if args.json {
        console::print_json(json::json(&hardware, &results))?;
    } else {
        console::print(&text::text(&hardware, &results))?;
    }
    if let Some(file) = plot {
        file.save(&chart::chart(&hardware, &results))?;
    }
    Ok(Status::Done)
}
