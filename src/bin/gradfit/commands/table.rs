//! `gradfit table`

use std::path::{Path, PathBuf};

use clap::Args;
use gradfit::{ModelTable, TableFormat};

use crate::args::models::SavedModels;
use crate::args::show::ShowArgs;
use crate::console::Status;
use crate::files;

const EXAMPLES: &str = "\
Examples:
  gradfit table crude.json adjusted.json --ratios --show exposure
  gradfit table short.json long.json --labels Short,Long -o table.tex";

/// Put saved models side by side, as text, Markdown, LaTeX, HTML or CSV
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct TableArgs {
    #[command(flatten)]
    models: SavedModels,
    /// Write to this file [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// text, markdown, latex, html or csv [default: by the file's extension, or text]
    #[arg(long)]
    format: Option<TableFormat>,
    /// Give odds or rate ratios with their intervals, in place of coefficients
    #[arg(long)]
    ratios: bool,
    /// Give 95% intervals in place of standard errors
    #[arg(long)]
    intervals: bool,
    /// Leave out the stars of small p-values
    #[arg(long)]
    no_stars: bool,
    /// Significant digits
    #[arg(long, value_name = "N", default_value_t = 3)]
    digits: usize,
    #[command(flatten)]
    show: ShowArgs,
}

pub fn run(args: TableArgs) -> anyhow::Result<Status> {
    let output = args.output.as_deref().unwrap_or(Path::new("-"));
    let format = match (args.format, output.extension()) {
        (Some(format), _) => format,
        (None, Some(extension)) => extension.to_string_lossy().parse()?,
        (None, None) => TableFormat::Text,
    };
    files::check_outputs(args.models.paths(), [output])?;
    let models = args.models.load()?;
    let table = ModelTable::new(models.iter().map(|(label, model)| (label, model)))
        .show(args.show.choice())
        .ratios(args.ratios)
        .intervals(args.intervals)
        .stars(!args.no_stars)
        .digits(args.digits);
    files::write(output, table.render(format)?)?;
    Ok(Status::Done)
}
