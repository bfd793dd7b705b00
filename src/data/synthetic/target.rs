//! The model that synthetic targets are drawn from.

use ndarray::{Array1, Array2, ArrayView1};

use super::random::Stream;
use super::{Generator, Synthetic};
use crate::Family;

/// Heavy tails would otherwise give counts that swamp all the others.
const LARGEST_LOG_COUNT: f64 = 6.0;

pub struct Truth {
    family: Family,
    seed: u64,
    /// Outputs x (1 + columns), in the columns' own units, with the intercept first.
    pub parameters: Array2<f64>,
}

impl Truth {
    pub fn new(options: &Synthetic, generator: &Generator) -> Self {
        // The spread of the linear predictor, and its centre in messy data.
        let (outputs, spread, rare) = match options.family {
            Family::Linear => (1, 1.0, 0.0),
            Family::Logistic => (1, 1.5, -4.0),
            Family::Poisson => (1, 0.5, -2.0),
            Family::Multinomial => (options.classes, 1.0, -3.0),
        };
        let mut parameters = Array2::zeros((outputs, 1 + generator.columns.len()));
        for (output, mut row) in parameters.outer_iter_mut().enumerate() {
            let mut stream = Stream::new(options.seed, Stream::COEFFICIENTS, output as u64);
            let drawn: Vec<f64> = generator.columns.iter().map(|_| stream.normal()).collect();
            let size = spread / chain_variance(&drawn, options.correlation).sqrt();
            let is_rare = options.messy && output == outputs - 1;
            row[0] = if is_rare { rare } else { 0.25 };
            for (j, column) in generator.columns.iter().enumerate() {
                let (center, unit) = column.center_and_unit();
                row[1 + j] = size * drawn[j] / unit;
                row[0] -= row[1 + j] * center;
            }
        }
        Self {
            family: options.family,
            seed: options.seed,
            parameters,
        }
    }

    /// Draws the targets of the rows from `start` on, given their features.
    pub fn fill(&self, start: usize, features: &[f32], targets: &mut [f64]) {
        let width = self.parameters.ncols();
        let mut x = Array1::ones(width);
        for (i, (row, y)) in features.chunks(width - 1).zip(targets).enumerate() {
            let wide = x.as_slice_mut().unwrap_or_default();
            for (wide, &value) in wide[1..].iter_mut().zip(row) {
                *wide = value.into();
            }
            // Rounding lets a float32 file hold the very same target.
            *y = f64::from(self.draw(start + i, x.view()) as f32);
        }
    }

    fn draw(&self, row: usize, x: ArrayView1<'_, f64>) -> f64 {
        let mut stream = Stream::new(self.seed, Stream::TARGETS, row as u64);
        let eta = |output| self.parameters.row(output).dot(&x);
        match self.family {
            Family::Linear => eta(0) + stream.normal(),
            Family::Logistic => f64::from(stream.uniform() * (1.0 + libm::exp(-eta(0))) < 1.0),
            Family::Poisson => stream.poisson(libm::exp(eta(0).min(LARGEST_LOG_COUNT))),
            Family::Multinomial => (0..self.parameters.nrows())
                .map(|class| (class as f64, eta(class) + stream.gumbel()))
                .max_by(|a, b| a.1.total_cmp(&b.1))
                .map_or(0.0, |(class, _)| class),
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
