//! The GPU's [`Backend`] on sparse rows.

use ndarray::Array2;

use super::gram::gram;
use super::pass::{Over, Pass};
use crate::Result;
use crate::backend::cpu::CpuBackend;
use crate::backend::gpu::kernels::kernel::{Kernel, RowLoss};
use crate::backend::gpu::kernels::shape::Capacity;
use crate::backend::gpu::kernels::stages::{Goal, Stages};
use crate::backend::gpu::rows::bound::Bound;
use crate::backend::gpu::rows::layout::chunks::SparseChunks;
use crate::backend::{
    Backend, Batches, Descent, Gram, GramSums, LossSums, Precision, Query, Sample, View,
};
use crate::family::{Bending, Loss};

/// The most parameters whose Hessian a device sums from sparse rows. That takes it a product for
/// each, where the host meets only the pairs of a row's entries.
pub const SPARSE_DEVICE_MATRIX: usize = 512;

pub struct SparseBound<'p> {
    pub bound: Bound<'p>,
    pub chunks: &'p SparseChunks,
}

/// The kernels of passes of up to this many queries, and perhaps of products.
pub fn kernels(loss: RowLoss, queries: u32, products: bool, device: &Capacity) -> Vec<Kernel> {
    let passes = (1..=queries).map(|queries| (queries, Goal::Loss));
    let mut all = vec![Kernel::Reduce];
    for (queries, goal) in passes.chain(products.then_some((1, Goal::Product))) {
        let stages = Stages::new(1, loss, queries, goal, device);
        all.push(Kernel::sparse_sums(true, stages.predicted_planes()));
        all.extend(stages.of_losses(1, 1).iter().map(|stage| stage.kernel));
        all.push(Kernel::sparse_sums(false, stages.planes()));
    }
    all
}

impl SparseBound<'_> {
    fn pass<'s>(&'s self, over: Over<'s>) -> Pass<'s> {
        Pass {
            bound: &self.bound,
            chunks: self.chunks,
            loss: self.bound.loss,
            over,
        }
    }
}

impl Backend for SparseBound<'_> {
    fn precision(&self) -> Precision {
        Precision::Single
    }

    fn under(&self, loss: Loss) -> Result<Box<dyn Backend + '_>> {
        let (bound, chunks) = (self.bound.with_loss(loss), self.chunks);
        Ok(Box::new(SparseBound { bound, chunks }))
    }

    fn losses(&self, queries: &[Query], sample: Sample) -> Result<Vec<LossSums>> {
        let pass = self.pass(Over::Sample(sample));
        (self.bound).working(|workspace| pass.losses(workspace, queries))
    }

    fn gram(
        &self,
        kind: Gram,
        query: &Query,
        sample: Sample,
        precision: Precision,
    ) -> Result<GramSums> {
        let (mut pass, mut own) = (self.pass(Over::Sample(sample)), query.clone());
        if kind == Gram::Information {
            let expected = self.bound.response.problem.loss.bending(Bending::Expected);
            return (self.under(expected)?).gram(Gram::Hessian, query, sample, precision);
        }
        if kind == Gram::Design {
            pass.loss = pass.loss.of_design();
            own.theta = Array2::zeros((1, query.theta.ncols()));
        }
        if kind == Gram::Scores || own.theta.len() > SPARSE_DEVICE_MATRIX {
            let host = CpuBackend::new(self.bound.response.problem);
            return host.gram(kind, query, sample, precision);
        }
        self.bound.working(|workspace| gram(&pass, workspace, &own))
    }

    fn hessian_product(
        &self,
        query: &Query,
        vector: &Array2<f64>,
        sample: Sample,
        _precision: Precision,
    ) -> Result<GramSums> {
        let (pass, vectors) = (
            self.pass(Over::Sample(sample)),
            std::slice::from_ref(vector),
        );
        let mut found =
            (self.bound).working(|workspace| pass.products(workspace, query, vectors))?;
        let mut product = GramSums::zero(0);
        if let Some(sums) = found.pop() {
            (product.weight, product.matrix) = (sums.weight, sums.gradient);
        }
        Ok(product)
    }

    /// The device makes each gradient, and the host takes the step.
    fn descend(&self, theta: &mut Array2<f64>, run: &Descent<'_>) -> Result<Vec<f64>> {
        let Batches::Listed {
            rows,
            size,
            mean_weight,
        } = run.batches
        else {
            return run.by_full_passes(self, theta);
        };
        self.bound.working(|workspace| {
            for (batch, &rate) in rows.chunks(size.max(1)).zip(run.rates) {
                let query = Query {
                    theta: theta.clone(),
                    view: View::ALL,
                };
                for sums in self.pass(Over::Listed(batch)).losses(workspace, &[query])? {
                    (run.penalty).step(theta, &sums.gradient, size as f64 * mean_weight, rate);
                }
            }
            Ok(Vec::new())
        })
    }
}
