//! An axis: its range, its ticks and their labels.

use crate::output::short;

/// Larger values would overflow the width of a range.
const LARGEST: f64 = 1e300;
/// A logarithmic axis shows no more than this, from the top down.
const MOST_DECADES: f64 = 60.0;

/// An axis, before its range is known.
#[derive(Clone, Debug)]
pub struct Axis {
    pub(super) label: String,
    kind: Kind,
    /// What stands at 1, 2 and so on, in place of numbers.
    pub(super) names: Vec<String>,
    ceiling: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Linear,
    Count,
    Log,
}

impl Axis {
    pub fn linear(label: impl Into<String>) -> Self {
        Self::new(label.into(), Kind::Linear)
    }

    /// An axis of whole numbers, such as iterations.
    pub fn count(label: impl Into<String>) -> Self {
        Self::new(label.into(), Kind::Count)
    }

    pub fn log(label: impl Into<String>) -> Self {
        Self::new(label.into(), Kind::Log)
    }

    /// Logarithmic if the values are positive, and the greatest is over `factor` times the least.
    pub fn spanning(label: &str, values: impl Iterator<Item = f64>, factor: f64) -> Self {
        let ends = values
            .filter(|value| value.is_finite())
            .map(|value| (value, value));
        match ends.reduce(|(low, high), (own, _)| (low.min(own), high.max(own))) {
            Some((low, high)) if low > 0.0 && high > factor * low => Self::log(label),
            _ => Self::linear(label),
        }
    }

    /// A y axis with a name at each whole number from 1 up.
    pub fn named(names: Vec<String>) -> Self {
        Self {
            names,
            ..Self::count("")
        }
    }

    fn new(label: String, kind: Kind) -> Self {
        Self {
            label,
            kind,
            names: Vec::new(),
            ceiling: f64::INFINITY,
        }
    }

    /// Lets lines run off the top above this value, so that they do not flatten the others.
    pub fn up_to(self, ceiling: f64) -> Self {
        Self { ceiling, ..self }
    }

    /// Where a value lies, in units that are even along the axis.
    pub(super) fn position(&self, value: f64) -> Option<f64> {
        let position = match self.kind {
            Kind::Log => value.log10(),
            Kind::Linear | Kind::Count => value,
        };
        (position.abs() <= LARGEST).then_some(position)
    }

    /// A range that holds all the positions, with a little room.
    pub(super) fn scale(&self, positions: impl Iterator<Item = f64>) -> Scale {
        if !self.names.is_empty() {
            return Scale {
                low: 0.5,
                high: self.names.len() as f64 + 0.5,
                step: Some(1.0),
            };
        }
        let ends = positions.map(|position| (position, position));
        let ends = ends.reduce(|(low, high), (p, _)| (low.min(p), high.max(p)));
        let (low, high) = ends.unwrap_or((0.0, 1.0));
        let high = self
            .position(self.ceiling)
            .map_or(high, |top| top.clamp(low, high));
        match self.kind {
            Kind::Log => Scale::log(low, high),
            Kind::Linear | Kind::Count => Scale::linear(low, high, self.kind == Kind::Count),
        }
    }
}

/// An axis with its range, in positions.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scale {
    pub low: f64,
    pub high: f64,
    /// The distance between ticks, or `None` on a logarithmic axis.
    pub step: Option<f64>,
}

impl Scale {
    fn linear(low: f64, high: f64, whole: bool) -> Self {
        let size = low.abs().max(high.abs());
        let (low, high) = if high - low > (1e-11 * size).max(1.0 / LARGEST) {
            (low, high)
        } else if whole || size < 1.0 / LARGEST {
            (if whole { low } else { -1.0 }, high + 1.0)
        } else {
            (low - 0.05 * size, high + 0.05 * size)
        };
        // Ticks that differ only in late digits have long labels, so there is room for fewer.
        let ticks = if size > 1e3 * (high - low) { 4.0 } else { 8.0 };
        let least = ((high - low) / ticks).max(if whole { 1.0 } else { 0.0 });
        let decade = 10f64.powf(least.log10().floor());
        let round = [1.0, 2.0, 5.0].map(|multiple| multiple * decade);
        let step = round.into_iter().find(|&step| step >= least);
        let margin = (high - low) * if whole { 0.02 } else { 0.04 };
        Self {
            low: low - margin,
            high: high + margin,
            step: Some(step.unwrap_or(10.0 * decade)),
        }
    }

    fn log(low: f64, high: f64) -> Self {
        let low = low.max(high - MOST_DECADES);
        // A range of this many decades holds at least two of the ticks 1, 2 and 5.
        let margin = (0.04 * (high - low)).max((0.75 - (high - low)) / 2.0);
        Self {
            low: low - margin,
            high: high + margin,
            step: None,
        }
    }

    pub fn holds(self, position: f64) -> bool {
        (self.low..=self.high).contains(&position)
    }

    /// The number that the plotting crate is given. It collapses tiny ranges, so a linear axis
    /// counts in ticks, and a logarithmic one is shifted to start near 1.
    pub fn coordinate(self, position: f64) -> f64 {
        match self.step {
            Some(step) => position / step,
            None => 10f64.powf(position - self.low.floor()),
        }
    }

    /// The label of the tick at a coordinate. It is empty where labels would crowd.
    pub fn tick_label(self, coordinate: f64) -> String {
        let Some(step) = self.step else {
            return self.log_tick_label(coordinate.log10() + self.low.floor());
        };
        let value = coordinate.round() * step;
        let size = self.low.abs().max(self.high.abs());
        let digits = (size / step).log10() as usize + 2;
        if value != 0.0 && !(1e-3..1e7).contains(&size) {
            exponential(value, digits)
        } else {
            short(value, digits)
        }
    }

    fn log_tick_label(self, position: f64) -> String {
        let decades_a_label = ((self.high - self.low) / 10.0).ceil();
        if decades_a_label > 1.0 && position.round() % decades_a_label != 0.0 {
            String::new()
        } else if self.low > -5.0 && self.high < 6.0 {
            short(10f64.powf(position), 2)
        } else {
            exponential(10f64.powf(position), 2)
        }
    }
}

fn exponential(value: f64, digits: usize) -> String {
    let rounded = format!("{value:.*e}", digits - 1).parse().unwrap_or(value);
    format!("{rounded:e}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scale(axis: &Axis, values: &[f64]) -> Scale {
        axis.scale(values.iter().filter_map(|&value| axis.position(value)))
    }

    #[test]
    fn any_values_give_a_range_with_a_few_distinct_ticks() {
        let cases: [&[f64]; 8] = [
            &[],
            &[0.0],
            &[f64::NAN, 3.0, f64::INFINITY],
            &[-1e300, 1e300],
            &[1e-320, 2e-320],
            &[1.7e12, 1.7e12 + 900.0],
            &[0.4054474249, 0.4054474539],
            &[-6649.0, 340413.0],
        ];
        for values in cases {
            let scale = scale(&Axis::linear(""), values);
            let step = scale.step.unwrap();
            let ticks = (scale.low / step).ceil() as i64..=(scale.high / step).floor() as i64;
            let mut labels: Vec<_> = ticks.map(|k| scale.tick_label(k as f64)).collect();
            let count = labels.len();
            labels.dedup();
            assert!((2..=10).contains(&count), "{values:?}: {labels:?}");
            assert_eq!(labels.len(), count, "{values:?}: {labels:?}");
        }
    }

    #[test]
    fn a_logarithmic_axis_labels_tiny_values_truly() {
        let scale = scale(&Axis::log(""), &[1e-16, 0.0, -1.0, 1e-12]);
        assert_eq!(scale.tick_label(scale.coordinate(-14.0)), "1e-14");
    }
}
