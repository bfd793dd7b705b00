//! The Hessian times a vector. It finds each row's curvature anew, and so keeps nothing.

use ndarray::Array2;

use super::bound::Bound;
use super::pass::{Evaluation, Pass};
use crate::Result;
use crate::backend::gpu::device::workspace::Workspace;
use crate::backend::gpu::kernels::stages::Goal;
use crate::backend::{GramSums, Precision, Query, Sample};
use crate::math::linalg;

/// The rows on which the tensor-core kernels are first held against their twins.
const PROOF_ROWS: usize = 1024;
/// Three products, each with both factors rounded to float16, as a share of the result's length.
const HALF_ROUNDING: f64 = 5e-3;
/// The vector's largest entry is brought to about this, well inside float16's range.
const LARGEST_ENTRY: f64 = 8.0;

pub fn product(
    bound: &Bound<'_>,
    workspace: &mut Workspace,
    query: &Query,
    vector: &Array2<f64>,
    sample: Sample,
    precision: Precision,
) -> Result<GramSums> {
    let pass = |goal| Pass::new(bound, 1, goal, bound.row_count());
    let (single, half) = (pass(Goal::Product), pass(Goal::HalfProduct));
    let mut run = |pass, vector: &_, sample| run(bound, workspace, pass, query, vector, sample);
    let is_proven = precision == Precision::Half
        && half.stages.is_half()
        && *bound.has_sound_half_products.get_or_init(|| {
            let (probe, few) = (
                linalg::noise(vector.dim()),
                Sample::of(PROOF_ROWS, bound.row_count()),
            );
            let (Ok(wanted), Ok(found)) = (run(&single, &probe, few), run(&half, &probe, few))
            else {
                return false;
            };
            let length = |matrix: &Array2<f64>| matrix.pow2().sum().sqrt();
            length(&(found.matrix - &wanted.matrix)) < HALF_ROUNDING * length(&wanted.matrix)
        });
    run(if is_proven { &half } else { &single }, vector, sample)
}

/// What to divide a vector by. A power of two rounds nothing.
pub fn unit_of(vector: &Array2<f64>) -> f64 {
    let largest = vector.fold(1e-300, |most, value| value.abs().max(most));
    libm::scalbn(1.0, libm::ilogb(largest / LARGEST_ENTRY))
}

fn run(
    bound: &Bound<'_>,
    workspace: &mut Workspace,
    pass: &Pass<'_>,
    query: &Query,
    vector: &Array2<f64>,
    sample: Sample,
) -> Result<GramSums> {
    let unit = unit_of(vector);
    let change = Query {
        theta: vector / unit,
        view: query.view,
    };
    let mut records = Vec::new();
    let in_range = [query, &change].map(|query| bound.conversion.push_query(&mut records, query));
    let evaluation = Evaluation::of(
        pass,
        workspace,
        &records,
        vec![in_range == [true; 2]],
        sample,
    )?;
    let mut product = GramSums::zero(0);
    if let Some(sums) = evaluation.finish(bound, workspace)?.pop() {
        (product.weight, product.matrix) = (sums.weight, sums.gradient * unit);
    }
    product.is_half = pass.stages.is_half();
    Ok(product)
}
