//! The colour, marker and dashes of a series.

use kuva::plot::scatter::MarkerShape;

use super::chart::{Colour, Format, Series};

/// Okabe and Ito's colours, less their yellow, which is faint on white. Markers differ too.
const PALETTE: [(&str, MarkerShape); 6] = [
    ("#0072B2", MarkerShape::Circle),
    ("#E69F00", MarkerShape::Triangle),
    ("#009E73", MarkerShape::Square),
    ("#CC79A7", MarkerShape::Diamond),
    ("#56B4E9", MarkerShape::TriangleDown),
    ("#D55E00", MarkerShape::Pentagon),
];

pub(super) struct Pen {
    pub colour: &'static str,
    pub marker: MarkerShape,
    pub width: f64,
    /// The lengths of dash and gap, in turn, as SVG writes them.
    pub dashes: Option<&'static str>,
}

impl Pen {
    /// `index` is the series' position in its chart.
    pub fn new(series: &Series, index: usize, format: Format) -> Self {
        let number = match series.colour {
            Colour::Next => index,
            Colour::Numbered(number) => number,
            Colour::Black | Colour::Grey => 0,
        };
        // When the colours run out, they come round again with other dashes and markers.
        let round = number / PALETTE.len();
        // kuva's PNG measures dashes in its own, finer pixels, and rounds their ends into the gaps.
        let dashes = match (series.dashed, round % 3) {
            (true, _) => Some(("5 3", "7 10")),
            (false, 0) => None,
            (false, 1) => Some(("2 3", "1 9")),
            (false, _) => Some(("7 2 2 2", "10 8 1 8")),
        };
        Self {
            colour: match series.colour {
                Colour::Black => "#222222",
                Colour::Grey => "#bbbbbb",
                Colour::Next | Colour::Numbered(_) => PALETTE[number % PALETTE.len()].0,
            },
            marker: PALETTE[(number + round) % PALETTE.len()].1,
            width: match series.colour {
                Colour::Grey => 1.0,
                _ => 2.0,
            },
            dashes: dashes.map(|(svg, png)| match format {
                Format::Svg => svg,
                Format::Png => png,
            }),
        }
    }
}
