//! From a chart to SVG and PNG, through kuva.

use std::sync::Arc;

use kuva::TickFormat;
use kuva::plot::legend::{LegendEntry, LegendShape};
use kuva::plot::line::LineStyle;
use kuva::plot::{BandPlot, LinePlot, ScatterPlot};
use kuva::render::layout::Layout;
use kuva::render::plots::Plot;

use super::axis::{Axis, Scale};
use super::chart::{Chart, Format, Limits, Series, Shape};
use super::line::{Point, clip, thin};
use super::pen::Pen;
use crate::output::shorten;

const MOST_MARKERS_ON_A_LINE: usize = 40;
const MOST_LEGEND_ENTRIES: usize = 20;
const NAME_WIDTH: usize = 36;
/// In pixels: what a name on the y axis takes, and what the titles and the x axis take.
const NAME_HEIGHT: f64 = 24.0;
const FRAME_HEIGHT: f64 = 150.0;

pub(super) fn svg(chart: &Chart) -> String {
    let (plots, layout) = compose(chart, Format::Svg);
    let svg = kuva::render_to_svg(plots, layout);
    with_view_box(&svg).unwrap_or(svg)
}

pub(super) fn png(chart: &Chart) -> Result<Vec<u8>, String> {
    let (plots, layout) = compose(chart, Format::Png);
    kuva::render_to_png(plots, layout, 2.0)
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
    let xs = chart.series.iter().flat_map(|series| {
        let ends = series.limited(Limits::Sideways).flat_map(|(_, ends)| ends);
        series.points.iter().map(|point| point.0).chain(ends)
    });
    let ys = chart.series.iter().flat_map(|series| {
        let limited = series
            .limited(Limits::Band)
            .chain(series.limited(Limits::Upright));
        let ends = limited.flat_map(|(_, ends)| ends);
        series.points.iter().map(|point| point.1).chain(ends)
    });
    let canvas = Canvas {
        chart,
        x: chart.x.scale(xs.filter_map(|x| chart.x.position(x))),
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
            Shape::Horizontal => (series.points.iter())
                .filter_map(|point| self.chart.y.position(point.1))
                .flat_map(|y| [(self.x.low, y), (self.x.high, y)])
                .collect(),
            _ => (series.points.iter().filter_map(|&p| self.position(p))).collect(),
        };
        let mut plots = Vec::from_iter(self.band(series, pen));
        plots.extend(self.whiskers(series, pen));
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
        let edges = series
            .limited(Limits::Band)
            .filter_map(|((x, _), [low, high])| {
                let (x, high) = self.coordinates(self.position((x, high))?);
                let low = self.chart.y.position(low).unwrap_or(self.y.low);
                Some((x, (self.y.coordinate(low), high)))
            });
        let (xs, (lows, highs)): (Vec<_>, (Vec<_>, Vec<_>)) = edges.unzip();
        let band = (xs.len() > 1).then(|| BandPlot::new(xs, lows, highs))?;
        Some(Plot::Band(band.with_color(pen.colour).with_opacity(0.18)))
    }

    /// An end that has no place on its axis runs to the edge.
    fn whiskers(&self, series: &Series, pen: &Pen) -> Vec<Plot> {
        let reach = |axis: &Axis, scale: Scale, [low, high]: [f64; 2]| {
            let ends = [(low, scale.low), (high, scale.high)];
            let place = |(end, edge)| {
                axis.position(end)
                    .unwrap_or(edge)
                    .clamp(scale.low, scale.high)
            };
            (low <= high).then(|| ends.map(place))
        };
        let upright = series.limited(Limits::Upright).filter_map(|(point, ends)| {
            let (x, _) = self.position(point)?;
            Some(reach(&self.chart.y, self.y, ends)?.map(|y| (x, y)))
        });
        let sideways = series
            .limited(Limits::Sideways)
            .filter_map(|(point, ends)| {
                let (_, y) = self.position(point)?;
                Some(reach(&self.chart.x, self.x, ends)?.map(|x| (x, y)))
            });
        let line = |ends: [Point; 2]| {
            let line = LinePlot::new().with_data(ends.map(|end| self.coordinates(end)));
            Plot::Line(line.with_color(pen.colour).with_stroke_width(pen.width))
        };
        upright.chain(sideways).map(line).collect()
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
        if !chart.y.names.is_empty() {
            let names = chart.y.names.iter().map(|name| literal(name, NAME_WIDTH));
            let abreast = chart
                .series
                .iter()
                .filter(|own| own.shape == Shape::Markers)
                .count();
            let rows = chart.y.names.len().max(4) as f64 * (0.6 * abreast.min(8) as f64).max(1.0);
            layout = (layout.with_y_categories(names.collect()))
                .with_height(FRAME_HEIGHT + NAME_HEIGHT * rows);
        }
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

    #[test]
    fn text_stays_text() {
        let name = "a<b & \"c\" $x_1$\u{7}";
        let chart = Chart::new(name, Axis::linear(name), Axis::log(name));
        let svg = chart.with([Series::line(name, [(1.0, 1.0)])]).svg();
        let escaped = r"a&lt;b &amp; &quot;c&quot; $x_1$\u{7}";
        assert_eq!(svg.matches(escaped).count(), 4, "{svg}");
    }
}
