//! Products with the Hessian, from each row's curvature.

mod kept;
mod one_output;
mod softmax;

use ndarray::{Array2, s};

pub use kept::{Kept, Latest};
pub use softmax::Softmax;

use super::CpuBackend;
use crate::backend::{Extent, GramSums, Precision, Query, Sample};

impl CpuBackend<'_> {
    pub(super) fn bent(
        &self,
        at: (&Query, Sample),
        vector: &Array2<f64>,
        precision: Precision,
    ) -> GramSums {
        match precision {
            // Memory bounds one output, so float32 would gain it little.
            _ if self.problem.outputs == 1 => one_output::product(self, at, Some(vector)),
            Precision::Half | Precision::Single => Softmax::<f32>::new(self, at).product(vector),
            Precision::Double => Softmax::<f64>::new(self, at).product(vector),
        }
    }

    pub(super) fn bent_intercepts(
        &self,
        at: (&Query, Sample),
        extent: Extent,
        precision: Precision,
    ) -> GramSums {
        match precision {
            _ if self.problem.outputs == 1 => {
                let sums = one_output::product(self, at, None);
                let matrix = sums.matrix.slice(s![.., ..1]).to_owned();
                GramSums { matrix, ..sums }
            }
            Precision::Half | Precision::Single => Softmax::<f32>::new(self, at).intercepts(extent),
            Precision::Double => Softmax::<f64>::new(self, at).intercepts(extent),
        }
    }
}
