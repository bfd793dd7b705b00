//! `gradfit compare`: the CPU against the GPU, solver by solver.

mod hardware;
mod measure;
mod report;
mod workload;

use std::num::NonZeroUsize;

use anyhow::bail;
use clap::{Arg, Args, Command};
use gradfit::{Family, FitOptions, Solver};

use crate::args::data::DataArgs;
use crate::args::model::{ModelArgs, PenaltyArgs, set};
use crate::commands::synth::{RecipeArgs, parse_count};
use crate::console::{self, Status};
use crate::device_args::HardwareArgs;
use crate::files::check_outputs;
use crate::plot::PlotFile;
use crate::progress::Bar;
use hardware::Hardware;
use measure::Bench;
use workload::Workload;

/// Time the CPU against the GPU, solver by solver, on synthetic data or on your own
#[derive(Args)]
#[command(mut_args(make_data_optional))]
pub struct CompareArgs {
    /// The solvers to time, of auto, gd, sgd, newton and lbfgs
    #[arg(
        long,
        value_name = "A,B",
        value_delimiter = ',',
        default_value = "auto,newton,lbfgs"
    )]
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
    hardware: HardwareArgs,
    #[command(flatten)]
    data: DataArgs,
}

/// DATA excludes the options of synthetic data, and the options of a file need it.
fn make_data_optional(arg: Arg) -> Arg {
    let of_data = DataArgs::augment_args(Command::new(""));
    if arg.get_id() == "data" {
        let synthetic = [
            "rows",
            "cols",
            "generate",
            "correlation",
            "messy",
            "classes",
        ];
        arg.required(false).conflicts_with_all(synthetic)
    } else if of_data
        .get_arguments()
        .any(|other| other.get_id() == arg.get_id())
    {
        arg.requires("data")
    } else {
        arg
    }
}

#[derive(Args)]
#[command(next_help_heading = "Synthetic data")]
struct SyntheticArgs {
    /// Numbers of rows [default: 10k,100k,1M, and fewer on a software adapter]
    #[arg(long, value_name = "N,N", value_delimiter = ',', value_parser = parse_count)]
    rows: Vec<usize>,
    /// Numbers of features
    #[arg(long, value_name = "N,N", value_delimiter = ',', value_parser = parse_count, default_value = "64")]
    cols: Vec<usize>,
    /// Generate the rows wherever they are read, with no copy on the host [default: above 4 GiB]
    #[arg(long)]
    generate: bool,
    #[command(flatten)]
    recipe: RecipeArgs,
}

impl CompareArgs {
    /// The problem that every solver is given.
    fn problem(&self, family: Family) -> FitOptions {
        let options = self.penalty.apply(self.model.options(family));
        options.seed(self.synthetic.recipe.seed).metrics(false)
    }

    fn options(&self, family: Family, solver: Solver) -> FitOptions {
        let options = set(self.problem(family), self.tol, FitOptions::tol);
        set(options, self.max_iter, FitOptions::max_iter).solver(solver)
    }

    /// The shapes of the synthetic data, narrowest and then shortest first.
    fn shapes(&self, hardware: &Hardware) -> Vec<(usize, usize)> {
        let rows: &[usize] = match &self.synthetic.rows[..] {
            [] if hardware.is_software() => &[2_000, 6_000, 20_000],
            [] => &[10_000, 100_000, 1_000_000],
            given => given,
        };
        let columns = self.synthetic.cols.iter();
        let mut shapes: Vec<_> = columns
            .flat_map(|&columns| rows.iter().map(move |&rows| (rows, columns)))
            .collect();
        shapes.sort_by_key(|&(rows, columns)| (columns, rows));
        shapes.dedup();
        shapes
    }
}

pub fn run(args: CompareArgs) -> anyhow::Result<Status> {
    let family = args.model.family.unwrap_or(Family::Logistic);
    for &solver in &args.solver {
        args.options(family, solver).validate()?;
    }
    let recipe = |(rows, columns)| args.synthetic.recipe.recipe(rows, columns, family);
    let plot = args.plot.as_ref();
    check_outputs(args.data.data.as_deref(), plot.map(PlotFile::path))?;
    args.hardware.start_threads()?;

    let bar = Bar::start("reading");
    let file = (args.data.data.is_some()).then(|| Workload::read(&args));
    let file = file.transpose()?;
    bar.show("measuring the read bandwidth", 0, None);
    let hardware = Hardware::measure(&args.hardware)?;
    let mut bench = Bench::new(&args, &hardware, &bar);
    if let Some(workload) = file {
        bench.run(workload);
    } else {
        let shapes = args.shapes(&hardware);
        for &shape in &shapes {
            recipe(shape)?.blocks()?;
        }
        for shape in shapes {
            bar.show("generating data", 0, None);
            bench.run(Workload::draw(&args, &recipe(shape)?, shape, family)?);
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
        console::print_json(report::json(&hardware, &results))?;
    } else {
        console::print(&report::text(&hardware, &results))?;
    }
    if let Some(file) = plot {
        report::chart(&hardware, &results).save(file)?;
    }
    Ok(Status::Done)
}
