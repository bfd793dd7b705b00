//! The figures that only the command draws, and the files that charts go to.

pub mod figures;

use std::path::{Path, PathBuf};

use gradfit::internal::plot::Format;
pub use gradfit::internal::plot::{Axis, Chart, Colour, Series};

use crate::files;

/// Where a chart goes. As the type of an option, it refuses an unknown extension at once.
#[derive(Clone, Debug)]
pub struct PlotFile(PathBuf);

impl PlotFile {
    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn save(&self, chart: &Chart) -> anyhow::Result<()> {
        files::writing(|| chart.save(&self.0))
    }
}

impl clap::builder::ValueParserFactory for PlotFile {
    type Parser = clap::builder::ValueParser;

    fn value_parser() -> Self::Parser {
        use clap::builder::{PathBufValueParser, TypedValueParser};
        let checked = |path: PathBuf| Format::of(&path).map(|_| Self(path));
        PathBufValueParser::new().try_map(checked).into()
    }
}
