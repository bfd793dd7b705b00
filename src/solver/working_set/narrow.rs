//! A backend that reads only the columns of a working set.

use crate::Result;
use crate::backend::{
    Backend, ExactBackend, Gram, GramSums, LossSums, Precision, Query, Sample, Subset,
};
use crate::solver::Objective;

/// Its losses are those of all the rows, and its gradients are right only in the set's columns.
pub struct Narrow<'n> {
    rows: &'n dyn ExactBackend,
    parameters: Vec<usize>,
}

impl<'n> Narrow<'n> {
    pub fn new(rows: &'n dyn ExactBackend, objective: &Objective<'_>, chosen: &[usize]) -> Self {
        let parameters = chosen.iter().map(|&j| objective.space.free[j]).collect();
        Self { rows, parameters }
    }
}

impl Backend for Narrow<'_> {
    fn precision(&self) -> Precision {
        Precision::Double
    }

    fn losses(&self, queries: &[Query], _: Sample) -> Result<Vec<LossSums>> {
        let sums = |query: &Query| {
            let subset = Subset {
                query: query.clone(),
                parameters: self.parameters.clone(),
                known: self.parameters.len(),
            };
            Ok(self.rows.subset_sums(&subset)?.0)
        };
        queries.iter().map(sums).collect()
    }

    fn gram(
        &self,
        kind: Gram,
        query: &Query,
        sample: Sample,
        precision: Precision,
    ) -> Result<GramSums> {
        self.rows.gram(kind, query, sample, precision)
    }
}
