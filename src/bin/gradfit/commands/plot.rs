//! `gradfit plot`

use std::path::PathBuf;

use clap::{Args, Subcommand};
use gradfit::internal::analysis::ModelRows;
use gradfit::internal::io::{display_name, open};
use gradfit::{Model, ModelTable, Plot};

use crate::args::data::{FileArgs, LabelArgs, OffsetArgs};
use crate::args::models::SavedModels;
use crate::args::show::ShowArgs;
use crate::console::{self, Status};
use crate::files;
use crate::plot::PlotFile;
use crate::progress::Bar;

const EXAMPLES: &str = "\
Examples:
  gradfit plot coefficients model.json --ratios -o ratios.svg
  gradfit plot effect model.json claims.csv --of age --by region -o age.png
  gradfit plot lift model.json next_year.csv -o lift.svg";

/// Draw a saved model's coefficients, effects, residuals, calibration or lift
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct PlotArgs {
    #[command(subcommand)]
    kind: Kind,
}

#[derive(Subcommand)]
enum Kind {
    /// The coefficients of one or more models, with their 95% intervals
    Coefficients(CoefficientArgs),
    /// The average prediction along one column
    Effect {
        /// The column to vary, in every term that uses it
        #[arg(long, value_name = "COL")]
        of: String,
        /// Draw a curve for each level of this column, or for three values of a number
        #[arg(long, value_name = "COL")]
        by: Option<String>,
        #[command(flatten)]
        rows: RowArgs,
    },
    /// Pearson's residuals against the predictions
    Residuals(RowArgs),
    /// Observed against predicted means, in ten groups
    Calibration(RowArgs),
    /// Observed and predicted means, from the lowest tenth of the predictions to the highest
    Lift(RowArgs),
}

#[derive(Args)]
struct CoefficientArgs {
    #[command(flatten)]
    models: SavedModels,
    /// The picture: an .svg or a .png file
    #[arg(short, long, value_name = "FILE")]
    output: PlotFile,
    /// Draw odds or rate ratios in place of coefficients
    #[arg(long)]
    ratios: bool,
    #[command(flatten)]
    show: ShowArgs,
}

#[derive(Args)]
struct RowArgs {
    /// A model saved by `fit -o` or `cv -o`
    model: PathBuf,
    /// Labelled rows, in any format that `fit` reads. Columns are found by name
    data: PathBuf,
    /// The picture: an .svg or a .png file
    #[arg(short, long, value_name = "FILE")]
    output: PlotFile,
    #[command(flatten)]
    labels: LabelArgs,
    #[command(flatten)]
    offset: OffsetArgs,
    #[command(flatten)]
    file: FileArgs,
}

pub fn run(args: PlotArgs) -> anyhow::Result<Status> {
    match args.kind {
        Kind::Coefficients(args) => args.draw(),
        Kind::Effect { of, by, rows } => rows.draw(&Plot::Effect { column: of, by }),
        Kind::Residuals(rows) => rows.draw(&Plot::Residuals),
        Kind::Calibration(rows) => rows.draw(&Plot::Calibration),
        Kind::Lift(rows) => rows.draw(&Plot::Lift),
    }?;
    Ok(Status::Done)
}

impl CoefficientArgs {
    fn draw(self) -> anyhow::Result<()> {
        files::check_outputs(self.models.paths(), [self.output.path()])?;
        let models = self.models.load()?;
        let table = ModelTable::new(models.iter().map(|(label, model)| (label, model)));
        self.output
            .save(&table.show(self.show.choice()).ratios(self.ratios).plot()?)
    }
}

impl RowArgs {
    fn draw(self, plot: &Plot) -> anyhow::Result<()> {
        files::check_outputs([&*self.model, &*self.data], [self.output.path()])?;
        let (model, roles) = (
            Model::load(&self.model)?,
            self.labels.add_to(self.offset.roles()),
        );
        let bar = Bar::start(&format!("reading {}", display_name(&self.data)));
        let source = open(&self.data, &self.labels.options(&self.file), Some(&model))?;
        let (rows, warnings) = ModelRows::read(&model, source, &roles)?;
        let chart = plot.draw(&model, &rows)?;
        drop(bar);
        console::warn(&warnings);
        self.output.save(&chart)
    }
}
