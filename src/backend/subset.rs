//! Sums that involve only a few of the columns, as an L1 fit's steps do.

use ndarray::{Array2, Axis};
use serde::{Deserialize, Serialize};

use super::Query;

/// A query, and the parameters whose derivatives are wanted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Subset {
    pub query: Query,
    /// Places in `theta`, flattened row by row. Those of one output are adjacent.
    pub parameters: Vec<usize>,
    /// How many of them, at the front, need no row of the Hessian.
    pub known: usize,
}

impl Subset {
    /// The columns that have to be read, in order. The intercept counts as the first.
    pub fn columns(&self) -> Vec<usize> {
        let theta = &self.query.theta;
        let mut is_read = vec![false; theta.ncols()];
        for output in theta.outer_iter() {
            (is_read.iter_mut().zip(output)).for_each(|(read, &value)| *read |= value != 0.0);
        }
        is_read[0] = true;
        (self.parameters.iter()).for_each(|flat| is_read[flat % theta.ncols()] = true);
        (0..is_read.len()).filter(|&j| is_read[j]).collect()
    }

    /// The wanted rows and columns of a whole Hessian.
    pub fn cut(&self, hessian: &Array2<f64>) -> Array2<f64> {
        let rows = hessian.select(Axis(0), &self.parameters[self.known..]);
        rows.select(Axis(1), &self.parameters)
    }
}
