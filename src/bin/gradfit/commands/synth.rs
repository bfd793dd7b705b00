//! `gradfit synth`: writes seeded synthetic data.

use std::path::PathBuf;

use clap::Args;
use gradfit::internal::io::write_table;
use gradfit::internal::output::counted;
use gradfit::internal::table::Cells;
use gradfit::ndarray::Array2;
use gradfit::{Family, Synthetic};

use crate::args::model::set;
use crate::console::{self, Status, usage};
use crate::files::{check_outputs, writing};
use crate::progress::Bar;

/// The values that are generated, then written, at a time.
const BLOCK_VALUES: usize = 1 << 21;

/// Write seeded synthetic data, with the target as the last column
#[derive(Args)]
pub struct SynthArgs {
    /// The file: .csv, .tsv, .npy, .parquet or .svm, or - for CSV on standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The number of rows, such as 5000, 10M or 1e7
    #[arg(long, value_name = "N", value_parser = parse_count, default_value = "10k")]
    rows: usize,
    /// The number of features
    #[arg(long, value_name = "N", value_parser = parse_count, default_value = "16")]
    cols: usize,
    /// The model of the target: linear, logistic, poisson or multinomial [default: logistic]
    #[arg(long)]
    family: Option<Family>,
    #[command(flatten)]
    recipe: RecipeArgs,
    /// Print what was written as JSON, with the true coefficients
    #[arg(long)]
    json: bool,
}

/// How synthetic data are drawn, whatever their shape.
#[derive(Args, Clone, Debug)]
pub struct RecipeArgs {
    /// The correlation of neighbouring columns [default: 0.5, and 0.9 for embeddings]
    #[arg(long, value_name = "RHO", allow_negative_numbers = true)]
    correlation: Option<f64>,
    /// Unequal scales, rare indicators, heavy tails and few positives
    #[arg(long)]
    messy: bool,
    /// The classes of a multinomial target [default: 3]
    #[arg(long, value_name = "N")]
    pub classes: Option<usize>,
    /// The number of linear targets [default: 1]
    #[arg(long, value_name = "N", value_parser = parse_count)]
    pub targets: Option<usize>,
    /// Give only this many columns an effect
    #[arg(long, value_name = "N", value_parser = parse_count)]
    informative: Option<usize>,
    /// Rows of length 1, in a cluster for each class
    #[arg(long)]
    embedding: bool,
    /// The same seed gives the same data
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
}

impl RecipeArgs {
    /// The family where none is given.
    pub fn family(&self) -> Family {
        match (self.targets, self.classes) {
            (Some(_), _) => Family::Linear,
            (None, Some(_)) if self.embedding => Family::Multinomial,
            _ => Family::Logistic,
        }
    }

    pub fn recipe(&self, rows: usize, columns: usize, family: Family) -> anyhow::Result<Synthetic> {
        if self.classes.is_some() && !family.loss().is_softmax() {
            return Err(usage("--classes needs --family multinomial"));
        }
        let recipe = Synthetic::new(rows, columns).family(family);
        let recipe = set(
            recipe,
            self.correlation.or(self.embedding.then_some(0.9)),
            Synthetic::correlation,
        );
        let recipe = set(recipe, self.targets, Synthetic::targets);
        let recipe =
            set(recipe, self.informative, Synthetic::informative).embedding(self.embedding);
        let recipe = set(recipe, self.classes, Synthetic::classes);
        Ok(recipe.messy(self.messy).seed(self.seed))
    }
}

pub fn run(args: SynthArgs) -> anyhow::Result<Status> {
    let (rows, path) = (args.rows, args.output.as_path());
    let to_stdout = path.as_os_str() == "-";
    if args.json && to_stdout {
        return Err(usage("--json and -o - would both write to standard output"));
    }
    let (family, targets) = (
        args.family.unwrap_or(args.recipe.family()),
        args.recipe.targets.unwrap_or(1),
    );
    let recipe = args.recipe.recipe(rows, args.cols, family)?;
    let blocks = recipe.blocks()?;
    check_outputs([], [path])?;
    let name_of_target = |k| {
        if targets > 1 {
            format!("y{k}")
        } else {
            "y".into()
        }
    };
    let features = (1..=args.cols).map(|j| format!("x{j}"));
    let names: Vec<String> = features.chain((1..=targets).map(name_of_target)).collect();

    let bar = Bar::start("writing");
    let step = BLOCK_VALUES.div_ceil(args.cols + targets - 1);
    writing(|| {
        write_table(path, &names, rows, targets == 1, &|write| {
            (0..rows).step_by(step).try_for_each(|start| {
                bar.show("rows written", start, Some(rows));
                let (x, y) = blocks.read(start..rows.min(start + step));
                let y = Array2::from_shape_fn((x.nrows(), targets), |(row, k)| {
                    y[row * targets + k] as f32
                });
                write(&[Cells::F32(x.view()), Cells::F32(y.view())])
            })
        })
    })?;
    drop(bar);

    if args.json {
        let parameters = (!args.recipe.embedding)
            .then(|| recipe.parameters())
            .transpose()?;
        let slopes = |all: &Array2<f64>| {
            Vec::from_iter(all.outer_iter().map(|row| row.to_vec().split_off(1)))
        };
        console::print_json(serde_json::json!({
            "file": path.to_string_lossy(),
            "rows": rows,
            "cols": args.cols,
            "family": family,
            "seed": args.recipe.seed,
            "intercepts": parameters.as_ref().map(|all| all.column(0).to_vec()),
            "coefficients": parameters.as_ref().map(slopes),
        }))?;
    } else if !to_stdout {
        let (rows, features) = (counted(rows, "row"), counted(args.cols, "feature"));
        let path = path.display();
        let mut message = match targets {
            1 => format!("{path}: {rows} of {features} and a {family} target"),
            _ => format!("{path}: {rows} of {features} and the targets y1 to y{targets}"),
        };
        // `fit` would take these numbers for a linear target.
        if !(family.loss().is_quadratic() || family.loss().is_binary()) {
            message += &format!("; fit it with --family {family}");
        }
        console::say("wrote", &message);
    }
    Ok(Status::Done)
}

/// A positive whole number, such as `5000`, `2.5k`, `10M` or `1e7`.
pub fn parse_count(text: &str) -> Result<usize, &'static str> {
    const HINT: &str = "give a whole number above 0, such as 5000, 10M or 1e7";
    let text = text.trim().replace('_', "").to_lowercase();
    // An exponent, unlike a product, keeps 1.1k whole.
    let suffixes = [('k', "e3"), ('m', "e6"), ('g', "e9"), ('b', "e9")];
    let spelled = (suffixes.into_iter())
        .find_map(|(suffix, exponent)| Some(format!("{}{exponent}", text.strip_suffix(suffix)?)));
    let number: f64 = spelled.unwrap_or(text).parse().map_err(|_| HINT)?;
    let whole = number >= 1.0 && number.fract() == 0.0;
    whole.then_some(number as usize).ok_or(HINT)
}

#[cfg(test)]
mod tests {
    use super::parse_count;

    #[test]
    fn counts_take_suffixes_and_exponents() {
        for text in ["1100000", "1.1M", "1100k", "1.1e6", "1_100_000"] {
            assert_eq!(parse_count(text), Ok(1_100_000), "{text}");
        }
        for wrong in ["", "M", "0", "-5", "1.5", "inf", "nan", "ten", "1e3k"] {
            assert!(parse_count(wrong).is_err(), "{wrong}");
        }
    }
}
