//! The triangular factor of some rows, from their Gram matrix and from exact products with it.
//!
//! That matrix squares the condition number, so a column that earlier ones nearly explain gets a
//! pivot of mere rounding. Such a column is replaced by what they leave of it, whose products are
//! taken from the rows again. That goes on until every column stands clear of the others, or is 0.

use std::collections::BTreeMap;

use ndarray::{Array1, Array2, Axis, s};
use rayon::prelude::*;

use super::linalg;
use super::product::add_product;

/// A column is replaced if earlier ones leave less than this share of its square.
const SMALL_PIVOT: f64 = 1e-4;
const PANEL: usize = 64;
const MOST_ROUNDS: usize = 8;

/// `sizes` are the lengths of the columns that their rounding goes by, and `products` multiplies
/// each row of its argument by the Gram matrix. A column that is redundant gets a row of zeros.
pub fn triangular_factor(
    mut gram: Array2<f64>,
    sizes: &Array1<f64>,
    products: &dyn Fn(&Array2<f64>) -> Array2<f64>,
) -> Array2<f64> {
    // What has replaced a column, as a combination of the original ones.
    let (mut mixes, mut squares) = (BTreeMap::<usize, Array1<f64>>::new(), sizes.pow2());
    let mut rounds = 0..MOST_ROUNDS;
    let (mut factor, redundant) = loop {
        let mut factor = gram.clone();
        let small = factorise(&mut factor, &squares);
        let unsettled = Vec::from_iter(small.iter().copied().filter(|&j| squares[j] > 0.0));
        if unsettled.is_empty() || rounds.next().is_none() {
            break (factor, small);
        }
        let remainder = |&j: &usize| remainder(&factor, j, &mixes);
        let remainders: Vec<_> = unsettled.par_iter().map(remainder).collect();
        mixes.extend(unsettled.iter().copied().zip(remainders));
        for some in unsettled.chunks(PANEL) {
            let vectors =
                Array2::from_shape_fn((some.len(), sizes.len()), |(i, j)| mixes[&some[i]][j]);
            for (seen, &j) in products(&vectors).outer_iter().zip(some) {
                let mut row = seen.to_owned();
                (mixes.iter()).for_each(|(&other, mix)| row[other] = mix.dot(&seen));
                let rounding = 30.0 * f64::EPSILON * mixes[&j].abs().dot(sizes);
                squares[j] = if row[j] > rounding * rounding {
                    row[j]
                } else {
                    0.0
                };
                gram.row_mut(j).assign(&row);
                gram.column_mut(j).assign(&row);
            }
        }
        for &j in mixes.keys().filter(|&&j| squares[j] == 0.0) {
            gram.row_mut(j).fill(0.0);
            gram.column_mut(j).fill(0.0);
        }
    };
    redundant.iter().for_each(|&j| factor[[j, j]] = 0.0);
    Vec::from_iter(factor.outer_iter_mut())
        .into_par_iter()
        .for_each(|mut row| {
            for (&j, mix) in &mixes {
                row[j] -= row.slice(s![..j]).dot(&mix.slice(s![..j]));
            }
        });
    factor
}

/// Column `j` less what earlier ones explain of it, as a combination of the original columns.
fn remainder(factor: &Array2<f64>, j: usize, mixes: &BTreeMap<usize, Array1<f64>>) -> Array1<f64> {
    let mut shares = Array1::zeros(factor.nrows());
    let explained = linalg::back_substitute(factor.slice(s![..j, ..j]), factor.slice(s![..j, j]));
    shares.slice_mut(s![..j]).assign(&-explained);
    shares[j] = 1.0;
    let mut mix = shares.clone();
    for (&other, own) in mixes
        .range(..=j)
        .filter(|(other, _)| shares[**other] != 0.0)
    {
        (mix.slice_mut(s![..other])).scaled_add(shares[other], &own.slice(s![..other]));
    }
    mix
}

/// Makes `matrix` its upper Cholesky factor. Returns the columns whose pivots are small beside their
/// `squares`, and gives those the rows of the identity.
fn factorise(matrix: &mut Array2<f64>, squares: &Array1<f64>) -> Vec<usize> {
    let (size, mut small) = (matrix.nrows(), Vec::new());
    for first in (0..size).step_by(PANEL) {
        let end = size.min(first + PANEL);
        for j in first..end {
            let (done, rest) = matrix.view_mut().split_at(Axis(0), j);
            let mut row = rest.index_axis_move(Axis(0), 0);
            for earlier in done.slice(s![first.., j..]).outer_iter() {
                row.slice_mut(s![j..]).scaled_add(-earlier[0], &earlier);
            }
            row.slice_mut(s![..j]).fill(0.0);
            if row[j] > SMALL_PIVOT * squares[j] {
                row /= row[j].sqrt();
            } else {
                row.fill(0.0);
                row[j] = 1.0;
                small.push(j);
            }
        }
        let (panel, mut rest) = matrix
            .slice_mut(s![first.., end..])
            .split_at(Axis(0), end - first);
        let bands = Vec::from_iter(rest.axis_chunks_iter_mut(Axis(0), 4 * PANEL));
        bands.into_par_iter().enumerate().for_each(|(index, band)| {
            let later = panel.slice(s![.., index * 4 * PANEL..]);
            let own = later.slice(s![.., ..band.nrows()]);
            add_product(
                band.slice_move(s![.., index * 4 * PANEL..]),
                -1.0,
                own.t(),
                later,
            );
        });
    }
    small
}
