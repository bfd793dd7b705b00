//! The linear predictors of the last whole pass, which spare the metrics a read of their own.

use crate::math::line::{LANES, Line};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ndarray::Array2;
use rayon::prelude::*;

/// `theta z` of each row that has weight, and 0 for the others.
pub struct Record {
    pub theta: Array2<f64>,
    /// Atomic only so that every thread may write its own rows.
    bits: Vec<AtomicU64>,
}

impl Record {
    /// Reuses the memory of an earlier record of the same rows.
    pub(super) fn new(theta: &Array2<f64>, rows: usize, earlier: Option<Self>) -> Self {
        let values = (0..rows * theta.nrows())
            .into_par_iter()
            .with_min_len(1 << 16);
        let blank = || values.map(|_| AtomicU64::new(0)).collect();
        Self {
            bits: earlier.map_or_else(blank, |earlier| earlier.bits),
            theta: theta.clone(),
        }
    }

    /// `eta` has a line for each output of each group of `rows`.
    pub(super) fn write(&self, rows: &[usize], eta: &[Line]) {
        let outputs = self.theta.nrows();
        for (rows, eta) in rows.chunks(LANES).zip(eta.chunks(outputs)) {
            for (output, line) in eta.iter().enumerate() {
                for (row, value) in rows.iter().zip(line.0) {
                    self.bits[row * outputs + output].store(value.to_bits(), Relaxed);
                }
            }
        }
    }

    /// Row by row.
    pub fn into_values(self) -> Vec<f64> {
        let bits = self.bits.into_iter();
        bits.map(|bits| f64::from_bits(bits.into_inner())).collect()
    }
}
