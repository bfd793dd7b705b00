//! `gradfit predict`

use std::borrow::Cow;
use std::ops::Range;
use std::path::{Path, PathBuf};

use clap::Args;
use gradfit::Model;
use gradfit::internal::design::NewRows;
use gradfit::internal::io::{display_name, open, write_table};
use gradfit::internal::table::Cells;
use gradfit::ndarray::{ArrayView2, s};
use serde_json::{Value, json};

use crate::args::data::{FileArgs, OffsetArgs};
use crate::args::device::DeviceArgs;
use crate::console::{self, Status, usage};
use crate::files;
use crate::progress::Bar;

const BLOCK_ROWS: usize = 1 << 16;

/// Write one row of predictions for each row of a file
#[derive(Args)]
pub struct PredictArgs {
    /// A model saved by `fit -o` or `cv -o`
    model: PathBuf,
    /// The rows to predict, in any format that `fit` reads. Columns are found by name
    data: PathBuf,
    /// Write to a .csv, .tsv, .npy or .parquet file [default: CSV on standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print the predictions as one JSON document
    #[arg(long)]
    json: bool,
    /// Columns to copy to the output, before the predictions
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    keep: Vec<String>,
    /// The probability from which a logistic model predicts its positive class [default: 0.5]
    #[arg(long, value_name = "P", value_parser = parse_probability)]
    threshold: Option<f64>,
    /// Add the columns low and high: the 95% confidence limits of the mean
    #[arg(long)]
    interval: bool,
    #[command(flatten)]
    offset: OffsetArgs,
    #[command(flatten)]
    file: FileArgs,
    #[command(flatten)]
    device: DeviceArgs,
}

pub fn run(args: PredictArgs) -> anyhow::Result<Status> {
    let stdout = Path::new("-");
    if args.json && args.output.as_deref() == Some(stdout) {
        return Err(usage("only one of --json and -o can have standard output"));
    }
    let device = args.device.start()?;
    files::check_outputs([&*args.model, &*args.data], args.output.as_deref())?;
    let model = Model::load(&args.model)?;
    if args.threshold.is_some() && !model.loss().is_binary() {
        let family = model.family();
        return Err(usage(format!(
            "--threshold is for logistic models, and this one is {family}"
        )));
    }

    let bar = Bar::start(&format!("reading {}", display_name(&args.data)));
    let mut options = args.file.options();
    options.keep_empty_rows = true;
    let source = open(&args.data, &options, Some(&model))?;
    let new = NewRows::for_prediction(&model, source, &args.offset.roles(), &args.keep)?;
    let names = output_names(&model, &new, args.interval)?;
    let limits = args.interval.then(|| new.intervals()).transpose()?;
    let means = new.predict(device)?;
    drop(bar);
    let mut warnings = Vec::from_iter(new.doubt());
    warnings.extend(new.warnings("no prediction for"));
    console::warn(&warnings);

    let cells_of = |rows: Range<usize>| {
        let (mut block, means) = (new.copied(rows.clone()), means.slice(s![rows.clone(), ..]));
        if let Some(labels) = model.classes() {
            let classes = model.classify(means, args.threshold.unwrap_or(0.5));
            let label = |class: Option<usize>| Some(Cow::from(&labels[class?]));
            block.push(Cells::Text(classes.into_iter().map(label).collect()));
        }
        block.push(Cells::F64(means));
        block.extend(
            limits
                .as_ref()
                .map(|all| Cells::F64(all.slice(s![rows, ..]))),
        );
        block
    };
    let rows = new.rows();
    if let Some(output) = args.output.as_deref().or((!args.json).then_some(stdout)) {
        files::writing(|| {
            write_table(output, &names, rows, &|write| {
                let mut starts = (0..rows).step_by(BLOCK_ROWS);
                starts.try_for_each(|start| write(&cells_of(start..rows.min(start + BLOCK_ROWS))))
            })
        })?;
    }
    if args.json {
        let columns = cells_of(0..rows).into_iter().flat_map(json_columns);
        console::print_json(json!({
            "family": model.family(),
            "classes": model.classes(),
            "rows_used": new.rows_used(),
            "rows_dropped": rows - new.rows_used(),
            "columns": Value::from_iter(names.into_iter().zip(columns)),
            "warnings": warnings,
        }))?;
    }
    Ok(Status::Done)
}

/// One list for each column, with null for what is missing.
fn json_columns(cells: Cells<'_>) -> Vec<Value> {
    fn numbers<T: Copy + Into<Value>>(cells: ArrayView2<'_, T>) -> Vec<Value> {
        let columns = cells.columns().into_iter();
        columns
            .map(|column| column.iter().copied().collect())
            .collect()
    }
    match cells {
        Cells::F32(cells) => numbers(cells),
        Cells::F64(cells) => numbers(cells),
        Cells::Text(texts) => vec![json!(texts)],
    }
}

fn output_names(model: &Model, new: &NewRows<'_>, has_limits: bool) -> anyhow::Result<Vec<String>> {
    let mut own = vec!["prediction".to_owned()];
    match model.classes() {
        _ if model.has_several_targets() => {
            own = Vec::from_iter(
                model
                    .targets()
                    .iter()
                    .map(|name| format!("prediction_{name}")),
            );
        }
        _ if model.loss().is_binary() => own.push("probability".into()),
        Some(labels) => own.extend(labels.iter().map(|label| format!("probability_{label}"))),
        None => {}
    }
    own.extend(
        ["low", "high"]
            .map(String::from)
            .into_iter()
            .filter(|_| has_limits),
    );
    let mut names: Vec<String> = Vec::new();
    for name in new.copied_names().map(String::from) {
        if own.contains(&name) || names.contains(&name) {
            return Err(usage(format!(
                "--keep would make two columns called {name:?}; --names gives the input other names"
            )));
        }
        names.push(name);
    }
    Ok([names, own].concat())
}

fn parse_probability(text: &str) -> Result<f64, &'static str> {
    let probability = text.parse().ok().filter(|p| (0.0..=1.0).contains(p));
    probability.ok_or("give a number from 0 to 1")
}
