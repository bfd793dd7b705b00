//! The model that synthetic targets are drawn from.

use ndarray::{Array1, Array2};

use super::{Generator, Synthetic};
use crate::family::Loss;
use crate::math::random::Stream;

pub struct Truth {
    loss: Loss,
    seed: u64,
    pub targets: usize,
    /// Outputs x (1 + columns), in the columns' own units, with the intercept first.
    pub parameters: Array2<f64>,
}

impl Truth {
    pub fn new(options: &Synthetic, generator: &Generator) -> Self {
        let loss = options.loss();
        let (outputs, (spread, usual, rare)) = (
            loss.outputs(options.classes) * options.targets,
            loss.synthetic_predictor(),
        );
        let mut parameters = Array2::zeros((outputs, 1 + generator.columns.len()));
        for (output, mut row) in parameters.outer_iter_mut().enumerate() {
            let mut stream = Stream::new(options.seed, Stream::COEFFICIENTS, output as u64);
            let mut drawn: Vec<f64> = generator.columns.iter().map(|_| stream.normal()).collect();
            if let Some(count) = options.informative {
                let columns = drawn.len();
                for (j, coefficient) in drawn.iter_mut().enumerate() {
                    *coefficient *= f64::from(j * count % columns < count);
                }
            }
            let size = spread / chain_variance(&drawn, options.correlation).sqrt();
            let is_rare = options.messy && output == outputs - 1;
            row[0] = if is_rare { rare } else { usual };
            for (j, column) in generator.columns.iter().enumerate() {
                let (center, unit) = column.center_and_unit();
                row[1 + j] = size * drawn[j] / unit;
                row[0] -= row[1 + j] * center;
            }
        }
        Self {
            loss,
            seed: options.seed,
            targets: options.targets,
            parameters,
        }
    }

    /// Draws the targets of the rows from `start` on, given their features.
    pub fn fill(&self, start: usize, features: &[f32], targets: &mut [f64]) {
        let width = self.parameters.ncols();
        let (mut x, mut eta) = (Array1::ones(width), Vec::new());
        for (i, (row, targets)) in features
            .chunks(width - 1)
            .zip(targets.chunks_mut(self.targets))
            .enumerate()
        {
            let wide = x.as_slice_mut().unwrap_or_default();
            for (wide, &value) in wide[1..].iter_mut().zip(row) {
                *wide = value.into();
            }
            eta.clear();
            eta.extend(self.parameters.outer_iter().map(|row| row.dot(&x)));
            self.draw(start + i, &eta, targets);
        }
    }

    /// The standard deviation of the true linear predictors.
    pub fn spread(&self) -> f64 {
        self.loss.facts().synthetic.0
    }

    /// Draws the targets of one row, given its linear predictors.
    pub fn draw(&self, row: usize, eta: &[f64], targets: &mut [f64]) {
        let stream = &mut Stream::new(self.seed, Stream::TARGETS, row as u64);
        for (y, eta) in targets.iter_mut().zip(eta.chunks(eta.len() / self.targets)) {
            // Rounding lets a float32 file hold the very same target.
            *y = f64::from(self.loss.draw(eta, stream) as f32);
        }
    }
}

/// The variance of `Σ coefficient * column`, for an AR(1) chain of unit variance.
fn chain_variance(coefficients: &[f64], correlation: f64) -> f64 {
    let (mut variance, mut earlier) = (0.0, 0.0);
    for b in coefficients {
        variance += b * (b + 2.0 * earlier);
        earlier = correlation * (earlier + b);
    }
    variance
}
