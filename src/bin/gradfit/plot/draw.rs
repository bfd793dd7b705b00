//! From a chart to SVG and PNG, through kuva.

use std::sync::Arc;

use gradfit::internal::output::shorten;
use kuva::TickFormat;
use kuva::plot::legend::{LegendEntry, LegendShape};
use kuva::plot::line::LineStyle;
use kuva::plot::scatter::MarkerShape;
use kuva::plot::{BandPlot, LinePlot, ScatterPlot};
use kuva::render::layout::Layout;
use kuva::render::plots::Plot;

use super::axis::Scale;
use super::{Chart, Colour, Series, Shape};

/// Okabe and Ito's colours, less their yellow, which is faint on white. Markers differ too.
const PALETTE: [(&str, MarkerShape); 6] = [
    ("#0072B2", MarkerShape::Circle),
    ("#E69F00", MarkerShape::Triangle),
    ("#009E73", MarkerShape::Square),
    ("#CC79A7", MarkerShape::Diamond),
    ("#56B4E9", MarkerShape::TriangleDown),
    ("#D55E00", MarkerShape::Pentagon),
];
const MOST_MARKERS_ON_A_LINE: usize = 40;
const MOST_POINTS_ON_A_LINE: usize = 4000;
const MOST_LEGEND_ENTRIES: usize = 20;

type Point = (f64, f64);

pub(super) fn svg(chart: &Chart) -> String {
    let (plots, layout) = compose(chart);
    let svg = kuva::render_to_svg(plots, layout);
    with_view_box(&svg).unwrap_or(svg)
}

pub(super) fn png(chart: &Chart) -> anyhow::Result<Vec<u8>> {
    let (plots, layout) = compose(chart);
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

fn compose(chart: &Chart) -> (Vec<Plot>, Layout) {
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
        let pen = Pen::new(series, index);
        plots.extend(canvas.plots(series, &pen));
        if !series.label.is_empty() {
            legend.push(pen.legend_entry(series));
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
    /// Each x, with the lower and upper edge of the spread there.
    fn band(&self) -> impl Iterator<Item = (f64, f64, f64)> {
        let spreads = self.points.iter().zip(self.spread.iter().flatten());
        spreads.map(|(&(x, y), spread)| (x, y - spread, y + spread))
    }
}

struct Pen {
    colour: &'static str,
    marker: MarkerShape,
    style: LineStyle,
    width: f64,
}

impl Pen {
    fn new(series: &Series, index: usize) -> Self {
        let number = match series.colour {
            Colour::Next => index,
            Colour::Numbered(number) => number,
            Colour::Black | Colour::Grey => 0,
        };
        // When the colours run out, they come round again with other dashes and markers.
        let round = number / PALETTE.len();
        Self {
            colour: match series.colour {
                Colour::Black => "#222222",
                Colour::Grey => "#bbbbbb",
                Colour::Next | Colour::Numbered(_) => PALETTE[number % PALETTE.len()].0,
            },
            marker: PALETTE[(number + round) % PALETTE.len()].1,
            style: match (series.dashed, round % 3) {
                (true, _) => LineStyle::Dashed,
                (false, 0) => LineStyle::Solid,
                (false, 1) => LineStyle::Dotted,
                (false, _) => LineStyle::DashDot,
            },
            width: if series.colour == Colour::Grey {
                1.0
            } else {
                2.0
            },
        }
    }

    fn legend_entry(&self, series: &Series) -> LegendEntry {
        LegendEntry {
            label: literal(&series.label, 36),
            color: self.colour.into(),
            shape: match series.shape {
                Shape::Markers => LegendShape::Marker(self.marker),
                _ => LegendShape::Line,
            },
            // The sample of a line is too short to show its dashes at full length.
            dasharray: match self.style {
                LineStyle::Solid => None,
                LineStyle::Dashed => Some("5 2".into()),
                LineStyle::Dotted => Some("2 3".into()),
                _ => Some("6 3 2 3".into()),
            },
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
            _ => (series.points.iter().filter_map(|&p| self.position(p))).collect(),
        };
        let mut plots = Vec::from_iter(self.band(series, pen));
        if series.shape != Shape::Markers {
            for piece in clip(&thin(&points), self.y) {
                let line = LinePlot::new()
                    .with_data(piece.into_iter().map(|point| self.coordinates(point)))
                    .with_color(pen.colour)
                    .with_stroke_width(pen.width)
                    .with_line_style(pen.style.clone());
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
            Some(step) => layout.with_x_tick_step(step),
            None => layout.with_log_x(),
        };
        layout = match y.step {
            Some(step) => layout.with_y_tick_step(step),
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

/// A long line's ends, and the lowest and highest point of each stretch between, which look the
/// same as the whole.
fn thin(points: &[Point]) -> Vec<Point> {
    if points.len() <= MOST_POINTS_ON_A_LINE {
        return points.to_vec();
    }
    let stretch = points.len().div_ceil(MOST_POINTS_ON_A_LINE / 2);
    let mut kept = vec![0, points.len() - 1];
    for start in (0..points.len()).step_by(stretch) {
        let indices = start..points.len().min(start + stretch);
        let by_height = |a: &usize, b: &usize| points[*a].1.total_cmp(&points[*b].1);
        kept.extend(indices.clone().min_by(by_height));
        kept.extend(indices.max_by(by_height));
    }
    kept.sort_unstable();
    kept.dedup();
    kept.into_iter().map(|index| points[index]).collect()
}

/// The pieces of a line that lie within the range of `y`.
fn clip(points: &[Point], y: Scale) -> Vec<Vec<Point>> {
    let mut pieces: Vec<Vec<Point>> = Vec::new();
    for &[from, to] in points.array_windows() {
        if from.1.max(to.1) < y.low || from.1.min(to.1) > y.high {
            continue;
        }
        let cut = |end: Point| {
            if y.holds(end.1) {
                return end;
            }
            let edge = end.1.clamp(y.low, y.high);
            let share = (edge - from.1) / (to.1 - from.1);
            (from.0 + share * (to.0 - from.0), edge)
        };
        match pieces.last_mut() {
            Some(piece) if y.holds(from.1) => piece.push(cut(to)),
            _ => pieces.push(vec![cut(from), cut(to)]),
        }
    }
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plot::Axis;

    #[test]
    fn a_line_is_cut_where_it_leaves_and_returns() {
        let range = Scale {
            low: 0.0,
            high: 2.0,
            step: Some(1.0),
        };
        let pieces = clip(&[(0.0, 1.0), (1.0, 3.0), (2.0, 3.0), (3.0, 1.0)], range);
        assert_eq!(pieces, [[(0.0, 1.0), (0.5, 2.0)], [(2.5, 2.0), (3.0, 1.0)]]);
    }

    #[test]
    fn thinning_keeps_a_spike() {
        let height = |k| if k == 54_321 { 9.0 } else { 1.0 };
        let points: Vec<_> = (0..100_000).map(|k| (f64::from(k), height(k))).collect();
        let thinned = thin(&points);
        assert!(thinned.len() <= MOST_POINTS_ON_A_LINE + 2);
        assert!(thinned.contains(&(54_321.0, 9.0)));
    }

    #[test]
    fn text_stays_text() {
        let name = "a<b & \"c\" $x_1$\u{7}";
        let chart = Chart::new(name, Axis::linear(name), Axis::log(name));
        let svg = chart.with([Series::line(name, [(1.0, 1.0)])]).svg();
        let escaped = r"a&lt;b &amp; &quot;c&quot; $x_1$\u{7}";
        assert_eq!(svg.matches(escaped).count(), 4, "{svg}");
    }
}
