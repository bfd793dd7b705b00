//! Charts, and the figures made of them. This module alone knows of the plotting crate.

mod axis;
mod draw;
pub mod figures;
mod line;
mod pen;

use std::path::{Path, PathBuf};

pub use axis::Axis;

use crate::files;

/// A chart of lines and points. Any text in it may be a user's.
///
/// Points that are not finite, or not positive on a logarithmic axis, are left out.
#[derive(Clone, Debug)]
pub struct Chart {
    title: String,
    subtitle: Option<String>,
    x: Axis,
    y: Axis,
    series: Vec<Series>,
}

/// One entry of a chart's legend. An empty label leaves it out of the legend.
#[derive(Clone, Debug)]
pub struct Series {
    label: String,
    points: Vec<(f64, f64)>,
    shape: Shape,
    colour: Colour,
    dashed: bool,
    spread: Option<Vec<f64>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Shape {
    Line,
    Markers,
    MarkedLine,
    Vertical,
}

/// The colour of a series.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Colour {
    /// The palette's colour at the series' position in the chart.
    Next,
    /// A colour of the palette, with its marker, to share among related series.
    Numbered(usize),
    Black,
    Grey,
}

impl Chart {
    pub fn new(title: impl Into<String>, x: Axis, y: Axis) -> Self {
        Self {
            title: title.into(),
            subtitle: None,
            x,
            y,
            series: Vec::new(),
        }
    }

    pub fn titled(self, title: String) -> Self {
        Self { title, ..self }
    }

    pub fn subtitle(mut self, subtitle: impl Into<String>) -> Self {
        self.subtitle = Some(subtitle.into());
        self
    }

    /// Adds series, which are drawn in order.
    pub fn with(mut self, series: impl IntoIterator<Item = Series>) -> Self {
        self.series.extend(series);
        self
    }

    pub fn svg(&self) -> String {
        draw::svg(self)
    }

    pub fn save(&self, file: &PlotFile) -> anyhow::Result<()> {
        match file.format {
            Format::Svg => files::write(&file.path, self.svg()),
            Format::Png => files::write(&file.path, draw::png(self)?),
        }
    }
}

impl Series {
    fn new(shape: Shape, label: String, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self {
            label,
            points: points.into_iter().collect(),
            shape,
            colour: Colour::Next,
            dashed: false,
            spread: None,
        }
    }

    pub fn line(label: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self::new(Shape::Line, label.into(), points)
    }

    pub fn markers(label: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self::new(Shape::Markers, label.into(), points)
    }

    /// A line with a marker at each point, for as long as they are few enough to tell apart.
    pub fn marked_line(
        label: impl Into<String>,
        points: impl IntoIterator<Item = (f64, f64)>,
    ) -> Self {
        Self::new(Shape::MarkedLine, label.into(), points)
    }

    /// A dashed black line at `x`, of the chart's whole height.
    pub fn vertical(label: impl Into<String>, x: f64) -> Self {
        let line = Self::new(Shape::Vertical, label.into(), [(x, f64::NAN)]);
        line.colour(Colour::Black).dashed()
    }

    pub fn colour(self, colour: Colour) -> Self {
        Self { colour, ..self }
    }

    pub fn dashed(mut self) -> Self {
        self.dashed = true;
        self
    }

    /// Shades this distance above and below each point.
    pub fn spread(mut self, spread: impl IntoIterator<Item = f64>) -> Self {
        self.spread = Some(spread.into_iter().collect());
        self
    }
}

/// Where a chart goes. As the type of an option, it refuses an unknown extension at once.
#[derive(Clone, Debug)]
pub struct PlotFile {
    path: PathBuf,
    format: Format,
}

#[derive(Clone, Copy, Debug)]
enum Format {
    Svg,
    Png,
}

impl PlotFile {
    pub fn path(&self) -> &Path {
        &self.path
    }

    fn new(path: PathBuf) -> Result<Self, &'static str> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let format = match extension.to_str() {
            Some("svg") => Format::Svg,
            Some("png") => Format::Png,
            _ => return Err("a plot's name must end in .svg or .png"),
        };
        Ok(Self { path, format })
    }
}

impl clap::builder::ValueParserFactory for PlotFile {
    type Parser = clap::builder::ValueParser;

    fn value_parser() -> Self::Parser {
        use clap::builder::{PathBufValueParser, TypedValueParser};
        PathBufValueParser::new().try_map(Self::new).into()
    }
}
