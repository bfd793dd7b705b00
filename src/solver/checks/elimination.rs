//! Finding redundant columns from a Gram matrix, for sparse rows whose QR would cost too much.
//!
//! That matrix squares the condition number, so a small pivot only names a suspect. Its combination
//! is then improved by exact products, until the rows themselves show whether it is 0.

use ndarray::{Array1, Array2, Axis, s};
use rayon::prelude::*;

use crate::Result;
use crate::math::linalg;
use crate::math::product::add_product;

/// A smaller share of a column's square, once earlier columns are taken out, makes it a suspect.
const SMALL_PIVOT: f64 = 1e-5;
const PANEL: usize = 64;
const CORRECTIONS: usize = 3;

/// The Gram matrix times each row, from the rows of the data.
pub type Products<'p> = dyn Fn(&Array2<f64>) -> Result<Array2<f64>> + 'p;

/// Each redundant column, with the combination of it and earlier ones that is 0 in every row,
/// within the rounding of columns of these `sizes`.
pub fn find(
    mut gram: Array2<f64>,
    sizes: &Array1<f64>,
    products: &Products<'_>,
) -> Result<Vec<(usize, Array1<f64>)>> {
    let suspects = factorise(&mut gram);
    let mut inverse = linalg::invert_upper(gram.view());
    let all = inverse.t().select(Axis(0), &suspects);
    (suspects.iter()).for_each(|&j| inverse.column_mut(j).fill(0.0));
    let mut found = Vec::new();
    for (suspects, mixes) in suspects
        .chunks(PANEL)
        .zip(all.axis_chunks_iter(Axis(0), PANEL))
    {
        let mut mixes = mixes.to_owned();
        for _ in 0..CORRECTIONS {
            let mut left = products(&mixes)?.dot(&inverse);
            for (mut left, &j) in left.outer_iter_mut().zip(suspects) {
                left.slice_mut(s![j..]).fill(0.0);
            }
            mixes -= &left.dot(&inverse.t());
        }
        let seen = products(&mixes)?;
        for ((mix, seen), &j) in mixes.outer_iter().zip(seen.outer_iter()).zip(suspects) {
            let rounding = 100.0 * f64::EPSILON * mix.abs().dot(sizes);
            if mix.dot(&seen) <= rounding * rounding {
                found.push((j, mix.to_owned()));
            }
        }
    }
    Ok(found)
}

/// Makes `matrix` its upper Cholesky factor, but for the suspects, whose rows become the identity's.
fn factorise(matrix: &mut Array2<f64>) -> Vec<usize> {
    let (size, squares, mut suspects) = (matrix.nrows(), matrix.diag().to_owned(), Vec::new());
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
                suspects.push(j);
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
    suspects
}
