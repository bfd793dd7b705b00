//! Weighted means and spreads of columns, which merge across blocks of rows.

use serde::{Deserialize, Serialize};

/// The first two moments of each column, over the rows of positive weight.
///
/// A column that holds a non-finite value in such a row has non-finite moments.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Moments {
    /// The sum of the weights.
    pub weight: f64,
    pub mean: Vec<f64>,
    /// `Σ weight * (x - mean)²`. Exactly 0 for a constant column.
    pub squares: Vec<f64>,
}

impl Moments {
    /// The moments of no rows.
    pub fn empty(columns: usize) -> Self {
        Self {
            weight: 0.0,
            mean: vec![0.0; columns],
            squares: vec![0.0; columns],
        }
    }

    pub fn of_column(&self, column: usize) -> Self {
        Self {
            weight: self.weight,
            mean: vec![self.mean[column]],
            squares: vec![self.squares[column]],
        }
    }

    /// Adds the rows that `other` describes, by Chan's update.
    pub fn merge(&mut self, other: &Self) {
        if other.weight == 0.0 {
            return;
        }
        let share = other.weight / (self.weight + other.weight);
        for j in 0..self.mean.len() {
            let gap = other.mean[j] - self.mean[j];
            self.mean[j] += gap * share;
            self.squares[j] += other.squares[j] + (gap * self.weight) * (gap * share);
        }
        self.weight += other.weight;
    }

    /// The standard deviation of a column, with the sum of the weights as divisor.
    pub fn population_sd(&self, column: usize) -> f64 {
        (self.squares[column] / self.weight).sqrt()
    }

    /// The standard deviation of a column with the n - 1 divisor, where the weights allow one.
    pub fn sample_sd(&self, column: usize) -> f64 {
        let lost = if self.weight >= 2.0 { 1.0 } else { 0.0 };
        (self.squares[column] / (self.weight - lost)).sqrt()
    }

    /// The first column that holds a non-finite value, or overflows.
    pub fn first_non_finite(&self) -> Option<usize> {
        (0..self.mean.len()).find(|&j| !(self.mean[j].is_finite() && self.squares[j].is_finite()))
    }

    /// Whether a column varies by no more than the rounding of its values.
    pub fn is_constant(&self, column: usize) -> bool {
        self.population_sd(column) <= 4.0 * f64::EPSILON * self.mean[column].abs()
    }
}
