//! `gradfit synth`: writes seeded synthetic data.

mod file;

use std::path::PathBuf;

use clap::Args;
use gradfit::internal::io::is_sparse_format;
use gradfit::internal::output::counted;
use gradfit::ndarray::Array2;
use gradfit::{Family, Synthetic};

use crate::args::model::set;
use crate::console::{self, Status, usage};
use file::File;

const USUAL_WORDS: usize = 50_000;

/// Write seeded synthetic data, with the target as the last column
#[derive(Args)]
pub struct SynthArgs {
    /// The file: .csv, .tsv, .npy, .parquet, .svm or .npz, or - for CSV on standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The number of rows, such as 5000, 10M or 1e7
    #[arg(long, value_name = "N", value_parser = parse_count, default_value = "10k")]
    rows: usize,
    /// The number of features, beside any factors [default: 16; 50k words; none with --factors]
    #[arg(long, value_name = "N", value_parser = parse_count)]
    cols: Option<usize>,
    /// The model of the target: any family of `fit` [default: logistic]
    #[arg(long)]
    family: Option<Family>,
    /// Its link [default: the family's usual one]
    #[arg(long)]
    link: Option<gradfit::Link>,
    /// The power of a tweedie target [default: 1.5]
    #[arg(long, value_name = "P", allow_negative_numbers = true)]
    power: Option<f64>,
    /// The theta of a negative binomial target [default: 1]
    #[arg(long, value_name = "T", allow_negative_numbers = true)]
    theta: Option<f64>,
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
    /// Make the features sparse like text: each row draws N words, with skewed frequencies
    #[arg(long, value_name = "N", value_parser = parse_count, conflicts_with = "correlation")]
    pub nonzeros: Option<usize>,
    /// Add a factor with each of these numbers of levels, with skewed frequencies
    #[arg(long, value_name = "N,N", value_delimiter = ',', value_parser = parse_count)]
    pub factors: Vec<usize>,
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

    /// The features where no number is given, if there would be `dense` without words or factors.
    pub fn usual_columns(&self, dense: usize) -> usize {
        match (self.nonzeros, &self.factors[..]) {
            (Some(_), _) => USUAL_WORDS,
            (None, []) => dense,
            (None, _) => 0,
        }
    }

    pub fn is_sparse(&self) -> bool {
        self.nonzeros.is_some() || !self.factors.is_empty()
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
        let recipe = set(recipe, self.nonzeros, Synthetic::nonzeros).factors(self.factors.clone());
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
    let columns = args.cols.unwrap_or(args.recipe.usual_columns(16));
    let recipe = args.recipe.recipe(rows, columns, family)?;
    let recipe = set(
        set(recipe, args.link, Synthetic::link),
        args.power,
        Synthetic::power,
    );
    let recipe = set(recipe, args.theta, Synthetic::theta);
    let factors = &args.recipe.factors[..];
    let file = File {
        path,
        rows,
        columns,
        factors,
        targets,
    };
    if args.recipe.nonzeros.is_some() && !is_sparse_format(path) {
        return Err(usage(
            "--nonzeros needs a file that leaves out the zeros: .svm or .npz",
        ));
    }
    file.write(&recipe)?;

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
            "cols": columns,
            "factors": factors,
            "family": family,
            "seed": args.recipe.seed,
            "intercepts": parameters.as_ref().map(|all| all.column(0).to_vec()),
            "coefficients": parameters.as_ref().map(slopes),
        }))?;
    } else if !to_stdout {
        let (rows, features) = (counted(rows, "row"), file.contents());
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
