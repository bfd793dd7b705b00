//! What a chart shows.

use std::path::Path;

use super::axis::Axis;
use crate::{Error, Result};

/// A plot, ready to be written as SVG or PNG.
///
/// Points that are not finite, or not positive on a logarithmic axis, are left out.
#[derive(Clone, Debug)]
pub struct Chart {
    pub(super) title: String,
    pub(super) subtitle: Option<String>,
    pub(super) x: Axis,
    pub(super) y: Axis,
    pub(super) series: Vec<Series>,
}

/// One entry of a chart's legend. An empty label leaves it out of the legend.
#[derive(Clone, Debug)]
pub struct Series {
    pub(super) label: String,
    pub(super) points: Vec<(f64, f64)>,
    pub(super) shape: Shape,
    pub(super) colour: Colour,
    pub(super) dashed: bool,
    pub(super) limits: Option<(Limits, Vec<[f64; 2]>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    Line,
    Markers,
    MarkedLine,
    Vertical,
    Horizontal,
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

#[doc(hidden)]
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
}

impl Series {
    fn new(shape: Shape, label: String, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self {
            label,
            points: points.into_iter().collect(),
            shape,
            colour: Colour::Next,
            dashed: false,
            limits: None,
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

    /// The same at `y`, of its whole width.
    pub fn horizontal(label: impl Into<String>, y: f64) -> Self {
        let line = Self::new(Shape::Horizontal, label.into(), [(f64::NAN, y)]);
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
    pub fn spread(self, spread: impl IntoIterator<Item = f64>) -> Self {
        let ends = self.points.iter().zip(spread);
        let ends = Vec::from_iter(ends.map(|((_, y), spread)| [y - spread, y + spread]));
        self.between(Limits::Band, ends)
    }

    /// Shows the two ends of an interval for each point.
    pub fn between(mut self, how: Limits, ends: impl IntoIterator<Item = [f64; 2]>) -> Self {
        self.limits = Some((how, ends.into_iter().collect()));
        self
    }

    /// The points that have limits of this kind, with those.
    pub(super) fn limited(&self, kind: Limits) -> impl Iterator<Item = ((f64, f64), [f64; 2])> {
        let ends = self.limits.iter().filter(move |(how, _)| *how == kind);
        (self.points.iter().copied()).zip(ends.flat_map(|(_, ends)| ends.iter().copied()))
    }
}

/// How the intervals of a series are drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limits {
    /// A shaded band of y.
    Band,
    /// A line from each point's least y to its greatest.
    Upright,
    /// The same for x.
    Sideways,
}

#[derive(Clone, Copy, Debug)]
pub enum Format {
    Svg,
    Png,
}

impl Format {
    pub fn of(path: &Path) -> Result<Self> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        match extension.to_str() {
            Some("svg") => Ok(Self::Svg),
            Some("png") => Ok(Self::Png),
            _ => Err(Error::Options(
                "a plot's name must end in .svg or .png".into(),
            )),
        }
    }
}
