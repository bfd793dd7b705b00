//! Sums of outer products of sparse rows.

use ndarray::{Array2, aview1};

use super::pass::Pass;
use crate::Result;
use crate::backend::gpu::device::workspace::Workspace;
use crate::backend::{GramSums, Query};

/// The unit vectors that are made at a time.
const AT_ONCE: usize = 64;

/// The products with every unit vector, which need neither atomics nor expanded rows.
pub fn gram(pass: &Pass<'_>, workspace: &mut Workspace, query: &Query) -> Result<GramSums> {
    let (shape, size) = (query.theta.dim(), query.theta.len());
    let unit = |at: usize| Array2::from_shape_fn(shape, |(k, j)| f64::from(k * shape.1 + j == at));
    let mut sums = GramSums::zero(size);
    for first in (0..size).step_by(AT_ONCE) {
        let units = Vec::from_iter((first..size.min(first + AT_ONCE)).map(unit));
        for (at, product) in (first..).zip(pass.products(workspace, query, &units)?) {
            sums.weight = product.weight;
            let values = product.gradient.as_slice().unwrap_or_default();
            sums.matrix.row_mut(at).assign(&aview1(values));
        }
    }
    sums.matrix = 0.5 * (&sums.matrix + &sums.matrix.t());
    Ok(sums)
}
