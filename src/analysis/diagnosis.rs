//! Predictions against observations, as a summary that merges: what the plots of residuals,
//! calibration and lift are drawn from.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::math::random::scramble;

const MOST_BINS: usize = 4096;
const MOST_POINTS: usize = 2000;

/// One row, as the summary takes it.
pub struct Observation {
    /// The mean for each unit of `exposure`.
    pub predicted: f64,
    /// 1, unless an offset is the logarithm of one.
    pub exposure: f64,
    pub observed: f64,
    pub weight: f64,
    /// The rows that this one stands for: its weight if that is a frequency, and otherwise 1.
    pub copies: f64,
    /// Pearson's.
    pub residual: f64,
}

/// Totals of rows with like predictions.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Bin {
    copies: f64,
    /// Weight times exposure.
    pub size: f64,
    predicted: f64,
    observed: f64,
    squared_errors: f64,
    residuals: f64,
    squared_residuals: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Diagnosis {
    pub rows: usize,
    /// By the bits of the prediction, less the last `dropped_bits`. That keeps their order, needs no
    /// range in advance, and never parts equal predictions.
    bins: BTreeMap<i64, Bin>,
    dropped_bits: u32,
    /// The prediction and the residual of the rows with the least hashes.
    sample: BTreeMap<u64, (f64, f64)>,
}

impl Bin {
    fn add(&mut self, other: &Self) {
        self.copies += other.copies;
        self.size += other.size;
        self.predicted += other.predicted;
        self.observed += other.observed;
        self.squared_errors += other.squared_errors;
        self.residuals += other.residuals;
        self.squared_residuals += other.squared_residuals;
    }

    pub fn predicted(&self) -> f64 {
        self.predicted / self.size
    }

    /// The mean, and its standard error about the prediction.
    pub fn observed(&self) -> (f64, f64) {
        (
            self.observed / self.size,
            self.squared_errors.sqrt() / self.size,
        )
    }

    /// Likewise.
    pub fn residual(&self) -> (f64, f64) {
        (
            self.residuals / self.copies,
            self.squared_residuals.sqrt() / self.copies,
        )
    }
}

impl Diagnosis {
    pub fn add(&mut self, row: usize, own: &Observation) {
        let (weight, copies, mean) = (own.weight, own.copies, own.predicted * own.exposure);
        let bits = (own.predicted + 0.0).to_bits() as i64;
        let in_order = if bits < 0 { bits ^ i64::MAX } else { bits };
        self.rows += 1;
        self.bins
            .entry(in_order >> self.dropped_bits)
            .or_default()
            .add(&Bin {
                copies,
                size: weight * own.exposure,
                predicted: weight * mean,
                observed: weight * own.observed,
                squared_errors: (weight * (own.observed - mean)).powi(2) / copies,
                residuals: copies * own.residual,
                squared_residuals: copies * own.residual.powi(2),
            });
        // Partitions number their rows alike, so the values go into the hash too.
        let hash = scramble(scramble(row as u64 ^ own.residual.to_bits()) ^ bits as u64);
        if self.sample.len() < MOST_POINTS
            || self
                .sample
                .last_key_value()
                .is_some_and(|(&last, _)| hash < last)
        {
            self.sample.insert(hash, (own.predicted, own.residual));
        }
        self.trim();
    }

    pub fn merge(&mut self, mut other: Self) {
        self.coarsen(other.dropped_bits);
        other.coarsen(self.dropped_bits);
        for (key, bin) in other.bins {
            self.bins.entry(key).or_default().add(&bin);
        }
        self.sample.append(&mut other.sample);
        self.rows += other.rows;
        self.trim();
    }

    fn trim(&mut self) {
        while self.sample.len() > MOST_POINTS {
            self.sample.pop_last();
        }
        while self.bins.len() > MOST_BINS {
            self.coarsen(self.dropped_bits + 1);
        }
    }

    fn coarsen(&mut self, dropped_bits: u32) {
        if let Some(more @ 1..) = dropped_bits.checked_sub(self.dropped_bits) {
            for (key, bin) in std::mem::take(&mut self.bins) {
                self.bins.entry(key >> more).or_default().add(&bin);
            }
            self.dropped_bits = dropped_bits;
        }
    }

    /// At most `count` groups of about one size, from the lowest predictions to the highest.
    pub fn groups(&self, count: usize) -> Vec<Bin> {
        let whole: f64 = self.bins.values().map(|bin| bin.size).sum();
        let (mut groups, mut before) = (vec![Bin::default(); count], 0.0);
        for bin in self.bins.values() {
            let middle = (before + bin.size / 2.0) / whole;
            groups[((middle * count as f64) as usize).min(count - 1)].add(bin);
            before += bin.size;
        }
        groups.retain(|group| group.size > 0.0);
        groups
    }

    /// The prediction and the residual of each of some rows.
    pub fn sample(&self) -> impl ExactSizeIterator<Item = (f64, f64)> {
        self.sample.values().copied()
    }
}
