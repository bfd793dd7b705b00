//! `gradfit paper`: the experiments of Sun and Lin's paper, through the public library.

mod admissions;
mod conclusion;
mod course;
mod data;
mod descent;
mod document;
mod houses;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::Args;
use gradfit::internal::output::{Align, Table, describe_device, fit_json};
use gradfit::{Device, Fit, WarningKind};
use serde_json::json;

use crate::args::device::{Backend, DeviceArgs};
use crate::console::{self, Status};
use crate::files;
use crate::progress::Bar;
use data::Examples;
use document::Document;

const EXAMPLES: &str = "\
Examples:
  gradfit paper -o paper
  gradfit paper --data exercises -o paper --backend gpu";

const CREDIT: &str = "Sun Yanan and Lin Wenbin (School of Mathematics, Southwest Jiaotong \
    University) compare gradient descent, stochastic gradient descent and Newton's method as \
    trainers of linear and logistic regression. This report repeats their experiments with \
    gradfit. Every run starts from θ = 0.";

/// Reproduce the tables and figures of the paper on gd, sgd and Newton's method
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct PaperArgs {
    /// The folder that holds ex3x.dat, ex3y.dat, ex4x.dat and ex4y.dat [default: generated data]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Write the figures, and index.html with the whole report, to this folder
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// The rows of the large set on which the methods are compared
    #[arg(long, value_name = "N", default_value = "50000")]
    large_rows: NonZeroUsize,
    /// Print the results as one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    device: DeviceArgs,
}

pub fn run(args: PaperArgs) -> anyhow::Result<Status> {
    let large_rows = args.large_rows.get();
    if large_rows < conclusion::SMALL_ROWS {
        let least = conclusion::SMALL_ROWS;
        return Err(console::usage(format!(
            "--large-rows must be at least {least}"
        )));
    }
    let mut device = args.device.start()?;
    // Methods can only be compared on one device, and the CPU is the faster on data this small.
    if args.device.backend == Backend::Auto && args.device.hardware.device.is_none() {
        device = Device::cpu();
    }
    let examples = Examples::load(args.data.as_deref(), &device)?;
    if let Some(folder) = &args.output {
        (std::fs::create_dir_all(folder))
            .with_context(|| format!("cannot make the folder {}", folder.display()))?;
        files::check_outputs([], [page_path(folder).as_path()])?;
    }

    let bar = Bar::start("running the experiments");
    let descent = descent::Experiment::run(&device)?;
    let report = &descent.optimum.report;
    let mut document = Document::new("Gradient descent and Newton's method for regression");
    document.paragraph(CREDIT);
    document.paragraph(examples.provenance());
    document.paragraph(format!(
        "Device: {}.",
        describe_device(report.device.as_ref())
    ));

    let mut about = fit_json(&descent.optimum);
    let mut warnings = report.warnings.clone();
    warnings.retain(|warning| warning.kind == WarningKind::SoftwareAdapter);
    let results = json!({
        "data": if examples.are_original { "paper" } else { "generated" },
        "backend": about["backend"].take(),
        "device": about["device"].take(),
        "descent": descent.report(&mut document),
        "houses": houses::run(&examples, &mut document, &bar)?,
        "admissions": admissions::run(&examples, &mut document)?,
        "conclusion": conclusion::run(large_rows, &device, &mut document, &bar)?,
        "warnings": warnings,
    });
    drop(bar);

    if let Some(folder) = &args.output {
        for (name, chart) in document.figures() {
            files::write(&folder.join(name), chart.svg())?;
        }
        files::write(&page_path(folder), document.html())?;
    }
    if args.json {
        console::print_json(results)?;
    } else {
        let ending = match &args.output {
            Some(folder) => format!("The figures are in {}.", page_path(folder).display()),
            None => "Add -o DIR to write the figures and a page that shows them.".into(),
        };
        console::print(&format!("{}\n{ending}\n", document.text()))?;
    }
    console::warn(&warnings);
    Ok(Status::Done)
}

fn page_path(folder: &Path) -> PathBuf {
    folder.join("index.html")
}

/// The intercept and the coefficients, in the data's own units.
fn theta(fit: &Fit) -> Vec<f64> {
    let model = &fit.model;
    model
        .intercepts()
        .into_iter()
        .chain(model.coefficients())
        .copied()
        .collect()
}

/// Rows of a quantity, its computed value and its value in the paper. The last is left out for
/// generated data, where it would mean nothing.
fn comparison(examples: &Examples, rows: &[[&str; 3]]) -> Table {
    let columns = [
        ("Result", Align::Left),
        ("Computed", Align::Right),
        ("Paper", Align::Right),
    ];
    let shown = if examples.are_original { 3 } else { 2 };
    let mut table = Table::new(columns.into_iter().take(shown));
    for row in rows {
        table.push(&row[..shown]);
    }
    table
}

/// `(a, b, c)`, each to this many decimals.
fn tuple(values: &[f64], decimals: usize) -> String {
    let parts: Vec<_> = values
        .iter()
        .map(|value| format!("{value:.decimals$}"))
        .collect();
    format!("({})", parts.join(", "))
}
