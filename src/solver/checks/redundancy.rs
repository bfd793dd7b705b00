//! Finding the columns that an unpenalised fit cannot tell from earlier ones.

use ndarray::{Array1, Array2, Axis, s};

use super::audit::Claim;
use crate::Result;
use crate::backend::{Gram, Precision, Query, Sample, View};
use crate::math::linalg;
use crate::solver::{Level, Sums};

/// A column that is a combination of others. Indices count the intercept as 0.
#[derive(Debug, PartialEq)]
pub struct Redundant {
    pub column: usize,
    pub explained_by: Vec<usize>,
}

/// The redundant ones among `columns`, in order. `sizes` holds every column's uncentred root mean
/// square in the frame's units: rounding follows that, and not its spread.
pub fn find(
    sums: &Sums<'_>,
    shape: (usize, usize),
    columns: &[usize],
    sizes: &[f64],
) -> Result<Vec<Redundant>> {
    let Some(exact) = sums.exact else {
        return Ok(Vec::new());
    };
    let query = Query {
        theta: Array2::zeros(shape),
        view: View::ALL,
    };
    // Columns that are independent on some rows are independent on all, so usually a small
    // sample settles it.
    let ladder = [8, 512].map(|per_column| Sample::of(2048.max(per_column * shape.1), sums.rows));
    let mut trials: Vec<_> = ladder.map(|sample| (sample, Level::Single)).into();
    trials.dedup();
    // A sample of sparse rows misses rare columns, and saves little.
    trials.retain(|_| sums.row_entries.is_none());
    trials.push((Sample::ALL, Level::Double));
    // Rounding that is large beside a column's spread can pass for independence.
    let coarsest = columns.iter().map(|&j| sizes[j]).fold(1.0, f64::max);
    let believable = (1e3 * f64::EPSILON * coarsest).powi(-2);
    for (sample, level) in trials.into_iter().filter(|_| sums.rows >= columns.len()) {
        (sums.pulse)()?;
        let on_host = level == Level::Double || sums.is_cheap_on_host(sample, shape.1);
        let backend = if on_host { exact } else { sums.rough };
        sums.count(sample);
        let gram = backend.gram(Gram::Design, &query, sample, level.precision())?;
        let matrix = &(gram
            .matrix
            .select(Axis(0), columns)
            .select(Axis(1), columns)
            / gram.weight);
        let claim = Claim {
            kind: Gram::Design,
            query: &query,
            sample,
            kept: columns,
            matrix,
        };
        let condition = linalg::condition(matrix.view());
        let is_sure = backend.precision() == Precision::Double
            && (level == Level::Double || condition <= Level::UNCHECKED_SINGLE);
        if condition <= level.condition_limit().min(believable)
            && (is_sure || claim.holds(sums, matrix)?)
        {
            return Ok(Vec::new());
        }
    }
    let sizes: Vec<f64> = columns.iter().map(|&j| sizes[j]).collect();
    sums.count(Sample::ALL);
    let factor = exact.triangular_factor(Gram::Design, &query)?;
    let unit = factor.select(Axis(1), columns) / factor[[0, 0]].abs();
    let mut found = eliminate(unit.t().as_standard_layout().into_owned(), &sizes);
    for redundant in &mut found {
        redundant.column = columns[redundant.column];
        redundant
            .explained_by
            .iter_mut()
            .for_each(|j| *j = columns[*j]);
    }
    Ok(found)
}

/// Householder QR that passes over each column whose pivot is within the rounding of the data.
/// `columns` holds one column a row.
pub fn eliminate(mut columns: Array2<f64>, sizes: &[f64]) -> Vec<Redundant> {
    let mut r = Array2::zeros((sizes.len(), sizes.len()));
    let mut kept: Vec<usize> = Vec::new();
    let mut found = Vec::new();
    for j in 0..sizes.len() {
        let rank = kept.len();
        let row = columns.row(j);
        // The factor is triangular, so all that a reflection changes lies before this.
        let end = rank.max(
            row.iter()
                .rposition(|&entry| entry != 0.0)
                .map_or(0, |last| last + 1),
        );
        let (above, below) = (row.slice(s![..rank]), row.slice(s![rank..end]));
        let mix = linalg::back_substitute(r.slice(s![..rank, ..rank]), above);
        let parts: Array1<f64> = mix
            .iter()
            .zip(&kept)
            .map(|(m, &k)| m.abs() * sizes[k])
            .collect();
        let pivot = below.dot(&below).sqrt();
        if pivot <= 100.0 * f64::EPSILON * (sizes[j] + parts.sum()) {
            let matters = kept
                .iter()
                .zip(&mix)
                .filter(|(_, share)| share.abs() > 1e-6);
            found.push(Redundant {
                column: j,
                explained_by: matters.map(|(&k, _)| k).collect(),
            });
            continue;
        }
        let diagonal = -pivot.copysign(below[0]);
        r.slice_mut(s![..rank, rank]).assign(&above);
        r[[rank, rank]] = diagonal;
        let mut mirror = below.to_owned();
        mirror[0] -= diagonal;
        let factor = -2.0 / mirror.dot(&mirror);
        for mut later in columns.slice_mut(s![j + 1.., rank..end]).outer_iter_mut() {
            let share = factor * later.dot(&mirror);
            later.scaled_add(share, &mirror);
        }
        kept.push(j);
    }
    found
}
