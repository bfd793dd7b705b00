//! The GPU's [`Backend`]: each call is one operation in a workspace.

use ndarray::Array2;

use super::bound::Bound;
use super::descent::descend;
use super::gram::gram;
use super::pass::{Evaluation, losses};
use super::product::product;
use super::sparse::calls::SparseBound;
use super::stored::DeviceRows;
use crate::Result;
use crate::backend::{
    Backend, Descent, Gram, GramSums, LossSums, Precision, Problem, Query, Sample,
};
use crate::family::Loss;

impl DeviceRows<'_> {
    /// Uploads a response, and sums in the problem's frame, which need not be the stored one.
    pub fn bind<'p>(&'p self, problem: Problem<'p>) -> Result<Box<dyn Backend + Send + 'p>> {
        let bound = Bound::new(self, problem)?;
        Ok(match &self.sparse.0 {
            Some(chunks) => Box::new(SparseBound { bound, chunks }),
            None => Box::new(bound),
        })
    }
}

impl Backend for Bound<'_> {
    fn precision(&self) -> Precision {
        Precision::Single
    }

    fn under(&self, loss: Loss) -> Result<Box<dyn Backend + '_>> {
        Ok(Box::new(self.with_loss(loss)))
    }

    fn losses(&self, queries: &[Query], sample: Sample) -> Result<Vec<LossSums>> {
        self.working(|workspace| losses(self, workspace, queries, sample))
    }

    fn gram(
        &self,
        kind: Gram,
        query: &Query,
        sample: Sample,
        precision: Precision,
    ) -> Result<GramSums> {
        self.working(|workspace| gram(self, workspace, kind, query, sample, precision))
    }

    fn loss_and_hessian(
        &self,
        query: &Query,
        sample: Sample,
        for_hessian: Sample,
    ) -> Result<(Vec<LossSums>, GramSums)> {
        self.working(|workspace| {
            let loss = Evaluation::start(self, workspace, std::slice::from_ref(query), sample)?;
            let hessian = gram(
                self,
                workspace,
                Gram::Hessian,
                query,
                for_hessian,
                Precision::Half,
            )?;
            Ok((loss.finish(self, workspace)?, hessian))
        })
    }

    fn hessian_product(
        &self,
        query: &Query,
        vector: &Array2<f64>,
        sample: Sample,
        precision: Precision,
    ) -> Result<GramSums> {
        self.working(|workspace| product(self, workspace, query, vector, sample, precision))
    }

    fn descend(&self, theta: &mut Array2<f64>, run: &Descent<'_>) -> Result<Vec<f64>> {
        self.working(|workspace| descend(self, workspace, theta, run))
    }
}
