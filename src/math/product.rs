//! A matrix product on one thread, so that its bits do not depend on the pool.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use ndarray::linalg::general_mat_mul;
use ndarray::{ArrayView2, ArrayViewMut2};

/// Adds `factor * a b` to `out`.
pub fn add_product(
    mut out: ArrayViewMut2<'_, f64>,
    factor: f64,
    a: ArrayView2<'_, f64>,
    b: ArrayView2<'_, f64>,
) {
    let (rows, columns) = out.dim();
    match (out.as_slice_mut(), contiguous(a), contiguous(b)) {
        (Some(values), Some(a), Some(b)) => {
            let out = MatMut::from_row_major_slice_mut(values, rows, columns);
            matmul(out, Accum::Add, a, b, factor, Par::Seq);
        }
        _ => general_mat_mul(factor, &a, &b, 1.0, &mut out),
    }
}

pub(super) fn contiguous(matrix: ArrayView2<'_, f64>) -> Option<MatRef<'_, f64>> {
    let (rows, columns) = matrix.dim();
    match matrix.to_slice() {
        Some(values) => Some(MatRef::from_row_major_slice(values, rows, columns)),
        None => Some(MatRef::from_column_major_slice(
            matrix.reversed_axes().to_slice()?,
            rows,
            columns,
        )),
    }
}
