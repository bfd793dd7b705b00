//! Sums in which each observation is a unit. A row that counts for several is that many alike.

use ndarray::Array2;

use super::terms::{TermReader, information, stacked};
use crate::backend::cpu::CpuBackend;
use crate::backend::cpu::schedule::Rows;
use crate::backend::inquiry::{RowTotals, Terms, UnitSums};
use crate::backend::{Backend, Gram, Precision, Problem, Sample, View};
use crate::data::map_blocks;
use crate::family::Dispersion;
use crate::{Response, Result, WeightKind};

/// A leverage this close to 1 leaves a residual that is only rounding.
const LEAST_SLACK: f64 = 1e-10;

pub fn totals(backend: &CpuBackend<'_>, theta: Option<&Array2<f64>>) -> RowTotals {
    let (problem, response) = (&backend.problem, backend.problem.response);
    let mut totals = RowTotals::default();
    let of_block = |rows: std::ops::Range<usize>| RowTotals {
        weight: rows.clone().map(|row| response.weight(row)).sum(),
        observations: rows.clone().map(|row| response.count(row)).sum(),
        fractional_count: (rows.map(|row| response.count(row))).find(|count| is_fraction(*count)),
        pearson: 0.0,
    };
    (map_blocks(response.target.len(), of_block).iter()).for_each(|block| totals.merge(block));
    if let Some(theta) = theta.filter(|_| problem.loss.facts().dispersion == Dispersion::Estimated)
    {
        let query = stacked(theta, None);
        if problem.loss.is_quadratic() {
            let losses = backend.fused_losses(&[query], Sample::ALL);
            totals.pearson = losses.iter().map(|sums| 2.0 * sums.loss).sum();
            return totals;
        }
        let task = |rows: &Rows<'_>| {
            let mut pearson = 0.0;
            backend.each_eta(&query, rows, |row, eta| {
                let seen = problem.observation(row, View::ALL);
                pearson += seen.weight * problem.loss.pearson(eta[0] + seen.offset, seen.y);
            });
            pearson
        };
        let rows = Rows::sampled(Sample::ALL, response.target.len());
        totals.pearson = rows.reduce(backend.least_rows(theta), &task, &|all, part| *all += part);
    }
    totals
}

/// Beyond the rounding of a count that was computed.
fn is_fraction(count: f64) -> bool {
    count != 1.0 && (count - count.round()).abs() > 1e-9 * count
}

impl CpuBackend<'_> {
    /// Each row's `weight * information * |root z|²`, in a fit of one output. Where `rootᵀ root`
    /// is the inverse of the summed information, these are the diagonal of the hat matrix.
    pub fn leverages(&self, theta: &Array2<f64>, root: &Array2<f64>) -> Vec<f64> {
        let (problem, query) = (&self.problem, stacked(theta, Some(root)));
        let all = Rows::sampled(Sample::ALL, problem.features.rows());
        let of_block = |block: std::ops::Range<usize>| {
            let mut leverages = vec![0.0; block.len()];
            self.each_eta(&query, &all.part(block.start, block.len()), |row, eta| {
                let length: f64 = eta[1..].iter().map(|value| value * value).sum();
                leverages[row - block.start] =
                    problem.response.weight(row) * information(problem, row, eta[0]) * length;
            });
            leverages
        };
        map_blocks(all.len(), of_block).concat()
    }
}

/// The sums of a `Term::Variance` in which each expected event is a unit. Only a sampling weight
/// makes an event larger; any other makes more of them.
pub fn events(backend: &CpuBackend<'_>, terms: &Terms) -> UnitSums {
    let (problem, reader) = (&backend.problem, TermReader::new(backend, terms));
    reader.reduce(&|rows, pile| {
        reader.each_variance(rows, |row, information, squares| {
            let (events, size) = match (problem.response.weight_kind, problem.response.weight(row))
            {
                (WeightKind::Sampling, weight) => (information, weight * terms.scale),
                (_, weight) => (weight * information, terms.scale),
            };
            for (j, square) in squares.iter().enumerate() {
                let part = size * size * square;
                pile.sums.products[[0, j]] += events * part;
                pile.sums.products[[1, j]] += events * part * part;
            }
        });
    })
}

pub fn sums(
    backend: &CpuBackend<'_>,
    terms: &Terms,
    leverage: Option<(&Array2<f64>, i32)>,
) -> Result<UnitSums> {
    let (problem, response) = (backend.problem, backend.problem.response);
    let query = &stacked(&terms.theta, None);
    let gram = |backend: &CpuBackend<'_>| {
        let sums = backend.gram(Gram::Scores, query, Sample::ALL, Precision::Double);
        sums.map(|sums| sums.matrix)
    };
    if response.weights.is_none() && leverage.is_none() && terms.projection.is_none() {
        return Ok(UnitSums::of(gram(backend)? * terms.scale.powi(2)));
    }
    let (mut squares, mut fitted_exactly) = (vec![0.0; response.target.len()], 0);
    for row in response.used_rows() {
        let weight = response.weight(row) * terms.scale;
        squares[row] = weight * (weight / response.count(row));
    }
    if let Some((root, power)) = leverage {
        let leverages = backend.leverages(&terms.theta, root);
        for row in response.used_rows() {
            let slack = 1.0 - leverages[row] * terms.scale / response.count(row);
            fitted_exactly += usize::from(slack < LEAST_SLACK);
            squares[row] *= if slack < LEAST_SLACK {
                0.0
            } else {
                slack.powi(-power)
            };
        }
    }
    let sums = if terms.projection.is_some() {
        let reader = TermReader::new(backend, terms);
        reader.reduce(&|rows, pile| {
            reader.each(rows, |row, term| {
                let weight = squares[row].sqrt();
                term.iter_mut().for_each(|value| *value *= weight);
                pile.push(term);
            });
        })
    } else {
        let response = &Response::from(response).with_weights(squares);
        UnitSums::of(gram(&CpuBackend::new(Problem {
            response,
            ..problem
        }))?)
    };
    Ok(UnitSums {
        fitted_exactly,
        ..sums
    })
}
