//! The part of an objective that is not smooth: the L1 penalty, and bounds on the parameters.

use ndarray::{Array1, Axis, Zip};

/// For each free parameter. The lower bound is never above the upper one.
#[derive(Clone, Debug)]
pub struct Kinks {
    pub l1: Array1<f64>,
    pub lower: Array1<f64>,
    pub upper: Array1<f64>,
}

/// A stretch of one parameter between two kinks, and the penalty's slope there.
#[derive(Clone, Copy, Default)]
pub struct Piece {
    pub low: f64,
    pub high: f64,
    pub slope: f64,
}

impl Kinks {
    pub fn unbounded(l1: &Array1<f64>) -> Self {
        Self {
            l1: l1.clone(),
            lower: Array1::from_elem(l1.len(), f64::NEG_INFINITY),
            upper: Array1::from_elem(l1.len(), f64::INFINITY),
        }
    }

    pub fn select(&self, parameters: &[usize]) -> Self {
        let [l1, lower, upper] =
            [&self.l1, &self.lower, &self.upper].map(|all| all.select(Axis(0), parameters));
        Self { l1, lower, upper }
    }

    /// The nearest parameters within the bounds.
    pub fn clamp(&self, mut theta: Array1<f64>) -> Array1<f64> {
        let entries = Zip::from(&mut theta).and(&self.lower).and(&self.upper);
        entries.for_each(|value, &lower, &upper| *value = value.clamp(lower, upper));
        theta
    }

    pub fn holds(&self, j: usize, value: f64) -> bool {
        value == 0.0 && self.l1[j] > 0.0 || value <= self.lower[j] || value >= self.upper[j]
    }

    /// How steeply the objective falls as a parameter moves its better way, given the `slope` of
    /// the smooth part. Where a kink holds it, this is minus the slope to spare.
    pub fn pull(&self, j: usize, value: f64, slope: f64) -> f64 {
        let (up, down) = self.pulls(j, value, slope);
        up.max(down)
    }

    /// The piece that it moves along then.
    pub fn piece(&self, j: usize, value: f64, slope: f64) -> Piece {
        let (up, down) = self.pulls(j, value, slope);
        let (low, high, l1) = (self.lower[j], self.upper[j], self.l1[j]);
        let (low, high, slope) = match value > 0.0 || value == 0.0 && up > down {
            _ if l1 == 0.0 => (low, high, 0.0),
            true => (low.max(0.0), high, l1),
            false => (low, high.min(0.0), -l1),
        };
        Piece { low, high, slope }
    }

    /// The duality gap at `theta`, given the `slopes` of the smooth part: by convexity, the most
    /// that any point within `reach` of it can lower the objective.
    pub fn gap(&self, theta: &Array1<f64>, slopes: &Array1<f64>, reach: f64) -> f64 {
        let gain = |(j, (&value, &slope)): (usize, (&f64, &f64))| {
            let low = (value - reach).max(self.lower[j]);
            let high = (value + reach).min(self.upper[j]);
            let fall = |to: f64| slope * (value - to) + self.l1[j] * (value.abs() - to.abs());
            let corners = [low, high, low.max(0.0).min(high)];
            corners.map(fall).into_iter().fold(0.0, f64::max)
        };
        theta.iter().zip(slopes).enumerate().map(gain).sum()
    }

    fn pulls(&self, j: usize, value: f64, slope: f64) -> (f64, f64) {
        let pull = |is_open: bool, is_outward: bool, slope: f64| match (is_open, is_outward) {
            (false, _) => f64::NEG_INFINITY,
            (true, true) => -slope - self.l1[j],
            (true, false) => self.l1[j] - slope,
        };
        (
            pull(value < self.upper[j], value >= 0.0, slope),
            pull(value > self.lower[j], value <= 0.0, -slope),
        )
    }
}

impl Piece {
    /// The end that a `change` heads for, and the share of it that gets there from `value`.
    pub fn end(self, value: f64, change: f64) -> (f64, f64) {
        match change {
            0.0 => (value, f64::INFINITY),
            ..0.0 => (self.low, (self.low - value) / change),
            _ => (self.high, (self.high - value) / change),
        }
    }
}
