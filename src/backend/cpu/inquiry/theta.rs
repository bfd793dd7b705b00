//! The derivatives of a negative binomial's log-likelihood in theta, at given means.

use ndarray::{Array1, Array2, array};

use super::terms::stacked;
use crate::backend::cpu::CpuBackend;
use crate::backend::cpu::schedule::{Rows, least_rows};
use crate::backend::{Sample, View};
use crate::math::rising::log_rising;

/// The first derivative and the second.
pub fn sums(backend: &CpuBackend<'_>, parameters: &Array2<f64>, theta: f64) -> Array1<f64> {
    let (problem, query) = (&backend.problem, stacked(parameters, None));
    // Most counts are small and whole, and their part needs no mean.
    let known: [_; 64] = std::array::from_fn(|count| log_rising(theta, count as f64));
    let task = |rows: &Rows<'_>| {
        let mut sums = [0.0; 2];
        backend.each_eta(&query, rows, |row, eta| {
            let seen = problem.observation(row, View::ALL);
            let [mean, ..] = problem.loss.inverse_link(eta[0] + seen.offset);
            let whole = known.get(seen.y as usize).filter(|_| seen.y.fract() == 0.0);
            let [_, first, second] = whole.copied().unwrap_or_else(|| log_rising(theta, seen.y));
            let (inverse, excess) = ((mean + theta).recip(), mean - seen.y);
            sums[0] += seen.weight * (first - (mean / theta).ln_1p() + excess * inverse);
            sums[1] += seen.weight * (second + inverse * (mean / theta - excess * inverse));
        });
        array![sums[0], sums[1]]
    };
    let rows = Rows::sampled(Sample::ALL, problem.features.rows());
    rows.reduce(least_rows(parameters.len()), &task, &|all, part| {
        *all += &part
    })
}
