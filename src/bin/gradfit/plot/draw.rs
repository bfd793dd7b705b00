//! From a chart to SVG and PNG, through kuva.

use std::sync::Arc;

use gradfit::internal::output::shorten;
use kuva::TickFormat;
use kuva::plot::legend::{LegendEntry, LegendShape};
use kuva::plot::line::LineStyle;

use kuva::plot::{BandPlot, LinePlot, ScatterPlot};
use kuva::render::layout::Layout;
use kuva::render::plots::Plot;

use super::axis::Scale;
use super::line::{Point, clip, thin};
use super::pen::Pen;
use super::{Chart, Format, Series, Shape};

const MOST_MARKERS_ON_A_LINE: usize = 40;
const MOST_LEGEND_ENTRIES: usize = 20;

pub(super) fn svg(chart: &Chart) -> String {
    let (plots, layout) = compose(chart, Format::Svg);
    let svg = kuva::render_to_svg(plots, layout);
    with_view_box(&svg).unwrap_or(svg)
}

pub(super) fn png(chart: &Chart) -> anyhow::Result<Vec<u8>> {
    let (plots, layout) = compose(chart, Format::Png);
    kuva::render_to_png(plots, layout, 2.0).map_err(anyhow::Error::msg)
}

/// Without a view box, a page that narrows the picture crops it.
fn with_view_box(svg: &str) -> Option<String> {
    let attribute = |name| svg.split_once(name)?.1.split('"').next();
    let (width, height) = (attribute(" width=\"")?, attribute(" height=\"")?);
    let opening = format!("<svg viewBox=\"0 0 {width} {height}\"");
    Some(svg.replacen("<svg", &opening, 1))
}

/// kuva reads text between dollar signs as mathematics.
fn literal(text: &str, width: usize) -> String {
    shorten(text, width).replace('$', "\\$")
}

fn compose(chart: &Chart, format: Format) -> (Vec<Plot>, Layout) {
    let all_points = chart.series.iter().flat_map(|series| &series.points);
    let xs = all_points.filter_map(|point| chart.x.position(point.0));
    let ys = chart.series.iter().flat_map(|series| {
        let edges = series.band().flat_map(|(_, low, high)| [low, high]);
        series.points.iter().map(|point| point.1).chain(edges)
    });
    let canvas = Canvas {
        chart,
        x: chart.x.scale(xs),
        y: chart.y.scale(ys.filter_map(|y| chart.y.position(y))),
    };
    let mut plots = Vec::new();
    let mut legend = Vec::new();
    for (index, series) in chart.series.iter().enumerate() {
        let pen = Pen::new(series, index, format);
        plots.extend(canvas.plots(series, &pen));
        if !series.label.is_empty() {
            legend.push(series.legend_entry(&pen));
        }
    }
    if legend.len() > MOST_LEGEND_ENTRIES {
        let hidden = legend.split_off(MOST_LEGEND_ENTRIES - 1).len();
        legend.push(LegendEntry {
            label: format!("and {hidden} more"),
            color: "#ffffff".into(),
            shape: LegendShape::Line,
            dasharray: None,
        });
    }
    (plots, canvas.layout(legend))
}

impl Series {
    fn legend_entry(&self, pen: &Pen) -> LegendEntry {
        LegendEntry {
            label: literal(&self.label, 36),
            color: pen.colour.into(),
            shape: match self.shape {
                Shape::Markers => LegendShape::Marker(pen.marker),
                _ => LegendShape::Line,
            },
            dasharray: pen.dashes.map(Into::into),
        }
    }

    /// Each x, with the lower and upper edge of the spread there.
    fn band(&self) -> impl Iterator<Item = (f64, f64, f64)> {
        let spreads = self.points.iter().zip(self.spread.iter().flatten());
        spreads.map(|(&(x, y), spread)| (x, y - spread, y + spread))
    }
}

struct Canvas<'c> {
    chart: &'c Chart,
    x: Scale,
    y: Scale,
}

impl Canvas<'_> {
    fn position(&self, (x, y): Point) -> Option<Point> {
        Some((self.chart.x.position(x)?, self.chart.y.position(y)?))
    }

    fn coordinates(&self, (x, y): Point) -> Point {
        (self.x.coordinate(x), self.y.coordinate(y))
    }

    fn plots(&self, series: &Series, pen: &Pen) -> Vec<Plot> {
        let points: Vec<Point> = match series.shape {
            Shape::Vertical => (series.points.iter())
                .filter_map(|point| self.chart.x.position(point.0))
                .flat_map(|x| [(x, self.y.low), (x, self.y.high)])
                .collect(),
            _ => (series.points.iter().filter_map(|&p| self.position(p))).collect(),
        };
        let mut plots = Vec::from_iter(self.band(series, pen));
        if series.shape != Shape::Markers {
            for piece in clip(&thin(&points), self.y) {
                let line = LinePlot::new()
                    .with_data(piece.into_iter().map(|point| self.coordinates(point)))
                    .with_color(pen.colour)
                    .with_stroke_width(pen.width)
                    .with_line_style(
                        pen.dashes
                            .map_or(LineStyle::Solid, |dashes| LineStyle::Custom(dashes.into())),
                    );
                plots.push(Plot::Line(line));
            }
        }
        let (size, opacity) = match (series.shape, points.len()) {
            (Shape::Markers, ..=200) => (4.5, 0.85),
            (Shape::Markers, _) => (2.8, 0.5),
            (Shape::MarkedLine, ..=MOST_MARKERS_ON_A_LINE) | (Shape::Line, 1) => (3.8, 1.0),
            _ => return plots,
        };
        let visible = points.into_iter().filter(|point| self.y.holds(point.1));
        let markers = ScatterPlot::new()
            .with_data(visible.map(|point| self.coordinates(point)))
            .with_color(pen.colour)
            .with_marker(pen.marker)
            .with_size(size)
            .with_marker_opacity(opacity);
        plots.push(Plot::Scatter(markers));
        plots
    }

    fn band(&self, series: &Series, pen: &Pen) -> Option<Plot> {
        let edges = series.band().filter_map(|(x, low, high)| {
            let (x, high) = self.coordinates(self.position((x, high))?);
            let low = self.chart.y.position(low).unwrap_or(self.y.low);
            Some((x, (self.y.coordinate(low), high)))
        });
        let (xs, (lows, highs)): (Vec<_>, (Vec<_>, Vec<_>)) = edges.unzip();
        let band = (xs.len() > 1).then(|| BandPlot::new(xs, lows, highs))?;
        Some(Plot::Band(band.with_color(pen.colour).with_opacity(0.18)))
    }

    fn layout(&self, legend: Vec<LegendEntry>) -> Layout {
        let Self { chart, x, y } = *self;
        let (left, bottom) = self.coordinates((x.low, y.low));
        let (right, top) = self.coordinates((x.high, y.high));
        let ticks = |scale: Scale| TickFormat::Custom(Arc::new(move |at| scale.tick_label(at)));
        let mut layout = Layout::new((left, right), (bottom, top))
            .with_x_axis_min(left)
            .with_x_axis_max(right)
            .with_y_axis_min(bottom)
            .with_y_axis_max(top)
            .with_x_tick_format(ticks(x))
            .with_y_tick_format(ticks(y))
            .with_title(literal(&chart.title, 56))
            .with_x_label(literal(&chart.x.label, 56))
            .with_y_label(literal(&chart.y.label, 44));
        layout = match x.step {
            Some(_) => layout.with_x_tick_step(1.0),
            None => layout.with_log_x(),
        };
        layout = match y.step {
            Some(_) => layout.with_y_tick_step(1.0),
            None => layout.with_log_y(),
        };
        if let Some(subtitle) = &chart.subtitle {
            layout = (layout.with_subtitle(literal(subtitle, 240))).with_subtitle_wrap(80);
        }
        if !legend.is_empty() {
            layout = layout.with_legend_entries(legend);
        }
        layout
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plot::Axis;

    #[test]
    fn text_stays_text() {
        let name = "a<b & \"c\" $x_1$\u{7}";
        let chart = Chart::new(name, Axis::linear(name), Axis::log(name));
        let svg = chart.with([Series::line(name, [(1.0, 1.0)])]).svg();
        let escaped = r"a&lt;b &amp; &quot;c&quot; $x_1$\u{7}";
        assert_eq!(svg.matches(escaped).count(), 4, "{svg}");
    }
}
